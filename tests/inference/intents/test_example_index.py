import math
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import todkit
from todkit.inference.intents.example_index import ExampleIndex

TEXTS = ["where is my card", "my card is lost", "top up", "pay my bill"]


def index_of(texts, labels=None, is_added=False):
    vectors = np.random.default_rng(len(texts)).normal(size=(len(texts), 8))
    return ExampleIndex.build(texts, vectors, labels or range(len(texts)), is_added).with_words(texts)


def plain_cosines(text, examples):
    def ngrams(words):
        padded = f" {' '.join(words.split())} "
        return {padded[at : at + size] for size in (3, 4, 5) for at in range(len(padded) - size + 1)}

    counts = Counter(each for example in examples for each in ngrams(example))

    def mass(grams):
        return sum((math.log((1 + len(examples)) / (1 + counts[each])) + 1) ** 2 for each in grams)

    own = ngrams(text)
    return [mass(own & other) / (math.sqrt(mass(own) * mass(other)) or 1) for other in map(ngrams, examples)]


@given(st.text("ab é", max_size=12), st.lists(st.text("ab é", max_size=12), min_size=1, max_size=5))
def test_hashed_ngrams_give_the_plain_tf_idf_cosine(text, examples):
    assert index_of(examples).ngram_cosines(text) == pytest.approx(plain_cosines(text, examples))


def test_selecting_and_joining_give_what_building_would():
    joined = index_of(TEXTS[:3]).select(np.array([True, False, True])).join(index_of(TEXTS[3:]))
    assert joined.ngram_cosines("my card") == pytest.approx(plain_cosines("my card", [TEXTS[0], *TEXTS[2:]]))


def test_a_score_mixes_the_prototype_with_the_best_example():
    index = ExampleIndex.build(["abc", "xyz"], np.array([[0.6, 0.8], [1, 0]]), [1, 1], False)
    scores = index.scores("abc", np.array([0, 2.0]), np.array([0.3, 0.7]))
    assert scores == pytest.approx([0.3, 0.55 * 0.7 + 0.37 * 0.8 + 0.08], abs=1e-3)


def test_the_bound_spares_added_examples():
    index = index_of(TEXTS, [0, 0, 0, 1]).join(index_of(TEXTS[:2], [0, 0], True)).bounded(2)
    assert (index.labels.tolist(), index.is_added.tolist()) == ([0, 0, 1, 0, 0], [False] * 3 + [True] * 2)


def test_a_saved_index_holds_only_numbers_and_a_damaged_one_is_named(tmp_path):
    (index := index_of(TEXTS)).save(path := tmp_path / "a.npz")
    for name, array in vars(ExampleIndex.load(path)).items():
        assert array.dtype.kind in "fiub" and np.array_equal(array, getattr(index, name))
    path.write_bytes(path.read_bytes()[:99])
    with pytest.raises(todkit.UsageError, match=r"a\.npz is damaged"):
        ExampleIndex.load(path)
