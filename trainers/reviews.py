"""For each task, what an evaluation gives its report: every labelled turn's answer beside its label.

A job names its function as `review`. The report itself knows no task.
"""

from collections.abc import Iterator, Mapping
from itertools import groupby

import numpy as np
import torch

from ..configuration.ontology import value_key
from ..dialogue import Entity
from ..evaluation.ranking import CANDIDATES
from ..evaluation.reports.outcomes import Cutoff, Label, Outcome, Review
from ..evaluation.state import is_right
from ..modeling_tod.answers import Memory
from .data.examples import Examples
from .data.loaders import EVALUATION_SEED, Evaluated
from .data.states import State, Step
from .data.task_examples import Item, Target
from .dialogue_trainer import DialogueTrainer
from .ranking import VECTORS
from .tasks.entities import spans_of
from .tasks.task import TaskTrainer, in_order, turn_order


class KeepsEvaluation(DialogueTrainer):
    """Mixed into a job's Trainer, it keeps the last evaluation's outputs, so a report needs no second pass."""

    examples: Examples
    evaluated: Evaluated

    def job_metrics(self, examples: Examples, losses: dict[str, float], evaluated: Evaluated) -> dict[str, float]:
        self.examples, self.evaluated = examples, evaluated
        return super().job_metrics(examples, losses, evaluated)


def answered(evaluated: Evaluated[Item[Target]]) -> list[tuple[int, int, Target]]:
    """The dialogue's number, the turn and the label of each row of outputs, in the order of the data."""
    items = (item for batch, _ in evaluated for item in batch.examples)
    rows = [(item.dialogue, *pair) for item in items for pair in zip(item.window.answered, item.targets, strict=True)]
    return [rows[row] for row in turn_order(evaluated)]


def _labels(*names: str) -> frozenset[Label]:
    return frozenset(map(Label, names))


def review_intents(trainer: TaskTrainer[str], evaluated: Evaluated[Item[str]]) -> Review:
    config, names, rows = trainer.model.config, trainer.model.labels, answered(evaluated)
    outcomes = []
    for (dialogue, turn, true), (_, answer) in zip(rows, trainer.targets_and_answers(evaluated), strict=True):
        said = str(answer["intent"])
        disputes = true in names and config.oos_label not in (true, said)  # those errors are the threshold's
        outcomes.append(Outcome(dialogue, turn, _labels(true), _labels(said), answer["score"], disputes))

    logits, truths = in_order(evaluated, "logits").float(), np.array([true for _, _, true in rows])
    is_oos, has_cosines = torch.tensor([name == config.oos_label for name in names]), config.head == "prototypes"
    scores = logits * config.temperature if has_cosines else logits.softmax(-1)
    best, numbers = (part.numpy() for part in scores.masked_fill(is_oos, -torch.inf).max(-1))
    # A prototype head has its threshold in the out-of-scope column.
    current = round(float(scores[0, is_oos]), 6) if has_cosines and is_oos.any() else None
    is_outside = truths == config.oos_label
    return Review(
        "intent", outcomes, Cutoff(best, (np.array(names)[numbers] == truths) & ~is_outside, is_outside, current)
    )


def review_acts(trainer: TaskTrainer[list[str]], evaluated: Evaluated[Item[list[str]]]) -> Review:
    """The confidence of an error is that of its surest wrong act, given or withheld."""
    names, outcomes = trainer.model.labels, []
    columns = answered(evaluated), trainer.targets_and_answers(evaluated), in_order(evaluated, "logits").sigmoid()
    for (dialogue, turn, true), (_, answer), chances in zip(*columns, strict=True):
        said = answer["acts"]
        sure = {act: each if act in said else 1 - each for act, each in zip(names, chances.tolist(), strict=True)}
        confidence = _confidence(sure, set(true) ^ set(said))
        outcomes.append(Outcome(dialogue, turn, _labels(*true), _labels(*said), confidence, set(true) <= sure.keys()))
    return Review("act", outcomes)


def _confidence(sure: Mapping[str, float], wrong: set[str]) -> float | None:
    """Of an answer with several parts: that of its surest wrong part, or if none is wrong, of its least sure."""
    if wrong:
        return max((sure[name] for name in wrong if name in sure), default=None)
    return min(sure.values(), default=None)


def review_entities(trainer: TaskTrainer[list[Entity]], evaluated: Evaluated[Item[list[Entity]]]) -> Review:
    """A label is a kind with its text. Where a turn has those twice, the span's start tells them apart."""
    texts = {
        (item.dialogue, turn.index): turn.text
        for batch, _ in evaluated
        for item in batch.examples
        for turn in item.window.turns
    }
    names, outcomes = set(trainer.model.labels), []
    answers = trainer.targets_and_answers(evaluated)
    for (dialogue, turn, true), (_, answer) in zip(answered(evaluated), answers, strict=True):
        gold, scores = spans_of(true), {min(spans_of([each])): each["score"] for each in answer["entities"]}
        labels = {span: Label(span[0], texts[dialogue, turn][span[1] : span[2]]) for span in gold | scores.keys()}
        for span, label in [each for each in labels.items() if list(labels.values()).count(each[1]) > 1]:
            labels[span] = Label(label.name, f"{label.value} (at {span[1]})")
        wrong = [score for span, score in scores.items() if span not in gold]
        confidence = min(scores.values(), default=None) if gold == scores.keys() else max(wrong, default=None)
        true_labels, predicted = (frozenset(labels[span] for span in spans) for spans in (gold, scores))
        outcomes.append(
            Outcome(dialogue, turn, true_labels, predicted, confidence, {each[0] for each in gold} <= names)
        )
    return Review("entity", outcomes)


def _true_state(true: State, said: Mapping[str, str]) -> Iterator[Label]:
    """A slot that the model has right takes the model's spelling."""
    for slot, values in true.items():
        yield Label(slot, said[slot] if slot in said and is_right(said[slot], values, value_key) else "|".join(values))


def review_states(trainer: TaskTrainer[Step], evaluated: Evaluated[Item[Step]]) -> Review:
    model, order, outcomes = trainer.model, turn_order(evaluated), []
    read = (model.read(outputs, [item.window for item in batch.examples]) for batch, outputs in evaluated)
    readings, slots = [reading for batch in read for reading in batch], model.ontology.slots
    for _, rows in groupby(enumerate(answered(evaluated)), key=lambda row: row[1][0]):
        memory: Memory = {}
        earlier: frozenset[Label] = frozenset()
        for row, (dialogue, turn, step) in rows:
            said = model.conclude(readings[order[row]], memory)["state"]
            if not step.is_labelled:
                continue
            sure = {slot: belief.chances[belief.value] for slot, belief in memory.items()}
            true, predicted = frozenset(_true_state(step.state, said)), frozenset(Label(*each) for each in said.items())
            errors = true ^ predicted
            confidence = _confidence(sure, {label.name for label in errors - earlier or errors})
            disputes = all(slot in slots for slot in step.state)
            outcomes.append(Outcome(dialogue, turn, true, predicted, confidence, disputes, errors & earlier))
            earlier = errors
    return Review("slot", outcomes)


def review_responses(trainer: TaskTrainer[str], evaluated: Evaluated[Item[str]]) -> Review:
    """Each context chooses among its own reply and 99 others, as in one of the draws that `1_of_100` averages."""
    config, rows, outcomes = trainer.model.config, answered(evaluated), []
    contexts, responses = (in_order(evaluated, name).float() for name in VECTORS)
    order, size = np.random.default_rng(EVALUATION_SEED).permutation(len(rows)), min(CANDIDATES, len(rows))
    for start in range(0, len(rows), size):
        replies = {rows[row][2]: row for row in order.take(range(start, start + size), mode="wrap")}
        own, texts = order[start : start + size], list(replies)
        scores = contexts[own] @ responses[list(replies.values())].T
        chances = (scores / config.temperature if config.similarity == "cosine" else scores).softmax(-1)
        for row, chance, best in zip(own, *(part.tolist() for part in chances.max(-1)), strict=True):
            dialogue, turn, true = rows[row]  # many replies can fit, so another choice casts no doubt on this one
            outcomes.append(Outcome(dialogue, turn, _labels(true), _labels(texts[best]), chance, disputes=False))
    return Review("reply", sorted(outcomes, key=lambda each: (each.dialogue, each.turn)))
