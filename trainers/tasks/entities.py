"""Training for entities."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import torch
from transformers import PreTrainedConfig

from ...configuration.synonyms import synonym_key
from ...corpora.entities import entities_of
from ...corpora.findings import short_list
from ...dialogue import Entity, Message, Record
from ...errors import DataError
from ...evaluation.entities import Span, entity_metrics
from ...modeling_tod.entities import tagged_turns
from ...modeling_tod.heads.tagger import OUTSIDE, roles_of
from ...modeling_tod.kernels.token_loss import IGNORE
from ...tokenization.units import is_symbol, units_in, units_of
from ..data.examples import Batch, CheckedRecords
from ..data.loaders import Evaluated
from ..data.swapping import with_other_entities
from ..data.task_examples import Item, TaskExamples
from ..evaluating import Predicted
from .task import TaskTrainer, turn_order

Entities = list[Entity]


def spans_of(entities: Iterable[Entity]) -> set[Span]:
    return {(each["entity"], each["start"], each["end"]) for each in entities}


class TodBertEntityTrainer(TaskTrainer[Entities]):
    """Trains `TodBertForEntities`, which gains the data's kinds of entity and its synonyms. Reports span F1."""

    model_type = "todbert_entities"
    needs = '"entities" on a user turn'
    example = (
        '{"messages": [{"role": "user", "content": "A taxi to Leeds.", '
        '"entities": [{"entity": "city", "start": 10, "end": 15}]}]}'
    )
    dev_size = 2000

    @staticmethod
    def targets_of(record: Record, config: PreTrainedConfig) -> dict[int, Entities]:
        said = ((index, entities_of(each)) for index, each in enumerate(record["messages"]) if each["role"] == "user")
        return {index: entities for index, entities in said if entities is not None}

    @staticmethod
    def label_names(target: Entities) -> Iterable[str]:
        return [each["entity"] for each in target]

    def stream_labels(self, record: Record) -> set[str]:
        """The kinds, and each spelling that stands for another value."""
        spellings = {
            f"{each['entity']}={text}"
            for turn, entities in self.targets_of(record, self.model.config).items()
            for each in entities
            if (text := record["messages"][turn]["content"][each["start"] : each["end"]]) != each["value"]
        }
        return super().stream_labels(record) | spellings

    def learn_labels(self, dialogues: CheckedRecords) -> CheckedRecords:
        config, inside_words, shared = self.model.config, [], []
        texts: dict[str, list[str]] = defaultdict(list)
        values: dict[tuple[str, str], Counter[str | None]] = defaultdict(Counter)  # None where the text is the value
        for record in dialogues:
            for turn, entities in self.targets_of(record, config).items():
                content = record["messages"][turn]["content"]
                edges = {edge for unit in units_of(content) for edge in unit} if entities else set()
                for each in entities:
                    kind, text = each["entity"], content[each["start"] : each["end"]]
                    texts[kind].append(text)
                    values[kind, synonym_key(text)][None if each["value"] == text else each["value"]] += 1
                    inside_words += [repr(text)] * (not edges >= {each["start"], each["end"]})
                    shared += [repr(text)] * (sum(other["start"] == each["start"] for other in entities) > 1)
        if not texts and not config.labels:
            raise DataError(f"Every list of entities in the training data is empty. A valid record: {self.example}")
        if inside_words:
            named = short_list(inside_words)
            self._say_once(f"Entities that begin or end in a word or a space are learnt as whole words: {named}.")
        if shared:
            self._say_once(f"A span can have one kind, so only the first is learnt for {short_list(shared)}.")
        self.model.add_labels(texts)
        config.symbols_in_entities |= any(map(is_symbol, {each for own in texts.values() for each in "".join(own)}))
        self._texts = {kind: list(dict.fromkeys(each)) for kind, each in texts.items()}
        synonyms: dict[str, dict[str, str]] = defaultdict(dict)
        for (kind, spelling), counted in values.items():
            if (value := counted.most_common(1)[0][0]) is not None:
                synonyms[kind][spelling] = value
        self.model.add_synonyms(self.splits.synonyms)
        self.model.add_synonyms(synonyms)
        return dialogues

    def varied(
        self, messages: list[Message], targets: Mapping[int, Entities], generator: np.random.Generator
    ) -> tuple[list[Message], Mapping[int, Entities]]:
        return with_other_entities(messages, targets, self._texts, self.args.swap_probability, generator)

    def encode_targets(self, items: Sequence[Item[Entities]], inputs: Batch, training: bool) -> Batch:
        numbers, rows = {kind: number for number, kind in enumerate(self.model.labels)}, []
        targets = (entities for item in items for entities in item.targets)
        for (*_, turn), entities in zip(tagged_turns([item.window for item in items]), targets, strict=True):
            units = units_in(turn)
            rows.append(labels := np.tile([OUTSIDE, IGNORE], (len(units), 1)))
            for each in entities:
                own = (units[:, 1] > each["start"]) & (units[:, 0] < each["end"])
                if own.any() and (labels[own, 0] == OUTSIDE).all():
                    labels[own, 0], labels[own, 1] = roles_of(own.sum()), numbers.get(each["entity"], IGNORE)
        return {"labels": torch.from_numpy(np.concatenate(rows))}

    def predictions(self, examples: TaskExamples[Entities], evaluated: Evaluated[Item[Entities]]) -> Predicted:
        """The `logits` and `labels` of every unit."""
        logits, labels = [], []
        for batch, outputs in evaluated:
            counts = [len(units_in(turn)) for *_, turn in tagged_turns([item.window for item in batch.examples])]
            logits += outputs["logits"].split(counts)
            labels += batch["labels"].split(counts)
        order = turn_order(evaluated)
        return torch.cat([logits[row] for row in order]), torch.cat([labels[row] for row in order])

    def score(self, evaluated: Evaluated[Item[Entities]]) -> dict[str, float]:
        turns = [(spans_of(true), spans_of(answer["entities"])) for true, answer in self.targets_and_answers(evaluated)]
        unknown = (kind for true, _ in turns for kind, _, _ in sorted(true) if kind not in self.model.labels)
        return entity_metrics(turns) | {"unknown_labels": self.report_unknown(unknown)}
