"""What must hold on every kind of stock encoder and tokenizer."""

import copy

import pytest
import torch
from torch.nn.functional import cross_entropy
from torch.testing import assert_close
from transformers import AutoModel, AutoModelForMaskedLM, AutoTokenizer, BartConfig, T5Config

import todkit
from tests.encoders import ENCODERS
from tests.exports import exported, saved
from tests.runs import NO_DROPOUT, build
from tests.tasks import CAUSAL, HOTEL, TASKS, TAXI, assert_same_answers, lively_model, span_texts, turn

PACKED = [name for name in ENCODERS if name != "convolving"]


@pytest.fixture(params=PACKED)
def backbone(request, encoders):
    return encoders(request.param)


@pytest.mark.parametrize("backbone", ENCODERS, indirect=True)
def test_loss_and_gradients_are_the_stock_models_on_each_sequence_alone(backbone, tokenizer, make_model):
    model, stock = make_model(**NO_DROPOUT).train(), AutoModelForMaskedLM.from_pretrained(backbone)
    texts = ["a cheap hotel in the north for two nights", "yes", "where to", "bye bye"]
    rows = [tokenizer(text, return_tensors="pt").input_ids for text in texts]
    batch = tokenizer(texts, padding=True, return_tensors="pt", return_token_type_ids=False)
    labels = batch.input_ids.where(
        (torch.arange(batch.input_ids.shape[1]) % 2 == 1) & (batch.attention_mask == 1), -100
    )
    model.cls.predictions.bias.data[stock.config.vocab_size :] = -1e4  # the markers, which stock lacks
    loss = model(**batch, labels=labels).loss
    expected = cross_entropy(torch.cat([stock(row).logits[0, 1::2] for row in rows]), labels[labels != -100])
    assert_close(loss, expected)
    (loss + expected).backward()
    for name, theirs in stock.base_model.named_parameters():
        assert_close(model.bert.get_parameter(name).grad[: len(theirs)], theirs.grad, atol=1e-5, rtol=1e-3)
    assert model.config.packed == ("conv_kernel_size" not in (model.config.backbone_settings or {}))


def test_inner_states_are_the_stock_models(backbone, tokenizer, make_model):
    batch = tokenizer(["a cheap hotel in the north", "yes"], padding=True, return_tensors="pt")
    stock, real = AutoModel.from_pretrained(backbone, attn_implementation="eager"), batch.attention_mask.bool()
    ours, theirs = (
        each(**batch, output_hidden_states=True, output_attentions=True) for each in (make_model().bert, stock)
    )
    assert_close(*([state[real] for state in each.hidden_states] for each in (ours, theirs)))
    assert_close(*([layer.transpose(1, 2)[real] for layer in each.attentions] for each in (ours, theirs)))


def test_the_window_is_as_long_as_the_positions_allow(tokenizer, make_model):
    model = make_model()
    assert model.config.window == 66 - model.bert.backbone.first_position
    inputs = tokenizer.encode_dialogue("taxi " * 100, return_tensors="pt")
    assert model.bert(**inputs).last_hidden_state.shape[1] == model.config.window
    with pytest.raises(todkit.UsageError, match="shape cannot be changed"):
        make_model(max_position_embeddings=128)


@pytest.mark.parametrize("task", TASKS)
def test_a_task_answers_alike_in_one_pass_live_and_after_a_save(task, backbone, tokenizer, tmp_path):
    model = lively_model(task, backbone, tokenizer, **CAUSAL)
    expected = model.answer(tokenizer, [HOTEL[:7], TAXI], every_turn=True)
    live = todkit.Conversation(model, tokenizer)
    answers = [live.add(message["role"], message["content"]) for message in HOTEL[:7]]
    for answer in copy.deepcopy(expected[0]["turns"]):
        place = answer.pop("turn")
        assert_same_answers(answers[place + place % 2], answer)
    folder = saved(model, tokenizer, tmp_path)
    loaded, report = AutoModel.from_pretrained(folder, output_loading_info=True)
    assert not any(report.values())
    assert_same_answers(loaded.answer(AutoTokenizer.from_pretrained(folder), [HOTEL[:7], TAXI], True), expected)


def test_pretraining_then_a_task_with_adapters_moves_the_encoder(backbone, tmp_path):
    pretrainer = build("causal-pretrain", [backbone], tmp_path / "pre", max_steps=1)
    before = copy.deepcopy(pretrainer.model.bert)
    pretrainer.train()
    pretrainer.save_model()
    trainer = build("tracker", [tmp_path / "pre"], tmp_path / "task", max_steps=2, lora_rank=2)
    trainer.train()
    trainer.save_model()
    encoders = [before, pretrainer.model.bert, AutoModel.from_pretrained(tmp_path / "task").bert]
    weights = [torch.cat([each.flatten() for each in encoder.layers[0].parameters()]) for encoder in encoders]
    assert 0 < (weights[0] - weights[1]).abs().max() < 0.01 and 0 < (weights[1] - weights[2]).abs().max() < 0.1


def test_typed_special_tokens_stay_text(tokenizer, tmp_path):
    tokenizer.save_pretrained(tmp_path)
    typed = " ".join(tokenizer.all_special_tokens) + "".join(tokenizer.all_special_tokens)
    for each in (tokenizer, copy.deepcopy(tokenizer), todkit.TodBertTokenizer.from_pretrained(tmp_path)):
        ids = each.dialogue_ids(typed, 500)
        assert ids[:3] == [tokenizer.cls_token_id, tokenizer.sys_token_id, tokenizer.usr_token_id]
        assert not set(ids[3:]) & set(tokenizer.all_special_ids)


def test_the_chat_template_agrees_on_ordinary_text(tokenizer):
    for messages in (HOTEL, TAXI, [turn("user", "Yes, 2!"), turn("assistant", "")]):
        assert tokenizer.apply_chat_template(messages)["input_ids"] == tokenizer.dialogue_ids(messages)


def test_the_tracker_finds_values_beside_signs_and_without_spaces(backbone, tokenizer):
    model = lively_model("tracker", backbone, tokenizer, ontology={"a": ["north", "5:15", "Kings", "好"]})
    found = span_texts(model, tokenizer, "North, at 5:15. Kings? northern 你好", lambda number: number > 1)
    assert found == ["North", "5:15", "Kings", "好"]


@pytest.mark.parametrize("backbone", ["mpnet", "modernbert", "deberta"], indirect=True)
@pytest.mark.slow
def test_onnx_takes_each_kind_of_attention(backbone, tokenizer, make_model, tmp_path):
    assert exported(make_model(**CAUSAL), tokenizer, tmp_path, "onnx")["difference"] < 1e-4


@pytest.mark.parametrize("format", ["transformers", "sentence-transformers"])
def test_exports_follow_the_backbone(format, backbone, tokenizer, make_model, tmp_path):
    model = make_model(pooling="last_turn")
    assert exported(model, tokenizer, tmp_path, format)["difference"] < 1e-4
    assert type(AutoModel.from_pretrained(tmp_path / "export")) is type(AutoModel.from_pretrained(backbone))


@pytest.mark.parametrize("backbone", ["eurobert", "rembert"], indirect=True)
def test_an_mlm_head_of_another_shape_is_replaced_and_left_out_of_exports(backbone, tokenizer, make_model, tmp_path):
    model = make_model()
    assert model.has_new_head
    assert exported(model, tokenizer, tmp_path, "transformers")["dropped"] == ["the MLM head"]
    trainer = build("prototypes", [backbone], tmp_path / "run", max_steps=1, frozen_layers=1)
    words = trainer.model.get_input_embeddings().weight.clone()
    trainer.train()
    assert torch.equal(trainer.model.get_input_embeddings().weight, words)


@pytest.mark.parametrize("backbone", ["xlm"], indirect=True)
def test_an_encoder_whose_root_has_a_buffer_and_dropout_reloads_alike(backbone, tokenizer, make_model, tmp_path):
    model, inputs = make_model(), tokenizer.encode_dialogues([HOTEL, TAXI], return_tensors="pt")
    loaded = type(model).from_pretrained(saved(model, tokenizer, tmp_path))
    assert_close(loaded(**inputs).logits, model(**inputs).logits)
    assert loaded.bert.position_ids.tolist() == [list(range(66))]


@pytest.mark.parametrize("backbone", ["convolving"], indirect=True)
def test_what_cannot_work_is_refused_by_name(backbone, tokenizer, make_model, gpt2_backbone, tmp_path):
    with pytest.raises(todkit.UsageError, match=r"'deberta-v2'.*--turn_causal false"):
        make_model(**CAUSAL)
    for config in (BartConfig(), T5Config()):
        config.save_pretrained(tmp_path)
        with pytest.raises(todkit.UsageError, match=f"type '{config.model_type}', which is not a text encoder"):
            todkit.TodBertModel.from_backbone(tmp_path, tokenizer)
    with pytest.raises(todkit.UsageError, match="has a GPT2Tokenizer"):
        todkit.TodBertTokenizer.from_pretrained(gpt2_backbone)
