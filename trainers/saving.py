"""Write a Trainer's model and its checkpoints."""

import json
import logging
import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import cast

import numpy as np
from safetensors import SafetensorError
from transformers import Trainer, TrainerState
from transformers.trainer import TRAINING_ARGS_NAME
from transformers.trainer_callback import ExportableState

from ..configuration.ownership import check_replaceable, refuse_foreign, saved_files
from ..configuration.staging import SCRATCH_PREFIX, remove_folder, staged, staged_path
from ..dialogue import Json
from ..errors import UsageError
from .callbacks import EarlyStopping, TimeLimit
from .hub.model_card import CARD_FILE, card_of, is_by_a_person
from .job_trainer import JobTrainer
from .lora import ADAPTER_FOLDER, Adapter, UserAdapter, is_peft_wrapped
from .output_folder import (
    SETTINGS_FILE,
    STATE_FILE,
    Resume,
    check_model_files,
    check_output_folder,
    damage_of,
    foreign_files,
    locked,
    settings_of,
    step_checkpoints,
    step_of,
    whole_checkpoints,
)
from .processes import all_gather

logger = logging.getLogger(__name__)

_TEMPORARY = "is_temporary"  # among a checkpoint's settings: it was saved only so that its run could be resumed


def _last_save(folder: Path) -> int | None:
    """Return when a Trainer last saved a model there."""
    file = folder / TRAINING_ARGS_NAME
    return file.stat().st_mtime_ns if file.exists() else None


class Saver:
    """Holds a run's folder. `settings` is what a resumed run must share with the one that it continues."""

    def __init__(self, trainer: JobTrainer) -> None:
        self.trainer = trainer
        self.folder = Path(trainer.args.output_dir)  # a trial of a search has its own
        self.settings: Mapping[str, Json] = {}
        self.arrays: dict[str, np.ndarray] = {}  # further files for each checkpoint
        self.last: Path | None = None  # the run's newest checkpoint
        self.owned: set[Path] = set()  # folders that this Trainer has trained in
        self._held: Path | None = None
        self._left: dict[Path, int | None] = {}  # the last save in each of those, as this Trainer left it
        self._stale: list[Path] = []
        self._has_reached_its_end = self._is_finished = False

    def _lock(self, folder: Path) -> AbstractContextManager[None]:
        is_needed = self.trainer.is_world_process_zero() and folder.resolve() != self._held
        return locked(folder) if is_needed else nullcontext()

    @contextmanager
    def holding(self, folder: Path, resume: Resume) -> Iterator[Path | None]:
        """Keep other runs out of the folder, and give the checkpoint that this one starts from."""
        args = self.trainer.args
        resume = args.resume_from_checkpoint if resume is None else resume
        check_output_folder(folder, True, None)  # the lock needs a writable folder
        with self._lock(folder):
            for leftover in folder.glob(f"{SCRATCH_PREFIX}*") if args.should_save else ():  # of a killed save
                shutil.rmtree(leftover, ignore_errors=True)
            all_gather(None)  # the first process may still have been saving a model there
            start = check_output_folder(folder, args.overwrite_output_dir or folder in self.owned, resume)
            kept = step_of(start) if start and start.resolve().parent == folder.resolve() else None
            self.folder, self._held, self.last = folder, folder.resolve(), start
            self._stale = step_checkpoints(folder, after=kept)
            self._is_finished = False
            self._check_removals(folder)
            for damage in filter(None, map(damage_of, self._stale if resume is True else ())):
                logger.warning("%s. Resuming from %s.", damage, start)
            try:
                yield start
                all_gather(None)  # every process has read the best checkpoint, which a save may now remove
                self._is_finished = self._has_reached_its_end
            finally:
                self._held, self._left[folder.resolve()] = None, _last_save(folder)

    def _check_removals(self, folder: Path) -> None:
        """Refuse now what the run's saves would cost the user."""
        trainer = self.trainer
        refuse_foreign(file for stale in self._stale for file in foreign_files(stale))
        if trainer.args.save_total_limit == 1 and trainer.args.metric_for_best_model:
            # The stock loop then ends by deleting all but the best, and takes `checkpoint-5-copy` for one of them.
            refuse_foreign(each for each in folder.glob("checkpoint-[0-9]*") if step_of(each) is None and each.is_dir())
            refuse_foreign(file for each in step_checkpoints(folder) for file in foreign_files(each))
        with TemporaryDirectory() as scratch:
            for part in filter(None, (trainer.model, trainer.processing_class)):  # a search has no model between trials
                part.ship_code(scratch)
            has_adapter = trainer.args.lora_rank or is_peft_wrapped(trainer.model)
            adapter = [f"{ADAPTER_FOLDER}/adapter_config.json"] if has_adapter else []
            check_replaceable(folder, [*os.listdir(scratch), *adapter], Path(scratch))

    def note_end_of_loop(self) -> None:
        """Record whether the training loop has any steps or time left."""
        args, state = self.trainer.args, self.trainer.state
        is_time_up = args.ends_only_on_time and TimeLimit.used(args, state) >= 1
        self._has_reached_its_end = (
            state.global_step >= state.max_steps or is_time_up or EarlyStopping.is_due(args, state)
        )

    def _remove_temporary_checkpoints(self) -> None:
        for checkpoint in step_checkpoints(self.folder):
            if not damage_of(checkpoint) and settings_of(checkpoint).get(_TEMPORARY) and not foreign_files(checkpoint):
                remove_folder(checkpoint)
        if not Path(self.trainer.state.best_model_checkpoint or "").exists():
            self.trainer.state.best_model_checkpoint = None

    @contextmanager
    def writing(self, folder: Path, name: str = "") -> Iterator[None]:
        """Lock a folder for a save, and explain a full disk."""
        try:
            with self._lock(folder):
                yield
        except Exception as error:
            # Each library reports a full disk in its own way, and `tokenizers` with a plain Exception.
            if not isinstance(error, OSError | RuntimeError | SafetensorError) and type(error) is not Exception:
                raise
            whole = whole_checkpoints(self.folder)
            remedy = f" Then resume_from_checkpoint goes on from {whole[-1]}." if whole else ""
            message = f"Could not save {folder / name}: {error}. If the disk is full, make room.{remedy}"
            raise OSError(message) from error

    def save_model(self, folder: Path) -> None:
        trainer = self.trainer
        for name, weight in trainer.model.named_parameters():
            if not weight.isfinite().all():
                step = trainer.state.global_step
                raise UsageError(f"{name} is not finite at step {step}, so nothing is saved. Lower learning_rate.")
        if not trainer.args.should_save:
            return
        if any(part.startswith(SCRATCH_PREFIX) for part in folder.parts):  # a checkpoint is being written
            self._write_model(folder, trainer.adapter)
            return
        with self.writing(folder):
            self._replace_model(folder)
            if folder.resolve() in self._left:
                self._left[folder.resolve()] = _last_save(folder)
            if self._is_finished and folder.resolve() == self.folder.resolve() and not trainer.args.keeps_checkpoints:
                self._remove_temporary_checkpoints()
                self._is_finished = False  # any later checkpoint there is another run's

    def _replace_model(self, folder: Path) -> None:
        trainer, args, has_card = self.trainer, self.trainer.args, (folder / CARD_FILE).is_file()
        self._check_still_ours(folder)
        check_model_files(folder)
        old = [
            name
            for name in saved_files(folder)
            if args.overwrite_output_dir or Path(name).parent.name != ADAPTER_FOLDER
        ]
        adapter = UserAdapter(trainer.model) if is_peft_wrapped(trainer.model) else trainer.adapter
        # After `add_adapter`, a model saves its adapter alone.
        is_whole = adapter or not hasattr(trainer.model, "peft_config")
        key_file, replaced = ("config.json", old) if is_whole else ("adapter_config.json", [])
        with staged(folder, key_file, replaced, checked=[CARD_FILE]) as stage:
            self._write_model(stage, adapter)
            trainer.state.save_to_json(stage / STATE_FILE)
            if (has_card or args.push_to_hub) and not is_by_a_person(folder / CARD_FILE):
                (stage / CARD_FILE).write_text(card_of(trainer), encoding="utf-8")

    def _check_still_ours(self, folder: Path) -> None:
        """Refuse to replace a model that another run has saved since this one's lock ended with its training."""
        found = _last_save(folder)
        if found and self._left.get(folder.resolve(), found) != found and not self.trainer.args.overwrite_output_dir:
            raise UsageError(
                f"Another run has saved its model in {folder} since this one trained there. Give save_model another "
                "folder, or set overwrite_output_dir."
            )

    def _write_model(self, stage: Path, adapter: Adapter | UserAdapter | None) -> None:
        """Write the stock files. With an adapter they hold a merged model, and the adapter lies beside them."""
        trainer, model = self.trainer, self.trainer.model
        trainer.model = adapter.merged_model() if adapter else model
        try:
            Trainer.save_model(trainer, str(stage), _internal_call=True)
        finally:
            trainer.model = model
        if adapter:
            adapter.save(stage)

    def save_checkpoint(self, only_model: bool) -> Path:
        """Write the stock files of a checkpoint, and only then delete those that it replaces."""
        trainer, state, args = self.trainer, self.trainer.state, self.trainer.args
        folder = self.folder / f"checkpoint-{state.global_step}"
        trainer.losses.means(state.global_step)  # refuses a loss that is not finite
        trainer.store_flos()
        if (best := folder.with_name(f"checkpoint-{state.best_global_step}")) == folder or best.is_dir():
            state.best_model_checkpoint = str(best)
        best_step = step_of(Path(state.best_model_checkpoint or ""))
        callbacks = [*trainer.callback_handler.callbacks, trainer.control]
        exportable = [each for each in callbacks if isinstance(each, ExportableState)]
        state.stateful_callbacks |= TrainerState(stateful_callbacks=exportable).stateful_callbacks
        with self.writing(self.folder, folder.name), staged_path(folder) if args.should_save else nullcontext() as own:
            writer = args.process_index - args.local_process_index if args.save_on_each_node else 0
            stage = cast(Path, all_gather(own)[writer])
            trainer.save_model(str(stage), _internal_call=True)
            if not only_model:
                trainer._save_optimizer_and_scheduler(str(stage))
                trainer._save_scaler(str(stage))
                trainer._save_rng_state(str(stage))
            if args.should_save:
                self._write_run_files(stage)
            all_gather(None)  # every process has written its generators
        if args.should_save:
            for stale in set(self._stale) - {folder}:
                remove_folder(stale)
            older = [each for each in step_checkpoints(self.folder)[:-1] if not foreign_files(each)]
            excess = max(len(older) + 1 - args.save_total_limit, 0) if args.save_total_limit else 0
            for old in [each for each in older if step_of(each) != best_step][:excess]:
                remove_folder(old)
        self.last, self._stale = folder, []
        all_gather(None)  # a process that ends or reads the best checkpoint must find it whole
        return folder

    def _write_run_files(self, stage: Path) -> None:
        self.trainer.state.save_to_json(stage / STATE_FILE)
        settings = {**self.settings, _TEMPORARY: not self.trainer.args.keeps_checkpoints}
        (stage / SETTINGS_FILE).write_text(json.dumps(settings, indent=2), encoding="utf-8")
        for name, array in self.arrays.items():
            np.save(stage / name, array)
        if not (self.folder / "config.json").exists():  # for `subfolder=`, code is read from the root
            code = [file.name for file in stage.glob("*.py")]
            check_replaceable(self.folder, code, stage)
            for name in code:
                with staged_path(self.folder / name) as new:
                    shutil.copyfile(stage / name, new)
