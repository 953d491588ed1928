"""Serve an ONNX export: our models and pipelines, with the graph in place of their weights."""

import os
from pathlib import Path
from typing import NoReturn

import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor, nn
from transformers import PreTrainedModel

from ..configuration.todbert import TodBertConfig
from ..errors import UsageError
from ..jobs import JOBS, job_of
from ..modeling_tod.acts import TodBertForDialogueActs
from ..modeling_tod.backbones.checkpoints import read_config
from ..modeling_tod.backbones.dense import DenseLayers
from ..modeling_tod.backbones.encoder import Inputs
from ..modeling_tod.intent import TodBertForIntentRecognition
from ..modeling_tod.layout import Layout, mean_states
from ..modeling_tod.response import INDEX_FILE, TodBertForResponseSelection, TodBertResponseOutput
from ..modeling_tod.response_index import ResponseIndex
from ..modeling_tod.task import TodBertTaskModel, TodBertTaskOutput
from ..modeling_tod.todbert import TodBertPreTrainedModel
from ..pipelines.dialogue import DialoguePipeline
from ..tokenization.todbert import TodBertTokenizer
from .check import import_optional
from .int8 import ACTIVATIONS_KEY, WEIGHTS_KEY

GRAPH_FILE = "model.onnx"
HEAD_FILE = "head.safetensors"
DENSE_FILE = "dense_layers.safetensors"
INPUTS = ("input_ids", "attention_mask", "turn_mask")
Arrays = dict[str, np.ndarray]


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
        metadata = self.session.get_modelmeta().custom_metadata_map
        self.is_int8 = metadata.get(WEIGHTS_KEY) == "int8"
        self.scales_by_batch = self.is_int8 and ACTIVATIONS_KEY not in metadata

    def __call__(
        self, input_ids: Tensor, attention_mask: Tensor | None = None, turn_mask: Tensor | None = None
    ) -> dict[str, Tensor]:
        given = (
            input_ids,
            torch.ones_like(input_ids) if attention_mask is None else attention_mask,
            torch.zeros_like(input_ids) if turn_mask is None else turn_mask,
        )
        inputs = {name: each.long().numpy() for name, each in zip(INPUTS, given, strict=True)}
        outputs = self._run_rows_alone(inputs) if self.scales_by_batch else self._run(inputs)
        return {name: torch.from_numpy(array) for name, array in outputs.items()}

    def _run(self, inputs: Arrays) -> Arrays:
        return dict(zip(self.outputs, self.session.run(None, inputs), strict=True))

    def _run_rows_alone(self, inputs: Arrays) -> Arrays:
        """Run each row without the others and without its padding, so that neither sways its rounding."""
        real = inputs["attention_mask"] != 0
        rows = [
            self._run({name: each[None, row, kept] for name, each in inputs.items()}) for row, kept in enumerate(real)
        ]
        outputs = {name: np.concatenate([row[name] for row in rows]) for name in self.outputs if name != "states"}
        if "states" in self.outputs:
            outputs["states"] = np.zeros((*real.shape, rows[0]["states"].shape[2]), np.float32)
            outputs["states"][real] = np.concatenate([row["states"][0] for row in rows])
        return outputs


class OnnxEncoder(TodBertPreTrainedModel):
    """Stands in for `TodBertModel`. A task's class that follows it among the bases builds no layers."""

    device, dtype = torch.device("cpu"), torch.float32
    supports_gradient_checkpointing = False

    def __init__(self, config: TodBertConfig, graph: OnnxGraph) -> None:
        PreTrainedModel.__init__(self, config)
        self.graph = graph
        self.eval()
        if graph.is_int8:
            self.is_int8 = True

    def encode(self, inputs: Inputs, layout: Layout, cache: object = None) -> tuple[Tensor, dict[str, Tensor]]:
        """As `TodBertModel.encode`. There is no cache: each call reads its whole window."""
        states = layout["states"] if "states" in layout else self._run(inputs, layout)
        if self.config.dense_layers:
            layout["projected"] = self.dense_layers(mean_states(states, layout))
        return states, {}

    def _run(self, inputs: Inputs, layout: Layout) -> Tensor:
        mask = torch.zeros_like(inputs.tokens).flatten().index_fill(0, layout["places"], 1).view_as(inputs.tokens)
        return self.graph(inputs.tokens, mask)["states"].flatten(0, 1)[layout["places"]]

    def get_input_embeddings(self) -> NoReturn:
        raise UsageError(
            "This needs the word vectors, which are inside the graph. Change the checkpoint, and export it."
        )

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

    def forward(self, **batch: Tensor) -> TodBertResponseOutput:
        """Takes contexts, responses or both, and gives their vectors."""
        vectors = {
            f"{side}_vectors": self.embed(batch[names[0]], *map(batch.get, names[1:]))
            for side, names in (("context", INPUTS), ("response", [f"response_{name}" for name in INPUTS]))
            if names[0] in batch
        }
        return TodBertResponseOutput(**vectors)


SERVED: dict[str, type[OnnxEncoder]] = {
    each.config_class.model_type: each
    for each in (OnnxEncoder, OnnxIntentRecognition, OnnxDialogueActs, OnnxResponseSelection)
}
# Their heads read spans that Python cuts from the text. The graph is the encoder, and the heads run in PyTorch.
ON_STATES = {JOBS[name].config().model_type for name in ("entities", "dst", "all")}


def _load_weights(module: nn.Module, path: Path) -> None:
    try:
        module.load_state_dict(load_file(path))
    except (OSError, SafetensorError, RuntimeError) as error:
        raise UsageError(f"{path} is missing or damaged. Export the model again. ({error})") from error


def _on_states(model_class: type[TodBertTaskModel], encoder: OnnxEncoder) -> TodBertTaskModel:
    model = model_class(encoder.config, encoder)
    _load_weights(model.head, Path(encoder.name_or_path, HEAD_FILE))
    if encoder.config.dense_layers:
        encoder.dense_layers = DenseLayers(encoder.config)
        _load_weights(encoder.dense_layers, Path(encoder.name_or_path, DENSE_FILE))
    model.save_pretrained = encoder.save_pretrained  # type: ignore[method-assign]
    return model.eval()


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
    job = job_of(read_config(name, (*SERVED, *ON_STATES)))
    assert job, "`read_config` has checked the type"
    config, graph = job.config().from_pretrained(name), OnnxGraph(Path(name, GRAPH_FILE), threads)
    config.name_or_path = name
    if config.model_type in ON_STATES:
        model: PreTrainedModel = _on_states(job.model(), OnnxEncoder(config, graph))
    else:
        model = SERVED[config.model_type](config, graph)
    if (saved := Path(name, INDEX_FILE)).is_file():
        model.index = ResponseIndex.load(saved)
    return job.pipeline()(model, TodBertTokenizer.from_pretrained(name), device="cpu", **options)
