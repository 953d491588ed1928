"""Exports of formats 1 to 4 with a state, entity or multi-task model, whose heads lie beside the graph for PyTorch."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from transformers import AutoConfig, AutoModel

from ..errors import UsageError
from ..inference.backend import Arrays
from ..inference.onnx_export import OLD_HEADS_FILE
from ..modeling_tod.backend import TorchBackend, replace_tensors, to_arrays, to_tensors
from ..modeling_tod.task import TodBertTaskModel


@torch.no_grad()
def _run_head(model: TodBertTaskModel, task: str, arrays: Arrays) -> Arrays:
    batch = to_tensors(arrays)
    layout = model.tasks[task].plan(batch)
    replace_tensors(model.heads[task], {name: batch[name] for name in model.tasks[task].tables})
    return to_arrays(model.run_head(task, batch["states"].flatten(0, 1)[layout["indices"]], layout, batch))


def load_torch_heads(folder: Path) -> tuple[dict[str, Callable[[Arrays], Arrays]], dict[str, Arrays]]:
    """Return a function in place of each head's graph, and the heads' tables."""
    model = AutoModel.from_config(AutoConfig.from_pretrained(folder)).eval()
    try:
        model.head.load_state_dict(load_file(folder / OLD_HEADS_FILE))
    except (OSError, SafetensorError, RuntimeError) as error:
        raise UsageError(
            f"{folder / OLD_HEADS_FILE} is missing or damaged. Export the model again. ({error})"
        ) from error
    model.bert.to_empty(device="meta")  # the graph holds the encoder
    tables = {
        name: {table: TorchBackend(model).get_table(name, table) for table in task.tables}
        for name, task in model.tasks.items()
        if task.tables
    }
    return {name: partial(_run_head, model, name) for name in model.tasks}, tables
