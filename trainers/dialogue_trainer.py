"""The training path that every job shares."""

import hashlib
import json
import logging
import shutil
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, ClassVar

import torch
from torch import Tensor
from torch.optim.lr_scheduler import LambdaLR
from torch.utils.data import DataLoader
from tqdm import tqdm
from transformers import PrinterCallback, ProgressCallback, Trainer
from transformers.trainer_utils import EvalLoopOutput

from ..configuration.checks import own_fields
from .arguments import DialogueTrainingArguments
from .callbacks import EarlyStopping, Progress, TimeLimit
from .output_folder import SETTINGS_FILE, check_output_folder, check_same_run, step_checkpoints, step_of
from .sampling import Batch, EpochSampler, Examples

logger = logging.getLogger(__name__)

# Evaluation draws the same cuts and masks in every run, whatever its seed.
EVALUATION_SEED = 0

Evaluated = list[tuple[Batch, Any]]  # each evaluation batch, with the model's output for it


class DialogueTrainer(Trainer):
    """A Trainer that takes raw dialogues, and trains a weighted sum of losses that it logs apart.

    A job supplies `build_examples`, `count_terms` and `job_metrics`. Its model returns each loss as a mean, under the
    name that the model's `loss_weights` gives it.
    """

    arguments_class: ClassVar[type[DialogueTrainingArguments]] = DialogueTrainingArguments
    loss_is_scaled_for_ga = True

    def __init__(self, model: Any = None, args: Any = None, *more: Any, **options: Any) -> None:
        args = self.arguments_class() if args is None else self.arguments_class.extending(args)
        if args.n_gpu > 1:  # DataParallel would split a batch's tensors without regard to which rows belong together
            logger.warning("Training on one of %d GPUs: each further GPU needs a process of its own.", args.n_gpu)
            args._n_gpu = 1
        super().__init__(model, args, *more, **options)
        if self.processing_class is None:
            raise ValueError(f"{type(self).__name__} tokenizes dialogues itself. Pass processing_class=tokenizer.")
        if options.get("data_collator") or options.get("compute_metrics") or options.get("compute_loss_func"):
            raise ValueError(
                f"{type(self).__name__} builds its own batches, losses and metrics. To change them, override "
                "build_examples, compute_loss or job_metrics in a subclass."
            )
        if args.early_stopping_patience is not None:
            self.add_callback(EarlyStopping)
        self._time_limit = TimeLimit()
        self.remove_callback(PrinterCallback if args.disable_tqdm else ProgressCallback)
        self.add_callback(self._time_limit)
        self.add_callback(Progress(self._time_limit))
        self._loss_sums: dict[str, Tensor] = {}
        self._summed_steps = 0
        self._owns_output_dir = False
        self._stale: list[Path] = []
        self._settings: dict[str, Any] = {}
        self.train_examples = None if self.train_dataset is None else self.build_examples(self.train_dataset, True)
        if args.eval_strategy != "no":  # unusable dev data must show now, not after an epoch
            for name in self.eval_dataset if isinstance(self.eval_dataset, Mapping) else [None]:
                self.get_eval_dataloader(name)

    def build_examples(self, dialogues: Any, training: bool) -> Examples:
        """Check the dialogues, and wrap them as this job's examples."""
        raise NotImplementedError

    def count_terms(self, batch: Batch) -> dict[str, int]:
        """For each loss, the number of terms that its mean over this batch has."""
        raise NotImplementedError

    def job_metrics(self, examples: Any, losses: dict[str, float], evaluated: Evaluated) -> dict[str, float]:
        """What evaluation reports besides the losses."""
        raise NotImplementedError

    def evaluation_options(self) -> dict[str, Any]:
        """What the model is given in evaluation, besides a batch."""
        return {"skip_logits": True}

    def check_vocabulary(self) -> None:
        if len(self.processing_class) > self.model.config.vocab_size:
            raise ValueError(
                f"The tokenizer has {len(self.processing_class)} tokens and the model {self.model.config.vocab_size}. "
                "Build the model with from_backbone, or call model.resize_token_embeddings(len(tokenizer))."
            )

    @property
    def loss_weights(self) -> dict[str, float]:
        return self.model.loss_weights

    @property
    def data_seed(self) -> int:
        return self.args.seed if self.args.data_seed is None else self.args.data_seed

    def train(self, resume_from_checkpoint: Any = None, *more: Any, **options: Any) -> Any:
        args = self.args
        resume = resume_from_checkpoint if resume_from_checkpoint is not None else args.resume_from_checkpoint
        start = check_output_folder(args.output_dir, args.overwrite_output_dir or self._owns_output_dir, resume)
        if self.train_dataset is None:
            raise ValueError("Training needs a train_dataset.")
        if self.train_examples is None or self.train_examples.source is not self.train_dataset:
            self.train_examples = self.build_examples(self.train_dataset, True)
        self._settings = self._run_settings(self.train_examples)
        if start:
            check_same_run(start, self._settings)
        kept = step_of(start) if start and start.resolve().parent == Path(args.output_dir).resolve() else None
        self._stale = step_checkpoints(Path(args.output_dir), after=kept)
        self._owns_output_dir = True
        self._loss_sums, self._summed_steps, self._time_limit.used = {}, 0, 0.0
        self.accelerator.wait_for_everyone()
        return super().train(start and str(start), *more, **options)

    def _run_settings(self, examples: Examples) -> dict[str, Any]:
        """What a resumed run must share with the one that it continues."""
        config, digest = self.model.config, hashlib.sha256()
        for record in examples.records():
            digest.update(repr([message["content"] for message in record["messages"]]).encode())
        own = type(self.args).__annotations__.keys() - DialogueTrainingArguments.__annotations__.keys()
        names = ["per_device_train_batch_size", "gradient_accumulation_steps", "learning_rate", *sorted(own)]
        return (
            {name: getattr(config, name) for name in own_fields(type(config)) if name in vars(config)}
            | {name: getattr(self.args, name) for name in names}
            | {"the seed": self.data_seed, "the data's digest": digest.hexdigest()[:12]}
        )

    def _run_epoch(self, *args: Any, **options: Any) -> None:
        # The stock loop takes a step before it looks, which would move the weights of a run that had finished.
        if self.state.global_step >= self.state.max_steps or self._time_limit.used >= 1:
            self.control.should_training_stop = True
        else:
            super()._run_epoch(*args, **options)

    def get_train_dataloader(self) -> DataLoader[Any]:
        assert self.train_examples is not None, "`train` has checked this"
        self.data_collator = self.train_examples.collate
        # The epoch comes from the state because `set_epoch` does not reach a sampler in a resumed loader.
        sampler = EpochSampler(
            len(self.train_examples),
            self.data_seed,
            lambda: int(self.state.epoch or 0),
            shuffle=self.args.train_sampling_strategy != "sequential",
        )
        return self._get_dataloader(self.train_examples, "Training", self._train_batch_size, lambda _: sampler, True)

    def _get_collator_with_removed_columns(self, data_collator: Any, description: str | None = None) -> Any:
        return data_collator

    def create_scheduler(self, num_training_steps: int, optimizer: Any = None) -> Any:
        is_new = self.lr_scheduler is None
        scheduler = super().create_scheduler(num_training_steps, optimizer)
        if is_new and self.args.max_minutes is not None and isinstance(scheduler, LambdaLR):
            counted_warmup = self.args.warmup_steps if self.args.warmup_steps >= 1 else 0

            def on_time(factor: Callable[[Any], float]) -> Callable[[int], float]:
                return lambda step: factor(
                    step if step <= counted_warmup else max(step, min(self._time_limit.used, 1) * num_training_steps)
                )

            scheduler.lr_lambdas = [on_time(factor) for factor in scheduler.lr_lambdas]
        return scheduler

    def get_batch_samples(self, epoch_iterator: Iterator[Batch], num_batches: int, device: Any) -> tuple[list, Any]:
        """The batches of one optimizer step, and each loss's number of terms in them, as a mean over processes."""
        batches, _ = super().get_batch_samples(epoch_iterator, num_batches, device)
        totals: Counter[str] = Counter()
        for batch in batches:
            totals.update(self.count_terms(batch))
        self._summed_steps += 1
        counts = self.accelerator.reduce(torch.tensor(list(totals.values()), device=device).float(), "mean")
        return batches, dict(zip(totals, counts.tolist(), strict=True))

    def compute_loss(
        self, model: Any, inputs: Batch, return_outputs: bool = False, num_items_in_batch: Any = None
    ) -> Any:
        """This batch's share of the step's loss, so that accumulated batches add up to each loss's exact mean."""
        outputs, counts = model(**inputs), self.count_terms(inputs)
        totals = num_items_in_batch or counts
        shares = {name: outputs[name] * (count and count / totals[name]) for name, count in counts.items()}
        if num_items_in_batch:
            if not outputs.loss.isfinite():
                raise ValueError(
                    f"The loss is {outputs.loss.item()} at step {self.state.global_step + 1}. Lower learning_rate."
                )
            self._loss_sums = {name: self._loss_sums.get(name, 0) + share.detach() for name, share in shares.items()}
        loss = sum(self.loss_weights[name] * share for name, share in shares.items())
        return (loss, outputs) if return_outputs else loss

    def log(self, logs: dict[str, float], start_time: float | None = None) -> None:
        if "loss" in logs:
            for name, total in self._loss_sums.items():
                logs[name] = self.accelerator.reduce(total, "mean").item() / self._summed_steps
            self._loss_sums, self._summed_steps = {}, 0
        super().log(logs, start_time)

    def get_eval_dataloader(self, eval_dataset: Any = None) -> DataLoader[Any]:
        if isinstance(eval_dataset, str) and isinstance(self.eval_dataset, Mapping):
            eval_dataset = self.eval_dataset[eval_dataset]
        dialogues = self.eval_dataset if eval_dataset is None else eval_dataset
        if dialogues is None:
            raise ValueError("Evaluation needs an eval_dataset.")
        examples = self.build_examples(dialogues, False)
        sampler = EpochSampler(len(examples), EVALUATION_SEED, lambda: 0, shuffle=True)
        # With a generator of its own, evaluating does not move the global one, which training's dropout follows.
        return DataLoader(
            examples,
            self.args.eval_batch_size,
            sampler=sampler,
            collate_fn=examples.collate,
            generator=torch.Generator(),
        )

    get_test_dataloader = get_eval_dataloader

    def progress(self, items: Any, description: str) -> Any:
        """Show a passing bar over `items` on a terminal."""
        hidden = self.args.disable_tqdm or not self.is_world_process_zero()
        return tqdm(items, description, leave=False, disable=hidden or None)

    @torch.no_grad()
    def evaluation_loop(
        self, dataloader: DataLoader[Any], description: str, metric_key_prefix: str = "eval", **_: Any
    ) -> EvalLoopOutput:
        self.model.eval()
        sums: dict[str, float] = defaultdict(float)
        totals: Counter[str] = Counter()
        evaluated: Evaluated = []
        with self.accelerator.autocast():
            for batch in self.progress(dataloader, description):
                outputs = self.model(**self._prepare_inputs(batch), **self.evaluation_options())
                evaluated.append((batch, outputs))
                for name, count in self.count_terms(batch).items():
                    sums[name] += outputs[name].item() * count
                    totals[name] += count
            losses = {name: total / max(totals[name], 1) for name, total in sums.items()}
            loss = sum(self.loss_weights[name] * value for name, value in losses.items())
            metrics = {"loss": loss, **losses, **self.job_metrics(dataloader.dataset, losses, evaluated)}
        named = {f"{metric_key_prefix}_{name}": value for name, value in metrics.items()}
        return EvalLoopOutput(None, None, named, num_samples=len(dataloader.dataset))  # type: ignore[arg-type]

    def _save_checkpoint(self, *args: Any, **options: Any) -> None:
        # An earlier run's steps go only now, when there is something to put in their place.
        while self._stale and self.args.should_save:
            shutil.rmtree(self._stale.pop(), ignore_errors=True)
        super()._save_checkpoint(*args, **options)

    def _save(self, output_dir: str | None = None, state_dict: Any = None) -> None:
        super()._save(output_dir, state_dict)
        folder = Path(output_dir or self.args.output_dir)
        if not self.args.should_save:
            return
        if step_of(folder) is None:
            self.state.save_to_json(str(folder / "trainer_state.json"))
        else:  # here the stock method writes the state last, which marks the checkpoint as whole
            (folder / SETTINGS_FILE).write_text(json.dumps(self._settings, indent=2), encoding="utf-8")

    def _issue_warnings_after_load(self, load_result: Any) -> None:
        missing = [key for key in load_result.missing_keys if key not in self.model.all_tied_weights_keys]
        super()._issue_warnings_after_load(load_result._replace(missing_keys=missing))

    def _push_from_checkpoint(self, checkpoint_folder: str) -> None:
        if self.is_world_process_zero():  # the stock method copies the config and weights, but not the code they name
            self.model.ship_code(self.args.output_dir)
        super()._push_from_checkpoint(checkpoint_folder)
