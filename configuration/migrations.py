"""Bring what earlier releases saved up to date."""

import re
from collections.abc import Mapping
from pathlib import Path

from ..dialogue import Json

CARD_FILE = "README.md"
# In 0.1.0, every YAML file was Rasa's NLU data.
_SINGLE_TEXTS = re.compile(r".+\.ya?ml|clinc150|banking77", re.IGNORECASE)
_STOCK_BACKBONE = re.compile(r" It was trained with todkit, from (?:sentence-transformers|google-bert)/")


def migrate_reads_history(settings: Mapping[str, Json], card_file: Path) -> bool | None:
    """Return `reads_history` for an intent model's config.json: False if it is of 0.1.0 and learnt from single texts.

    Only the card that a push wrote names the training data. It counts if the run began from a stock encoder, which
    cannot have learnt intents in dialogues, and if it gives this config's threshold, which a later run would change.
    """
    card = card_file.read_text(encoding="utf-8", errors="replace")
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
