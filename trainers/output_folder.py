"""The output folder: one writer at a time, saves that are whole or absent, and the checkpoint to resume from."""

import json
import os
import re
import shutil
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
from filelock import FileLock, Timeout
from safetensors import SafetensorError, safe_open

from ..dialogue import Json
from ..errors import UsageError

Resume = str | os.PathLike[str] | bool | None

SETTINGS_FILE = "run_settings.json"
STATE_FILE = "trainer_state.json"
# A save's folder has these names in turn. Pushes leave out what starts with an underscore.
STAGE, _WHOLE, _MOVING = "_partial", "_whole", "_moving"
_WEIGHTS = re.compile(r"(adapter_|pytorch_)?model(-\d+-of-\d+)?\.(safetensors|bin)(\.index\.json)?")
# What only some models or tokenizers have, and would mislead beside another.
_OF_ONE_MODEL = re.compile(
    r"adapter|responses\.index|todkit_(configuration|tokenization|modeling_tod)_\w+\.py|chat_template\.jinja"
    r"|(adapter_config|generation_config|added_tokens|special_tokens_map)\.json"
)
_SAVED_WEIGHTS = "*model*.safetensors"
_NEEDED_TO_RESUME = ("optimizer.pt", "scheduler.pt", "rng_state*.pth", STATE_FILE, _SAVED_WEIGHTS)

_BEFORE_THEY_WERE_SETTINGS: dict[str, Json] = {
    **{"scorer": "attention", "anchor_weight": 0.0, "frozen_layers": 0},
    **{"predictor": "mean", "alpha_power": 0.5, "merge_divisor": 3.0},
}


def step_of(path: Path) -> int | None:
    """The step of a `checkpoint-*` folder, and None for any other path."""
    match = re.fullmatch(r"checkpoint-(\d+)", path.name)
    return int(match[1]) if match else None


def step_checkpoints(folder: Path, after: int | None = None) -> list[Path]:
    """The `checkpoint-*` folders past a step, oldest first."""
    steps = {step: path for path in folder.glob("*") if (step := step_of(path)) is not None and path.is_dir()}
    return [path for step, path in sorted(steps.items()) if after is None or step > after]


def damage_of(checkpoint: Path) -> str | None:
    """Why a run cannot resume from a checkpoint, if it cannot."""
    return _damage(checkpoint, _NEEDED_TO_RESUME, "*")


def damage_of_weights(checkpoint: Path) -> str | None:
    return _damage(checkpoint, (_SAVED_WEIGHTS,), "*.safetensors")


def _damage(checkpoint: Path, needed: tuple[str, ...], opened: str) -> str | None:
    if (checkpoint / "adapter").is_dir():
        needed += ("adapter/adapter_model.safetensors",)
    for name in needed:
        if not any(checkpoint.glob(name)):
            return f"{checkpoint / name} is missing"
    for file in sorted(checkpoint.rglob(opened)):
        try:
            match file.suffix:
                case ".json":
                    json.loads(file.read_bytes())
                case ".safetensors":
                    safe_open(file, "pt")
                case ".pt" | ".pth" | ".bin":
                    zipfile.ZipFile(file).close()
                case ".npy":
                    np.load(file)
        except (OSError, EOFError, ValueError, SafetensorError, zipfile.BadZipFile):
            return f"{file} is cut short or damaged"
    return None


def whole_checkpoints(folder: Path) -> list[Path]:
    """The `checkpoint-*` folders that a run can resume from, oldest first."""
    return [checkpoint for checkpoint in step_checkpoints(folder) if not damage_of(checkpoint)]


def check_output_folder(folder: str | Path, overwrite: bool, resume: Resume) -> Path | None:
    """Raise a UsageError unless a run may write to `folder`. Return the checkpoint that `resume` stands for."""
    path = Path(folder).expanduser()
    existing = next(parent for parent in (path, *path.absolute().parents) if parent.exists())
    if not existing.is_dir() or not os.access(existing, os.W_OK):
        raise UsageError(f"Cannot save to {folder}: {existing} is not a writable folder. Choose another output_dir.")
    steps, whole = step_checkpoints(path), whole_checkpoints(path) if resume else []
    if resume is True:
        if not whole:
            anew = (
                f"{damage_of(steps[-1])}. Start anew with overwrite_output_dir" if steps else "Start without resuming"
            )
            raise UsageError(f"{folder} holds no whole checkpoint-* folder to resume from. {anew}.")
        return whole[-1]
    start = Path(resume) if resume else None
    if start and (damage := damage_of(start)):
        raise UsageError(f"Cannot resume from {start}: {damage}. Name a whole checkpoint-* folder.")
    if overwrite or (start and whole and start.samefile(whole[-1])):
        return start
    if steps or any(_WEIGHTS.fullmatch(file.name) or file.name == "config.json" for file in path.glob("*")):
        raise UsageError(
            f"{folder} already holds a checkpoint. Choose another output_dir, continue from its last step with "
            "resume_from_checkpoint, or replace it with overwrite_output_dir."
        )
    return start


def settings_of(checkpoint: Path | None) -> Mapping[str, Json]:
    file = checkpoint and checkpoint / SETTINGS_FILE
    return json.loads(file.read_bytes()) if file and file.is_file() else {}


def recorded_settings(checkpoint: Path) -> Mapping[str, Json]:
    """With the value that its run had, in effect, of each setting that came later."""
    return {**_BEFORE_THEY_WERE_SETTINGS, **settings_of(checkpoint)}


def check_same_run(checkpoint: Path | None, settings: Mapping[str, Json]) -> None:
    """Raise a UsageError if the run that wrote a checkpoint had other settings. It need not have had them all."""
    saved = recorded_settings(checkpoint) if checkpoint else {}
    own = json.loads(json.dumps(settings))
    if changed := [
        f"{name} was {saved[name]} and is {now}" for name, now in own.items() if saved.get(name, now) != now
    ]:
        raise UsageError(
            f"{checkpoint} is from a run with other settings: {'; '.join(changed)}. Repeat that run's data, recipe and "
            "flags, or start a new run with this checkpoint as its model."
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
        return sorted(within.iterdir(), key=lambda path: (bool(_WEIGHTS.fullmatch(path.name)), path.name))

    shutil.rmtree(folder / STAGE, ignore_errors=True)
    if (folder / _WHOLE).is_dir():
        is_model = (folder / _WHOLE / "config.json").exists()
        for old in reversed(weights_last(folder)):
            is_outdated = is_model and (_WEIGHTS.fullmatch(old.name) or _OF_ONE_MODEL.fullmatch(old.name))
            if is_outdated or (folder / _WHOLE / old.name).exists():
                remove(old)
        (folder / _WHOLE).rename(folder / _MOVING)
    if (folder / _MOVING).is_dir():
        for new in weights_last(folder / _MOVING):
            new.replace(folder / new.name)
        (folder / _MOVING).rmdir()
