import gzip
import json

import pytest

import todkit
from tests.tasks import HOTEL, SCHEMA

SERVICE = {
    "service_name": "Hotels_1",
    "slots": [
        {"name": "city", "description": "Where", "is_categorical": False, "possible_values": ["Leeds"]},
        {"name": "stars", "description": "Rating", "is_categorical": True, "possible_values": ["3", "4"]},
        {"name": "phone", "description": "A result", "is_categorical": False, "possible_values": []},
    ],
    "intents": [{"name": "Find", "required_slots": ["city"], "optional_slots": {"stars": "dontcare"}}],
}


@pytest.fixture
def write(tmp_path):
    def save(value, name="schema.json"):
        (tmp_path / name).write_text(json.dumps(value), encoding="utf-8-sig")
        return tmp_path / name

    return save


def test_sgds_layout_and_ours_join(write, tmp_path):
    (tmp_path / "sgd.json.gz").write_bytes(gzip.compress(json.dumps([SERVICE]).encode()))
    short = {"day": "when", "size": [1, 2.5, True], "name": None, "area": {"values": ["North", "north", "dontcare"]}}
    assert todkit.read_schema(tmp_path / "sgd.json.gz", write(short), write(SERVICE, "one.json")) == {
        "area": {"description": "", "values": ["North"]},
        "day": {"description": "when"},
        "hotels_1-city": {"description": "Where", "service": "hotels_1"},
        "hotels_1-stars": {"description": "Rating", "values": ["3", "4"], "service": "hotels_1"},
        "name": {"description": ""},
        "size": {"description": "", "values": ["1", "2.5", "true"]},
    }


@pytest.mark.parametrize(
    ("schema", "message"),
    [
        ({}, "names no slots"),
        (["area"], "A schema is SGD's list"),
        ({"area": {"descripton": "x"}}, "'area' has the unknown key 'descripton'"),
        ({"area": {"description": 3}}, "description of the slot 'area' must be text"),
        ({"area": {"values": "north"}}, "values of the slot 'area' must be a list"),
        ({"description": "x", "values": ["a"]}, "one slot without its name"),
        ({"parking": ["none"]}, "'parking' needs a value besides none"),
        ({" ": "x"}, "name must be text"),
        ([SERVICE, {"slots": []}], "Service 2 of the schema lacks 'service_name'"),
        ([SERVICE | {"slots": ["city"]}], "Service 1 of the schema is not laid out"),
        ([SERVICE, SERVICE | {"slots": [{"name": "city"}]}], "'hotels_1-city' is defined twice"),
    ],
)
def test_a_broken_schema_is_refused_with_its_file(schema, message, write):
    with pytest.raises(todkit.DataError, match=f"schema.json: .*{message}"):
        todkit.read_schema(write(schema))


def test_a_pipeline_takes_a_schema_or_its_file(make_pipeline, write):
    pipe, other = make_pipeline("schema"), {"x": SCHEMA["to"]}
    assert pipe(HOTEL, schema=write(SCHEMA)) == pipe(HOTEL, schema=SCHEMA) == pipe(HOTEL) != pipe(HOTEL, schema=other)
    assert pipe.conversation(schema=write(other)).user("a hotel") == pipe("a hotel", schema=other)
    for call in (lambda: pipe(HOTEL, schema={}), lambda: pipe.conversation(schema={})):
        with pytest.raises(todkit.UsageError, match="has no slots"):
            call()


@pytest.mark.parametrize("name", ["sgd/test/schema.json.gz", "multiwoz22/schema.json"])
def test_published_schemas_have_the_slots_of_their_ontologies(name, real_data):
    schema = todkit.read_schema(real_data / name)
    assert schema.keys() == todkit.read_ontology(real_data / name).keys()
    assert all(slot["description"] for slot in schema.values())


def test_a_pipelines_own_schema_gains_values_and_is_saved(make_pipeline, tmp_path):
    make_pipeline("schema").save_pretrained(tmp_path / "general")
    pipe = todkit.load(tmp_path / "general", schema={"size": ["big"], "name": "who"})
    pipe.add_values({"size": ["small"]})
    with pytest.raises(todkit.UsageError, match="'name' is copied from the text"):
        pipe.add_values({"name": ["Bo"]})
    pipe.save_pretrained(tmp_path / "own")
    assert todkit.load(tmp_path / "own").model.ontology.values[1][2:] == ["big", "small"]
