"""Divide a run's dialogues into training, dev and test data. The command line and the Trainers both do it here."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import chain

from ..errors import DataError
from .splits import (
    FEWEST_TO_DIVIDE,
    HOLD_OUT_SEED,
    LabelsOf,
    Records,
    draw,
    hold_out,
    in_split,
    join,
    splits_of,
    without_overlap,
)
from .synonyms import TABLES, Synonyms, merge_synonyms, synonyms_of

logger = logging.getLogger(__name__)

SMALL_DATA = 10_000  # up to this many dialogues, a run ends by learning those that it held out


@dataclass(frozen=True)
class Splits:
    """A run's data. A Trainer that gets this as its `train_dataset` divides nothing itself."""

    train: Records
    dev: Records = ()
    test: Records = ()
    learnt_last: Records = ()  # the dev dialogues that were taken from small training data
    synonyms: Synonyms = field(default_factory=dict)
    copies: int = 0  # the training dialogues that were left out, as they are also in the evaluation data
    entity_rules: Synonyms = field(default_factory=dict)


def carried_by(*sources: object) -> Splits:
    """Return empty splits with the synonyms and the entity rules that these dialogues carry."""
    synonyms, rules = (merge_synonyms(synonyms_of(each, key) for each in sources) for key in TABLES)
    return Splits((), synonyms=synonyms, entity_rules=rules)


def separate_marked(sources: Sequence[Records]) -> list[Splits]:
    """Divide each source by its records' `split`. Data that is all of one split is meant for training."""
    marks = {split or "train" for source in sources for split in splits_of(source)}
    if len(marks) < 2:
        return [Splits(source) for source in sources]
    if "train" not in marks:
        raise DataError("The data has no train split, only dev and test. Give the dialogues to train on.")
    parts = [Splits(in_split(each, "train"), in_split(each, "dev"), in_split(each, "test")) for each in sources]
    logger.info("Kept %d dev and test dialogues out of training.", sum(len(p.dev) + len(p.test) for p in parts))
    return parts


def _hold_out(records: Records, share: float, most: int, labels_of: LabelsOf | None) -> tuple[Records, Records]:
    if not share or len(records) < FEWEST_TO_DIVIDE:
        return [], records
    if labels_of:
        return hold_out(records, share, most, labels_of)
    return draw(records, min(int(len(records) * share), most), HOLD_OUT_SEED)


def divide(
    sources: Sequence[Records],
    dev: Records | None = None,
    test: Records = (),
    *,
    dev_share: float = 0.1,
    dev_size: int = 200,
    labels_of: LabelsOf | None = None,
    by_source: bool = False,
) -> Splits:
    """Return the dialogues to train on, which hold no copy of any evaluation dialogue, and may therefore be none.

    Args:
        sources: The records of each file or corpus, of any splits.
        dev: The dev data. By default it is the records marked dev, or else `dev_share` of the training data.
        test: Further dialogues to keep out of training.
        dev_share: The share to hold out.
        dev_size: The most dev dialogues.
        labels_of: Gives a dialogue's classes, each of which keeps a training dialogue.
        by_source: With `labels_of`, each source gives dev data of its own, as each may label other things.
    """
    parts = separate_marked(sources)
    marked = [each for part in parts for each in (part.dev, part.test)]
    groups = [(join([part.train for part in parts]), join([part.dev for part in parts]))]
    if by_source and labels_of and dev is None:
        groups = [(part.train, [each for each in part.dev if any(True for _ in labels_of(each))]) for part in parts]
    train_parts, dev_parts, held_parts = [], [], []
    for rest, own in groups if dev is None else [(groups[0][0], dev)]:
        if dev is None and not own:
            own, rest = _hold_out(rest, dev_share, dev_size, labels_of)
            held_parts.append(own)
        train_parts.append(rest)
        dev_parts.append(draw(own, dev_size, HOLD_OUT_SEED)[0])
    train, held = join(train_parts), join(held_parts)
    if held:
        logger.info("The data has no dev split: held out %d dialogues.", len(held))
    unseen = without_overlap(train, chain(dev or (), held, test, *marked))
    if 0 < len(unseen) < len(train):
        logger.info("Left out %d training dialogues that also occur in the evaluation data.", len(train) - len(unseen))
    last = without_overlap(held, chain(test, *marked)) if held and len(train) + len(held) <= SMALL_DATA else ()
    copies = len(train) - len(unseen)
    return replace(carried_by(*sources), train=unseen, dev=join(dev_parts), test=test, learnt_last=last, copies=copies)
