"""Bring what earlier releases saved up to date. Only the heads of old ONNX exports are apart, as they need torch."""

import json
import os
import re
from collections.abc import Mapping

from ..dialogue import Json
from ..errors import UsageError
from .hub import HubOptions, find_file

FORMAT_VERSION = 5
# What a config or a run meant before it had these fields.
_BEFORE_THE_FIELD: dict[str, dict[str, Json]] = {
    "todbert": {"dense_layers": None},
    "todbert_intent": {
        **dict.fromkeys(("refuse_gibberish", "correct_typos", "read_refusals", "multi_intent"), False),
        **dict.fromkeys(("sign_intents", "score_temperature", "joint_intents", "intent_contexts")),
        "nearest_examples": 0,
    },
    "todbert_entities": {"roles": None, "value_features": False, "min_span_probability": None},
    "todbert_dst": {"scorer": "attention", "schema": None},
}
OLD_RUN_SETTINGS: dict[str, Json] = {
    **{"scorer": "attention", "anchor_weight": 0.0, "frozen_layers": 0, "muon_factor": 0.0},
    **{"predictor": "mean", "alpha_power": 0.5, "merge_divisor": 3.0},
    **{"value_features": False, "fact_encoder": None, "frozen_layer_share": 0.0},
}
BACKBONE_BEFORE_THE_STARTER = "sentence-transformers/all-MiniLM-L6-v2"  # of the `fast` recipes up to 0.2.0
# In 0.1.0, every YAML file was Rasa's NLU data.
_SINGLE_TEXTS = re.compile(r".+\.ya?ml|clinc150|banking77", re.IGNORECASE)
_STOCK_BACKBONE = re.compile(r" It was trained with todkit, from (?:sentence-transformers|google-bert)/")


def migrate_config(stored: Mapping[str, Json]) -> dict[str, Json]:
    """Return the settings of a config.json of any format as the current one."""
    version, kind = stored.get("format_version", FORMAT_VERSION), str(stored.get("model_type"))
    if not isinstance(version, int) or version > FORMAT_VERSION:
        raise UsageError(
            f"This checkpoint has format version {version}, and this todkit reads versions up to {FORMAT_VERSION}. "
            "Upgrade todkit."
        )
    if version == FORMAT_VERSION:
        return dict(stored)
    settings = {**_BEFORE_THE_FIELD.get(kind.partition("_")[0], {}), **_BEFORE_THE_FIELD.get(kind, {}), **stored}
    if isinstance(heads := stored.get("heads"), dict):
        settings["heads"] = {name: _BEFORE_THE_FIELD.get(f"todbert_{name}", {}) | own for name, own in heads.items()}
    return settings | {"format_version": FORMAT_VERSION}


def predates_the_starter(run_settings: Mapping[str, Json]) -> bool:
    """Tell whether a TOD-BERT run's saved settings are those of 0.2.0 or earlier, which lacked this field."""
    return bool(run_settings) and "follow_backbone" not in run_settings


def migrate_reads_history(name: str | os.PathLike[str], hub: HubOptions) -> bool | None:
    """Return `reads_history` for an intent checkpoint: False if it is of 0.1.0 and learnt from single texts.

    Only the card that a push wrote names the training data. It counts if the run began from a stock encoder, which
    cannot have learnt intents in dialogues, and if it gives this config's threshold, which a later run would change.
    """
    config, file = find_file(name, "config.json", hub), find_file(name, "README.md", hub)
    if not config or not file:
        return None
    settings, card = json.loads(config.read_bytes()), file.read_text(encoding="utf-8", errors="replace")
    sources = re.search(r"^Data: [\d,]+ dialogues, from (.+)\.$", card, re.MULTILINE)
    if (
        "reads_history" not in settings
        and sources
        and all(_SINGLE_TEXTS.fullmatch(name) for name in sources[1].split(", "))
        and _STOCK_BACKBONE.search(card)
        and f"| oos_threshold | {settings.get('oos_threshold')} |" in card
    ):
        return False
    return None
