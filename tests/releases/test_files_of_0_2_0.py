"""What 0.2.0 saved opens whole, and answers as it did. `tools/pin_release.py` made the files."""

import json
import os

import pytest
import torch
from transformers import AutoModel

import todkit
from tests.fresh import printed_by
from tests.hub import WITHOUT_TODKIT
from tests.tasks import assert_same_answers
from tools.pin_release import CHECKPOINTS, DIALOGUES, EXPORTS, JOBS, RUN, TEXTS, ask, build_trainer

RELEASE = "0.2.0"
INT8 = "intent-int8"
REMOTE_CODE = """
import json
from transformers import AutoModel, AutoTokenizer
model, report = AutoModel.from_pretrained("all-schema", trust_remote_code=True, output_loading_info=True)
assert not any(report.values()), report
print(json.dumps(model.answer(AutoTokenizer.from_pretrained("all-schema", trust_remote_code=True), {inputs!r})))
"""


@pytest.mark.parametrize("name", [name for name in (*CHECKPOINTS, *EXPORTS) if name != INT8])
def test_answers_are_the_same(pinned, name):
    answers = json.loads(json.dumps(ask(name)), object_hook=lambda own: {k: own[k] for k in own if k != "unset"})
    assert_same_answers(answers, pinned[name])  # a schema's details have gained that key


def test_int8_answers_are_the_same_but_for_each_processor_s_rounding(pinned):
    inputs = [*DIALOGUES, *TEXTS[:3]]  # the others lie near a tie
    for actual, expected in zip(todkit.load(INT8)(inputs), pinned[INT8]["{}"][: len(inputs)], strict=True):
        assert actual == {"intent": expected["intent"], "score": pytest.approx(expected["score"], abs=0.05)}


@pytest.mark.parametrize(
    ("name", "folder"), [*((name, name) for name in CHECKPOINTS), ("all-schema", "run/checkpoint-3")]
)
def test_every_weight_is_read_and_none_is_missing(pinned, name, folder):
    model, report = AutoModel.from_pretrained(folder, output_loading_info=True)
    assert type(model).__name__ == JOBS[CHECKPOINTS[name][0]][0]
    assert not any(report.values()), report


def test_a_checkpoint_answers_with_its_own_code(pinned, tmp_path):
    code = WITHOUT_TODKIT + REMOTE_CODE.format(inputs=[*DIALOGUES, *TEXTS])
    printed = printed_by(code, os.getcwd(), os.environ | {"HF_HOME": str(tmp_path)})
    assert_same_answers(json.loads(printed.splitlines()[-1]), pinned["all-schema"]["{}"])


@pytest.mark.parametrize("name", ["entities", "all-tracker", "all-schema"])
def test_a_checkpoint_that_is_saved_again_answers_the_same(pinned, name, tmp_path):
    todkit.load(name).save_pretrained(tmp_path)
    assert_same_answers(todkit.load(tmp_path, device="cpu")([*DIALOGUES, *TEXTS]), pinned[name]["{}"])


def test_a_multi_task_run_resumes_to_the_weights_that_it_ended_with(pinned):
    trainer = build_trainer("all-schema", "run", **RUN)
    assert trainer.train(resume_from_checkpoint=True).global_step == 4
    finished = AutoModel.from_pretrained("finished-run").state_dict()
    torch.testing.assert_close(trainer.model.state_dict(), finished, atol=1e-4, rtol=0)


def test_records_are_read_the_same(pinned):
    assert list(todkit.load_dialogues("records.jsonl")) == pinned["records.jsonl"]


def test_a_stored_conversation_gives_its_last_answer(pinned):
    live = todkit.load("all-tracker", device="cpu").conversation()
    assert_same_answers(live.load_state_dict(pinned["stored conversation"]), pinned["all-tracker"]["live"][-1])
