import json
from collections import Counter

import pytest

from tests.dialogues import chat
from todkit import DataError, load_dialogues
from todkit.corpora.loading import read_source


def load(tmp_path, content):
    (tmp_path / "data").write_text(content if isinstance(content, str) else json.dumps(content, indent=1))
    return load_dialogues(tmp_path / "data")


def test_sgd_state_gathers_every_service_so_far(tmp_path):
    def user(text, service, intent, **slots):
        frame = {"service": service, "state": {"active_intent": intent, "slot_values": slots}}
        return {"speaker": "USER", "utterance": text, "frames": [frame]}

    offer = {"speaker": "SYSTEM", "utterance": "b", "frames": [{"actions": [{"act": "OFFER"}, {"act": "OFFER"}]}]}
    turns = [user("a", "Boats_1", "FindBoat", day=["2nd", "Monday"]), offer, user("c", "Tents_2", "NONE", size=["4"])]
    assert load(tmp_path, [{"dialogue_id": "1_0", "services": [], "turns": turns}])[0]["messages"] == [
        {"role": "user", "content": "a", "intent": "FindBoat", "state": {"boats_1-day": "2nd|Monday"}},
        {"role": "assistant", "content": "b", "acts": ["offer"]},
        {"role": "user", "content": "c", "state": {"boats_1-day": "2nd|Monday", "tents_2-size": "4"}},
    ]
    named = load(tmp_path, [{"dialogue_id": "1_0", "services": ["Boats_1", "Tents_2"], "turns": turns}])[0]
    assert [each.get("services") for each in named["messages"]] == [["boats_1"], None, ["tents_2"]]


def test_multiwoz_state_moves_to_the_user_turn_and_list_files_give_splits(tmp_path):
    semi = {"leaveAt": "09:00", "day": "dontcare", "departure": "not mentioned", "arriveBy": "none", "destination": ""}
    metadata = {"train": {"semi": semi, "book": {"booked": [{"reference": "X"}], "people": "2"}}}
    acts = {"Train-Request": [], "Booking-Request": [], "general-reqmore": []}
    dialogue = {"log": [{"text": "a\nb", "metadata": {}}, {"text": "c", "metadata": metadata, "dialog_act": acts}]}
    (tmp_path / "valListFile.txt").write_text("B.json\n")
    (tmp_path / "testListFile.txt").write_text("C.json\n")
    data = load(tmp_path, {"A.json": dialogue, "B.json": dialogue})
    assert [(record["id"], record["split"]) for record in data] == [("A", "train"), ("B", "dev")]
    state = {"train-leaveat": "09:00", "train-day": "dontcare", "train-bookpeople": "2"}
    assert data[0]["messages"] == [
        {"role": "user", "content": "a\nb", "state": state},
        {"role": "assistant", "content": "c", "acts": ["reqmore", "request"]},
    ]


def test_multiwoz_text_loses_its_brackets_and_keeps_its_last_dialogue(tmp_path):
    data = load(tmp_path, "[Ely] please\nThe [9:00 train?\n\n\nHello\nHi")
    assert list(data["messages"]) == [chat("Ely please", "The 9:00 train?"), chat("Hello", "Hi")]


def test_woz_state_adds_up_within_a_dialogue_only(tmp_path):
    def turn(system, user, *labels):
        return {"system_transcript": system, "transcript": user, "turn_label": labels}

    first = [turn("", "a", ["food", "thai"]), turn("b", "c", ["area", "east"], ["request", "phone"], ["", "x"])]
    data = load(tmp_path, [{"dialogue_idx": 0, "dialogue": first}, {"dialogue_idx": 1, "dialogue": [turn("", "d")]}])
    assert list(data["messages"]) == [
        [
            {"role": "user", "content": "a", "state": {"food": "thai"}},
            {"role": "assistant", "content": "b"},
            {"role": "user", "content": "c", "state": {"food": "thai", "area": "east"}},
        ],
        [{"role": "user", "content": "d", "state": {}}],
    ]


def test_clinc150_rows_out_of_scope_join_their_split(tmp_path):
    data = load(tmp_path, {"oos_val": [["why is moss", "oos"]], "train": [["ring at six", "alarm"]], "test": []})
    assert [(record["split"], record["messages"]) for record in data] == [
        ("dev", [{"role": "user", "content": "why is moss", "intent": "oos"}]),
        ("train", [{"role": "user", "content": "ring at six", "intent": "alarm"}]),
    ]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ({"train": [["a", "oos"], "ab"]}, "row 2 of train: expected a text and its intent"),
        ({"train": [["a", "oos"]], "test": 3}, "maps splits to lists of rows"),
        ({"train": [["How are you?", "Well."]]}, "holds no dialogues"),
    ],
)
def test_what_only_resembles_clinc150_is_refused(tmp_path, content, message):
    with pytest.raises(DataError, match=message):
        load(tmp_path, content)


@pytest.mark.parametrize(
    ("source", "rows", "intents"),
    [
        ("clinc150", {"train": 15_100, "dev": 3100, "test": 5500}, 151),
        ("banking77", {"train": 10_003, "test": 3080}, 77),
        ("hwu64", {"train": 8954, "dev": 1076, "test": 1076}, 64),
    ],
)
def test_real_intent_corpora_have_their_published_counts(real_data, source, rows, intents):
    records = read_source(real_data / source)
    assert Counter(record["split"] for record in records) == rows
    assert len({record["messages"][0]["intent"] for record in records}) == intents


@pytest.mark.parametrize(
    "table",
    [
        'text,category\r\n" Lost, ""my""\ncard ",Lost_card?\r\n\r\nNA,007\r\n,\r\n',
        '\ufeff"Intent", Utterance\nLost_card?," Lost, ""my""\ncard "\n007,NA',
        'id,category,QUERY,label\n1,x," Lost, ""my""\ncard ", Lost_card?\n2,x,NA,007\n',
    ],
)
def test_an_intent_table_keeps_its_text_as_typed(tmp_path, table):
    (tmp_path / "val.csv").write_bytes(table.encode())
    assert [(record["split"], record["messages"]) for record in load_dialogues(tmp_path)] == [
        ("dev", [{"role": "user", "content": ' Lost, "my"\ncard ', "intent": "Lost_card?"}]),
        ("dev", [{"role": "user", "content": "NA", "intent": "007"}]),
    ]


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ('text,label\n"a\nb",x\nyes, please,agree\n', "line 4: broken CSV .expected 2 cells, found 3"),
        ('text,label\n"a,x\nb,y\n', "line 2: broken CSV"),
        ("text,label\na,\n", "line 2: the label is empty"),
        ("speaker,text,intent\nbot,Hello,greet\n", "no conversation column.* --format intent-table"),
    ],
)
def test_a_bad_intent_table_is_refused(tmp_path, table, message):
    with pytest.raises(DataError, match=message):
        load(tmp_path, table)


def test_an_intent_table_without_a_header_is_told_the_column_names(tmp_path):
    (tmp_path / "data").write_text("hello,greet\n")
    with pytest.raises(DataError, match=r"line 1: the header must name a text column \(text, utterance"):
        load_dialogues(tmp_path, format="intent-table")


def test_gsim_puts_the_system_before_the_user_of_each_turn(tmp_path):
    first = {"user_utterance": {"text": "a"}, "user_intents": ["HIRE_BOAT"], "dialogue_state": []}
    second = {
        "system_utterance": {"text": "b"},
        "system_acts": [{"type": "REQUEST"}, {"type": "CONFIRM"}, {"type": "REQUEST"}],
        "user_utterance": {"text": "c"},
        "dialogue_state": [{"slot": "day", "value": "friday"}],
    }
    assert load(tmp_path, [{"dialogue_id": "boat_1", "turns": [first, second]}])[0]["messages"] == [
        {"role": "user", "content": "a", "state": {}, "intent": "HIRE_BOAT"},
        {"role": "assistant", "content": "b", "acts": ["confirm", "request"]},
        {"role": "user", "content": "c", "state": {"day": "friday"}},
    ]


def test_real_gsim_has_its_published_counts(real_data):
    records = read_source(real_data / "gsim")
    assert Counter(record["split"] for record in records) == {"train": 25, "dev": 50, "test": 25}
    assert len({act for record in records for message in record["messages"] for act in message.get("acts", [])}) == 7
