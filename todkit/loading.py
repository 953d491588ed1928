"""From a checkpoint's name to its job and its pipeline."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from json import JSONDecodeError
from pathlib import Path

import torch
from safetensors import SafetensorError
from transformers import AutoModel, AutoTokenizer
from transformers.utils import cached_file

from .errors import UsageError
from .export.onnx_models import DENSE_FILE, GRAPH_FILE, HEAD_FILE, onnx_pipeline
from .jobs import JOBS, Job, job_of
from .modeling_tod.backbones.checkpoints import HUB_OPTIONS, IF_PRESENT, read_config
from .modeling_tod.backbones.sentence_encoder import SentenceEncoder
from .modeling_tod.response import INDEX_FILE
from .modeling_tod.todbert import TodBertModel
from .pipelines.dialogue import DialoguePipeline
from .pipelines.precision import check_cpu
from .tokenization.todbert import TodBertTokenizer


def check_model_name(name: str) -> None:
    if (name.startswith(("/", ".", "~")) or os.path.exists(name)) and not os.path.isdir(name):
        raise UsageError(f"{name}: no such folder. Give a checkpoint's folder or a model's name on the Hub.")


@contextmanager
def opening(name: str, **hub: object) -> Iterator[None]:
    """Reports a checkpoint that is missing or damaged as the user's mistake."""
    check_model_name(name)
    try:
        yield
    except (SafetensorError, JSONDecodeError, UnicodeDecodeError) as error:
        raise UsageError(f"{name} has a damaged file ({error}). Copy or download it again.") from error
    except (TypeError, AttributeError) as error:  # the library takes any JSON for an object
        for file in ("config.json", "tokenizer.json", "tokenizer_config.json"):
            path = cached_file(name, file, **IF_PRESENT, **hub)
            if path and not Path(path).read_bytes().lstrip().startswith(b"{"):
                raise UsageError(f"{path} holds no JSON object. Copy or download it again.") from error
        raise


def identify(name: str, *accepted: Job) -> Job:
    """The job of one of our checkpoints. With `accepted`, it must have the model of one of those."""
    with opening(name):
        settings = read_config(name, tuple({job.config().model_type: 0 for job in accepted or JOBS.values()}))
    job = job_of(settings)
    assert job, "`read_config` has checked the type"
    return job


def load(
    name: str | os.PathLike[str], *, dtype: str | torch.dtype | None = None, **options: object
) -> DialoguePipeline:
    """Open a trained model or an ONNX export as a pipeline, which you call with text to get its answers.

    An encoder that todkit did not train gives a pipeline that answers with each dialogue's vector. It follows the
    pooling, prompts, dense layers, similarity and length that a sentence-transformers checkpoint declares.

    Args:
        name: A folder, or a name on the Hub.
        dtype: `"bf16"`, `"int8"` or a floating-point type. By default that of the saved weights.
        options: Download options such as `subfolder`, `revision` and `token`; `device` and `batch_size`; and those of
            the pipeline, such as `top_k`.
    """
    name = os.path.expanduser(name)
    hub = {option: options.pop(option) for option in HUB_OPTIONS if option in options}
    with opening(name, **hub):
        ours = job_of(read_config(name, (), **hub))
        job = ours or JOBS["pretrain"]
        job.pipeline().check_options(options.keys() - {"device", "batch_size", "num_workers"})
        if ours and (folder := _onnx_folder(name, hub)):
            check_cpu(options.pop("device", None), "An ONNX export")
            if dtype is not None:
                raise UsageError(f"{name} is an ONNX export, whose type is fixed. Leave dtype out, or export it anew.")
            return onnx_pipeline(folder, None, **options)
        if ours:
            model, tokenizer = AutoModel.from_pretrained(name, **hub), AutoTokenizer.from_pretrained(name, **hub)
        else:
            tokenizer, similarity = (
                TodBertTokenizer.from_pretrained(name, **hub),
                SentenceEncoder(name, hub).similarity(),
            )
            model = TodBertModel.from_backbone(name, tokenizer, follow_backbone=True, similarity=similarity, **hub)
            tokenizer.keep_start = True
    return job.pipeline()(model, tokenizer, task=job.task, dtype=dtype, **options)


def _onnx_folder(name: str, hub: dict[str, object]) -> Path | None:
    """Where an ONNX export lies on this machine, or None if the checkpoint is not one."""
    graph = cached_file(name, GRAPH_FILE, **IF_PRESENT, **hub)
    if graph:  # from the Hub, the rest of the export lands beside it
        TodBertTokenizer.from_pretrained(name, **hub)
        for file in (INDEX_FILE, HEAD_FILE, DENSE_FILE):
            cached_file(name, file, **IF_PRESENT, **hub)
    return Path(graph).parent if graph else None
