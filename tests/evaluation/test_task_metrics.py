import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import f1_score
from sklearn.preprocessing import MultiLabelBinarizer

from todkit.configuration.ontology import alternatives, value_key
from todkit.evaluation.labels import (
    choose_act_cutoffs,
    choose_threshold,
    count_labels,
    f1_metrics,
    intent_metrics,
    threshold_without_examples,
)
from todkit.evaluation.state import calibration_error, frame_accuracy, state_metrics


def test_intent_metrics_by_hand():
    gold = ["a", "a", "b", "b", "b", "oos", "oos", "oos"]
    predicted = ["a", "b", "b", "oos", "b", "oos", "a", "b"]
    assert intent_metrics(gold, predicted) == pytest.approx(
        {"accuracy": 50, "in_scope_accuracy": 60, "in_out_accuracy": 62.5, "oos_recall": 100 / 3}
    )
    assert intent_metrics(["a", "b"], ["a", "oos"]) == {"accuracy": 50}


acts = st.sets(st.sampled_from("abcd"))


@given(st.lists(st.tuples(acts, acts), max_size=8))
def test_act_f1_is_scikit_learns(turns):
    gold, predicted = zip(({"a"}, {"b"}), *turns, strict=True)
    binarize = MultiLabelBinarizer().fit(gold + predicted).transform
    expected = [100 * f1_score(binarize(gold), binarize(predicted), average=kind) for kind in ("micro", "macro")]
    scores = f1_metrics(count_labels(zip(gold, predicted, strict=True), str))
    assert [scores["f1"], scores["macro_f1"]] == pytest.approx(expected)


def test_state_metrics_by_hand():
    turns = [
        ({}, {}),
        ({"type": ["hotel", "guest house"], "at": ["05:15"]}, {"type": "Guesthouse", "at": "5:15"}),
        ({"type": ["dontcare"]}, {}),  # dontcare is not none
        ({"colour": ["red"], "at": ["5:15"]}, {"at": "5:50", "type": "hotel"}),  # a slot that the model lacks
    ]
    assert state_metrics(turns, ["at", "type", "area"], value_key) == {"joint_accuracy": 50, "slot_accuracy": 75}


@pytest.mark.parametrize(
    ("label", "values"),
    [("a | b", ["a", "b"]), (["a", 2], ["a", "2"]), ("not mentioned", []), (None, []), ("Don't care", ["dontcare"])],
)
def test_what_a_label_accepts(label, values):
    assert alternatives(label) == values


@pytest.mark.parametrize(("first", "second"), [("007", "7"), ("1.5", "15"), ("theatre", "atre"), ("10:05", "10:5")])
def test_different_values_keep_different_keys(first, second):
    assert value_key(first) != value_key(second)


def test_the_threshold_weighs_both_sides_alike_whatever_their_sizes():
    in_scope = np.array([0.3, 0.3, 0.3] + [0.9] * 7)  # giving up three of ten catches one of two
    assert choose_threshold(in_scope, np.ones(10, bool), np.array([0.1, 0.5])) == pytest.approx(0.7)


@given(*[st.lists(st.integers(0, 9), min_size=1, max_size=9)] * 2)
def test_no_threshold_beats_the_chosen_one(inside, outside):
    inside, outside = np.array(inside, float), np.array(outside, float)
    right = np.arange(len(inside)) % 3 > 0

    def merit(threshold):
        return (right & (inside >= threshold)).mean() + (outside < threshold).mean()

    assert merit(choose_threshold(inside, right, outside)) == pytest.approx(max(map(merit, np.arange(-0.5, 10))))


def test_without_examples_the_threshold_lies_between_wrong_and_right_scores_and_below_near_misses():
    truth, scores = np.eye(4, dtype=bool)[[0, 0]], np.array([[0.7, 0.6, 0.2, 0.2], [0.7, 0.6, 0.2, 0.2]])
    assert threshold_without_examples(scores, truth) == pytest.approx(0.2 + 0.6 * 0.5)
    assert threshold_without_examples(0.5 + scores / 2, truth) == pytest.approx(0.5 + (0.2 + 0.6 * 0.5) / 2)
    scores[:, 0] = 1  # copies of training texts
    assert threshold_without_examples(scores, truth) == pytest.approx(0.6)


def test_without_examples_the_threshold_refuses_at_most_a_tenth_of_the_right_answers():
    right = np.array([0.3] * 15 + [1.0] * 85)
    scores = np.column_stack([right, right - 0.1, 0 * right, 0 * right])
    assert threshold_without_examples(scores, np.eye(4, dtype=bool)[[0] * 100]) < 0.3


def test_a_frame_is_right_if_its_own_services_slots_are():
    gold, said = {"bus-to": ["Ely"], "bus_2-to": ["Rye"]}, {"bus-to": "ely", "hotel-city": "Ely"}
    assert frame_accuracy([({slot}, gold, said) for slot in (*gold, "hotel-city", "spa-day")], str.lower) == 50


def test_calibration_weighs_each_bins_gap_by_its_size():
    answers = [(1.0, True), (0.9, True), (0.95, False), (0.55, True)]
    assert calibration_error(answers) == pytest.approx(100 * (0.85 + 0.45) / 4)


def test_an_entity_counts_only_with_its_exact_ends_and_kind():
    gold, said = {("city", 0, 3), ("city", 5, 9), ("day", 10, 12)}, {("city", 0, 3), ("city", 5, 8)}
    expected = {"f1": 100 / 3, "precision": 100 / 3, "recall": 100 / 3, "macro_f1": 25}
    counts = count_labels([(gold, said), (set(), {("day", 10, 12)})], lambda span: span[0])
    assert f1_metrics(counts) == pytest.approx(expected)


def test_an_act_that_is_given_too_rarely_gets_a_lower_cutoff_and_a_rare_act_keeps_its_own():
    truth = np.zeros((200, 3), bool)
    truth[:50, :2], truth[:5, 2] = True, True
    logits = np.where(truth, [3.0, -0.9, -0.9], -3.0)
    assert choose_act_cutoffs(logits, truth).tolist() == [0, -1, 0]
