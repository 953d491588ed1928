"""What surrounds the stock loop: a run's model, examples, batch size and adapter, and its stop."""

import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import torch
from torch.fx.experimental import _config as shape_config
from transformers import set_seed

from ..configuration.checks import own_fields
from ..dialogue import Json
from ..errors import DataError, UsageError
from ..evaluation.overlap import TrainingHashes
from .allocator import reusing_memory
from .arguments import DialogueTrainingArguments
from .data.dividing import divide_data
from .data.examples import WHOLE_DIGEST, CheckedRecords, Examples, is_stream
from .interruption import Interruption
from .job_trainer import JobExamples, JobTrainer
from .lora import Adapter
from .muon import factor_of
from .output_folder import Resume, check_same_run, settings_of, step_of
from .processes import all_gather
from .saving import Saver

logger = logging.getLogger(__name__)

_MIN_STEPS = 200  # in an epoch, for a batch to grow
_BATCH = "per_device_train_batch_size"


def training_examples(trainer: JobTrainer[JobExamples]) -> JobExamples:
    """Divide the data, and return the examples to train on. For a stream, they are those that stand for it."""
    if trainer.train_dataset is not trainer.splits.train:
        divide_data(trainer)
    splits, args = trainer.splits, trainer.args
    try:
        examples = trainer.build_examples(splits.train, True)
    except DataError as error:
        if not splits.copies:
            raise
        raise DataError(
            f"{splits.copies} training dialogues are also in the evaluation data, so they were left out, and the rest "
            f"cannot be trained on. Evaluate on other dialogues. {error}"
        ) from None
    examples.source, examples.held_out = trainer.train_dataset, trainer.held_out
    if len(examples) < (needed := args.world_size * (args.train_batch_size if args.dataloader_drop_last else 1)):
        raise DataError(f"A batch for each process takes {needed} examples, and the data has {len(examples)}.")
    trainer.fit_model(examples)
    return examples


def fit_batch(args: DialogueTrainingArguments, examples: int, saved: Mapping[str, Json]) -> None:
    """On a GPU, double the batch while it fits and an epoch keeps enough steps. A resumed run keeps its own."""
    size, most = args.batch_size_range or (0, 0)
    if getattr(args, _BATCH) == size and args.device.type == "cuda":
        memory = min(torch.cuda.get_device_properties(args.device).total_memory / 15e9, 1)
        while 2 * size <= min(most * memory, examples / args.world_size / _MIN_STEPS):
            size *= 2
        setattr(args, _BATCH, saved.get(_BATCH, size))
    if args.fit_machine:
        precision = "bf16" if args.bf16 else "fp16" if args.fp16 else "float32"
        said = "On this machine: %s, optim %s, per_device_train_batch_size %d, dataloader_num_workers %d."
        logger.info(said, precision, args.optim.value, args.train_batch_size, args.dataloader_num_workers)


def _settings(trainer: JobTrainer, examples: Examples) -> dict[str, Json]:
    """Return what a resumed run must share with the one that it continues."""
    args, config = trainer.args, trainer.model.config.to_dict()
    own = type(args).__annotations__.keys() - DialogueTrainingArguments.__annotations__.keys()
    names = [_BATCH, "gradient_accumulation_steps", "learning_rate", *sorted(own), "world_size", "lora_rank"]
    names += ["lora_alpha", *["stream_buffer_size"] * is_stream(trainer.train_dataset)]
    names += ["gather_across_devices"] * bool(args.world_size > 1 and trainer.ranking_loss)
    fields = [name for name in own_fields(type(trainer.model.config)) if name in config and name != "format_version"]
    settings = {name: config[name] for name in fields} | {name: getattr(args, name) for name in names}
    return settings | {"muon_factor": _muon_factor(trainer), "the seed": trainer.data_seed} | examples.digest()


@contextmanager
def _own_model(trainer: JobTrainer, trial: object) -> Iterator[None]:
    """Call `model_init` before labels and adapters are added. The stock method would discard them afterwards."""
    if model_init := trainer.model_init:
        trainer._hp_search_setup(trial)
        set_seed(trainer.args.seed)
        trainer.model = trainer.model_wrapped = trainer.call_model_init(trial).to(trainer.args.device)
        trainer.learnt = TrainingHashes(trainer.model.name_or_path, trainer.model.config.model_type)
        trainer.optimizer = trainer.lr_scheduler = trainer.train_examples = trainer.adapter = trainer.model_init = None
    try:
        yield
    finally:
        trainer.model_init = model_init


@contextmanager
def _adapted(trainer: JobTrainer, resuming: bool) -> Iterator[dict[str, str]]:
    earlier, trainer.adapter = trainer.adapter, None
    if trainer.args.lora_rank is None:
        yield {}
        return
    if earlier and resuming:
        trainer.model.load_state_dict(earlier.base_weights)
    if trainer.optimizer is not None or hasattr(trainer.model, "peft_config"):
        raise UsageError("lora_rank adds the adapters itself. Pass a plain model, and no optimizer.")
    trainer.adapter = Adapter(trainer.model, trainer.args.lora_rank, trainer.args.lora_alpha)
    try:
        yield {"the digest of the weights under the adapter": trainer.adapter.base_digest}
    finally:
        trainer.adapter.merge()
        trainer.model_wrapped, trainer.optimizer = trainer.model, None  # both hold the adapters' weights


def _muon_factor(trainer: JobTrainer) -> float:
    """Return the factor that the run's optimizer really has."""
    asked = trainer.muon_factor
    if (factor := asked if trainer.optimizer is None else factor_of(trainer.optimizer)) != asked:
        logger.warning("muon_factor is %g in effect, not %g: this Trainer already has an optimizer.", factor, asked)
    return factor


@contextmanager
def prepared_run(trainer: JobTrainer, saver: Saver, resume: Resume, trial: object) -> Iterator[Path | None]:
    """Surround the stock training loop, and give the checkpoint that it starts from."""
    if trainer.train_dataset is None:
        raise UsageError("Training needs a train_dataset.")
    with saver.holding(Path(trainer._get_output_dir(trial)), resume) as start, _own_model(trainer, trial):
        if trainer.train_examples is None or trainer.train_examples.source is not trainer.train_dataset:
            trainer.train_examples = training_examples(trainer)
        examples, saved = trainer.train_examples, settings_of(start)
        if WHOLE_DIGEST in saved:  # that run had read every dialogue, which decides the order of its examples
            examples.read_all()
        fit_batch(trainer.args, len(examples), saved)
        with trainer.during_training(bool(start)) as own, _adapted(trainer, bool(start)) as base, reusing_memory():
            saver.settings = {**_settings(trainer, examples), **own, **base}
            check_same_run(start, saver.settings)
            if start:
                trainer.learnt = TrainingHashes(start, trainer.model.config.model_type)
            if isinstance(trainer.splits.train, CheckedRecords):
                trainer.learnt.add(trainer.splits.train)
            else:
                trainer.learnt.add_corpus(trainer.splits.train)
            saver.owned.add(saver.folder)
            all_gather(None)  # every process has checked the folder
            # Every batch has other lengths, and two that are equal in the first one need not stay so.
            trainer.accelerator.state.dynamo_plugin.dynamic = True
            with shape_config.patch(use_duck_shape=False):  # type: ignore[attr-defined]
                yield start


def stop_if_interrupted(trainer: JobTrainer, saver: Saver, interruption: Interruption) -> None:
    """Between two steps: if any process has had a signal, all save and stop."""
    if not (number := max(all_gather(interruption.number))):
        return
    step = trainer.state.global_step
    if step and (saver.last is None or step_of(saver.last) != step or trainer.args.save_only_model):
        saver.save_checkpoint(only_model=False)
    trainer.callback_handler.call_event("on_train_end", trainer.args, trainer.state, trainer.control)
    if step and trainer.is_world_process_zero():
        remedy = "repeat the command with --resume_from_checkpoint, or call trainer.train(resume_from_checkpoint=True)"
        logger.warning("Stopped at step %d, which is saved in %s. To go on, %s.", step, saver.last, remedy)
    interruption.deliver(number)
