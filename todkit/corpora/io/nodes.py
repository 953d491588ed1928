"""Take parsed JSON apart, checking each value's kind on the way."""

from collections.abc import Iterator, Mapping, Sequence

from ...dialogue import Json
from ...errors import DataError


class WrongShape(DataError):
    """JSON that lacks a field, or has a value of the wrong kind."""


class Node:
    """A JSON value, and the key that it lies under."""

    __slots__ = ("key", "value")

    def __init__(self, value: Json, key: str = "") -> None:
        self.value, self.key = value, key

    def _wrong(self, kind: str) -> WrongShape:
        return WrongShape(f"{repr(self.key) if self.key else 'it'} must be {kind}, not {self.value!r:.40}")

    @property
    def text(self) -> str:
        if not isinstance(self.value, str):
            raise self._wrong("a string")
        return self.value

    @property
    def integer(self) -> int:
        if isinstance(self.value, bool) or not isinstance(self.value, int | float) or self.value % 1 != 0:
            raise self._wrong("a whole number")
        return int(self.value)

    @property
    def fields(self) -> Mapping[str, Json]:
        if not isinstance(self.value, dict):
            raise self._wrong("an object")
        return self.value

    def __getitem__(self, key: str) -> "Node":
        try:
            return Node(self.fields[key], key)
        except KeyError:
            raise WrongShape(f"it lacks the field {key!r}") from None

    def get(self, key: str, default: Json = None) -> "Node":
        return Node(default if (value := self.fields.get(key)) is None else value, key)

    def items(self) -> list[tuple[str, "Node"]]:
        return [(key, Node(value, key)) for key, value in self.fields.items()]

    def __iter__(self) -> Iterator["Node"]:
        if not isinstance(self.value, list):
            raise self._wrong("a list")
        return iter([Node(item, self.key) for item in self.value])

    def texts(self) -> list[str]:
        return [item.text for item in self]

    def pairs(self) -> list[tuple[str, str]]:
        if any(len(item.texts()) != 2 for item in self):
            raise self._wrong("a list of pairs")
        return [(first, second) for first, second in map(Node.texts, self)]

    def range(self) -> tuple[int, int]:
        if len(ends := [item.integer for item in self]) != 2:
            raise self._wrong("a start and an end")
        return ends[0], ends[1]

    def __bool__(self) -> bool:
        return bool(self.value)


def has_path(value: Json, path: Sequence[str]) -> bool:
    """Whether something lies under these keys, where `[]` stands for any item of a list and `*` for any key."""
    if not path:
        return True
    if isinstance(value, dict):
        inner = value.values() if path[0] == "*" else [value[path[0]]] if path[0] in value else []
    else:
        inner = value if isinstance(value, list) and path[0] == "[]" else []
    return any(has_path(each, path[1:]) for each in inner)
