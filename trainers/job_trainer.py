"""What a job supplies to its Trainer, and what the Trainer's parts, such as its loaders, may use of it."""

from collections.abc import Collection, Mapping
from contextlib import AbstractContextManager, nullcontext
from functools import reduce
from operator import add
from typing import ClassVar, Generic, TypeVar, cast

import torch
from accelerate.utils import send_to_device
from datasets import Dataset
from torch import Tensor, nn
from torch.optim.lr_scheduler import LRScheduler
from transformers import PreTrainedModel, Trainer

from ..corpora.division import Splits, divide
from ..corpora.inputs import Data, needs_reading, read_data
from ..corpora.splits import HeldOut, Records
from ..dialogue import Json, Record
from ..evaluation.overlap import TrainingHashes
from .arguments import DialogueTrainingArguments
from .data.examples import Batch, Dialogues, Evaluated, Examples, Predicted, is_stream
from .lora import Adapter
from .processes import LossSums

JobExamples = TypeVar("JobExamples", bound=Examples)
Tensors = TypeVar("Tensors", Tensor, Batch)
Loss = TypeVar("Loss", Tensor, float)


class JobTrainer(Trainer, Generic[JobExamples]):
    """A job supplies `build_examples`, `count_terms`, `job_metrics` and `predictions`.

    Its model returns each loss as a mean, under the name that the model's `loss_weights` gives it.
    """

    arguments_class: ClassVar[type[DialogueTrainingArguments]] = DialogueTrainingArguments
    # A job with in-batch negatives names that loss, and the model's arguments that give vectors in its place.
    ranking_loss: ClassVar[str | None] = None
    vector_options: ClassVar[dict[str, bool]] = {}
    dev_size: ClassVar[int] = 200  # the most dialogues that are taken from the training data as dev data
    loss_is_scaled_for_ga = True
    model: PreTrainedModel
    train_dataset: Dataset
    eval_dataset: Dataset
    optimizer: torch.optim.Optimizer | None
    lr_scheduler: LRScheduler | None
    splits: Splits  # for a stream, `train` holds the dialogues that stand for it
    held_out: HeldOut  # what must still be skipped in data that is read only when it is due
    train_examples: JobExamples | None
    learnt: TrainingHashes
    losses: LossSums
    adapter: Adapter | None = None
    card_details: dict[str, str | list[str]]  # the arguments of `create_model_card`
    scores: dict[str, dict[str, float]]  # the metrics of the present weights, by the prefix of their evaluation

    # What a job supplies

    def check_model(self) -> None:
        """Refuse a model or tokenizer of another job, before any data is read."""

    @property
    def reads_lazily(self) -> bool:
        """Whether the job reads the dialogues of a large corpus only when they are due."""
        return False

    def divide(self, records: Records, dev: Records | None) -> Splits:
        """Divide the training data, beside the dev data that the user gave."""
        return divide([records], dev, dev_share=0, dev_size=self.dev_size)

    def stream_labels(self, record: Record) -> Collection[str] | None:
        """Return what a dialogue adds to the model, which a stream is searched for. None if the job adds nothing."""
        return None

    def build_examples(self, dialogues: Dialogues, training: bool) -> JobExamples:
        """Check the dialogues, and wrap them as this job's examples."""
        raise NotImplementedError

    def fit_model(self, examples: JobExamples) -> None:
        """Start the model's new parts from the training examples."""

    def examples_of_buffer(self, dialogues: list[Record]) -> JobExamples:
        """Return the examples of one buffer of a stream."""
        assert self.train_examples is not None, "`train` has checked this"
        return self.train_examples.over(dialogues)

    def count_terms(self, batch: Batch) -> dict[str, int]:
        """Return the number of terms in each loss's mean over this batch, which is on the CPU."""
        raise NotImplementedError

    def during_training(self, resuming: bool) -> AbstractContextManager[Mapping[str, Json]]:
        """Surround the training loop, and yield further settings that a resumed run must share."""
        return nullcontext({})

    def choose_thresholds(self) -> None:
        """Fit to the dev data what gradients do not, once the training loop has ended."""

    @property
    def holds_encoder(self) -> bool:
        """Whether the model gives answers that the data does not teach, which a moving encoder would spoil."""
        return False

    def head_rates(self) -> dict[nn.Module, float | None]:
        """Return the parts that have a learning rate of their own."""
        return {}

    def evaluation_options(self) -> dict[str, bool | float | None]:
        """Return what the model is given in evaluation, besides a batch."""
        return {"skip_logits": True}

    def job_metrics(self, examples: JobExamples, losses: dict[str, float], evaluated: Evaluated) -> dict[str, float]:
        """Return what evaluation reports besides the losses."""
        raise NotImplementedError

    def predictions(self, examples: JobExamples, evaluated: Evaluated) -> Predicted:
        """Return the predictions and labels for `predict` and `compute_metrics`, in the order of the data."""
        raise NotImplementedError

    @property
    def loss_weights(self) -> dict[str, float]:
        return self.model.loss_weights

    # Data

    @property
    def data_seed(self) -> int:
        return self.args.seed if self.args.data_seed is None else self.args.data_seed

    @property
    def known_labels(self) -> list[str]:
        """The model's intents, entities, acts and slots."""
        configs = [task.config for task in getattr(self.model, "tasks", {}).values()]
        named = (getattr(config, name, None) for config in configs for name in ("labels", "ontology", "schema"))
        return [label for labels in named for label in labels or ()]

    def read_data(self, data: Data, *splits: str) -> Dialogues:
        """Read a path or a table, of whose splits the first that it has is kept. Leave dialogues as they are."""
        prose = getattr(self.args, "stage", None) == "lm"
        return read_data(data, *splits, prose=prose) if needs_reading(data) else cast(Dialogues, data)

    def dev_dialogues(self) -> Dialogues | None:
        """Return the dev data, or the first of several sets."""
        dev = next(iter(self.eval_dataset.values())) if isinstance(self.eval_dataset, dict) else self.eval_dataset
        return list(dev) if is_stream(dev) else dev

    def collate(self, examples: list[object]) -> Batch:
        """Join examples into the model's arguments. This is the default `data_collator`, which your own can call."""
        assert self.train_examples is not None, "evaluation alone uses its own examples' method"
        return self.train_examples.collate(examples)

    def on_device(self, tensors: Tensors) -> Tensors:
        return send_to_device(tensors, self.args.device, non_blocking=self.args.device.type == "cuda")

    def weighted_sum(self, losses: Mapping[str, Loss]) -> Loss:
        return reduce(add, (self.loss_weights[name] * value for name, value in losses.items()))

    @property
    def gathers_negatives(self) -> bool:
        """Whether the responses of all processes serve as negatives."""
        return bool(self.ranking_loss) and self.args.gather_across_devices and self.args.world_size > 1

    @property
    def muon_factor(self) -> float:
        """The argument of that name, or 0 where the layers' own weights do not learn."""
        has_adapters = self.adapter or hasattr(self.model, "peft_config")
        return 0.0 if has_adapters or self.holds_encoder else self.args.muon_factor
