"""Correct a typo to a word of a model's examples, which it knows only by their hashes."""

import re
import string
from collections.abc import Mapping
from itertools import compress, islice, repeat
from zlib import crc32

from ...tokenization.windows import Turn

_MAX_UNKNOWN_WORDS = 16
# In Latin, Greek or Cyrillic letters. In a script without spaces, one other character is often another word.
_CORRECTABLE = re.compile(r"[^\W\d_\u0530-\U0010ffff]{3,20}")
# "dont", and the "needn" of "needn't", lie one slip from their opposites.
_NEGATED = re.compile(
    "(do|does|did|ca|wo|is|are|was|were|has|have|had|need|must|should|would|could|ai)nt?|dno?t|dotn|nto"
)


def word_hashes(text: str) -> list[int]:
    return sorted({crc32(word.encode()) for word in re.findall(r"[^\W\d_]+", text.lower())})


def _edits(word: str) -> list[bytes]:
    """Return the words that lie one slip away: a letter dropped, swapped with the next, replaced or added."""
    alphabet, edits = [each.encode() for each in dict.fromkeys(string.ascii_lowercase + word)], list[bytes]()
    for start, end in ((word[:at], word[at:]) for at in range(len(word) + 1)):
        edits += ((start + end[1:]).encode(), (start + end[1:2] + end[:1] + end[2:]).encode())
        if start:  # people seldom get the first letter wrong, and names often differ from a word only there
            for rest in (end[1:], end) if word[4:] else (end,):  # in a short word that is another: "helo" is not "help"
                edits += map(bytes.join, alphabet, repeat((start.encode(), rest.encode())))
    return edits


def correct_word(word: str, counts: Mapping[int, int]) -> str | None:
    """Return the commonest known word that lies one slip away, or else two known words that lack their space."""
    edits = _edits(word)
    if near := list(compress(edits, map(counts.get, map(crc32, edits)))):
        return max((counts[crc32(each)], each.decode()) for each in near)[1]
    halves = ((word[:at], word[at:]) for at in range(1, len(word) - 1))
    pairs = [(min(counts.get(crc32(half.encode()), 0) for half in pair), pair) for pair in halves]
    return " ".join(max(pairs)[1]) if max(pairs)[0] else None


def correct_typos(turn: Turn, counts: Mapping[int, int]) -> str:
    """Return a turn's text with its typos corrected. A word that the examples or the tokenizer know is no typo."""

    def is_typo(span: tuple[int, int]) -> bool:
        word = turn.text[slice(*span)].lower()
        return (
            bool(_CORRECTABLE.fullmatch(word)) and not _NEGATED.fullmatch(word) and crc32(word.encode()) not in counts
        )

    text = turn.text
    for start, end in reversed(list(islice(filter(is_typo, turn.split_words()), _MAX_UNKNOWN_WORDS))):
        text = text[:start] + (correct_word(text[start:end].lower(), counts) or text[start:end]) + text[end:]
    return text
