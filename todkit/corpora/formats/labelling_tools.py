"""The exports of labelling tools: Label Studio, Doccano, Prodigy, and spaCy's training data."""

from collections.abc import Sequence
from functools import partial

from ...dialogue import Dialogue, Json
from ...errors import DataError
from ..io.columns import is_among
from ..io.files import DataFile, Drafts
from ..io.nodes import Node, WrongShape
from .items import Item
from .spans import Span, as_given, check_words, example, fitted, from_utf16, innermost

_MIN = ("label/[]/labels label/[]/start", "annotation_id */[]/labels", "annotation_id */choices")
LABEL_STUDIO = ("data annotations/[]/result", "data completions/[]/result", "data annotations predictions", *_MIN)
_DOCCANO_KEYS = ("cats", "label", "labels", "entities", "annotations")
_INTENT_CONTROLS = ("intent", "intents", "label", "category")
_TABLE_KEYS = ["intents category class intent_name intent_label label_text label_name role speaker sender"]


def _example(item: Item, text: str, intents: Sequence[str], marks: Sequence[Node] | None) -> Dialogue:
    """These tools run in a browser, and some versions count an emoji twice."""
    spans, fields = None, item.value if isinstance(item.value, dict) else {}
    if marks is not None:
        text, spans = fitted(text, list(map(_span, marks)), as_given, from_utf16)
        check_words(text, spans, [own.get("text", "").text if isinstance(own.value, dict) else "" for own in marks])
        spans = innermost(spans, item.skip)
    if fields.get("relations"):
        item.skip("relations between entities")
    intent, several = (None, list[Json](intents)) if intents[1:] else (next(iter(intents), None), None)
    return {"split": fields.get("split"), "messages": example(text, intent, spans, intents=several)}


def _text_rows(file: DataFile) -> list[dict[str, Json]]:
    """The first rows that have a text. None if the user or an `intent` key says that the file is a table."""
    rows = [row for row in file.first_values if isinstance(row, dict)]
    if file.options.columns or any("intent" in row for row in rows):
        return []
    return [row for row in rows if isinstance(row.get("text", row.get("data")), str)]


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
    rows = _text_rows(file)
    keys = {key for row in rows for key in row}
    if any(isinstance(row.get("label"), str | int) for row in rows):
        return False
    if not keys & {"cats", "label"} and any(is_among(key, _TABLE_KEYS) for key in keys):
        return False
    lists = (row.get(key) for row in rows for key in ("cats", "label", "labels" if "doc_id" in row else "label"))
    has_classes = any(isinstance(own, list) and all(isinstance(name, str) for name in own) for own in lists)
    has_spans = any(_is_span(mark) for row in rows for mark in _doccano_marks(row))
    return has_spans or (has_classes and "tokens" not in keys)


def read_doccano(file: DataFile) -> Drafts:
    def convert(item: Item) -> Dialogue:
        marks, text = (
            _doccano_marks(item.value),
            item["data" if item.fields.keys() & {"text", "data"} == {"data"} else "text"].text,
        )
        spans = [Node(mark) for mark in marks if not isinstance(mark, str)]
        return _example(item, text, [mark for mark in marks if isinstance(mark, str)], spans if is_marked else None)

    is_marked = any(not isinstance(mark, str) for _, row in file.values() for mark in _doccano_marks(row))
    return ((place, partial(convert, Item(row, file, place))) for place, row in file.values())


def _verdict(row: Json) -> str:
    return str(row.get("answer") or "").strip().lower() if isinstance(row, dict) else "accept"


def is_prodigy(file: DataFile) -> bool:
    return any(
        row.keys() & {"_input_hash", "_task_hash"} or ("spans" in row and _verdict(row) == "accept")
        for row in _text_rows(file)
    )


def read_prodigy(file: DataFile) -> Drafts:
    def convert(item: Item) -> Dialogue:
        if _verdict(item.value) != "accept":
            raise WrongShape(f"'answer' must be accept, reject or ignore, not {item['answer'].value!r:.40}")
        view = item.get("_view_id", "").text
        is_marked = "spans" in item.fields or view in ("ner_manual", "spans_manual")
        spans = list(item.get("spans", [])) if is_marked and view != "classification" else None
        names = {str(each.get("id").value): each.get("text") for each in item.get("options", [])}
        chosen = [names.get(str(own.value), own) if type(own.value) is int else own for own in item.get("accept", [])]
        return _example(item, item["text"].text, [own.text for own in chosen or [item.get("label")] if own], spans)

    for place, row in file.values():
        if _verdict(row) in ("reject", "ignore", ""):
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
        shares = labels.get("cats", {}).items()
        if any(share.value not in (0, 1) for _, share in shares):
            raise WrongShape("each of 'cats' must be 0 or 1, and not a model's score")
        intents = [name for name, share in shares if share]
        return _example(item, text.text, intents, list(labels[key]) if key else None)

    return ((place, partial(convert, Item(row, file, place))) for place, row in _spacy_rows(file))


def _flat_results(task: Node, intent: str | None) -> list[Node]:
    """JSON-MIN has each control's values under its name, and a lone choice as a string."""
    results: list[Json] = []
    for name, own in task.fields.items():
        if isinstance(own, str) and own and (name == intent or name.lower() in _INTENT_CONTROLS):
            own = {"choices": [own]}
        values = own if isinstance(own, list) else [own]
        results += ({"from_name": name, "value": each} for each in values if isinstance(each, dict))
    return list(Node(results))


def _results(task: Item, intent: str | None) -> list[Node] | None:
    """Return the regions and choices of a task's ground truth, or else of its last annotation, if it has one."""
    if not isinstance(task.get("data").value, dict):
        return _flat_results(task, intent)
    annotations = task.get("annotations", task.get("completions", []).value)
    done = [each for each in annotations if not each.get("was_cancelled")]
    for _ in done[1:]:
        task.skip("further annotations of a task")
    return list(max(reversed(done), key=lambda each: bool(each.get("ground_truth")))["result"]) if done else None


def _choices(result: Node) -> list[str]:
    """What was chosen for the whole text. Of a path through a taxonomy, that is its end."""
    if "start" in (value := result.get("value", {})).fields:
        return []
    return value.get("choices", []).texts() + [name for path in value.get("taxonomy", []) for name in path.texts()[-1:]]


def _regions(result: Node) -> list[Node]:
    value = result.get("value", {})
    return [Node({**value.fields, "label": name}) for name in value.get("labels", []).texts()]


def _intent_control(file: DataFile, results: list[Node]) -> str | None:
    controls = {(name := each.get("from_name", "").text).lower(): name for each in results if _choices(each)}
    given = file.columns.get("intent")
    usual = _INTENT_CONTROLS if controls.keys() & _INTENT_CONTROLS or len(controls) > 1 else controls
    found = next((controls[name] for name in ([given.lower()] if given else usual) if name in controls), None)
    if found is None and (given or controls):
        listed = ", ".join(sorted(controls.values())) or "none"
        raise DataError(f"{file.path}: the tasks' choices are {listed}. Name the intent's: --columns intent=NAME.")
    return found


def read_label_studio(file: DataFile) -> Drafts:
    def convert(item: Item, results: list[Node]) -> Dialogue:
        data = item["data"] if isinstance(item.get("data").value, dict) else item
        texts = {key: own.text for key, own in data.items() if isinstance(own.value, str)}
        if (key := file.columns.get("text") or ("text" if len(texts) != 1 else min(texts))) not in texts:
            raise DataError(f"the task has no text in {key!r}. If another field has it, give --columns text=NAME.")
        intents, marks = [], []
        for each in results:
            chosen, regions = _choices(each) * (each.get("from_name", "").text == control), _regions(each)
            intents += chosen
            marks += regions
            if not (chosen or regions):
                item.skip("annotations that are neither the intent nor an entity")
        return _example(item, texts[key], intents, marks if is_marked else None)

    items = [(place, Item(task, file, place)) for place, task in file.values()]
    tasks = [(place, item, _results(item, file.columns.get("intent"))) for place, item in items]
    every = [each for *_, results in tasks for each in results or ()]
    control, is_marked = _intent_control(file, every), any(map(_regions, every))
    for place, item, results in tasks:
        if results is None:
            file.skip("tasks that nobody has labelled", place)
        else:
            yield place, partial(convert, item, results)
