"""A command that began a run in 0.1.0 resumes it, although the recipe has changed."""

import json
import re
from pathlib import Path

import pytest

import todkit
from todkit.cli.main import main

UPGRADING = (Path(__file__).parents[2] / "docs/upgrading.md").read_text("utf-8")
CAME_LATER = ("scorer", "predictor", "alpha_power", "merge_divisor", "anchor_weight", "muon_factor")


@pytest.mark.parametrize("job", ["pretrain", "response", "dst", "persona"])
def test_a_run_resumes_with_the_recipe_that_began_it(job, backbones, tmp_path):
    sample = todkit.load_sample("train", **{"kind": "persona"} if job == "persona" else {}).take(4)
    (data := tmp_path / "logs.jsonl").write_text("".join(json.dumps(each) + "\n" for each in sample))
    command = [*["train"] * (job != "pretrain"), job, str(data), f"--output_dir={tmp_path}"]
    command += ["--model", str(backbones[job == "persona"]), "--bf16=false", "--save_steps=500"]
    earlier = re.search(rf"\| `{job}` \| `(?:--model \S+ )?(.*?)`", UPGRADING)[1].split()
    assert main([*command, *earlier, "--max_steps=1"]) == 0
    file = tmp_path / "checkpoint-1/run_settings.json"
    began = json.loads(file.read_text())
    file.write_text(json.dumps({name: value for name, value in began.items() if name not in CAME_LATER}))
    for steps in (2, 3):  # the second time from a checkpoint of this release
        assert main([*command, "--resume_from_checkpoint", f"--max_steps={steps}"]) == 0
        assert json.loads((tmp_path / f"checkpoint-{steps}/run_settings.json").read_text()) == began
