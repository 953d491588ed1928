"""Name each group of texts by the words that set it apart from the others."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from itertools import chain, count
from typing import NamedTuple

from .requests import words_of

_KEYWORDS = 8
_READ = 50  # texts of a group, for the order of its keywords
_LONGEST_WORD = 24
_UNSPACED = re.compile("([\u3040-\u30ff\u3400-\u9fff]+)")  # Chinese and Japanese
# scikit-learn's list would take "top", "bill", "call", "name" and "interest" too.
_FILLERS = """
    about all also am an and any anything are aren as at be been being but by can could couldn did didn do does doesn
    don for from get getting give go going got had has hasn have haven hello help here hey hi if in into is isn it its
    just know let like ll looking may me might much my need of on one or our please re should so some something tell
    than thank thanks that the their them then there these they this to us ve want was wasn we were what whats which
    will with won would you your
"""
_IS_FILLER = frozenset(_FILLERS.split())
_QUESTION_WORDS = frozenset(["how", "when", "where", "who", "why"])  # they tell some intents apart, and name none


class Naming(NamedTuple):
    name: str
    keywords: list[str]


def _terms(text: str) -> Iterator[str]:
    for word in words_of(text):
        for number, part in enumerate(_UNSPACED.split(word)):
            if number % 2:  # most words of such scripts have two characters
                yield from (part[start : start + 2] for start in range(max(len(part) - 1, 1)))
            elif 1 < len(part) <= _LONGEST_WORD and part not in _IS_FILLER:
                yield part


def _shares(texts: Sequence[str]) -> dict[str, float]:
    """For each term, the share of the texts that have it."""
    uses = Counter(term for text in texts for term in dict.fromkeys(_terms(text)))
    return {term: each / len(texts) for term, each in uses.items()}


def _name(keywords: list[str], texts: Sequence[str]) -> str:
    """The keywords, in the order of the first text that has most of them."""
    said = max((dict.fromkeys(term for term in _terms(text) if term in keywords) for text in texts[:_READ]), key=len)
    return "_".join(said | dict.fromkeys(keywords)) or "intent"


def _keywords(scores: dict[str, float]) -> list[str]:
    chosen: list[str] = []
    for term in sorted(scores, key=lambda term: -scores[term]):
        # "card" and "cards" are one word, as are "transfer" and "transferred".
        if not any(term.startswith(each[:6]) or each.startswith(term[:6]) for each in chosen if len(each) > 2):
            chosen.append(term)
        if len(chosen) == _KEYWORDS:
            break
    return chosen


def name_groups(groups: Sequence[Sequence[str]], taken: Collection[str] = ()) -> list[Naming]:
    """A name of two or three keywords for each group, in the order in which its texts say them. No two are the same.

    A keyword is in many of the group's texts, and in few other groups. Earlier groups get the shorter names.
    """
    tallies, spread = list(map(_shares, groups)), defaultdict[str, float](float)
    used, named = {frozenset(name.split("_")) for name in taken}, []
    for shares in tallies:
        for term, share in shares.items():
            spread[term] += share
    for shares, texts in zip(tallies, groups, strict=True):
        scores = {
            term: share * math.log(1 + len(tallies) / (1 + spread[term])) / (2 if term in _QUESTION_WORDS else 1)
            for term, share in shares.items()
        }
        keywords = _keywords(scores)
        fewest = 3 if keywords[2:] and scores[keywords[2]] > scores[keywords[0]] / 2 else 2
        names = [_name(keywords[:size], texts) for size in range(fewest, 5)]
        numbered = (f"{names[0]}_{number}" for number in count(2))
        name = next(each for each in chain(names, numbered) if frozenset(each.split("_")) not in used)
        used.add(frozenset(name.split("_")))  # two orders of the same words would read as one name
        named.append(Naming(name, keywords))
    return named
