"""Each task gives the same answers on PyTorch and, without PyTorch, on ONNX Runtime. New features join `ways.py`."""

import json
import subprocess
import sys

import pytest

from tests.dialogues import write_lines
from tests.exports import exported
from tests.inference.ways import ask_in_every_way
from tests.multitask import all_and_singles
from tests.tasks import CAUSAL, HOTEL, TAXI, assert_same_answers, lively_model

ABSENT = ["torch", "transformers", "safetensors", "datasets", "pyarrow", "pandas", "scipy", "sklearn", "onnx"]
WITHOUT_TORCH = f"""
import runpy, sys
sys.modules.update(dict.fromkeys({ABSENT}))
runpy.run_module("tests.inference.ways", run_name="__main__")
"""
FAST_INTENTS = {"refuse_gibberish": True, "nearest_examples": 4, "correct_typos": True, "read_refusals": True}
SLOW = pytest.mark.slow
MODELS = [
    ("prototypes", CAUSAL | FAST_INTENTS),
    ("prototypes", CAUSAL | FAST_INTENTS | {"multi_intent": True, "multi_intent_threshold": 0.1}),
    ("entities", CAUSAL | {"value_features": True, "min_span_probability": 0.01}),
    ("schema", CAUSAL),
    ("all", {}),
    *(pytest.param(task, CAUSAL, marks=SLOW) for task in ("acts", "tracker", "cosine-response")),  # "all" has them
    *(pytest.param(task, {}, marks=SLOW) for task in ("intent", "dst", "tracker", "next-acts", "response")),
]


@pytest.mark.parametrize(("task", "fields"), MODELS)
def test_an_export_gives_its_checkpoint_s_answers_without_torch(task, fields, backbone, tokenizer, tmp_path):
    model = (
        all_and_singles(backbone, tokenizer)[0] if task == "all" else lively_model(task, backbone, tokenizer, **fields)
    )
    if task == "entities":  # so that it finds some
        model.head.roles.bias.data[0] -= 4
    if task == "prototypes":
        model.add_intents(tokenizer, {"hotel": ["a cheap hotel"], "bye": ["thanks bye"]})
    exported(model, tokenizer, tmp_path, "onnx")
    data = write_lines(tmp_path / "data.jsonl", [{"messages": each} for each in (HOTEL, TAXI, HOTEL * 4)])
    ours = ask_in_every_way(tmp_path / "checkpoint", data)
    assert len({json.dumps(each) for each in ours["alone"] + ours["live"]}) > 1, "the answers must differ to show much"
    assert_same_answers(ours["batched"], ours["alone"])
    assert_same_answers(ours["live"], ours["prefixes"])
    assert_same_answers(ours["served"], ours["prefixes"])

    command = [sys.executable, "-c", WITHOUT_TORCH, tmp_path / "export", data]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    theirs = json.loads(done.stdout)
    assert theirs.pop("evaluate") == pytest.approx(ours.pop("evaluate"), abs=1e-2)
    assert_same_answers(theirs, ours)
