import pytest
import torch

from tests.runs import assert_same_steps, build, gradients
from todkit.modeling_tod.losses.pretraining import rcl_loss, similarity_scores


@pytest.mark.parametrize(
    ("job", "arguments"),
    [
        ("pretrain", {}),
        ("fast-pretrain", {"extra_negatives": 2, "gradient_accumulation_steps": 2}),
        ("causal-pretrain", {"activation_checkpointing": True}),
        ("mlm", {}),
        ("response", {}),
        ("causal-response", {"frozen_layers": 1}),
    ],
)
def test_cached_gradients_equal_plain_ones(job, arguments, backbones, tmp_path):
    arguments = arguments | {"per_device_train_batch_size": 5, "count": 8}
    cached = gradients(job, backbones, tmp_path, mini_batch_size=2, **arguments)
    assert_same_steps(cached, gradients(job, backbones, tmp_path, **arguments))


def test_cached_gradients_are_right_under_dropout(backbones, tmp_path):
    trainer = build("pretrain", backbones, tmp_path, dropout=True, mini_batch_size=2)
    model, examples = trainer.model.train(), trainer.train_examples
    batch = examples.collate([examples[0, index] for index in range(6)])
    totals = trainer.count_terms(batch)

    def gradient_of(loss_of):
        model.zero_grad()
        torch.manual_seed(1)
        loss_of().backward()
        return [each.grad for each in model.parameters()], torch.rand(())

    def in_one_graph():
        parts = [{name: each[start : start + 2] for name, each in batch.items()} for start in (0, 2, 4)]
        outputs = [model(**part, return_vectors=True) for part in parts]
        vectors = (torch.cat([each[name] for each in outputs]) for name in ("context_vectors", "response_vectors"))
        sums = (each.mlm_loss * (part["labels"] >= 0).sum() for each, part in zip(outputs, parts, strict=True))
        return rcl_loss(similarity_scores(*vectors)) + sum(sums) / totals["mlm_loss"]

    cached = gradient_of(lambda: trainer.compute_loss(model, batch, num_items_in_batch=totals))
    torch.testing.assert_close(cached, gradient_of(in_one_graph), atol=1e-5, rtol=1e-5)


@pytest.mark.parametrize("job", ["mlm", "intent", "dst", "tracker", "acts", "persona", "lm"])
def test_accumulated_gradients_equal_those_of_one_batch(job, backbones, tmp_path):
    options = {"max_steps": 2, "count": 12}
    split = gradients(job, backbones, tmp_path, per_device_train_batch_size=2, gradient_accumulation_steps=3, **options)
    assert_same_steps(split, gradients(job, backbones, tmp_path, per_device_train_batch_size=6, **options))


def test_a_task_without_negatives_refuses_mini_batches(backbones, tmp_path):
    with pytest.raises(ValueError, match="gradient_accumulation_steps"):
        build("intent", backbones, tmp_path, mini_batch_size=2)
