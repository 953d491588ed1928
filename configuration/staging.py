"""Write under a temporary name and then rename, so that a failed or killed save leaves no mixture that loads."""

import os
import shutil
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from ..errors import UsageError
from .ownership import PENDING, WEIGHT_FILES, check_replaceable

SCRATCH_PREFIX = ".todkit-partial-"
# After a kill, these show that the other files are todkit's. So they arrive first, and leave last.
_EVIDENCE = ("tokenizer_config.json", "training_args.bin", "adapter/adapter_config.json")


@contextmanager
def _scratch_for(folder: Path) -> Iterator[Path]:
    """Yield a temporary folder on the file system of one that need not exist yet."""
    folder = Path(os.path.abspath(folder))
    nearest = next(each for each in (folder, *folder.parents) if each.exists())
    with TemporaryDirectory(prefix=SCRATCH_PREFIX, dir=nearest) as scratch:
        (stage := Path(scratch, folder.name or "model")).mkdir()  # a push is named after it
        yield stage


def _flush(stage: Path) -> list[str]:
    """Force the files onto the disk, and return their relative paths."""
    files = [path for path in stage.rglob("*") if path.is_file()]
    for file in files:
        file.chmod(stage.stat().st_mode & 0o666)  # safetensors ignores the umask, and lets only the owner read
        with file.open("ab") as opened:
            os.fsync(opened.fileno())
    return [file.relative_to(stage).as_posix() for file in files]


def _in_arrival_order(names: Iterable[str]) -> list[str]:
    return sorted(names, key=lambda name: (name not in _EVIDENCE, bool(WEIGHT_FILES.fullmatch(name)), "/" in name))


def remove_folder(folder: Path) -> None:
    """Delete a folder, and leave no part of it under its name at any moment."""
    with _scratch_for(folder.parent) as scratch, suppress(FileNotFoundError):
        folder.rename(scratch / folder.name)


@contextmanager
def staged_path(target: Path) -> Iterator[Path]:
    """Yield a path for one file or folder, which replaces `target` whole if the block succeeds."""
    with _scratch_for(target.parent) as stage:
        yield (new := stage / target.name)
        _flush(stage)
        target.parent.mkdir(parents=True, exist_ok=True)
        if new.is_dir() and target.is_dir():
            target.rename(stage / f"old-{target.name}")
        new.replace(target)


@contextmanager
def staged(target: Path, key_file: str, replaced: Iterable[str] = (), checked: Collection[str] = ()) -> Iterator[Path]:
    """Yield a folder to write in, whose files join those of `target` if the block succeeds.

    Nothing loads without `key_file`, so it leaves `target` first and returns last. Files there that match the
    `replaced` patterns go. A file that todkit did not write stops the save, unless it is among `checked`.
    """
    if target.is_file():
        raise UsageError(f"{target} is a file. A checkpoint is saved into a folder.")
    with _scratch_for(target) as stage:
        yield stage
        if key_file not in (names := set(_flush(stage))):  # of several processes, the library lets one write
            return
        outdated = {path.relative_to(target).as_posix() for pattern in replaced for path in target.glob(pattern)}
        check_replaceable(target, (names | outdated).difference(checked), stage)
        target.mkdir(parents=True, exist_ok=True)
        pending = Path(shutil.move(stage / key_file, target / f"{PENDING}{key_file}"))
        for name in (key_file, *reversed(_in_arrival_order(outdated - {pending.name}))):
            (target / name).unlink(missing_ok=True)
            if "/" in name:
                with suppress(OSError):  # it holds other files
                    (target / name).parent.rmdir()
        for name in _in_arrival_order(names - {key_file}):
            (target / name).parent.mkdir(parents=True, exist_ok=True)
            (stage / name).replace(target / name)
        pending.replace(target / key_file)
