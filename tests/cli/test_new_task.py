"""A new task is a model file, a task file and a row of the table of jobs. Here one is added to a copy of the source."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

from tests.dialogues import write_lines
from tests.tasks import turn

ROOT = Path(__file__).parents[2]

MODEL_FILE = """
from torch import nn
from torch.nn.functional import binary_cross_entropy_with_logits
from transformers.utils import can_return_tuple

from ..configuration.todbert import TodBertConfig
from .layout import pool
from .task import TodBertTaskModel, TodBertTaskOutput


class TodBertMannersConfig(TodBertConfig):
    model_type = "todbert_manners"
    polite_from: float = 0.5


class TodBertForManners(TodBertTaskModel):
    config_class = TodBertMannersConfig
    auto_classes = {"AutoModel": "TodBertForManners"}

    def __init__(self, config):
        super().__init__(config)
        self.head = nn.Linear(config.hidden_size, 1)
        self.post_init()

    @can_return_tuple
    def forward(self, input_ids, attention_mask=None, labels=None, turn_mask=None, cache=None, layout=None):
        states, layout = self.token_states(input_ids, layout, cache, attention_mask=attention_mask, turn_mask=turn_mask)
        logits = self.head(pool(states, layout))[:, 0]
        loss = None if labels is None else binary_cross_entropy_with_logits(logits, labels)
        return TodBertTaskOutput(loss=loss, logits=logits)

    def read(self, outputs, windows):
        return [{"polite": share > self.config.polite_from} for share in outputs.logits.sigmoid().tolist()]

    def no_answer(self):
        return {"polite": None}
"""
TASK_FILE = """
import torch

from .task import TaskTrainer


class TodBertMannersTrainer(TaskTrainer):
    model_type, needs, example = "todbert_manners", "a user turn", ""

    @staticmethod
    def targets_of(record, config):
        return {n: "please" in each["content"] for n, each in enumerate(record["messages"]) if each["role"] == "user"}

    def encode_targets(self, items, inputs, training):
        return {"labels": torch.tensor([float(target) for item in items for target in item.targets])}

    def score(self, evaluated):
        right = [target == answer["polite"] for target, answer in self.targets_and_answers(evaluated)]
        return {"accuracy": 100 * sum(right) / len(right)}
"""
ROW = """
JOBS["manners"] = Job(
    "manners",
    "whether a user says please",
    "dialogue-manners",
    Lazy("todkit.modeling_tod.manners:TodBertMannersConfig"),
    Lazy("todkit.modeling_tod.manners:TodBertForManners"),
    Lazy("todkit.trainers.tasks.manners:TodBertMannersTrainer"),
)
"""
USE = """
import json, sys
import todkit
from todkit.cli.main import main
from transformers import pipeline

backbone, data = sys.argv[1:]
flags = ["--model", backbone, "--output_dir=out", "--max_steps=30", "--polite_from=0.4"]
flags += ["--learning_rate=3e-3", "--head_learning_rate=3e-2"]
assert main(["train", "manners", data, *flags]) == 0
assert main(["evaluate", "out", data]) == main(["predict", "out", data]) == 0
pipe = todkit.load("out")
assert type(pipe.model) is todkit.TodBertForManners and pipe.model.config.polite_from == 0.4
args = todkit.TodBertTaskArguments("out")
todkit.TodBertMannersTrainer(pipe.model, args, processing_class=pipe.tokenizer).create_model_card()
print(json.dumps([pipe.conversation().user("a taxi please"), pipeline("dialogue-manners", model="out")("a taxi")]))
"""


def test_a_task_added_in_three_places_trains_loads_and_predicts(backbone, tmp_path):
    for package in ROOT.glob("*/__init__.py"):
        shutil.copytree(package.parent, tmp_path / package.parent.name)
    (tmp_path / "modeling_tod/manners.py").write_text(MODEL_FILE)
    (tmp_path / "trainers/tasks/manners.py").write_text(TASK_FILE)
    with (tmp_path / "todkit/jobs.py").open("a") as table:
        table.write(ROW)

    texts = [f"{thing}{end}" for thing in ("a taxi", "a hotel", "north", "two nights") for end in (" please", "")]
    data = write_lines(tmp_path / "a.jsonl", [[turn("user", text)] for text in texts])
    command, environment = [sys.executable, "-c", USE, backbone, data], os.environ | {"PYTHONPATH": str(tmp_path)}
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    report, metrics, *answers, live = map(json.loads, done.stdout.splitlines())
    assert (report["steps"], metrics["accuracy"]) == (30, 100)
    assert [answer["polite"] for answer in answers] == [True, False] * 4
    assert live == [{"polite": True}, {"polite": False}]
    assert "model that gives whether a user says please." in (tmp_path / "out/README.md").read_text()
