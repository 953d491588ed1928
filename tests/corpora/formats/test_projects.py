"""A bot's examples are read with what the rest of its project says."""

import json
import shutil

import pytest

from tests.own_files import data_file, spans_of
from todkit import load_dialogues
from todkit.corpora.loading import read_source, read_synonyms

TALK = "nlu:\n- intent: greet\n  examples: |\n    - hello\n"
ENTITY = {"entity": "vehicle", "start": 2, "end": 6}
MARKED = {
    "book.yml": 'nlu:\n- intent: book\n  examples: |\n    - a [cab\u200e]("vehicle")\n',
    "book.md": "## intent:book\n- a [cab\u200e](vehicle)\n",
    "book.json": json.dumps({"rasa_nlu_data": {"common_examples": [{"text": "a cab\u200e", "entities": [ENTITY]}]}}),
}


@pytest.fixture(params=MARKED)
def data(tmp_path, request):
    (folder := tmp_path / "bot/data").mkdir(parents=True)
    data_file(folder, MARKED[request.param], request.param)
    data_file(folder, TALK, "talk.yml")
    data_file(folder, "nlu:\n- synonym: taxi\u2069\n  examples: |\n    - \u200fcab\n", "words.yml")
    return folder


def test_a_rasa_project_is_judged_whole(data, tmp_path):
    for source in (data, data / "*", shutil.make_archive(tmp_path / "packed", "zip", data)):
        assert [record["messages"][0]["entities"] for record in read_source(source)] == [
            [ENTITY | {"value": "taxi"}],
            [],
        ]
    assert read_synonyms(data) == {"*": {"cab": "taxi"}}


def test_one_file_of_a_bot_is_read_with_the_others(data):
    assert "entities" not in load_dialogues(data / "talk.yml")[0]["messages"][0]
    data_file(data.parent, "intents: [greet]\n", "domain.yml")
    assert load_dialogues(data / "talk.yml")[0]["messages"][0]["entities"] == []


def test_the_tests_of_a_project_are_its_test_split(data):
    (data.parent / "tests").mkdir()
    data_file(data.parent / "tests", TALK, "nlu.yml")
    assert [record["split"] for record in read_source(data.parent)] == [None, None, "test"]
    assert load_dialogues([data, data.parent / "tests"])["split"] == [None, None, "test"]


TEXTS = ["A Big Apple cab, not a cabin", "去北京吧"]
VALUES = {"city": {"New York": ["big apple", "apple"], "Beijing": ["北京"]}, "vehicle": {"cab": []}}
LUIS = {
    "luis_schema_version": "7.0.0",
    "closedLists": [
        {"name": kind, "subLists": [{"canonicalForm": value, "list": others} for value, others in values.items()]}
        for kind, values in VALUES.items()
    ],
    "utterances": [{"text": text, "intent": "go", "entities": []} for text in TEXTS],
}
WATSON = {
    "entities": [
        {"entity": kind, "values": [{"value": value, "synonyms": others} for value, others in values.items()]}
        for kind, values in VALUES.items()
    ],
    "intents": [{"intent": "go", "examples": [{"text": text} for text in TEXTS]}],
}


@pytest.mark.parametrize("export", [LUIS, WATSON], ids=["luis", "watson"])
def test_listed_values_are_entities_where_an_example_leaves_them_unmarked(tmp_path, export):
    assert spans_of(data_file(tmp_path, json.dumps(export))) == [
        [("city", "Big Apple", "New York"), ("vehicle", "cab", "cab")],
        [("city", "北京", "Beijing")],
    ]


def test_a_project_that_has_changed_is_judged_again(data):
    assert next(iter(read_source(data)))["messages"][0]["entities"][0]["value"] == "taxi"
    data_file(data, "nlu:\n- synonym: car\n  examples: |\n    - cab\n", "words.yml")
    assert next(iter(read_source(data)))["messages"][0]["entities"][0]["value"] == "car"
