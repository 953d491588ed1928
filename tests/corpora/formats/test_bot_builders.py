"""Each export holds the same model-written bot."""

import json
import shutil

import pytest

from tests.own_files import data_file, messages_of, records_of, spans_of
from todkit import DataError
from todkit.corpora.format_table import detect_format
from todkit.corpora.loading import read_source

TEXT = "🚣 a skiff for two"
BOAT = {"entity": "boat", "start": 4, "end": 9, "value": "rowing boat"}
MESSAGES = [
    [{"role": "user", "content": TEXT, "intent": "test boat", "entities": [BOAT]}],
    [{"role": "user", "content": "Sing", "intent": "oos", "entities": []}],
]


def luis(start=5):
    boat = {"entity": "boat", "startPos": start, "endPos": start + 4}
    order = {"entity": "order", "startPos": start, "endPos": start + 12, "children": [boat]}
    return {
        "luis_schema_version": "7.0.0",
        "closedLists": [{"name": "boat", "subLists": [{"canonicalForm": "rowing boat", "list": ["Skiff"]}]}],
        "patterns": [{"pattern": "a {boat}", "intent": "test boat"}],
        "utterances": [{"text": TEXT, "intent": "test boat", "entities": [order]}, {"text": "Sing", "intent": "None"}],
    }


def clu(offset=5):
    values = [{"listKey": "rowing boat", "synonyms": [{"language": "en", "values": ["skiff"]}]}]
    utterances = [
        {"text": TEXT, "intent": "test boat", "entities": [{"category": "boat", "offset": offset, "length": 5}]},
        {"text": "Sing", "intent": "None", "dataset": "Test"},
    ]
    return {"assets": {"entities": [{"category": "boat", "list": {"sublists": values}}], "utterances": utterances}}


def watson(start=4):
    examples = [{"text": TEXT, "mentions": [{"entity": "boat", "location": [start, start + 5]}]}]
    return {
        "intents": [{"intent": "test boat", "examples": examples}],
        "entities": [{"entity": "boat", "values": [{"value": "rowing boat", "synonyms": ["skiff"]}]}],
        "counterexamples": [{"text": "Sing"}],
    }


@pytest.mark.parametrize(
    ("format", "export"),
    [
        ("luis", luis()),
        ("luis", luis(start=4)),
        ("clu", clu()),
        ("watson", watson()),
        ("watson", {"workspace": watson(start=5)}),
    ],
)
def test_intents_spans_and_synonyms_are_read_however_an_emoji_is_counted(tmp_path, format, export):
    file = data_file(tmp_path, json.dumps(export, indent=1))
    assert (detect_format(file), messages_of(file)) == (format, MESSAGES)


@pytest.mark.parametrize("length", [4, 5.0], ids=["counted before", "counted after"])
def test_a_span_keeps_its_word_where_accents_were_taken_apart(tmp_path, length):
    entities = [{"category": "place", "offset": 3, "length": length}]
    file = data_file(tmp_path, json.dumps([{"text": "to Ko\u0308ln now", "intent": "go", "entities": entities}]))
    assert spans_of(file)[0][0][1] == {4: "Köln", 5: "Ko\u0308ln"}[length]


def test_clu_gives_splits_and_its_list_of_utterances_is_read_alone(tmp_path):
    file = data_file(tmp_path, json.dumps(clu()["assets"]["utterances"]))
    assert [record["split"] for record in records_of(file)] == [None, "test"]
    assert spans_of(file) == [[("boat", "skiff", "skiff")], []]


@pytest.mark.parametrize("export", [luis(start=30), clu(offset=30), watson(start=30), clu(offset="5")], ids=range(4))
def test_a_wrong_span_names_its_example_and_costs_only_that_one(tmp_path, export):
    with pytest.raises(DataError, match=r"item 1 of .*(outside its text|whole number)"):
        messages_of(data_file(tmp_path, json.dumps(export)))
    assert messages_of(data_file(tmp_path, json.dumps(export), skip_bad=True)) == MESSAGES[1:]


def test_a_dialogflow_agent_is_read_whole_zipped_or_by_one_file_of_phrases(tmp_path, caplog):
    parts = [
        {"text": "🚣 a"},
        {"text": " skiff ", "meta": "@kinds", "alias": "boat"},
        {"text": "for two", "meta": "@sys.ignore"},
    ]
    files = {
        "agent.json": {"language": "en"},
        "entities/kinds_entries_en.json": [{"value": "rowing boat", "synonyms": ["Skiff"]}],
        "intents/test_boat.json": {"name": "test boat"},
        "intents/test_boat_usersays_en.json": [
            {"data": parts},
            {"data": [{"text": "@kinds:boat"}], "isTemplate": True},
        ],
        "intents/z.json": {"name": "z", "fallbackIntent": True},
        "intents/z_usersays_en.json": [{"data": [{"text": "Sing"}]}],
    }
    for name, content in files.items():
        (tmp_path / "bot" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "bot" / name).write_text(json.dumps(content))
    for source in (tmp_path / "bot", shutil.make_archive(tmp_path / "packed", "zip", tmp_path / "bot")):
        assert [(record["split"], record["messages"]) for record in read_source(source)] == [
            (None, messages) for messages in MESSAGES
        ]
    assert read_source(tmp_path / "bot/intents/z_usersays_en.json")[0]["messages"] == MESSAGES[1]
    assert "left out 1 templates" in caplog.text and "found no dialogues" not in caplog.text
    (tmp_path / "bot/intents/z_usersays_en.json").write_text("// mine\n[]")
    with pytest.raises(DataError, match=r"z_usersays_en\.json, line 1.*broken JSON"):
        read_source(tmp_path / "bot")


def test_alexas_slots_take_their_types_values_in_turn(tmp_path):
    slots = [{"name": "boat", "type": "BOATS"}, {"name": "day", "type": "AMAZON.DayOfWeek"}]
    samples = ["a {boat}", "{boat} please", "on {day}", "on {friday|day}"]
    model = {
        "intents": [{"name": "Hire", "slots": slots, "samples": samples}, {"name": "AMAZON.StopIntent"}],
        "types": [{"name": "BOATS", "values": [{"name": {"value": "punt"}}, {"name": {"value": "sea kayak"}}]}],
    }
    file = data_file(tmp_path, json.dumps({"interactionModel": {"languageModel": model}}))
    assert [each["content"] for [each] in messages_of(file)] == ["a punt", "sea kayak please", "on friday"]
    assert list(file.findings.counts.values()) == [1]
    assert spans_of(file) == [
        [(name, text, text)]
        for name, text in zip(("boat", "boat", "day"), ("punt", "sea kayak", "friday"), strict=True)
    ]


def test_an_alexa_intent_that_loses_every_sample_is_named(tmp_path, caplog):
    dated = {"name": "Move", "slots": [{"name": "day", "type": "AMAZON.DayOfWeek"}], "samples": ["move it to {day}"]}
    intents = [dated, {"name": "Hire", "samples": ["a punt"]}]
    assert len(messages_of(data_file(tmp_path, json.dumps({"languageModel": {"intents": intents}})))) == 1
    assert "no example of Move" in caplog.text and "Hire" not in caplog.text


@pytest.mark.parametrize(("name", "texts"), [("tag", "patterns"), ("intent", "text"), ("intent", "examples")])
def test_intents_json_gives_its_patterns_and_counts_its_responses(tmp_path, name, texts):
    intents = [{name: "none", texts: [], "responses": ["Eh?"]}, {name: "greet", texts: ["Hi"], "responses": ["Hello"]}]
    file = data_file(tmp_path, json.dumps({"intents": [*intents, {name: "fallback", texts: [""]}]}))
    assert messages_of(file) == [[{"role": "user", "content": "Hi", "intent": "greet"}]]
    assert file.findings.counts == {"canned responses": 2}
