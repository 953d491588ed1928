"""Refusals and spelling, before any model reads them."""

from collections import Counter

import pytest

from todkit.inference.intents.negation import split_refusals
from todkit.inference.intents.spelling import correct_word, word_hashes


@pytest.mark.parametrize(
    ("text", "affirmed", "rest"),
    [
        ("DO NOT send money to Bob", "send money to Bob", ""),
        ("I do not want to pay", "to pay", ""),
        ("a new card is not needed. Bye", "a new card . Bye", ". Bye"),
        ("dont pay, just show it", "pay, just show it", ", just show it"),
        ("I don’t want this plan how do I leave", "this plan how do I leave", "how do I leave"),
    ],
)
def test_a_refusal_is_split_from_the_rest(text, affirmed, rest):
    assert split_refusals(text)[::2] == (affirmed, rest)


@pytest.mark.parametrize(
    "text", ["I can't log in", "don't forget to pay", "I don't know my PIN", "my cards don't work", "don't", "pay it"]
)
def test_other_negations_are_no_refusals(text):
    assert split_refusals(text) is None


@pytest.mark.parametrize(
    ("typed", "word"),
    [("crad", "card"), ("carrd", "card"), ("crd", "card"), ("mycard", "my card"), ("ward", None), ("zebra", None)],
)
def test_a_word_one_slip_from_a_known_one_is_corrected(typed, word):
    assert correct_word(typed, Counter(word_hashes("My card is lost"))) == word
