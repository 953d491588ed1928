import numpy as np
import pytest
from sklearn.metrics import precision_recall_fscore_support

from todkit.evaluation.reports.outcomes import (
    Cutoff,
    Label,
    Outcome,
    confused,
    label_figures,
    tradeoffs,
)


def labels(text):
    return frozenset(Label(*each.split("=")) for each in text.split())


def outcome(true, predicted, confidence=0.9, carried="", lead=None):
    return Outcome(0, 0, labels(true), labels(predicted), confidence, labels(carried), lead)


def test_figures_for_each_label_are_scikit_learns():
    true, predicted = np.random.default_rng(0).choice(list("abcd"), (2, 60), p=[0.5, 0.3, 0.1, 0.1])
    figures = label_figures(map(outcome, true, predicted))
    expected = precision_recall_fscore_support(true, predicted, labels=[row.label for row in figures])
    ours = [(row.precision / 100, row.recall / 100, row.f1 / 100, row.true) for row in figures]
    np.testing.assert_allclose(ours, np.transpose(expected), atol=1e-5)
    assert figures[0].f1 == min(row.f1 for row in figures)


@pytest.mark.parametrize(
    ("true", "predicted", "carried", "expected"),
    [
        ("inform bye", "request bye", "", ["inform>request"]),
        ("area=north day=monday", "area=south to=x", "", ["area=north>area=south", "day=monday>None", "None>to=x"]),
        ("area=north day=monday", "area=south", "area=north area=south", ["day=monday>None"]),
    ],
)
def test_a_missed_label_is_paired_with_what_took_its_place(true, predicted, carried, expected):
    assert [f"{first}>{second}" for first, second in confused(outcome(true, predicted, carried=carried))] == expected


def test_a_label_is_doubted_where_the_model_finds_it_far():
    doubted = outcome("b", "a", 0.9, lead=20)
    others = [outcome("b", "a", 0.9, lead=1), outcome("b", "b", 0.9, lead=20), outcome("b", "a", 0.9)]
    assert doubted.is_likely_mislabelled and not any(each.is_likely_mislabelled for each in others)


def test_a_threshold_trades_coverage_for_accuracy():
    cutoff = Cutoff(np.array([0.2, 0.3, 0.6, 0.7, 0.9]), *np.array([[0, 1, 0, 1, 1], [1, 0, 0, 0, 0]], bool), 0.5)
    rows = {row.threshold: row[1:] for row in tradeoffs(cutoff)}
    assert rows[min(rows)] == (100, 60, 75, 0)
    assert rows[0.5] == pytest.approx((60, 200 / 3, 50, 100))
