"""From the ways in which files mark entities to the record's: pieces of text, offsets, and synonyms."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple
from unicodedata import normalize

from ...dialogue import ANY_KIND, Dialogue, Entity, Json, Skip, visible_text
from ...errors import DataError
from ..io.files import DataFile

_WORD = re.compile(r"[\w\u0300-\u036f]+|\S")
# Thai, Chinese and Japanese have no spaces, so a word may end at any character.
_WORD_OR_CHARACTER = re.compile(r"(?:[^\W\u0e00-\u0e7f\u2e80-\u9fff]|[\u0300-\u036f\u0900-\u0dff])+|\S")

Synonyms = Mapping[tuple[str, str], str]  # from a kind of entity and a spelling in lower case to the value


class Span(NamedTuple):
    entity: str
    start: int
    end: int
    value: str | None = None  # None stands for the text there
    role: str | None = None


Unit = Callable[[str, list[Span]], list[Span]]  # converts offsets into code points


class Mark(NamedTuple):
    """What a piece of text is an entity of."""

    entity: str
    value: str | None = None
    role: str | None = None


def joined(pieces: Iterable[tuple[str, Sequence[Mark]]]) -> tuple[str, list[Span]]:
    """The text that the pieces make, and the spans of their marks. Neither keeps spaces at its ends."""
    text, spans = "", []
    for piece, marks in pieces:
        piece = piece if text else piece.lstrip()
        start, end = len(text) + len(piece) - len(piece.lstrip()), len(text) + len(piece.rstrip())
        spans += [Span(mark.entity, start, end, mark.value, mark.role) for mark in marks if start < end]
        text += piece
    return text.rstrip(), spans


def parse_markup(
    marked: str, pattern: re.Pattern[str], read: Callable[[str, str], tuple[str, list[Mark]]]
) -> tuple[str, list[Span] | None]:
    """Return a text without its markup, and its spans, or None for them if some markup gives no entity.

    `pattern` has two groups, from which `read` makes the words that stand there and their marks.
    """
    plain, *rest = pattern.split(marked)
    pieces: list[tuple[str, list[Mark]]] = [(plain, [])]
    for first, second, plain in zip(rest[::3], rest[1::3], rest[2::3], strict=True):
        pieces += [read(first, second), (plain, [])]
    text, spans = joined(pieces)
    return text, spans if all(marks for _, marks in pieces[1::2]) else None


def as_given(text: str, spans: list[Span]) -> list[Span]:
    return spans


def from_utf16(text: str, spans: list[Span]) -> list[Span]:
    """Offsets that count an emoji twice, as those that count it once."""
    doubled = [at + before for before, at in enumerate(at for at, letter in enumerate(text) if letter > "\uffff")]

    def single(offset: int) -> int:
        return offset - sum(at < offset for at in doubled)

    return [span._replace(start=single(span.start), end=single(span.end)) for span in spans]


def fitted(text: str, spans: list[Span], *units: Unit) -> tuple[str, list[Span]]:
    """Of the `units` that an export may count in, the first that puts the most offsets at the ends of words.

    The offsets may also date from before an editor took the text's accents apart, and then it gets them back.
    """

    def fit(reading: tuple[str, list[Span]]) -> int:
        starts, ends = ({word.span()[side] for word in _WORD.finditer(reading[0])} for side in (0, 1))
        return sum((span.start in starts) + (span.end in ends) for span in reading[1])

    return max(((form, unit(form, spans)) for form in (text, normalize("NFC", text)) for unit in units), key=fit)


def check_words(text: str, spans: Sequence[Span], quoted: Sequence[str]) -> None:
    """For exports that quote each span's words beside its offsets, which an edit of the text leaves behind."""

    def letters(words: str) -> str:  # Label Studio quotes a line break as two characters
        return re.sub(r"\\n|\W", "", normalize("NFKC", words)).casefold()

    for span, words in zip(spans, quoted, strict=True):
        if words and letters(found := text[span.start : span.end]) != letters(words):
            raise DataError(
                f"the entity {words!r:.40} is marked from {span.start} to {span.end}, where the text has "
                f"{found!r:.40}. Undo the change to the text, or mark it again."
            )


def innermost(spans: Sequence[Span], skip: Skip) -> list[Span]:
    """For formats that let entities overlap, which a record's may not: the shorter one stays."""
    kept: list[Span] = []
    for span in sorted(spans, key=lambda span: span.end - span.start):
        others = (other for other in kept if (other.start, other.end) != (span.start, span.end))
        if any(other.start < span.end and span.start < other.end for other in others):
            skip("entities that overlap a shorter one")
        else:
            kept.append(span)
    return kept


def spelling_key(text: str) -> str:
    """Return the form in which a spelling is looked up among synonyms."""
    return visible_text(text).strip().lower()


def example_builder(
    file: DataFile, synonyms: Synonyms, *units: Unit
) -> Callable[[str, str, list[Span], Skip], Dialogue]:
    """Return a function from a bot builder's text, intent and spans to a dialogue, and keep the export's synonyms.

    Bot builders find listed spellings by matching, so their exports leave them unmarked. The function marks them.
    """
    file.list_entries(synonyms)
    kinds: dict[str, list[str]] = {}
    for kind, spelling in synonyms:
        kinds.setdefault(spelling, []).append(kind)
    longest = max(map(len, kinds), default=0)

    def build(text: str, intent: str, marked: list[Span], skip: Skip) -> Dialogue:
        text, marked = fitted(text, marked, *units)
        spans, words = innermost(marked, skip), [word.span() for word in _WORD_OR_CHARACTER.finditer(text)]
        for index, (start, _) in enumerate(words):
            for _, end in reversed(words[index : index + longest]):
                found = kinds.get(spelling_key(text[start:end])) if text[start].isprintable() else None
                if found and text[end - 1].isprintable() and not any(s.start < end and start < s.end for s in spans):
                    spans += [Span(kind, start, end) for kind in found]
        return example(text, intent, spans, synonyms)

    return build


def synonym_table(entries: Iterable[tuple[str, str, Iterable[str]]]) -> Synonyms:
    """From each kind of entity, with one of its values and that value's other spellings."""
    return {(kind, spelling_key(spelling)): value for kind, value, others in entries for spelling in (*others, value)}


def as_entities(text: str, spans: Iterable[Span], synonyms: Synonyms | None = None) -> list[Entity]:
    def value_of(span: Span) -> str:
        typed, table = text[span.start : span.end], synonyms or {}
        key = spelling_key(typed)
        return span.value or table.get((span.entity, key)) or table.get((ANY_KIND, key)) or typed

    def as_entity(span: Span) -> Entity:
        entity = Entity(entity=span.entity, start=span.start, end=span.end, value=value_of(span))
        return {**entity, "role": span.role} if span.role else entity

    return list(map(as_entity, spans))


def example(
    text: str, intent: str | None, spans: Iterable[Span] | None, synonyms: Synonyms | None = None, **labels: Json
) -> list[dict[str, object]]:
    """A dialogue of one labelled text. With `spans` None, it says nothing about entities."""
    if not text.strip():
        raise DataError("the text is empty. Fill it in, or remove that example.")
    entities = None if spans is None else as_entities(text, spans, synonyms)
    return [{"role": "user", "content": text, "intent": intent, "entities": entities, **labels}]
