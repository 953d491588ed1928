"""End a run on small data by learning the dialogues that were held out of it as dev data."""

import logging
import math
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import islice

from transformers import set_seed

from ..corpora.splits import draw
from .data.examples import Batch, in_memory
from .data.loaders import collate_batch, epoch_batches
from .interruption import Interruption
from .job_trainer import JobTrainer
from .processes import all_gather, step_totals

logger = logging.getLogger(__name__)

_MIN_STEPS = 8
# Names the dev figures of such a run, on its card and in the command's output.
BEFORE_LAST_STAGE = "dev, before a last stage learnt those dialogues too"


@contextmanager
def reserve_time(trainer: JobTrainer) -> Iterator[None]:
    """Leave the last stage its share of `max_minutes`."""
    args, minutes, train = trainer.args, trainer.args.max_minutes, len(trainer.splits.train)
    if minutes and trainer.splits.learnt_last:
        args.max_minutes = minutes * train / (train + 2 * len(trainer.splits.learnt_last))
    try:
        yield
    finally:
        args.max_minutes = minutes


def _steps(trainer: JobTrainer) -> Iterator[tuple[float, list[Batch]]]:
    """Yield each step's place in the stage, from 0 to 1, and its batches.

    The stage has as many passes as the run had. Each joins the held-out dialogues with as many others, drawn anew.
    Without a time limit, very few dialogues get more passes, and enough others to fill a step.
    """
    held, train, epochs = trainer.splits.learnt_last, trainer.splits.train, trainer.state.epoch or 0
    args, size = trainer.args, trainer.args.gradient_accumulation_steps
    step, count = args.train_batch_size * size * args.world_size, len(held)
    if args.max_minutes is None:
        count = max(count, step - len(held))
        epochs = max(epochs, min(_MIN_STEPS, trainer.state.global_step) / math.ceil(2 * len(held) / step))
    assert trainer.train_examples is not None, "the run has used them"
    for epoch in range(math.ceil(epochs)):
        others = draw(train, count, trainer.data_seed + epoch)[0]
        examples = trainer.train_examples.over(in_memory([*held, *others]))
        keys = list(epoch_batches(trainer, examples, trainer.args.train_batch_size, partial(int, epoch)))
        share = min(epochs - epoch, 1)  # of this pass
        starts = range(0, math.ceil(share * len(keys)), size)
        for number, start in enumerate(starts):
            drawn = ([examples[key] for key in each] for each in islice(keys, start, start + size))
            place = (epoch + share * (number + 0.5) / len(starts)) / epochs
            yield place, [collate_batch(trainer, examples, False, each) for each in drawn]


def _train(trainer: JobTrainer, interruption: Interruption) -> None:
    """Go on with the run's optimizer, at a rate that rises to half of the run's and falls again."""
    optimizer, model, most = trainer.optimizer, trainer.model_wrapped, trainer.args.max_grad_norm
    assert optimizer is not None, "the run has made it"
    rates = [group["lr"] for group in optimizer.param_groups]
    set_seed(trainer.args.seed)  # a resumed run draws the same dropout
    for place, batches in _steps(trainer):
        if max(all_gather(interruption.number)):  # resuming repeats the stage
            break
        for group, rate in zip(optimizer.param_groups, rates, strict=True):
            group["lr"] = group.get("initial_lr", rate) * min(place, 1 - place)
        totals = step_totals([trainer.count_terms(batch) for batch in batches])
        trainer.current_gradient_accumulation_steps = len(batches)
        for batch in batches:
            trainer.training_step(model, batch, totals)
        if most > 0:
            trainer.accelerator.clip_grad_norm_(model.parameters(), most)
        optimizer.step()
        model.zero_grad()
    for group, rate in zip(optimizer.param_groups, rates, strict=True):
        group["lr"] = rate


def learn_held_out(trainer: JobTrainer, interruption: Interruption) -> dict[str, float]:
    """Choose thresholds and score the dev data while it is unseen, then learn it. Return those scores.

    A threshold that lives in a head's weights is taken out during the stage, which would otherwise unlearn it.
    """
    weights = [weight.data for head in trainer.head_rates() for weight in head.parameters()]
    before = [weight.clone() for weight in weights]
    trainer.choose_thresholds()
    metrics = trainer.evaluate()
    shifts = [weight - old for weight, old in zip(weights, before, strict=True)]
    for weight, old in zip(weights, before, strict=True):
        weight.copy_(old)
    logger.info("Last stage: learning the %d held-out dialogues too.", len(trainer.splits.learnt_last))
    _train(trainer, interruption)
    for weight, shift in zip(weights, shifts, strict=True):
        weight += shift
    return metrics
