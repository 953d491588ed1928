"""Write to an output folder: one writer at a time, and saves that are whole or absent."""

import json
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from ..configuration.ownership import WEIGHT_FILES, check_replaceable, saved_files
from ..errors import UsageError

# A save's folder has these names in turn.
STAGE, _WHOLE, _MOVING = "_todkit_partial", "_todkit_whole", "_todkit_moving"
_OUTDATED = "_outdated.json"  # in that folder: what must go before its files move in


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Be a folder's only writer, and finish the save that a killed one left. A lock ends with its process."""
    lock = FileLock(folder / "_todkit_lock", blocking=False)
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


def is_moving_in(folder: Path) -> bool:
    """Whether a whole save has yet to replace the folder's files."""
    return (folder / _WHOLE).is_dir() or (folder / _MOVING).is_dir()


def _parts_of(stage: Path) -> list[str]:
    """What moves in one rename: each checkpoint, and each other file."""
    checkpoints = list(stage.glob("checkpoint-*"))
    files = [path for path in stage.rglob("*") if path.is_file() and not any(map(path.is_relative_to, checkpoints))]
    return [path.relative_to(stage).as_posix() for path in (*checkpoints, *files) if path.name != _OUTDATED]


def _weights_last(names: Iterable[str]) -> list[str]:
    return sorted(names, key=lambda name: (bool(WEIGHT_FILES.fullmatch(name)), name))


def commit(folder: Path, replaceable: Iterable[str] = ()) -> None:
    """Move all that was written to the folder's `STAGE` into it. Until the first rename, nothing there has changed.

    It replaces only a saved model's files, and what the caller has found to be `replaceable`.
    """
    stage = folder / STAGE
    parts = set(_parts_of(stage))
    check_replaceable(folder, parts - set(replaceable), stage)
    outdated = parts | saved_files(folder) if "config.json" in parts else parts
    (stage / _OUTDATED).write_text(json.dumps(_weights_last(outdated)[::-1]), encoding="utf-8")
    for file in filter(Path.is_file, stage.rglob("*")):
        with file.open("ab") as opened:
            os.fsync(opened.fileno())
    stage.rename(folder / _WHOLE)
    _move_in(folder)


def remove(path: Path) -> None:
    """Delete a file or a folder, and leave no part of it under its name at any moment."""
    if path.is_dir():
        (path.parent / STAGE).mkdir(exist_ok=True)
        path.rename(path.parent / STAGE / path.name)
        shutil.rmtree(path.parent / STAGE)
    else:
        path.unlink(missing_ok=True)


def _move_in(folder: Path) -> None:
    """The old weights go first and the new ones come last, so that a folder of mixed files does not load."""
    shutil.rmtree(folder / STAGE, ignore_errors=True)
    if (folder / _WHOLE).is_dir():
        for name in json.loads((folder / _WHOLE / _OUTDATED).read_bytes()):
            remove(folder / name)
            if "/" in name:
                with suppress(OSError):  # it holds other files
                    (folder / name).parent.rmdir()
        (folder / _WHOLE).rename(folder / _MOVING)
    if (folder / _MOVING).is_dir():
        for name in _weights_last(_parts_of(folder / _MOVING)):
            (folder / name).parent.mkdir(exist_ok=True)
            (folder / _MOVING / name).replace(folder / name)
        shutil.rmtree(folder / _MOVING)
