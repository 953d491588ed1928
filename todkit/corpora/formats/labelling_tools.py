"""The exports of labelling tools: Label Studio, Doccano, Prodigy, and spaCy's training data."""

from collections.abc import Iterable, Sequence
from functools import partial

from ...dialogue import Dialogue, Json
from ...errors import DataError
from ..io.files import DataFile, Drafts
from ..io.nodes import Node, WrongShape
from .items import Item
from .spans import Span, as_given, example, fitted, from_utf16, innermost

LABEL_STUDIO = ("data annotations/[]/result", "data completions/[]/result", "label/[]/labels label/[]/start")
PRODIGY = ("text _input_hash", "text _task_hash", "text answer spans/[]/label")
_DOCCANO_KEYS = ("cats", "label", "labels", "entities")
_INTENT_CONTROLS = ("intent", "intents", "label", "category")


def _example(item: Item, text: str, intents: Sequence[str], spans: Iterable[Span] | None) -> Dialogue:
    """These tools run in a browser, and some versions count an emoji twice."""
    if spans is not None:
        text, spans = fitted(text, list(spans), as_given, from_utf16)
        spans = innermost(spans, item.skip)
    if intents[1:]:
        return example(text, None, spans, intents=intents)
    return example(text, intents[0] if intents else None, spans)


def _span(mark: Node) -> Span:
    """From `[start, end, label]`, or an object that names the three."""
    if isinstance(mark.value, list):
        if len(parts := list(mark)) < 3:
            raise WrongShape(f"a span must be a start, an end and a label, not {mark.value!r:.40}")
        return Span(parts[2].text, parts[0].integer, parts[1].integer)
    end = "_offset" * ("start_offset" in mark.fields)
    return Span(mark["label"].text, mark[f"start{end}"].integer, mark[f"end{end}"].integer)


def _is_span(value: Json) -> bool:
    is_triple = isinstance(value, list) and list(map(type, value)) == [int, int, str]
    return is_triple or (isinstance(value, dict) and "start_offset" in value)


def _doccano_marks(row: Json) -> list[Json]:
    lists = (row.get(key) for key in _DOCCANO_KEYS) if isinstance(row, dict) else ()
    return [mark for own in lists if isinstance(own, list) for mark in own]


def is_doccano(file: DataFile) -> bool:
    """A table has one label in a cell, and Doccano has a list."""
    rows = [
        row for row in file.first_values if isinstance(row, dict) and isinstance(row.get("text", row.get("data")), str)
    ]
    if any("intent" in row or isinstance(row.get("label"), str | int) for row in rows) or file.options.columns:
        return False
    names = (row.get(key) for row in rows if "id" in row for key in ("cats", "label"))
    has_classes = any(isinstance(own, list) and own and isinstance(own[0], str) for own in names)
    return has_classes or any(_is_span(mark) for row in rows for mark in _doccano_marks(row))


def read_doccano(file: DataFile) -> Drafts:
    def convert(item: Item) -> Dialogue:
        marks, text = _doccano_marks(item.value), item["text" if "text" in item.fields else "data"].text
        spans = [_span(Node(mark)) for mark in marks if not isinstance(mark, str)]
        return _example(item, text, [mark for mark in marks if isinstance(mark, str)], spans if is_marked else None)

    is_marked = any(not isinstance(mark, str) for _, row in file.values() for mark in _doccano_marks(row))
    return ((place, partial(convert, Item(row, file, place))) for place, row in file.values())


def read_prodigy(file: DataFile) -> Drafts:
    def convert(item: Item) -> Dialogue:
        view = item.get("_view_id", "").text
        is_marked = "spans" in item.fields or view in ("ner_manual", "spans_manual")
        spans = map(_span, item.get("spans", [])) if is_marked and view != "classification" else None
        intents = item.get("accept", []).texts() or ([item["label"].text] if item.get("label") else [])
        return _example(item, item["text"].text, intents, spans)

    for place, row in file.values():
        if isinstance(row, dict) and row.get("answer") != "accept":
            file.skip("texts whose label was not accepted", place)
        elif isinstance(row, dict) and row.get("_view_id") == "ner":
            file.skip("texts in which only one span was checked", place)
        else:
            yield place, partial(convert, Item(row, file, place))


def _spacy_rows(file: DataFile) -> list[tuple[str, Json]]:
    if file.has("classes annotations/[]"):  # as the spaCy NER Annotator saves them
        return [(f"item {n}", row.value) for n, row in enumerate(Node(file.document)["annotations"], 1) if row]
    return list(file.values())


def is_spacy(file: DataFile) -> bool:
    pairs = (row for row in file.first_values if isinstance(row, list) and list(map(type, row)) == [str, dict])
    has_pairs = any(Node(row[1]).fields.keys() & {"entities", "cats"} for row in pairs)
    return has_pairs or file.has("classes annotations/[]/[]/entities", "text ents/[]/label")


def read_spacy(file: DataFile) -> Drafts:
    """Pairs of a text and its annotations, or the objects of `Doc.to_json`."""

    def convert(item: Item) -> Dialogue:
        if isinstance(item.value, list) and len(item.value) != 2:
            raise WrongShape("it must be a text and its annotations")
        text, labels = item if isinstance(item.value, list) else (item["text"], item)
        key = next((key for key in ("entities", "ents") if key in labels.fields), None)
        intents = [name for name, share in labels.get("cats", {}).items() if share.value == 1]
        return _example(item, text.text, intents, map(_span, labels[key]) if key else None)

    return ((place, partial(convert, Item(row, file, place))) for place, row in _spacy_rows(file))


def _results(task: Node) -> list[Node] | None:
    """Return the regions and choices of a task's ground truth, or else of its last annotation, if it has one."""
    if "data" not in task.fields:  # JSON-MIN, which has each control's values under its name
        chosen = ((name, task[name].value) for name in _INTENT_CONTROLS if isinstance(task.get(name).value, str | dict))
        choices = [
            {"from_name": name, "value": own if isinstance(own, dict) else {"choices": [own]}} for name, own in chosen
        ]
        regions = task.get("label").value
        return list(Node([*choices, *({"value": each} for each in (regions if isinstance(regions, list) else ()))]))
    done = [
        each for each in task.get("annotations", task.get("completions", []).value) if not each.get("was_cancelled")
    ]
    return list(max(reversed(done), key=lambda each: bool(each.get("ground_truth")))["result"]) if done else None


def read_label_studio(file: DataFile) -> Drafts:
    def convert(item: Item, results: list[Node]) -> Dialogue:
        data, values = item.get("data", item.value), [each.get("value", {}) for each in results]
        texts = {key: own.text for key, own in data.items() if isinstance(own.value, str)}
        if (key := file.columns.get("text") or ("text" if len(texts) != 1 else min(texts))) not in texts:
            raise DataError(f"the task has no field {key!r}. Name the one with its text: --columns text=NAME.")
        choices = {
            each.get("from_name", "").text: own["choices"]
            for each, own in zip(results, values, strict=True)
            if own.get("choices")
        }
        named = [
            name for name in choices if name.lower() in (file.columns.get("intent", "").lower(), *_INTENT_CONTROLS)
        ]
        if not named and len(controls) > 1 and choices:
            raise DataError(
                f"the tasks have the choices {', '.join(sorted(controls))}. Name one: --columns intent=NAME."
            )
        intents = [
            text for name in (named or list(choices) * (len(controls) == 1))[:1] for text in choices[name].texts()
        ]
        regions = (own for own in values if own.get("labels") and "start" in own.fields)
        spans = [
            Span(name, own["start"].integer, own["end"].integer) for own in regions for name in own["labels"].texts()
        ]
        return _example(item, texts[key], intents, spans if is_marked else None)

    tasks = [(place, item := Item(task, file, place), _results(item)) for place, task in file.values()]
    every = [(each.get("from_name", "").text, each.get("value", {})) for *_, own in tasks for each in own or ()]
    controls, is_marked = (
        {name for name, own in every if own.get("choices")},
        any(own.get("labels") for _, own in every),
    )
    for place, item, results in tasks:
        if results is None:
            file.skip("tasks that nobody has labelled", place)
        else:
            yield place, partial(convert, item, results)
