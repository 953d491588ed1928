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
        ("Send it to Bob? No way!", "Send it to Bob", ""),
        ("no music please", "music please", ""),
        ("let's not book it", "book it", ""),
        ("dont pay, just show it", "pay, just show it", ", just show it"),
        ("I don’t want this plan how do I leave", "this plan how do I leave", "how do I leave"),
        ("dont pay I want a refund", "pay I want a refund", "I want a refund"),
        ("Don't pay, please", "pay, please", ""),
        ("don't pay Mr. Smith", "pay Mr. Smith", ""),
        ("I don't want you to just pay", "you to just pay", ""),
        ("I never asked to pay", "to pay", ""),
    ],
)
def test_a_refusal_is_split_from_the_rest(text, affirmed, rest):
    assert split_refusals(text)[::2] == (affirmed, rest)


@pytest.mark.parametrize(
    "words",
    [
        *("don\u2018t", "don\u00b4t", "don`t", "dnt", "donot", "*do not*", '"dont', "don't just"),
        *("Do not, under any circumstances,", "do not, I repeat, do not", "I don't think I want"),
    ],
)
def test_a_refusal_is_found_however_it_is_typed(words):
    assert split_refusals(f"{words} pay the bill") == ("pay the bill", "cancel pay the bill", "")


@pytest.mark.parametrize(
    "text",
    [
        *(
            "I can't log in",
            "don't forget to pay",
            "I don't know my PIN",
            "my cards don't work",
            "don't",
            "pay it",
            "no puedo entrar",
            "no tracking number",
            "I'm not receiving emails",
            "no thanks",
            "no refund please help",
        ),
        *("I didn't authorize this payment", "I never asked for that fee", "you should not have charged me twice"),
        *("no refund yet", "no cancel it", "tried both, don't work", "I sent it but never arrives"),
    ],
)
def test_other_negations_are_no_refusals(text):
    assert split_refusals(text) is None


@pytest.mark.parametrize("sign", ["\n", "\n ", "!", ", ", "please "])
def test_a_run_of_signs_hides_no_refusal_and_makes_none(sign):
    assert split_refusals(f"hi {sign * 1900}x") is None
    assert split_refusals(f"don't pay {sign * 1900}x").affirmed.startswith("pay")


def test_a_short_word_is_not_corrected_by_replacing_a_letter():
    assert correct_word("noo", Counter(word_hashes("no now") + word_hashes("now"))) == "no"


@pytest.mark.parametrize(
    ("typed", "word"),
    [("crad", "card"), ("carrd", "card"), ("crd", "card"), ("mycard", "my card"), ("ward", None), ("zebra", None)],
)
def test_a_word_one_slip_from_a_known_one_is_corrected(typed, word):
    assert correct_word(typed, Counter(word_hashes("My card is lost"))) == word
