"""Write to an output folder: one writer at a time, and saves that are whole or absent."""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from ..errors import UsageError

# A save's folder has these names in turn. Pushes leave out what starts with an underscore.
STAGE, _WHOLE, _MOVING = "_partial", "_whole", "_moving"
WEIGHT_FILES = re.compile(r"(adapter_|pytorch_)?model(-\d+-of-\d+)?\.(safetensors|bin)(\.index\.json)?")
# What only some models or tokenizers have, and would mislead beside another.
_OF_ONE_MODEL = re.compile(
    r"adapter|responses\.index|todkit_(configuration|tokenization|modeling_tod)_\w+\.py|chat_template\.jinja"
    r"|(adapter_config|generation_config|added_tokens|special_tokens_map)\.json"
)


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Be a folder's only writer, and finish the save that a killed one left. A lock ends with its process."""
    lock = FileLock(folder / "_lock", blocking=False)
    try:
        lock.acquire()
    except Timeout:
        raise UsageError(f"Another run is writing to {folder}. Wait for it, or choose another output_dir.") from None
    try:
        _move_in(folder)
        yield
    finally:
        shutil.rmtree(folder / STAGE, ignore_errors=True)
        with suppress(PermissionError):  # Windows deletes it on release
            Path(lock.lock_file).unlink(missing_ok=True)
        lock.release()


def commit(folder: Path) -> None:
    """Move all that was written to the folder's `STAGE` into it. Until the first rename, nothing there has changed."""
    for file in filter(Path.is_file, (folder / STAGE).rglob("*")):
        with file.open("ab") as opened:
            os.fsync(opened.fileno())
    (folder / STAGE).rename(folder / _WHOLE)
    _move_in(folder)


def remove(path: Path) -> None:
    """Delete a file or a folder, and leave no part of it under its name at any moment."""
    if path.exists():
        (path.parent / STAGE).mkdir(exist_ok=True)
        path.rename(path.parent / STAGE / path.name)
        shutil.rmtree(path.parent / STAGE)


def _move_in(folder: Path) -> None:
    """The old weights go first and the new ones come last, so that a folder of mixed files does not load."""

    def weights_last(within: Path) -> list[Path]:
        return sorted(within.iterdir(), key=lambda path: (bool(WEIGHT_FILES.fullmatch(path.name)), path.name))

    shutil.rmtree(folder / STAGE, ignore_errors=True)
    if (folder / _WHOLE).is_dir():
        is_model = (folder / _WHOLE / "config.json").exists()
        for old in reversed(weights_last(folder)):
            is_outdated = is_model and (WEIGHT_FILES.fullmatch(old.name) or _OF_ONE_MODEL.fullmatch(old.name))
            if is_outdated or (folder / _WHOLE / old.name).exists():
                remove(old)
        (folder / _WHOLE).rename(folder / _MOVING)
    if (folder / _MOVING).is_dir():
        for new in weights_last(folder / _MOVING):
            new.replace(folder / new.name)
        (folder / _MOVING).rmdir()
