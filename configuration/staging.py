"""Replace several files of a folder so that it never holds a mixture that loads."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from ..errors import UsageError


def share_weights(folder: Path, ordinary_file: str) -> None:
    """safetensors lets only the owner read its files. Give them the mode that the umask gave another."""
    for path in folder.rglob("*"):
        if path.is_file():
            shutil.copymode(folder / ordinary_file, path)


@contextmanager
def _made(folder: Path) -> Iterator[None]:
    """A new folder is removed again if the block fails and leaves it empty."""
    is_new = not folder.exists()
    folder.mkdir(parents=True, exist_ok=True)
    try:
        yield
    except Exception:
        if is_new and not any(folder.iterdir()):
            folder.rmdir()
        raise


@contextmanager
def staged(target: Path, key_file: str, replaced: tuple[str, ...] = ()) -> Iterator[Path]:
    """A folder to write in, whose files reach `target` only if the block succeeds.

    Nothing loads without `key_file`, so it leaves `target` first and returns last. Files there that match the
    `replaced` patterns are removed.
    """
    if target.is_file():
        raise UsageError(f"{target} is a file. A checkpoint is saved into a folder.")
    with _made(target), TemporaryDirectory(prefix=".saving-", dir=target) as scratch:
        folder = Path(scratch, os.path.basename(os.path.abspath(target)) or "model")  # a push is named after it
        folder.mkdir()
        yield folder
        if not (folder / key_file).exists():  # of several processes, the library lets one write
            return
        share_weights(folder, key_file)
        files = [path for path in folder.rglob("*") if path.is_file()]
        for path in files:
            (target / path.relative_to(folder)).parent.mkdir(exist_ok=True)
        for old in [target / key_file, *(path for pattern in replaced for path in target.glob(pattern))]:
            old.unlink(missing_ok=True)
        for path in sorted(files, key=lambda path: path.name == key_file):
            path.replace(target / path.relative_to(folder))
