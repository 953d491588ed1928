"""Train on an `IterableDataset`, a buffer of dialogues at a time."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import count, islice

from torch.utils.data import IterableDataset

from ...dialogue import Dialogue, Record
from ...errors import DataError
from .examples import Example, Examples, checked_stream
from .sampling import ProcessBatches


def is_stream(dialogues: object) -> bool:
    return isinstance(dialogues, IterableDataset)


def buffers(stream: Iterable[Dialogue], size: int, epoch: int = 0) -> Iterator[list[Record]]:
    if hasattr(stream, "set_epoch"):
        stream.set_epoch(epoch)
    records = checked_stream(stream)
    while buffer := list(islice(records, size)):
        yield buffer


@dataclass
class StreamedBatches(IterableDataset[list[Example]]):
    """This process's examples, batch by batch and without end: a stream that runs out starts again.

    Each buffer is shuffled and batched like one epoch of a small dataset, so a run can skip to any batch.

    Args:
        examples_of: The job's examples for a buffer.
        batches_of: This process's batches for these examples and the number of their buffer.
        start: The number of batches to skip.
    """

    stream: Iterable[Dialogue]
    examples_of: Callable[[list[Record]], Examples[Example]]
    batches_of: Callable[[Examples[Example], int], ProcessBatches]
    buffer_size: int
    start: int = 0

    def _keys(self) -> Iterator[tuple[Examples[Example], list[tuple[int, int]]]]:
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

    def __iter__(self) -> Iterator[list[Example]]:
        for examples, keys in islice(self._keys(), self.start, None):
            yield [examples[key] for key in keys]
