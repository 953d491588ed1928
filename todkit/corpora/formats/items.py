"""What readers of JSON are made of.

A new reader is a function from an `Item` to a dialogue, and one line in `format_table.py`, such as
`Format(having("id turns/[]/text"), each_value(convert))`.
"""

from collections.abc import Callable, Iterator
from functools import partial

from ...dialogue import Dialogue, Json
from ...errors import DataError
from ..io.files import DataFile, Drafts
from ..io.nodes import Node


class Item(Node):
    """The JSON of one dialogue. `skip` counts a part of it as left out."""

    def __init__(self, value: Json, file: DataFile, place: str, key: str = "") -> None:
        super().__init__(value, key)
        self.skip = partial(file.skip, place=place)


def having(*layouts: str) -> Callable[[DataFile], bool]:
    """Make a `detect` for JSON in any of these layouts. See `DataFile.has`."""
    return lambda file: file.has(*layouts)


def each_value(convert: Callable[[Item], Dialogue]) -> Callable[[DataFile], Drafts]:
    """Make a `read` for a JSON list, or JSON Lines, of dialogues."""
    return lambda file: ((place, partial(convert, Item(value, file, place))) for place, value in file.values())


def item_drafts(file: DataFile, items: Node, where: str, convert: Callable[[Item], Dialogue]) -> Drafts:
    """Yield a draft for each item of a list inside a document. Its place is its number in `where`."""
    for number, item in enumerate(items, 1):
        place = f"item {number} of {where}"
        yield place, partial(convert, Item(item.value, file, place, item.key))


def entries(file: DataFile, layout: str) -> Iterator[tuple[str, Node]]:
    """Yield the keys and values of a file that is one JSON object. `layout` says so for an error."""
    for place, value in file.values():
        if not isinstance(value, dict):
            raise DataError(f"{file.path}, {place}: {layout}.")
        yield from Node(value).items()


def skip_items(file: DataFile, holder: Node, key: str, reason: str) -> None:
    """Count the items under `key`, if there are any, as left out."""
    if items := list(holder.get(key, [])):
        file.skip(reason, key, len(items))
