"""Quantize the encoder of an ONNX graph to 8-bit integers, with standard operators."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from ..inference.onnx_session import WEIGHTS_KEY
from ..inference.optional import import_optional

if TYPE_CHECKING:
    from onnx import GraphProto, ModelProto, NodeProto

_CONSTANTS = {
    "int8.last_axis": np.array([-1]),
    "int8.least_peak": np.array(1e-12, np.float32),
    "int8.step": np.array(1 / 127, np.float32),
    "int8.zero": np.array(128, np.uint8),
}


def quantize_encoder(model: "ModelProto", states: str = "states") -> None:
    """Give the model 8-bit matrices and embeddings in all that computes the value named `states`.

    Each token is scaled by its own largest value, so no result depends on the rest of the batch.
    """
    onnx = import_optional("onnx")
    graph, added, nodes = model.graph, dict(_CONSTANTS), list["NodeProto"]()
    matrices = {each.name: each for each in graph.initializer if len(each.dims) == 2 and each.data_type == each.FLOAT}
    encoder = _values_behind(graph, states)
    for node in graph.node:
        if node.output[0] in encoder and node.op_type == "MatMul" and (name := node.input[1]) in matrices:
            levels, scales = quantize_columns(onnx.numpy_helper.to_array(matrices[name]))
            added |= {f"{name}.levels": levels, f"{name}.scales": scales * _CONSTANTS["int8.step"]}
            nodes += _multiply(node.input[0], name, node.output[0])
        elif node.output[0] in encoder and _looks_up_rows(node) and (name := node.input[0]) in matrices:
            levels, scales = quantize_rows(onnx.numpy_helper.to_array(matrices[name]))
            added |= {f"{name}.row_levels": levels, f"{name}.row_scales": scales}
            nodes += _look_up(node.input[1], name, node.output[0])
        else:
            nodes.append(node)
    used = {name for node in nodes for name in node.input}
    weights = [each for each in graph.initializer if each.name in used or each.name not in matrices]
    weights += [onnx.numpy_helper.from_array(array, name) for name, array in added.items()]
    graph.CopyFrom(onnx.helper.make_graph(nodes, graph.name, graph.input, graph.output, weights))
    model.metadata_props.add(key=WEIGHTS_KEY, value="int8")


def _values_behind(graph: "GraphProto", name: str) -> set[str]:
    """The value, and all that it is computed from."""
    values = {name}
    for node in reversed(graph.node):  # they are listed in the order in which they run
        if values.intersection(node.output):
            values.update(node.input)
    return values


def _looks_up_rows(node: "NodeProto") -> bool:
    return node.op_type == "Gather" and not any(axis.i for axis in node.attribute)


def _quantize(matrix: np.ndarray, axis: int, largest: int) -> tuple[np.ndarray, np.ndarray]:
    """Integers up to `largest`, and the scales that turn them back into the matrix."""
    scales = np.abs(matrix).max(axis, keepdims=True).clip(min=1e-12) / largest
    return (matrix / scales).round().astype(np.int8), scales


def quantize_columns(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Weights keep to 7 bits, because full-range products overflow on x86 processors without VNNI."""
    levels, scales = _quantize(matrix, axis=0, largest=63)
    return levels, scales[0]


def quantize_rows(table: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return _quantize(table, axis=1, largest=127)


def _multiply(tokens: str, matrix: str, out: str) -> Iterator["NodeProto"]:
    """The nodes of `out = tokens @ matrix`."""
    onnx = import_optional("onnx")
    node = onnx.helper.make_node
    yield node("Abs", [tokens], [f"{out}.sizes"])
    yield node("ReduceMax", [f"{out}.sizes", "int8.last_axis"], [f"{out}.largest"])
    yield node("Max", [f"{out}.largest", "int8.least_peak"], [f"{out}.peaks"])
    yield node("Div", [tokens, f"{out}.peaks"], [f"{out}.shares"])
    yield node("QuantizeLinear", [f"{out}.shares", "int8.step", "int8.zero"], [f"{out}.levels"])
    yield node("MatMulInteger", [f"{out}.levels", f"{matrix}.levels", "int8.zero"], [f"{out}.sums"])
    yield node("Cast", [f"{out}.sums"], [f"{out}.floats"], to=onnx.TensorProto.FLOAT)
    yield node("Mul", [f"{out}.floats", f"{matrix}.scales"], [f"{out}.products"])
    yield node("Mul", [f"{out}.products", f"{out}.peaks"], [out])


def _look_up(ids: str, table: str, out: str) -> Iterator["NodeProto"]:
    """The nodes of `out = table[ids]`."""
    onnx = import_optional("onnx")
    node = onnx.helper.make_node
    yield node("Gather", [f"{table}.row_levels", ids], [f"{out}.levels"])
    yield node("Gather", [f"{table}.row_scales", ids], [f"{out}.scales"])
    yield node("Cast", [f"{out}.levels"], [f"{out}.floats"], to=onnx.TensorProto.FLOAT)
    yield node("Mul", [f"{out}.floats", f"{out}.scales"], [out])
