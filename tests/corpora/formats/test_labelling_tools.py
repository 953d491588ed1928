"""Each export holds the same model-written text."""

import json

import pytest

from tests.own_files import as_json_lines, data_file, messages_of, records_of
from todkit import DataError
from todkit.corpora.format_table import detect_format
from todkit.corpora.loading import read_source

TEXT = "🚣 a skiff for two"
TURN = {"role": "user", "content": TEXT, "intent": "hire"}
MARKED = {**TURN, "entities": [{"entity": "boat", "start": 4, "end": 9, "value": "skiff"}]}
REGION = {"start": 5, "end": 10, "text": "skiff", "labels": ["boat"]}
SPAN = {"start": 4, "end": 9, "label": "boat"}
PRODIGY = {"text": TEXT, "_input_hash": 1, "answer": "accept"}


def task(*results, text=TEXT, **choices):
    chosen = [{"from_name": name, "value": {"choices": [own]}} for name, own in choices.items()]
    return {"data": {"body": text}, "annotations": [{"result": [*chosen, *results]}]}


def export(folder, *rows, **options):
    return data_file(folder, json.dumps(rows, indent=1), **options)


@pytest.mark.parametrize(
    ("format", "row"),
    [
        ("label-studio", task({"value": REGION}, topic="hire")),
        ("label-studio", task({"value": REGION}, {"from_name": "t", "value": {"taxonomy": [["boats", "hire"]]}})),
        ("label-studio", {"text": TEXT, "annotation_id": 1, "ner": [REGION], "intent": "hire"}),
        ("doccano", {"id": 1, "text": TEXT, "cats": ["hire"], "entities": [[4, 9, "boat"]]}),
        (
            "doccano",
            {"data": TEXT, "label": ["hire"], "entities": [{"label": "boat", "start_offset": 4, "end_offset": 9}]},
        ),
        ("prodigy", {**PRODIGY, "label": "hire", "spans": [SPAN], "answer": "Accept "}),
        ("prodigy", {**PRODIGY, "options": [{"id": 0, "text": "hire"}], "accept": [0], "spans": [SPAN]}),
        ("spacy", [TEXT, {"entities": [[4, 9, "boat"]], "cats": {"hire": 1.0, "stop": 0.0}}]),
        ("spacy", {"text": TEXT, "ents": [SPAN], "cats": {"hire": True}}),
        ("massive", {"intent": "hire", "annot_utt": "🚣 a [boat : skiff] for two"}),
        ("massive", {"intent": 7, "intent_str": "hire", "annot_utt": "🚣 a [boat : skiff] for two"}),
        ("massive", {"intent": "hire", "sentence_annotation": "🚣 a [boat : skiff] for two"}),
    ],
)
def test_the_intent_and_the_entities_are_read(tmp_path, format, row):
    file = export(tmp_path, row)
    assert (detect_format(file), messages_of(file)) == (format, [[MARKED]])


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        (
            task({"value": REGION}, text="Hire a skiff now"),
            "'skiff' is marked from 5 to 10, where the text has 'a ski'",
        ),
        (task(topic="hire", mood="calm"), "choices are mood, topic. Name the intent's: --columns intent=NAME"),
        ({**PRODIGY, "answer": "yes"}, "'answer' must be accept, reject or ignore, not 'yes'"),
        ([TEXT, {"cats": {"hire": 0.9}}], "each of 'cats' must be 0 or 1"),
        ({"text": TEXT, "annotations": [{"label": 2, "start_offset": 4, "end_offset": 9}]}, "'label' must be a string"),
        ({"intent": None, "annot_utt": TEXT}, "'intent' must be a string, not None"),
    ],
)
def test_what_would_be_misread_is_refused(tmp_path, row, cause):
    with pytest.raises(DataError, match=cause):
        messages_of(export(tmp_path, row))


def test_the_named_control_outranks_a_usual_one_and_must_exist(tmp_path):
    rows = task(label="calm", topic="hire"), task(label="calm")
    file = export(tmp_path, *rows, columns={"intent": "topic"})
    assert messages_of(file) == [[TURN], [{"role": "user", "content": TEXT}]]
    assert file.findings.counts == {"annotations that are neither the intent nor an entity": 2}
    with pytest.raises(DataError, match="choices are label, topic"):
        messages_of(export(tmp_path, *rows, columns={"intent": "topik"}))


def test_the_ground_truth_is_read_and_the_rest_is_counted(tmp_path):
    truth, other = (
        {**task(intent=name)["annotations"][0], "ground_truth": name == "hire"} for name in ("hire", "stop")
    )
    file = export(tmp_path, {**task(), "annotations": [truth, other]}, {**task(), "annotations": []})
    assert messages_of(file) == [[TURN]]
    assert file.findings.counts == {"further annotations of a task": 1, "tasks that nobody has labelled": 1}


def test_several_classes_and_a_split_are_kept(tmp_path):
    file = export(tmp_path, {"text": TEXT, "label": ["hire", "ask"], "split": "dev", "relations": [{"id": 1}]})
    [record] = records_of(file)
    assert (record["split"], record["messages"][0]["intents"]) == ("dev", ["hire", "ask"])
    assert file.findings.counts == {"relations between entities": 1}


def test_an_export_with_nothing_accepted_says_so(tmp_path):
    (tmp_path / "a.jsonl").write_bytes(as_json_lines([{**PRODIGY, "label": "hire", "answer": "reject"}] * 2))
    with pytest.raises(DataError, match="none of its texts has an accepted annotation"):
        read_source(tmp_path / "a.jsonl")


@pytest.mark.parametrize(
    "row", [{**PRODIGY, "intent": "hire"}, {"text": TEXT, "category": "hire", "entities": [[4, 9, "boat"]]}]
)
def test_a_table_with_a_tools_keys_stays_a_table(tmp_path, row):
    assert detect_format(export(tmp_path, row)) == "intent-table"
