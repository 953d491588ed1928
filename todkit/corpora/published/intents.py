"""Readers of the corpora of single labelled texts."""

import csv
import re
from collections.abc import Mapping
from functools import partial
from itertools import accumulate, groupby

from ...dialogue import Dialogue, Json, Skip
from ...errors import DataError
from ..formats.items import Item, entries
from ..formats.spans import Mark, Span, as_entities, example, innermost, parse_markup
from ..io.files import DataFile, Drafts
from ..records import SPLIT_NAMES

_SLOT_MARKUP = re.compile(r"\[([^\[\]:]+?) ?: ?([^\[\]]+)\]")


def is_clinc150(file: DataFile) -> bool:
    # Pairs of strings could be anything, such as questions and answers. The out-of-scope rows give the corpus away.
    return any(
        isinstance(row, list) and row[1:] == ["oos"]
        for splits in file.first_values
        for key, rows in (splits.items() if isinstance(splits, dict) else ())
        if key.removeprefix("oos_") in SPLIT_NAMES and isinstance(rows, list)
        for row in rows
    )


def read_clinc150(file: DataFile) -> Drafts:
    """CLINC150: one JSON object that maps splits to rows of a text and its intent."""
    for key, rows in entries(file, layout := "CLINC150 is one JSON object that maps splits to lists of rows"):
        if not isinstance(rows.value, list):
            raise DataError(f"{file.path}, {key}: {layout}.")
        for number, row in enumerate(rows.value, 1):
            yield f"row {number} of {key}", partial(_clinc150, key.removeprefix("oos_"), row)


def _clinc150(split: str, row: Json) -> Dialogue:
    if not (isinstance(row, list) and len(row) == 2 and all(isinstance(cell, str) for cell in row)):
        raise DataError('expected a text and its intent, as in ["wake me at six", "alarm"]. Mend or remove it.')
    return {"split": split, "messages": [{"role": "user", "content": row[0], "intent": row[1]}]}


def nlupp(row: Item) -> Dialogue:
    """NLU++: texts with any number of intents, and the spans of their slots."""
    spans = [Span(slot, *each["span"].range()) for slot, each in row.get("slots", {}).items()]
    return example(row["text"].text, None, innermost(spans, row.skip), intents=row.get("intents", []).texts())


def is_multidogo(file: DataFile) -> bool:
    return any(line.split("\t")[-3:] == ["utterance", "slot-labels", "intent"] for line in file.head[:1])


def read_multidogo(file: DataFile) -> Drafts:
    """MultiDoGO: customers' turns, with a slot for each word. The agent's are absent, so each turn stands alone."""
    rows = csv.DictReader((f"{line}\n" for line in file.lines()), delimiter="\t", restval="")
    for row in rows:
        skip = partial(file.skip, place=(place := f"line {rows.line_num}"))
        if row["utterance"].strip():
            yield place, partial(_multidogo, row, skip)
        else:
            skip("messages without text")


def _multidogo(row: Mapping[str, str], skip: Skip) -> Dialogue:
    words, slots = row["utterance"].split(), row["slot-labels"].split()
    if len(words) != len(slots):
        skip("texts' tags that do not fit the text")
        return example(" ".join(words), row["intent"], None)
    starts = [0, *accumulate(len(word) + 1 for word in words)]
    runs = [(slot, list(own)) for slot, own in groupby(range(len(slots)), slots.__getitem__) if slot != "O"]
    return example(
        " ".join(words), row["intent"], [Span(slot, starts[at[0]], starts[at[-1] + 1] - 1) for slot, at in runs]
    )


def restaurants8k(row: Item) -> Dialogue:
    """RESTAURANTS-8k: texts with the spans of five slots, and the slots that the agent had just asked for."""
    # The files leave out whatever is empty or zero.
    text, ranges = row["userInput"]["text"].text, ((each["slot"], each["valueSpan"]) for each in row.get("labels", []))
    spans = [Span(slot.text, at.get("startIndex", 0).integer, at["endIndex"].integer) for slot, at in ranges]
    entities = as_entities(text, innermost(spans, row.skip))
    requested = row.get("context", {}).get("requestedSlots", []).texts()
    return [{"role": "user", "content": text, "entities": entities, "requested_slots": requested or None}]


def massive(item: Item) -> Dialogue:
    """MASSIVE and SLURP, which mark an entity as `[day : friday]`."""
    marked = item["sentence_annotation" if "sentence_annotation" in item.fields else "annot_utt"].text
    text, spans = parse_markup(marked, _SLOT_MARKUP, lambda kind, words: (words, [Mark(kind)]))
    intent = item.get("intent_str") or item["intent"]  # copies on Hugging Face number the intents
    name = str(intent.value) if isinstance(intent.value, int) else intent.text
    return {"split": item.get("partition").value, "messages": example(text, name, spans)}
