"""Replace several files of a folder so that it never holds a mixture that loads."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from ..errors import UsageError
from .ownership import PENDING, check_replaceable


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
    `replaced` patterns are removed. A file that todkit did not write stops the save.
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
        names = [path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()]
        outdated = [path.name for pattern in replaced for path in target.glob(pattern)]
        check_replaceable(target, names + outdated, folder)
        for name in names:
            (target / name).parent.mkdir(exist_ok=True)
        # The configs arrive first. After a kill, they show whose the other files are.
        pending = Path(shutil.move(folder / key_file, target / f"{PENDING}{key_file}"))
        for name in (key_file, *outdated):
            (target / name).unlink(missing_ok=True)
        for name in sorted(set(names) - {key_file}, key=lambda name: name != "tokenizer_config.json"):
            (folder / name).replace(target / name)
        pending.replace(target / key_file)
