"""A persona model that LoRA trained, stored as its difference from the stock language model that it began as."""

from collections.abc import Mapping
from pathlib import Path

import torch
from safetensors import safe_open
from safetensors.torch import load_file, save
from torch import Tensor
from torch.nn.functional import pad
from transformers import AutoModelForCausalLM, PreTrainedModel
from transformers.utils import CONFIG_NAME

from ..configuration.hub import HubOptions, find_file
from ..errors import UsageError

DIFFERENCE_FILE = "difference.safetensors"
_ROUNDING = 1e-6  # of a weight's size
Weights = dict[str, Tensor]


def decoder_weights(stock: PreTrainedModel) -> Weights:
    """Return a stock language model's weights under the names that they have in ours."""
    layers = {f"transformer.{name}": each for name, each in stock.base_model.state_dict().items()}
    return layers | {"lm_head.weight": stock.get_output_embeddings().weight.detach()}


def read_base(name: str, **hub: object) -> Weights:
    return decoder_weights(
        AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32, trust_remote_code=False, **hub)
    )


def _checksums(base: Weights) -> Tensor:
    return torch.stack([base[name].double().abs().sum() for name in sorted(base)])


def _grown(table: Tensor, rows: int) -> Tensor:
    return pad(table, (0, 0, 0, rows - len(table)))


def to_difference(weights: Mapping[str, Tensor], base: Weights, rank: int) -> Weights:
    """Store each changed weight as its changed rows, or as two thin factors, or failing both in full."""
    stored = {"checksums": _checksums(base)}
    for name, weight in weights.items():
        if name in base and base[name].equal(weight):
            continue
        stored[f"{name}/whole"] = weight
        if name not in base or weight.ndim != 2:
            continue
        change = weight - _grown(base[name], len(weight))
        if 2 * len(rows := change.any(1).nonzero()[:, 0]) < len(weight):
            parts = {"rows": rows, "values": weight[rows], "length": torch.tensor(len(weight))}
        else:
            # The change's columns span `rank` directions. Its own generator leaves a running training's draws alone.
            mixed = change @ torch.randn(change.shape[1], rank + 4, generator=torch.Generator().manual_seed(0))
            left = torch.linalg.svd(mixed, full_matrices=False).U[:, : rank + 2]
            parts = {"left": left, "right": left.T @ change}
            if (parts["left"] @ parts["right"] - change).norm() > _ROUNDING * weight.norm():
                continue
        del stored[f"{name}/whole"]
        stored |= {f"{name}/{part}": each.contiguous() for part, each in parts.items()}
    return stored


def from_difference(stored: Mapping[str, Tensor], base: Weights, base_name: str) -> Weights:
    if stored["checksums"].shape != (found := _checksums(base)).shape or not found.allclose(stored["checksums"], 1e-9):
        raise UsageError(f"The weights of {base_name} are no longer those that this model was trained from.")
    weights = dict(base)
    for name, part in (key.split("/") for key in stored if "/" in key):
        if part == "whole":
            weights[name] = stored[f"{name}/whole"]
        elif part == "left":
            left = stored[f"{name}/left"]
            weights[name] = _grown(base[name], len(left)) + left @ stored[f"{name}/right"]
        elif part == "rows":
            table = _grown(base[name], int(stored[f"{name}/length"]))
            weights[name] = table.index_copy(0, stored[f"{name}/rows"], stored[f"{name}/values"].to(table.dtype))
    return weights


def pack_difference(weights_file: Path, base_name: str, rank: int, hub: HubOptions) -> bytes:
    """Return the file that stands for these weights. It names the base's commit, as its owner may change it later."""
    config = find_file(base_name, CONFIG_NAME, hub)
    pinned = {"revision": config.parent.name} if config else {}  # the Hub's cache has a folder for each commit
    stored = to_difference(load_file(weights_file), read_base(base_name, **hub, **pinned), rank)
    return save(stored, {"base": base_name} | pinned)


def unpack_difference(path: Path, hub: HubOptions) -> Weights:
    """Return the whole weights. If the base no longer has that commit, its newest one may hold the same."""
    with safe_open(path, "pt") as file:
        stored, metadata = {key: file.get_tensor(key) for key in file.keys()}, file.metadata()  # noqa: SIM118
    base_name = metadata["base"]
    newest = {key: value for key, value in hub.items() if key not in ("revision", "subfolder")}
    pinned = newest | {"revision": metadata.get("revision")}
    base = read_base(base_name, **(pinned if find_file(base_name, CONFIG_NAME, pinned) else newest))
    return from_difference(stored, base, base_name)
