"""From a model's name to its job and its pipeline. For an ONNX export, nothing here imports torch."""

import json
import os
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from .configuration.hub import HUB_OPTIONS, HubOptions, find_file, locate
from .errors import UsageError
from .inference.onnx_export import GRAPH_FILE, export_files, onnx_pipeline
from .inference.pipeline import TaskPipeline, check_cpu
from .jobs import JOBS, Job, job_of

if TYPE_CHECKING:
    import torch

    from .pipelines.dialogue import DialoguePipeline


def check_model_name(name: str) -> None:
    if (name.startswith(("/", ".", "~")) or os.path.exists(name)) and not os.path.isdir(name):
        raise UsageError(f"{name}: no such folder. Give a checkpoint's folder or a model's name on the Hub.")


def _find_job(name: str, hub: HubOptions) -> Job | None:
    check_model_name(name)
    with suppress(ValueError, AttributeError):  # the caller reports what is wrong with the file
        return job_of(json.loads(file.read_bytes())) if (file := find_file(name, "config.json", hub)) else None
    return None


def identify(name: str, *accepted: Job) -> Job:
    """Return the job of one of our models. With `accepted`, it must have the model type of one of those."""
    types = tuple(dict.fromkeys(job.model_type for job in accepted or JOBS.values()))
    if not (job := _find_job(name, {})) or job.model_type not in types:
        from .pipelines.loading import opening, read_config

        with opening(name):
            job = job_of(read_config(name, types))
    assert job, "`read_config` has checked the type"
    return job


def _is_stock_chat_model(name: str, hub: HubOptions) -> bool:
    """Tell a language model with a chat template from our models, and from a sentence encoder that is built on one."""
    check_model_name(name)
    config = find_file(name, "config.json", hub)
    if not config or b'ForCausalLM"' not in (settings := config.read_bytes()) or b"persona_sparse" in settings:
        return False
    tokenizer = find_file(name, "tokenizer_config.json", hub)
    has_template = find_file(name, "chat_template.jinja", hub) or (
        tokenizer and b'"chat_template"' in tokenizer.read_bytes()
    )
    return bool(has_template) and not find_file(name, "modules.json", hub)


def job_when_loaded(name: str, *accepted: Job) -> Job:
    """Like `identify`, but a stock chat model counts as the persona model that `load` makes of it."""
    return JOBS["persona"] if _is_stock_chat_model(name, {}) else identify(name, *accepted)


def find_export(name: str, hub: HubOptions) -> Path | None:
    """Return where one of our ONNX exports lies on this machine, after any download, or None for another model."""
    if not _find_job(name, hub) or not (graph := find_file(name, GRAPH_FILE, hub)):
        return None
    for file in export_files():
        find_file(name, file, hub)
    return graph.parent


def load(
    name: str | os.PathLike[str], *, dtype: "str | torch.dtype | None" = None, **options: object
) -> "TaskPipeline | DialoguePipeline":
    """Open a trained model or an ONNX export as a pipeline, which you call with text to get its answers.

    A stock chat model gives the persona pipeline. An encoder that todkit did not train gives a pipeline that answers
    with each dialogue's vector. It follows the pooling, prompts, dense layers, similarity and length that a sentence-
    transformers checkpoint declares.

    Args:
        name: A folder, a name on the Hub, or `"todkit:starter"`, which tracks the slots of any `schema`.
        dtype: `"bf16"`, `"int8"` or a floating-point type. By default that of the saved weights.
        options: Download options such as `subfolder`, `revision` and `token`; `device` and `batch_size`; and those of
            the pipeline, such as `top_k`.
    """
    name = locate(os.path.expanduser(name))
    hub = {option: options.pop(option) for option in HUB_OPTIONS if option in options}
    if folder := find_export(name, hub):
        check_cpu(options.pop("device", None), "An ONNX export")
        if dtype is not None:
            raise UsageError(f"{name} is an ONNX export, whose type is fixed. Leave dtype out, or export it anew.")
        return onnx_pipeline(folder, None, **options)
    from .pipelines.loading import load_chat_model, load_checkpoint

    if _is_stock_chat_model(name, hub):
        from .trainers.recipes import get_recipe

        recipe = get_recipe("persona", "fast")
        return load_chat_model(name, hub, recipe.config, recipe.generation, dtype=dtype, **options)
    return load_checkpoint(name, hub, dtype=dtype, **options)
