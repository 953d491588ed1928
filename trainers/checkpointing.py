"""Checkpoints that are whole or ignored, and runs that stop at one."""

import json
import logging
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from transformers import Trainer

from ..errors import UsageError
from .interruption import Interruption
from .output_folder import (
    SETTINGS_FILE,
    STATE_FILE,
    check_output_folder,
    check_same_run,
    step_checkpoints,
    step_of,
    whole_checkpoints,
)

logger = logging.getLogger(__name__)


class CheckpointingTrainer(Trainer):
    """Guards the output folder, and saves a checkpoint on Ctrl-C or SIGTERM."""

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self._interruption = Interruption()
        self._owns_output_dir = False
        self._stale: list[Path] = []
        self._settings: dict[str, Any] = {}
        self._last_saved: Path | None = None

    def starting_point(self, resume: Any) -> Path | None:
        """The checkpoint that a run resumes from. Raises a ValueError unless it may write to its folder."""
        args = self.args
        resume = args.resume_from_checkpoint if resume is None else resume
        return check_output_folder(args.output_dir, args.overwrite_output_dir or self._owns_output_dir, resume)

    @contextmanager
    def checkpointed_run(self, start: Path | None, settings: dict[str, Any]) -> Iterator[None]:
        """Surround the training loop. `settings` is what a resumed run must share with the one that it continues."""
        if start:
            check_same_run(start, settings)
        folder = Path(self.args.output_dir)
        kept = step_of(start) if start and start.resolve().parent == folder.resolve() else None
        self._stale = step_checkpoints(folder, after=kept)
        self._settings, self._last_saved, self._owns_output_dir = settings, start, True
        with self._interruption.deferred():
            self.accelerator.wait_for_everyone()
            yield

    def stop_if_interrupted(self) -> None:
        """Between two steps: if any process has had a signal, all save and stop."""
        own = torch.tensor([self._interruption.number], device=self.args.device)
        if not (number := int(self.accelerator.gather(own).max())):
            return
        step, args = self.state.global_step, self.args
        if step and (self._last_saved is None or step_of(self._last_saved) != step or args.save_only_model):
            only_model, args.save_only_model = args.save_only_model, False
            try:
                self._save_checkpoint(self.model_wrapped, None)
            finally:
                args.save_only_model = only_model
        self.accelerator.wait_for_everyone()  # a launcher ends the other processes when the first one exits
        self.callback_handler.call_event("on_train_end", args, self.state, self.control)
        if step and self.is_world_process_zero():
            logger.warning(
                "Stopped at step %d, which is saved in %s. To go on, repeat the command with --resume_from_checkpoint, "
                "or call trainer.train(resume_from_checkpoint=True).",
                step,
                self._last_saved,
            )
        self._interruption.deliver(number)

    def _finalize_training(self, *args: Any, **options: Any) -> Any:
        self.stop_if_interrupted()
        self.accelerator.wait_for_everyone()  # the best checkpoint may be the one that is still being written
        return super()._finalize_training(*args, **options)

    @contextmanager
    def _writing(self, folder: Path) -> Iterator[None]:
        """Report a failed write, which each library raises in a way of its own, and free the space that it took."""
        try:
            yield
        except (OSError, RuntimeError, SafetensorError) as error:
            if isinstance(error, _SaveError):
                raise
            whole = whole_checkpoints(Path(self.args.output_dir))
            if step_of(folder) == self.state.global_step and folder not in whole and self.args.should_save:
                shutil.rmtree(folder, ignore_errors=True)
            remedy = f" Then resume_from_checkpoint goes on from {whole[-1]}." if whole else ""
            raise _SaveError(f"Could not save {folder}: {error}. If the disk is full, make room.{remedy}") from error

    def _save_checkpoint(self, *args: Any, **options: Any) -> None:
        self._check_finite()
        folder = Path(self.args.output_dir, f"checkpoint-{self.state.global_step}")
        if self.args.should_save and folder.exists():
            (folder / STATE_FILE).unlink(missing_ok=True)
            shutil.rmtree(folder, ignore_errors=True)
        self.accelerator.wait_for_everyone()
        with self._writing(folder):
            super()._save_checkpoint(*args, **options)
        self._last_saved = folder

    def _save_rng_state(self, output_dir: str) -> None:
        # The trainer's state comes next and marks the checkpoint as whole, so all else must be on the disk by then.
        super()._save_rng_state(output_dir)
        self.accelerator.wait_for_everyone()
        for file in Path(output_dir).rglob("*") if self.args.should_save else ():
            if file.is_file():
                with file.open("ab") as opened:
                    os.fsync(opened.fileno())
        # An earlier run's steps go only now, when there is something to put in their place.
        while self._stale and self.args.should_save:
            if (stale := self._stale.pop()).name != Path(output_dir).name:
                (stale / STATE_FILE).unlink(missing_ok=True)
                shutil.rmtree(stale, ignore_errors=True)

    def _check_finite(self) -> None:
        for name, weight in self.model.named_parameters():
            if not weight.isfinite().all():
                step = self.state.global_step
                raise UsageError(f"{name} is not finite at step {step}, so nothing is saved. Lower learning_rate.")

    def save_model(self, output_dir: str | None = None, _internal_call: bool = False) -> None:
        folder = Path(output_dir or self.args.output_dir)
        self._check_finite()
        with self._writing(folder):
            super().save_model(output_dir, _internal_call=True)
            if self.args.should_save and step_of(folder) is None:
                self.state.save_to_json(str(folder / STATE_FILE))
            elif self.args.should_save:
                (folder / SETTINGS_FILE).write_text(json.dumps(self._settings, indent=2), encoding="utf-8")
        if self.args.push_to_hub and not _internal_call:
            self.push_to_hub(commit_message="Model save")

    def _issue_warnings_after_load(self, load_result: Any) -> None:
        missing = [key for key in load_result.missing_keys if key not in self.model.all_tied_weights_keys]
        super()._issue_warnings_after_load(load_result._replace(missing_keys=missing))


class _SaveError(OSError):
    pass
