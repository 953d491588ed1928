"""The files that a reader consults beside the one in hand, such as lists of splits or of people."""

from collections.abc import Callable, Iterable
from functools import lru_cache
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")


def neighbour(folders: Iterable[Path], *names: str) -> Path | None:
    """The first file with one of these names, compressed or not."""
    paths = (folder / (name + end) for folder in folders for name in names for end in ("", ".gz", ".xz", ".bz2"))
    return next(filter(Path.is_file, paths), None)


def parsed_once(parse: Callable[[Path], T]) -> Callable[[Path], T]:
    """Parse a neighbour once for the thousands of files that need it, and again when it changes."""
    remembered = lru_cache(maxsize=8)(lambda path, modified: parse(path))
    return lambda path: remembered(path, path.stat().st_mtime_ns)
