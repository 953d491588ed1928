"""The packed encoder against stock BERT, which pads and computes every logit."""

import pytest
import torch
from torch.nn.functional import cross_entropy, normalize
from torch.testing import assert_close
from transformers import AutoModel, AutoModelForMaskedLM, BertConfig, BertForMaskedLM, BertModel, pipeline

import todkit
from tests.dialogues import chat
from todkit.trainers.data.pretraining_examples import PreTrainingExamples

NO_DROPOUT = {"hidden_dropout_prob": 0.0, "attention_probs_dropout_prob": 0.0}


def stock_twin(model):
    twin = BertForMaskedLM(BertConfig.from_dict(model.config.to_dict(), attn_implementation="eager"))
    twin.load_state_dict(model.state_dict())
    return twin.to(model.dtype).train(model.training)


@pytest.fixture
def batch(make_model, tokenizer, dialogues):
    short = [chat("a taxi please", "where to"), chat("hotel", "for how many nights", "two", "bye")]
    examples = PreTrainingExamples(short + dialogues[:3], tokenizer, make_model().config, extra_negatives=1)
    return examples.collate([examples[0, index] for index in range(5)])


def plain_vectors(states, ids, mask, config):
    if config.pooling == "cls":
        return states[:, 0]
    starts = [
        max(i for i, token in enumerate(row) if token in (config.usr_token_id, config.sys_token_id)) for row in ids
    ]
    return torch.stack([row[start:end].mean(0) for row, start, end in zip(states, starts, mask.sum(1), strict=True)])


def plain_loss(stock, batch, config):
    vectors = []
    for prefix in ("", "response_"):
        ids, mask = batch[f"{prefix}input_ids"], batch[f"{prefix}attention_mask"]
        vectors.append(plain_vectors(stock.bert(ids, mask).last_hidden_state, ids, mask, config))
    contexts, responses = vectors if config.similarity == "dot" else map(normalize, vectors)
    scores = contexts @ responses.T / (1 if config.similarity == "dot" else config.temperature)
    mlm = stock(batch["input_ids"], batch["attention_mask"], labels=batch["labels"]).loss
    return config.mlm_weight * mlm + config.rcl_weight * cross_entropy(scores, torch.arange(len(scores)))


def assert_same_gradients(model, other, **tolerance):
    gradients = [{name: weight.grad for name, weight in each.named_parameters()} for each in (model, other)]
    assert_close(*gradients, **tolerance)


@pytest.mark.parametrize("fields", [{}, {"pooling": "last_turn", "similarity": "cosine", "mlm_weight": 0.3}])
@pytest.mark.parametrize("skip_logits", [True, False])
def test_loss_and_gradients_equal_stock_bert(make_model, batch, fields, skip_logits):
    model = make_model(**NO_DROPOUT, **fields).double().train()
    stock = stock_twin(model)
    loss, expected = model(**batch, skip_logits=skip_logits).loss, plain_loss(stock, batch, model.config)
    assert_close(loss, expected)
    loss.backward()
    expected.backward()
    assert_same_gradients(model, stock)


@pytest.mark.parametrize("padding", ["right", "left"])
def test_states_attentions_and_logits_equal_stock_bert(make_model, batch, padding):
    model = make_model()
    ids, mask = (batch[key] if padding == "right" else batch[key].flip(1) for key in ("input_ids", "attention_mask"))
    inputs = {"token_type_ids": ids % 2, "output_hidden_states": True, "output_attentions": True}
    ours, stock, real = model(ids, mask, **inputs), stock_twin(model)(ids, mask, **inputs), mask.bool()
    assert_close(ours.logits[real], stock.logits[real])
    assert_close([state[real] for state in ours.hidden_states], [state[real] for state in stock.hidden_states])
    assert_close(*([layer.transpose(1, 2)[real] for layer in output.attentions] for output in (ours, stock)))


def test_word_vectors_positions_and_tuples_work_as_in_stock_bert(make_model):
    model = make_model()
    inputs = {"inputs_embeds": torch.randn(2, 5, 32), "position_ids": torch.arange(7, 12)[None]}
    states, pooled = model.bert(**inputs, return_dict=False)
    assert_close(states, stock_twin(model).bert(**inputs).last_hidden_state)
    assert_close(pooled, states[:, 0])


@pytest.mark.parametrize("pooling", ["cls", "last_turn"])
def test_embed_equals_pooling_over_all_states(make_model, batch, pooling):
    encoder, ids, mask = make_model(pooling=pooling).bert, batch["input_ids"], batch["attention_mask"]
    assert_close(
        encoder.embed(ids, mask), plain_vectors(encoder(ids, mask).last_hidden_state, ids, mask, encoder.config)
    )


def test_dense_layers_see_only_real_tokens_and_the_last_only_rows_that_are_read(make_model, batch):
    model, rows = make_model().train(), []
    for layer in model.bert.encoder.layer:
        layer.intermediate.register_forward_hook(lambda _, inputs, output: rows.append(output.shape[-2]))
    assert model(**batch).logits is None
    real = batch["attention_mask"].sum() + batch["response_attention_mask"].sum()
    read = (batch["labels"] != -100).sum() + len(batch["input_ids"]) + len(batch["response_input_ids"])
    assert rows == [real, read]


def test_checkpointing_gives_the_same_gradients_with_dropout(make_model, batch):
    plain, checkpointed, calls = make_model().train(), make_model().train(), []
    checkpointed.activation_checkpointing_enable()
    checkpointed.bert.encoder.layer[0].intermediate.register_forward_hook(lambda *_: calls.append(1))
    for model in (plain, checkpointed):
        torch.manual_seed(1)
        model(**batch).loss.backward()
    assert len(calls) == 2
    assert_same_gradients(plain, checkpointed)


def test_a_batch_with_no_masked_token_has_an_mlm_loss_of_zero(make_model, batch):
    model = make_model().train()
    output = model(**batch | {"labels": torch.full_like(batch["labels"], -100)})
    output.loss.backward()
    assert output.mlm_loss == 0
    assert all(weight.grad.isfinite().all() for weight in model.parameters())


def test_equal_responses_are_not_negatives_when_told_so(make_model, tokenizer):
    contexts = tokenizer.encode_dialogues(["a taxi", "a cheap hotel"], return_tensors="pt")
    responses = tokenizer.encode_dialogues([chat("bye", first="assistant")] * 2, return_tensors="pt")["input_ids"]
    losses = [
        make_model(mask_equal_responses=m)(**contexts, response_input_ids=responses).rcl_loss for m in (False, True)
    ]
    assert_close(torch.stack(losses), torch.tensor([2.0, 1.0]).log())


def test_too_long_a_sequence_is_refused(make_model):
    with pytest.raises(ValueError, match="65 tokens and the model takes 64"):
        make_model()(torch.ones(1, 65, dtype=torch.long))


def test_a_saved_model_gives_the_same_outputs_through_every_loader(make_model, tokenizer, batch, tmp_path):
    model, ids, mask = make_model(pooling="last_turn"), batch["input_ids"], batch["attention_mask"]
    model.save_pretrained(tmp_path)
    encoder, report = AutoModel.from_pretrained(tmp_path, output_loading_info=True)
    assert type(encoder) is todkit.TodBertModel
    assert not any(report.values())
    assert_close(encoder(ids, mask).pooler_output, model.bert(ids, mask).pooler_output)
    assert_close(AutoModelForMaskedLM.from_pretrained(tmp_path)(**batch).loss, model(**batch).loss)
    stock = BertModel.from_pretrained(tmp_path)(ids, mask).last_hidden_state
    assert_close(stock[mask.bool()], encoder(ids, mask).last_hidden_state[mask.bool()])


def test_fill_mask_answers_as_with_stock_bert(make_model, tokenizer, tmp_path):
    model = make_model()
    model.save_pretrained(tmp_path)
    tokenizer.save_pretrained(tmp_path)
    ours = pipeline("fill-mask", model=str(tmp_path))("a [MASK] please")
    stock = pipeline("fill-mask", model=stock_twin(model), tokenizer=tokenizer)("a [MASK] please")
    assert [answer["sequence"] for answer in ours] == [answer["sequence"] for answer in stock]


def test_the_vocabulary_can_grow(make_model, batch):
    model = make_model()
    before = model(batch["input_ids"]).logits
    model.resize_token_embeddings(model.config.vocab_size + 3)
    assert_close(model(batch["input_ids"]).logits[..., :-3], before)


@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_mixed_precision_stays_near_float32(make_model, batch, device):
    if device == "cuda" and not torch.cuda.is_available():
        pytest.skip("needs a CUDA GPU")
    model = make_model(**NO_DROPOUT, similarity="cosine", pooling="last_turn").train()
    expected = model(**batch).loss
    with torch.autocast(device, torch.bfloat16):
        loss = model.to(device)(**{name: rows.to(device) for name, rows in batch.items()}).loss
    loss.backward()
    assert_close(loss.cpu(), expected, rtol=0.02, atol=0)
    assert all(weight.grad.isfinite().all() for weight in model.parameters())
