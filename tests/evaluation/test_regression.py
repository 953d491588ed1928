import pytest
from scipy.stats import binomtest

from todkit.evaluation.intervals import wilson_interval
from todkit.evaluation.regression import compare
from todkit.evaluation.reports.outcomes import Outcome, Review
from todkit.evaluation.tasks.base import label_set


def review(pairs, turns_each=1):
    outcomes = (Outcome(*divmod(n, turns_each), *map(label_set, pair), 0.9) for n, pair in enumerate(pairs))
    return {"intent": Review("intent", list(outcomes))}


@pytest.mark.parametrize(("right", "count"), [(47, 57), (20, 20), (0, 5)])
def test_wilsons_interval_is_scipys(right, count):
    expected = binomtest(right, count).proportion_ci(method="wilson")
    assert wilson_interval(100 * right / count, count) == pytest.approx([100 * each for each in expected], abs=0.01)


def test_two_swapped_intents_fail_though_as_many_other_answers_were_mended():
    old = ["aa"] * 6 + ["bb"] * 6 + [(name, "x") for name in "cdefghijklmn"]
    new = ["ab"] * 6 + ["ba"] * 6 + [(name, name) for name in "cdefghijklmn"]
    broken, mended, (failure,) = compare(review(old), review(new))
    assert len(broken) == len(mended) == 12 and failure.startswith("intent, a and b: 12 answers broke and 0 were")


@pytest.mark.parametrize(("count", "turns_each", "fails"), [(2, 1, False), (8, 1, True), (8, 8, False)])
def test_few_broken_dialogues_are_put_down_to_chance(count, turns_each, fails):
    old, new = (review([(str(n), said or str(n)) for n in range(count)], turns_each) for said in ("", "x"))
    assert bool(compare(old, new).failures) == fails
    assert not compare(new, old).failures


def test_a_single_confusion_fails_once():
    (failure,) = compare(review(["aa"] * 8), review(["ab"] * 8)).failures
    assert failure.startswith("intent, a and b: 8 answers broke")
