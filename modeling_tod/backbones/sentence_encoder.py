"""Read what a sentence-transformers checkpoint declares, as TOD-BERT's config fields."""

import json
import re
from collections.abc import Collection
from pathlib import Path
from typing import TypedDict, cast

from torch import Tensor
from transformers.modeling_utils import load_state_dict
from transformers.utils import cached_file

from ...configuration.hub import find_file
from ...configuration.todbert import DENSE_ACTIVATIONS
from ...dialogue import Json
from ...errors import UsageError
from ...tokenization.todbert import TodBertTokenizer
from .checkpoints import Options, Settings

_POOLING = {"mean": "last_turn", "mean_tokens": "last_turn", "cls": "cls", "cls_token": "cls"}
_MODULE_ORDER = re.compile(r"Transformer( Pooling( Dense)*( Normalize)?)?")
# These were trained with prompts, and say so only in their model cards.
_E5 = re.compile(r"intfloat/(multilingual-)?e5-(small|base|large)(-v2|-unsupervised)?")
# Prompts of todkit's own exports open with the markers, which the tokenizer adds anyway.
_MARKERS = re.compile(r"^(\s*\[(USR|SYS)\])+", re.IGNORECASE)


class _Module(TypedDict):
    type: str
    path: str


class SentenceEncoder:
    """The files that sentence-transformers keeps beside a stock encoder. Any other encoder declares nothing."""

    def __init__(self, name: str, hub: Options) -> None:
        self.name, self.hub = name, hub
        self.modules = cast(list[_Module], self._read("modules.json") or [])
        if not _MODULE_ORDER.fullmatch(kinds := " ".join(map(_kind, self.modules)) or "Transformer"):
            raise self._unsupported(f"the modules {kinds}", "todkit runs Transformer, Pooling, Dense and Normalize")
        self.settings = self._read("config_sentence_transformers.json") if self.modules else {}

    def config_fields(self, tokenizer: TodBertTokenizer, given: Collection[str]) -> dict[str, Json]:
        """Return the declared pooling, dense layers, prompts and length. `given` names the fields that the user set."""
        prompts = {name: text for name, text in self._prompts().items() if name not in given}
        fields: dict[str, Json] = {"pooling": "last_turn", **prompts}
        if not self.modules:
            return fields
        transformer = self._read("sentence_bert_config.json")
        if transformer.get("do_lower_case") and tokenizer.encode_texts(["A"]) != tokenizer.encode_texts(["a"]):
            raise self._unsupported("do_lower_case", "its tokenizer keeps capitals")
        fields["max_context_length"] = transformer.get("max_seq_length") or tokenizer.model_max_length
        for folder in self._folders("Pooling") if "pooling" not in given else ():
            fields["pooling"] = self._pooling(self._read_module(folder), any(prompts.values()))
        if "dense_layers" not in given:
            if self.settings.get("truncate_dim"):
                raise self._unsupported("truncate_dim", "todkit keeps whole vectors")
            fields["dense_layers"] = [self._dense_layer(folder) for folder in self._folders("Dense")] or None
        return fields

    def similarity(self) -> str:
        """Return the declared similarity. Normalized vectors rank alike under every measure."""
        declared = "cosine" if self._folders("Normalize") else self.settings.get("similarity_fn_name") or "cosine"
        if declared not in ("cosine", "dot"):
            raise self._unsupported(f"{declared} similarity", "todkit compares by cosine or dot product")
        return str(declared)

    def dense_weights(self) -> dict[str, Tensor]:
        """Return the weights of its Dense modules, under the names that `TodBertModel` gives them."""
        weights: dict[str, Tensor] = {}
        for number, folder in enumerate(self._folders("Dense")):
            path = find_file(self.name, f"{folder}/model.safetensors", self.hub)
            saved = load_state_dict(str(path or cached_file(self.name, f"{folder}/pytorch_model.bin", **self.hub)))
            weights |= {f"bert.dense_layers.{number}.{key}": each.float() for key, each in saved.items()}
        return weights

    def _prompts(self) -> dict[str, str]:
        """Return each speaker's prompt. A user's turn is a query, and an assistant's a document."""
        named = cast(dict[str, str], self.settings.get("prompts") or {})
        if _E5.fullmatch(self.name) and not any(named.values()):
            named = {"query": "query: ", "passage": "passage: "}
        default = named.get(str(self.settings.get("default_prompt_name")), "")
        user = named.get("query") or default
        assistant = named.get("document") or named.get("passage") or named.get("corpus") or default
        texts = {"user_prompt": user, "assistant_prompt": assistant}
        return {name: _MARKERS.sub("", text).lstrip() for name, text in texts.items()}

    def _pooling(self, settings: Settings, has_prompts: bool) -> str:
        flags = [key.removeprefix("pooling_mode_") for key, on in settings.items() if "_mode_" in key and on]
        modes = cast(str | list[str], settings.get("pooling_mode") or flags or "mean")
        if (mode := modes if isinstance(modes, str) else " and ".join(modes)) not in _POOLING:
            raise self._unsupported(f"{mode} pooling", "todkit pools by mean or cls")
        if has_prompts and _POOLING[mode] != "cls" and not settings.get("include_prompt", True):
            raise self._unsupported("include_prompt=false", "todkit's mean is over all of a turn's tokens")
        return _POOLING[mode]

    def _dense_layer(self, folder: str) -> dict[str, Json]:
        settings = self._read_module(folder)
        activation = str(settings.get("activation_function", "torch.nn.Tanh"))
        if not activation.startswith("torch.nn.") or activation.rpartition(".")[2] not in DENSE_ACTIVATIONS:
            raise self._unsupported(f"a Dense layer with {activation}", f"todkit has {', '.join(DENSE_ACTIVATIONS)}")
        plain = {"use_residual": False} | {f"module_{end}_name": "sentence_embedding" for end in ("input", "output")}
        for key, usual in plain.items():
            if settings.get(key) not in (None, usual):
                raise self._unsupported(f"a Dense layer with {key}={settings[key]}", "todkit runs plain ones")
        shape = {"out_features": settings["out_features"], "bias": settings.get("bias", True)}
        return shape | {"activation": activation.rpartition(".")[2]}

    def _folders(self, kind: str) -> list[str]:
        return [module["path"] for module in self.modules if _kind(module) == kind]

    def _read(self, file: str) -> Settings:
        path = find_file(self.name, file, self.hub)
        return json.loads(path.read_bytes()) if path else {}

    def _read_module(self, folder: str) -> Settings:
        return json.loads(Path(cached_file(self.name, f"{folder}/config.json", **self.hub)).read_bytes())

    def _unsupported(self, declared: str, reason: str) -> UsageError:
        return UsageError(
            f"{self.name} declares {declared}, and {reason}. Choose another encoder, or train from its bare "
            "transformer with --follow_backbone false --pooling last_turn."
        )


def _kind(module: _Module) -> str:
    """Return the name of one of the library's own modules, or else the whole path of the class."""
    path = module["type"]
    return path.rpartition(".")[2] if path.startswith("sentence_transformers.") else path
