"""Batches for the schema head: each dialogue is asked the slots of its own services."""

from collections.abc import Sequence
from copy import copy
from typing import cast

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from ...configuration.ontology import DONTCARE, Ontology, spelling, value_key
from ...modeling_tod.heads.mentions import UNKNOWN_TEXT, Mentions
from ...modeling_tod.heads.schema import RULED_OUT, UNSAID
from ...modeling_tod.kernels.token_loss import IGNORE
from ...modeling_tod.schema_guide import SchemaGuide
from ...tokenization.todbert import TodBertTokenizer
from .examples import Batch
from .states import Step, label_rows
from .task_examples import Item

_UNTOLD = 0.25  # the share of training dialogues whose turns do not name their services, as a user's often will not


def _asked(guide: SchemaGuide, item: Item[Step]) -> Tensor:
    """[answers, slots]. Training leaves out the services that no turn of the dialogue names."""
    rows = torch.tensor([guide.asked(step.services) for step in item.targets])
    if not item.training:
        return rows
    unsaid = (rows == UNSAID) | (item.generator.random() < _UNTOLD)
    return torch.where(unsaid, torch.tensor(guide.asked(item.targets[0].in_dialogue)).clamp(max=UNSAID), rows)


def _with_copied_values(ontology: Ontology, item: Item[Step]) -> tuple[Ontology, list[dict[str, int]]]:
    """Numbers the window's true values of free slots too. The spellings that one label accepts share a number.

    Also gives each slot's spellings that count as a right copy: "the 3rd" where label and text have it, and not "3rd".
    """
    numbered, text = copy(ontology), " ".join(turn.text for turn in item.window.turns).casefold()
    numbered.indices, copied = ([dict(each) for each in ontology.indices] for _ in range(2))
    free = {slot: place for place, slot in enumerate(ontology.slots) if len(ontology.indices[place]) == 2}
    for state in (state for step in item.targets for state in (step.before, step.state)):
        for slot, values in state.items():
            if slot in free and (values := [value for value in values if value != DONTCARE]):
                indices, keys = numbered.indices[free[slot]], [value_key(value) for value in values]
                number = next((indices[key] for key in keys if key in indices), max(indices.values()) + 1)
                for value, key in zip(values, keys, strict=True):
                    own = indices.setdefault(key, number)
                    copied[free[slot]].setdefault(spelling(value) if value.casefold() in text else key, own)
    return numbered, copied


def schema_batch(guide: SchemaGuide, tokenizer: TodBertTokenizer, items: Sequence[Item[Step]]) -> Batch:
    """The labels, `spans` and `schema` of a batch. The head reads a free slot's values only for its loss."""
    asked = [_asked(guide, item) for item in items]
    numbers = (torch.cat(asked) != RULED_OUT).any(0).nonzero()[:, 0].tolist()
    labels, spans, tables = [], [], list[np.ndarray]()
    for item, own in zip(items, asked, strict=True):
        ontology, copied = _with_copied_values(guide.ontology, item)
        labels.append(torch.tensor(label_rows(ontology, item.targets)).masked_fill(own == RULED_OUT, IGNORE))
        # Each window numbers its own spellings, after those of the windows before it.
        mentions = Mentions([copied[number] for number in numbers], guide.config.max_value_length)
        found = mentions.window_spans(item.window)
        spans.append(found + (found > UNKNOWN_TEXT) * sum(table.shape[1] for table in tables))
        tables.append(mentions.value_of)
    schema = guide.inputs(tokenizer, numbers, [guide.text(number) for number in numbers])
    schema["value_of"], schema["asked"] = torch.from_numpy(np.concatenate(tables, 1)), torch.cat(asked)
    now, before = torch.cat(labels, 1)
    padded = pad_sequence(spans, batch_first=True)
    return {"labels": now, "previous_labels": before, "spans": padded, "schema": cast(Tensor, schema)}
