"""Tell one dialogue from several, in whatever container a caller has them."""

from collections.abc import Iterable, Iterator, Mapping
from typing import cast

from ..dialogue import MESSAGES_KEYS, Dialogue, messages_of
from ..errors import DataError


def plain(value: object) -> object:
    """Arrays and Series as lists. A table is refused, because iterating over it would give its columns."""
    if hasattr(type(value), "columns"):
        raise DataError(
            f'A {type(value).__name__} is a table. Give one of its columns, as in frame["text"], or read its '
            "dialogues with todkit.load_dialogues(frame)."
        )
    return value.tolist() if hasattr(value, "tolist") else value


def is_one_dialogue(inputs: object) -> bool:
    if isinstance(inputs, str | bytes | Mapping) or not isinstance(inputs, Iterable):
        return True
    first = inputs[0] if isinstance(inputs, list | tuple) and inputs else None
    return isinstance(first, Mapping) and first.keys().isdisjoint(MESSAGES_KEYS)


def checked(value: object, place: str = "The input") -> Dialogue:
    dialogue = plain(value)
    if isinstance(dialogue, Mapping):
        dialogue = {key: plain(each) for key, each in dialogue.items()}
    try:
        messages_of(dialogue := cast(Dialogue, dialogue))
    except DataError as error:
        raise DataError(f"{place} cannot be answered: {error}") from None
    return dialogue


def each_checked(inputs: Iterable[object]) -> Iterator[Dialogue]:
    return (checked(value, f"Input {number}") for number, value in enumerate(inputs, 1))
