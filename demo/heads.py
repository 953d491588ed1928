"""Which model answers for which job."""

from collections.abc import Mapping

from ..modeling_tod.task import TodBertTaskModel
from ..pipelines.dialogue import DialoguePipeline
from ..pipelines.tasks import TaskPipeline


def task_pipelines(pipelines: Mapping[str, DialoguePipeline]) -> dict[str, TaskPipeline]:
    return {job: pipe for job, pipe in pipelines.items() if isinstance(pipe, TaskPipeline)}


def heads_of(job: str, pipe: TaskPipeline) -> dict[str, TodBertTaskModel]:
    """By job: the parts of a model that has some, and otherwise the model itself."""
    return getattr(pipe.model, "parts", {job: pipe.model})
