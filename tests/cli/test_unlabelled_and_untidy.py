import json

import pytest

from tests.tasks import lively_model
from todkit.cli.main import main


@pytest.fixture
def intent_model(backbone, tokenizer, tmp_path):
    model = lively_model("intent", backbone, tokenizer)
    for part in (model, tokenizer):
        part.save_pretrained(tmp_path / "model")
    return model


@pytest.mark.parametrize(
    ("name", "content", "ids"),
    [
        ("a.csv", 'Text\n"a taxi, please"\nbye\n', None),
        ("a.csv", 'id,text,label\n7,"a taxi, please",\n8,bye,x\n', ["7", "8"]),
        ("a.jsonl", '{"text": "a taxi, please"}\n{"text": "bye"}\n', None),
        ("a.txt", "a taxi, please\nbye\n", None),
        ("a.json", '["a taxi, please", "bye"]', None),
        ("seq.in", "a taxi, please\nbye\n", None),
        ("no--roles.txt", "a taxi, please\nbye\n", None),
    ],
)
def test_predict_answers_texts_with_no_labels(name, content, ids, intent_model, tokenizer, tmp_path, capsys):
    (tmp_path / name).write_text(content)
    words = ["predict", str(tmp_path / "model"), str(tmp_path / name)]
    assert main(words) == 0
    answers = [json.loads(line) for line in capsys.readouterr().out.splitlines()]
    expected = intent_model.answer(tokenizer, ["a taxi, please", "bye"])
    assert [each["score"] for each in answers] == pytest.approx([each["score"] for each in expected], abs=1e-4)
    assert [each.get("id") for each in answers] == (ids or [None, None])


def test_predict_does_not_take_the_turns_of_unknown_speakers_for_texts(intent_model, tmp_path, capsys):
    (tmp_path / "a.txt").write_text("Anna: a taxi, please\nBen: where to?\n")
    assert main(["predict", str(tmp_path / "model"), str(tmp_path / "a.txt")]) == 2
    assert "--roles Anna=user" in capsys.readouterr().err


def test_predict_prints_a_line_for_each_line_of_texts(intent_model, tokenizer, tmp_path, capsys):
    texts = ["", "a taxi, please", "", "bye"]
    (tmp_path / "a.txt").write_text("\n".join(texts))
    assert main(["predict", str(tmp_path / "model"), str(tmp_path / "a.txt"), "--format=texts"]) == 0
    scores = [json.loads(line)["score"] for line in capsys.readouterr().out.splitlines()]
    assert scores == pytest.approx([each["score"] for each in intent_model.answer(tokenizer, texts)], abs=1e-4)
    assert main(["convert", str(tmp_path / "a.txt"), "--format=texts"]) == 0
    assert len(capsys.readouterr().out.splitlines()) == 2


def test_a_table_without_a_text_column_is_not_read_as_lines(tmp_path, capsys):
    (tmp_path / "a.csv").write_text("Nr,Body\n1,a taxi\n")
    assert main(["convert", str(tmp_path / "a.csv"), "--format=texts"]) == 2
    assert main(["convert", str(tmp_path / "a.csv"), "--format=texts", "--columns=text=Body"]) == 0
    assert json.loads(capsys.readouterr().out)["messages"] == [{"role": "user", "content": "a taxi"}]


def test_labels_that_look_alike_are_named(backbone, tmp_path, capsys):
    (data := tmp_path / "a.csv").write_text("text,label\na taxi,book_taxi\ntaxi please,Book Taxi\nbye,OOS\n")
    assert main(["inspect", str(data)]) == 0
    assert json.loads(capsys.readouterr().out)["labels"]["intents"]["lookalikes"] == [["Book Taxi", "book_taxi"]]
    assert (
        main(["train", "intent", str(data), f"--model={backbone}", f"--output_dir={tmp_path}/m", "--max_steps=1"]) == 0
    )
    assert "Book Taxi / book_taxi. If" in capsys.readouterr().err


def test_a_run_that_was_never_saved_points_to_its_checkpoints(tmp_path, capsys):
    (tmp_path / "checkpoint-9").mkdir()
    assert main(["predict", str(tmp_path), "a.csv"]) == 2
    assert "trainer.save_model()" in capsys.readouterr().err
