"""Every Trainer takes its data as a path, records, a Dataset or a DataFrame."""

import pandas as pd
import pytest
from datasets import ClassLabel, Dataset

import todkit
from tests.dialogues import write_lines
from tests.runs import EVERY_TRAINER, build, sample

TABLE = {"text": ["a taxi", "a hotel", "taxi please", "hotel please"], "label": ["taxi", "hotel", "taxi", "hotel"]}
DEV_TABLE = {"text": ["the station", "two nights"], "label": ["taxi", "hotel"]}


def texts(examples):
    return [[message["content"] for message in record["messages"]] for record in examples.records()]


def forms_of_dialogues(records, file):
    write_lines(file, records)
    return [str(file), file, todkit.load_dialogues(file), pd.DataFrame(records)]


def forms_of_table(columns, file):
    (frame := pd.DataFrame(columns)).to_csv(file, index=False)
    dataset = Dataset.from_dict(columns)
    numbered = dataset.cast_column("label", ClassLabel(names=["hotel", "taxi"]))
    return [str(file), frame, frame.to_dict("records"), dataset, numbered]


@pytest.mark.parametrize("job", [*EVERY_TRAINER, "entities", "all", "lm"])
def test_dialogues_in_any_form_give_the_same_examples_and_loss(job, backbones, tmp_path):
    def trainer_of(train, dev):
        return build(job, backbones, tmp_path / "out", count=1, options={"train_dataset": train, "eval_dataset": dev})

    records = [record | {"split": None} for record in sample(job, 6)]
    train, dev = records[:4], records[4:]
    loss = (expected := trainer_of(train, dev)).evaluate()["eval_loss"]
    for forms in zip(*map(forms_of_dialogues, (train, dev), (tmp_path / "a.jsonl", tmp_path / "b.jsonl")), strict=True):
        trainer = trainer_of(*forms)
        assert texts(trainer.train_examples) == texts(expected.train_examples)
        assert trainer.evaluate()["eval_loss"] == expected.predict(forms[1]).metrics["test_loss"] == loss


@pytest.mark.parametrize("job", ["intent", "all", "mlm", "lm"])
def test_a_table_of_texts_and_labels_in_any_form_is_read(job, backbones, tmp_path):
    tables = forms_of_table(TABLE, tmp_path / "a.csv"), forms_of_table(DEV_TABLE, tmp_path / "b.csv")
    for train, dev in zip(*tables, strict=True):
        options = {"train_dataset": train, "eval_dataset": {"own": dev}}
        trainer = build(job, backbones, tmp_path / "out", count=1, options=options)
        assert texts(trainer.train_examples) == [[text] for text in TABLE["text"]]
        assert texts(trainer.get_eval_dataloader("own").dataset) == [[text] for text in DEV_TABLE["text"]]
        assert trainer.evaluate()["eval_own_loss"] == trainer.evaluate(dev)["eval_loss"]
        assert trainer.known_labels == (["hotel", "taxi"] if job in ("intent", "all") else [])
