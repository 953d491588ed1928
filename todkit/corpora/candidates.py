"""A file of candidate replies."""

import os
from pathlib import Path

from ..errors import DataError
from .io.files import DataFile


def read_candidates(path: str | os.PathLike[str]) -> list[str]:
    """One reply a line, as typed. Blank lines are passed over."""
    file = Path(path).expanduser()
    if not file.exists():
        raise DataError(f"{path}: no such file. Candidates are a list of replies, or a file with one reply a line.")
    if not (replies := [line.strip() for line in DataFile(file).lines() if line.strip()]):
        raise DataError(f"{path} holds no replies. Write one a line.")
    return replies
