"""When to stop, and what to show meanwhile."""

import sys
import time
from typing import Any

from accelerate.utils import broadcast_object_list
from tqdm import tqdm
from transformers import TrainerCallback
from transformers.trainer_callback import ExportableState


class TimeLimit(TrainerCallback, ExportableState):
    """Ends training after `max_minutes`. A resumed run gets the time that was left."""

    def __init__(self) -> None:
        self.seconds = self.used = self._start = 0.0  # `used` is the share of the limit

    def state(self) -> dict[str, Any]:
        return {"args": {}, "attributes": {"seconds": self.seconds}}

    def on_train_begin(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        saved = state.stateful_callbacks.setdefault(type(self).__name__, self.state())
        self.seconds = saved["attributes"]["seconds"] if state.global_step else 0.0
        self.used = self.seconds / (60 * args.max_minutes) if args.max_minutes else 0.0
        self._start = time.monotonic() - self.seconds

    def on_step_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        if args.max_minutes is None:
            return
        self.seconds = time.monotonic() - self._start
        if args.world_size > 1:  # processes must agree on the rate and on the last step
            (self.seconds,) = broadcast_object_list([self.seconds])
        before, self.used = self.used, self.seconds / (60 * args.max_minutes)
        for action, strategy, interval in (
            ("should_log", args.logging_strategy, args.logging_steps),
            ("should_evaluate", args.eval_strategy, args.eval_steps),
            ("should_save", args.save_strategy, args.save_steps),
        ):
            # An interval below 1 is a share of the run, which here is measured by the clock.
            if strategy == "steps" and (
                self.used >= 1 or (interval < 1 and self.used // interval > before // interval)
            ):
                setattr(control, action, True)
        control.should_training_stop |= self.used >= 1


class EarlyStopping(TrainerCallback):
    """Stops after `early_stopping_patience` evaluations with no new best. Reading the log makes resuming exact."""

    @staticmethod
    def is_due(args: Any, state: Any) -> bool:
        if args.early_stopping_patience is None:
            return False
        name = "eval_" + args.metric_for_best_model.removeprefix("eval_")
        values = [entry[name] for entry in state.log_history if name in entry and entry["step"]]
        best = values.index(max(values) if args.greater_is_better else min(values)) if values else 0
        return len(values) - 1 - best >= args.early_stopping_patience

    def on_evaluate(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        control.should_training_stop |= self.is_due(args, state)


class Progress(TrainerCallback):
    """A progress bar and log lines on standard error. The bar follows steps or minutes, whichever ends first."""

    def __init__(self, limit: TimeLimit) -> None:
        self.limit = limit
        self.bar: Any = None

    def on_train_begin(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        self.bar = tqdm(
            total=1.0,
            initial=self._done(state),
            bar_format="{desc} {percentage:3.0f}%|{bar}| {elapsed}<{remaining}",
            disable=args.disable_tqdm or not state.is_world_process_zero,
            mininterval=0.1 if sys.stderr.isatty() else 30,  # a log file keeps every refresh
        )

    def _done(self, state: Any) -> float:
        return min(max(state.global_step / state.max_steps, self.limit.used), 1.0)

    def on_step_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        self.bar.set_description_str(f"step {state.global_step}", refresh=False)
        self.bar.update(self._done(state) - self.bar.n)

    def on_log(self, args: Any, state: Any, control: Any, logs: dict[str, Any], **_: Any) -> None:
        if state.is_world_process_zero:
            shown = {key: value for key, value in logs.items() if not key.endswith(("_per_second", "_flos"))}
            pairs = (
                f"{key} {value:.4g}" if isinstance(value, float) else f"{key} {value}" for key, value in shown.items()
            )
            tqdm.write(f"step {state.global_step}: {', '.join(pairs)}", file=sys.stderr)

    def on_train_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        self.bar.close()
