"""The texts that intent training makes up: intents' names, gibberish, and requests joined into one message."""

import random
import re
import string

import numpy as np

from ...dialogue import in_words

_CONNECTIVES = (
    " and ",
    " and ",
    ", and ",
    " and also ",
    ", ",
    ". ",
    ". Also, ",
    ", then ",
    " ",
    "? ",
    " & ",
    ", plus ",
)


def name_as_words(label: str) -> str:
    """`freeze_account` and `FreezeAccount` give "freeze account". A code such as `17` or `I_02` gives nothing."""
    words = re.findall(r"[^\W\d_]+", in_words(label))
    return " ".join(words).lower() if any(len(word) > 1 for word in words) else ""


def gibberish() -> list[str]:
    """Return empty texts, and a few words each of random letters, signs or digits."""
    draw = random.Random(0)
    alphabets = [""] * 8 + [string.ascii_lowercase] * 32 + [string.punctuation] * 12 + [string.digits] * 4
    return [
        keys and " ".join("".join(draw.choices(keys, k=draw.randint(1, 8))) for _ in range(draw.randint(1, 3)))
        for keys in alphabets
    ]


def join_requests(one: str, other: str, generator: np.random.Generator) -> str:
    first, second = (one, other) if generator.random() < 0.5 else (other, one)
    return first.rstrip(".?! ") + _CONNECTIVES[int(generator.integers(len(_CONNECTIVES)))] + second
