"""Export to ONNX: one graph from token ids to each answered turn's vector, and its logits or its tokens' states."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy
from pathlib import Path

import torch
from safetensors.torch import save_file
from torch import Tensor, nn
from torch.nn.functional import normalize

from ..errors import UsageError
from ..modeling_tod.labelled import TodBertLabelModel
from ..modeling_tod.layout import find_turns
from ..modeling_tod.response import INDEX_FILE
from ..modeling_tod.todbert import TodBertModel, TodBertPreTrainedModel
from ..tokenization.todbert import TodBertTokenizer
from .check import INT8_TOLERANCE, PROBES, Exported, checked_difference, import_optional
from .int8 import quantize_encoder
from .onnx_models import DENSE_FILE, GRAPH_FILE, HEAD_FILE, INPUTS, ON_STATES, OnnxGraph

_OPSET = 18  # the oldest that the exporter writes


class _PaddedEncoder(nn.Module):
    """The tokens' states and `TodBertModel.embed`, without a layout. It reads no value in Python."""

    def __init__(self, bert: TodBertModel) -> None:
        super().__init__()
        self.bert = bert

    def forward(self, input_ids: Tensor, attention_mask: Tensor, turn_mask: Tensor) -> tuple[Tensor, Tensor]:
        config, backbone, real = self.bert.config, self.bert.backbone, attention_mask != 0
        turns = find_turns(config, input_ids, real, turn_mask)
        counted = torch.ones_like(input_ids) if config.backbone_settings is None else real.long()
        arguments = {
            "input_ids": input_ids,
            "position_ids": (counted.cumsum(1) - 1).clamp(min=0) + backbone.first_position,
        }
        if config.packed or config.turn_causal:
            exchange = turns.exchange if config.turn_causal else torch.zeros_like(input_ids)
            states = backbone.masked(arguments, real[:, None, :] & (exchange[:, :, None] >= exchange[:, None, :]))[0]
        else:
            states = backbone.stock(input_ids, attention_mask)[0]
        weights = turns.pooled.float()
        vectors = torch.bmm(weights[:, None], states[turns.rows])[:, 0] / weights.sum(1, keepdim=True)
        return states, self.bert.dense_layers(vectors) if config.dense_layers else vectors


def _has_logits(model: TodBertPreTrainedModel) -> bool:
    return isinstance(model, TodBertLabelModel) and model.config.model_type not in ON_STATES


class _Traceable(nn.Module):
    def __init__(self, model: TodBertPreTrainedModel) -> None:
        super().__init__()
        self.config, self.encoder = model.config, _PaddedEncoder(model.base_model)
        self.head = model.head if _has_logits(model) else None

    def forward(self, input_ids: Tensor, attention_mask: Tensor, turn_mask: Tensor) -> tuple[Tensor, ...]:
        states, vectors = self.encoder(input_ids, attention_mask, turn_mask)
        embedding = normalize(vectors) if self.config.similarity == "cosine" else vectors
        return embedding, *([] if self.head is None else [self.head.logits(vectors, self.config)]), states


def _probe_inputs(model: TodBertPreTrainedModel, tokenizer: TodBertTokenizer) -> dict[str, Tensor]:
    """The probes twice: with no mark, and with every turn marked."""
    inputs = dict(tokenizer.encode_dialogues(PROBES * 2, return_tensors="pt"))
    markers = torch.tensor([model.config.usr_token_id, model.config.sys_token_id])
    inputs["turn_mask"] = torch.isin(inputs["input_ids"], markers).long()
    inputs["turn_mask"][: len(PROBES)] = 0
    return inputs


@contextmanager
def _quietly() -> Iterator[None]:
    """The exporter gives advice that is not for our users. The check of the outputs covers it."""
    level = (exporter := logging.getLogger("torch.onnx")).level
    exporter.setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        exporter.setLevel(level)


def _write_graph(model: TodBertPreTrainedModel, inputs: dict[str, Tensor], path: Path) -> None:
    sizes = {0: "batch", 1: "length"}
    program = torch.onnx.export(
        _Traceable(model).eval(),
        tuple(inputs[name][:3, :5].clone() for name in INPUTS),  # another shape than the check's, so a fixed one shows
        input_names=list(INPUTS),
        output_names=["embedding", *["logits"] * _has_logits(model), "states"],
        dynamic_shapes=[sizes] * len(INPUTS),
        opset_version=_OPSET,
        verbose=False,
    )
    assert program, "the exporter raises where it fails"
    for node in program.model.graph.all_nodes():
        node.metadata_props.clear()  # they hold local paths
        for value in node.outputs:  # the table of word vectors gives its result the name of our output
            if value.name == "embedding" and not value.is_graph_output():
                value.name = "word_vectors"
    if model.config.model_type not in ON_STATES:
        program.model.graph.outputs.pop()
    program.save(path)


def write_onnx(
    model: TodBertPreTrainedModel, tokenizer: TodBertTokenizer, folder: Path, int8: bool = False
) -> Exported:
    """Under `int8` the float graph is checked first, and then the quantized one."""
    if isinstance(model, TodBertLabelModel) and not model.config.labels:
        raise UsageError(f"{model.name_or_path} has no labels, so its head means nothing yet. Train it first.")
    for package in ("onnx", "onnxruntime", "onnxscript"):
        import_optional(package)
    inputs = _probe_inputs(model, tokenizer)
    vectors, real = model.base_model.embed(**inputs), inputs["attention_mask"].bool()
    ours = {"embedding": normalize(vectors) if model.config.similarity == "cosine" else vectors}
    if _has_logits(model):
        ours["logits"] = model(**inputs, return_dict=True).logits
    elif model.config.model_type in ON_STATES:
        ours["states"] = model.base_model(**inputs, return_dict=True).last_hidden_state[real]
        save_file({name: each.contiguous() for name, each in model.head.state_dict().items()}, folder / HEAD_FILE)
        if model.config.dense_layers:
            save_file(model.base_model.dense_layers.state_dict(), folder / DENSE_FILE)
    with _quietly():
        _write_graph(model, inputs, folder / GRAPH_FILE)
    config = deepcopy(model.config)
    vars(config).pop("auto_map", None)  # it names the PyTorch model's code, which is not shipped here
    config.save_pretrained(folder)
    # A backbone's tokenizer.json may pad and cut to a fixed length, which only the `tokenizers` library would obey.
    tokenizer.backend_tokenizer.no_padding()
    tokenizer.backend_tokenizer.no_truncation()
    tokenizer.save_pretrained(folder)
    if (index := getattr(model, "index", None)) is not None:
        index.save(folder / INDEX_FILE)

    theirs = OnnxGraph(folder / GRAPH_FILE, threads=1)(**inputs)
    theirs |= {"states": theirs["states"][real]} if "states" in ours else {}
    difference = max(checked_difference(theirs[name], ours[name]) for name in ours)
    if int8:
        quantize_encoder(folder / GRAPH_FILE)
        vectors = OnnxGraph(folder / GRAPH_FILE, threads=1)(**inputs)["embedding"]
        remedy = "These weights do not stand quantization: export them without int8."
        difference = checked_difference(vectors, ours["embedding"], INT8_TOLERANCE, remedy)
    return Exported(difference, ["the MLM head"] * hasattr(model, "cls"))
