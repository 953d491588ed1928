"""A schema as the schema-guided head needs it: numbered, put in words, and laid out as tensors."""

from collections.abc import Collection, Mapping, Sequence
from typing import cast

import torch

from ..configuration.ontology import Ontology
from ..configuration.schema import EXAMPLE, Schema, Slot
from ..configuration.tasks import TodBertDSTConfig
from ..dialogue import in_words
from ..errors import UsageError
from ..tokenization.todbert import TodBertTokenizer
from .heads.mentions import Mentions
from .heads.schema import NAMED, RULED_OUT, UNSAID, SchemaInputs
from .layout import plan

_LONGEST_TEXT = 64  # tokens of a description or a value


class SchemaGuide:
    """In `ontology`, a slot that is copied from the text has no values."""

    def __init__(self, schema: Schema, config: TodBertDSTConfig) -> None:
        self.schema, self.config = schema, config
        self.ontology = Ontology({name: slot.get("values", []) for name, slot in schema.items()})
        self.mentions = Mentions(self.ontology.indices, config.max_value_length)
        self.services = [slot.get("service", "") for slot in schema.values()]

    def text(self, number: int) -> str:
        """What the encoder reads of a slot."""
        name = self.ontology.slots[number]
        return ": ".join(filter(None, [in_words(name), self.schema[name]["description"]]))

    def asked(self, named: Collection[str]) -> list[int]:
        """For each slot, what it means that a turn names these services. Naming none of the schema's says nothing."""
        if not any(service in named for service in self.services if service):
            return [UNSAID] * len(self.services)
        return [NAMED if service in named else RULED_OUT if service else UNSAID for service in self.services]

    def inputs(self, tokenizer: TodBertTokenizer, numbers: Sequence[int], texts: Sequence[str]) -> SchemaInputs:
        """For the slots with these numbers, which the encoder reads as `texts`. On the CPU."""
        if not self.schema:
            raise UsageError(f"The schema has no slots. Give some, as in schema={EXAMPLE}")
        ontology, most = self.ontology, max(self.ontology.sizes)
        values = dict.fromkeys(value for number in numbers for value in ontology.values[number])
        rows = {value: row for row, value in enumerate(values, len(texts))}
        # The start of a long text is kept, as it holds the slot's name.
        room = max(min(self.config.window, _LONGEST_TEXT) - 3, 0)
        opening = [tokenizer.cls_token_id, tokenizer.sys_token_id, tokenizer.usr_token_id]
        encoded = [torch.tensor([*opening, *each[:room]]) for each in tokenizer.encode_texts([*texts, *values])]
        ids = torch.nn.utils.rnn.pad_sequence(encoded, batch_first=True, padding_value=-1)
        ids, mask = ids.clamp(min=0), ids >= 0
        named = [[rows[value] for value in ontology.values[number]] for number in numbers]
        tensors = {
            "ids": ids,
            "numbers": torch.tensor(numbers),
            "value_rows": torch.tensor([each + [-1] * (most - len(each)) for each in named]),
            "value_of": torch.from_numpy(self.mentions.value_of[list(numbers)]),
            "copies": torch.tensor([ontology.sizes[number] == 2 for number in numbers]),
            "services": torch.tensor([self.services.index(self.services[number]) for number in numbers]),
        }
        return cast(SchemaInputs, {**plan(self.config, ids, mask), **tensors})

    def with_values(self, values: Mapping[str, list[str]]) -> Schema:
        """The schema with more values for its closed slots, and with the slots that it lacks."""
        schema = {name: slot.copy() for name, slot in self.schema.items()}
        for name, added in values.items():
            if "values" in (slot := schema.setdefault(name, Slot(description="", values=[]))):
                slot["values"] = [*slot["values"], *added]
            elif added:
                raise UsageError(
                    f"The slot {name!r} is copied from the text. To close it, give it values in the schema."
                )
        return schema
