"""The JSON lists in bot builders' and Rasa's exports, whose items are either read or counted as left out."""

from collections.abc import Callable
from functools import partial

from ...dialogue import Dialogue, Skip
from ..io.files import DataFile, Drafts
from ..io.nodes import Node


def item_drafts(file: DataFile, items: Node, where: str, convert: Callable[[Node, Skip], Dialogue]) -> Drafts:
    """A draft for each item of the list, whose place is its number in `where`."""
    for number, item in enumerate(items, 1):
        place = f"item {number} of {where}"
        yield place, partial(convert, item, partial(file.skip, place=place))


def skip_items(file: DataFile, holder: Node, key: str, reason: str) -> None:
    """Count the items under `key`, if there are any, as left out."""
    if items := list(holder.get(key, [])):
        file.skip(reason, key, len(items))
