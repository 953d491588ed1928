"""Which intents a turn may have: those that the caller lists, and those whose contexts are active."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING

import numpy as np

from ...errors import UsageError

if TYPE_CHECKING:
    from ...configuration.tasks import TodBertIntentConfig


def check_name_list(option: str, value: object) -> list[str] | None:
    if value is None:
        return None
    if not isinstance(value, list | tuple | set | frozenset) or not all(isinstance(each, str) for each in value):
        raise UsageError(f'{option} takes a list of names, as in ["affirm", "deny"], not {value!r:.60}.')
    return list(value)


def listed_intents(config: TodBertIntentConfig, among: Collection[str]) -> np.ndarray:
    """Mark the labels that `among` names."""
    joint, labels = config.joint_intents or {}, config.labels or []
    names = {part for name in among for part in joint.get(name, [name])}
    if unknown := names.difference([*labels, config.oos_label]):
        raise UsageError(f"among has {min(unknown)!r}, which is not one of the model's intents.")
    if not names and config.oos_label not in labels:
        raise UsageError("among is empty, and the model has no out-of-scope label to answer with.")
    return np.array([label in names or label == config.oos_label for label in labels])


def needed_contexts(config: TodBertIntentConfig) -> list[frozenset[str]]:
    """Return the contexts that each label needs."""
    contexts = config.intent_contexts or {}
    return [frozenset(map(str.casefold, contexts.get(label, ()))) for label in config.labels or ()]


def active_intents(config: TodBertIntentConfig, contexts: Sequence[str]) -> np.ndarray:
    """Mark the labels whose contexts are all among these. As in Dialogflow, letter case does not count."""
    active = set(map(str.casefold, contexts))
    return np.array([needed <= active for needed in needed_contexts(config)])
