"""The training path that TOD-BERT's four tasks share."""

import logging
import multiprocessing
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import partial
from itertools import islice
from typing import Any, ClassVar

from ...corpora.io.files import short_list
from ...corpora.records import Record
from ...corpora.splits import hold_out
from ...corpora.summary import lookalikes
from ...errors import DataError, UsageError
from ..arguments import TodBertTaskArguments
from ..data.sampling import Batch, checked_records
from ..data.streaming import is_stream
from ..data.task_examples import Item, Targets, TaskExamples
from ..dialogue_trainer import EVALUATION_SEED, DialogueTrainer, Evaluated
from ..hub.publishing import is_peft_wrapped
from ..token_cache import caching

logger = logging.getLogger(__name__)


def _start_method() -> str:
    return multiprocessing.get_start_method(allow_none=True) or multiprocessing.get_all_start_methods()[0]


class TaskTrainer(DialogueTrainer):
    """Fine-tunes one task's model on raw dialogues, whose labels it adds to the model.

    A task supplies `targets_of`, `label_names`, `learn_labels`, `encode_targets` and `score`.
    """

    arguments_class = TodBertTaskArguments
    model_type: ClassVar[str]
    # What the data must have, and a record that has it.
    needs: ClassVar[str]
    example: ClassVar[str]
    # The most dialogues that are held out as dev data.
    dev_size: ClassVar[int] = 200
    optimizer: Any

    def __init__(
        self,
        model: Any = None,
        args: Any = None,
        data_collator: Any = None,
        train_dataset: Any = None,
        eval_dataset: Any = None,
        **options: Any,
    ) -> None:
        args = self.arguments_class() if args is None else self.arguments_class.extending(args)
        if model is None:
            raise UsageError(f"{type(self).__name__} fits a model to its data's labels. Pass model=, not model_init=.")
        if model.config.model_type != self.model_type or not hasattr(options.get("processing_class"), "dialogue_ids"):
            raise UsageError(
                f"{type(self).__name__} needs a model of type {self.model_type}, and a TodBertTokenizer as "
                f"processing_class. It got a {type(model).__name__}."
            )
        if args.mini_batch_size and not hasattr(self, "ranking_loss"):
            raise UsageError("mini_batch_size is for in-batch negatives. This task takes gradient_accumulation_steps.")
        if train_dataset is not None and eval_dataset is None and args.dev_share and not is_stream(train_dataset):
            labels_of = partial(self.labels_of, config=model.config)
            held, rest = hold_out(list(checked_records(train_dataset)), args.dev_share, self.dev_size, labels_of)
            if held:
                logger.warning("Held out %d dialogues as dev data. dev_share=0 trains on all.", len(held))
                train_dataset, eval_dataset = rest, held
        if args.dataloader_num_workers and (args.dataloader_multiprocessing_context or _start_method()) != "fork":
            logger.warning("Batches are built in this process: workers for tasks must start by fork.")
            args.dataloader_num_workers, args.dataloader_prefetch_factor = 0, None
            args.dataloader_persistent_workers, args.dataloader_multiprocessing_context = False, None
        self._reported: set[str] = set()
        super().__init__(
            model, args, data_collator=data_collator, train_dataset=train_dataset, eval_dataset=eval_dataset, **options
        )

    @staticmethod
    def targets_of(record: Record, config: Any) -> Targets:
        """The label of each message that gets an answer."""
        raise NotImplementedError

    @staticmethod
    def label_names(target: Any) -> Iterable[str]:
        """The classes that a label belongs to, for drawing dialogues by class."""
        raise NotImplementedError

    @classmethod
    def labels_of(cls, record: Record, config: Any) -> set[str]:
        """The classes of a dialogue. The empty name stands for having a label at all."""
        return {name for target in cls.targets_of(record, config).values() for name in ("", *cls.label_names(target))}

    @classmethod
    def check_labels(cls, dialogues: Any, config: Any, name: str = "dialogues") -> None:
        if not any(cls.targets_of(record, config) for record in checked_records(dialogues)):
            raise DataError(f"None of the {len(dialogues)} {name} has {cls.needs}. A valid record: {cls.example}")

    def learn_labels(self, dialogues: Any) -> Any:
        """Add the training data's labels to the model, and return the dialogues to train on."""
        return dialogues

    def encode_targets(self, items: Sequence[Item], inputs: Batch, training: bool) -> Batch:
        """The model's arguments that give the loss."""
        raise NotImplementedError

    def score(self, evaluated: Evaluated) -> dict[str, float]:
        """The task's metrics."""
        raise NotImplementedError

    def answered_targets(self, record: Record, training: bool) -> Targets:
        """The turns that examples answer."""
        return self.targets_of(record, self.model.config)

    def build_examples(self, dialogues: Any, training: bool) -> TaskExamples:
        self.check_vocabulary()
        model, tokenizer, head = self.model, self.processing_class, self.model.head
        self.check_labels(dialogues, model.config)
        examples = TaskExamples(
            self.learn_labels(dialogues) if training else dialogues,
            self.data_seed if training else EVALUATION_SEED,
            model,
            caching(tokenizer, dialogues),
            lambda record: self.answered_targets(record, training),
            lambda items, inputs: self.encode_targets(items, inputs, training),
        )
        if model.head is not head and is_peft_wrapped(model):
            raise UsageError("The data adds labels to a model that PEFT has wrapped. Pass it plain, with lora_rank.")
        if model.head is not head and self.optimizer is not None:  # it holds the weights from before the new labels
            if not self.state.global_step:
                raise UsageError("The data adds labels to the model. Add them before building your own optimizer.")
            self.optimizer = self.lr_scheduler = None
        if alike := lookalikes(self._known_labels()):
            named = short_list(" / ".join(group) for group in alike)
            self._say_once(f"These labels look alike, and are separate: {named}. If they are one, spell them alike.")
        if examples.unlabelled:
            self._say_once(f"Left out {examples.unlabelled} of {len(dialogues)} dialogues, which lack {self.needs}.")
        return examples

    def _known_labels(self) -> list[str]:
        """The model's intents, acts or slots."""
        return list(getattr(self.model.config, "labels", None) or getattr(self.model.config, "ontology", None) or ())

    def examples_of_buffer(self, dialogues: list[Record]) -> Any:
        config, known = self.model.config, self._known_labels()
        if new := {name for record in dialogues for name in self.labels_of(record, config)} - {"", *known}:
            self._say_once(
                f"Labels that the stream's first buffer lacks are not learnt: {short_list(map(repr, sorted(new)))}. "
                "Shuffle the stream, or raise stream_buffer_size."
            )
        assert self.train_examples is not None, "`train` has checked this"
        added = self.train_examples.dialogues[: -len(self.known_dialogues)]  # what `learn_labels` put in front
        return super().examples_of_buffer([*added, *dialogues])

    def _say_once(self, message: str) -> None:
        if message not in self._reported:
            self._reported.add(message)
            logger.warning("%s", message)

    def report_unknown(self, labels: Iterable[str], consequence: str = "count as errors") -> int:
        """Name the labels of evaluation data that the model lacks, and return how often they occur."""
        counts = Counter(labels)
        if counts:
            named = short_list(f"{label!r} ({count})" for label, count in counts.most_common())
            self._say_once(f"Labels that the model does not know {consequence}: {named}.")
        return counts.total()

    def count_terms(self, batch: Batch) -> dict[str, int]:
        return {"loss": int(batch["turn_mask"].sum())}

    def evaluation_options(self) -> dict[str, Any]:
        return {}

    def job_metrics(self, examples: Any, losses: dict[str, float], evaluated: Evaluated) -> dict[str, float]:
        return self.score(evaluated)

    def targets_and_answers(self, evaluated: Evaluated) -> list[tuple[Any, Any]]:
        """Each evaluated turn's label with the model's answer, in the order of the data."""
        dialogues: dict[int, dict[int, tuple[Any, Any]]] = defaultdict(dict)
        for batch, outputs in evaluated:
            items = batch.items_  # type: ignore[attr-defined]
            readings = iter(self.model.read(outputs, [item.window for item in items]))
            for item in items:
                pairs = zip(item.targets, islice(readings, len(item.targets)), strict=True)
                dialogues[item.dialogue].update(zip(item.window.answered, pairs, strict=True))
        results = []
        for _, turns in sorted(dialogues.items()):
            memory: dict[str, Any] = {}
            results += [(turns[turn][0], self.model.conclude(turns[turn][1], memory)) for turn in sorted(turns)]
        return results

    def train(self, *args: Any, **options: Any) -> Any:
        layers, count = self.model.bert.encoder.layer, self.args.frozen_layers
        if count >= len(layers):
            self._say_once(f"frozen_layers is {count} and the model has {len(layers)} layers. The last one will train.")
        parts = [self.model.bert.embeddings, *layers[:-1][:count]] if count or self.args.freeze_embeddings else []
        frozen = [parameter for part in parts for parameter in part.parameters() if parameter.requires_grad]
        for parameter in frozen:
            parameter.requires_grad_(False)
        try:
            return super().train(*args, **options)
        finally:
            for parameter in frozen:
                parameter.requires_grad_(True)

    def create_optimizer(self, *args: Any, **options: Any) -> Any:
        is_new = self.optimizer is None
        optimizer = super().create_optimizer(*args, **options)
        if is_new and self.args.head_learning_rate is not None:
            in_head = set(self.model.head.parameters())
            for group in list(optimizer.param_groups):
                if moved := [parameter for parameter in group["params"] if parameter in in_head]:
                    group["params"] = [parameter for parameter in group["params"] if parameter not in in_head]
                    optimizer.add_param_group(group | {"params": moved, "lr": self.args.head_learning_rate})
        return optimizer
