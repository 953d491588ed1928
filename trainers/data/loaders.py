"""A Trainer's loaders. They are not handed to Accelerate, which would fill the last batches with repeats.

Each has a generator of its own, so that it does not move the global one, which dropout follows.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from itertools import count, filterfalse, islice

import torch
from torch.utils.data import DataLoader, IterableDataset

from ...errors import DataError, UsageError
from ..interruption import leave_process_group
from ..job_trainer import JobTrainer
from .examples import Batch, Collated, Dialogues, Example, Examples, is_stream, read_stream
from .sampling import EpochBatches, Keys

# Evaluation draws the same cuts and masks in every run, whatever its seed.
EVALUATION_SEED = 0


def collate_batch(trainer: JobTrainer, job: Examples[Example], keep: bool, examples: list[Example]) -> Batch:
    batch = job.collate(examples) if trainer.data_collator == trainer.collate else trainer.data_collator(examples)
    if not isinstance(batch, Mapping) or "input_ids" not in batch:
        raise UsageError("data_collator must return the model's arguments, as trainer.collate(examples) does.")
    collated = Collated[Example](trainer.model.planned(dict(batch)))
    collated.examples = examples if keep else ()
    return collated


def epoch_batches(trainer: JobTrainer, examples: Examples, size: int, epoch: Callable[[], int]) -> EpochBatches:
    args = trainer.args
    seed = None if args.train_sampling_strategy == "sequential" else trainer.data_seed
    return EpochBatches(
        len(examples), size, seed, epoch, args.dataloader_drop_last, args.process_index, args.world_size
    )


@dataclass
class _StreamedBatches(IterableDataset[list[object]]):
    """This process's examples, batch by batch and without end: a stream that runs out starts again.

    Each buffer is shuffled and batched like one epoch of a small dataset, so a run can skip to any batch.
    """

    trainer: JobTrainer
    size: int
    skipped: int

    def _keys(self) -> Iterator[tuple[Examples, Keys]]:
        trainer, numbers = self.trainer, count()
        for epoch in count():
            batches = 0
            records = filterfalse(trainer.held_out.holds, read_stream(trainer.train_dataset, epoch))
            while buffer := list(islice(records, trainer.args.stream_buffer_size)):
                trainer.learnt.add(buffer)
                examples, number = trainer.examples_of_buffer(buffer), next(numbers)
                for keys in epoch_batches(trainer, examples, self.size, partial(int, number)):
                    batches += 1
                    yield examples, keys
            if not batches:
                raise DataError(
                    f"Pass {epoch + 1} over the stream gave no batch. It must start again each time that it is read."
                )

    def __iter__(self) -> Iterator[list[object]]:
        for examples, keys in islice(self._keys(), self.skipped, None):
            yield [examples[key] for key in keys]


def training_loader(trainer: JobTrainer, size: int, skipped: int) -> DataLoader[Batch]:
    examples, args = trainer.train_examples, trainer.args
    if examples is None:
        raise UsageError("Training needs a train_dataset.")

    collate, pin = partial(collate_batch, trainer, examples, False), args.dataloader_pin_memory
    common = {"collate_fn": collate, "pin_memory": pin, "generator": torch.Generator()}
    if is_stream(trainer.train_dataset):
        streamed: IterableDataset = _StreamedBatches(trainer, size, skipped)
        return DataLoader(streamed, batch_size=None, **common)
    names = ("num_workers", "persistent_workers", "multiprocessing_context", "prefetch_factor", "in_order")
    workers = {name: getattr(args, f"dataloader_{name}") for name in names}
    # The epoch comes from the state because `set_epoch` does not reach a sampler in a resumed loader.
    sampler = epoch_batches(trainer, examples, size, lambda: int(trainer.state.epoch or 0))
    return DataLoader(examples, batch_sampler=sampler, worker_init_fn=leave_process_group, **workers, **common)


def evaluation_loader(trainer: JobTrainer, given: Dialogues | None) -> DataLoader[Batch]:
    dialogues = trainer.eval_dataset
    if isinstance(dialogues, Mapping) and isinstance(given, str) and given in dialogues:
        dialogues = dialogues[given]
    elif given is not None:
        dialogues = trainer.read_data(given, "test", "dev")
    if dialogues is None:
        raise UsageError("Evaluation needs an eval_dataset.")
    examples = trainer.build_examples(list(read_stream(dialogues)) if is_stream(dialogues) else dialogues, False)
    examples.source, collate = dialogues, partial(collate_batch, trainer, examples, True)
    examples.read_all()
    sampler = EpochBatches(len(examples), trainer.args.eval_batch_size, EVALUATION_SEED, lambda: 0)
    return DataLoader(examples, batch_sampler=sampler, collate_fn=collate, generator=torch.Generator())
