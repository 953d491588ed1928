"""A run's output folder: its lock, whether a run may use it, and the checkpoint to resume from."""

import json
import os
import re
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
from filelock import FileLock, Timeout
from safetensors import SafetensorError, safe_open

from ..configuration.migrations import OLD_RUN_SETTINGS
from ..configuration.ownership import MODEL_FILES, WEIGHT_FILES, check_replaceable, refuse_foreign, saved_files
from ..dialogue import Json
from ..errors import UsageError
from .hub.model_card import CARD_FILE, is_by_a_person

Resume = str | os.PathLike[str] | bool | None

SETTINGS_FILE = "run_settings.json"
STATE_FILE = "trainer_state.json"
_SAVED_WEIGHTS = "*model*.safetensors"
_NEEDED_TO_RESUME = ("optimizer.pt", "scheduler.pt", "rng_state*.pth", STATE_FILE)
_TRAINING_STATE = re.compile(r"(optimizer|scheduler|scaler)\.pt|rng_state(_\d+)?\.pth|negative_clusters\.npy")


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Be a folder's only writer. A lock ends with its process."""
    lock = FileLock(folder / "_todkit_lock", blocking=False)
    try:
        lock.acquire()
    except Timeout:
        raise UsageError(f"Another run is writing to {folder}. Wait for it, or choose another output_dir.") from None
    try:
        yield
    finally:
        with suppress(PermissionError):  # Windows deletes it on release
            Path(lock.lock_file).unlink(missing_ok=True)
        lock.release()


def step_of(path: Path) -> int | None:
    """Return the step of a `checkpoint-*` folder, and None for any other path."""
    match = re.fullmatch(r"checkpoint-(\d+)", path.name)
    return int(match[1]) if match else None


def step_checkpoints(folder: Path, after: int | None = None) -> list[Path]:
    """Return the `checkpoint-*` folders past a step, oldest first."""
    steps = {step: path for path in folder.glob("*") if (step := step_of(path)) is not None and path.is_dir()}
    return [path for step, path in sorted(steps.items()) if after is None or step > after]


def damage_of(checkpoint: Path, weights_only: bool = False) -> str | None:
    """Return why a run cannot resume from a checkpoint, or cannot load its weights. None means that it can."""
    needed = [_SAVED_WEIGHTS] if weights_only else [*_NEEDED_TO_RESUME, _SAVED_WEIGHTS]
    if (checkpoint / "adapter").is_dir():
        needed.append("adapter/adapter_model.safetensors")
    for name in needed:
        if not any(checkpoint.glob(name)):
            return f"{checkpoint / name} is missing"
    for file in sorted(checkpoint.rglob("*.safetensors" if weights_only else "*")):
        try:
            match file.suffix:
                case ".json":
                    json.loads(file.read_bytes())
                case ".safetensors":
                    safe_open(file, "pt")
                case ".pt" | ".pth" | ".bin" | ".npz":
                    zipfile.ZipFile(file).close()
                case ".npy":
                    np.load(file)
        except (OSError, EOFError, ValueError, SafetensorError, zipfile.BadZipFile):
            return f"{file} is cut short or damaged"
    return None


def whole_checkpoints(folder: Path) -> list[Path]:
    """Return the `checkpoint-*` folders that a run can resume from, oldest first."""
    return [checkpoint for checkpoint in step_checkpoints(folder) if not damage_of(checkpoint)]


def foreign_files(checkpoint: Path) -> list[Path]:
    """Return what a user has put in one of todkit's checkpoints. Names decide, as the rest may be damaged."""
    names = {file.relative_to(checkpoint).as_posix() for file in checkpoint.rglob("*") if file.is_file()}
    others = names - {*MODEL_FILES, SETTINGS_FILE} - saved_files(checkpoint)
    if not is_by_a_person(checkpoint / CARD_FILE):
        others.discard(CARD_FILE)
    return [
        checkpoint / name for name in others if not (WEIGHT_FILES.fullmatch(name) or _TRAINING_STATE.fullmatch(name))
    ]


def check_model_files(folder: Path) -> None:
    """Raise a UsageError if a file of the user's has the name of a model's."""
    weights = [file.name for file in folder.glob("*") if WEIGHT_FILES.fullmatch(file.name)]
    check_replaceable(folder, [*MODEL_FILES, *weights])


def check_output_folder(folder: str | Path, overwrite: bool, resume: Resume) -> Path | None:
    """Raise a UsageError unless a run may write to `folder`. Return the checkpoint that `resume` stands for."""
    path = Path(folder).expanduser()
    existing = next(parent for parent in (path, *path.absolute().parents) if parent.exists())
    if not existing.is_dir() or not os.access(existing, os.W_OK):
        raise UsageError(f"Cannot save to {folder}: {existing} is not a writable folder. Choose another output_dir.")
    check_model_files(path)
    refuse_foreign(each for each in path.glob("checkpoint-*") if step_of(each) is not None and not saved_files(each))
    steps, whole = step_checkpoints(path), whole_checkpoints(path) if resume else []
    if resume is True:
        if not whole:
            none = "A finished run keeps none unless it had save_steps. Start without resuming"
            anew = f"{damage_of(steps[-1])}. Start anew with overwrite_output_dir" if steps else none
            raise UsageError(f"{folder} holds no whole checkpoint-* folder to resume from. {anew}.")
        return whole[-1]
    start = Path(resume) if resume else None
    if start and (damage := damage_of(start)):
        raise UsageError(f"Cannot resume from {start}: {damage}. Name a whole checkpoint-* folder.")
    if overwrite or (start and whole and start.samefile(whole[-1])):
        return start
    if steps or any(WEIGHT_FILES.fullmatch(file.name) or file.name == "config.json" for file in path.glob("*")):
        go_on = ", continue from its last step with resume_from_checkpoint," if steps else ""
        raise UsageError(
            f"{folder} already holds a checkpoint. Choose another output_dir{go_on} or replace it with "
            "overwrite_output_dir."
        )
    return start


def settings_of(checkpoint: Path | None) -> Mapping[str, Json]:
    if checkpoint and (file := checkpoint / SETTINGS_FILE).is_file():
        return OLD_RUN_SETTINGS | json.loads(file.read_bytes())
    return {}


def check_same_run(checkpoint: Path | None, settings: Mapping[str, Json]) -> None:
    """Raise a UsageError if the run that wrote a checkpoint had other settings. It need not have had them all."""
    saved = settings_of(checkpoint)
    own = json.loads(json.dumps(settings))
    if changed := [
        f"{name} was {saved[name]} and is {now}" for name, now in own.items() if saved.get(name, now) != now
    ]:
        raise UsageError(
            f"{checkpoint} is from a run with other settings: {'; '.join(changed)}. Repeat that run's data, recipe, "
            "model and flags, or start a new run with this checkpoint as its model."
        )
