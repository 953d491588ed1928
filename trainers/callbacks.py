"""When to stop, and what to show meanwhile."""

import logging
import sys
import time
from collections.abc import Callable, Mapping

from tqdm import tqdm
from transformers import Trainer, TrainerCallback, TrainerControl, TrainerState

from .arguments import DialogueTrainingArguments as Arguments
from .processes import all_gather
from .safe_stderr import ignore_stderr_errors


class TimeLimit(TrainerCallback):
    """Ends training after `max_minutes`. The time used is kept in the state, so a resumed run gets what was left."""

    @staticmethod
    def _clock(state: TrainerState) -> dict[str, float]:
        return state.stateful_callbacks.setdefault("TimeLimit", {"attributes": {"seconds": 0.0}})["attributes"]

    @classmethod
    def used(cls, args: Arguments, state: TrainerState) -> float:
        """Return the share of the limit that has passed."""
        return min(cls._clock(state)["seconds"] / (60 * args.max_minutes), 1.0) if args.max_minutes else 0.0

    @classmethod
    def on_time(cls, trainer: Trainer, schedule: Callable[..., float], steps: int) -> Callable[[int], float]:
        """Return a schedule that keeps up with the clock, once a warm-up that is counted in steps is over."""
        args, warmup = trainer.args, int(trainer.args.warmup_steps)
        return lambda step: schedule(step if step <= warmup else max(step, cls.used(args, trainer.state) * steps))

    def on_train_begin(self, args: Arguments, state: TrainerState, control: TrainerControl, **_: object) -> None:
        self._start = time.monotonic() - self._clock(state)["seconds"]

    def on_step_end(self, args: Arguments, state: TrainerState, control: TrainerControl, **_: object) -> None:
        if args.max_minutes is None:
            return
        before = self.used(args, state)
        self._clock(state)["seconds"] = all_gather(time.monotonic() - self._start)[0]  # all must agree on the rate
        used = self.used(args, state)
        for action, strategy, interval in (
            ("should_log", args.logging_strategy, args.logging_steps),
            ("should_evaluate", args.eval_strategy, args.eval_steps or 1),
            ("should_save", args.save_strategy, args.save_steps),
        ):
            # An interval below 1 is a share of the run, which here is measured by the clock.
            if strategy == "steps" and (used >= 1 or (0 < interval < 1 and used // interval > before // interval)):
                setattr(control, action, True)
        control.should_training_stop |= used >= 1


class EarlyStopping(TrainerCallback):
    """Stops after `early_stopping_patience` evaluations with no new best. Reading the log makes resuming exact."""

    @staticmethod
    def is_due(args: Arguments, state: TrainerState) -> bool:
        if args.early_stopping_patience is None:
            return False
        values = [entry[args.best_metric] for entry in state.log_history if args.best_metric in entry and entry["step"]]
        best = values.index(max(values) if args.greater_is_better else min(values)) if values else 0
        return len(values) - 1 - best >= args.early_stopping_patience

    def on_evaluate(self, args: Arguments, state: TrainerState, control: TrainerControl, **_: object) -> None:
        control.should_training_stop |= self.is_due(args, state)


def _is_redirected() -> bool:
    """A file would keep every refresh of a bar. A notebook's stream is no terminal either, and does show one."""
    return not sys.stderr.isatty() and "ipykernel" not in sys.modules


class Progress(TrainerCallback):
    """A progress bar and log lines on standard error. The bar follows steps or minutes, whichever ends first."""

    @staticmethod
    def _done(args: Arguments, state: TrainerState) -> float:
        return min(max(state.global_step / state.max_steps, TimeLimit.used(args, state)), 1.0)

    def on_train_begin(self, args: Arguments, state: TrainerState, control: TrainerControl, **_: object) -> None:
        self.bar = tqdm(
            total=1.0,
            initial=self._done(args, state),
            bar_format="{desc} {percentage:3.0f}%|{bar}| {elapsed}<{remaining}",
            disable=args.disable_tqdm or not state.is_world_process_zero or _is_redirected(),
        )

    def on_step_end(self, args: Arguments, state: TrainerState, control: TrainerControl, **_: object) -> None:
        self.bar.set_description_str(f"step {state.global_step}", refresh=False)
        self.bar.update(self._done(args, state) - self.bar.n)

    @ignore_stderr_errors()
    def on_log(
        self, args: Arguments, state: TrainerState, control: TrainerControl, logs: Mapping[str, float], **_: object
    ) -> None:
        if state.is_world_process_zero and logging.getLogger("todkit").level <= logging.INFO:  # unset is 0
            shown = {key: value for key, value in logs.items() if not key.endswith(("_per_second", "_flos"))}
            pairs = (f"{key} {value:{'.4g' * isinstance(value, float)}}" for key, value in shown.items())
            tqdm.write(f"step {state.global_step}: {', '.join(pairs)}", file=sys.stderr)

    def on_train_end(self, args: Arguments, state: TrainerState, control: TrainerControl, **_: object) -> None:
        self.bar.close()
