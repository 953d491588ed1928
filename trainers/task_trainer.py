"""The one Trainer of TOD-BERT's tasks, and its public name for each model."""

import logging
import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from copy import deepcopy
from typing import ClassVar, cast

from torch import nn

from ..corpora.division import Splits, divide
from ..corpora.findings import short_list
from ..corpora.splits import Records
from ..corpora.summary import lookalikes
from ..dialogue import Json, Record
from ..errors import DataError, UsageError
from ..evaluation.intervals import intervals
from ..evaluation.tasks.base import Answered, join_metrics
from ..jobs import JOBS
from .arguments import TodBertTaskArguments
from .data.examples import (
    Batch,
    CheckedRecords,
    Dialogues,
    Evaluated,
    Predicted,
    checked_records,
    in_memory,
    is_stream,
    warn_of_unknown_text,
)
from .data.loaders import EVALUATION_SEED
from .data.multitask_examples import MultiTaskExamples, by_task
from .data.task_examples import TaskExamples
from .dialogue_trainer import DialogueTrainer
from .lora import is_peft_wrapped, plain_model
from .parameter_groups import frozen
from .tasks.acts import ActsTraining
from .tasks.base import TaskBatches, TrainingTask
from .tasks.entity_rules import learn_rules
from .tasks.intent import IntentTraining
from .tasks.selection import choose_tasks, label_finder

logger = logging.getLogger(__name__)

_MAX_EPOCHS = 50  # that `min_steps` can ask for
AnyExamples = TaskExamples | MultiTaskExamples


class TaskTrainer(DialogueTrainer[AnyExamples]):
    """Fine-tunes a model's tasks on raw dialogues, whose labels it adds to the model."""

    arguments_class = TodBertTaskArguments
    job: ClassVar[str]

    def __init__(self, *args: object, candidates: Sequence[str] | None = None, **options: object) -> None:
        self.candidates, self.is_multitask = candidates, JOBS[self.job].has_heads
        self.taught: list[TrainingTask] = []  # the tasks that the training data has labels for
        self.answered: dict[str, list[Answered]] = {}  # each task's answers in the last evaluation
        self._tasks: dict[str, TrainingTask] = {}
        super().__init__(*args, **options)  # type: ignore[arg-type]

    def check_model(self) -> None:
        model_type = JOBS[self.job].model_type
        if self.model.config.model_type != model_type or not hasattr(self.processing_class, "dialogue_ids"):
            raise UsageError(
                f"{type(self).__name__} needs a model of type {model_type}, and a TodBertTokenizer as "
                f"processing_class. It got a {type(self.model).__name__}."
            )
        if self.is_multitask and is_stream(self.train_dataset):
            raise UsageError("The heads are chosen from all of the data, which a stream does not hold. Give a Dataset.")
        if self.is_multitask and is_peft_wrapped(self.model):
            raise UsageError("The data adds heads, which PEFT's wrapper would miss. Pass it plain, with lora_rank.")
        if self.train_dataset is not None and hasattr(self.model, "peft_config") and not is_peft_wrapped(self.model):
            raise UsageError(
                "After add_adapter, a model saves no labels, threshold or replies. Use get_peft_model or lora_rank."
            )

    def task(self, name: str) -> TrainingTask:
        """Return the object that trains one of the model's tasks."""
        if name not in self._tasks or self._tasks[name].task is not self.model.task(name):
            self._tasks[name] = JOBS[name].training()(self)
        return self._tasks[name]

    # Data

    def divide(self, records: Records, dev: Records | None) -> Splits:
        labels_of, share = label_finder(self.model.config, self.args.heads), self.args.dev_share
        return divide(
            [records], dev, dev_share=share, dev_size=self.dev_size, labels_of=labels_of, by_source=self.is_multitask
        )

    def stream_labels(self, record: Record) -> set[str]:
        return self.task(self.job).stream_labels(record)

    def build_examples(self, dialogues: Dialogues, training: bool) -> AnyExamples:
        records, seed = in_memory(dialogues), self.data_seed if training else EVALUATION_SEED
        if training:
            self._add_labels(records)
        tasks = self.taught if training else [self.task(name) for name in self.model.tasks]
        if self.is_multitask:
            tasks = [each for each in tasks if any(map(each.evaluator.targets_of, records))]
        if not tasks:
            raise UsageError(f"The data has no label for any of this model's heads: {', '.join(self.model.tasks)}.")
        parts = {}
        for task in tasks:
            task.evaluator.check_labels(records)
            parts[task.name] = TaskExamples(task.prepare_data(records) if training else records, seed, task, training)
        if self.is_multitask:
            return MultiTaskExamples(records, seed, self.model, parts, training)
        if count := parts[self.job].unlabelled:
            evaluator = tasks[0].evaluator
            evaluator.warn_once(f"Left out {count} of {len(records)} dialogues, which lack {evaluator.needs}.")
        return parts[self.job]

    def _head_settings(self) -> dict[str, list[Json]]:
        tasks = self.model.tasks.items()
        return {name: [deepcopy(getattr(task.config, field)) for field in task.head_fields] for name, task in tasks}

    def _add_labels(self, records: CheckedRecords) -> None:
        """Give the model the heads and labels of all that it will learn. It cannot grow once it has an optimizer."""
        before, every = self._head_settings(), CheckedRecords([*records, *in_memory(self.splits.learnt_last)])
        names = choose_tasks(records, self.model.config, self.args.heads) if self.is_multitask else [self.job]
        if self.candidates is not None and "response" not in names:
            raise UsageError("Candidates are for the response head, and that is not among those to train.")
        if self.is_multitask:
            self.model.add_heads(self.processing_class, names)
        self.taught = [self.task(name) for name in names]
        for task in self.taught:
            task.fit_config(every)
            task.evaluator.check_labels(records)
            task.learn_labels(every)
            if self.is_multitask:
                count = sum(bool(task.evaluator.find_targets(record)) for record in records)
                logger.info("Head for %s: %d dialogues, %d dev.", task.name, count, len(task.dev_records()))
        learn_rules(self, every)
        if self.candidates is not None:
            self.model.build_index(self.processing_class, self.candidates[:1])  # a mistake must show before training
        if alike := lookalikes(self.known_labels):
            named = short_list(" / ".join(group) for group in alike)
            logger.warning("These labels look alike, and are separate: %s. If they are one, spell them alike.", named)
        if self._head_settings() != before:
            if is_peft_wrapped(self.model):
                raise UsageError(
                    "The data adds labels to a model that PEFT has wrapped. Pass it plain, with lora_rank."
                )
            if self.optimizer is not None and not self.state.global_step:
                raise UsageError("The data adds labels to the model. Add them before building your own optimizer.")
            self.optimizer = self.lr_scheduler = None

    def fit_model(self, examples: AnyExamples) -> None:
        warn_of_unknown_text(examples, self.processing_class)
        parts = examples.parts if isinstance(examples, MultiTaskExamples) else {self.job: examples}
        for own in parts.values():
            own.task.init_head(in_memory(own.dialogues))

    def examples_of_buffer(self, dialogues: list[Record]) -> AnyExamples:
        if new := {name for record in dialogues for name in self.task(self.job).unknown_labels(record)}:
            raise DataError(
                f"The stream first has {short_list(map(repr, sorted(new)))} after the part that was read for labels, "
                "and a model cannot grow during a run. Put a dialogue with each label at the start of the stream, or "
                "give a Dataset."
            )
        assert self.train_examples is not None, "`train` has checked this"
        added = self.train_examples.dialogues[: -len(self.splits.train)]  # what `prepare_data` put in front
        return super().examples_of_buffer([*checked_records(added), *dialogues])

    # The run

    def count_terms(self, batch: Batch) -> dict[str, int]:
        if not self.is_multitask:
            return {"loss": self.task(self.job).count_terms(batch)}
        parts = cast(Mapping[str, Batch], batch["parts"])
        return {f"{name}_loss": self.task(name).count_terms(own) for name, own in parts.items()}

    def head_rates(self) -> dict[nn.Module, float | None]:
        rates = self.args.head_learning_rates or {}
        return {head: rates.get(name, self.args.head_learning_rate) for name, head in self.model.heads.items()}

    @property
    def holds_encoder(self) -> bool:
        return len(self.taught) < len(self.model.tasks) or any(task.holds_encoder for task in self.taught)

    def _epochs(self) -> float:
        args, epochs = self.args, cast(float, self.args.num_train_epochs)
        if args.max_steps > 0 or args.max_minutes is not None or self.train_examples is None:
            return epochs
        batch = args.train_batch_size * args.gradient_accumulation_steps * args.world_size
        steps = max(task.min_steps for task in self.taught)
        needed = min(math.ceil(steps / math.ceil(len(self.train_examples) / batch)), _MAX_EPOCHS)
        if needed > epochs:
            logger.warning("The data is small, so min_steps=%d raises the epochs to %d.", steps, needed)
        return max(epochs, needed)

    @contextmanager
    def during_training(self, resuming: bool) -> Iterator[Mapping[str, Json]]:
        args, encoder = self.args, plain_model(self.model).base_model
        with ExitStack() as stack:
            for task in self.taught:
                stack.enter_context(task.during_training())
            stack.callback(setattr, args, "num_train_epochs", args.num_train_epochs)
            args.num_train_epochs = self._epochs()
            with frozen(encoder, args.frozen_layers, args.freeze_embeddings):
                yield {}

    def choose_thresholds(self) -> None:
        for task in self.taught:
            task.choose_thresholds()

    def choose_oos_threshold(self, dialogues: Dialogues) -> float:
        """Set the intents' `oos_threshold` to weigh in-scope accuracy and out-of-scope recall alike on these dialogues.

        Where they have next to no out-of-scope turns, it is estimated from the scores of their intents.
        """
        return cast(IntentTraining, self.task("intent")).choose_oos_threshold(in_memory(self.read_data(dialogues)))

    def choose_act_thresholds(self, dialogues: Dialogues) -> dict[str, float]:
        """Find the probability above which each act is best given on these dialogues, for micro F1.

        The head's biases are then moved so that all those lie at 0.5, where `act_threshold` is by default.
        """
        return cast(ActsTraining, self.task("acts")).choose_act_thresholds(in_memory(self.read_data(dialogues)))

    # Evaluation

    def evaluation_options(self) -> dict[str, bool | float | None]:
        return {}

    def _batches_by_task(self, evaluated: Evaluated) -> dict[str, TaskBatches]:
        if not self.is_multitask:
            return {self.job: [(batch.examples, {**batch, **outputs}) for batch, outputs in evaluated]}
        batches: dict[str, TaskBatches] = {name: [] for name in self.model.tasks}
        for batch, outputs in evaluated:
            for name, items in by_task(batch.examples).items():
                batches[name].append((items, {**cast(Mapping[str, Batch], batch["parts"])[name], **outputs[name]}))
        return {name: own for name, own in batches.items() if own}

    def job_metrics(self, examples: AnyExamples, losses: dict[str, float], evaluated: Evaluated) -> dict[str, float]:
        records, predictor = in_memory(examples.dialogues), self.model.predictor(self.processing_class)
        batches = self._batches_by_task(evaluated).items()
        self.answered = {name: self.task(name).decode_answers(records, own) for name, own in batches}
        metrics = {name: self.task(name).evaluator.metrics(own, predictor) for name, own in self.answered.items()}
        return join_metrics(metrics, self.is_multitask)

    def intervals(self, metrics: Mapping[str, float]) -> dict[str, list[float]]:
        """Return a 95% interval for each percentage among the metrics of the last evaluation."""
        predictor, found = self.model.predictor(self.processing_class), {}
        for task, rows in self.answered.items():
            prefix = f"{task}_" * self.is_multitask
            own = {name.removeprefix(prefix): each for name, each in metrics.items() if name.startswith(prefix)}
            found[task] = intervals(self.task(task).evaluator, rows, predictor, own)
        return join_metrics(found, self.is_multitask)

    def predictions(self, examples: AnyExamples, evaluated: Evaluated) -> Predicted:
        """Return predictions and labels. For a multi-task model, each is a dictionary keyed by task."""
        batches = self._batches_by_task(evaluated).items()
        pairs = {name: self.task(name).predictions(own, self.answered[name]) for name, own in batches}
        if not self.is_multitask:
            return pairs[self.job]
        return cast(Predicted, tuple({name: pair[side] for name, pair in pairs.items()} for side in (0, 1)))


class TodBertIntentTrainer(TaskTrainer):
    """Trains `TodBertForIntentRecognition`, and reports accuracy and out-of-scope recall."""

    job, dev_size = "intent", 5000  # utterances are short, and a threshold needs many


class TodBertEntityTrainer(TaskTrainer):
    """Trains `TodBertForEntities`, which gains the data's kinds of entity and its synonyms. Reports span F1."""

    job, dev_size = "entities", 2000


class TodBertDSTTrainer(TaskTrainer):
    """Trains `TodBertForDST`, whose ontology gains the training data's values. Reports joint and slot accuracy."""

    job = "dst"


class TodBertActTrainer(TaskTrainer):
    """Trains `TodBertForDialogueActs` to tag turns, or with `next_acts` to predict them. Reports micro and macro F1."""

    job = "acts"


class TodBertResponseTrainer(TaskTrainer):
    """Trains `TodBertForResponseSelection` with the batch's other responses as negatives. Reports k-of-100.

    When training ends, `candidates`, or else the training replies, are encoded into the model's `index`.
    """

    job, ranking_loss = "response", "loss"
    vector_options: ClassVar = {"return_loss": False}


class TodBertMultiTaskTrainer(TaskTrainer):
    """Trains `TodBertForMultiTask`, which gains a head for each kind of label in the data, or for those of `heads`.

    A dialogue needs only some of the labels. Metrics are those of each task, after its name, as in `intent_accuracy`.
    """

    job, dev_size = "all", 500
