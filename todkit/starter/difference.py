"""Store a checkpoint as an 8-bit difference from the BERT that it was trained from, and restore it."""

import hashlib
import json
import shutil
from pathlib import Path

import torch
from safetensors import safe_open
from safetensors.torch import load_file, save
from torch import Tensor
from transformers.utils import cached_file

from ..configuration.multitask import TodBertMultiTaskConfig
from ..errors import UsageError
from ..modeling_tod.multitask import TodBertForMultiTask
from ..tokenization.todbert import TodBertTokenizer
from .cache import CARD_FILE, CONFIG_FILE, DIFFERENCE_FILE


def quantize(difference: Tensor) -> dict[str, Tensor]:
    """Return the rows of a matrix that are not zero, in 8 bits with a scale for each. A vector stays as it is."""
    if difference.ndim != 2:
        return {"whole": difference}
    rows = difference.any(1).nonzero()[:, 0]
    scales = difference[rows].abs().amax(1, keepdim=True) / 127
    return {"rows": rows, "scales": scales, "steps": (difference[rows] / scales).round().to(torch.int8)}


def _read_base(name: str, revision: str) -> tuple[dict[str, Tensor], str]:
    """Return a stock BERT's weights under our names, and the SHA-256 of their file."""
    file = Path(cached_file(name, "model.safetensors", revision=revision))
    weights = {f"bert.{key.removeprefix('bert.')}": each for key, each in load_file(file).items()}
    return weights, hashlib.sha256(file.read_bytes()).hexdigest()


def _start_of(weight: Tensor, base: Tensor | None) -> Tensor:
    """Return the base's weight, with zeros for what it lacks: a head, or the rows of new tokens."""
    start = torch.zeros_like(weight)
    if base is not None:
        start[: len(base)] = base
    return start


def pack(model: TodBertForMultiTask, base_name: str, revision: str, shipped: Path) -> None:
    """Write a model's config, and its difference from a base on the Hub, into the folder `shipped`."""
    base, digest = _read_base(base_name, revision)
    tensors = {
        f"{key}:{part}": each
        for key, weight in model.state_dict().items()
        for part, each in quantize(weight - _start_of(weight, base.get(key))).items()
    }
    (shipped / DIFFERENCE_FILE).write_bytes(save(tensors, {"base": base_name, "revision": revision, "sha256": digest}))
    settings = {key: value for key, value in model.config.to_diff_dict().items() if key != "auto_map"}
    (shipped / CONFIG_FILE).write_text(json.dumps(settings, indent=2) + "\n", encoding="utf-8")


def unpack(shipped: Path, folder: Path) -> None:
    """Save the checkpoint that `pack` described, with its tokenizer and its card."""
    with safe_open(shipped / DIFFERENCE_FILE, "pt") as file:
        name, revision, expected = (file.metadata()[key] for key in ("base", "revision", "sha256"))
    base, digest = _read_base(name, revision)
    if digest != expected:
        raise UsageError(
            f"todkit:starter is a difference from {name}, whose weights here are not those that it was trained from "
            f"(SHA-256 {digest[:12]}, not {expected[:12]}). Download them again: "
            f"hf download {name} model.safetensors --revision {revision} --force-download"
        )
    with torch.random.fork_rng(devices=[]):  # a seeded program must go on alike, whether or not it built the cache
        model = TodBertForMultiTask(TodBertMultiTaskConfig.from_pretrained(shipped)).float()
    stored = load_file(shipped / DIFFERENCE_FILE)
    for key, weight in model.state_dict().items():
        weight.copy_(_start_of(weight, base.get(key)))
        if weight.ndim == 2:
            weight.index_add_(0, stored[f"{key}:rows"], stored[f"{key}:steps"] * stored[f"{key}:scales"])
        else:
            weight += stored[f"{key}:whole"]
    tokenizer = TodBertTokenizer.from_pretrained(
        name, revision=revision, max_dialogue_length=model.config.window, spell_symbols=True
    )
    tokenizer.save_pretrained(folder)
    shutil.copyfile(shipped / CARD_FILE, folder / CARD_FILE)
    model.save_pretrained(folder)
