"""Protect what an output folder already holds, and find the checkpoint to resume from."""

import json
import os
import re
from pathlib import Path
from typing import Any

from ..errors import UsageError

SETTINGS_FILE = "run_settings.json"
STATE_FILE = "trainer_state.json"
_MODEL_FILES = re.compile(r"config\.json|(adapter_|pytorch_)?model.*\.(safetensors|bin)")
_STEP_FOLDER = re.compile(r"checkpoint-(\d+)")
_NEEDED_TO_RESUME = ("optimizer.pt", "scheduler.pt", STATE_FILE)  # the state is written last


def step_of(path: Path) -> int | None:
    """The step of a `checkpoint-*` folder, and None for any other path."""
    match = _STEP_FOLDER.fullmatch(path.name)
    return int(match[1]) if match else None


def step_checkpoints(folder: Path, after: int | None = None) -> list[Path]:
    """The `checkpoint-*` folders past a step, oldest first."""
    steps = {step: path for path in folder.glob("*") if (step := step_of(path)) is not None and path.is_dir()}
    return [path for step, path in sorted(steps.items()) if after is None or step > after]


def _is_whole(checkpoint: Path) -> bool:
    try:
        json.loads((checkpoint / STATE_FILE).read_bytes())
    except (OSError, ValueError):  # a kill or a full disk can cut it short
        return False
    return all((checkpoint / name).is_file() for name in _NEEDED_TO_RESUME)


def whole_checkpoints(folder: Path) -> list[Path]:
    """The `checkpoint-*` folders that a run can resume from, oldest first."""
    return [checkpoint for checkpoint in step_checkpoints(folder) if _is_whole(checkpoint)]


def check_output_folder(folder: str, overwrite: bool, resume: str | os.PathLike[str] | bool | None) -> Path | None:
    """Raise a ValueError unless a run may write to `folder`. Return the checkpoint that `resume` stands for."""
    path = Path(folder).expanduser()
    existing = next(parent for parent in (path, *path.absolute().parents) if parent.exists())
    if not existing.is_dir() or not os.access(existing, os.W_OK):
        raise UsageError(f"Cannot save to {folder}: {existing} is not a writable folder. Choose another output_dir.")
    whole = whole_checkpoints(path)
    if resume is True:
        if not whole:
            anew = "Start anew with overwrite_output_dir." if step_checkpoints(path) else "Start without resuming."
            raise UsageError(f"{folder} holds no whole checkpoint-* folder to resume from. {anew}")
        return whole[-1]
    start = Path(resume) if resume else None
    if start and not _is_whole(start):
        raise UsageError(f"Cannot resume from {start}: name a checkpoint-* folder with {', '.join(_NEEDED_TO_RESUME)}.")
    if overwrite or (start and whole and start.samefile(whole[-1])):
        return start
    if step_checkpoints(path) or any(_MODEL_FILES.fullmatch(file.name) for file in path.glob("*")):
        raise UsageError(
            f"{folder} already holds a checkpoint. Choose another output_dir, continue from its last step with "
            "resume_from_checkpoint, or replace it with overwrite_output_dir."
        )
    return start


def check_same_run(checkpoint: Path, settings: dict[str, Any]) -> None:
    """Raise a ValueError if the run that wrote a checkpoint had other settings."""
    file = checkpoint / SETTINGS_FILE
    saved = json.loads(file.read_text(encoding="utf-8")) if file.is_file() else {}
    changed = [
        f"{name} was {saved[name]} and is {now}" for name, now in settings.items() if saved.get(name, now) != now
    ]
    if changed:
        raise UsageError(
            f"{checkpoint} is from a run with other settings: {'; '.join(changed)}. Repeat that run's data, recipe and "
            "flags, or start a new run with this checkpoint as its model."
        )
