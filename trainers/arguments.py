"""Training arguments: the stock ones, and what our Trainers add."""

import logging
import math
import os
import sys
from dataclasses import dataclass, field, fields
from numbers import Integral, Real
from typing import Self

import torch
from transformers import TrainingArguments
from transformers.trainer_utils import SaveStrategy

from ..configuration.checks import check_choice, check_range
from ..configuration.multitask import check_head_names, check_head_numbers
from ..dialogue import Json
from ..errors import UsageError
from ..inference.entities.rules import EntityRules
from .hub.licences import check_hub_licence

logger = logging.getLogger(__name__)

_ENDLESS_EPOCHS = 1e6  # what a run that only has a time limit is given
ENDLESS_STEPS = 10**9  # what a stream that only has a time limit is given
_EARLY_STOPPING_EPOCHS = 30.0
_LOWER_IS_BETTER = ("loss", "perplexity", "unknown_labels", "calibration_error", "runtime")
_NEITHER_IS_BETTER = ("alpha", "replies", "chance_persona_rate")
# The lowest value of each number that is set. A whole number here asks for one.
_MINIMUMS: dict[str, float] = {
    **dict.fromkeys(("per_device_train_batch_size", "per_device_eval_batch_size", "gradient_accumulation_steps"), 1),
    **dict.fromkeys(("stream_buffer_size", "lora_rank", "early_stopping_patience", "mini_batch_size"), 1),
    **dict.fromkeys(("kmeans_clusters", "max_candidates", "anchors_per_dialogue"), 1),
    **dict.fromkeys(
        ("seed", "data_seed", "dataloader_num_workers", "extra_negatives", "frozen_layers", "min_steps"), 0
    ),
    **dict.fromkeys(("learning_rate", "head_learning_rate", "weight_decay", "warmup_steps", "num_train_epochs"), 0.0),
    **dict.fromkeys(("logging_steps", "eval_steps", "save_steps", "dev_share", "swap_probability"), 0.0),
    **dict.fromkeys(("predictor_learning_rate", "muon_factor"), 0.0),
    "max_grad_norm": -math.inf,
    "max_steps": -sys.maxsize,
    **dict.fromkeys(("max_minutes", "lora_alpha", "mlm_probability"), 1e-6),
}


class Default(int):
    """A number that nobody asked for, as against the same number given by a user."""


SHARDED = "evaluation and saving need the whole model in each process. torchrun and mini_batch_size scale without it"
_UNSUPPORTED = {
    "label_smoothing_factor": "these losses have no label smoothing",
    "neftune_noise_alpha": "NEFTune scales its noise by the padded length, and nothing is padded inside these models",
    "use_liger_kernel": "Liger has no kernels for these models",
    "debug": "its hooks fail on empty tensors, which these models can give",
    **dict.fromkeys(("fsdp", "deepspeed", "parallelism_config"), SHARDED),
}


def refuse(name: str, is_used: object, reason: str) -> None:
    if is_used:
        raise UsageError(f"{name} is not supported: {reason}.")


def check_supported(args: TrainingArguments) -> None:
    for name, reason in _UNSUPPORTED.items():
        refuse(name, getattr(args, name), reason)


def cpu_has_bf16() -> bool:
    return torch.cpu._is_avx512_bf16_supported() or torch.cpu._is_amx_tile_supported()


@dataclass(repr=False)
class DialogueTrainingArguments(TrainingArguments):
    """`TrainingArguments` for every todkit Trainer.

    Args:
        max_minutes: Stop after this long, with the learning-rate schedule ending on time. Training also ends at
            `max_steps` or `num_train_epochs` where they are given. With none of the three it runs for 3 epochs, or
            for 30 with early stopping.
        early_stopping_patience: Stop after this many evaluations without a better `metric_for_best_model` (the loss by
            default), and load the best checkpoint. Evaluates and saves every `eval_steps` or `save_steps`, else each
            epoch.
        overwrite_output_dir: Allow training into a folder that holds a todkit model, and delete its `checkpoint-*`.
        save_steps, save_strategy, save_total_limit, save_only_model: Give any of them to keep the `checkpoint-*`
            folders. Otherwise those of a finished run are removed once its model is saved in `output_dir`.
        hub_private_repo: A new repository is private unless this is False.
        bf16, fp16: Left unset, mixed precision is on with CUDA and off elsewhere.
        stream_buffer_size: An `IterableDataset` is read and shuffled this many dialogues at a time.
        lora_rank, lora_alpha: Train LoRA adapters of this rank, with the markers and the head. The alpha is twice the
            rank by default.
        muon_factor: The layers' weight matrices take Muon steps, at this many times `learning_rate`. It has no effect
            at 0, under LoRA, or beside an optimizer of your own.
        fit_machine: Use bf16 on a CPU that has it, and loader workers with a GPU, unless you set those yourself.
        batch_size_range: On a GPU, a batch of the first size grows towards the second, as memory and data allow.
        hub_license: The licence that the model card states. By default it is the base model's.
    """

    num_train_epochs: float | None = None
    bf16: bool | None = None
    fp16: bool | None = None
    logging_steps: float = 20
    save_steps: float = Default(500)
    save_strategy: SaveStrategy | str = SaveStrategy.STEPS
    eval_steps: float | None = None
    eval_strategy: str = "no"
    max_minutes: float | None = None
    early_stopping_patience: int | None = None
    overwrite_output_dir: bool = False
    dataloader_num_workers: int | None = None
    remove_unused_columns: bool = False
    ddp_find_unused_parameters: bool | None = True  # a stage or a batch may leave a head out
    label_names: list[str] | None = field(default_factory=lambda: ["labels"])
    stream_buffer_size: int = 10_000
    lora_rank: int | None = None
    lora_alpha: float | None = None
    muon_factor: float = 0.0
    hub_license: str | None = None
    fit_machine: bool = False
    batch_size_range: list[int] | None = None

    def __post_init__(self) -> None:
        self._check_numbers()
        self._note_save_request()
        self.hub_private_repo: bool | None = self.hub_private_repo is not False
        if self.lora_alpha is not None and self.lora_rank is None:
            raise UsageError("lora_alpha has no effect without lora_rank.")
        check_choice(self, "train_sampling_strategy", "random", "sequential")  # nothing is padded, so lengths may mix
        check_supported(self)
        if self.hub_license:
            check_hub_licence(self.hub_license)
        if self.num_train_epochs is None:
            untimed = 3.0 if self.early_stopping_patience is None else _EARLY_STOPPING_EPOCHS
            self.num_train_epochs = untimed if self.max_minutes is None else _ENDLESS_EPOCHS
        if self.max_steps == 0 or (self.max_steps < 0 and self.num_train_epochs <= 0):
            raise UsageError("max_steps or num_train_epochs is 0, which leaves nothing to train.")
        if self.early_stopping_patience is not None:
            self._keep_best_checkpoint()
        self._choose_direction()
        self._fit_machine()
        if not torch.accelerator.is_available() and (self.bf16 or int(os.environ.get("WORLD_SIZE", 1)) > 1):
            self.use_cpu = True  # without it, bf16 is refused and processes do not find each other
        if not torch.cuda.is_available():
            self.dataloader_pin_memory = False
        self.logging_nan_inf_filter = False  # it reads every step's loss, and such a loss ends the run anyway
        try:
            super().__post_init__()
        except ValueError as error:
            raise UsageError(str(error)) from error
        if self.lr_scheduler_type in ("reduce_lr_on_plateau", "greedy"):
            mode = {"mode": "max" if self.greater_is_better else "min"}
            self.lr_scheduler_kwargs: dict[str, Json] = mode | (self.lr_scheduler_kwargs or {})
        self._first_save_settings = self._save_settings()

    def _save_settings(self) -> tuple[object, ...]:
        return self.save_strategy, self.save_steps, self.save_total_limit, self.save_only_model

    def _note_save_request(self) -> None:
        """Record whether the user asked for saves, before early stopping turns them on."""
        numbers = {"save_steps": self.save_steps, "save_total_limit": self.save_total_limit}
        defaults = {name: int(value) for name, value in numbers.items() if isinstance(value, Default)}
        has_number = any(value is not None and name not in defaults for name, value in numbers.items())
        has_strategy = self.save_strategy is not SaveStrategy.STEPS and self.save_strategy != "no"
        self._asks_for_saves = has_number or has_strategy or self.save_only_model
        self.__dict__.update(defaults)

    @property
    def keeps_checkpoints(self) -> bool:
        """Whether the user asked for saves, when making these arguments or afterwards."""
        return self._asks_for_saves or self._save_settings() != self._first_save_settings

    @property
    def ends_only_on_time(self) -> bool:
        """Whether `max_minutes` is the run's only length."""
        return self.num_train_epochs == _ENDLESS_EPOCHS and not 0 < self.max_steps < ENDLESS_STEPS

    @property
    def best_metric(self) -> str:
        """The key of the metric that chooses the best checkpoint."""
        return "eval_" + (self.metric_for_best_model or "loss").removeprefix("eval_")

    def _check_numbers(self) -> None:
        for each in fields(self):
            value, lowest = getattr(self, each.name), _MINIMUMS.get(each.name)
            if lowest is not None and (value is not None or each.default is not None):
                if not isinstance(value, Integral if isinstance(lowest, int) else Real):
                    kind = "whole number" if isinstance(lowest, int) else "number"
                    raise UsageError(f"{each.name} must be a {kind}, not {value!r}.")
                check_range(self, each.name, at_least=lowest, below=2**32 if "seed" in each.name else math.inf)

    def _choose_direction(self) -> None:
        if self.greater_is_better is None and self.metric_for_best_model:
            if self.best_metric.endswith(_NEITHER_IS_BETTER):
                raise UsageError(
                    f"Neither more nor less {self.metric_for_best_model} is better. Set greater_is_better."
                )
            self.greater_is_better: bool | None = not self.best_metric.endswith(_LOWER_IS_BETTER)

    def _keep_best_checkpoint(self) -> None:
        own_saves = None if self.save_steps == TrainingArguments.save_steps else self.save_steps
        self.eval_steps = self.eval_steps or own_saves
        if self.eval_strategy == "no":
            self.eval_strategy = "steps" if self.eval_steps else "epoch"
        interval = self.eval_steps or self.logging_steps
        if own_saves and (self.eval_strategy != "steps" or own_saves != interval):
            raise UsageError(
                "Early stopping saves whenever it evaluates. Make save_steps equal eval_steps, or drop it."
            )
        self.save_strategy, self.save_steps = self.eval_strategy, interval
        self.load_best_model_at_end = True

    def _fit_machine(self) -> None:
        on_cuda = torch.cuda.is_available() and not self.use_cpu
        on_cpu = self.use_cpu or not torch.accelerator.is_available()
        if on_cuda and self.bf16 is None and self.fp16 is None:
            self.bf16 = torch.cuda.is_bf16_supported(including_emulation=False)
            self.fp16 = not self.bf16
        elif on_cpu and self.fit_machine and self.bf16 is None and not self.fp16:
            self.bf16 = cpu_has_bf16()
        elif on_cpu and self.bf16 and not cpu_has_bf16():
            logger.warning("bf16 is many times slower than float32 on this CPU, which has no instructions for it.")
        self.bf16, self.fp16 = bool(self.bf16), bool(self.fp16)
        if self.dataloader_num_workers is None:
            spare = (os.cpu_count() or 1) // int(os.environ.get("LOCAL_WORLD_SIZE", 1)) - 1
            self.dataloader_num_workers = max(min(spare, 8), 0) if self.fit_machine and on_cuda else 0

    def __getstate__(self) -> dict[str, object]:
        # These arguments are pickled into training_args.bin, which is uploaded with the model.
        return vars(self) | {"hub_token": None}

    @classmethod
    def extending(cls, args: TrainingArguments) -> Self:
        """Return `args` itself if it is of this class, and else a copy with our further arguments at their defaults."""
        if isinstance(args, cls):
            args.hub_private_repo = args.hub_private_repo is not False  # `set_push_to_hub` unsets it
            return args
        known = {each.name for each in fields(args)}
        values = {each.name: getattr(args, each.name) for each in fields(cls) if each.init and each.name in known}
        if (metric := args.metric_for_best_model or "").endswith(_LOWER_IS_BETTER) and not metric.endswith("loss"):
            values["greater_is_better"] = False  # the stock class takes all but a loss to be better when greater
        if args.save_steps == TrainingArguments.save_steps:
            del values["save_steps"]
        extended = cls(**values)
        extended._asks_for_saves = getattr(args, "keeps_checkpoints", extended._asks_for_saves)
        return extended


@dataclass(repr=False)
class RankingArguments(DialogueTrainingArguments):
    """Arguments for learning to rank a true response above the others in its batch, which are called negatives.

    Args:
        mini_batch_size: Hold only this many of a batch's examples in memory at once. The gradient stays the same.
        gather_across_devices: With several processes, the responses of all of them serve as negatives.
    """

    mini_batch_size: int | None = None
    gather_across_devices: bool = True


@dataclass(repr=False)
class TodBertTrainingArguments(RankingArguments):
    """Arguments for TOD-BERT. The defaults are the paper's: AdamW at 5e-5, falling linearly, batch 8, clipping at 1.

    Args:
        mlm_probability: The share of tokens that MLM predicts.
        extra_negatives: Responses added to RCL's negatives, for each dialogue of a batch.
        negative_sampling: They are `"random"` system turns, or come from the true response's `"kmeans"` cluster.
        kmeans_clusters: The number of clusters, which are found anew each epoch.
        frozen_layers: Leave that many of the lowest layers as they are, and the embeddings below them.
        anchors_per_dialogue: How many single utterances the anchor loss holds, for each dialogue of a batch.
    """

    per_device_eval_batch_size: int = 32
    mlm_probability: float = 0.15
    extra_negatives: int = 0
    negative_sampling: str = "random"
    kmeans_clusters: int = 100
    frozen_layers: int = 0
    anchors_per_dialogue: int = 4

    def __post_init__(self) -> None:
        super().__post_init__()
        check_range(self, "mlm_probability", below=1)
        check_choice(self, "negative_sampling", "random", "kmeans")
        if self.negative_sampling == "kmeans" and not self.extra_negatives:
            raise UsageError("negative_sampling='kmeans' has no effect while extra_negatives is 0. Raise that too.")
        if self.negative_sampling == "kmeans" and self.dataloader_persistent_workers:
            raise UsageError("Persistent workers would keep the first epoch's k-means clusters. Turn them off.")


@dataclass(repr=False)
class TodBertTaskArguments(RankingArguments):
    """Arguments for TOD-BERT's tasks. The batch size counts turns, or under `turn_causal` whole dialogues.

    Args:
        head_learning_rate: The head's own rate. By default it is `learning_rate`.
        freeze_embeddings: Leave the embeddings as they are, which spares the optimizer half of a small model.
        frozen_layers: Leave that many of the lowest layers as they are, and the embeddings below them.
        dev_share: The share of the dialogues that a Trainer holds out when it is given no `eval_dataset`.
        learn_from_label_names: An intent's name, such as `freeze_account`, is one more example of it.
        min_steps: Small data gets more than `num_train_epochs`, up to 50, so that the run has about this many steps.
            It has no effect beside `max_steps` or `max_minutes`.
        min_multi_intent_steps: The same for a `multi_intent` model, which needs more.
        typo_probability: How often training gives a text typos, text speak, missing spaces or another letter case.
            Intents and entities read it.
        swap_probability: How often training replaces an entity by another of its kind. The model then learns from an
            entity's surroundings, and not by heart. Other tasks do not read it.
        invent_probability: How often it replaces one by a made-up date, time, number or name, for a kind with few
            values. Small data then also gets some made-up texts without entities.
        types: The types of some kinds of entity or slots, as in `{"when": "date"}`. Answers resolve their values.
        builtins: The types, such as `date`, that the model will find in every text.
        max_candidates: The saved response index holds only that many training replies, the most frequent.
        without_closing_turn: For acts and responses, neither learn nor score the assistant turn that ends a dialogue.
            The paper's figures leave it out.
        tune_act_thresholds: When training ends, choose on dev data how readily each act is given.
        heads: For the multi-task model, the jobs to train. By default those that the data has labels for.
        head_learning_rates: For that model, the jobs whose head has another rate than `head_learning_rate`.
    """

    per_device_eval_batch_size: int = 32
    head_learning_rate: float | None = None
    freeze_embeddings: bool = False
    frozen_layers: int = 0
    dev_share: float = 0.1
    learn_from_label_names: bool = False
    max_candidates: int | None = None
    min_steps: int = 0
    min_multi_intent_steps: int = 0
    typo_probability: float = 0.0
    swap_probability: float = 0.0
    invent_probability: float = 0.0
    types: dict[str, str] | None = None
    builtins: list[str] | None = None
    without_closing_turn: bool = False
    tune_act_thresholds: bool = False
    heads: list[str] | None = None
    head_learning_rates: dict[str, float] | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        check_range(self, "dev_share", below=1)
        check_head_names(self.heads or [], "heads")
        check_head_numbers(self.head_learning_rates or {}, "head_learning_rates")
        check_range(self, "swap_probability", "typo_probability", "invent_probability", below=1.001)
        EntityRules().add_types(self.types or {})
        EntityRules().builtins_of(self.builtins)


@dataclass(repr=False)
class PersonaSparseTrainingArguments(DialogueTrainingArguments):
    """Arguments for PersonaSparse. A batch counts dialogues, each with all its replies.

    Args:
        stage: `"persona"` learns to reply in a persona, by L_D + λ1·L_LM + λ2·L_W. `"lm"` learns to continue text.
        replies: Which turns after the first are replies: the `"assistant"`'s, `"all"`, or the `"last"`.
        min_attribute_count: An attribute value gets an embedding if this many training personas have it.
        eval_alpha: Evaluate at this α, not the predicted one.
        predict_with_generate: Evaluation also generates replies, for BLEU, F1, distinct-n and the persona rate.
            Where the data lists candidate replies, it also ranks those, for hits@1.
        predictor_learning_rate: The rate of the part that predicts α. By default the paper's predictor shares
            `learning_rate`, and the `"match"` predictor has 0.02.
        frozen_layer_share: Leave this share of the layers as they are, from the bottom, with the embeddings of
            positions and of a chat model's words. That saves memory and time, most of all on a chat model.
        gate_learning_rate: The rate of the gates of a model with `route_gates`.
        calibrate_predictor: When training ends, fit α to dev data, so that of the replies with α = 0.3 about three in
            ten show the persona. By default only the `"match"` predictor is calibrated.
    """

    stage: str = "persona"
    replies: str = "assistant"
    min_attribute_count: int = 1
    eval_alpha: float | None = None
    predict_with_generate: bool = False
    predictor_learning_rate: float | None = None
    frozen_layer_share: float = 0.0
    gate_learning_rate: float = 1e-2
    calibrate_predictor: bool | None = None

    def __post_init__(self) -> None:
        check_choice(self, "stage", "persona", "lm")
        check_range(self, "frozen_layer_share", below=1)
        check_choice(self, "replies", "assistant", "all", "last")
        if not 0 <= (self.eval_alpha or 0) <= 1:
            raise UsageError(f"alpha must be between 0 and 1, not {self.eval_alpha}.")
        super().__post_init__()
