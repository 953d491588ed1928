"""A model's lookups, patterns, built-in kinds and types, and how their matches join those of its tagger."""

import json
import os
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Self, cast

from ...configuration.synonyms import Synonyms, value_for
from ...dialogue import visible_text, whole_text
from ...errors import UsageError
from ...tokenization.windows import Turn
from ..answers import FoundEntity
from ..optional import import_optional
from ..values.finding import find_values
from ..values.resolving import check_value_type, resolve
from .lookup_table import LookupTable, is_inside_word

_MAX_PATTERN_MATCHES = 100  # each search takes linear time, and so must all of them
_NEAR_SCORE, _SURE_SCORE = 0.8, 0.9
_PRIORITIES = {"pattern": 0, "lookup": 1, "builtin": 2}
_PYTHON_SYNTAX = re.compile(r"\\u([0-9a-fA-F]{4})|\\.|\{,(?=\d+\})")


def _for_re2(found: re.Match[str]) -> str:
    """Respell what Python's patterns have and RE2's lack. RE2 would take `{,3}` for plain text."""
    return rf"\x{{{found[1]}}}" if found[1] else {r"\Z": r"\z", "{,": "{0,"}.get(found[0], found[0])


@lru_cache(maxsize=1024)
def compile_pattern(pattern: str, takes_longest: bool = False) -> re.Pattern[str]:
    """Compile for RE2, which runs in linear time and has the interface of `re`."""
    engine = import_optional("re2", "google-re2")
    options = engine.Options()
    options.case_sensitive, options.log_errors, options.longest_match = False, False, takes_longest
    try:
        return cast(re.Pattern[str], engine.compile(_PYTHON_SYNTAX.sub(_for_re2, pattern), options))
    except engine.error as error:
        reason = error.args[0].decode() if isinstance(error.args[0], bytes) else error.args[0]
        raise UsageError(
            f"The pattern {pattern!r:.80} cannot be used: {reason}. Patterns run on RE2, in linear time, so they can "
            "have no lookahead, lookbehind or backreference."
        ) from None


def _pattern_spans(pattern: str, text: str) -> Iterator[tuple[int, int]]:
    """Yield the matches that are whole words. A code such as `[A-Z0-9]{6}` may be typed "ab12cd", but not "please"."""
    wants_capitals = "A-Z" in pattern and not re.search(r"[a-z]", re.sub(r"\\d|\\b", "", pattern))
    for found in islice(compile_pattern(pattern).finditer(text), _MAX_PATTERN_MATCHES):
        if not found.group().strip() or is_inside_word(text, found.start()):
            continue
        if is_inside_word(text, found.end()):  # a later alternative may take the whole word
            found = compile_pattern(pattern, True).match(text, found.start()) or found
        is_plain_word = wants_capitals and found.group().isalpha() and not found.group().isupper()
        if not is_inside_word(text, found.end()) and not is_plain_word:
            yield found.span()


def _texts_by_kind(given: object, example: str) -> dict[str, list[str]]:
    """Check a mapping from kinds to texts."""
    checked = {}
    for kind, texts in given.items() if isinstance(given, Mapping) else [(None, None)]:
        listed = [texts] if isinstance(texts, str) else list(texts) if isinstance(texts, Iterable) else [None]
        if isinstance(texts, Mapping) or not all(isinstance(each, str) and each.strip() for each in (kind, *listed)):
            raise UsageError(f"Give each kind its texts, none of them blank, as in {example}.")
        checked[whole_text(cast(str, kind))] = list(map(whole_text, cast(list[str], listed)))
    return checked


def _joined_lists(old: Mapping[str, list[str]], new: Mapping[str, list[str]]) -> dict[str, list[str]]:
    return {**old, **{kind: list(dict.fromkeys([*old.get(kind, ()), *own])) for kind, own in new.items() if own}}


@dataclass
class EntityRules:
    lookups: dict[str, list[str]] = field(default_factory=dict)  # by kind of entity
    patterns: dict[str, list[str]] = field(default_factory=dict)
    types: dict[str, str] = field(default_factory=dict)  # of kinds and of slots
    builtins: dict[str, str] = field(default_factory=dict)  # the types that every answer looks for, with their kinds
    synonyms: Synonyms = field(default_factory=dict)  # of a model without a tagger, which would hold them

    def __post_init__(self) -> None:
        self._table = LookupTable(self.lookups)

    def add_lookups(self, lookups: object) -> None:
        entries = _texts_by_kind(lookups, '{"payee": ["Ada Obi"]}').items()
        self.lookups = _joined_lists(
            self.lookups, {kind: [visible_text(each).strip() for each in own] for kind, own in entries}
        )
        self._table = LookupTable(self.lookups)

    def add_patterns(self, patterns: object) -> None:
        checked = _texts_by_kind(patterns, r'{"account": r"\d{8}"}')
        for pattern in (pattern for own in checked.values() for pattern in own):
            compile_pattern(pattern)
        self.patterns = _joined_lists(self.patterns, checked)

    def add_types(self, types: object) -> None:
        if not isinstance(types, Mapping) or not all(isinstance(kind, str) for kind in types):
            raise UsageError(f'Give types as in {{"when": "date"}}, not {types!r:.60}.')
        self.types = self.types | {kind: check_value_type(name) for kind, name in types.items()}

    def builtins_of(self, given: object) -> dict[str, str]:
        """Return the types that a call looks for, each with its kind. A call's own replace the model's."""
        if given is None:
            return self.builtins
        if not isinstance(given, list | tuple | set | frozenset):
            raise UsageError(f'builtins takes a list of types, as in ["date", "money"], not {given!r:.60}.')
        return {check_value_type(name): name for name in given}

    def _matches(self, turn: Turn, builtins: Mapping[str, str], synonyms: Synonyms) -> Iterator[FoundEntity]:
        text = turn.text

        def match(kind: str, start: int, end: int, source: str, spelling: str = "", score: float = 1.0) -> FoundEntity:
            value = value_for(synonyms, kind, spelling or text[start:end])
            return FoundEntity(entity=kind, start=start, end=end, value=value, score=score, source=source)

        for kind, pattern in ((kind, pattern) for kind, own in self.patterns.items() for pattern in own):
            yield from (match(kind, *span, "pattern") for span in _pattern_spans(pattern, text))
        for each in self._table.find(text, list(turn.split_words())) if self.lookups else ():
            yield match(each.kind, each.start, each.end, "lookup", each.entry, 1.0 if each.is_exact else _NEAR_SCORE)
        for start, end, name in find_values(text, frozenset(builtins)) if builtins else ():
            yield match(builtins[name], start, end, "builtin")

    def apply(
        self,
        turn: Turn,
        learnt: Sequence[FoundEntity],
        kinds: Collection[str],
        synonyms: Synonyms,
        builtins: Mapping[str, str],
    ) -> list[FoundEntity]:
        """Join the rules' matches to what a tagger found, which knows these `kinds`."""
        owners: list[FoundEntity | None] = [None] * len(turn.text)  # of each character
        for each in learnt:
            owners[each["start"] : each["end"]] = [each] * (each["end"] - each["start"])
        matches = sorted(
            self._matches(turn.whole or turn, builtins, synonyms),
            key=lambda each: (
                each["start"] - each["end"],
                each["source"] == "builtin",
                -each["score"],
                _PRIORITIES[each["source"]],
            ),
        )
        # Slots such as an origin and a destination share a list. Where it has the tagger's kind, the tagger chooses.
        listed = {(each["entity"], *_span_of(each)) for each in matches if each["source"] != "builtin"}
        chosen = {_span_of(each): each["entity"] for each in learnt if (each["entity"], *_span_of(each)) in listed}
        for match in matches:
            start, end = _span_of(match)
            if chosen.get((start, end), match["entity"]) != match["entity"]:
                continue
            rivals = list({id(each): each for each in owners[start:end] if each}.values())
            if any(map(lambda rival: _outranks(rival, match, kinds), rivals)):  # noqa: C417
                for rival in rivals:
                    if (rival["entity"], rival["start"], rival["end"]) == (match["entity"], start, end):
                        rival["value"] = match["value"]
                continue
            for rival in rivals:
                owners[rival["start"] : rival["end"]] = [None] * (rival["end"] - rival["start"])
                if rival["entity"] == match["entity"] and "role" in rival:
                    match["role"] = rival["role"]
            owners[start:end] = [match] * (end - start)
        return list({id(each): each for each in owners if each}.values())

    def resolved(self, entity: FoundEntity, builtins: Mapping[str, str], now: datetime) -> FoundEntity:
        """Return the entity, with its value if its kind has a type."""
        of_builtins = (name for name, kind in builtins.items() if kind == entity["entity"])
        name = None if entity.get("source") == "builtin" else self.types.get(entity["entity"])
        return (
            {**entity, "resolved": resolve(entity["value"], name, now)}
            if (name := name or next(of_builtins, None))
            else entity
        )

    def save(self, path: Path) -> None:
        """Write the rules, if there are any."""
        stored = {name: each for name, each in vars(self).items() if each and not name.startswith("_")}
        if stored:
            path.write_text(json.dumps(stored, ensure_ascii=False, indent=1), encoding="utf-8")

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        try:
            return cls(**json.loads(Path(path).read_bytes()))
        except (ValueError, TypeError, AttributeError) as error:
            raise UsageError(f"{path} is damaged. Copy or download it again. ({error})") from error


def _span_of(entity: FoundEntity) -> tuple[int, int]:
    return entity["start"], entity["end"]


def _outranks(rival: FoundEntity, match: FoundEntity, kinds: Collection[str]) -> bool:
    """Tell whether an entity that is already there stays in place of a match that overlaps it."""
    if "source" in rival or match["source"] == "builtin":
        return True
    longer = (rival["end"] - rival["start"]) - (match["end"] - match["start"])
    if rival["entity"] == match["entity"]:  # a pattern knows where its kind ends, and a list may lack the longer name
        return longer == 0 or (longer > 0 and match["source"] == "lookup")
    return longer > 0 or (longer == 0 and match["entity"] in kinds and rival["score"] >= _SURE_SCORE)
