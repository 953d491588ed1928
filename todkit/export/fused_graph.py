"""Write a BERT-shaped encoder as a graph of ONNX Runtime's fused operators, which `FusedEncoder` runs."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from torch import Tensor, nn

from ..inference.fused_encoder import FUSED_INPUTS
from ..inference.onnx_session import WEIGHTS_KEY
from ..inference.optional import import_optional
from ..modeling_tod.backbones.encoder import BERT_SHAPED
from ..modeling_tod.todbert import TodBertModel
from .int8 import quantize_columns, quantize_rows

if TYPE_CHECKING:
    from onnx import ModelProto, NodeProto, TensorProto
    from transformers.models.bert.modeling_bert import BertOutput, BertSelfOutput

_RUNTIME_DOMAIN = "com.microsoft"
_RUNTIME_OPERATORS = ("BiasGelu", "MatMulIntegerToFloat", "MultiHeadAttention")


def can_fuse(bert: TodBertModel) -> bool:
    config, backbone = bert.config, bert.backbone
    is_plain = config.hidden_act == "gelu" and not config.dense_layers
    return is_plain and backbone.kind in BERT_SHAPED and not hasattr(backbone.stock, "embeddings_project")


def _array(tensor: Tensor) -> np.ndarray:
    return tensor.detach().numpy()


class _Builder:
    """Collects a graph's nodes and weights. Each method returns the name of its result."""

    def __init__(self, int8: bool) -> None:
        self.onnx, self.int8 = import_optional("onnx"), int8
        self.nodes: list[NodeProto] = []
        self.weights: list[TensorProto] = []

    def add(self, operator: str, inputs: Sequence[str | np.ndarray], outputs: Sequence[str], **fields: float) -> None:
        names = []
        for each in inputs:
            if isinstance(each, np.ndarray):
                self.weights.append(self.onnx.numpy_helper.from_array(each, f"weight_{len(self.weights)}"))
            names.append(each if isinstance(each, str) else self.weights[-1].name)
        domain = _RUNTIME_DOMAIN if operator in _RUNTIME_OPERATORS else ""
        self.nodes.append(self.onnx.helper.make_node(operator, names, outputs, domain=domain, **fields))

    def apply(self, operator: str, *inputs: str | np.ndarray, **fields: float) -> str:
        self.add(operator, inputs, [name := f"{operator}_{len(self.nodes)}"], **fields)
        return name

    def split(self, value: str, count: int, axis: int) -> list[str]:
        names = [f"Split_{len(self.nodes)}_{part}" for part in range(count)]
        self.add("Split", [value], names, axis=axis, num_outputs=count)
        return names

    def look_up(self, table: nn.Embedding, ids: str) -> str:
        if not self.int8:
            return self.apply("Gather", _array(table.weight), ids)
        levels, scales = (self.apply("Gather", each, ids) for each in quantize_rows(_array(table.weight)))
        return self.apply("Mul", self.apply("Cast", levels, to=self.onnx.TensorProto.FLOAT), scales)

    def multiply(self, tokens: str, *layers: nn.Linear) -> str:
        """Apply the layers side by side, without their biases. The runtime joins their matrices when it loads."""
        matrices = [_array(each.weight).T for each in layers]
        if not self.int8:
            return self.apply("MatMul", tokens, self._joined(matrices))
        levels, scales = map(self._joined, zip(*map(quantize_columns, matrices), strict=True))
        step, zero = np.array(1 / 127, np.float32), np.array(128, np.uint8)
        peaks = self.apply("ReduceMax", self.apply("Abs", tokens), np.array([-1]))  # one of 0 also zeroes the product
        rounded = self.apply("QuantizeLinear", self.apply("Div", tokens, peaks), step, zero)
        return self.apply("MatMulIntegerToFloat", rounded, levels, peaks, self.apply("Mul", scales, step), zero)

    def _joined(self, parts: Sequence[np.ndarray]) -> str | np.ndarray:
        return self.apply("Concat", *parts, axis=-1) if parts[1:] else parts[0]

    def add_and_normalize(self, first: str, second: str, norm: nn.LayerNorm, bias: Tensor) -> str:
        total = self.apply("Add", self.apply("Add", first, _array(bias)), second)
        return self.apply("LayerNormalization", total, _array(norm.weight), _array(norm.bias), epsilon=norm.eps)

    def project(self, tokens: str, residual: str, output: BertSelfOutput | BertOutput) -> str:
        return self.add_and_normalize(
            self.multiply(tokens, output.dense), residual, output.LayerNorm, output.dense.bias
        )


def fused_graph(bert: TodBertModel, int8: bool) -> ModelProto:
    stock, config, graph = bert.backbone.stock, bert.config, _Builder(int8)
    helper, types, embeddings = graph.onnx.helper, graph.onnx.TensorProto, stock.embeddings
    positions = _array(embeddings.position_embeddings.weight)[bert.backbone.first_position :]
    words, places = (
        graph.look_up(embeddings.word_embeddings, "input_ids"),
        graph.apply("Gather", positions, "positions"),
    )
    hidden = graph.add_and_normalize(words, places, embeddings.LayerNorm, embeddings.token_type_embeddings.weight[0])
    pasts, present = iter(graph.split("past", 2 * config.num_hidden_layers, 0)), list[str]()
    for layer in stock.encoder.layer:
        projections = [getattr(layer.attention.self, name) for name in ("query", "key", "value")]
        query, *new = graph.split(graph.multiply(hidden, *projections), 3, 1)
        keys, values = (graph.apply("Gather", graph.apply("Concat", next(pasts), each, axis=0), "keys") for each in new)
        biases = np.concatenate([_array(each.bias) for each in projections])
        arguments = (graph.apply("Gather", query, "queries"), keys, values, biases, "", "attention_bias")
        mixed = graph.apply("MultiHeadAttention", *arguments, num_heads=config.num_attention_heads)
        mixed = graph.apply("Gather", graph.apply("Flatten", mixed, axis=2), "cells")
        hidden, inner = graph.project(mixed, hidden, layer.attention.output), layer.intermediate.dense
        activated = graph.apply("BiasGelu", graph.multiply(hidden, inner), _array(inner.bias))
        hidden, present = graph.project(activated, hidden, layer.output), [*present, *new]
    graph.add("Concat", [*present, hidden], ["present"], axis=0)
    inputs = [
        helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(np.dtype(kind)), shape)
        for name, (kind, shape) in FUSED_INPUTS.items()
    ]
    output = helper.make_tensor_value_info("present", types.FLOAT, [None, config.hidden_size])
    opsets = [helper.make_opsetid("", 18), helper.make_opsetid(_RUNTIME_DOMAIN, 1)]
    whole = helper.make_graph(graph.nodes, "fused_encoder", inputs, [output], graph.weights)
    model: ModelProto = helper.make_model(whole, opset_imports=opsets, ir_version=10)
    helper.set_model_props(model, {WEIGHTS_KEY: "int8"} if int8 else {})
    return model
