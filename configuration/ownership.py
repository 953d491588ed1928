"""Tell the files that todkit saved in a folder from the user's own, which no save may remove, replace or push.

The evidence is in the files themselves, so it holds for every release's saves, and after a folder is copied or pulled.
"""

import filecmp
import re
from collections.abc import Iterable
from pathlib import Path

from ..errors import UsageError

CODE_MARK = "# Saved by todkit, which replaces this file at the next save.\n"
ADAPTER_MARK = "saved by todkit"  # in the metadata of an adapter's weights
PENDING = "_todkit_pending_"  # the prefix of a save's last file, while the others are moved in
WEIGHT_FILES = re.compile(r"model(-\d+-of-\d+)?\.safetensors(\.index\.json)?|adapter_model\.safetensors")
_TOKENIZER_FILES = ("tokenizer.json", "tokenizer_config.json", "chat_template.jinja")
_ADAPTER_FILES = ("adapter_config.json", "adapter_model.safetensors")
_LORA_FILES = tuple(f"adapter/{name}" for name in _ADAPTER_FILES)
_TRAINER_FILES = ("training_args.bin", "trainer_state.json", "training_hashes.npz")
# What a Trainer may write, or loading would read as a part of its model. Weights and code come on top.
MODEL_FILES = (
    *(
        "config.json",
        "generation_config.json",
        "responses.index",
        "intent_examples.npz",
        "entity_rules.json",
        *_TRAINER_FILES,
    ),
    *("added_tokens.json", "special_tokens_map.json", *_TOKENIZER_FILES, *_ADAPTER_FILES, *_LORA_FILES),
)
_OUR_CONFIG = r'(?s)"AutoConfig": "[^"]*todkit_|"model_type": "(todbert|persona_sparse).*"transformers_version"'


def _read(file: Path) -> str:
    return file.read_text(encoding="latin-1") if file.is_file() else ""


def _shipped_code(folder: Path) -> set[str]:
    """The modules with the mark, and those that a config there loads: earlier releases wrote no mark."""
    configs = [
        place / name
        for place in (folder, *folder.glob("checkpoint-*"))
        for name in ("config.json", "tokenizer_config.json")
    ]
    wanted = [name for file in configs for name in re.findall(r'"(?:\S+--)?(todkit_\w+)\.[A-Z]\w+"', _read(file))]
    loaded = set()
    while wanted:
        if (name := f"{wanted.pop()}.py") not in loaded:
            loaded.add(name)
            wanted += re.findall(r"(?m)^from \.(todkit_\w+) import", _read(folder / name))
    return loaded | {file.name for file in folder.glob("*.py") if _read(file).startswith(CODE_MARK)}


def saved_files(folder: Path) -> set[str]:
    """Return the relative paths of the files that todkit saved as a model, a tokenizer or a Trainer's state."""
    names = _shipped_code(folder) | {file.name for file in folder.glob(f"{PENDING}*")}
    for file in (folder / "config.json", folder / f"{PENDING}config.json"):
        if re.search(_OUR_CONFIG, config := _read(file)):
            names |= {file.name, "responses.index", "intent_examples.npz", "entity_rules.json"}
            names |= {each.name for each in folder.glob("model*") if WEIGHT_FILES.fullmatch(each.name)}
            if (folder / "tables.npz").is_file() and "auto_map" not in config:  # an ONNX export
                names |= {
                    "tables.npz",
                    "model.onnx",
                    "model.onnx.data",
                    "fused.onnx",
                    "training_hashes.npz",
                    *_TOKENIZER_FILES,
                }
                names |= {each.name for each in folder.glob("head_*.onnx")}
            names |= {"generation_config.json"} if "persona_sparse" in config else set()
    if "todkit_tokenization_" in _read(folder / "tokenizer_config.json"):
        names |= {*_TOKENIZER_FILES}
    if "max_minutes" in _read(folder / "training_args.bin"):  # a field that the stock arguments lack
        names |= {*_TRAINER_FILES, *_ADAPTER_FILES}
        settings, weights = (_read(folder / name) for name in _LORA_FILES)
        if ADAPTER_MARK in weights or '"trainable_token_indices": {' in settings:
            names |= {*_LORA_FILES}
    if '"TimeLimit"' in _read(folder / "trainer_state.json"):  # `save_state` may come before any model
        names.add("trainer_state.json")
    return {name for name in names if (folder / name).is_file()}


def refuse_foreign(paths: Iterable[Path]) -> None:
    """Raise a UsageError that names these paths, if there are any."""
    if listed := ", ".join(map(str, sorted(paths))):
        raise UsageError(
            f"Saving here would replace or misread what todkit cannot tell that it wrote: {listed}. "
            "Move that away, or choose another folder."
        )


def check_replaceable(folder: Path, names: Iterable[str], stage: Path | None = None) -> None:
    """Raise a UsageError if one of these paths in `folder` is the user's, unless `stage` has the very same file."""
    foreign = set()
    for name in set(names) - saved_files(folder):
        path = folder / name
        is_same = stage and path.is_file() and (stage / name).is_file() and filecmp.cmp(path, stage / name, False)
        if (path.exists() or path.is_symlink()) and not is_same:
            foreign.add(path)
        elif stage and path.parent.is_file():
            foreign.add(path.parent)
    refuse_foreign(foreign)
