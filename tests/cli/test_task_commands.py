import json

import pytest
from transformers import AutoConfig

import todkit
from tests.dialogues import write_lines
from tests.tasks import HOTEL, SCHEMA, TAXI, turn


@pytest.fixture
def train(todkit_, backbone, tmp_path):
    return lambda *words: todkit_(
        "train", "--output_dir", tmp_path / "out", "--model", backbone, "--max_steps=2", *words
    )


@pytest.mark.parametrize("recipe", ["fast", "paper"])
@pytest.mark.parametrize(
    ("job", "key"),
    [
        ("intent", "intent"),
        ("entities", "entities"),
        ("dst", "state"),
        ("acts", "acts"),
        ("next-acts", "acts"),
        ("response", "responses"),
    ],
)
def test_train_evaluate_and_predict(job, key, recipe, train, todkit_, dialogues, tmp_path):
    data = write_lines(tmp_path / "a.jsonl", dialogues[:20])
    test = write_lines(tmp_path / "b.jsonl", dialogues[20:])
    status, (report,), notes = train(job, data, "--recipe", recipe, "--test_data", test, "--bf16", "false")
    assert (status, report["steps"]) == (0, 2)
    assert "18 to train on, 2 dev, 4 test" in notes
    assert todkit_("evaluate", tmp_path / "out", test)[1] == [report["test"]["after"]]
    _, answers, _ = todkit_("predict", tmp_path / "out", test)
    assert [answer["id"] for answer in answers] == [record["id"] for record in dialogues[20:]]
    assert all(key in answer for answer in answers)
    config = AutoConfig.from_pretrained(tmp_path / "out")
    assert getattr(config, "next_acts", False) == (job == "next-acts")
    assert recipe == "fast" or (config.pooling, config.turn_causal) == ("cls", False)


@pytest.mark.parametrize(("flag", "count"), [("--shots=2", 6), ("--fraction=0.5", 14)])
def test_shots_and_fractions_are_drawn_after_dev_data_is_held_out(flag, count, train, tmp_path):
    rows = [[turn("user", f"{intent} {n}", intent=intent)] for intent in ("taxi", "hotel", "bye") for n in range(10)]
    assert f"{count} to train on, 3 dev" in train("intent", write_lines(tmp_path / "a.jsonl", rows), flag)[2]


def test_an_ontology_is_joined_with_the_datas_values(train, tmp_path):
    (tmp_path / "slots.json").write_text('{"area": ["South", "North"], "colour": ["red"]}')
    train("dst", write_lines(tmp_path / "a.jsonl", [HOTEL]), "--ontology", tmp_path / "slots.json")
    ontology = AutoConfig.from_pretrained(tmp_path / "out").ontology
    assert ontology == {"area": ["South", "North"], "colour": ["red"], "nights": ["2"], "price": ["cheap"]}


def test_candidates_come_from_training_or_from_the_call(train, todkit_, tmp_path):
    data = write_lines(tmp_path / "a.jsonl", [HOTEL, TAXI])
    for name, text in (("saved", "one\ntwo\n"), ("other", "three\n\nfour\nfive")):
        (tmp_path / name).write_text(text)
    train("response", data, "--candidates", tmp_path / "saved")

    def texts(*flags):
        return [each["text"] for each in todkit_("predict", tmp_path / "out", data, *flags)[1][0]["responses"]]

    assert sorted(texts()) == ["one", "two"]
    best = texts("--candidates", tmp_path / "other", "--top_k", 2)
    assert len(best) == 2 and set(best) < {"three", "four", "five"}


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["dst"], '"state": {"hotel-area"'),
        (["intent"], '"intent": "book_taxi"'),
        (["acts", "--ontology", "x"], "--ontology is for `train dst`"),
        (["response", "--candidates", "missing.txt"], "missing.txt: no such file"),
        (["response", "--frozen_layers", "-1"], "frozen_layers must be"),
    ],
)
def test_mistakes_get_one_message_before_training(words, message, train, tmp_path):
    data = write_lines(tmp_path / "a.jsonl", [[turn("user", text), turn("assistant", text)] for text in "ab"])
    status, _, notes = train(words[0], data, *words[1:])
    assert status == 2 and message in notes
    assert not list(tmp_path.glob("out/*"))


def test_a_schema_trains_evaluates_and_predicts_other_slots(train, todkit_, tmp_path):
    data, model = write_lines(tmp_path / "a.jsonl", [HOTEL, TAXI]), tmp_path / "out"
    for name, schema in (("own", SCHEMA), ("other", {"to": "where", "day": "when"})):
        (tmp_path / name).write_text(json.dumps(schema))
    assert train("dst", data, "--schema", tmp_path / "own")[0] == 0
    config = AutoConfig.from_pretrained(model)
    assert (config.head, config.schema) == ("schema", SCHEMA)
    assert todkit_("evaluate", model, data)[1][0]["unknown_labels"] == 0
    assert todkit_("evaluate", model, data, "--schema", tmp_path / "other")[1][0]["unknown_labels"] == 9
    _, answers, _ = todkit_("predict", model, data, "--details", "--schema", tmp_path / "other")
    assert [each.keys() for each in answers] == [{"state", "slots", "unset"}] * 2
    todkit_("train", "dst", data, "--model", model, "--output_dir", tmp_path / "further", "--max_steps=1")
    assert AutoConfig.from_pretrained(tmp_path / "further").schema == SCHEMA
    assert "put DATA before it" in train("dst", "--overwrite_output_dir", "--schema", tmp_path / "own", data)[2]


def test_a_rasa_file_gives_entities_with_the_synonyms_that_no_example_has(train, todkit_, tmp_path):
    examples = "- intent: book\n  examples: |\n    - a [cab](car) please\n    - to [NYC](city:New York)\n"
    (folder := tmp_path / "rasa").mkdir()
    (folder / "nlu.yml").write_text(f"nlu:\n{examples}")
    (folder / "synonyms.yml").write_text("nlu:\n- synonym: taxi\n  examples: |\n    - cab\n    - Minicab\n")
    assert todkit.read_synonyms(folder / "synonyms.yml") == {"*": {"cab": "taxi", "Minicab": "taxi"}}
    assert train("entities", folder)[0] == 0
    synonyms = AutoConfig.from_pretrained(tmp_path / "out").synonyms
    assert synonyms == {"*": {"cab": "taxi", "minicab": "taxi"}, "car": {"cab": "taxi"}, "city": {"nyc": "New York"}}
    _, (metrics,), _ = todkit_("evaluate", tmp_path / "out", folder, "--report", tmp_path / "report")
    assert metrics["f1"] < 100 and "city=NYC" in (tmp_path / "report/errors.csv").read_text("utf-8-sig")
