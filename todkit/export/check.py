"""Compare an export with the checkpoint that it came from."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..dialogue import Message
from ..errors import UsageError
from ..tokenization.todbert import TodBertTokenizer

# The most that an output row may differ from ours, as a share of that row's length.
FLOAT_TOLERANCE = 1e-4
INT8_TOLERANCE = 0.5  # rounding alone moves a real model's vectors by up to half of this
CHECK_LIBRARIES = "Check that the checkpoint's outputs are finite, and try the library versions in constraints.txt."


class Exported(NamedTuple):
    difference: float
    dropped: list[str]


def _dialogue(*turns: tuple[str, str]) -> list[Message]:
    return [{"role": role, "content": content} for role, content in turns]


# Rows of unequal length, which either speaker opens and ends, and in which either speaks twice in a row.
PROBES = [
    _dialogue(("user", "")),
    _dialogue(("user", "A taxi, please")),
    _dialogue(("assistant", "Where to?")),
    _dialogue(("user", "A cheap hotel"), ("assistant", "For how many nights?"), ("user", "Two")),
    _dialogue(("assistant", "Yes?"), ("user", "Book"), ("user", "North"), ("assistant", "Yes"), ("assistant", "Bye")),
]


def fitting_probes(tokenizer: TodBertTokenizer, length: int) -> list[list[Message]]:
    """The probes that are not cut at this length, since stock tokenizers cut differently. The first always fits."""
    return [probe for probe in PROBES if len(tokenizer.dialogue_ids(probe, length + 2)) <= length]


def relative_difference(theirs: ArrayLike, ours: ArrayLike) -> float:
    """Return the largest ‖theirs − ours‖ / ‖ours‖ over rows."""
    if np.shape(theirs) != np.shape(ours):
        return math.inf
    theirs, ours = (
        np.where(np.asarray(each) == -np.inf, 0, each) for each in (theirs, ours)
    )  # logits of what cannot be
    return float((np.linalg.norm(theirs - ours, axis=-1) / np.linalg.norm(ours, axis=-1).clip(1e-12)).max(initial=0))


def checked_difference(
    theirs: ArrayLike,
    ours: ArrayLike,
    tolerance: float = FLOAT_TOLERANCE,
    remedy: str = CHECK_LIBRARIES,
) -> float:
    difference = relative_difference(theirs, ours)
    if not difference <= tolerance:  # NaN fails too
        raise UsageError(
            f"The export's outputs differ from the checkpoint's by {difference:.2g} of their length, above the "
            f"{tolerance:g} allowed, so nothing was written. {remedy}"
        )
    return difference
