import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score, silhouette_score
from sklearn.preprocessing import normalize

from todkit.pipelines.discovery import grouping
from todkit.pipelines.discovery.grouping import group, silhouette, smoothed


def clouds(*sizes, noise=0.08):
    """Unit vectors around one axis for each size. All lean one way, as an encoder's do."""
    true = np.arange(len(sizes)).repeat(sizes)
    vectors = np.eye(64)[true] + np.random.default_rng(0).normal(0.2, noise, (len(true), 64))
    return normalize(vectors).astype(np.float32), true


def once(vectors):
    return np.ones(len(vectors), int)


@pytest.mark.parametrize("given", [True, False])
@pytest.mark.parametrize("sizes", [(40, 25, 12), (15,) * 12])
def test_separate_clouds_are_found(sizes, given):
    vectors, true = clouds(*sizes, noise=0.04)
    assert adjusted_rand_score(true, group(vectors, once(vectors), len(sizes) if given else None).groups) == 1


def test_texts_outside_the_tree_join_the_groups_that_the_whole_tree_gives(monkeypatch):
    vectors, _ = clouds(80, 60, 50, 40)
    whole = group(vectors.copy(), once(vectors), 4).groups
    monkeypatch.setattr(grouping, "MOST_IN_TREE", 70)
    assert adjusted_rand_score(whole, group(vectors, once(vectors), 4).groups) == 1


@pytest.mark.parametrize("size", [1, 2, 3, 7, 40])
@pytest.mark.parametrize("alike", [True, False])
def test_any_number_of_groups_is_met_exactly(size, alike):
    vectors = np.ones((size, 64), np.float32) / 8 if alike else clouds(size)[0]
    for count in {1, (size + 1) // 2, size}:
        assert set(group(vectors.copy(), once(vectors), count).groups) - {-1} == set(range(count))
    assert group(vectors.copy(), once(vectors), 1).groups.min() == 0 <= group(vectors, once(vectors)).groups.max()


@pytest.mark.parametrize(("uses", "count", "expected"), [(1, 3, -1), (1, None, -1), (9, None, 3)])
def test_a_text_like_no_other_is_an_outlier_unless_it_is_frequent(uses, count, expected):
    vectors, true = clouds(30, 30, 30, 1, noise=0.04)
    groups = group(vectors, np.where(true == 3, uses, 1), count).groups
    assert groups[-1] == expected and set(groups[:-1]) == {0, 1, 2}


def test_the_silhouette_is_that_of_all_pairs():
    vectors, true = clouds(9, 14, 1, 6, noise=0.4)
    assert silhouette(vectors, true) == pytest.approx(silhouette_score(vectors, true, metric="cosine"), abs=1e-5)


def test_fit_is_the_cosine_with_the_groups_other_texts():
    vectors, _ = clouds(8, 11)
    groups, fit = group(vectors, once(vectors), 2)
    others = [vectors[(groups == own) & (np.arange(19) != row)].mean(0) for row, own in enumerate(groups)]
    np.testing.assert_allclose(fit, (normalize(others) * vectors).sum(1), atol=1e-5)


def test_smoothing_is_that_of_a_dense_graph():
    expected, _ = vectors, _ = clouds(12, 12, noise=0.3)
    graph = np.zeros((24, 24))
    for row, order in enumerate(np.argsort(-vectors @ vectors.T)):
        graph[row, order[1:6]] = np.exp(-3 * np.arange(5) / 5)
    for _ in range(4):
        expected = normalize((graph + graph.T) @ expected)
    np.testing.assert_allclose(smoothed(vectors, 5), expected, atol=1e-5)
