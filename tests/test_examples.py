"""Each example on a tiny backbone: what it prints must be what its checkpoint answers."""

import json
import re
import runpy
import sys
from pathlib import Path

import numpy as np
import pytest
from transformers import pipeline

from tests.dialogues import SMALL_TALK, chat, write_lines
from tests.hub import run_against, serve

EXAMPLES = Path(__file__).parents[1] / "examples"
# The Hub's address is read on import, so this example needs a process of its own.
PUSH = """
import contextlib, io, json, runpy, sys
sys.argv = {words!r}
with contextlib.redirect_stdout(io.StringIO()) as printed:
    runpy.run_path(sys.argv[0], run_name="__main__")
print(json.dumps(printed.getvalue()))
"""


def steps_of(folder):
    return json.loads(Path(folder, "trainer_state.json").read_text())["global_step"]


@pytest.fixture
def run(monkeypatch, capsys, tmp_path):
    """Runs an example for two steps, from another folder, and gives what it printed."""
    monkeypatch.chdir(tmp_path)

    def run_example(name, model, *words):
        monkeypatch.setattr(sys, "argv", [name, "--model", model, "--max_steps", "2", *words])
        runpy.run_path(str(EXAMPLES / name), run_name="__main__")
        (saved,) = Path("runs").iterdir()
        assert steps_of(saved) == 2
        return capsys.readouterr().out

    return run_example


def assert_scores_are_the_encoders(printed, folder):
    embed = pipeline("dialogue-embedding", model=str(folder))
    context = embed("I need a taxi to the station.")["embedding"]
    scores = re.findall(r"^(-?\d\.\d+)  (.+)", printed, re.MULTILINE)
    assert len(scores) == 3
    for score, reply in scores:
        expected = np.dot(context, embed(chat(reply, first="assistant"))["embedding"])
        assert float(score) == pytest.approx(expected, abs=1e-3)


def test_pretraining_pushes_the_trained_model_and_reads_it_back(backbone, tmp_path):
    words = [str(EXAMPLES / "pretrain_and_push.py"), "--model", backbone, "--max_steps=2", "--hub_model_id=team/tod"]
    with serve() as server:
        printed = run_against(server, PUSH.format(words=words), tmp_path)
    saved = tmp_path / "runs/encoder"
    assert steps_of(saved) == 2
    assert server.commits["team/tod"][-1]["model.safetensors"] == (saved / "model.safetensors").read_bytes()
    assert list(tmp_path.glob("cache/hub/models--team--tod/snapshots/*/model.safetensors"))
    assert_scores_are_the_encoders(printed, saved)


def test_pretraining_pushes_nothing_unless_told_to(run, backbone, dialogues, monkeypatch, tmp_path):
    monkeypatch.setattr("transformers.Trainer.push_to_hub", lambda *_, **__: pytest.fail("it pushed"))
    logs = write_lines(tmp_path / "logs.jsonl", dialogues)
    assert_scores_are_the_encoders(run("pretrain_and_push.py", backbone, "--data", logs), "runs/encoder")


def test_the_intent_model_learns_the_labels_of_the_csv(run, backbone):
    printed = run("intent_from_csv.py", backbone)
    classify = pipeline("dialogue-intent", model="runs/intent")
    labels = {line.rpartition(",")[2] for line in (EXAMPLES / "intents.csv").read_text().splitlines()[1:]}
    assert set(classify.model.labels) == labels
    assert re.search(r"Dev accuracy: \d+\.\d%", printed)
    answers = re.findall(r"(.+) -> (\w+) \((.+)\)", printed)
    assert len(answers) == 3
    for text, intent, score in answers:
        assert classify(text) == {"intent": intent, "score": pytest.approx(float(score), abs=0.01)}


def test_a_csv_too_small_for_dev_rows_still_trains(run, backbone, tmp_path):
    (tmp_path / "own.csv").write_text("text,label\na taxi,taxi\nto the station,taxi\na hotel,hotel\ntwo nights,hotel\n")
    printed = run("intent_from_csv.py", backbone, "--data", "own.csv")
    assert "Dev accuracy" not in printed
    assert len(re.findall(r"-> (taxi|hotel|oos) ", printed)) == 3


def test_the_tracker_learns_the_slots_of_the_logs_and_follows_a_conversation(run, backbone):
    printed = run("tracker_from_logs.py", backbone)
    track = pipeline("dialogue-state", model="runs/tracker")
    assert set(track.model.config.ontology) == {"bike", "day", "pickup"}
    assert re.search(r"Dev joint accuracy: \d+\.\d%", printed)
    messages = chat(*re.findall(r"^(?:user|assistant): (.+)", printed, re.MULTILINE))
    states = [json.loads(state) for state in re.findall("state: (.+)", printed)]
    assert len(states) == 3
    assert states == [turn["state"] for turn in track(messages, every_turn=True)["turns"]]


@pytest.mark.parametrize("own_data", [False, True])
def test_the_persona_model_chats_at_each_alpha(run, gpt2_backbone, own_data, tmp_path):
    words = ["--data", write_lines(tmp_path / "talk.jsonl", SMALL_TALK)] if own_data else []
    printed = run("persona_chat.py", gpt2_backbone, *words)
    reply = pipeline("persona-chat", model="runs/persona")
    persona = {"location": "Leeds", "tags": ["jazz", "hiking"], "facts": ["I have two cats."]}
    answers = [reply("Hi! Where do you live?", persona=persona, alpha=alpha) for alpha in (0, 1, None)]
    assert answers[0]["response"] != answers[1]["response"]
    for answer in answers:
        assert f"live?\nbot (α {answer['alpha']:.2f}): {answer['response']}\nuser: Do you have any pets?" in printed
