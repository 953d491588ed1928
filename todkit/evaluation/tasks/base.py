"""The base of every task's evaluator, which scores answers from either backend."""

import logging
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, ClassVar, Generic, NamedTuple, TypeVar

from ...corpora.findings import short_list
from ...dialogue import Record
from ...errors import DataError
from ...inference.answers import Answer
from ...inference.predictor import DialogueState, Predictor
from ..reports.outcomes import Label, Review

if TYPE_CHECKING:
    from ...configuration.todbert import TodBertConfig

logger = logging.getLogger(__name__)

Target = TypeVar("Target")  # a turn's true label
Figure = TypeVar("Figure")  # a metric, or its interval


class Answered(NamedTuple, Generic[Target]):
    dialogue: int  # its number in the data
    turn: int
    text: str
    target: Target
    answer: Answer  # with its `raw` scores


def label_set(*names: str) -> frozenset[Label]:
    return frozenset(map(Label, names))


def confidence_of(probabilities: Mapping[str, float], wrong: set[str]) -> float | None:
    """Return the probability of an answer's surest wrong part, or if none is wrong, of its least sure."""
    if wrong:
        return max((probabilities[name] for name in wrong if name in probabilities), default=None)
    return min(probabilities.values(), default=None)


class Evaluator(Generic[Target]):
    """A task supplies `find_targets` and `metrics`, and for an error report `review`."""

    name: ClassVar[str]  # of its task
    needs: ClassVar[str]  # what the data must have
    example: ClassVar[str]  # a record that has it
    scores_turns_alone = True  # its metrics need only each turn's own answer

    def __init__(self, config: "TodBertConfig", without_closing_turn: bool = False) -> None:
        self.config, self.without_closing_turn = config, without_closing_turn
        self._warned, self.is_quiet = set[str](), False

    def find_targets(self, record: Record) -> Mapping[int, Target]:
        """Return the true label of each message that gets an answer."""
        raise NotImplementedError

    def label_names(self, target: Target) -> Iterable[str]:
        """Return the classes that a label belongs to, for drawing dialogues by class."""
        return ()

    def metrics(self, rows: Sequence[Answered[Target]], predictor: Predictor) -> dict[str, float]:
        raise NotImplementedError

    def review(self, rows: Sequence[Answered[Target]], predictor: Predictor) -> Review:
        return Review("label", [])

    def trials(self, metric: str, rows: Sequence[Answered[Target]]) -> int:
        """Return how many independent trials a percentage is of."""
        return len({row.dialogue for row in rows})

    def targets_of(self, record: Record) -> Mapping[int, Target]:
        """Return the targets to learn and to score."""
        if self.without_closing_turn and [each["role"] for each in record["messages"][-1:]] == ["assistant"]:
            record = {**record, "messages": record["messages"][:-1]}
        return self.find_targets(record)

    def labels_of(self, record: Record) -> set[str]:
        """Return a dialogue's classes. The empty name stands for having a label at all."""
        return {name for target in self.find_targets(record).values() for name in ("", *self.label_names(target))}

    def check_labels(self, records: Sequence[Record], name: str = "dialogues") -> None:
        if not any(map(self.find_targets, records)):
            raise DataError(f"None of the {len(records)} {name} has {self.needs}. A valid record: {self.example}")
        if not any(map(self.targets_of, records)):
            raise DataError("Only closing turns have a label, and without_closing_turn leaves those out.")

    def pair(self, records: Sequence[Record], answers: Mapping[int, Mapping[int, Answer]]) -> list[Answered[Target]]:
        """Put each target beside its answer. `answers` is keyed by dialogue and turn."""
        return [
            Answered(number, turn, records[number]["messages"][turn]["content"], target, answers[number][turn])
            for number in sorted(answers)
            for turn, target in sorted(self.targets_of(records[number]).items())
        ]

    def pair_states(self, records: Sequence[Record], states: Sequence[DialogueState]) -> list[Answered[Target]]:
        return self.pair(records, {number: each.answers.get(self.name, {}) for number, each in enumerate(states)})

    def answer(self, predictor: Predictor, records: Sequence[Record]) -> list[Answered[Target]]:
        """Answer the labelled turns of these records."""
        return self.pair_states(records, answer_records(predictor, records))

    def warn_once(self, message: str) -> None:
        if message not in self._warned and not self.is_quiet:
            self._warned.add(message)
            logger.warning("%s", message)

    def count_unknown(self, labels: Iterable[str], consequence: str = "count as errors") -> int:
        """Name the labels of evaluation data that the model lacks, and return how often they occur."""
        if counts := Counter(labels):
            named = short_list(f"{label!r} ({count})" for label, count in counts.most_common())
            self.warn_once(f"Labels that the model does not know {consequence}: {named}.")
        return counts.total()


def answer_records(predictor: Predictor, records: Iterable[Record], batch_size: int = 32) -> list[DialogueState]:
    """Answer every turn of each record, with the raw scores."""
    options = predictor.prepare({"every_turn": True}, raw=True)
    steps = [predictor.plan(DialogueState(), record["messages"], options) for record in records]
    return predictor.advance(steps, options, max_rows=batch_size)


def join_metrics(by_task: Mapping[str, Mapping[str, Figure]], is_multitask: bool) -> dict[str, Figure]:
    """Join the tasks' metrics. A multi-task model's start with their task's name, as in `intent_accuracy`."""
    return {f"{task}_" * is_multitask + name: each for task, own in by_task.items() for name, each in own.items()}
