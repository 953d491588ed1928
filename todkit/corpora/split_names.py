"""Tell whether a file's name gives a split, as in `banking_test.csv`, or a subject, as in `book_test_drive.csv`."""

import re
from collections.abc import Callable, Container, Iterable, Iterator
from itertools import chain, islice, pairwise
from pathlib import Path

from ..dialogue import Record, in_words, intents_of
from .labels import means_out_of_scope
from .records import SPLIT_NAMES

# Words that say nothing of a file's subject. Those of two letters are mostly languages.
_FILLER = re.compile(
    r"..?|data(set)?s?|sets?|splits?|part|shard|final|full|all|nlu|dstc|multiwoz"
    r"|(example|sample|intent|utterance|text|dialogue|dialog|conversation|chat|log|record)s?"
    r"|csv|tsv|txt|jsonl?|ndjson|ya?ml|xls[xm]|parquet|conll|zip|tar|tgz"
)
_RECORDS_SEARCHED = 500
Read = Callable[[], Iterable[Record]]


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W\d_]+", text.lower())


def split_of_name(name: str) -> str | None:
    """Return the split of a name that says nothing else, such as `test`, `dev_data.json` or `train-00001.parquet`."""
    words = [word for word in _words(name) if not _FILLER.fullmatch(word)]
    return SPLIT_NAMES.get(words[0]) if len(words) == 1 else None


def split_of_file(
    path: Path, among: Container[Path] = (), read: Read | None = None, read_others: Read = tuple
) -> str | None:
    """Return the split that a file's name gives, or else its folder's.

    `among` has the other files of its source, and `read` gives its records, which can show what its name is about.
    So can the records of those other files, from `read_others`.
    """
    if (split := split_of_name(path.name)) and not (read and _is_named_after_intent(path, read)):
        return split
    words = [word for word in _words(path.name) if not _FILLER.fullmatch(word)]
    if named := SPLIT_NAMES.keys() & words:
        if read is None:  # an archive
            named = {word for word in named if word == words[-1] or _has_counterpart(path, word, among)}
        else:
            records = list(islice(read(), _RECORDS_SEARCHED))
            named = {word for word in named if not _is_subject(word, words, path, among, records)}
            named = set() if named and _has_own_intents(records, read_others) else named
    splits = {SPLIT_NAMES[word] for word in named}
    return splits.pop() if len(splits) == 1 else SPLIT_NAMES.get(path.absolute().parent.name.lower())


def _is_named_after_intent(path: Path, read: Read) -> bool:
    """Whether a name of several words is that of the file's only intent, as in `validate_id.csv`."""
    if len(words := _words(path.stem)) < 2:
        return False
    names = (message.get("intent") for record in islice(read(), _RECORDS_SEARCHED) for message in record["messages"])
    first = next(names, None)
    return bool(first and _words(in_words(first)) == words) and all(name in (first, None) for name in names)


def _has_own_intents(records: list[Record], read_others: Read) -> bool:
    """Whether other files have intents, and none of these records'. Holding those out would leave them unlearnt."""

    def intents(among: Iterable[Record]) -> Iterator[str]:
        names = (name for record in among for message in record["messages"] for name in intents_of(message))
        return (name for name in names if not means_out_of_scope(name))

    others = intents(read_others()) if (own := set(intents(records))) else iter(())
    return (first := next(others, None)) is not None and own.isdisjoint(chain([first], others))


def _has_counterpart(path: Path, word: str, among: Container[Path]) -> bool:
    """Whether the source has a file of the same name but for another split, or for none."""
    others = [other for other, split in SPLIT_NAMES.items() if split != SPLIT_NAMES[word]]
    names = [re.sub(f"(?i){word}", spell(other), path.name) for other in others for spell in (str.lower, str.title)]
    names.append(re.sub(f"(?i)^{word}[-_. ]|[-_. ]{word}", "", path.name))
    return any(name != path.name and path.parent / name in among for name in names)


def _is_subject(word: str, words: list[str], path: Path, among: Container[Path], records: list[Record]) -> bool:
    """Whether a word of a file's name, which could name a split, says what its records are about."""
    messages = [message for record in records for message in record["messages"]]
    intents = [_words(in_words(name)) for name in {message.get("intent") for message in messages} if name]
    if intents and all(word in intent for intent in intents):
        return True
    if _has_counterpart(path, word, among):
        return False
    phrases = {pair for pair in pairwise(words) if word in pair}
    if any(phrases.intersection(pairwise(said)) for said in (*intents, *(_words(m["content"]) for m in messages))):
        return True
    # One file for each intent is no way to divide data, unless the training data lies beside it.
    is_one_intent = len(intents) == 1 and len(records) < _RECORDS_SEARCHED
    return is_one_intent and path.with_name(f"train{path.suffix}") not in among
