"""`todkit demo`"""

import argparse
import logging
import time
from importlib.util import find_spec

from ..errors import UsageError
from ..loading import identify, load
from ..pipelines.dialogue import DialoguePipeline
from .ports import check_port

logger = logging.getLogger(__name__)


def load_pipelines(names: list[str]) -> dict[str, DialoguePipeline]:
    """Each checkpoint's pipeline, by job. No weights are read until every name has been checked."""
    chosen: dict[str, str] = {}
    for name in names:
        job = identify(name)
        if job.prepares_for:
            raise UsageError(
                f"{name} is only pre-trained, so it has no answers to show. Train it first: todkit train "
                f"{job.prepares_for} --model {name} --output_dir DIR"
            )
        if job.name in chosen:
            raise UsageError(f"{chosen[job.name]} and {name} are both {job.name} models. Give one of each kind.")
        chosen[job.name] = name
    pipelines = {job: load(name) for job, name in chosen.items()}
    heads = pipelines["all"].model.parts if "all" in pipelines else {}
    if twice := sorted(heads.keys() & chosen.keys()):
        raise UsageError(f"{chosen['all']} and {chosen[twice[0]]} both answer for {twice[0]}. Give one of each kind.")
    ranker = "all" if "response" in heads else "response"
    if ranker in pipelines and pipelines[ranker].model.index is None:
        raise UsageError(
            f"{chosen[ranker]} holds no replies to suggest. Give the output_dir of `todkit train {ranker}`, "
            "not a checkpoint-* folder in it."
        )
    return pipelines


def demo(parser: argparse.ArgumentParser, words: list[str]) -> None:
    options = parser.parse_args(words)
    check_port(options.port)
    if find_spec("gradio") is None:
        raise UsageError('The demo needs Gradio. Install it with: pip install "todkit[demo]"')
    pipelines = load_pipelines(options.models)

    from ..demo.page import serving  # imports Gradio

    with serving(pipelines, options.port) as address:
        logger.info("Open this address in a browser. Ctrl-C stops the demo.")
        print(address, flush=True)
        while True:
            time.sleep(60)
