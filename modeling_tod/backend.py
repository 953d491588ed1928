"""The PyTorch backend: runs a model on the arrays that its processors make."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import normalize
from torch.utils._pytree import tree_map_only

from ..inference.backend import Arrays, Cache
from ..tokenization.turns import pad_rows

if TYPE_CHECKING:
    from .todbert import TodBertPreTrainedModel


def to_tensors(arrays: Mapping[str, np.ndarray]) -> dict[str, Tensor]:
    return {name: torch.from_numpy(array) for name, array in arrays.items()}


def to_arrays(tensors: Mapping[str, Tensor]) -> Arrays:
    """Convert tensors to arrays. NumPy has no bf16, so floats become float32."""
    widened = ((name, each.float() if each.is_floating_point() else each) for name, each in tensors.items())
    return {name: each.detach().cpu().numpy() for name, each in widened}


def to_device(batch: Mapping[str, Tensor], device: torch.device) -> Mapping[str, Tensor]:
    """Move a nested batch to a device. Offloaded weights are on `meta`, and their hooks move the inputs."""
    if device.type in ("meta", "cpu"):
        return batch
    return tree_map_only(Tensor, lambda tensor: tensor.to(device), batch)


def replace_tensors(module: nn.Module, tensors: Mapping[str, Tensor]) -> None:
    """Give some of a module's parameters and buffers new values, which may have other shapes."""
    for path, tensor in tensors.items():
        parent, _, name = path.rpartition(".")
        old = getattr(owner := module.get_submodule(parent), name)
        new = tensor.detach().to(old)
        setattr(owner, name, nn.Parameter(new, old.requires_grad) if isinstance(old, nn.Parameter) else new)


@contextmanager
def without_dropout(model: nn.Module) -> Iterator[None]:
    training = [module for module in model.modules() if module.training] if model.training else []
    for module in training:
        module.training = False
    try:
        yield
    finally:
        for module in training:
            module.training = True


@dataclass
class TorchBackend:
    """Implements `Backend` for a PyTorch model."""

    model: TodBertPreTrainedModel
    pads_rows = False

    @property
    def tolerance(self) -> float:
        if hasattr(self.model.base_model, "is_int8"):
            return 0.5
        return 1e-3 if self.model.dtype == torch.float32 and self.model.device.type == "cpu" else 5e-2

    @torch.no_grad()
    def run(self, batches: Mapping[str, Arrays], cache: Cache | None) -> dict[str, Arrays]:
        with without_dropout(self.model):
            outputs = self.model.run_tasks({task: to_tensors(batch) for task, batch in batches.items()}, cache)
        return {task: to_arrays(outputs[task]) for task in batches}

    @torch.no_grad()
    def embed(self, rows: Sequence[Sequence[int]]) -> np.ndarray:
        ids, mask = pad_rows(rows)
        batch = to_device(to_tensors({"input_ids": ids, "attention_mask": mask}), self.model.device)
        with without_dropout(self.model):
            vectors = self.model.base_model.embed(**batch).float()
        return (normalize(vectors) if self.model.config.similarity == "cosine" else vectors).cpu().numpy()

    def new_cache(self, max_bytes: int | None = None) -> Cache | None:
        # Resolved by name, so that checkpoints do not ship it. Only todkit's own callers keep a cache.
        cache_class = resolve_name("todkit.modeling_tod.backbones.turn_cache:TurnCache")
        return cache_class(max_bytes) if self.model.config.turn_causal else None

    def get_table(self, task: str, name: str) -> np.ndarray:
        return to_arrays({name: getattr(self.model.heads[task], name)})[name]

    def set_tables(self, task: str, tables: Arrays) -> None:
        replace_tensors(self.model.heads[task], to_tensors(tables))
