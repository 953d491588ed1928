"""Keep a Trainer's evaluation data out of its training data, be that a list, a large Dataset or a stream."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import chain, islice

from datasets import Dataset

from ...corpora.division import Splits, carried_by, separate_marked
from ...corpora.splits import HOLD_OUT_SEED, HeldOut, Records, draw
from ...dialogue import Record
from ...errors import DataError
from ..job_trainer import JobTrainer
from .examples import CheckedRecords, in_memory, is_large, is_stream, read_stream, spaced_records

# Before the first step a stream is read this far for its labels, or as far as the run can reach, up to the second.
_MIN_SCANNED, _MAX_SCANNED = 100_000, 1_000_000
_EXAMPLES_OF_A_LABEL = 16
_CHECKED_FOR_COPIES = 20


def divide_data(trainer: JobTrainer) -> None:
    """Take the evaluation data out of `train_dataset`. It becomes `eval_dataset` unless the user gave one.

    Dialogues that are all in the evaluation data are trained on, as that is how one checks that a model can fit them.
    """
    data, dev = trainer.train_dataset, None if trainer.eval_dataset is trainer.splits.dev else trainer.eval_dataset
    sets = [] if dev is None else dev.values() if isinstance(dev, Mapping) else [dev]
    given = [record for each in sets for record in (read_stream(each) if is_stream(each) else in_memory(each))]
    if is_stream(data):
        splits, trainer.held_out = _divide_stream(trainer, given)
    elif trainer.reads_lazily and is_large(data):
        splits, trainer.held_out = _divide_lazily(data, given, trainer.dev_size)
    else:
        records = in_memory(data)
        splits, trainer.held_out = trainer.divide(records, None if dev is None else given), HeldOut()
        if not splits.train:
            splits = replace(splits, train=separate_marked([records])[0].train, copies=0)
        carried, train = carried_by(data), CheckedRecords(splits.train)
        splits = replace(splits, train=train, synonyms=carried.synonyms, entity_rules=carried.entity_rules)
    trainer.splits, trainer.train_dataset = splits, data if is_stream(data) else splits.train
    trainer.eval_dataset = splits.dev or None if dev is None else dev


def _divide_lazily(data: Records, given: list[Record], dev_size: int) -> tuple[Splits, HeldOut]:
    """Return the splits of a large corpus, and what must still be skipped when a dialogue is due."""
    marked = separate_marked([data])[0] if isinstance(data, Dataset | list | tuple) else Splits(data)
    dev = in_memory(marked.dev)
    held_out = HeldOut.of(chain(given, dev, in_memory(marked.test)))
    is_all = all(map(held_out.holds, spaced_records(marked.train, _CHECKED_FOR_COPIES)))
    return Splits(marked.train, draw(dev, dev_size, HOLD_OUT_SEED)[0]), HeldOut() if is_all else held_out


def scan(trainer: JobTrainer) -> Iterator[Record]:
    """Yield the part of a stream that is read for its labels."""
    args = trainer.args
    reach = args.max_steps * args.train_batch_size * args.gradient_accumulation_steps * args.world_size
    count = min(max(reach, _MIN_SCANNED), _MAX_SCANNED) + args.stream_buffer_size
    return islice(read_stream(trainer.train_dataset), count)


def _divide_stream(trainer: JobTrainer, given: list[Record]) -> tuple[Splits, HeldOut]:
    """Let the first buffer stand for a stream, with some examples of each label that comes later."""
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
    return replace(carried_by(trainer.train_dataset), train=train, dev=dev), held_out
