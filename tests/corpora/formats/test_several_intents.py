import json

import pandas as pd
import pytest

import todkit

MULTIDOGO = "conversationId\tturnNumber\tutteranceId\tutterance\tslot-labels\tintent\n"
FILES = {
    "a.yml": "nlu:\n- intent: taxi+hotel\n  examples: |\n    - to New York\n",
    "a.csv": 'text,intents\nto New York,"taxi, hotel"\n',
    "b.csv": "text,intents\nto New York,\"['taxi', 'hotel']\"\n",
    "c.csv": "text,intent\nto New York,taxi<div>hotel\n",
    "a.tsv": MULTIDOGO + "1\t0\ta\tto New York\tO city city\ttaxi<div>hotel\n1\t2\tb\t\t\ttaxi\n",
    "a.json": json.dumps([{"text": "to New York", "intents": ["taxi", "hotel"], "slots": {"city": {"span": [3, 11]}}}]),
}


@pytest.mark.parametrize("name", FILES)
def test_each_format_gives_a_list_of_intents(name, tmp_path):
    (tmp_path / name).write_text(FILES[name])
    ((message,),) = todkit.load_dialogues(tmp_path / name)["messages"]
    assert message["intents"] == ["taxi", "hotel"]
    assert [each["value"] for each in message.get("entities", ())] == ["New York"] * (name in ("a.tsv", "a.json"))


def test_a_frame_may_have_lists_and_a_plus_is_not_always_a_join(tmp_path):
    frame = pd.DataFrame({"text": ["a", "b"], "intents": [["taxi", "hotel"], []]})
    assert [each[0]["intents"] for each in todkit.load_dialogues(frame)["messages"]] == [["taxi", "hotel"], []]
    (tmp_path / "a.yml").write_text("nlu:\n- intent: c++\n  examples: |\n    - pointers\n")
    assert "intents" not in todkit.load_dialogues(tmp_path / "a.yml")[0]["messages"][0]


def test_dialogflows_follow_ups_have_contexts_and_do_not_contradict(tmp_path, caplog):
    (tmp_path / "intents").mkdir()
    (tmp_path / "agent.json").write_text("{}")
    for name in "ab":
        (tmp_path / f"intents/{name}.json").write_text(json.dumps({"name": name, "contexts": [f"{name}-followup"]}))
        (tmp_path / f"intents/{name}_usersays_en.json").write_text(json.dumps([{"data": [{"text": "yes"}]}]))
    contexts = [each[0]["contexts"] for each in todkit.load_dialogues(tmp_path)["messages"]]
    assert contexts == [["a-followup"], ["b-followup"]] and "two intents" not in caplog.text


@pytest.mark.parametrize(("path", "count"), [("nlupp/banking", 2071), ("nlupp/hotels", 503)])
def test_nlupp_is_read_whole(path, count, real_data):
    messages = [each[0] for each in todkit.load_dialogues(real_data / path)["messages"]]
    assert len(messages) == count and all("intents" in each and "entities" in each for each in messages)
