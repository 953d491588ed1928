"""Text handling for dialogue state tracking."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple, cast

import numpy as np

from ...configuration.ontology import NONE, Ontology, tidy_ontology, value_key
from ...configuration.schema import tidy_schema
from ...dialogue import Json
from ...errors import UsageError
from ...tokenization.turns import pad_rows
from ...tokenization.windows import Turn, Window
from ..answers import Answer
from ..backend import Arrays, log_softmax, unit_length
from ..beliefs import UNSET, Candidate, update_belief
from ..mentions import Mentions
from ..schema_guide import SchemaGuide
from .base import Beliefs, Options, Processor

if TYPE_CHECKING:
    from ...configuration.dst import TodBertDSTConfig
    from ..predictor import Predictor

_KEPT_SCHEMAS = 16
Writes = dict[str, tuple[float, list[Candidate]]]  # each slot that a turn may write: its gate, and its likeliest values


class EncodedSchema(NamedTuple):
    guide: SchemaGuide
    inputs: Arrays


class StateProcessor(Processor[Writes]):
    name = "dst"
    options = ("details", "schema")
    reads_whole_turns = True

    def __init__(self, config: TodBertDSTConfig) -> None:
        super().__init__(config)
        self.is_tracker, self.reads_schemas = config.head != "cosine", config.head == "schema"
        self.splits_words = self.reads_schemas or (self.is_tracker and config.scorer == "spans")
        self.encoded_schemas: dict[str, EncodedSchema] = {}  # the model empties this when its weights change
        if self.reads_schemas:
            self.set_schema(config.schema or {})
        else:
            self.set_ontology(config.ontology or {})

    def set_ontology(self, ontology: dict[str, list[str]]) -> None:
        self.config.ontology, self.ontology = ontology, Ontology(ontology)
        self.mentions = Mentions(self.ontology.indices, self.config.max_value_length)

    def set_schema(self, schema: object) -> None:
        self.guide, self.encoded_schemas = self._guide_for(schema), {}
        self.config.schema, self.ontology = self.guide.schema or None, self.guide.ontology

    def _guide_for(self, schema: object) -> SchemaGuide:
        if not self.reads_schemas:
            raise UsageError(
                f'This model has head="{self.config.head}", which knows only the slots that it was trained on. '
                "`todkit train dst --head schema` makes one that reads a schema."
            )
        return SchemaGuide(tidy_schema(schema), self.config.max_value_length)

    def knows(self, slot: str, values: Sequence[str]) -> bool:
        """Tell whether a slot is the model's, and lists one of these values or is a schema's free slot."""
        if slot not in (ontology := self.ontology).slots:
            return False
        number = ontology.slots.index(slot)
        return (self.reads_schemas and ontology.sizes[number] == 2) or ontology.index(number, values) is not None

    def add_values(self, values: Mapping[str, Json], predictor: Predictor, new_slots: bool = False) -> None:
        before, backend = self.ontology, predictor.backend
        if not new_slots and (unknown := tidy_ontology(values).keys() - set(before.slots)):
            remedy = "belongs in its schema" if self.reads_schemas else "needs training"
            raise UsageError(
                f"The model has no slot {min(unknown)!r}, and a new slot {remedy}. Its slots: "
                f"{', '.join(before.slots[:40])}{', ...' * (len(before.slots) > 40)}."
            )
        if self.reads_schemas:
            self.set_schema(self.guide.with_values(tidy_ontology(values)))
            return
        if (joined := tidy_ontology(self.config.ontology, values)) == self.config.ontology:
            return
        if self.is_tracker and self.config.scorer == "attention":
            raise UsageError('A tracker with scorer="attention" takes no new values. Train a new tracker from it.')
        stored = np.split(backend.get_table(self.name, "value_vectors"), np.cumsum(before.sizes, dtype=int))
        known, after, parts = dict(zip(before.slots, stored, strict=False)), Ontology(joined), []
        for slot, texts in zip(after.slots, after.values, strict=True):
            parts.append(known.get(slot, stored[-1][:0]))
            if new := texts[len(parts[-1]) :]:
                parts.append(unit_length(predictor.embed_texts(new)))
        self.set_ontology(joined)
        backend.set_tables(self.name, {"value_vectors": np.concatenate(parts), **self.mentions.tables(after)})

    def prepare(self, options: Options, predictor: Predictor) -> Options:
        if (schema := options.get("schema")) is None and not self.reads_schemas:
            return {}
        if (encoded := self.encoded_schemas.get(key := repr((predictor.backend.tolerance, schema)))) is None:
            guide = self.guide if schema is None else self._guide_for(schema)
            ids, inputs = guide.encode(predictor.encoder, self.config.window, range(len(guide.schema)))
            encoded = EncodedSchema(guide, inputs | {"schema_vectors": predictor.embed(ids)})
            # A new dictionary, as other threads may be reading the old one.
            self.encoded_schemas = dict([*self.encoded_schemas.items(), (key, encoded)][-_KEPT_SCHEMAS:])
        return {"schema": encoded}

    def needs_every_turn(self, options: Options) -> bool:
        return self.is_tracker or bool(options.get("details"))

    def encode(self, rows: Sequence[Window], options: Options) -> Arrays:
        inputs, schema = super().encode(rows, options), cast(EncodedSchema | None, options.get("schema"))
        if schema:
            asked = [schema.guide.asked(turn.services) for row in rows for turn in row.answered_turns]
            inputs |= schema.inputs | {"asked": np.array(asked)}
        if schema or self.config.head == "tracker":
            inputs["spans"], _ = pad_rows(
                [(schema.guide if schema else self).mentions.window_spans(row) for row in rows]
            )
        return inputs

    def decode(self, outputs: Arrays, rows: Sequence[Window], options: Options) -> list[Writes]:
        schema = cast(EncodedSchema | None, options.get("schema"))
        slots = schema.guide if schema else self.guide if self.reads_schemas else self
        ontology, mentions = slots.ontology, slots.mentions
        if not self.is_tracker:
            return [
                {
                    slot: (1.0, [(values[scores.argmax()], float(scores.max()), None)])
                    for slot, values, scores in zip(ontology.slots, ontology.values, turn, strict=True)
                }
                for turn in np.exp(log_softmax(outputs["logits"]))
            ]
        owners, most, pairs = (
            [row for row in rows for _ in row.answered],
            max(ontology.sizes),
            outputs["gates"].nonzero(),
        )
        columns = (*pairs, *(outputs[name][pairs] for name in ("gates", "choices", "probabilities", "sources")))
        writes: list[Writes] = [{} for _ in owners]
        for turn, slot, gate, *choices in zip(*(each.tolist() for each in columns), strict=True):
            candidates: list[Candidate] = []
            for choice, share, source in zip(*choices, strict=True):
                if share:
                    place = mentions.place(owners[turn], source) if source else None
                    text = mentions.text(owners[turn], source) if choice >= most else ""
                    number = choice if choice < most else ontology.indices[slot].get(value_key(text))
                    candidates.append((text if number is None else ontology.values[slot][number], share, place))
            writes[turn][ontology.slots[slot]] = (gate, candidates)
        return writes

    def answer(self, turn: Turn, results: Sequence[Writes], beliefs: Beliefs, options: Options) -> Answer:
        for chunk, writes in enumerate(results):
            for slot, (gate, candidates) in writes.items():
                # The paper's head names every slot in each chunk. Its "none" must not undo an earlier chunk's value.
                if self.is_tracker or not chunk or candidates[0][0] != NONE:
                    beliefs[slot] = update_belief(beliefs.get(slot, UNSET), turn.index, gate, candidates)
        return self._describe(beliefs, options)

    def _describe(self, beliefs: Beliefs, options: Options) -> Answer:
        held = {slot: beliefs[slot] for slot in sorted(beliefs) if beliefs[slot].value != NONE}
        answer = Answer(state={slot: belief.value for slot, belief in held.items()})
        if options.get("details"):
            answer["slots"] = {slot: belief.details() for slot, belief in held.items()}
            if schema := cast(EncodedSchema | None, options.get("schema")):
                answer["unset"] = [slot for slot in schema.guide.schema if slot not in held]
        if options.get("raw"):
            answer["raw"] = {slot: each.probabilities[each.value] for slot, each in beliefs.items()}
        return answer

    def empty_answer(self, options: Options) -> Answer:
        return self._describe({}, options)
