"""Protect what an output folder already holds."""

import os
import re
from pathlib import Path

_MODEL_FILES = re.compile(r"config\.json|(adapter_|pytorch_)?model.*\.(safetensors|bin)")
_STEP_FOLDER = re.compile(r"checkpoint-\d+")


def step_checkpoints(folder: str) -> list[Path]:
    return [path for path in Path(folder).glob("*") if _STEP_FOLDER.fullmatch(path.name) and path.is_dir()]


def check_output_folder(folder: str, overwrite: bool, resume: str | os.PathLike[str] | bool | None) -> None:
    """Raise a ValueError unless a run may write to `folder`, and can resume from where it is told to."""
    path = Path(folder).expanduser()
    existing = next(parent for parent in (path, *path.absolute().parents) if parent.exists())
    if not existing.is_dir() or not os.access(existing, os.W_OK):
        raise ValueError(f"Cannot save to {folder}: {existing} is not a writable folder. Choose another output_dir.")
    steps = step_checkpoints(str(path))
    if resume is True:
        if not steps:
            raise ValueError(f"{folder} holds no checkpoint-* folder to resume from. Start without resuming.")
        return
    if resume:
        if not Path(resume, "trainer_state.json").is_file():
            raise ValueError(f"Cannot resume from {resume}: it has no trainer_state.json. Name a checkpoint-* folder.")
        if Path(resume).resolve().parent == path.resolve():
            return
    if not overwrite and (steps or any(_MODEL_FILES.fullmatch(file.name) for file in path.glob("*"))):
        raise ValueError(
            f"{folder} already holds a checkpoint. Choose another output_dir, continue with resume_from_checkpoint, "
            "or replace it with overwrite_output_dir."
        )
