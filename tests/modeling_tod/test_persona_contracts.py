"""What users of a stock encoder-decoder expect of PersonaSparse."""

import pytest
import torch
from peft import PromptTuningConfig, get_peft_model
from torch.testing import assert_close
from transformers import pipeline
from transformers.integrations.neftune import activate_neftune

from tests.dialogues import SMALL_TALK
from tests.exports import saved
from tests.personas import NO_DROPOUT, both_routings, gradients, one_pass
from todkit import PersonaSparseEncoderDecoder, PersonaSparseTokenizer, lora_config

SHORT = {"min_new_tokens": 4, "max_new_tokens": 4, "no_repeat_ngram_size": 1}


@pytest.fixture
def inputs(persona_tokenizer):
    return persona_tokenizer.encode_dialogues(SMALL_TALK, return_tensors="pt")


@pytest.mark.parametrize("shape", [(), (1,), (3,), (3, 1)], ids=str)
@pytest.mark.parametrize("options", [{"num_beams": 2}, {"do_sample": True, "top_k": 1, "num_return_sequences": 2}])
def test_a_tensor_alpha_of_any_shape_serves_several_sequences(make_persona_model, inputs, shape, options):
    model, options = make_persona_model(), SHORT | options | {"output_logits": True, "return_dict_in_generate": True}
    actual, expected = (model.generate(**inputs, alpha=alpha, **options) for alpha in (torch.full(shape, 0.75), 0.75))
    assert_close(actual.logits, expected.logits)


@both_routings
@pytest.mark.parametrize("device_map", [{"": "disk"}, {"transformer": "disk", "lm_head": "disk"}, "auto"], ids=str)
def test_weights_on_disk_give_the_same_losses_and_replies(
    make_persona_model, persona_tokenizer, inputs, tmp_path, routing, device_map
):
    model, batch = make_persona_model(routing=routing), one_pass(persona_tokenizer)
    options = {"device_map": device_map, "offload_folder": tmp_path / "offload", "max_memory": {"cpu": 150_000}}
    offloaded = PersonaSparseEncoderDecoder.from_pretrained(saved(model, persona_tokenizer, tmp_path), **options)
    assert any(weight.is_meta for weight in offloaded.parameters())
    for arguments in (batch, {"input_ids": batch["input_ids"], "lm_labels": batch["input_ids"]}):
        actual, expected = offloaded(**arguments), model(**arguments)
        assert_close([actual.loss, actual.logits], [expected.loss, expected.logits])
    assert offloaded.generate(**inputs, num_beams=2, **SHORT).equal(model.generate(**inputs, num_beams=2, **SHORT))


@both_routings
def test_pefts_seq2seq_wrapper_trains_and_generates(make_persona_model, persona_tokenizer, inputs, routing):
    model, batch = make_persona_model(routing=routing), one_pass(persona_tokenizer)
    config, loss, replies = lora_config(model), model(**batch).loss, model.generate(**inputs, **SHORT)
    config.task_type = "SEQ_2_SEQ_LM"
    wrapped = get_peft_model(model, config).eval()
    assert wrapped.generate(**inputs, **SHORT).equal(replies)  # an adapter starts with no effect
    wrapped_loss = wrapped(**batch).loss
    assert_close(wrapped_loss, loss)
    wrapped_loss.backward()
    assert all(weight.grad.any() for name, weight in wrapped.named_parameters() if "lora_B" in name)


def test_prompt_tuning_is_refused(make_persona_model, persona_tokenizer):
    config = PromptTuningConfig(task_type="SEQ_2_SEQ_LM", num_virtual_tokens=2)
    with pytest.raises(ValueError, match="token ids, not embeddings"):
        get_peft_model(make_persona_model(), config)(**one_pass(persona_tokenizer))


@both_routings
@pytest.mark.parametrize("reentrant", [False, True])
def test_activation_checkpointing_gives_the_plain_gradients(make_persona_model, persona_tokenizer, routing, reentrant):
    model, batch = make_persona_model(routing=routing).train(), one_pass(persona_tokenizer)
    torch.manual_seed(1)
    plain = gradients(model, model(**batch).loss)
    model.activation_checkpointing_enable({"use_reentrant": reentrant})
    torch.manual_seed(1)
    model(**batch).loss.backward()
    assert_close({name: weight.grad for name, weight in model.named_parameters()}, plain)


@pytest.mark.parametrize("stage", ["persona", "lm"])
def test_neftune_adds_noise_of_the_stock_size_in_training_only(make_persona_model, persona_tokenizer, stage):
    model, batch, noise = make_persona_model(**NO_DROPOUT), one_pass(persona_tokenizer), []
    batch = batch if stage == "persona" else {name: batch[name] for name in ("input_ids", "lm_labels")}
    plain, words = model(**batch).loss, model.get_input_embeddings()
    activate_neftune(model, 5)
    assert model(**batch).loss == plain
    words.register_forward_hook(lambda _, ids, noisy: noise.append((noisy - words.weight[ids[0]]).abs().max().item()))
    assert model.train()(**batch).loss != plain
    encoded = max(batch[name].shape[1] for name in batch if name.endswith("input_ids"))
    lengths = [encoded, batch["labels"].shape[1]] if stage == "persona" else [encoded]
    assert noise == pytest.approx([5 / (length * model.config.n_embd) ** 0.5 for length in lengths], rel=0.01)


@both_routings
@pytest.mark.parametrize("dtype", [torch.bfloat16, "float16"])
def test_from_backbone_gives_the_dtype_that_is_asked_for(make_persona_model, persona_tokenizer, routing, dtype):
    model, batch = make_persona_model(routing=routing, dtype=dtype), one_pass(persona_tokenizer)
    assert {weight.dtype for weight in model.parameters()} == {getattr(torch, str(dtype).removeprefix("torch."))}
    full = make_persona_model(routing=routing)
    full.load_state_dict(model.state_dict())
    assert_close(model(**batch).loss, full(**batch).loss, rtol=0.02, atol=0)


@pytest.mark.parametrize("lost", ["tokenizer.json", "tokenizer*.json"])
def test_a_checkpoint_without_its_tokenizer_is_refused(make_persona_model, persona_tokenizer, tmp_path, lost):
    folder = saved(make_persona_model(), persona_tokenizer, tmp_path)
    for file in tmp_path.glob(lost):
        file.unlink()
    for load in (PersonaSparseTokenizer.from_pretrained, lambda name: pipeline("persona-chat", model=name)):
        with pytest.raises(ValueError, match=r"lacks tokenizer\.json"):
            load(folder)
