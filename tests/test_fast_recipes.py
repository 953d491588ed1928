"""A few steps of each `fast` recipe, from its real backbone, must reach a floor on the embedded sample."""

import pytest

import todkit

# A job, its steps, a metric and its floor.
FLOORS = [
    ("intent", 6, "accuracy", 50),
    ("entities", 20, "f1", 35),
    ("dst", 10, "joint_accuracy", 14),
    ("acts", 12, "micro_f1", 70),
    ("next-acts", 12, "micro_f1", 55),
    ("response", 5, "3_of_", 55),
    ("all", 4, "intent_accuracy", 45),
    ("pretrain", 5, "3_of_", 55),
]


def dev_report(job, kind, sizes, folder, **flags):
    train, dev = (list(todkit.load_sample(split, kind).take(size)) for split, size in sizes.items())
    return todkit.train(job, train, folder, dev, disable_tqdm=True, save_strategy="no", **flags).report["dev"]


@pytest.mark.parametrize(("job", "steps", "metric", "floor"), FLOORS, ids=[each[0] for each in FLOORS])
def test_a_recipe_of_tod_bert_learns(job, steps, metric, floor, tmp_path):
    flags = {"max_steps": steps, "per_device_train_batch_size": 2}
    found = dev_report(job, "entities", {"train": 24, "dev": 8}, tmp_path, **flags)["after"]
    assert next(value for name, value in found.items() if name.startswith(metric)) > floor


@pytest.mark.parametrize(("job", "steps", "share"), [("persona", 2, 0.8), ("lm", 3, 0.6)])
def test_a_recipe_of_persona_sparse_lowers_the_perplexity(job, steps, share, tmp_path):
    found = dev_report(job, "persona", {"train": 20, "dev": 2}, tmp_path, max_steps=steps)
    assert found["after"]["perplexity"] < share * found["before"]["perplexity"]
