"""A Trainer's loaders. They are not handed to Accelerate, which would fill the last batches with repeats.

Each has a generator of its own, so that it does not move the global one, which dropout follows.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Generic

import torch
from torch import Tensor
from torch.utils.data import DataLoader, Dataset
from transformers import PreTrainedModel
from transformers.utils import ModelOutput

from ...errors import UsageError
from ..interruption import leave_process_group
from .examples import Batch, Dialogues, Example, Examples, checked_stream
from .sampling import EpochSampler, ProcessBatches
from .streaming import StreamedBatches, is_stream

if TYPE_CHECKING:
    from ..dialogue_trainer import DialogueTrainer

# Evaluation draws the same cuts and masks in every run, whatever its seed.
EVALUATION_SEED = 0


class Collated(dict[str, Tensor], Generic[Example]):
    """The model's arguments, which in evaluation remember the examples that they came from."""

    examples: Sequence[Example] = ()


Evaluated = list[tuple[Collated[Example], ModelOutput]]


def planned(model: PreTrainedModel, batch: Batch) -> Batch:
    """The last step for every batch on the CPU: the model works out what it would else read from the device."""
    return model.planned(batch) if hasattr(model, "planned") else batch


def _collate(trainer: "DialogueTrainer", job: Examples[Example], keep: bool, examples: list[Example]) -> Batch:
    batch = job.collate(examples) if trainer.data_collator == trainer.collate else trainer.data_collator(examples)
    if not isinstance(batch, Mapping) or "input_ids" not in batch:
        raise UsageError("data_collator must return the model's arguments, as trainer.collate(examples) does.")
    collated = Collated[Example](planned(trainer.model, dict(batch)))
    collated.examples = examples if keep else ()
    return collated


def training_loader(trainer: "DialogueTrainer", size: int, skipped: int) -> DataLoader[Batch]:
    examples, args = trainer.train_examples, trainer.args
    if examples is None:
        raise UsageError("Training needs a train_dataset.")

    def batches(of: Examples[Example], epoch: Callable[[], int]) -> ProcessBatches:
        keys = EpochSampler(len(of), trainer.data_seed, epoch, args.train_sampling_strategy != "sequential")
        return ProcessBatches(keys, size, args.dataloader_drop_last, args.process_index, args.world_size)

    collate, pin = partial(_collate, trainer, examples, False), args.dataloader_pin_memory
    common = {"collate_fn": collate, "pin_memory": pin, "generator": torch.Generator()}
    if is_stream(stream := trainer.train_dataset):
        of_buffer, length = trainer.examples_of_buffer, args.stream_buffer_size
        streamed: Dataset = StreamedBatches(stream, of_buffer, lambda of, n: batches(of, lambda: n), length, skipped)
        return DataLoader(streamed, batch_size=None, **common)
    names = ("num_workers", "persistent_workers", "multiprocessing_context", "prefetch_factor", "in_order")
    workers = {name: getattr(args, f"dataloader_{name}") for name in names}
    # The epoch comes from the state because `set_epoch` does not reach a sampler in a resumed loader.
    sampler = batches(examples, lambda: int(trainer.state.epoch or 0))
    return DataLoader(examples, batch_sampler=sampler, worker_init_fn=leave_process_group, **workers, **common)


def evaluation_loader(trainer: "DialogueTrainer", given: Dialogues | None) -> DataLoader[Batch]:
    dialogues = trainer.eval_dataset if given is None or isinstance(given, str) else given
    if isinstance(given, str):
        dialogues = dialogues[given] if isinstance(dialogues, Mapping) else given
    if dialogues is None:
        raise UsageError("Evaluation needs an eval_dataset.")
    examples = trainer.build_examples(list(checked_stream(dialogues)) if is_stream(dialogues) else dialogues, False)
    examples.source, collate = dialogues, partial(_collate, trainer, examples, True)
    examples.read_all()
    keys = EpochSampler(len(examples), EVALUATION_SEED, lambda: 0, shuffle=True)
    size = trainer.args.eval_batch_size
    return DataLoader(examples, size, sampler=keys, collate_fn=collate, generator=torch.Generator())
