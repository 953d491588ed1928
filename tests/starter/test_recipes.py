"""The `fast` recipes that start from the starter."""

import json

import pytest

import todkit
from tests.tasks import HOTEL, TAXI

pytestmark = pytest.mark.usefixtures("tiny_starter")

DATA = [{"messages": each} for each in (HOTEL, TAXI)]
QUICK = {"max_steps": 2, "disable_tqdm": True}


@pytest.mark.parametrize("flags", [{"head": "cosine"}, {"lora_rank": 1}], ids=["cosine", "lora"])
def test_a_tracker_takes_other_flags_resumes_and_has_the_starters_licence(flags, tmp_path):
    (tmp_path / "README.md").write_text("This model card has been generated automatically. library_name: peft")
    todkit.train("dst", DATA, tmp_path, save_steps=1, **QUICK, **flags)
    resume = {"resume_from_checkpoint": str(tmp_path / "checkpoint-1"), "overwrite_output_dir": True}
    assert todkit.train("dst", DATA, tmp_path, save_steps=1, **resume, **QUICK, **flags).report["steps"] == 2
    card = (tmp_path / "README.md").read_text()
    assert "license: cc-by-sa-4.0" in card and todkit.starter_path() not in card


def test_a_run_from_before_the_starter_resumes_on_its_own_backbone(backbone, tmp_path, monkeypatch):
    monkeypatch.setattr("todkit.training.BACKBONE_BEFORE_THE_STARTER", backbone)
    todkit.train("dst", DATA, tmp_path, model=backbone, save_steps=1, **QUICK)
    file = tmp_path / "checkpoint-2" / "run_settings.json"
    file.write_text(json.dumps({k: v for k, v in json.loads(file.read_text()).items() if k != "follow_backbone"}))
    assert todkit.train("dst", DATA, tmp_path, resume_from_checkpoint=True, **QUICK).model.name_or_path == backbone
