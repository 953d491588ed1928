"""Misspell a text as people do who type in a hurry."""

import re
from collections.abc import Sequence

import numpy as np

_KEY_ROWS = ("qwertyuiop", "asdfghjkl", "zxcvbnm")
_PLACES = {key: (row, column + row / 2) for row, keys in enumerate(_KEY_ROWS) for column, key in enumerate(keys)}
_NEIGHBOURS = {
    key: [other for other, (y, x) in _PLACES.items() if other != key and abs(y - row) <= 1 and abs(x - column) <= 1]
    for key, (row, column) in _PLACES.items()
}
_TEXT_SPEAK = {
    **{"you": "u", "your": "ur", "are": "r", "please": "pls plz", "thanks": "thx thnx", "what": "wat wht", "to": "2"},
    **{"for": "4", "and": "n &", "because": "cos bcoz", "about": "abt", "with": "w wid", "the": "d da", "why": "y"},
    **{"have": "hv", "tomorrow": "tmrw", "today": "2day", "number": "no num", "account": "acct acc", "okay": "k ok"},
    **{"message": "msg", "this": "dis", "that": "dat", "want": "wnt", "need": "nid", "know": "knw", "when": "wen"},
}
_WORD_AND_SPACE = re.compile(r"([^\W\d_]+(?:['’][^\W\d_]+)?)((?: (?=[^\W\d_]))?)")
_SHARE_OF_WORDS, _SHARE_OF_SPACES = 0.3, 0.15  # the second is of the words that change
_MIN_LETTERS = 4  # a slip in a shorter word often makes another word


def misspell(word: str, generator: np.random.Generator) -> str:
    """Drop, double, swap, replace or add one letter after the first."""
    at, slip = int(generator.integers(1, len(word))), int(generator.integers(5))
    near = _NEIGHBOURS.get(word[at].lower(), word[at])
    key, swap = near[int(generator.integers(len(near)))], min(at, len(word) - 2)
    if slip == 4:
        return word[:swap] + word[swap + 1] + word[swap] + word[swap + 2 :]
    return word[:at] + ("", 2 * word[at], key, word[at] + key)[slip] + word[at + 1 :]


def _noised(text: str, generator: np.random.Generator, keeps_words: bool) -> str:
    def change(found: re.Match[str]) -> str:
        word, space = found[1], found[2]
        if generator.random() >= _SHARE_OF_WORDS:
            return found[0]
        if space and generator.random() < _SHARE_OF_SPACES:
            return word
        if not keeps_words and (short := _TEXT_SPEAK.get(word.lower(), "").split()):
            return short[int(generator.integers(len(short)))] + space
        if not word.isalpha():
            return re.sub("['’]", "", word) + space
        return (misspell(word, generator) if len(word) >= _MIN_LETTERS else word) + space

    return _WORD_AND_SPACE.sub(change, text)


def add_typos(pieces: Sequence[str], generator: np.random.Generator) -> list[str]:
    """Give a text typos, text speak, missing spaces and apostrophes, and perhaps another letter case.

    The text comes in pieces, whose boundaries stay. Every second piece is an entity, which gets no text speak.
    """
    case = (str, str, str.lower, str.upper, str.title)[int(generator.integers(5))]
    return [case(_noised(piece, generator, bool(number % 2))) for number, piece in enumerate(pieces)]
