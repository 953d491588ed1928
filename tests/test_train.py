"""`todkit.train`, from Python."""

import json

import datasets
import pandas as pd
import pytest
import torch

import todkit
from tests.dialogues import SMALL_TALK, write_lines
from tests.tasks import HOTEL, REPLIES, SCHEMA, TAXI, assert_same_answers, turn
from todkit.cli.main import main

ROWS = {"text": ["a taxi", "a hotel", "taxi please", "cheap hotel"], "label": ["taxi", "hotel", "taxi", "hotel"]}
RECORDS = [{"messages": [turn("user", text, intent=label)]} for text, label in zip(*ROWS.values(), strict=True)]
DIALOGUES = [{"messages": HOTEL}, {"messages": TAXI}]


@pytest.fixture
def train(backbone, tmp_path):
    def run(job, data, **flags):
        return todkit.train(job, data, tmp_path / "out", **{"model": backbone, "max_steps": 2, "bf16": False} | flags)

    return run


@pytest.mark.parametrize("form", ["path", "paths", "records", "dataset", "table", "frame"])
def test_it_learns_from_data_in_any_form_and_returns_the_saved_models_pipeline(form, train, tmp_path):
    pd.DataFrame(ROWS).to_csv(path := tmp_path / "rows.csv", index=False)
    data = {
        "path": path,
        "paths": [write_lines(tmp_path / "a.jsonl", RECORDS[:1]), write_lines(tmp_path / "b.jsonl", RECORDS[1:])],
        "records": RECORDS,
        "dataset": todkit.load_dialogues(RECORDS),
        "table": datasets.Dataset.from_dict(ROWS),
        "frame": pd.DataFrame(ROWS),
    }[form]
    pipe = train("intent", data, oos_margin=0.1)
    assert isinstance(pipe, todkit.DialogueIntentPipeline) and not pipe.model.training
    assert {"hotel", "taxi"} <= set(pipe.model.labels) and pipe.model.config.oos_margin == 0.1
    assert_same_answers(pipe(ROWS["text"]), todkit.load(tmp_path / "out")(ROWS["text"]))


def test_it_gives_the_commands_weights_and_report(train, backbone, dialogues, tmp_path, capsys):
    data, test = write_lines(tmp_path / "a.jsonl", dialogues[:20]), write_lines(tmp_path / "b.jsonl", dialogues[20:])
    flags = ["--test_data", test, "--model", backbone, "--max_steps=2", "--bf16=false", "--shots=2", "--seed=3"]
    assert main(["train", "acts", data, "--output_dir", str(tmp_path / "command"), *flags]) == 0
    printed = json.loads(capsys.readouterr().out)
    pipe = train("acts", dialogues[:20], test_data=dialogues[20:], shots=2, seed=3)
    assert not capsys.readouterr().out
    assert pipe.report.keys() == printed.keys()
    assert all(pipe.report[key] == printed[key] for key in ("steps", "dev", "test"))
    torch.testing.assert_close(pipe.model.state_dict(), todkit.load(tmp_path / "command").model.state_dict())


def test_a_frame_with_other_columns_and_dev_data_of_its_own(train):
    frame = pd.DataFrame(ROWS).rename(columns={"text": "Body", "label": "Queue"})
    pipe = train("intent", frame[:2], eval_data=frame[2:], columns={"text": "Body", "intent": "Queue"})
    assert pipe.report["dev"]["after"]["unknown_labels"] == 0


@pytest.mark.parametrize(("eval_steps", "strategy"), [(None, "no"), (1, "steps")])
def test_only_a_number_of_eval_steps_turns_evaluation_on(eval_steps, strategy, train, tmp_path):
    train("intent", RECORDS[:2], eval_data=RECORDS[2:], eval_steps=eval_steps)
    assert torch.load(tmp_path / "out/training_args.bin", weights_only=False).eval_strategy == strategy


def test_a_schema_an_ontology_and_candidates_may_be_the_values_themselves(train):
    pipe = train("all", DIALOGUES, schema=SCHEMA, candidates=tuple(REPLIES[:2]), oos_label="bye")
    assert pipe.model.config.head_config("dst").schema == SCHEMA
    assert pipe.model.config.head_config("intent").oos_label == "bye"
    assert sorted(each["text"] for each in pipe("a taxi")["responses"]) == sorted(REPLIES[:2])
    pipe = train("dst", DIALOGUES, ontology={"colour": ["red"]}, overwrite_output_dir=True)
    assert pipe.model.config.ontology["colour"] == ["red"]


def test_an_encoder_a_persona_model_and_one_with_lora_answer_at_once(train, gpt2_backbone, tmp_path):
    for job, data, flags in [
        ("pretrain", DIALOGUES, {"anchor_data": RECORDS}),
        ("persona", SMALL_TALK, {"model": gpt2_backbone}),
        ("intent", RECORDS, {"lora_rank": 2}),
    ]:
        pipe = train(job, data, overwrite_output_dir=True, **flags)
        assert_same_answers(pipe("a taxi"), todkit.load(tmp_path / "out")("a taxi"))


@pytest.mark.parametrize(
    ("job", "flags", "message"),
    [
        ("intents", {}, "no job 'intents'"),
        ("intent", {"recipe": "quick"}, "no recipe 'quick'"),
        ("intent", {"max_minute": 1}, "no flag 'max_minute'"),
        ("intent", {"schema": SCHEMA}, "--schema is for `train dst`"),
        ("intent", {"shots": 0}, "shots cannot be 0"),
        ("intent", {"fraction": 1.5}, "fraction cannot be 1.5"),
        ("intent", {"shots": 1, "fraction": 0.5}, "not both"),
        ("intent", {"columns": "text=Body"}, "columns cannot be 'text=Body'"),
        ("intent", {"learning_rate": "fast"}, "learning_rate must be a number"),
        ("entities", {}, 'has "entities"'),
    ],
)
def test_a_mistake_is_named_and_nothing_is_written(job, flags, message, train, tmp_path):
    with pytest.raises(todkit.UsageError, match=message):
        train(job, RECORDS, **flags)
    assert not list(tmp_path.glob("out/*"))
