"""Raw dialogues as a job's examples, whose randomness depends only on the seed, the epoch and the item."""

import copy
import gc
import hashlib
import json
import logging
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence, Sized
from contextlib import contextmanager
from functools import cached_property
from itertools import chain, filterfalse, starmap
from statistics import fmean
from typing import Generic, Self, TypeVar

import datasets
import numpy as np
import torch
from torch import Tensor
from torch.utils.data import Dataset, IterableDataset
from transformers import PreTrainedTokenizerBase
from transformers.utils import ModelOutput

from ...corpora.arrow_files import FEATURES
from ...corpora.records import to_record
from ...corpora.splits import HeldOut
from ...dialogue import Dialogue, Record
from ...errors import DataError
from ...tokenization.turns import pad_rows
from ...tokenization.units import is_symbol

logger = logging.getLogger(__name__)

Batch = dict[str, Tensor]
Dialogues = Sequence[Dialogue]  # a list or a `datasets.Dataset`
Example = TypeVar("Example")

WHOLE_DIGEST = "the data's digest"
_SAMPLE = 1000  # dialogues that stand for a corpus of twice as many or more
_MAX_UNUSABLE_SHARE = 0.05
_DRAWS_PER_DIALOGUE = 20  # before it is taken as certain that none can be trained on
CHECKED_DIALOGUES = 200
_MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"


class CheckedRecords(list[Record]):
    """Records in memory, which a further pass need neither decode nor check."""


class Collated(dict[str, Tensor], Generic[Example]):
    """The model's arguments, which in evaluation remember the examples that they came from."""

    examples: Sequence[Example] = ()


Evaluated = list[tuple[Collated[Example], ModelOutput]]
Predicted = tuple[Tensor | tuple[Tensor, Tensor], Tensor]  # predictions and labels


def is_stream(dialogues: object) -> bool:
    return isinstance(dialogues, IterableDataset)


def is_large(dialogues: object) -> bool:
    """Tell whether a sample stands for the dialogues until they are needed."""
    return isinstance(dialogues, Sized) and len(dialogues) >= 2 * _SAMPLE


def _checked(index: int, dialogue: Dialogue) -> Record:
    try:
        return to_record(dialogue)
    except DataError as error:
        raise DataError(f"Dialogue {index + 1} of the dataset: {error}") from None


def read_stream(dialogues: Iterable[Dialogue], epoch: int = 0) -> Iterator[Record]:
    if hasattr(dialogues, "set_epoch"):
        dialogues.set_epoch(epoch)
    return starmap(_checked, enumerate(dialogues))


def checked_records(dialogues: Dialogues) -> Iterator[Record]:
    """Return every dialogue of a dataset, checked as it is reached."""
    if isinstance(dialogues, str | Mapping) or not hasattr(dialogues, "__len__"):
        raise DataError("A dataset must be a list or a Dataset of dialogues. `todkit.load_dialogues` reads files.")
    return iter(dialogues) if isinstance(dialogues, CheckedRecords) else read_stream(dialogues)


def spaced_records(dialogues: Dialogues, count: int) -> Iterator[Record]:
    """Return that many evenly spaced records, or up to twice as many."""
    places = range(0, len(dialogues), max(len(dialogues) // count, 1))
    if isinstance(dialogues, CheckedRecords):
        return iter(dialogues[:: places.step])
    if isinstance(dialogues, datasets.Dataset):  # one query is several times faster than one for each row
        columns = dialogues[places]
        rows = (dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True))
        return map(_checked, places, rows)
    return (_checked(place, dialogues[place]) for place in places)


@contextmanager
def _gc_disabled() -> Iterator[None]:
    """Pause garbage collection, which finds nothing while many records are made, and takes as long as the work."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


@_gc_disabled()
def in_memory(dialogues: Dialogues) -> CheckedRecords:
    """Return every record. Where a sample of a large Dataset is as `load_dialogues` left it, so is the rest."""
    if isinstance(dialogues, datasets.Dataset) and is_large(dialogues) and dialogues.features == FEATURES:
        table = dialogues.with_format("arrow")[:]
        ids, splits, personas, messages = (table[name].to_pylist() for name in ("id", "split", "personas", "messages"))
        rows = zip(ids, splits, personas, json.loads("[[" + "],[".join(map(",".join, messages)) + "]]"), strict=True)
        records = CheckedRecords(
            Record(id=name, split=split, personas=own and json.loads(own), messages=turns)
            for name, split, own, turns in rows
        )
        if list(spaced_records(list(records), _SAMPLE)) == list(spaced_records(records, _SAMPLE)):
            return records
    return CheckedRecords(checked_records(dialogues))


class Examples(Dataset[Example], ABC):
    """Turns raw dialogues into batches for one job. An item's key is (epoch, index).

    While `is_sampled`, an even sample stands for a large corpus, so that the first step does not wait for all of it.
    """

    def __init__(self, dialogues: Dialogues, seed: int) -> None:
        checked_records(dialogues)  # refuses at once what is not a dataset
        self.dialogues, self.seed, self.is_sampled = dialogues, seed, is_large(dialogues)
        self.held_out = HeldOut()  # what the dialogues may still hold, and training must skip
        self.source = dialogues  # the dataset as it was given, before a job added anything to it

    def records(self) -> Iterator[Record]:
        return checked_records(self.dialogues)

    @cached_property
    def sample(self) -> CheckedRecords:
        return CheckedRecords(spaced_records(self.dialogues, _SAMPLE))

    def read_all(self) -> None:
        self.is_sampled = False

    def over(self, dialogues: Dialogues) -> Self:
        """Return the same job's examples for other dialogues, of which there may be none."""
        other = copy.copy(self)
        other.dialogues, other.is_sampled = dialogues, False
        other.index()
        return other

    def index(self) -> None:
        """Find the examples that the dialogues hold. A job needs this to train on a stream."""
        raise NotImplementedError

    def digest(self) -> dict[str, str]:
        digest = hashlib.sha256()
        for record in self.sample if self.is_sampled else self.records():
            digest.update(repr([message["content"] for message in record["messages"]]).encode())
        if self.is_sampled:
            return {"the data": f"{len(self.dialogues)} dialogues with the sample {digest.hexdigest()[:12]}"}
        return {WHOLE_DIGEST: digest.hexdigest()[:12]}

    def token_counts(self, tokenizer: PreTrainedTokenizerBase, dialogues: int) -> np.ndarray:
        """Return how often each id occurs in about that many evenly spaced dialogues."""
        records = spaced_records(self.sample if self.is_sampled else self.dialogues, dialogues)
        texts = [message["content"] for record in records for message in record["messages"]]
        if getattr(tokenizer, "spell_symbols", False):  # those are read by their names
            texts = [text if text.isascii() else "".join(filterfalse(is_symbol, text)) for text in texts]
        ids = np.fromiter(chain.from_iterable(tokenizer.encode_texts(texts)), np.int64)
        return np.bincount(ids, minlength=len(tokenizer))

    def __getitem__(self, key: tuple[int, int]) -> Example:
        epoch, index = key
        # The last entry keeps item 0 apart from the sampler's stream, as trailing zeros do not change a seed.
        return self.draw(index, np.random.default_rng([self.seed, epoch, index, 1]))

    @abstractmethod
    def __len__(self) -> int: ...

    def draw(self, index: int, generator: np.random.Generator) -> Example:
        """Return one example, with all its random choices taken from `generator`."""
        raise NotImplementedError

    @abstractmethod
    def collate(self, examples: list[Example]) -> Batch:
        """Return the model's keyword arguments for a batch."""


class DialogueExamples(Examples[Example]):
    """One example for each usable dialogue. Where a sample shows that nearly all are, none is read before it is due."""

    @abstractmethod
    def is_usable(self, record: Record) -> bool: ...

    def index(self) -> None:
        if (
            self.is_sampled
            and (share := fmean(not self.is_usable(each) for each in self.sample)) <= _MAX_UNUSABLE_SHARE
        ):
            self.usable: Sequence[int] = range(len(self.dialogues))
            self.left_out = f"about {share:.1%}" if share else ""
        else:
            self.usable = [index for index, record in enumerate(self.records()) if self.is_usable(record)]
            self.left_out = str(len(self.dialogues) - len(self.usable) or "")

    def read_all(self) -> None:
        if self.is_sampled:
            super().read_all()
            self.index()

    def __len__(self) -> int:
        return len(self.usable)

    def record(self, index: int, generator: np.random.Generator) -> Record:
        """Return an example's dialogue, or a random other one if it proves unusable or is held out."""
        for _ in range(_DRAWS_PER_DIALOGUE * len(self)):
            try:
                record = _checked(self.usable[index], self.dialogues[self.usable[index]])
                if self.is_usable(record) and not self.held_out.holds(record):
                    return record
            except DataError as error:
                logger.warning("%s. Another is drawn in its place.", error)
            index = int(generator.integers(len(self)))
        raise DataError("Every usable training dialogue is also in the evaluation data. Evaluate on other dialogues.")


def pad_tensors(rows: Sequence[Sequence[int] | np.ndarray], fill: int = 0) -> tuple[Tensor, Tensor]:
    """Return `pad_rows` as tensors."""
    ids, mask = pad_rows(rows, fill)
    return torch.from_numpy(ids), torch.from_numpy(mask)


def warn_of_unknown_text(
    examples: Examples, tokenizer: PreTrainedTokenizerBase, above: float = 0.05, remedy: str = _MULTILINGUAL
) -> None:
    """Warn if the vocabulary is for another script, so that text becomes the unknown token, letters or bytes."""
    counts = examples.token_counts(tokenizer, CHECKED_DIALOGUES)
    used = counts.nonzero()[0].tolist()
    tokens = {tokenizer.convert_ids_to_tokens(each): counts[each] for each in used}
    spelt = sum(
        count for token, count in tokens.items() if token[:2] == "##" and len(token) == 3 and not token.isascii()
    )
    unknown, total = tokens.get(tokenizer.unk_token, 0), max(counts.sum(), 1)
    in_bytes = sum(counts[each] for each in used if "\ufffd" in tokenizer.decode([each]))
    if unknown / total > above or spelt / total > 0.4 or in_bytes / total > 0.25:
        spelt += in_bytes
        said = "%.0f%% of the tokens are unknown to the tokenizer%s. Start from a model of this language, such as %s."
        logger.warning(said, 100 * (unknown + spelt) / total, ", or single letters" * bool(spelt), remedy)
