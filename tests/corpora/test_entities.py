import json

import pytest
from datasets import Dataset, load_from_disk

from tests.dialogues import write_lines
from tests.own_files import CONTAINERS, data_file, messages_of, spans_of
from todkit import DataError, load_dialogues
from todkit.cli.main import main
from todkit.corpora.entities import entities_of
from todkit.corpora.loading import read_source

TEXT = "🚕 to NYC at 9"
CITY = {"entity": "city", "start": 5, "end": 8, "value": "New York", "role": "to"}
TIME = {"entity": "time", "start": 12, "end": 13, "value": "9"}


def marked(*entities):
    return [{"role": "user", "content": TEXT, "entities": list(entities)}]


def test_entities_get_values_and_the_texts_order_and_survive_every_round_trip(tmp_path):
    given = [marked({"entity": "time", "start": 12.0, "end": 13}, CITY), marked()]
    data = load_dialogues(path := write_lines(tmp_path / "a.jsonl", given))
    assert main(["convert", str(path), "--output", str(tmp_path / "b.jsonl")]) == 0
    data.to_parquet(tmp_path / "c.parquet")
    data.save_to_disk(tmp_path / "d")
    structs = Dataset.from_list([{"messages": messages} for messages in data["messages"]])
    copies = [tmp_path / "b.jsonl", tmp_path / "c.parquet", load_from_disk(tmp_path / "d"), structs, data.to_pandas()]
    for copy in (path, *copies):
        assert list(load_dialogues(copy)["messages"]) == [marked(CITY, TIME), marked()]


def test_two_entities_may_share_a_span():
    assert load_dialogues([marked(TIME, TIME | {"entity": "date"}, TIME)])[0]["messages"] == marked(
        TIME, TIME | {"entity": "date"}
    )


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ({"start": 7}, "overlap: 'city' from 5 to 8 and 'time' from 7 to 13"),
        ({"start": 6, "end": 7}, "overlap"),
        ({"end": 14}, "outside its text of 13 characters"),
        ({"start": -1}, "outside its text"),
        ({"end": 12}, "is empty"),
        ({"start": "12"}, "two whole numbers"),
        ({"entity": " "}, "needs a name"),
    ],
)
def test_a_wrong_span_is_refused_with_its_line(tmp_path, fault, cause):
    path = write_lines(tmp_path / "a.jsonl", [marked(CITY), marked(CITY, TIME | fault)])
    with pytest.raises(DataError, match=f"line 2: message 1 .*{cause}"):
        read_source(path)
    assert len(read_source(path, skip_bad=True)) == 1


@pytest.mark.parametrize("own", [["NYC"], {"city": "NYC"}, [{"entity": "city", "value": "NYC"}]])
def test_something_else_under_the_key_loads_as_it_is_until_entities_are_wanted(own):
    (message,) = load_dialogues([{"messages": [{"role": "user", "content": TEXT, "entities": own}]}])[0]["messages"]
    assert message["entities"] == own
    with pytest.raises(DataError, match='"entities" must be a list such as'):
        entities_of(message)


@pytest.mark.parametrize("container", CONTAINERS)
def test_a_column_of_spans_is_read_with_or_without_intents(tmp_path, container):
    rows = [["text", "entities"], *[["Hi", "[]"]] * 60, ["Bye", None], [TEXT, json.dumps([CITY])]]
    assert spans_of(data_file(tmp_path, CONTAINERS[container](rows))) == [[]] * 61 + [[("city", "NYC", "New York")]]


def test_a_column_of_something_else_is_left_out(tmp_path):
    file = data_file(tmp_path, "text,label,entities\nHi,greet,[]\nNYC,go,city\n")
    assert messages_of(file)[0] == [{"role": "user", "content": "Hi", "intent": "greet"}]


def test_a_wrong_span_in_a_table_of_turns_names_its_own_row(tmp_path):
    rows = [["chat", "role", "text", "entities"], [1, "user", TEXT, json.dumps([CITY])], [1, "bot", "Yes", None]]
    assert messages_of(data_file(tmp_path, CONTAINERS["csv"](rows))) == [
        [*marked(CITY), {"role": "assistant", "content": "Yes"}]
    ]
    with pytest.raises(DataError, match=r"line 4: .*outside its text"):
        messages_of(data_file(tmp_path, CONTAINERS["csv"]([*rows, [1, "user", "No", json.dumps([CITY])]])))


def test_restaurants8k_leaves_out_zeros_and_lets_spans_nest(tmp_path):
    labels = [
        {"slot": "time", "valueSpan": {"endIndex": 9}},
        {"slot": "date", "valueSpan": {"startIndex": 2, "endIndex": 9}},
    ]
    rows = [
        {"userInput": {"text": "8 tonight"}, "labels": labels},
        {"userInput": {"text": "7"}, "context": {"requestedSlots": ["people"]}},
    ]
    file = data_file(tmp_path, json.dumps(rows))
    assert spans_of(file) == [[("date", "tonight", "tonight")], []]
    assert file.findings.counts == {"entities that overlap a shorter one": 1}
    assert messages_of(file)[1][0]["requested_slots"] == ["people"]


def test_sgds_spans_are_named_as_its_slots_and_a_wrong_one_is_counted(tmp_path):
    slots = [
        {"slot": "city", "start": 5, "exclusive_end": 8},
        {"slot": "time", "start": 12, "exclusive_end": 30},
        {"slot": "day", "copy_from": "hotel-day"},
    ]
    frames = [{"service": "Taxi_1", "slots": slots}]
    turns = [{"speaker": who, "utterance": TEXT, "frames": frames} for who in ("USER", "SYSTEM")]
    file = data_file(tmp_path, json.dumps([{"dialogue_id": "1", "services": [], "turns": turns}]))
    city = {"entity": "taxi_1-city", "start": 5, "end": 8, "value": "NYC"}
    assert messages_of(file) == [[*marked(city), {"role": "assistant", "content": TEXT}]]
    assert file.findings.counts == {"entities outside their text": 1}


@pytest.mark.parametrize(("name", "texts"), [("train_0", 8198), ("test", 3731)])
def test_restaurants8k_has_its_published_counts(real_data, name, texts):
    records = read_source(real_data / f"restaurants8k/{name}.json.xz")
    names = {each["entity"] for record in records for each in record["messages"][0]["entities"]}
    assert (len(records), names) == (texts, {"date", "time", "people", "first_name", "last_name"})
