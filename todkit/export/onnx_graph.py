"""Export to ONNX: a graph for the encoder, and one for each head."""

import logging
import shutil
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy
from pathlib import Path

import numpy as np
import torch
from torch import nn
from transformers import PreTrainedTokenizerBase

from ..configuration.hub import HASHES_FILE, find_file
from ..errors import UsageError
from ..inference.backend import Arrays
from ..inference.onnx_backend import ENCODER_INPUTS
from ..inference.onnx_export import FUSED_FILE, GRAPH_FILE, WEIGHTS_FILE, head_file, onnx_pipeline, save_tables
from ..inference.onnx_session import OnnxGraph
from ..inference.optional import import_optional
from ..inference.predictor import DialogueState, Predictor
from ..inference.row_layout import ALL_HEAD_INPUTS, head_inputs, turn_spans
from ..inference.shared_rows import unpadded_rows
from ..modeling_tod.backend import to_tensors
from ..modeling_tod.todbert import TodBertModel, TodBertPreTrainedModel
from ..tokenization.todbert import TodBertTokenizer
from ..tokenization.turns import pad_rows
from .check import CHECK_LIBRARIES, FLOAT_TOLERANCE, INT8_TOLERANCE, PROBES, Exported, checked_difference
from .external_data import save_with_shared_weights
from .fused_graph import can_fuse, fused_graph
from .int8 import quantize_encoder
from .onnx_modules import DenseEncoder, DenseHead

_OPSET = 18  # the oldest that the exporter writes
_FIXED_WIDTH = ("states", "means", "weight", "value_vectors", "schema_vectors", "spans", "units")
_GROWING_AXES = {"weight": 0, "value_rows": 1}  # of the tables that gain intents and values
_PROBE_SCHEMA = {"area": ["north", "south"], "nights": "how many nights", "place": "where to"}


@contextmanager
def _quietly() -> Iterator[None]:
    """The exporter gives advice that is not for our users. The check of the outputs covers it."""
    before = logging.root.manager.disable
    logging.disable(max(before, logging.WARNING))
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(before)


def _probe_batches(predictor: Predictor, first: int) -> dict[str, Arrays]:
    """Return each task's inputs for every turn of the probes from the `first` on."""
    has_schema = getattr(predictor.processors.get("dst"), "reads_schemas", False)
    schema = dict(list(_PROBE_SCHEMA.items())[: 3 - bool(first)]) if has_schema else None
    options = predictor.prepare({"every_turn": True, "schema": schema}, raw=True)
    work = [rows for probe in PROBES[first:] for rows in predictor.plan(DialogueState(), probe, options).work]
    return {
        task: processor.encode([row for rows in work for row in rows.get(task, ())], options)
        for task, processor in predictor.processors.items()
    }


def _write_graph(module: nn.Module, inputs: Arrays, path: Path) -> None:
    """Every axis may vary, but the last of `_FIXED_WIDTH`. The exporter fixes one that is 1 in `inputs`."""
    tensors = list(to_tensors(inputs).values())
    axes = [
        dict.fromkeys(range(each.ndim - (name in _FIXED_WIDTH)), torch.export.Dim.AUTO) for name, each in inputs.items()
    ]
    with _quietly():
        program = torch.export.export(module.eval(), (tensors,), dynamic_shapes=(axes,))
        names = list(program.module_call_graph[0].signature.out_spec.context)
        converted = torch.onnx.export(program, input_names=list(inputs), opset_version=_OPSET, verbose=False)
    assert converted, "the exporter raises where it fails"
    graph = converted.model.graph
    for node in graph.all_nodes():
        node.metadata_props.clear()  # they hold local paths
        for value in (value for value in node.outputs if value.name in names):
            value.name = f"inner_{value.name}"
    for value, name in zip(graph.outputs, names, strict=True):
        value.name = name
    if isinstance(module, DenseHead):  # the backend builds only the inputs that a graph has
        for value in [each for each in graph.inputs if not each.uses()]:
            graph.inputs.remove(value)
    converted.save(path)


def _write_encoders(bert: TodBertModel, folder: Path, int8: bool) -> None:
    """Add the fused graph to the standard one, and under `int8` quantize both."""
    graphs = {folder / GRAPH_FILE: import_optional("onnx").load(folder / GRAPH_FILE)}
    if int8:
        quantize_encoder(graphs[folder / GRAPH_FILE])
    if can_fuse(bert):
        graphs[folder / FUSED_FILE] = fused_graph(bert, int8)
    save_with_shared_weights(graphs, folder / WEIGHTS_FILE)


def _encoders_difference(ours: Predictor, folder: Path, window: int, tolerance: float, remedy: str) -> float:
    rows = [ours.encoder.dialogue_ids(probe, window) for probe in PROBES]
    ids, mask = pad_rows(rows)
    standard = OnnxGraph(folder / GRAPH_FILE, 1)({"input_ids": ids, "attention_mask": mask, "turn_mask": 0 * ids})
    found = standard["embedding"], onnx_pipeline(folder, threads=1).predictor.embed(rows)
    return max(checked_difference(each, ours.embed(rows), tolerance, remedy) for each in found)


def write_onnx(
    model: TodBertPreTrainedModel, tokenizer: TodBertTokenizer, folder: Path, int8: bool = False
) -> Exported:
    """Under `int8` the float graphs are checked first, and then the quantized encoder."""
    ours, tasks = model.predictor(tokenizer), getattr(model, "tasks", {})
    if not all(getattr(each.config, "labels", True) for each in ours.processors.values()):
        raise UsageError(f"{model.name_or_path} has no labels, so its head means nothing yet. Train it first.")
    for package in ("onnx", "onnxruntime", "onnxscript"):
        import_optional(package)
    # The examples have other shapes than the check's batches, so that a size that was fixed by mistake shows.
    examples, tables = _probe_batches(ours, 1), {}
    # Programs that run the encoder's graph alone can read an intent's or an act's logits from it.
    has_logits = model.config.model_type in ("todbert_intent", "todbert_acts")
    label_head = model.head if has_logits and not getattr(model.config, "multi_intent", False) else None
    example = next(iter(examples.values()))
    _write_graph(
        DenseEncoder(model.base_model, label_head),
        {name: example[name] for name in ENCODER_INPUTS},
        folder / GRAPH_FILE,
    )
    for name, task in tasks.items():
        tables[name] = {table: ours.backend.get_table(name, table) for table in task.tables}
        batch = examples[name]
        spans = [turn_spans(model.config, row) for row in unpadded_rows(batch)]
        states = list(np.zeros((*batch["input_ids"].shape, model.config.hidden_size), np.float32))
        inputs = head_inputs(model.config, batch["turn_mask"], spans, states, ALL_HEAD_INPUTS)
        inputs |= {key: each for key, each in batch.items() if key not in ENCODER_INPUTS} | tables[name]
        for table in _GROWING_AXES.keys() & tables[name]:  # a lone intent, or a lone value of a slot, would be fixed
            inputs[table] = inputs[table].repeat(2, _GROWING_AXES[table])
        _write_graph(
            DenseHead(task, model.heads[name], model.base_model, list(inputs)), inputs, folder / head_file(name)
        )
    save_tables(folder, tables, ours)
    if hashes := find_file(model.name_or_path, HASHES_FILE, {}):
        shutil.copyfile(hashes, folder / HASHES_FILE)
    config = deepcopy(model.config)
    config.__dict__.pop("auto_map", None)  # it names the PyTorch model's code, which is not shipped here
    config.save_pretrained(folder)
    # A backbone's tokenizer.json may pad and cut to a fixed length, which only the `tokenizers` library would obey.
    tokenizer.backend_tokenizer.no_padding()
    tokenizer.backend_tokenizer.no_truncation()
    PreTrainedTokenizerBase.save_pretrained(tokenizer, folder)  # without its code

    _write_encoders(model.base_model, folder, False)
    theirs, batches = onnx_pipeline(folder, threads=1).predictor, _probe_batches(ours, 0)
    found, expected = (each.backend.run(batches, None) for each in (theirs, ours))
    pairs = [(found[task][name], each) for task in batches for name, each in expected[task].items()]
    difference = max(checked_difference(*pair) for pair in pairs if pair[1].dtype.kind == "f")
    window = model.config.window
    difference = max(difference, _encoders_difference(ours, folder, window, FLOAT_TOLERANCE, CHECK_LIBRARIES))
    if int8:
        _write_encoders(model.base_model, folder, True)
        remedy = "These weights do not stand quantization: export them without int8."
        difference = _encoders_difference(ours, folder, window, INT8_TOLERANCE, remedy)
    return Exported(difference, ["the MLM head"] * hasattr(model, "cls"))
