"""The labels of state tracking as tensors, and the batches of the schema head."""

from collections.abc import Sequence
from copy import copy

import numpy as np
import torch
from torch import Tensor

from ...configuration.dst import TodBertDSTConfig
from ...configuration.ontology import DONTCARE, Ontology, spelling, value_key
from ...evaluation.tasks.state import State, StateLabel
from ...inference.mentions import UNKNOWN_TEXT, Mentions
from ...inference.schema_guide import RULED_OUT, UNSAID, SchemaGuide
from ...modeling_tod.backend import to_tensors
from ...modeling_tod.kernels.token_loss import IGNORE
from ...modeling_tod.layout import plan
from ...tokenization.turns import TurnEncoder, pad_rows
from ..data.examples import Batch
from .base import Item

_UNNAMED_SHARE = 0.25  # of training dialogues whose turns do not name their services, as a user's often will not


def value_numbers(ontology: Ontology, state: State, before: State) -> list[int]:
    """Return each slot's value as a number. Of several that are accepted, it is the one that the slot had already."""
    numbers = []
    for number, slot in enumerate(ontology.slots):
        values = state.get(slot)
        index = ontology.index(number, [*sorted(set(before.get(slot, ())) & set(values)), *values]) if values else 0
        numbers.append(IGNORE if index is None else index)
    return numbers


def label_rows(ontology: Ontology, labels: Sequence[StateLabel]) -> Tensor:
    """Return [2, turns, slots]: the labels and the previous labels of some turns."""
    now = [value_numbers(ontology, each.state, each.before) for each in labels]
    return torch.tensor([now, [value_numbers(ontology, each.before, each.state) for each in labels]])


def _asked(guide: SchemaGuide, item: Item[StateLabel]) -> Tensor:
    """Return [answers, slots]. Training leaves out the services that no turn of the dialogue names."""
    rows = torch.tensor([guide.asked(label.services) for label in item.targets])
    if not item.training:
        return rows
    unsaid = (rows == UNSAID) | (item.generator.random() < _UNNAMED_SHARE)
    return torch.where(unsaid, torch.tensor(guide.asked(item.targets[0].in_dialogue)).clamp(max=UNSAID), rows)


def _with_copied_values(ontology: Ontology, item: Item[StateLabel]) -> tuple[Ontology, list[dict[str, int]]]:
    """Number the window's true values of free slots too. The spellings that one label accepts share a number.

    Also return each slot's spellings that count as a right copy: "the 3rd" where label and text have it, and not "3rd".
    """
    numbered, text = copy(ontology), " ".join(turn.text for turn in item.window.turns).casefold()
    numbered.indices, copied = ([dict(each) for each in ontology.indices] for _ in range(2))
    free = {slot: place for place, slot in enumerate(ontology.slots) if len(ontology.indices[place]) == 2}
    for state in (state for label in item.targets for state in (label.before, label.state)):
        for slot, values in state.items():
            if slot in free and (values := [value for value in values if value != DONTCARE]):
                indices, keys = numbered.indices[free[slot]], [value_key(value) for value in values]
                number = next((indices[key] for key in keys if key in indices), max(indices.values()) + 1)
                for value, key in zip(values, keys, strict=True):
                    own = indices.setdefault(key, number)
                    copied[free[slot]].setdefault(spelling(value) if value.casefold() in text else key, own)
    return numbered, copied


def schema_batch(
    guide: SchemaGuide, encoder: TurnEncoder, config: TodBertDSTConfig, items: Sequence[Item[StateLabel]]
) -> Batch:
    """Ask each dialogue the slots of its own services. The head reads a free slot's values only for its loss."""
    asked = [_asked(guide, item) for item in items]
    numbers = (torch.cat(asked) != RULED_OUT).any(0).nonzero()[:, 0].tolist()
    labels, spans, tables = [], [], list[np.ndarray]()
    for item, own in zip(items, asked, strict=True):
        ontology, copied = _with_copied_values(guide.ontology, item)
        labels.append(label_rows(ontology, item.targets).masked_fill(own == RULED_OUT, IGNORE))
        # Each window numbers its own spellings, after those of the windows before it.
        mentions = Mentions([copied[number] for number in numbers], config.max_value_length)
        found = mentions.window_spans(item.window)
        spans.append(found + (found > UNKNOWN_TEXT) * sum(table.shape[1] for table in tables))
        tables.append(mentions.value_of)
    texts, slots = guide.encode(encoder, config.window, numbers)
    (ids, mask), (now, before) = map(torch.from_numpy, pad_rows(texts)), torch.cat(labels, 1)
    batch = to_tensors(slots | {"value_of": np.concatenate(tables, 1), "spans": pad_rows(spans)[0]})
    schema = {"schema_ids": ids, "schema_layout": plan(config, ids, mask, None, 0 * ids), "asked": torch.cat(asked)}
    return batch | schema | {"labels": now, "previous_labels": before}
