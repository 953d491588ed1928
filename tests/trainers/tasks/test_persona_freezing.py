"""`frozen_layer_share`, against training that freezes nothing."""

import json

import pytest
import torch

import todkit
from tests.dialogues import SMALL_TALK, chat
from tests.personas import NO_DROPOUT, gradients, one_pass

ONLY_FACTS = [{"personas": {"assistant": {"facts": ["I keep bees."]}}, "messages": chat("Any pets?", "I keep bees.")}]
ROUTINGS = [{"routing": "joint"}, {"routing": "separate"}, {"routing": "separate", "layerwise_memory": True}]


@pytest.fixture
def make_trainer(gpt2_backbone, tmp_path):
    def make(data, lora_rank=None, stage="persona", backbone=gpt2_backbone, **fields):
        tokenizer = todkit.PersonaSparseTokenizer.from_pretrained(backbone)
        model = todkit.PersonaSparseEncoderDecoder.from_backbone(backbone, tokenizer, **fields, **NO_DROPOUT)
        args = todkit.PersonaSparseTrainingArguments(
            str(tmp_path),
            use_cpu=True,
            save_strategy="no",
            max_steps=2,
            frozen_layer_share=0.5,
            lora_rank=lora_rank,
            stage=stage,
        )
        return todkit.PersonaSparseTrainer(model, args, train_dataset=data, processing_class=tokenizer)

    return make


@pytest.mark.parametrize("data", [ONLY_FACTS, SMALL_TALK], ids=["facts", "attributes"])
@pytest.mark.parametrize("fields", ROUTINGS, ids=["joint", "separate", "layerwise"])
def test_the_other_weights_get_the_gradients_of_an_unfrozen_model(make_trainer, chat_model, data, fields):
    (trainer := make_trainer(data, backbone=chat_model, **fields)).train()
    model, batch = trainer.model.train(), one_pass(trainer.processing_class, data)
    expected = gradients(model, model(**batch).loss)
    with trainer.during_training(False):
        model(**batch).loss.backward()
    found = {name: each.grad for name, each in model.named_parameters() if each.grad is not None}
    assert ("transformer.attributes.weight" in found) == (data is SMALL_TALK)
    torch.testing.assert_close(found, {name: expected[name] for name in found})


def test_frozen_layers_neither_change_nor_keep_activations(make_trainer, chat_model):
    trainer, tracked = make_trainer(ONLY_FACTS, backbone=chat_model, routing="joint", predictor="match"), []
    first, *_, last = trainer.model.transformer.layers
    parts = (trainer.model.get_input_embeddings(), first.mlp.up_proj, last.mlp.up_proj)
    before = [each.weight.clone() for each in parts]
    first.mlp.register_forward_hook(lambda _, __, output: tracked.append(output.requires_grad))
    trainer.train()
    assert [torch.equal(old, each.weight) for old, each in zip(before, parts, strict=True)] == [True, True, False]
    assert tracked and not any(tracked)
    assert all(each.requires_grad for each in trainer.model.parameters())


def test_the_new_token_that_ends_a_reply_is_learnt(make_trainer):
    trainer = make_trainer(ONLY_FACTS, routing="joint")
    table, end = trainer.model.get_input_embeddings(), trainer.processing_class.eos_token_id
    before = table.weight[end].clone()
    trainer.train()
    assert not torch.equal(before, table.weight[end])


@pytest.mark.parametrize(
    ("options", "lower_learns"),
    [({"pretrained_init": False}, True), ({"lora_rank": 1}, False), ({"stage": "lm"}, False)],
    ids=["random", "lora", "lm"],
)
def test_the_lower_layers_learn_only_if_they_start_at_random(make_trainer, options, lower_learns):
    trainer = make_trainer(ONLY_FACTS, routing="joint", **options)
    layers = trainer.model.transformer.layers
    before = [each.mlp.c_fc.weight.clone() for each in layers]
    trainer.train()
    moved = [not torch.equal(old, each.mlp.c_fc.weight) for old, each in zip(before, layers, strict=True)]
    assert moved == [lower_learns, True] and all(each.requires_grad for each in trainer.model.parameters())


def test_a_run_from_before_the_setting_resumes_only_without_it(make_trainer):
    (first := make_trainer(ONLY_FACTS)).args.frozen_layer_share = 0.0
    first.train()
    file = first.saver.save_checkpoint(only_model=False) / "run_settings.json"
    file.write_text(json.dumps({k: v for k, v in json.loads(file.read_text()).items() if k != "frozen_layer_share"}))
    with pytest.raises(todkit.UsageError, match=r"frozen_layer_share was 0\.0 and is 0\.5"):
        make_trainer(ONLY_FACTS).train(resume_from_checkpoint=True)
