from collections import Counter

import pytest

from tests.dialogues import chat
from todkit.corpora.splits import draw_fraction, draw_shots, hold_out, without_overlap

RECORDS = [
    {"messages": chat(str(number)), "labels": [label]} for number, label in enumerate("a" * 30 + "b" * 10 + "cd")
]


def labels_of(record):
    return record["labels"]


def test_shots_are_drawn_for_each_label_by_seed():
    drawn = draw_shots(RECORDS, 3, 1, labels_of)
    assert Counter(record["labels"][0] for record in drawn) == {"a": 3, "b": 3, "c": 1, "d": 1}
    assert drawn == draw_shots(RECORDS, 3, 1, labels_of) != draw_shots(RECORDS, 3, 2, labels_of)


def test_holding_out_leaves_every_label_to_train_on():
    held, rest = hold_out(RECORDS, 0.99, 100, labels_of)
    assert len(held) == 38
    assert [record["labels"][0] for record in rest] == list("abcd")


def test_shares_count_labelled_dialogues_and_a_copied_one_is_never_held_out():
    unlabelled = [{"messages": chat(f"other {number}"), "labels": []} for number in range(400)]
    assert len(hold_out(RECORDS + unlabelled, 0.1, 100, labels_of)[0]) == 4
    assert [record in RECORDS for record in draw_fraction(unlabelled + RECORDS, 0.5, 0, labels_of)] == [True] * 21
    copies = [{"messages": chat(text), "labels": ["yes"]} for text in ("Yes!", "yes")]
    assert hold_out(RECORDS + copies, 0.99, 100, labels_of)[1][-2:] == copies


GREETING = [
    "Hi",
    "Welcome to the help desk. This chat may be recorded, to train our staff.",
    "Ok",
    "How can I help you with your order today?",
]


@pytest.mark.parametrize(
    ("first", "second", "are_copies"),
    [
        (["👍"], ["👎"], False),
        (["C++"], ["C#"], False),
        (["???"], ["!"], False),
        (["fine :)"], ["fine :("], False),
        (["1.5 kg"], ["15 kg"], False),
        (["-5"], ["5"], False),
        (["दिन"], ["दान"], False),
        ([*GREETING, "A refund"], [*GREETING, "A parcel"], False),
        (["A taxi, please."], ["a  taxi please"], True),
        (["Wi-Fi café？"], ["wifi cafe\u0301"], True),
    ],
)
def test_copies_differ_only_in_spacing_case_and_stops(first, second, are_copies):
    assert (not without_overlap([{"messages": chat(*first)}], [{"messages": chat(*second)}])) == are_copies
