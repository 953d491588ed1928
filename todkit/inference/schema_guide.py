"""A schema as the schema-guided head needs it: numbered, put in words, and laid out as arrays."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np

from ..configuration.ontology import Ontology
from ..configuration.schema import SCHEMA_EXAMPLE, Schema, Slot
from ..dialogue import in_words
from ..errors import UsageError
from ..tokenization.turns import TurnEncoder, pad_rows
from .backend import Arrays
from .mentions import Mentions

RULED_OUT, UNSAID, NAMED = -1, 0, 1  # what a turn says of a slot's service
_LONGEST_TEXT = 64  # tokens of a description or a value


class SchemaGuide:
    """In `ontology`, a slot that is copied from the text has no values."""

    def __init__(self, schema: Schema, max_value_length: int) -> None:
        self.schema = schema
        self.ontology = Ontology({name: slot.get("values", []) for name, slot in schema.items()})
        self.mentions = Mentions(self.ontology.indices, max_value_length)
        self.services = [slot.get("service", "") for slot in schema.values()]

    def text(self, number: int) -> str:
        """Return what the encoder reads of a slot."""
        name = self.ontology.slots[number]
        return ": ".join(filter(None, [in_words(name), self.schema[name]["description"]]))

    def asked(self, named: Collection[str]) -> list[int]:
        """For each slot, what it means that a turn names these services. Naming none of the schema's says nothing."""
        if not any(service in named for service in self.services if service):
            return [UNSAID] * len(self.services)
        return [NAMED if service in named else RULED_OUT if service else UNSAID for service in self.services]

    def encode(self, encoder: TurnEncoder, window: int, numbers: Sequence[int]) -> tuple[list[list[int]], Arrays]:
        """Return the token ids of these slots' descriptions and then of their values, and the fields of `Slots`."""
        if not self.schema:
            raise UsageError(f"The schema has no slots. Give some, as in schema={SCHEMA_EXAMPLE}")
        ontology = self.ontology
        values = dict.fromkeys(value for number in numbers for value in ontology.values[number])
        rows = {value: row for row, value in enumerate(values, len(numbers))}
        texts = [*map(self.text, numbers), *values]
        # The start of a long text is kept, as it holds the slot's name.
        ids = [
            encoder.dialogue_ids([{"role": "user", "content": text}])[: min(window, _LONGEST_TEXT)] for text in texts
        ]
        named, _ = pad_rows([[rows[value] for value in ontology.values[number]] for number in numbers], -1)
        return ids, {
            "slot_numbers": np.array(numbers),
            "value_rows": np.pad(named, ((0, 0), (0, max(ontology.sizes) - named.shape[1])), constant_values=-1),
            "value_of": self.mentions.value_of[list(numbers)],
            "copies": np.array([ontology.sizes[number] == 2 for number in numbers]),
            "services": np.array([self.services.index(self.services[number]) for number in numbers]),
        }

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
