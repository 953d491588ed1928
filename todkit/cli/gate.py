"""The checks of `todkit evaluate --baseline` and `--min`, which a model can fail."""

import logging
from collections.abc import Mapping, Sequence

from ..dialogue import Json, Record
from ..errors import UsageError, printable
from ..evaluation.regression import Change, Comparison
from ..evaluation.reports.outcomes import as_text

logger = logging.getLogger(__name__)

_LOWER_IS_BETTER = ("loss", "perplexity", "calibration_error", "unknown_labels", "training_overlap")
_SHOWN = 20


def shortfalls(metrics: Mapping[str, float], bars: Mapping[str, float]) -> list[str]:
    if wrong := [name for name in bars if name not in metrics or name.endswith(_LOWER_IS_BETTER)]:
        names = ", ".join(name for name in metrics if not name.endswith(_LOWER_IS_BETTER))
        raise UsageError(f"--min cannot take {wrong[0]!r}. The figures that should be high here are: {names}.")
    return [f"{name} is {metrics[name]:g}, below {bar:g}." for name, bar in bars.items() if not metrics[name] >= bar]


def _described(change: Change, records: Sequence[Record]) -> dict[str, Json]:
    task, old, new = change
    record = records[new.dialogue]
    place: dict[str, Json] = {"task": task, "id": record["id"] or str(new.dialogue + 1), "turn": new.turn}
    labels = {"label": as_text(new.true), "before": as_text(old.predicted), "now": as_text(new.predicted)}
    return {**place, "text": record["messages"][new.turn]["content"], **labels}


def _line(change: Change, records: Sequence[Record]) -> str:
    """Show only the labels that changed: a whole state would fill the line before it came to them."""
    _, old, new = change
    sides = (old.predicted - new.predicted, new.predicted - old.predicted)
    before, now = (as_text(labels) or "(nothing)" for labels in sides)
    return printable(f"{records[new.dialogue]['messages'][new.turn]['content'][:80]!r}: {before:.60} -> {now:.60}")


def list_changes(comparison: Comparison, records: Sequence[Record]) -> dict[str, Json]:
    """Return every answer that broke or was mended, and show people the first of them."""
    kinds = {"broken": comparison.broken, "mended": comparison.mended}
    for name, changes in kinds.items():
        logger.info("%s answers: %d", name.capitalize(), len(changes))
        for each in changes[:_SHOWN]:
            logger.info("  %s", _line(each, records))
        if changes[_SHOWN:]:
            logger.info("  The JSON has the other %d.", len(changes) - _SHOWN)
    return {name: [_described(each, records) for each in changes] for name, changes in kinds.items()}
