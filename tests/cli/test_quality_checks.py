"""`crossval`, the gate of `evaluate`, and the figures that training ends with."""

from collections import Counter
from types import SimpleNamespace

import numpy as np
import pytest

import todkit
from tests.dialogues import write_lines
from tests.reports import Page, rows_of
from todkit import cross_validation
from todkit.cli.flag_check import refuse_unknown_flags
from todkit.cli.gate import list_changes
from todkit.cli.parsers import build_parsers
from todkit.cli.train import add_job_flags
from todkit.corpora.folds import assign_folds
from todkit.corpora.records import to_record
from todkit.evaluation.regression import Change, Comparison
from todkit.evaluation.reports.outcomes import Label, Outcome
from todkit.jobs import JOBS

OPENINGS = {"taxi": "a taxi to the station", "hotel": "book two hotel nights"}
ROWS = [(f"{opening} {number}", intent) for number in range(12) for intent, opening in OPENINGS.items()]


def labelled(rows):
    return [[{"role": "user", "content": text, "intent": intent}] for text, intent in rows]


def test_folds_spread_each_label_and_keep_copies_together():
    rows = [*ROWS, *((f"rare {number}", "rare") for number in range(3)), (f"{ROWS[0][0].upper()}!", "taxi")]
    folds = assign_folds(list(map(to_record, labelled(rows))), 3, lambda each: [each["messages"][0]["intent"]], 0)
    counts = Counter((fold, intent) for fold, (_, intent) in zip(folds, rows, strict=True))
    assert folds[0] == folds[-1]
    assert [(counts[fold, "rare"], counts[fold, "hotel"]) for fold in range(3)] == [(1, 4)] * 3


def test_each_row_is_answered_once_by_a_model_that_never_saw_it(todkit_, backbone, tmp_path, monkeypatch):
    seen = Counter()

    def train(job, records, *more, **flags):
        seen.update(each["messages"][0]["content"] for each in records)
        return todkit.train(job, records, *more, **flags)

    monkeypatch.setattr(cross_validation, "train", train)
    rows = [*ROWS, ("a taxi to the station", "lone")]
    data, flags = write_lines(tmp_path / "a.jsonl", labelled(rows)), ["--model", backbone, "--max_steps", 1]
    status, (found,), notes = todkit_("crossval", "intent", data, "--folds", 2, "--report", tmp_path / "r", *flags)
    errors, (low, high) = rows_of(tmp_path / "r/errors.csv"), found["intervals"]["accuracy"]
    assert status == 0 and seen == {text: 1 for text, _ in rows}
    assert low < found["metrics"]["accuracy"] == pytest.approx(100 - 4 * len(errors)) and high - low > 10
    assert "lone" in [each["label"] for each in errors] and "Out of fold" in notes
    assert "at 95%" in Page(tmp_path / "r").text


def test_a_head_that_the_last_fold_lacks_is_still_scored(backbone, monkeypatch, caplog):
    monkeypatch.setattr(cross_validation, "assign_folds", lambda records, *_: [n // 2 % 2 for n in range(len(records))])
    rows = labelled(ROWS)
    rows[0][0]["entities"], rows[2][0]["entities"] = [], [{"entity": "car", "start": 2, "end": 6}]
    found = todkit.cross_validate("all", rows, 2, model=backbone, max_steps=1)
    assert "entities_f1" in found.metrics and "Only 1 of the 2 folds could score entities" in caplog.text


def test_a_fold_with_more_replies_than_another_has_all_of_them_ranked():
    blocks = []
    ranker = SimpleNamespace(scores_turns_alone=False, metrics=lambda rows, _: blocks.append(rows) or {"1_of_4": 50})
    assert cross_validation._fold_metrics(ranker, range(10), None, 4) == {"1_of_4": 50}
    assert {len(set(each)) for each in blocks} == {4} and set().union(*blocks) == set(range(10))
    answered = to_record([{"role": "user", "content": "hi"}, {"role": "assistant", "content": "hello"}])
    records, numbers = [to_record("hi"), answered, answered], np.array([0, 1, 1])
    assert [cross_validation._fewest_replies(records, numbers, closing) for closing in (False, True)] == [2, 0]


def test_rows_keep_their_numbers_when_test_rows_are_left_out():
    records = [to_record("hi") | {"split": split} for split in ("test", "train", "dev")]
    assert [each["id"] for each in cross_validation._without_test_data(records)] == ["2", "3"]


def test_each_head_with_few_turns_gets_intervals(backbone, tmp_path, monkeypatch):
    monkeypatch.setattr("todkit.training._FEW_ROWS", 5)
    rows = [
        [turn | {"entities": [{"entity": "word", "start": 0, "end": turn["content"].index(" ")}]}]
        for (turn,) in labelled(ROWS)
    ]
    pipe = todkit.train("all", rows[4:], tmp_path / "model", rows[:4], model=backbone, max_steps=1)
    assert {"intent_accuracy", "entities_f1"} <= pipe.report["dev"]["intervals"].keys()


def test_the_gate_shows_the_slot_that_changed_in_a_long_state(caplog):
    same = {Label(f"hotel-{number}", "unchanged") for number in range(9)}
    true, wrong = (frozenset({*same, Label("taxi-day", day)}) for day in ("Monday", "Friday"))
    change = Change("dst", Outcome(0, 0, true, true, 1), Outcome(0, 0, true, wrong, 1))
    with caplog.at_level("INFO", "todkit"):
        list_changes(Comparison([change], [], []), [to_record("On Monday")])
    assert "'On Monday': taxi-day=Monday -> taxi-day=Friday" in caplog.text


@pytest.mark.parametrize("job", JOBS)
def test_the_quick_check_of_flags_refuses_no_valid_one(job):
    command = "pretrain" if job == "pretrain" else "train"
    add_job_flags(whole := build_parsers()[command], [job])
    refuse_unknown_flags(build_parsers()[command], list(whole._option_string_actions))


def test_the_gate_fails_swapped_intents_and_a_bar_that_is_missed(todkit_, backbone, tmp_path):
    data, swap = write_lines(tmp_path / "a.jsonl", labelled(ROWS)), {"taxi": "hotel", "hotel": "taxi"}
    swapped = write_lines(tmp_path / "b.jsonl", labelled((text, swap[intent]) for text, intent in ROWS))
    for name, own in (("old", data), ("new", swapped)):
        flags = ["--output_dir", tmp_path / name, "--model", backbone, "--max_steps", 1]
        _, (report,), notes = todkit_("train", "intent", own, *flags)
    assert "95% interval" in notes and "%|" not in notes and report["dev"]["intervals"]["accuracy"][0] < 90

    status, (found,), notes = todkit_("evaluate", tmp_path / "new", data, "--baseline", tmp_path / "old")
    assert status == 1 and "Failed: intent" in notes and len(found["baseline"]["broken"]) > 12
    assert all(each["before"] == each["label"] != each["now"] for each in found["baseline"]["broken"])
    status, _, notes = todkit_(
        "evaluate", tmp_path / "old", data, "--baseline", tmp_path / "new", "--min", "accuracy=60"
    )
    assert status == 0 and "Scoring the baseline" in notes and "Passed" in notes
    assert todkit_("evaluate", tmp_path / "new", data, "--min", "accuracy=60")[0] == 1
    assert todkit_("evaluate", tmp_path / "new", data, "--min", "acuracy=60")[0] == 2


def test_discovery_beside_a_model_lists_each_uncovered_text_once(todkit_, backbone, tmp_path):
    model = todkit.train("intent", labelled(ROWS), tmp_path / "model", model=backbone, max_steps=1)
    texts = [text for text, _ in ROWS] + [f"yes please bye {number % 4}" for number in range(8)]
    (tmp_path / "log.txt").write_text("\n".join(texts))
    sure = {
        text for text, each in zip(texts, model(texts), strict=True) if each["intent"] != "oos" and each["score"] >= 0.8
    }
    _, (summary,), notes = todkit_(
        "discover", tmp_path / "log.txt", "--known", tmp_path / "model", "--output_dir", tmp_path / "found"
    )
    times = {each["text"]: int(each["times"]) for each in rows_of(tmp_path / "found/intents.csv")}
    assert sure and times and times == Counter(text for text in texts if text not in sure)
    assert "with your earlier data" in notes
    assert summary["covered"] == len(texts) - sum(times.values())
    assert len(todkit_("predict", tmp_path / "model", tmp_path / "log.txt")[1]) == len(texts)

    (tmp_path / "sure.txt").write_text("\n".join(sure))
    notes = todkit_(
        "discover", tmp_path / "sure.txt", "--known", tmp_path / "model", "--output_dir", tmp_path / "none"
    )[2]
    assert "nothing to label" in notes and "Sizes" not in Page(tmp_path / "none").text
