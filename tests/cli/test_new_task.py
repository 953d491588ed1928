"""A new task is four short files and a row of the table of jobs. Here one is added to a copy of the source."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

from tests.dialogues import write_lines
from tests.tasks import turn

ROOT = Path(__file__).parents[2]

# Text handling, in NumPy: from the head's outputs to an answer.
PROCESSOR = """
from .base import Processor


class MannersProcessor(Processor):
    name = "manners"

    def decode(self, outputs, rows, options):
        return list(outputs["logits"])

    def answer(self, turn, results, beliefs, options):
        return {"polite": bool(results[0][0] > self.config.polite_from)}

    def empty_answer(self, options):
        return {"polite": None}
"""
# The config, the head, the `Task` that joins it to the processor, and the model's public name.
MODEL = """
from torch import nn
from torch.nn.functional import binary_cross_entropy_with_logits

from ..configuration.todbert import TodBertConfig
from ..inference.processors.manners import MannersProcessor
from .heads.labels import TodBertTaskOutput
from .labelled import TodBertLabelModel
from .layout import pool
from .task import Task


class TodBertMannersConfig(TodBertConfig):
    model_type = "todbert_manners"
    polite_from: float = 0.0


class MannersHead(nn.Linear):
    def forward(self, states, layout, config, batch):
        logits = super().forward(pool(states, layout)).float()
        loss = binary_cross_entropy_with_logits(logits, batch["labels"]) if "labels" in batch else None
        return TodBertTaskOutput(loss=loss, logits=logits)


class MannersTask(Task):
    processor_class = MannersProcessor

    def build_head(self):
        return MannersHead(self.config.hidden_size, 1)


class TodBertForManners(TodBertLabelModel):
    config_class, task_class = TodBertMannersConfig, MannersTask
    auto_classes = {"AutoModel": "TodBertForManners"}
"""
# The true labels in a record, and the metrics.
EVALUATOR = """
from .base import Evaluator


class MannersEvaluator(Evaluator):
    name, needs, example = "manners", "a user turn", '{"messages": [{"role": "user", "content": "A taxi, please."}]}'

    def find_targets(self, record):
        return {n: "please" in each["content"] for n, each in enumerate(record["messages"]) if each["role"] == "user"}

    def metrics(self, rows, predictor):
        return {"accuracy": 100 * sum(row.target == row.answer["polite"] for row in rows) / len(rows)}
"""
# From those labels to tensors, and the Trainer's public name.
TRAINING = """
import torch

from ..task_trainer import TaskTrainer
from .base import TrainingTask


class MannersTraining(TrainingTask):
    name = "manners"

    def encode_targets(self, items, inputs):
        return {"labels": torch.tensor([[float(target)] for item in items for target in item.targets])}


class TodBertMannersTrainer(TaskTrainer):
    job = "manners"
"""
ROW = """
JOBS["manners"] = Job(
    "manners",
    "whether a user says please",
    "dialogue-manners",
    "todbert_manners",
    Lazy("modeling_tod.manners:TodBertForManners"),
    Lazy("trainers.tasks.manners:TodBertMannersTrainer"),
    processor=Lazy("inference.processors.manners:MannersProcessor"),
    evaluator=Lazy("evaluation.tasks.manners:MannersEvaluator"),
    training=Lazy("trainers.tasks.manners:MannersTraining"),
)
"""
FILES = {
    "todkit/inference/processors/manners.py": PROCESSOR,
    "modeling_tod/manners.py": MODEL,
    "todkit/evaluation/tasks/manners.py": EVALUATOR,
    "trainers/tasks/manners.py": TRAINING,
}
USE = """
import json, sys
import pytest

import todkit
from todkit.cli.main import main
from transformers import pipeline

backbone, data = sys.argv[1:]
flags = ["--model", backbone, "--output_dir=out", "--max_steps=30", "--polite_from=0.4"]
flags += ["--learning_rate=3e-3", "--head_learning_rate=3e-2"]
assert main(["train", "manners", data, *flags]) == 0
todkit.export_model("out", "onnx", "onnx")
assert main(["evaluate", "out", data]) == main(["evaluate", "onnx", data]) == main(["predict", "out", data]) == 0
pipe = todkit.load("out")
assert type(pipe.model) is todkit.TodBertForManners and pipe.model.config.polite_from == 0.4
args = todkit.TodBertTaskArguments("out")
todkit.TodBertMannersTrainer(pipe.model, args, processing_class=pipe.tokenizer).create_model_card()
print(json.dumps([pipe.conversation().user("a taxi please"), pipeline("dialogue-manners", model="out")("a taxi")]))
"""


def test_a_new_task_trains_loads_predicts_and_exports(backbone, tmp_path):
    for package in ROOT.glob("*/__init__.py"):
        shutil.copytree(package.parent, tmp_path / package.parent.name)
    for path, text in FILES.items():
        (tmp_path / path).write_text(text)
    with (tmp_path / "todkit/jobs.py").open("a") as table:
        table.write(ROW)

    texts = [f"{thing}{end}" for thing in ("a taxi", "a hotel", "north", "two nights") for end in (" please", "")]
    data = write_lines(tmp_path / "a.jsonl", [[turn("user", text)] for text in texts])
    command, environment = [sys.executable, "-c", USE, backbone, data], os.environ | {"PYTHONPATH": str(tmp_path)}
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    report, metrics, exported, *answers, live = map(json.loads, done.stdout.splitlines())
    assert (report["steps"], metrics["accuracy"], exported["accuracy"]) == (30, 100, 100)
    assert [answer["polite"] for answer in answers] == [True, False] * 4
    assert live == [{"polite": True}, {"polite": False}]
    assert "model that gives whether a user says please." in (tmp_path / "out/README.md").read_text()
