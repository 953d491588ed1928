"""`todkit demo`"""

import argparse
import logging
from collections.abc import Mapping

from ..demo.app import create_app
from ..demo.listening import listen_on
from ..demo.tasks import processors_of
from ..errors import UsageError
from ..inference.pipeline import BasePipeline
from ..loading import job_when_loaded, load
from ..serving.listening import address_of, server_for

logger = logging.getLogger(__name__)


def load_pipelines(names: list[str]) -> Mapping[str, BasePipeline]:
    """Return each model's pipeline, by job. No weights are read until every name has been checked."""
    chosen: dict[str, str] = {}
    for name in names:
        job = job_when_loaded(name)
        if job.prepares_for:
            raise UsageError(
                f"{name} is only pre-trained, so it has no answers to show. Train it first: todkit train "
                f"{job.prepares_for} --model {name} --output_dir DIR"
            )
        if job.name in chosen:
            raise UsageError(f"{chosen[job.name]} and {name} are both {job.name} models. Give one of each kind.")
        chosen[job.name] = name
    pipelines = {job: load(name) for job, name in chosen.items()}
    answered_by: dict[str, str] = {}
    for kind, pipe in pipelines.items():
        name = chosen[kind]
        for head, processor in processors_of(kind, pipe).items():
            if answered_by.setdefault(head, name) != name:
                raise UsageError(f"{answered_by[head]} and {name} both answer for {head}. Give one of each kind.")
            if head == "response" and getattr(processor, "index", None) is None:
                raise UsageError(
                    f"{name} holds no replies to suggest. Give the output_dir of `todkit train {kind}`, "
                    "not a checkpoint-* folder in it."
                )
    return pipelines


def demo(options: argparse.Namespace) -> None:
    server = server_for(create_app(load_pipelines(options.models)))
    with listen_on(options.port) as listener:
        logger.info("Open this address in a browser. Ctrl-C stops the demo.")
        print(f"{address_of(listener)}/", flush=True)
        server.run([listener])
