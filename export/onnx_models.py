"""Serve an ONNX export: our models and pipelines, with the graph in place of their weights."""

import os
from pathlib import Path
from typing import NoReturn

import torch
from torch import Tensor
from transformers import PreTrainedModel

from ..configuration.todbert import TodBertConfig
from ..errors import UsageError
from ..jobs import job_of
from ..modeling_tod.acts import TodBertForDialogueActs
from ..modeling_tod.backbones.checkpoints import read_config
from ..modeling_tod.intent import TodBertForIntentRecognition
from ..modeling_tod.response import INDEX_FILE, TodBertForResponseSelection, TodBertResponseOutput
from ..modeling_tod.response_index import ResponseIndex
from ..modeling_tod.task import TodBertTaskOutput
from ..modeling_tod.todbert import TodBertPreTrainedModel
from ..pipelines.dialogue import DialoguePipeline
from ..tokenization.todbert import TodBertTokenizer
from .check import INT8_TOLERANCE, import_optional, relative_difference

GRAPH_FILE = "model.onnx"
INPUTS = ("input_ids", "attention_mask", "turn_mask")


class OnnxGraph:
    """An exported graph under ONNX Runtime on the CPU, from tensors to tensors."""

    def __init__(self, path: Path, threads: int | None = None) -> None:
        runtime = import_optional("onnxruntime")
        options = runtime.SessionOptions()
        options.intra_op_num_threads = threads or torch.get_num_threads()
        try:
            self.session = runtime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
        except Exception as error:  # the runtime's errors share no narrower class
            raise UsageError(f"ONNX Runtime cannot load {path}. Export it again. ({error})") from error
        self.outputs = [output.name for output in self.session.get_outputs()]
        self.is_int8 = self.session.get_modelmeta().custom_metadata_map.get("weights") == "int8"

    def __call__(
        self, input_ids: Tensor, attention_mask: Tensor | None = None, turn_mask: Tensor | None = None
    ) -> dict[str, Tensor]:
        given = (
            input_ids,
            torch.ones_like(input_ids) if attention_mask is None else attention_mask,
            torch.zeros_like(input_ids) if turn_mask is None else turn_mask,
        )
        arrays = self.session.run(None, {name: each.long().numpy() for name, each in zip(INPUTS, given, strict=True)})
        return {name: torch.from_numpy(array) for name, array in zip(self.outputs, arrays, strict=True)}


class OnnxEncoder(TodBertPreTrainedModel):
    """Stands in for `TodBertModel.embed`. A task's class that follows it among the bases builds no layers."""

    device, dtype = torch.device("cpu"), torch.float32

    def __init__(self, config: TodBertConfig, graph: OnnxGraph) -> None:
        PreTrainedModel.__init__(self, config)
        self.graph = graph
        self.eval()

    def embed(self, input_ids: Tensor, attention_mask: Tensor | None = None, turn_mask: Tensor | None = None) -> Tensor:
        if input_ids.shape[1] > (most := self.config.max_position_embeddings):
            raise UsageError(f"A sequence has {input_ids.shape[1]} tokens and the model takes {most}. Cut it.")
        return self.graph(input_ids, attention_mask, turn_mask)["embedding"]

    def save_pretrained(self, *args: object, **kwargs: object) -> NoReturn:
        raise UsageError(f"A model under ONNX Runtime has no weights to save. Copy its folder, {self.name_or_path}.")


class _OnnxLabels(OnnxEncoder):
    def forward(
        self, input_ids: Tensor, attention_mask: Tensor | None = None, turn_mask: Tensor | None = None, **_: object
    ) -> TodBertTaskOutput:
        """There is no cache: each call reads its whole window."""
        return TodBertTaskOutput(logits=self.graph(input_ids, attention_mask, turn_mask)["logits"])


class OnnxIntentRecognition(_OnnxLabels, TodBertForIntentRecognition):
    config_class = TodBertForIntentRecognition.config_class


class OnnxDialogueActs(_OnnxLabels, TodBertForDialogueActs):
    config_class = TodBertForDialogueActs.config_class


class OnnxResponseSelection(OnnxEncoder, TodBertForResponseSelection):
    config_class = TodBertForResponseSelection.config_class

    def __init__(self, config: TodBertConfig, graph: OnnxGraph) -> None:
        super().__init__(config, graph)
        saved = Path(config.name_or_path, INDEX_FILE)
        self.index = ResponseIndex.load(saved) if saved.is_file() else None

    def forward(self, **batch: Tensor) -> TodBertResponseOutput:
        """Takes contexts, responses or both, and gives their vectors."""
        vectors = {
            f"{side}_vectors": self.embed(batch[names[0]], *map(batch.get, names[1:]))
            for side, names in (("context", INPUTS), ("response", [f"response_{name}" for name in INPUTS]))
            if names[0] in batch
        }
        return TodBertResponseOutput(**vectors)

    def check_index(self, tokenizer: TodBertTokenizer, index: ResponseIndex) -> None:
        if self.graph.is_int8:  # its vectors are only near those of the checkpoint, whose indexes it must take
            saved, now = index.vectors[:1], self.build_index(tokenizer, index.texts[:1]).vectors
            if saved.shape == now.shape and relative_difference(now, saved) <= INT8_TOLERANCE:
                return
        super().check_index(tokenizer, index)


SERVED: dict[str, type[OnnxEncoder]] = {
    each.config_class.model_type: each
    for each in (OnnxEncoder, OnnxIntentRecognition, OnnxDialogueActs, OnnxResponseSelection)
}


def is_onnx_export(folder: str | os.PathLike[str]) -> bool:
    return Path(folder, GRAPH_FILE).is_file()


def onnx_pipeline(folder: str | os.PathLike[str], threads: int | None = None, **options: object) -> DialoguePipeline:
    """The pipeline of the checkpoint that was exported to `folder`, running on ONNX Runtime.

    Args:
        threads: For each call. By default as many as PyTorch uses.
        options: Those of that pipeline, such as `batch_size` or `top_k`.
    """
    name = os.fspath(folder)
    if not is_onnx_export(name):
        raise UsageError(f"{name} holds no {GRAPH_FILE}. Make one with `todkit export MODEL {name} --format onnx`.")
    if threads is not None and threads < 1:
        raise UsageError(f"threads must be at least 1, not {threads}.")
    job = job_of(read_config(name, tuple(SERVED)))
    assert job, "`read_config` has checked the type"
    model_class = SERVED[job.config().model_type]
    config = model_class.config_class.from_pretrained(name)
    config.name_or_path = name
    model = model_class(config, OnnxGraph(Path(name, GRAPH_FILE), threads))
    return job.pipeline()(model, TodBertTokenizer.from_pretrained(name), device="cpu", **options)
