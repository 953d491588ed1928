"""A store that forgets first what was used longest ago."""

from collections import OrderedDict
from typing import Generic, TypeVar

T = TypeVar("T")


class Recent(Generic[T]):
    """`size` is the sum of the sizes that its values were put with. It belongs to one thread."""

    def __init__(self) -> None:
        self._entries: OrderedDict[bytes, tuple[T, int]] = OrderedDict()
        self.size = 0

    def get(self, key: bytes) -> T | None:
        return entry[0] if (entry := self._entries.get(key)) else None

    def put(self, key: bytes, value: T, size: int) -> None:
        """Make this the newest entry."""
        if old := self._entries.pop(key, None):
            self.size -= old[1]
        self._entries[key] = value, size
        self.size += size

    def trim(self, size: int) -> None:
        while self.size > size:
            self.size -= self._entries.popitem(last=False)[1][1]
