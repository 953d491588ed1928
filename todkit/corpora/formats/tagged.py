"""Texts whose words carry BIO tags: CoNLL files, and folders of `seq.in`, `seq.out` and `label`."""

import re
from collections.abc import Iterable, Sequence
from functools import partial
from itertools import zip_longest

from ...dialogue import Dialogue
from ...errors import DataError
from ..io.files import DataFile, Drafts
from ..io.neighbours import neighbour
from ..options import UnlabelledTexts
from .spans import Span, example

# B begins an entity and I goes on with it. Other schemes add E or L for its last word, and S or U for its only one.
_TAG = re.compile(r"O|[BIELSU]-\S+")
_COMMENT = re.compile(r"# ?(id|sent_id|text|intent) ?[=:](.*)")
_BIO_FILE = re.compile(r"(seq\.in|seq\.out|label|(?:intent|slot)_label\.txt)(\.(gz|xz|bz2))?")


def _spans(text: str, words: Sequence[str], tags: Sequence[str]) -> list[Span]:
    if len(words) != len(tags):
        raise DataError(f"the text has {len(words)} words, but {len(tags)} tags. Give each word one tag.")
    spans: list[Span] = []
    end, unfinished = 0, None
    for word, tag in zip(words, tags, strict=True):
        if not _TAG.fullmatch(tag):
            raise DataError(f"{tag!r} is not a tag such as O, B-city or I-city. Mend or remove that text.")
        if (start := text.find(word, end)) < 0:
            raise DataError(f"the word {word!r} is not in its text, {text!r:.60}. Mend or remove that text.")
        end, kind, name = start + len(word), tag[0], tag[2:]
        if kind in "IEL" and name == unfinished:
            spans[-1] = spans[-1]._replace(end=end)
        elif kind != "O":
            spans.append(Span(name, start, end))
        unfinished = name if kind in "BI" else None
    return spans


def _comments(lines: Iterable[str]) -> dict[str, str]:
    return {match[1]: match[2].strip() for line in lines if (match := _COMMENT.fullmatch(line))}


def _cells(line: str) -> list[str]:
    return [cell.strip() for cell in line.rstrip().split("\t" if "\t" in line.rstrip() else None)]


def _is_tagged(line: str) -> bool:
    return len(cells := _cells(line)) > 1 and bool(_TAG.fullmatch(cells[-1]))


def _is_word(line: str) -> bool:
    """A word may open with "#" too, and a comment may end in what looks like a tag."""
    if line.startswith("#"):
        return _is_tagged(line) and not _COMMENT.match(line) and (len(_cells(line)) == 2 or line[1] != " ")
    return not line.startswith("-DOCSTART-")


def is_xsid(file: DataFile) -> bool:
    return {"text", "intent"} <= _comments(file.head).keys() and any(map(_is_tagged, filter(_is_word, file.head)))


def is_conll(file: DataFile) -> bool:
    words = list(filter(_is_word, file.filled_head))
    return len(words) > 1 and sum(map(_is_tagged, words)) >= 0.9 * len(words)


def read_conll(file: DataFile, needs: Sequence[str] = ()) -> Drafts:
    """A word a line with its tag last, and blank lines between texts. Comments may give the text and its intent."""
    for lines in file.blocks():
        if (given := _comments(lines.values())) or any(map(_is_word, lines.values())):
            yield f"line {min(lines)}", partial(_conll, file, lines, given, needs)


def read_xsid(file: DataFile) -> Drafts:
    return read_conll(file, needs=("text", "intent"))


def _conll(file: DataFile, lines: dict[int, str], given: dict[str, str], needs: Sequence[str]) -> Dialogue:
    if not all(map(given.get, needs)):
        raise DataError('a text needs the lines "# text = ..." and "# intent = ...". Mend or remove it.')
    rows = [_cells(line) for line in lines.values() if _is_word(line)]
    is_numbered = all(len(row) > 2 and row[0].isdecimal() for row in rows)
    words = [row[is_numbered] for row in rows]
    text = given.get("text") or " ".join(words)
    try:
        spans = _spans(text, words, [row[-1] for row in rows]) if rows else None
    except DataError:
        if not needs:
            raise
        spans = None  # the text and its intent are of use without them
        file.skip("texts' tags that do not fit the text", f"line {min(lines)}")
    return {"id": given.get("id", given.get("sent_id")), "messages": example(text, given.get("intent") or None, spans)}


def is_bio(file: DataFile) -> bool:
    if not _BIO_FILE.fullmatch(file.path.name):
        return False
    return any(file.path.parent.glob("*/seq.in*" if "_" in file.path.name else "seq.in*"))


def read_bio(file: DataFile) -> Drafts:
    """Line n of `seq.in` is a text, line n of `seq.out` its tags, and line n of `label` its intent."""
    if not file.path.name.startswith("seq.in"):  # the others are read with it
        return
    paths = {name: path for name in ("seq.out", "label") if (path := neighbour([file.path.parent], name))}
    if not paths:
        raise UnlabelledTexts(f"{file.path} has no labels. Put seq.out or label beside it, or give --format texts.")
    columns = {"text": list(file.lines())} | {name: list(file.other(path).lines()) for name, path in paths.items()}
    # One missing line would shift every label after it.
    counts = {name: sum(bool(line.strip()) for line in lines) for name, lines in columns.items()}
    for name in paths:
        if counts[name] != counts["text"] and len(columns[name]) != len(columns["text"]):
            raise DataError(f"{file.path} has {counts['text']} texts, but {name} has {counts[name]}. Give each a line.")
    for number, lines in enumerate(zip_longest(*columns.values(), fillvalue=""), 1):
        if any(row := [line.strip() for line in lines]):
            yield f"line {number}", partial(_bio, dict(zip(columns, row, strict=True)))


def _bio(row: dict[str, str]) -> Dialogue:
    if empty := [name for name, line in row.items() if not line]:
        raise DataError(f"the line of {empty[0].replace('text', 'seq.in')} is empty. Fill it in, or remove that text.")
    words = re.split("[ \t]+", row["text"])
    return example(
        row["text"], row.get("label"), _spans(row["text"], words, row["seq.out"].split()) if "seq.out" in row else None
    )
