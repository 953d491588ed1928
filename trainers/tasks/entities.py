"""Training for entities."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate

import numpy as np
import torch

from ...configuration.synonyms import synonym_key
from ...corpora.findings import short_list
from ...corpora.records import to_record
from ...dialogue import Entity, Message, Record
from ...errors import DataError
from ...evaluation.tasks.base import Answered
from ...evaluation.tasks.entities import Entities, EntitiesEvaluator, label_of
from ...inference.tagging import OUTSIDE, tags_of
from ...modeling_tod.kernels.token_loss import IGNORE
from ...tokenization.units import is_symbol, units_in, units_of
from ...tokenization.windows import Turn
from ..data.entity_values import fill_template, infer_template, invent_value
from ..data.examples import Batch, CheckedRecords, Predicted
from ..data.typos import add_typos
from .base import Item, TaskBatches, TrainingTask, turn_order

_MAX_OWN_VALUES, _MAX_SMALL_DATA = (
    200,
    2000,
)  # past these, a kind needs no made-up values, and the data no made-up texts
_SMALL_TALK_SHARE = 0.1


class EntitiesTraining(TrainingTask[Entities]):
    name = "entities"
    evaluator: EntitiesEvaluator

    def _mentions(self, records: Sequence[Record]) -> Iterator[tuple[Entity, str, str, Entities]]:
        """Yield each entity with its text, its turn's text and all entities of that turn."""
        for record in records:
            for turn, entities in self.evaluator.find_targets(record).items():
                content = record["messages"][turn]["content"]
                yield from ((each, content[each["start"] : each["end"]], content, entities) for each in entities)

    def stream_labels(self, record: Record) -> set[str]:
        """Return the kinds, and each spelling that stands for another value."""
        spellings = {f"{each['entity']}={text}" for each, text, *_ in self._mentions([record]) if text != each["value"]}
        return super().stream_labels(record) | spellings

    def learn_labels(self, records: Sequence[Record]) -> None:
        inside_words, shared, warn = [], [], self.evaluator.warn_once
        values: dict[tuple[str, str], Counter[str | None]] = defaultdict(Counter)  # None where the text is the value
        for each, text, content, entities in self._mentions(records):
            values[each["entity"], synonym_key(text)][None if each["value"] == text else each["value"]] += 1
            edges = {edge for unit in units_of(content) for edge in unit}
            inside_words += [repr(text)] * (not edges >= {each["start"], each["end"]})
            shared += [repr(text)] * (sum(other["start"] == each["start"] for other in entities) > 1)
            self.config.symbols_in_entities |= any(map(is_symbol, text))
        if not values and not self.config.labels:
            example = self.evaluator.example
            raise DataError(f"Every list of entities in the training data is empty. A valid record: {example}")
        if inside_words:
            named = short_list(inside_words)
            warn(f"Entities that begin or end in a word or a space are learnt as whole words: {named}.")
        if shared:
            warn(f"A span can have one kind, so only the first is learnt for {short_list(shared)}.")
        in_roles = {
            label_of(each): [each["entity"], each["role"]] for each, *_ in self._mentions(records) if each.get("role")
        }
        self.config.roles = (self.config.roles or {}) | in_roles or None
        self.task.add_labels(self.model, {label_of(each) for each, *_ in self._mentions(records)})
        synonyms: dict[str, dict[str, str]] = defaultdict(dict)
        for (kind, spelling), counted in values.items():
            if (value := counted.most_common(1)[0][0]) is not None:
                synonyms[kind][spelling] = value
        self.model.add_synonyms(self.trainer.splits.synonyms)
        self.model.add_synonyms(synonyms)

    def prepare_data(self, records: CheckedRecords) -> CheckedRecords:
        mentions, neighbours = defaultdict[str, list[str]](list), defaultdict[str, set[str]](set)
        for each, text, _, entities in self._mentions(records):
            mentions[each["entity"]].append(text)
            beside = (other for other in entities if 1 in (other["start"] - each["end"], each["start"] - other["end"]))
            neighbours[each["entity"]].update(other["entity"] for other in beside)
        self._texts = {kind: list(dict.fromkeys(own)) for kind, own in mentions.items()}
        few = [kind for kind, own in self._texts.items() if self.args.invent_probability and len(own) < _MAX_OWN_VALUES]
        self._templates = {kind: infer_template(mentions[kind][:1000]) for kind in few}
        # A name that stands beside another, as a first name does, must get no more words than it has.
        names = {kind for kind, template in self._templates.items() if template == "name"}
        self._templates |= {kind: "word" for kind in names if neighbours[kind] & names}
        if not few or len(records) > _MAX_SMALL_DATA:
            return records
        generator, values = np.random.default_rng(0), {text.lower() for own in self._texts.values() for text in own}
        texts = (fill_template("small_talk", generator) for _ in range(int(_SMALL_TALK_SHARE * len(records)) + 20))
        turns = ({"role": "user", "content": text, "entities": []} for text in texts if values.isdisjoint(text.split()))
        return CheckedRecords([*(to_record([each]) for each in turns), *records])

    def _other_value(self, kind: str, text: str, generator: np.random.Generator) -> str:
        """Perhaps replace an entity by another of the data or of its lookup, and then perhaps by a made-up one."""
        if kind in self._texts and generator.random() < self.args.swap_probability:
            listed = self.model.rules.lookups.get(kind)
            others = listed if listed and generator.random() < 0.5 else self._texts[kind]
            text = others[int(generator.integers(len(others)))]
        is_invented = kind in self._templates and generator.random() < self.args.invent_probability
        return invent_value(text, self._templates[kind], generator) if is_invented else text

    def augment(
        self, messages: list[Message], targets: Mapping[int, Entities], generator: np.random.Generator
    ) -> tuple[list[Message], Mapping[int, Entities]] | None:
        """Replace some entities by others of their kind, and add typos."""
        has_typos = self.draws_typos(messages, generator)
        if not (self.args.swap_probability or self.args.invent_probability or has_typos):
            return None
        changed, labels = list(messages), dict[int, Entities]()
        for turn, entities in targets.items():
            old, done, pieces, kept = messages[turn]["content"], 0, list[str](), list[Entity]()
            for each in entities:
                if each["start"] >= done:  # else it is a second kind for the same span
                    text = self._other_value(each["entity"], old[each["start"] : each["end"]], generator)
                    pieces += [old[done : each["start"]], text]
                    kept, done = [*kept, each], each["end"]
            pieces = add_typos([*pieces, old[done:]], generator) if has_typos else [*pieces, old[done:]]
            ends = list(accumulate(map(len, pieces)))
            spans = zip(kept, ends[::2], ends[1::2], pieces[1::2], strict=False)
            labels[turn] = [{**each, "start": start, "end": end, "value": text} for each, start, end, text in spans]
            changed[turn] = {**messages[turn], "content": "".join(pieces)}
        return changed, labels

    def _turns(self, items: Sequence[Item[Entities]]) -> list[Turn]:
        return [turn for item in items for turn in item.window.answered_turns]

    def encode_targets(self, items: Sequence[Item[Entities]], inputs: Batch) -> Batch:
        numbers, rows = {kind: number for number, kind in enumerate(self.processor.labels)}, []
        for turn, entities in zip(self._turns(items), (each for item in items for each in item.targets), strict=True):
            units = units_in(turn)
            rows.append(labels := np.tile([OUTSIDE, IGNORE], (len(units), 1)))
            for each in entities:
                own = (units[:, 1] > each["start"]) & (units[:, 0] < each["end"])
                if own.any() and (labels[own, 0] == OUTSIDE).all():
                    labels[own, 0], labels[own, 1] = tags_of(own.sum()), numbers.get(self.evaluator.label(each), IGNORE)
        return {"labels": torch.from_numpy(np.concatenate(rows))}

    def predictions(self, batches: TaskBatches[Entities], answered: Sequence[Answered[Entities]]) -> Predicted:
        """Return the `logits` and `labels` of every unit."""
        counts = [len(units_in(turn)) for items, _ in batches for turn in self._turns(items)]
        by_turn = (torch.cat([each[name] for _, each in batches]).split(counts) for name in ("logits", "labels"))
        logits, labels = (torch.cat([parts[row] for row in turn_order(batches)]) for parts in by_turn)
        return logits, labels
