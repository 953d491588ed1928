"""Training for one encoder under several heads."""

import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from copy import copy
from functools import partial
from typing import cast

from torch import nn
from transformers import PreTrainedConfig

from ...configuration.multitask import HEAD_CONFIGS
from ...corpora.division import Splits, divide
from ...corpora.splits import Records
from ...dialogue import Json, Record
from ...errors import UsageError
from ...jobs import JOBS
from ...modeling_tod.multitask import TodBertForMultiTask
from ..data.examples import Batch, CheckedRecords, Dialogues, in_memory, is_stream
from ..data.loaders import EVALUATION_SEED, Collated, Evaluated
from ..data.multitask_examples import Bundle, MultiTaskExamples, by_job
from ..evaluating import Predicted
from ..lora import is_peft_wrapped
from .intent import TodBertIntentTrainer
from .task import TaskTrainer

logger = logging.getLogger(__name__)

# A head's Trainer only reads its labels and scores its answers.
_NOT_FOR_A_HEAD = {"dev_share": 0, "eval_strategy": "no", "load_best_model_at_end": False, "push_to_hub": False}
_NOT_FOR_A_HEAD |= {"report_to": [], "min_steps": 0, "dataloader_drop_last": False}


def _trainer_of(job: str) -> type[TaskTrainer]:
    return cast(type[TaskTrainer], JOBS[job].trainer())


def _labelled(job: str, dialogues: Dialogues, config: PreTrainedConfig) -> CheckedRecords:
    own, targets_of = config.head_config(job), _trainer_of(job).targets_of
    return CheckedRecords(record for record in in_memory(dialogues) if targets_of(record, own))


class TodBertMultiTaskTrainer(TaskTrainer[dict[str, object]]):
    """Trains `TodBertForMultiTask`, which gains a head for each kind of label in the data, or for those of `heads`.

    A dialogue needs only some of the labels. Metrics are those of each job, after its name, as in `intent_accuracy`.
    """

    model_type = "todbert_multitask"
    needs = 'an "intent", "entities", a "state", "acts" or an assistant\'s reply'
    example = TodBertIntentTrainer.example
    dev_size = 500

    def __init__(self, *args: object, candidates: Sequence[str] | None = None, **options: object) -> None:
        self.candidates = candidates
        self.trainers: dict[str, TaskTrainer] = {}  # of each head
        super().__init__(*args, **options)  # type: ignore[arg-type]

    def set_up(self) -> None:
        if is_stream(self.train_dataset):
            raise UsageError("The heads are chosen from all of the data, which a stream does not hold. Give a Dataset.")
        if is_peft_wrapped(self.model):
            raise UsageError("The data adds heads, which PEFT's wrapper would miss. Pass it plain, with lora_rank.")
        super().set_up()

    @staticmethod
    def targets_of(record: Record, config: PreTrainedConfig) -> dict[int, dict[str, object]]:
        targets: dict[int, dict[str, object]] = {}
        for job in HEAD_CONFIGS:
            for turn, target in _trainer_of(job).targets_of(record, config.head_config(job)).items():
                targets.setdefault(turn, {})[job] = target
        return targets

    @staticmethod
    def label_names(target: dict[str, object]) -> Iterable[str]:
        return [f"{job}:{name}" for job, own in target.items() for name in ("", *_trainer_of(job).label_names(own))]

    @classmethod
    def labels_for(cls, record: Record, config: PreTrainedConfig, heads: Sequence[str] | None) -> set[str]:
        """Return the dialogue's classes for these heads, or with None for all."""
        return {label for label in cls.labels_of(record, config) if not heads or label.partition(":")[0] in heads}

    def divide(self, records: Records, dev: Records | None) -> Splits:
        labels_of = partial(self.labels_for, config=self.model.config, heads=self.args.heads)
        share = self.args.dev_share
        return divide([records], dev, dev_share=share, dev_size=self.dev_size, labels_of=labels_of, by_source=True)

    @staticmethod
    def heads_for(dialogues: Dialogues, config: PreTrainedConfig, named: Sequence[str] | None = None) -> list[str]:
        """The heads that these dialogues can teach. It is an error if they cannot teach one that is `named`."""
        if named:
            for job in named:
                _trainer_of(job).check_labels(dialogues, config.head_config(job))
            return [job for job in HEAD_CONFIGS if job in named]
        heads, records = [], in_memory(dialogues)
        for job in HEAD_CONFIGS:
            own, trainer = config.head_config(job), _trainer_of(job)
            if job == "response":
                kinds = len({text for record in records for text in trainer.targets_of(record, own).values()})
                goes_on = False
            else:
                names = {name for record in records for name in trainer.labels_of(record, own)}
                kinds = len(names - {""})  # some formats give every turn a list of entities or acts, perhaps empty
                goes_on = bool(names) and job in (config.heads or {})
            fewest = 2 if job in ("intent", "response") else 1
            if kinds >= fewest or goes_on:
                heads.append(job)
            elif kinds:
                logger.warning("No %s head is trained: it needs two answers to choose from, and the data has one.", job)
        return heads

    def _new_trainer(self, job: str, splits: Splits | None = None) -> TaskTrainer:
        args = copy(self.args)
        vars(args).update(_NOT_FOR_A_HEAD)
        more = {"candidates": self.candidates} if job == "response" else {}
        return _trainer_of(job)(self.model.part(job), args, None, splits, None, self.processing_class, **more)

    def build_examples(self, dialogues: Dialogues, training: bool) -> MultiTaskExamples:  # type: ignore[override]
        model, records = cast(TodBertForMultiTask, self.model), in_memory(dialogues)
        if training:
            self._prepare_heads(records)
            parts = {job: own.train_examples for job, own in self.trainers.items() if own.train_examples}
            return MultiTaskExamples(records, self.data_seed, model, parts, training=True)
        parts = {}
        for job, part in model.parts.items():
            if own := _labelled(job, records, model.config):
                if job not in self.trainers or self.trainers[job].model is not part:
                    self.trainers[job] = self._new_trainer(job)
                parts[job] = self.trainers[job].build_examples(own, False)
        if not parts:
            raise UsageError(f"The data has no label for any of this model's heads: {', '.join(model.parts)}.")
        return MultiTaskExamples(records, EVALUATION_SEED, model, parts)

    def _prepare_heads(self, records: CheckedRecords) -> None:
        config, before = self.model.config, set(self.model.parameters())
        self.check_labels(records, config)
        if not (jobs := self.heads_for(records, config, self.args.heads)):
            raise UsageError(f"The training data has too few labels for any head. A valid record: {self.example}")
        if self.candidates is not None and "response" not in jobs:
            raise UsageError("Candidates are for the response head, and that is not among those to train.")
        self.model.add_heads(self.processing_class, jobs)
        own = {job: _labelled(job, records, config) for job in jobs}
        held = in_memory(self.dev_dialogues() or [])
        dev = {job: _labelled(job, held, config) for job in jobs}
        logger.info("Heads: %s.", ", ".join(f"{job} ({len(own[job])} dialogues, {len(dev[job])} dev)" for job in jobs))
        last, synonyms = in_memory(self.splits.learnt_last), self.splits.synonyms
        splits = {job: Splits(own[job], dev[job], (), _labelled(job, last, config), synonyms) for job in jobs}
        self.trainers = {job: self._new_trainer(job, splits[job]) for job in jobs}
        if set(self.model.parameters()) != before:
            self.forget_optimizer()

    def fit_model(self, examples: MultiTaskExamples) -> None:  # type: ignore[override]
        """Each head's Trainer has done that."""

    @property
    def known_labels(self) -> list[str]:
        return [label for own in self.trainers.values() for label in own.known_labels]

    def head_rates(self) -> dict[nn.Module, float | None]:
        rates = self.args.head_learning_rates or {}
        return {part: rates.get(job, self.args.head_learning_rate) for job, part in self.model.parts.items()}

    def count_terms(self, batch: Batch) -> dict[str, int]:
        parts = cast(Mapping[str, Batch], batch["parts"])
        return {f"{job}_loss": self.trainers[job].count_terms(own)["loss"] for job, own in parts.items()}

    @property
    def _taught(self) -> list[TaskTrainer]:
        return [own for own in self.trainers.values() if own.train_examples]

    @property
    def holds_encoder(self) -> bool:
        return len(self._taught) < len(self.model.parts) or any(own.holds_encoder for own in self._taught)

    def choose_thresholds(self) -> None:
        for own in self._taught:
            own.choose_thresholds()

    @contextmanager
    def during_training(self, resuming: bool) -> Iterator[Mapping[str, Json]]:
        with ExitStack() as stack:
            for own in self._taught:
                stack.enter_context(own.during_training(resuming))
            yield stack.enter_context(super().during_training(resuming))

    def evaluated_by_head(self, evaluated: Evaluated[Bundle]) -> dict[str, Evaluated]:
        """An evaluation, as each head's own Trainer would have had it."""
        heads: dict[str, Evaluated] = {}
        for batch, outputs in evaluated:
            for job, items in by_job(list(batch.examples)).items():
                own = Collated[object](cast(Mapping[str, Batch], batch["parts"])[job])
                own.examples = items
                heads.setdefault(job, []).append((own, outputs[job]))
        return {job: heads[job] for job in HEAD_CONFIGS if job in heads}

    def job_metrics(  # type: ignore[override]
        self, examples: MultiTaskExamples, losses: dict[str, float], evaluated: Evaluated[Bundle]
    ) -> dict[str, float]:
        scores = {job: self.trainers[job].score(own) for job, own in self.evaluated_by_head(evaluated).items()}
        return {f"{job}_{name}": value for job, own in scores.items() for name, value in own.items()}

    def predictions(self, examples: MultiTaskExamples, evaluated: Evaluated[Bundle]) -> Predicted:  # type: ignore[override]
        """Two dictionaries, which hold each job's predictions and its labels under its name."""
        heads = self.evaluated_by_head(evaluated)
        pairs = {job: self.trainers[job].predictions(examples.parts[job], own) for job, own in heads.items()}
        return cast(Predicted, tuple({job: pair[side] for job, pair in pairs.items()} for side in (0, 1)))
