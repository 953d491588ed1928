"""The evaluation loop: every example once, divided among the processes, with the same result in each."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from functools import partial
from itertools import islice
from typing import TypeVar

import torch
from accelerate.utils import send_to_device
from tqdm import tqdm
from transformers import EvalPrediction
from transformers.trainer_pt_utils import nested_numpify
from transformers.trainer_utils import EvalLoopOutput, denumpify_detensorize

from .data.examples import Collated
from .job_trainer import JobExamples, JobTrainer
from .processes import Result, all_gather

Work = TypeVar("Work")


@torch.no_grad()
def map_over_processes(
    trainer: JobTrainer, items: Sequence[Work], description: str, work: Callable[[Work], Result]
) -> list[Result]:
    """Return `work` of each item, in order. One process does it, and every process gets the result on its CPU."""
    trainer.model.eval()
    hidden = trainer.args.disable_tqdm or not trainer.is_world_process_zero()
    bar = tqdm(items, description, leave=False, disable=hidden or None)
    first, count = trainer.args.process_index, trainer.args.world_size
    parts = all_gather([send_to_device(work(item), "cpu") for item in islice(bar, first, None, count)])
    return [parts[index % count][index // count] for index in range(len(items))]


def _precision(trainer: JobTrainer) -> AbstractContextManager[object]:
    """Return training's autocast, unless a `*_full_eval` is set. No weight is cast, so a later save is exact."""
    if (args := trainer.args).bf16_full_eval or args.fp16_full_eval:
        return torch.autocast(args.device.type, torch.bfloat16 if args.bf16_full_eval else torch.float16)
    return trainer.accelerator.autocast()


def evaluate(
    trainer: JobTrainer[JobExamples], examples: JobExamples, batches: list[Collated], prefix: str, predicts: bool
) -> EvalLoopOutput:
    sums: dict[str, float] = defaultdict(float)
    totals: Counter[str] = Counter()
    predictions = labels = None
    forward = partial(trainer.model, **trainer.evaluation_options())
    with torch.no_grad(), _precision(trainer):
        results = map_over_processes(trainer, batches, "Evaluating", lambda batch: forward(**trainer.on_device(batch)))
        evaluated = list(zip(batches, results, strict=True))
        for batch, outputs in evaluated:
            for name, count in trainer.count_terms(batch).items():
                sums[name] += outputs[name].item() * count
                totals[name] += count
        losses = {name: total / max(totals[name], 1) for name, total in sums.items()}
        metrics = {"loss": trainer.weighted_sum(losses), **losses} | trainer.job_metrics(examples, losses, evaluated)
        if predicts:
            predictions, labels = trainer.predictions(examples, evaluated)
            if trainer.preprocess_logits_for_metrics:
                predictions = trainer.preprocess_logits_for_metrics(predictions, labels)
            predictions, labels = nested_numpify((predictions, labels))
    if predicts and trainer.compute_metrics:
        at_once = {"compute_result": True} if trainer.args.batch_eval_metrics else {}
        own = denumpify_detensorize(trainer.compute_metrics(EvalPrediction(predictions, labels), **at_once))
        metrics |= {name.removeprefix(f"{prefix}_"): value for name, value in own.items()}
    metrics |= trainer.learnt.overlap(examples.records())
    if prefix != "eval" or examples.source is trainer.eval_dataset:
        trainer.scores[prefix] = metrics
    named = {f"{prefix}_{name}": value for name, value in metrics.items()}
    return EvalLoopOutput(predictions, labels, named, num_samples=len(examples))
