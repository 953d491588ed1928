"""Export to ONNX: one graph from token ids to each answered turn's vector and logits."""

import logging
import warnings
from copy import deepcopy
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from ..errors import UsageError
from ..modeling_tod.labelled import TodBertLabelModel
from ..modeling_tod.layout import find_turns
from ..modeling_tod.response import INDEX_FILE
from ..modeling_tod.todbert import TodBertModel, TodBertPreTrainedModel
from ..tokenization.todbert import TodBertTokenizer
from .check import INT8_TOLERANCE, PROBES, Exported, checked_difference, import_optional
from .onnx_models import GRAPH_FILE, INPUTS, SERVED, OnnxGraph

_OPSET = 17  # the first with layer normalization as one operator


class _PaddedEncoder(nn.Module):
    """Computes `TodBertModel.embed` without a layout. It reads no value in Python, so it can be traced."""

    def __init__(self, bert: TodBertModel) -> None:
        super().__init__()
        self.bert = bert

    def forward(self, input_ids: Tensor, attention_mask: Tensor, turn_mask: Tensor) -> Tensor:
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
        return (weights[:, None] @ states[turns.rows])[:, 0] / weights.sum(1, keepdim=True)


class _Traceable(nn.Module):
    def __init__(self, model: TodBertPreTrainedModel) -> None:
        super().__init__()
        self.config, self.encoder = model.config, _PaddedEncoder(model.base_model)
        self.head = model.head if isinstance(model, TodBertLabelModel) else None

    def forward(self, input_ids: Tensor, attention_mask: Tensor, turn_mask: Tensor) -> tuple[Tensor, ...]:
        vectors = self.encoder(input_ids, attention_mask, turn_mask)
        embedding = normalize(vectors) if self.config.similarity == "cosine" else vectors
        return (embedding,) if self.head is None else (embedding, self.head.logits(vectors, self.config))


def _probe_inputs(model: TodBertPreTrainedModel, tokenizer: TodBertTokenizer) -> dict[str, Tensor]:
    """The probes twice: with no mark, and with every turn marked."""
    inputs = dict(tokenizer.encode_dialogues(PROBES * 2, return_tensors="pt"))
    markers = torch.tensor([model.config.usr_token_id, model.config.sys_token_id])
    inputs["turn_mask"] = torch.isin(inputs["input_ids"], markers).long()
    inputs["turn_mask"][: len(PROBES)] = 0
    return inputs


def write_onnx(
    model: TodBertPreTrainedModel, tokenizer: TodBertTokenizer, folder: Path, int8: bool = False
) -> Exported:
    """Under `int8` the float graph is checked first, and then the quantized one."""
    if model.config.model_type not in SERVED:
        raise UsageError(
            f"{model.name_or_path} finds state or entities, for which Python cuts the text into spans outside any "
            "graph. Serve the checkpoint itself, with todkit.load."
        )
    if isinstance(model, TodBertLabelModel) and not model.config.labels:
        raise UsageError(f"{model.name_or_path} has no labels, so its head means nothing yet. Train it first.")
    for package in ("onnx", "onnxruntime"):
        import_optional(package)
    inputs = _probe_inputs(model, tokenizer)
    vectors = model.base_model.embed(**inputs)
    ours = {"embedding": normalize(vectors) if model.config.similarity == "cosine" else vectors}
    if isinstance(model, TodBertLabelModel):
        ours["logits"] = model(**inputs, return_dict=True).logits
    with warnings.catch_warnings():
        # The tracing exporter is deprecated, and warns of constants and indices. The check below covers those.
        warnings.simplefilter("ignore")
        torch.onnx.export(
            _Traceable(model).eval(),
            tuple(inputs[name][:2, :3] for name in INPUTS),  # another shape than the check's, so a fixed one shows
            folder / GRAPH_FILE,
            input_names=list(INPUTS),
            output_names=list(ours),
            dynamic_axes={name: {0: "batch", 1: "length"} for name in INPUTS} | {name: {0: "answers"} for name in ours},
            opset_version=_OPSET,
            dynamo=False,
        )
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
    difference = max(checked_difference(theirs[name], ours[name]) for name in ours)
    if int8:
        _quantize(folder / GRAPH_FILE)
        vectors = OnnxGraph(folder / GRAPH_FILE, threads=1)(**inputs)["embedding"]
        remedy = "These weights do not stand quantization: export them without int8."
        difference = checked_difference(vectors, ours["embedding"], INT8_TOLERANCE, remedy)
    return Exported(difference, ["the MLM head"] * hasattr(model, "cls"))


def _quantize(path: Path) -> None:
    """Put the encoder's weights in 8 bits. Activations are scaled on each call."""
    graph = import_optional("onnx").load(path)
    graph.metadata_props.add(key="weights", value="int8")
    # The quantizer logs advice to the root logger, which would give that a handler and print all our notes twice.
    logging.root.addHandler(silent := logging.NullHandler())
    try:
        import_optional("onnxruntime.quantization").quantize_dynamic(
            graph,
            path,
            op_types_to_quantize=["MatMul", "Gather"],
            per_channel=True,
            reduce_range=True,  # full-range products overflow on x86 processors without VNNI
            nodes_to_exclude=[node.name for node in graph.graph.node if not node.name.startswith("/encoder/")],
        )
    finally:
        logging.root.removeHandler(silent)
