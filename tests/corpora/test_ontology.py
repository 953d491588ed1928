import json

import pytest

from todkit import DataError
from todkit.corpora.loading import read_source
from todkit.corpora.ontology import read_ontology


def read(tmp_path, content):
    (tmp_path / "slots.json").write_text(content if isinstance(content, str) else json.dumps(content, indent=1))
    return read_ontology(tmp_path / "slots.json")


def test_plain_slots_and_values_stay_as_written_but_for_numbers(tmp_path):
    plain = {"Size": [2, 2.5, " XL ", "a|b"], "hotel-book day": [], "request": ["refund"]}
    assert read(tmp_path, plain) == plain | {"Size": ["2", "2.5", " XL ", "a|b"]}


@pytest.mark.parametrize(
    ("name", "spellings"),
    [
        ("hotel-pricerange", ["hotel-semi-pricerange", "hotel-price range", "hotel-pricerange"]),
        ("hotel-bookday", ["hotel-book-day", "hotel-book day"]),
        ("train-leaveat", ["train-semi-leaveAt", "train-leave at", "train-leaveAt"]),
        ("taxi-arriveby", ["taxi-semi-arriveBy", "taxi-arrive by"]),
        ("taxi-Car type", ["taxi-Car type"]),
    ],
)
def test_multiwoz_slots_get_the_names_of_its_reader(tmp_path, name, spellings):
    for spelling in spellings:
        assert read(tmp_path, {spelling: ["A b"]}) == {name: ["A b"]}


def test_only_informable_slots_count(tmp_path):
    ontology = {"requestable": ["fax"], "informable": {"request": ["fax"], "price range": ["low"]}}
    assert read(tmp_path, ontology) == {"price range": ["low"]}


def test_a_schema_gives_the_slots_that_its_intents_take(tmp_path):
    slots = [{"name": "deck", "possible_values": ["Top"]}, {"name": "boats_1-port"}, {"name": "fare"}]
    intent = {"required_slots": ["deck"], "optional_slots": {"boats_1-port": "Hull"}, "result_slots": ["fare"]}
    schema = [{"service_name": "Boats_1", "slots": slots, "intents": [intent]}]
    assert read(tmp_path, schema) == {"boats_1-deck": ["Top"], "boats_1-port": []}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "not a JSON object"),
        ("area: north", "not a JSON object"),
        (["north"], "not a JSON object"),
        ('{"area": [', "broken JSON"),
        ({}, "no slots"),
        ({"area": "north"}, "slot 'area' must be a list"),
        ({"area": [None]}, "slot 'area' must be a list"),
        ({"informable": {"wifi": [True]}}, "slot 'wifi' must be a list"),
        ([{"service_name": "a", "slots": []}], "item 1: .* lacks the field 'intents'"),
    ],
)
def test_anything_else_is_refused_with_an_example(tmp_path, content, cause):
    with pytest.raises(DataError, match=rf"slots\.json.*{cause}.*A valid ontology: {{"):
        read(tmp_path, content)


def test_a_missing_file_is_refused(tmp_path):
    with pytest.raises(DataError, match="nowhere: no such file"):
        read_ontology(tmp_path / "nowhere")


@pytest.mark.parametrize(
    ("path", "count", "dialogues"),
    [
        ("multiwoz21/ontology.json", 35, "multiwoz21/val.json.xz"),
        ("multiwoz22/schema.json", 36, "multiwoz22/original_examples.json.gz"),
        ("woz2/ontology_dstc2_en.json", 3, "woz2/woz_validate_en.json.xz"),
        ("sgd/dev/schema.json", None, "sgd/dev/dialogues_001.*"),
    ],
)
def test_real_ontologies_name_every_slot_of_their_corpus(real_data, path, count, dialogues):
    ontology = read_ontology(real_data / path)
    messages = [message for record in read_source(real_data / dialogues) for message in record["messages"]]
    assert set() < {slot for message in messages for slot in message.get("state", {})} <= set(ontology)
    assert count in (None, len(ontology))
