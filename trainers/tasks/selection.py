"""Find the tasks that some dialogues have labels for."""

import logging
from collections.abc import Sequence

from ...configuration.multitask import HEAD_CONFIGS
from ...configuration.todbert import TodBertConfig
from ...corpora.splits import LabelsOf
from ...dialogue import Record
from ...errors import DataError
from ...evaluation.tasks.base import Evaluator
from ...jobs import JOBS

logger = logging.getLogger(__name__)


def _evaluators(config: TodBertConfig, named: Sequence[str] | None) -> dict[str, Evaluator]:
    """Return the evaluator of each task that a model with this config may be trained on."""
    if not hasattr(config, "head_config"):
        evaluator = next(job for job in JOBS.values() if job.model_type == config.model_type).evaluator()
        return {evaluator.name: evaluator(config)}
    return {
        name: JOBS[name].evaluator()(config.head_config(name)) for name in HEAD_CONFIGS if name in (named or [name])
    }


def label_finder(config: TodBertConfig, named: Sequence[str] | None = None) -> LabelsOf:
    """Return the function that gives a dialogue's classes, for drawing dialogues by class."""
    evaluators = _evaluators(config, named)
    if not hasattr(config, "head_config"):
        return next(iter(evaluators.values())).labels_of
    return lambda record: {f"{name}:{label}" for name, each in evaluators.items() for label in each.labels_of(record)}


def choose_tasks(
    records: Sequence[Record], config: TodBertConfig, named: Sequence[str] | None = None, subject: str = "dialogues"
) -> list[str]:
    """Return the tasks that these dialogues can teach, which must include a model's only task and those `named`."""
    evaluators, chosen = _evaluators(config, named), []
    if named or not hasattr(config, "head_config"):
        for each in evaluators.values():
            each.check_labels(records, subject)
        return list(evaluators)
    for name, each in evaluators.items():
        targets = [target for record in records for target in each.find_targets(record).values()]
        # Some formats give every turn a list of entities or acts, perhaps empty.
        answers = set(targets) if name == "response" else {label for own in targets for label in each.label_names(own)}
        goes_on = targets and name != "response" and name in (config.heads or {})
        if goes_on or len(answers) >= (2 if name in ("intent", "response") else 1):
            chosen.append(name)
        elif answers:
            logger.warning("No %s head is trained: it needs two answers to choose from, and the data has one.", name)
    if not chosen:
        raise DataError(
            f'The {len(records)} {subject} have too few labels for any head. Each needs an "intent", "entities", a '
            f'"state", "acts" or an assistant\'s reply. A valid record: {evaluators["intent"].example}'
        )
    return chosen
