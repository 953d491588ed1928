"""From scenes to the arguments of a multi-task model."""

from collections.abc import Sequence
from dataclasses import replace
from typing import cast

import numpy as np
import torch

import todkit
from todkit.configuration.schema import tidy_schema
from todkit.corpora.records import Record
from todkit.dialogue import in_words
from todkit.evaluation.tasks.state import StateEvaluator
from todkit.inference.schema_guide import SchemaGuide
from todkit.modeling_tod.backend import to_tensors
from todkit.tokenization.turns import TurnEncoder
from todkit.tokenization.windows import Window, cut_windows
from todkit.trainers.data.examples import Batch
from todkit.trainers.tasks.base import Item
from todkit.trainers.tasks.state_batches import schema_batch

from .scenes import Scene, to_messages


class _Guide(SchemaGuide):
    """The slots of several scenes, whose keys keep them apart and which the encoder therefore does not read."""

    def __init__(self, scenes: Sequence[Scene], max_value_length: int) -> None:
        self.slots = {f"{n}/{key}": slot for n, scene in enumerate(scenes) for key, slot in scene.slots.items()}
        schema = {
            key: {"values": slot.values, "service": f"{key.partition('/')[0]}/{slot.service}"}
            for key, slot in self.slots.items()
        }
        super().__init__(tidy_schema(schema), max_value_length)

    def text(self, number: int) -> str:
        slot = self.slots[self.ontology.slots[number]]
        return ": ".join(filter(None, [in_words(slot.name), slot.description]))


def collate(
    model: todkit.TodBertForMultiTask, encoder: TurnEncoder, scenes: Sequence[Scene], generator: np.random.Generator
) -> Batch:
    """Build one pass of the encoder, for the tracker and for the acts of the system turns that have any."""
    tracker, tagger = model.processors["dst"], model.processors["acts"]
    guide, evaluator = _Guide(scenes, tracker.config.max_value_length), StateEvaluator(tracker.config)
    items, tagged, acts = [], list[Window](), list[list[bool]]()
    for number, scene in enumerate(scenes):
        services = frozenset(f"{number}/{slot.service}" for slot in scene.slots.values())
        for dialogue in scene.dialogues:
            messages = to_messages(dialogue, f"{number}/")
            labels = evaluator.find_targets(cast(Record, {"messages": messages}))
            turns = encoder.encode_turns(messages, split_words=True)
            for window in cut_windows(turns, range(len(messages)), model.config.window, True, encoder.cls_token_id):
                if users := [turn for turn in window.answered if turn in labels]:
                    own = [labels[turn]._replace(in_dialogue=services) for turn in users]
                    items.append(Item(number, replace(window, answered=users), own, generator, True))
                if systems := [turn for turn in window.answered if messages[turn].get("acts")]:
                    tagged.append(replace(window, answered=systems))
                    acts += [[act in messages[turn]["acts"] for act in tagger.labels] for turn in systems]
    rows = to_tensors(tagger.encode([item.window for item in items], {}))  # ids and masks, and no spans
    states = rows | schema_batch(guide, encoder, tracker.config, items)
    tags = to_tensors(tagger.encode(tagged, {})) | {"labels": torch.tensor(acts, dtype=torch.float)}
    return model.join_batches({"dst": states, "acts": tags})
