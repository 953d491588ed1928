"""Train on an `IterableDataset`, a buffer of dialogues at a time."""

from collections.abc import Callable, Iterator
from itertools import count, islice
from typing import Any

from torch.utils.data import IterableDataset

from ...corpora.records import Record
from ...errors import DataError, UsageError
from .sampling import Examples, ProcessBatches, checked_stream

_UNTIL_TIME_IS_UP = 10**9  # steps


def is_stream(dialogues: Any) -> bool:
    return isinstance(dialogues, IterableDataset)


def fit_to_stream(args: Any) -> None:
    """Refuse training arguments that count epochs, as a stream is one without end."""
    if args.max_steps < 0 and args.max_minutes is None:
        raise UsageError("A stream has no length to count epochs by. Set max_steps or max_minutes.")
    if "epoch" in (args.eval_strategy, args.save_strategy):
        raise UsageError("A stream has no epochs to evaluate, save or stop early after. Set eval_steps or save_steps.")
    args.max_steps = args.max_steps if args.max_steps > 0 else _UNTIL_TIME_IS_UP


def buffers(stream: Any, size: int, epoch: int = 0) -> Iterator[list[Record]]:
    if hasattr(stream, "set_epoch"):
        stream.set_epoch(epoch)
    records = checked_stream(stream)
    while buffer := list(islice(records, size)):
        yield buffer


class StreamedBatches(IterableDataset[list[Any]]):
    """This process's examples, batch by batch and without end: a stream that runs out starts again.

    Each buffer is shuffled and batched like one epoch of a small dataset, so a run can skip to any batch.

    Args:
        examples_of: The job's examples for a buffer.
        batches_of: This process's batches for these examples and the number of their buffer.
        start: The number of batches to skip.
    """

    def __init__(
        self,
        stream: Any,
        examples_of: Callable[[list[Record]], Examples],
        batches_of: Callable[[Examples, int], ProcessBatches],
        buffer_size: int,
        start: int = 0,
    ) -> None:
        self.stream, self.examples_of, self.batches_of = stream, examples_of, batches_of
        self.buffer_size, self.start = buffer_size, start

    def _keys(self) -> Iterator[tuple[Examples, list[tuple[int, int]]]]:
        numbers = count()
        for epoch in count():
            batches = 0
            for buffer in buffers(self.stream, self.buffer_size, epoch):
                examples = self.examples_of(buffer)
                for keys in self.batches_of(examples, next(numbers)):
                    batches += 1
                    yield examples, keys
            if not batches:
                raise DataError(
                    f"Pass {epoch + 1} over the stream gave no batch. It must start again each time that it is read."
                )

    def __iter__(self) -> Iterator[list[Any]]:
        for examples, keys in islice(self._keys(), self.start, None):
            yield [examples[key] for key in keys]
