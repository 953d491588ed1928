"""The training path that every job shares."""

import hashlib
import logging
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping
from typing import Any, ClassVar

import torch
from torch import Tensor
from torch.optim.lr_scheduler import LambdaLR
from torch.utils.data import DataLoader
from tqdm import tqdm
from transformers import PrinterCallback, ProgressCallback
from transformers.trainer_utils import EvalLoopOutput

from ..configuration.checks import own_fields
from ..corpora.records import Record
from ..errors import DataError, UsageError
from .arguments import DialogueTrainingArguments
from .callbacks import EarlyStopping, Progress, TimeLimit
from .data.sampling import Batch, EpochSampler, Examples, ProcessBatches, checked_stream
from .data.streaming import StreamedBatches, buffers, fit_to_stream, is_stream
from .interruption import leave_process_group
from .lora import LoraTrainer
from .processes import share_out

logger = logging.getLogger(__name__)

# Evaluation draws the same cuts and masks in every run, whatever its seed.
EVALUATION_SEED = 0

Evaluated = list[tuple[Batch, Any]]  # each evaluation batch, with the model's output for it


class DialogueTrainer(LoraTrainer):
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
        if is_stream(more[1] if len(more) > 1 else options.get("train_dataset")):
            fit_to_stream(args)
        super().__init__(model, args, *more, **options)
        if self.processing_class is None:
            raise UsageError(f"{type(self).__name__} tokenizes dialogues itself. Pass processing_class=tokenizer.")
        if options.get("data_collator") or options.get("compute_metrics") or options.get("compute_loss_func"):
            raise UsageError(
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
        self.train_examples = None if self.train_dataset is None else self._training_examples()
        if args.eval_strategy != "no":  # unusable dev data must show now, not after an epoch
            for name in self.eval_dataset if isinstance(self.eval_dataset, Mapping) else [None]:
                self.get_eval_dataloader(name)

    def build_examples(self, dialogues: Any, training: bool) -> Examples:
        """Check the dialogues, and wrap them as this job's examples."""
        raise NotImplementedError

    def count_terms(self, batch: Batch) -> dict[str, int]:
        """For each loss, the number of terms that its mean over this batch has."""
        raise NotImplementedError

    def count_training_terms(self, batch: Batch) -> dict[str, int]:
        return self.count_terms(batch)

    def job_metrics(self, examples: Any, losses: dict[str, float], evaluated: Evaluated) -> dict[str, float]:
        """What evaluation reports besides the losses."""
        raise NotImplementedError

    def evaluation_options(self) -> dict[str, Any]:
        """What the model is given in evaluation, besides a batch."""
        return {"skip_logits": True}

    def check_vocabulary(self) -> None:
        if len(self.processing_class) > self.model.config.vocab_size:
            raise UsageError(
                f"The tokenizer has {len(self.processing_class)} tokens and the model {self.model.config.vocab_size}. "
                "Build the model with from_backbone, or call model.resize_token_embeddings(len(tokenizer))."
            )

    @property
    def loss_weights(self) -> dict[str, float]:
        return self.model.loss_weights

    @property
    def data_seed(self) -> int:
        return self.args.seed if self.args.data_seed is None else self.args.data_seed

    def _training_examples(self) -> Any:
        """For a stream, those of its first buffer, which stands for it wherever the whole data would be read."""
        dialogues, args = self.train_dataset, self.args
        if is_stream(dialogues):
            dialogues = next(buffers(dialogues, args.stream_buffer_size), [])
        examples = self.build_examples(dialogues, True)
        examples.source, self.known_dialogues = self.train_dataset, dialogues
        if len(examples) < args.world_size:
            raise DataError(f"{args.world_size} processes need an example each, and the data has {len(examples)}.")
        return examples

    def examples_of_buffer(self, dialogues: list[Record]) -> Examples:
        """The examples of one buffer of a stream."""
        assert self.train_examples is not None, "`train` has checked this"
        return self.train_examples.over(dialogues)

    def data_summary(self) -> str:
        if self.train_dataset is None:
            return "not recorded"
        return "a stream of dialogues" if is_stream(self.train_dataset) else f"{len(self.train_dataset):,} dialogues"

    def train(self, resume_from_checkpoint: Any = None, *more: Any, **options: Any) -> Any:
        start = self.starting_point(resume_from_checkpoint)
        if self.train_dataset is None:
            raise UsageError("Training needs a train_dataset.")
        if self.train_examples is None or self.train_examples.source is not self.train_dataset:
            self.train_examples = self._training_examples()
        self._loss_sums, self._summed_steps, self._time_limit.used = {}, 0, 0.0
        settings = self._run_settings(self.train_examples)
        with self.adapted(resuming=bool(start)) as base, self.checkpointed_run(start, settings | base):
            result = super().train(start and str(start), *more, **options)
        self._scores = {}  # the best checkpoint may have been loaded since
        return result

    def _run_settings(self, examples: Examples) -> dict[str, Any]:
        """What a resumed run must share with the one that it continues."""
        config, digest = self.model.config, hashlib.sha256()
        for record in examples.records():
            digest.update(repr([message["content"] for message in record["messages"]]).encode())
        own = type(self.args).__annotations__.keys() - DialogueTrainingArguments.__annotations__.keys()
        names = ["per_device_train_batch_size", "gradient_accumulation_steps", "learning_rate", *sorted(own)]
        names += ["world_size", "lora_rank", "lora_alpha", *["stream_buffer_size"] * is_stream(self.train_dataset)]
        names += ["gather_across_devices"] * (self.args.world_size > 1 and hasattr(self, "ranking_loss"))
        return (
            {name: getattr(config, name) for name in own_fields(type(config)) if name in vars(config)}
            | {name: getattr(self.args, name) for name in names}
            | {"the seed": self.data_seed, "the data's digest": digest.hexdigest()[:12]}
        )

    def _run_epoch(self, *args: Any, **options: Any) -> None:
        # The stock loop takes a step before it looks, which would move the weights of a run that had finished.
        state, out_of_time = self.state, self._time_limit.used >= 1
        if state.global_step >= state.max_steps or out_of_time or EarlyStopping.is_due(self.args, state):
            self.control.should_training_stop = True
        else:
            super()._run_epoch(*args, **options)

    def _batches(self, examples: Examples, epoch: Callable[[], int]) -> ProcessBatches:
        args = self.args
        keys = EpochSampler(len(examples), self.data_seed, epoch, args.train_sampling_strategy != "sequential")
        size, drop_last = self._train_batch_size, args.dataloader_drop_last
        return ProcessBatches(keys, size, drop_last, args.process_index, args.world_size)

    def get_train_dataloader(self, skipped: int = 0) -> DataLoader[Any]:
        # The loader is not handed to Accelerate, which would fill the last batches with repeats. With a generator of
        # its own it does not move the global one, which dropout follows.
        examples, args = self.train_examples, self.args
        assert examples is not None, "`train` has checked this"
        self.data_collator = examples.collate
        common = {"collate_fn": examples.collate, "pin_memory": args.dataloader_pin_memory}
        if is_stream(self.train_dataset):
            batches = StreamedBatches(
                self.train_dataset,
                self.examples_of_buffer,
                lambda each, number: self._batches(each, lambda: number),
                args.stream_buffer_size,
                skipped,
            )
            return DataLoader(batches, batch_size=None, generator=torch.Generator(), **common)
        workers = ("num_workers", "persistent_workers", "multiprocessing_context", "prefetch_factor", "in_order")
        common |= {name: getattr(args, f"dataloader_{name}") for name in workers}
        common["worker_init_fn"] = leave_process_group
        # The epoch comes from the state because `set_epoch` does not reach a sampler in a resumed loader.
        sampler = self._batches(examples, lambda: int(self.state.epoch or 0))
        return DataLoader(examples, batch_sampler=sampler, generator=torch.Generator(), **common)

    def get_resumed_dataloader(self, dataloader: DataLoader[Any], num_batches: int) -> DataLoader[Any]:
        if is_stream(self.train_dataset):
            return self.get_train_dataloader(num_batches)
        return super().get_resumed_dataloader(dataloader, num_batches)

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
        self.stop_if_interrupted()
        self._scores = {}
        batches, _ = super().get_batch_samples(epoch_iterator, num_batches, device)
        totals: Counter[str] = Counter()
        for batch in batches:
            totals.update(self.count_training_terms(batch))
        self._summed_steps += 1
        counts = self.accelerator.reduce(torch.tensor(list(totals.values()), device=device).float(), "mean")
        return batches, dict(zip(totals, counts.tolist(), strict=True))

    @staticmethod
    def shares_of(outputs: Any, counts: dict[str, int], totals: Mapping[str, float]) -> dict[str, Tensor]:
        return {name: outputs[name] * (count and count / totals[name]) for name, count in counts.items()}

    def loss_shares(self, model: Any, batch: Batch, totals: dict[str, float]) -> dict[str, Tensor]:
        """This batch's share of each loss, so that the batches of a step add up to the loss's exact mean."""
        return self.shares_of(model(**batch), self.count_terms(batch), totals)

    def weighted_sum(self, losses: Mapping[str, Any]) -> Any:
        return sum(self.loss_weights[name] * value for name, value in losses.items())

    def compute_loss(
        self, model: Any, inputs: Batch, return_outputs: bool = False, num_items_in_batch: Any = None
    ) -> Any:
        """In training, this batch's share of the step's loss. `num_items_in_batch` is from `get_batch_samples`."""
        if return_outputs or not num_items_in_batch:
            outputs, counts = model(**inputs), self.count_terms(inputs)
            shares = self.shares_of(outputs, counts, num_items_in_batch or counts)
        else:
            shares = self.loss_shares(model, inputs, num_items_in_batch)
        if num_items_in_batch:
            self._loss_sums = {name: self._loss_sums.get(name, 0) + share.detach() for name, share in shares.items()}
        return (self.weighted_sum(shares), outputs) if return_outputs else self.weighted_sum(shares)

    def training_step(self, model: Any, *args: Any, **options: Any) -> Tensor:
        loss = super().training_step(model, *args, **options)
        if not (overall := self.accelerator.reduce(loss, "mean")).isfinite():  # so all processes stop together
            model.zero_grad()
            raise UsageError(f"The loss is {overall.item()} at step {self.state.global_step + 1}. Lower learning_rate.")
        return loss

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
            raise UsageError("Evaluation needs an eval_dataset.")
        examples = self.build_examples(list(checked_stream(dialogues)) if is_stream(dialogues) else dialogues, False)
        examples.source = dialogues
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

    def shared_work(self, items: Any, description: str, work: Callable[[Any], Any]) -> list[Any]:
        """`work` for each item, divided among the processes."""
        return share_out(self.accelerator, self.progress(items, description), work)

    @torch.no_grad()
    def evaluation_loop(
        self, dataloader: DataLoader[Any], description: str, metric_key_prefix: str = "eval", **_: Any
    ) -> EvalLoopOutput:
        self.model.eval()
        sums: dict[str, float] = defaultdict(float)
        totals: Counter[str] = Counter()
        batches, options = list(dataloader), self.evaluation_options()
        with self.accelerator.autocast():
            results = self.shared_work(
                batches, description, lambda batch: self.model(**self._prepare_inputs(batch), **options)
            )
            evaluated = list(zip(batches, results, strict=True))
            for batch, outputs in evaluated:
                for name, count in self.count_terms(batch).items():
                    sums[name] += outputs[name].item() * count
                    totals[name] += count
            losses = {name: total / max(totals[name], 1) for name, total in sums.items()}
            metrics = {"loss": self.weighted_sum(losses), **losses}
            metrics |= self.job_metrics(dataloader.dataset, losses, evaluated)
        if metric_key_prefix != "eval" or dataloader.dataset.source is self.eval_dataset:  # type: ignore[attr-defined]
            self._scores[metric_key_prefix] = metrics
        named = {f"{metric_key_prefix}_{name}": value for name, value in metrics.items()}
        return EvalLoopOutput(None, None, named, num_samples=len(dataloader.dataset))  # type: ignore[arg-type]

    def _evaluate(self, *args: Any, **options: Any) -> dict[str, float]:
        metrics, wanted = super()._evaluate(*args, **options), self.args.metric_for_best_model
        if wanted and f"eval_{wanted.removeprefix('eval_')}" not in metrics:
            names = ", ".join(name.removeprefix("eval_") for name in metrics)
            raise UsageError(f"metric_for_best_model is {wanted}, and this dev data gives only {names}.")
        return metrics
