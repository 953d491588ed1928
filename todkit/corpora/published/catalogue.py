"""Corpora by name: `catalogue.toml` says where their publishers keep them, and they are fetched into the cache."""

import logging
import os
import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from ...errors import DataError
from ..io.cache_folder import cache_folder
from ..io.downloads import Download, fill, is_whole

logger = logging.getLogger(__name__)


class Corpus(NamedTuple):
    name: str
    title: str
    page: str
    licence: str
    credit: str
    downloads: Sequence[Download] = ()
    instructions: str = ""  # for one that must be fetched by hand
    aliases: Sequence[str] = ()


_LISTED = [
    Corpus(name, **entry | {"downloads": [Download(**each) for each in entry.get("downloads", ())]})
    for name, entry in tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8")).items()
]
CORPORA = {name: corpus for corpus in _LISTED for name in (corpus.name, *corpus.aliases)}


def fetch(corpus: Corpus) -> Path:
    """The folder in the cache that holds a corpus, which is downloaded if it is missing or damaged."""
    folder = cache_folder() / "corpora" / corpus.name
    # A warning, so that it shows where logging is not set up.
    logger.warning("%s is by %s. Licence: %s. See %s", corpus.title, corpus.credit, corpus.licence, corpus.page)
    if is_whole(folder):
        return folder
    by_hand = f"from {corpus.page} and give the path in place of the name, or put it in {folder}."
    if not corpus.downloads:
        raise DataError(f"{corpus.title} must be fetched by hand. {corpus.instructions} {by_hand}")
    if os.environ.get("HF_HUB_OFFLINE", "").upper() in ("1", "ON", "YES", "TRUE"):
        raise DataError(f"{corpus.title} is not in the cache, and HF_HUB_OFFLINE is set. Unset it, or get it {by_hand}")
    try:
        fill(folder, corpus.downloads)
    except DataError as error:
        raise DataError(f"{error} Try again, or fetch {corpus.title} {by_hand}") from None
    except OSError as error:
        raise DataError(f"{folder} cannot be written: {error}. Set TODKIT_CACHE to another folder.") from None
    return folder
