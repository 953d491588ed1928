"""Find the texts that a source has under two intents."""

from ..dialogue import Record, names_under
from .io.files import DataFile

_MOST_TEXTS, _MOST_NOTES = 200_000, 100  # so that memory does not grow with the source


class Contradictions:
    """Only dialogues of one message are compared, since in a longer one the turns before settle the intent.

    So do contexts.
    """

    def __init__(self) -> None:
        self._first: dict[int, tuple[str, str, str]] = {}  # by a text's hash: its intent, file and place
        self._count = 0

    def check(self, file: DataFile, place: str, record: Record) -> None:
        if len(record["messages"]) != 1 or not (intent := record["messages"][0].get("intent")):
            return
        text, contexts = record["messages"][0]["content"], names_under("contexts", record["messages"][0])
        path, key = file.as_known(str(file.path)), hash((*text.casefold().split(), frozenset(contexts)))
        if (first := self._first.get(key)) is None:
            if len(self._first) < _MOST_TEXTS:
                self._first[key] = intent, path, place
        elif first[0] != intent:
            self._count += 1
            there = first[2] if first[1] == path else f"{first[1]}, {first[2]}"
            if self._count <= _MOST_NOTES:
                shown = repr(text if len(text) <= 80 else f"{text[:80]}...")
                file.note(f"has {shown} under two intents: {intent!r} ({place}) and {first[0]!r} ({there}). Keep one.")
            elif self._count == _MOST_NOTES + 1:
                file.note(f"has more texts under two intents, of which only the first {_MOST_NOTES} are named.")
