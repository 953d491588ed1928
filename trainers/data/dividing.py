"""Keep a Trainer's evaluation data out of its training data, be that a list, a large Dataset or a stream."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import chain, islice

from datasets import Dataset

from ...corpora.division import Splits, separate_marked
from ...corpora.splits import HOLD_OUT_SEED, HeldOut, draw
from ...corpora.synonyms import synonyms_of
from ...dialogue import Record
from ...errors import DataError
from ..job_trainer import JobTrainer
from .examples import (
    CheckedRecords,
    Dialogues,
    checked_records,
    checked_stream,
    in_memory,
    is_large,
    is_stream,
    spaced_records,
)

# Before the first step a stream is read this far for its labels, or as far as the run can reach, up to the second.
_FEWEST_SCANNED, _MOST_SCANNED = 100_000, 1_000_000
_EXAMPLES_OF_A_LABEL = 16
_CHECKED_FOR_COPIES = 20


def divide_for(trainer: JobTrainer, dev: Dialogues | Mapping[str, Dialogues] | None) -> tuple[Splits, HeldOut]:
    """Return the Trainer's splits, and what must still be skipped in data that is read only when it is due.

    For a stream, `train` holds the dialogues that stand for it. Dialogues that are all in the evaluation data are
    trained on, as that is how one checks that a model can fit them.
    """
    data = trainer.train_dataset
    sets = [] if dev is None else dev.values() if isinstance(dev, Mapping) else [dev]
    given = [record for each in sets for record in (checked_stream(each) if is_stream(each) else in_memory(each))]
    if is_stream(data):
        return _divide_stream(trainer, given)
    checked_records(data)  # refuses what is not a dataset
    if trainer.reads_lazily and is_large(data):
        marked = separate_marked([data])[0] if isinstance(data, Dataset | list | tuple) else Splits(data)
        own = in_memory(marked.dev)
        held_out = HeldOut.of(chain(given, own, in_memory(marked.test)))
        is_all = all(map(held_out.holds, spaced_records(marked.train, _CHECKED_FOR_COPIES)))
        splits = Splits(marked.train, draw(own, trainer.dev_size, HOLD_OUT_SEED)[0])
        return splits, HeldOut() if is_all else held_out
    records = in_memory(data)
    splits = trainer.divide(records, None if dev is None else given)
    train = CheckedRecords(splits.train or separate_marked([records])[0].train)
    return replace(splits, train=train, synonyms=synonyms_of(data)), HeldOut()


def scan(trainer: JobTrainer) -> Iterator[Record]:
    """Yield the part of a stream that is read for its labels."""
    args, stream = trainer.args, trainer.train_dataset
    reach = args.max_steps * args.train_batch_size * args.gradient_accumulation_steps * args.world_size
    if hasattr(stream, "set_epoch"):
        stream.set_epoch(0)
    return islice(checked_stream(stream), min(max(reach, _FEWEST_SCANNED), _MOST_SCANNED) + args.stream_buffer_size)


def _divide_stream(trainer: JobTrainer, given: list[Record]) -> tuple[Splits, HeldOut]:
    """The first buffer stands for a stream, with some examples of each label that comes later."""
    kept, marked, size = list[Record](), list[Record](), trainer.args.stream_buffer_size
    counts, held_out = Counter[str](), HeldOut.of(given)
    for record in scan(trainer):
        if record["split"] in ("dev", "test"):
            marked.append(record)
        elif not held_out.holds(record):
            if (labels := trainer.stream_labels(record)) is None and len(kept) == size:
                break
            if len(kept) < size or any(counts[label] < _EXAMPLES_OF_A_LABEL for label in labels or ()):
                kept.append(record)
                counts.update(labels or ())
    held_out = HeldOut.of(chain(given, marked))
    if not (train := CheckedRecords(record for record in kept if not held_out.holds(record))):
        raise DataError("The stream has no dialogue to train on, besides dev and test dialogues and copies of them.")
    dev = draw([record for record in marked if record["split"] == "dev"], trainer.dev_size, HOLD_OUT_SEED)[0]
    return Splits(train, dev, synonyms=synonyms_of(trainer.train_dataset)), held_out
