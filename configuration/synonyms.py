"""Synonyms: for each kind of entity, the values that some spellings stand for."""

import unicodedata
from collections.abc import Mapping

from ..dialogue import ANY_KIND, visible_text, whole_text
from ..errors import UsageError

Synonyms = dict[str, dict[str, str]]


def synonym_key(text: str) -> str:
    """Normalize a spelling: drop letter case, direction marks and the width of spaces."""
    return " ".join(unicodedata.normalize("NFKC", visible_text(text)).casefold().split())


def tidy_synonyms(*tables: object) -> Synonyms:
    """Join tables of synonyms. Where they differ, the later one holds."""
    joined: Synonyms = {}
    for table in tables:
        for kind, spellings in table.items() if isinstance(table, Mapping) else [(None, None)]:
            for spelling, value in spellings.items() if isinstance(spellings, Mapping) else [(None, None)]:
                if not (isinstance(kind, str) and isinstance(spelling, str) and isinstance(value, str)):
                    raise UsageError(f'Give synonyms as in {{"city": {{"NYC": "New York"}}}}, not {table!r:.80}.')
                whole_text(kind + spelling + value, "A synonym ")
                joined.setdefault(kind, {})[synonym_key(spelling)] = value
    return joined


def with_own_values(synonyms: Synonyms) -> Synonyms:
    """Make each value a spelling of itself, so that "new york" gives "New York" where "NYC" does."""
    return {kind: {synonym_key(value): value for value in own.values()} | own for kind, own in synonyms.items()}


def value_for(synonyms: Synonyms, kind: str, text: str) -> str:
    key = synonym_key(text)
    return next((synonyms[each][key] for each in (kind, ANY_KIND) if key in synonyms.get(each, ())), visible_text(text))
