"""The one base of every job's Trainer."""

import logging
import re
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future
from inspect import signature
from itertools import islice
from operator import itemgetter
from pathlib import Path
from typing import cast

import torch
from accelerate.utils import send_to_device
from huggingface_hub import CommitInfo
from torch import Tensor, nn
from torch.nn.modules.module import _IncompatibleKeys
from torch.optim.lr_scheduler import LambdaLR, LRScheduler
from torch.utils.data import DataLoader
from transformers import (
    PreTrainedModel,
    PreTrainedTokenizerBase,
    PrinterCallback,
    ProgressCallback,
    TrainingArguments,
)
from transformers.trainer_utils import BestRun, EvalLoopOutput, TrainOutput

from ..configuration.staging import staged_path
from ..corpora.division import Splits
from ..corpora.inputs import Data
from ..corpora.splits import HeldOut
from ..dialogue import Json
from ..errors import UsageError
from ..evaluation.overlap import TrainingHashes
from .callbacks import EarlyStopping, Progress, TimeLimit
from .data.examples import Batch, Dialogues, in_memory, is_stream
from .data.loaders import evaluation_loader, training_loader
from .evaluating import evaluate
from .hub.model_card import CARD_FILE, card_of, is_by_a_person
from .hub.publishing import Publisher, explain_hub_errors
from .interruption import Interruption
from .job_trainer import JobExamples, JobTrainer
from .last_stage import BEFORE_LAST_STAGE, learn_held_out, reserve_time
from .lora import plain_model
from .muon import use_muon
from .output_folder import Resume, damage_of
from .parameter_groups import split_param_group
from .processes import LossSums, loss_shares, step_totals
from .ranking import Ranking
from .run import prepared_run, stop_if_interrupted, training_examples
from .safe_stderr import ignore_stderr_errors
from .saving import Saver
from .stock_features import check_trainer, fit_arguments

logger = logging.getLogger(__name__)


class DialogueTrainer(JobTrainer[JobExamples]):
    """A Trainer that takes raw dialogues, and trains a weighted sum of losses that it logs apart.

    Its data may be a path, records, a Dataset, a stream, or a DataFrame such as one with `text` and `label` columns.
    A `data_collator` gets a list of the job's examples.
    """

    @ignore_stderr_errors()
    def __init__(
        self,
        model: PreTrainedModel | None = None,
        args: TrainingArguments | None = None,
        data_collator: Callable[..., Batch] | None = None,
        train_dataset: Data | Splits = None,
        eval_dataset: Data | Mapping[str, Data] = None,
        processing_class: PreTrainedTokenizerBase | None = None,
        *more: object,
        **options: object,
    ) -> None:
        args = self.arguments_class() if args is None else self.arguments_class.extending(args)
        self.splits, self.held_out = Splits([], []), HeldOut()
        if isinstance(train_dataset, Splits):
            self.splits, train_dataset = train_dataset, train_dataset.train
            eval_dataset = self.splits.dev or None if eval_dataset is None else eval_dataset
        self.args = args  # `read_data` needs them
        train_dataset = self.read_data(train_dataset)
        if isinstance(eval_dataset, Mapping):
            eval_dataset = {name: self.read_data(each, "dev", "test") for name, each in eval_dataset.items()}
        else:
            eval_dataset = self.read_data(eval_dataset, "dev", "test")
        fit_arguments(args, is_stream(train_dataset))
        collator = data_collator or self.collate
        with explain_hub_errors("Nothing was trained."):  # a task may yet hold out dev data
            super().__init__(model, args, collator, train_dataset, (), processing_class, *more, **options)
        self.eval_dataset = eval_dataset
        self.card_details, self.scores = {}, {}
        self.saver, self.publisher = Saver(self), Publisher(self)
        self.ranking = Ranking(self, self.ranking_loss) if self.ranking_loss else None
        self.learnt = TrainingHashes(self.model.name_or_path, self.model.config.model_type, train_dataset is None)
        self.held_out_metrics: dict[str, float] = {}  # from before the last stage, if the run had one
        self._interruption, self.losses = Interruption(), LossSums()
        self._host_batch: Batch | None = None
        check_trainer(self)
        self.remove_callback(PrinterCallback if args.disable_tqdm else ProgressCallback)
        for callback in (EarlyStopping, TimeLimit, Progress):
            self.add_callback(callback)
        self.check_model()
        self.train_examples = None if train_dataset is None else training_examples(self)
        if args.eval_strategy != "no":  # unusable dev data must show now, not after an epoch
            for name in self.eval_dataset if isinstance(self.eval_dataset, Mapping) else [None]:
                self.get_eval_dataloader(name)

    def get_train_dataloader(self, skipped: int = 0) -> DataLoader[Batch]:
        return training_loader(self, self._train_batch_size, skipped)

    def get_resumed_dataloader(self, dataloader: DataLoader[Batch], num_batches: int) -> DataLoader[Batch]:
        if is_stream(self.train_dataset):
            return self.get_train_dataloader(num_batches)
        return super().get_resumed_dataloader(dataloader, num_batches)

    def get_eval_dataloader(self, eval_dataset: Dialogues | None = None) -> DataLoader[Batch]:
        return evaluation_loader(self, eval_dataset)

    get_test_dataloader = get_eval_dataloader

    # The run

    @ignore_stderr_errors()
    def train(
        self, resume_from_checkpoint: Resume = None, trial: object = None, *more: object, **options: object
    ) -> TrainOutput:
        with prepared_run(self, self.saver, resume_from_checkpoint, trial) as start, self._interruption.deferred():
            self._train_batch_size, self.losses = self.args.train_batch_size, LossSums()
            self.held_out_metrics = {}
            with reserve_time(self):
                result = super().train(start and str(start), trial, *more, **options)
                self.saver.note_end_of_loop()
            self.publisher.wait()
            self.scores = {}  # the best checkpoint may have been loaded since
            if self.splits.learnt_last and trial is None:  # a search scores its trials afterwards
                self.held_out_metrics = learn_held_out(self, self._interruption)
                self.learnt.add(in_memory(self.splits.learnt_last))
                self.scores = {BEFORE_LAST_STAGE: self.scores["eval"]}
            else:
                self.choose_thresholds()
        return result

    def evaluate(
        self,
        eval_dataset: Dialogues | Mapping[str, Dialogues] | None = None,
        ignore_keys: list[str] | None = None,
        metric_key_prefix: str = "eval",
    ) -> dict[str, float]:
        """Score dialogues, by default the dev data. If a last stage has learnt that, give its scores from before."""
        dialogues = self.eval_dataset if eval_dataset is None else eval_dataset
        if not self.held_out_metrics or dialogues is not self.splits.dev:
            return super().evaluate(eval_dataset, ignore_keys, metric_key_prefix)
        logger.info("The dev figures are those from before the last stage, which learnt the dev dialogues too.")
        return {re.sub("^eval_", f"{metric_key_prefix}_", name): each for name, each in self.held_out_metrics.items()}

    def score(self, dialogues: Dialogues, prefix: str) -> dict[str, float]:
        """Return the metrics of `evaluate`, rounded, and without the prefix and the timings."""
        return {
            name.removeprefix(f"{prefix}_"): round(value, 4)
            for name, value in self.evaluate(dialogues, metric_key_prefix=prefix).items()
            if name.startswith(prefix) and not name.endswith(("_runtime", "_per_second"))
        }

    def hyperparameter_search(
        self,
        hp_space: Callable[..., Mapping[str, Json]] | None = None,
        compute_objective: Callable[[dict[str, float]], float] | None = None,
        n_trials: int = 20,
        direction: str | list[str] | None = None,
        *more: object,
        **options: object,
    ) -> BestRun | list[BestRun]:
        """Run the stock search, whose objective is by default `metric_for_best_model` or the loss, in its direction."""
        own = "maximize" if self.args.greater_is_better and not compute_objective else "minimize"
        if not compute_objective and direction not in (None, own):
            raise UsageError(f"The objective is {self.args.best_metric}, to {own}. Set another metric_for_best_model.")
        objective = compute_objective or itemgetter(self.args.best_metric)
        return super().hyperparameter_search(hp_space, objective, n_trials, direction or own, *more, **options)

    def create_optimizer(self, model: nn.Module | None = None) -> torch.optim.Optimizer:
        if self.optimizer is not None:
            return super().create_optimizer(model)
        optimizer = super().create_optimizer(model)
        for head, rate in self.head_rates().items():
            if rate is not None:
                split_param_group(optimizer, head.parameters(), lr=rate)
        if self.holds_encoder:  # not frozen, since a loss may have no weights but the encoder's
            logger.info("Only the heads learn, so that the answers which this data does not teach stay as they are.")
            split_param_group(optimizer, plain_model(self.model).base_model.parameters(), lr=0.0)
        elif factor := self.muon_factor:
            use_muon(optimizer, self.model.base_model.layers, factor, self.args.learning_rate)
        return optimizer

    def create_scheduler(self, num_training_steps: int, optimizer: torch.optim.Optimizer | None = None) -> LRScheduler:
        is_new, args = self.lr_scheduler is None, self.args
        scheduler = super().create_scheduler(num_training_steps, optimizer)
        if is_new and args.max_minutes is not None and isinstance(scheduler, LambdaLR):
            scheduler.lr_lambdas = [TimeLimit.on_time(self, each, num_training_steps) for each in scheduler.lr_lambdas]
        return scheduler

    # A step

    def get_batch_samples(
        self, epoch_iterator: Iterator[Batch], num_batches: int, device: torch.device
    ) -> tuple[list[Batch], dict[str, float]]:
        """Return the batches of one optimizer step, and each loss's number of terms in them."""
        stop_if_interrupted(self, self.saver, self._interruption)
        self.scores = {}
        self.losses.steps += 1
        batches = list(islice(epoch_iterator, num_batches))
        counts = [self.count_terms(batch) for batch in batches]
        for each in counts:  # a lone context has the other processes' negatives
            if self.ranking and self.gathers_negatives and each.get(self.ranking.name) == 0:
                each[self.ranking.name] = 1
        return batches, step_totals(counts)

    def training_step(self, model: nn.Module, inputs: Batch, num_items_in_batch: object = None) -> Tensor:
        if self.args.device.type == "cpu":  # reading the loss costs nothing here, and the weights stay finite
            loss = super().training_step(model, inputs, num_items_in_batch)
            self.losses.means(self.state.global_step + 1)
            return loss
        self._host_batch = inputs
        try:
            return super().training_step(model, self.on_device(inputs), num_items_in_batch)
        finally:
            self._host_batch = None

    def compute_loss(
        self,
        model: nn.Module,
        inputs: Batch,
        return_outputs: bool = False,
        num_items_in_batch: Mapping[str, float] | None = None,
    ) -> Tensor | tuple[Tensor, Mapping[str, Tensor]]:
        """Return the loss, or with `num_items_in_batch` from `get_batch_samples` this batch's share of the step's."""
        batch = self._host_batch or send_to_device(inputs, "cpu")
        if num_items_in_batch and not return_outputs and self.ranking and self.ranking.is_needed(batch):
            shares = self.ranking.shares(model, inputs, batch, num_items_in_batch)
        else:
            outputs, counts = model(**inputs), self.count_terms(batch)
            shares = loss_shares(outputs, counts, num_items_in_batch or counts)
        if num_items_in_batch:
            self.losses.add(shares)
        return (self.weighted_sum(shares), outputs) if return_outputs else self.weighted_sum(shares)

    def log(self, logs: dict[str, float], start_time: float | None = None) -> None:
        if "loss" in logs:
            logs |= self.losses.means(self.state.global_step)
            self.losses = LossSums()
        super().log(logs, start_time)

    # Evaluating, saving and publishing

    @ignore_stderr_errors()
    def evaluation_loop(
        self,
        dataloader: DataLoader[Batch],
        description: str,
        prediction_loss_only: bool | None = None,
        ignore_keys: list[str] | None = None,
        metric_key_prefix: str = "eval",
    ) -> EvalLoopOutput:
        predicts = not (prediction_loss_only or self.args.prediction_loss_only)
        return evaluate(self, cast(JobExamples, dataloader.dataset), list(dataloader), metric_key_prefix, predicts)

    @ignore_stderr_errors()
    def save_model(self, output_dir: str | None = None, _internal_call: bool = False) -> None:
        self.saver.save_model(Path(output_dir or self.args.output_dir))
        if self.args.push_to_hub and not _internal_call:
            self.push_to_hub(commit_message="Model save")

    def create_model_card(self, *args: object, recipe: str | None = None, **options: object) -> None:
        """Write README.md, unless a person wrote the one that is there. `card_details` keeps the stock arguments."""
        given = signature(super().create_model_card).bind(*args, **options).arguments | {"recipe": recipe}
        self.card_details |= {name: value for name, value in given.items() if value}
        card = Path(self.args.output_dir, CARD_FILE)
        if self.is_world_process_zero() and not is_by_a_person(card):
            with self.saver.writing(card.parent), staged_path(card) as new:
                new.write_text(card_of(self), encoding="utf-8")

    def push_to_hub(
        self,
        commit_message: str | None = "End of training",
        blocking: bool = True,
        token: str | None = None,
        revision: str | None = None,
        private: bool | None = None,
        **details: object,
    ) -> CommitInfo | Future[CommitInfo] | None:
        """Save, then upload the weights, tokenizer, code and card. The card reports the dev set's metrics.

        The stock method would upload every other file in the output folder too.
        """
        self.publisher.wait()
        self.callback_handler.on_push_begin(self.args, self.state, self.control)
        self.save_model(_internal_call=True)
        if not self.scores and self.eval_dataset is not None:
            self.evaluate()
        if not self.is_world_process_zero():
            return None
        with explain_hub_errors(f"The model is whole in {self.args.output_dir}."):
            if self.hub_model_id is None:
                self.init_hf_repo(token, private)
            self.create_model_card(**{"model_name": self.hub_model_id.rpartition("/")[2], **details})
            pushed = self.publisher.push_model(commit_message, token, revision)
            return pushed.result() if blocking else pushed

    # All overrides of private stock methods, each with the reason why no public hook will do

    def _run_epoch(self, *args: object, **options: object) -> None:
        """The stock loop takes a step before it looks at `control`, which would move a finished run's weights."""
        state = self.state
        out_of_time = TimeLimit.used(self.args, state) >= 1
        if state.global_step >= state.max_steps or out_of_time or EarlyStopping.is_due(self.args, state):
            self.control.should_training_stop = True
        else:
            super()._run_epoch(*args, **options)
            self.losses.means(state.global_step)
            stop_if_interrupted(self, self.saver, self._interruption)

    def _evaluate(self, *args: object, **options: object) -> dict[str, float]:
        """Only here are the metrics of all dev sets together, before a missing one becomes a KeyError."""
        self.losses.means(self.state.global_step)
        metrics = super()._evaluate(*args, **options)
        if (wanted := self.args.metric_for_best_model) and self.args.best_metric not in metrics:
            names = ", ".join(name.removeprefix("eval_") for name in metrics)
            saved = f" Resume from {self.saver.save_checkpoint(only_model=False)}." if self.state.global_step else ""
            raise UsageError(f"metric_for_best_model is {wanted}, and this dev data gives only {names}.{saved}")
        return metrics

    def _save(self, output_dir: str | None = None, state_dict: dict[str, Tensor] | None = None) -> None:
        """Only this method writes both a saved model and a checkpoint, and each needs the training data's hashes."""
        super()._save(output_dir, state_dict)
        self.learnt.save(Path(output_dir or self.args.output_dir))

    def _save_checkpoint(self, model: nn.Module, trial: object) -> None:
        """The stock method writes and deletes in place, where a kill leaves part of a checkpoint or a model."""
        checkpoint = self.saver.save_checkpoint(self.args.save_only_model)
        if self.args.push_to_hub:
            self.publisher.push_checkpoint(checkpoint)

    def _load_from_checkpoint(self, resume_from_checkpoint: str, model: nn.Module | None = None) -> None:
        """Under LoRA a checkpoint's weights are merged, and the run goes on from its adapter."""
        if self.adapter:
            self.adapter.load(Path(resume_from_checkpoint))
        else:
            super()._load_from_checkpoint(resume_from_checkpoint, model)

    def _load_best_model(self) -> None:
        """Under LoRA the best step is its adapter. Damage to it must not cost the run its last weights too."""
        if damage := damage_of(Path(self.state.best_model_checkpoint), weights_only=True):
            logger.warning("%s. The model keeps the last step's weights, not the best's.", damage)
        elif self.adapter:
            self.adapter.load(Path(self.state.best_model_checkpoint))
        else:
            super()._load_best_model()

    def _issue_warnings_after_load(self, load_result: _IncompatibleKeys) -> None:
        """The stock method reports tied weights, which no checkpoint holds, as missing."""
        missing = [key for key in load_result.missing_keys if key not in self.model.all_tied_weights_keys]
        super()._issue_warnings_after_load(load_result._replace(missing_keys=missing))
