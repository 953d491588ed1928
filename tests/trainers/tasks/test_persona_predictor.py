"""The predictor that reads the last turn and the persona's match, and its calibration."""

import random
from functools import partial

import pytest
import torch
from safetensors.torch import load_file

import todkit
from tests.dialogues import chat
from tests.personas import NO_DROPOUT, gradients, one_pass


def talks(count, seed):
    """A reply shows the persona if the question named the responder's pet, which no context alone can tell."""
    generator, records = random.Random(seed), []
    for _ in range(count):
        own, asked = generator.choices("QXZ", k=2)
        question, reply = chat(f"a {asked}?", "no")
        messages = [question, reply | {"persona_related": own == asked}]
        records.append({"personas": {"assistant": {"facts": [own]}}, "messages": messages})
    return records


@pytest.fixture
def make_trainer(gpt2_backbone, persona_tokenizer, tmp_path):
    def make(predictor, dev=None, **arguments):
        fields = {"routing": "joint", "predictor": predictor, **NO_DROPOUT}
        model = todkit.PersonaSparseEncoderDecoder.from_backbone(gpt2_backbone, persona_tokenizer, **fields)
        args = todkit.PersonaSparseTrainingArguments(
            str(tmp_path), use_cpu=True, save_strategy="no", per_device_eval_batch_size=64, **arguments
        )
        return todkit.PersonaSparseTrainer(model, args, None, talks(200, 0), dev or talks(120, 1), persona_tokenizer)

    return make


def test_the_match_predictor_learns_what_the_papers_cannot_see(make_trainer):
    found = {}
    for predictor in ("mean", "match"):
        (trainer := make_trainer(predictor, max_steps=25, predictor_learning_rate=0.03)).train()
        found[predictor] = trainer.evaluate(talks(120, 2))["eval_predictor_auc"]
    assert found["mean"] < 0.7 and found["match"] > 0.95


def test_calibration_makes_the_mean_alpha_the_share_of_related_replies(make_trainer):
    found = []
    for calibrate in (False, None):
        (trainer := make_trainer("match", max_steps=12, calibrate_predictor=calibrate)).train()
        found.append(trainer.evaluate())
    before, after = found
    share = after["eval_related_replies"] / after["eval_replies"]
    assert after["eval_alpha"] == pytest.approx(share, abs=1e-3) != before["eval_alpha"]
    assert after["eval_predictor_loss"] < before["eval_predictor_loss"]


def test_too_little_dev_data_leaves_the_predictor_as_it_is(make_trainer, caplog):
    make_trainer("match", talks(8, 1), max_steps=1).train()
    assert "α is not calibrated" in caplog.text


def test_the_predictor_has_its_own_rate_and_shares_no_gradient_with_the_stack(make_trainer, persona_tokenizer):
    model = (trainer := make_trainer("match", learning_rate=1e-4)).model
    rates = {each: group["lr"] for group in trainer.create_optimizer().param_groups for each in group["params"]}
    assert (rates[model.transformer.predictor.score.weight], rates[model.lm_head.weight]) == (2e-2, 1e-4)
    torch.nn.init.normal_(model.transformer.predictor.score.weight)
    for loss, of_predictor in (("predictor_loss", True), ("reply_loss", False)):
        moved = {
            name for name, each in gradients(model, model(**one_pass(persona_tokenizer))[loss]).items() if each.any()
        }
        assert {"predictor" in name for name in moved} == {of_predictor}


def test_an_adapter_is_calibrated_like_the_model_beside_it(make_trainer, tmp_path):
    (trainer := make_trainer("match", max_steps=12, lora_rank=2)).train()
    trainer.save_model()
    saved = load_file(tmp_path / "adapter/adapter_model.safetensors")
    (weight,) = (each for name, each in saved.items() if name.endswith("predictor.score.weight"))
    assert weight.equal(trainer.model.transformer.predictor.score.weight)


def test_a_trained_predictor_is_dropped_only_on_request(make_trainer, persona_tokenizer, tmp_path):
    make_trainer("mean").save_model()
    start = partial(todkit.PersonaSparseEncoderDecoder.from_backbone, tmp_path, persona_tokenizer, predictor="match")
    with pytest.raises(todkit.UsageError, match="predictor of α would be lost"):
        start()
    assert start(replace_head=True).config.predictor == "match"
