import numpy as np
import pytest

from todkit.evaluation.ranking import k_of_100, top_k_credit


def test_ties_share_the_credit_and_nan_gets_none():
    scores = np.array([[5, 1, 2, 3], [9, 4, 4, 4], [1, 2, 0, 3], [0, 0, 0, np.nan]])
    assert top_k_credit(scores, 1).tolist() == [1, 0, 0, 0]
    assert top_k_credit(scores, 3).tolist() == pytest.approx([1, 2 / 3, 0, 0])


def test_every_context_counts_once_also_past_the_last_full_block():
    contexts = np.eye(130)
    contexts[:13] *= -1
    assert k_of_100(contexts, np.eye(130)) == pytest.approx({"1_of_100": 90, "3_of_100": 90})


def test_a_collapsed_model_is_at_chance():
    assert k_of_100(np.ones((250, 4)), np.ones((250, 4))) == pytest.approx({"1_of_100": 1, "3_of_100": 3})


def test_fewer_pairs_than_a_block_are_named_for_their_number():
    assert k_of_100(np.eye(7), np.eye(7)) == {"1_of_7": 100, "3_of_7": 100}
