"""The intents of texts without words, such as "👍" or "???"."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping

from ...tokenization.units import is_symbol


def has_no_words(text: str) -> bool:
    return not any(map(str.isalnum, text))


def signs_of(text: str) -> str:
    """Return the distinct emoji and punctuation of a text, without skin tones: "👍🏽👍🏽!!" gives "👍!"."""
    signs = (each for each in text if unicodedata.category(each)[0] in "PS" or is_symbol(each))
    return "".join(dict.fromkeys(each for each in signs if not "\U0001f3fb" <= each <= "\U0001f3ff"))


def count_signs(examples: Iterable[tuple[str, str]], oos_label: str) -> dict[str, list[str]]:
    """Return the usual intents of the examples that have no words, given as pairs of a text and its intent."""
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for text, intent in examples:
        if has_no_words(text) and (signs := signs_of(text)):
            counts[signs][intent] += 1
    return {
        signs: sorted(name for name in own if 2 * own[name] >= max(own.values()) and name != oos_label)
        for signs, own in counts.items()
    }


def intents_of_signs(text: str, known: Mapping[str, list[str]]) -> list[str]:
    signs = signs_of(text)
    return known.get(signs) or known.get("".join(filter(is_symbol, signs))) or []
