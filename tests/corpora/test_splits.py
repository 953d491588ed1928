from collections import Counter

from todkit.corpora.splits import draw_shots, hold_out

RECORDS = [{"id": number, "labels": [label]} for number, label in enumerate("a" * 30 + "b" * 10 + "cd")]


def labels_of(record):
    return record["labels"]


def test_shots_are_drawn_for_each_label_by_seed():
    drawn = draw_shots(RECORDS, 3, 1, labels_of)
    assert Counter(record["labels"][0] for record in drawn) == {"a": 3, "b": 3, "c": 1, "d": 1}
    assert drawn == draw_shots(RECORDS, 3, 1, labels_of) != draw_shots(RECORDS, 3, 2, labels_of)


def test_holding_out_leaves_every_label_to_train_on():
    held, rest = hold_out(RECORDS, 40, labels_of)
    assert len(held) == 38
    assert [record["labels"][0] for record in rest] == list("abcd")
