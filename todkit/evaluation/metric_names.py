"""The metrics' names in plain words, for tables and reports."""

import re

_PLAIN = {
    "in_scope_accuracy": "accuracy in scope",
    "in_out_accuracy": "in or out of scope, told rightly",
    "oos_recall": "out of scope caught",
    "f1": "F1",
    "micro_f1": "F1 over all labels",
    "macro_f1": "mean F1 of a label",
    "joint_accuracy": "turns with every slot right",
    "slot_accuracy": "slots right",
    "frame_accuracy": "services with every slot right",
    "calibration_error": "error of its confidence",
    "unknown_labels": "labels it does not know",
    "training_overlap": "seen in training",
    "predictor_auc": "AUC of α",
    "mlm_loss": "loss on masked words",
    "rcl_loss": "loss on ranking replies",
    "lm_loss": "loss on the next word",
    "bleu": "BLEU",
}
_HEADS = {"intent": "Intents", "entities": "Entities", "dst": "State", "acts": "Acts", "response": "Replies"}


def plain_metric_name(name: str) -> str:
    """`intent_oos_recall` becomes "Intents: out of scope caught"."""
    head, _, rest = name.partition("_")
    start, name = (f"{_HEADS[head]}: ", rest) if head in _HEADS and rest else ("", name)
    words = start + _PLAIN.get(name, re.sub(r"^(\d+_of_\d+)$", r"true reply in the top \1", name).replace("_", " "))
    return words[0].upper() + words[1:]


def metrics_table(columns: dict[str, dict[str, float]], intervals: dict[str, dict[str, list[float]]]) -> str:
    """Lay out sets of metrics side by side, each under its title. Losses are left out where there are other figures."""
    names = list(dict.fromkeys(name for own in columns.values() for name in own))
    names = [name for name in names if not name.endswith("loss")] or names

    def cell(title: str, name: str) -> str:
        if (value := columns[title].get(name)) is None:
            return ""
        ends = intervals.get(title, {}).get(name)
        if ends:
            return f"{value:.1f} ({ends[0]:.0f} to {ends[1]:.0f})"
        return str(value) if isinstance(value, int) else f"{value:.1f}" if value > 1 else f"{value:.2f}"

    rows = [["", *columns], *([plain_metric_name(name), *(cell(title, name) for title in columns)] for name in names)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ["   ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
    return "\n".join(lines + ["In brackets: the 95% interval."] * any(intervals.values()))
