import codecs
import csv

import pandas as pd
import pytest

import todkit
from tests.dialogues import chat, write_lines
from tests.reports import MARKUP, Page, rows_of

TEXTS = [f"{opening} {number}" for number in range(6) for opening in ("a taxi to the station", "book two hotel nights")]
FORMULAS = ["=taxi()", "+44 taxi", "-2 nights", "@hotel", "  =taxi", "＝taxi", "'=taxi"]


@pytest.fixture
def discover(todkit_, backbone, tmp_path):
    return lambda *words: todkit_("discover", *words, "--output_dir", tmp_path / "out", "--model", backbone)


def write_texts(path, texts):
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([text] for text in ("text", *texts))
    return path


def texts_of(data, **options):
    return [each["messages"][0]["content"] for each in todkit.load_dialogues(data, **options)]


def test_each_dialogue_gets_a_label_in_order(backbone):
    dialogues = [*TEXTS, chat("Hi", "Yes?", TEXTS[0]), "Thanks!", "???", [{"role": "assistant", "content": "Hello"}]]
    found = todkit.discover_intents(iter(dialogues), 2, model=backbone)
    taxi, hotel = found.intents
    assert found.texts == [*TEXTS, TEXTS[0], "Thanks!", "???", ""]
    assert found.labels == [*["taxi_station", hotel.name] * 6, "taxi_station", "small_talk", *["(ungrouped)"] * 2]
    assert (taxi.size, hotel.size) == (7, 6)
    assert sorted(taxi.examples + taxi.borderline) == TEXTS[::2]


def test_the_table_trains_a_model(discover, todkit_, backbone, tmp_path):
    texts = [*TEXTS, 'a "taxi",\nplease; =now', "hello", TEXTS[0]]
    status, (summary,), _ = discover(write_texts(tmp_path / "a.csv", texts), "--n_intents", 2)
    assert (status, summary["texts"], summary["intents"], summary["small_talk"]) == (0, 15, 2, 1)
    table = tmp_path / "out/intents.csv"
    assert texts_of(table, format="texts") == texts
    assert (
        todkit_("train", "intent", table, "--model", backbone, "--max_steps=1", "--output_dir", tmp_path / "m")[0] == 0
    )
    assert set(todkit.load(tmp_path / "m").model.labels) == {"oos", *(row["label"] for row in rows_of(table))} - {
        "(ungrouped)"
    }


def test_training_reads_the_texts_as_typed_and_leaves_out_the_ungrouped(backbone, tmp_path, caplog):
    texts = [*TEXTS, *(f"{sign}{TEXTS[0]}" for sign in ("=", "+44 ", "-", "@", "'="))]
    found = todkit.discover_intents([*texts, "👍"], 2, model=backbone)
    found.save(tmp_path)
    grouped = [text for text, label in zip(texts, found.labels, strict=False) if label != "(ungrouped)"]
    assert "oos" not in found.labels and len(grouped) > len(TEXTS)
    table = tmp_path / "intents.csv"
    assert texts_of(table) == texts_of(pd.read_csv(table, encoding="utf-8-sig")) == grouped
    assert "still labelled (ungrouped)" in caplog.text
    assert texts_of([{"text": "'+' does nothing", "label": "fault"}]) == ["'+' does nothing"]


def test_what_users_typed_stays_text(discover, tmp_path):
    logs = write_lines(tmp_path / "a.jsonl", [chat(text) for text in (*FORMULAS, "'tis a taxi", MARKUP)])
    discover(logs, "--n_intents", 2)
    table, page = tmp_path / "out/intents.csv", Page(tmp_path / "out")
    assert [row["text"] for row in rows_of(table)] == [*(f"'{text}" for text in FORMULAS), "'tis a taxi", MARKUP]
    assert table.read_bytes().startswith(codecs.BOM_UTF8)
    assert texts_of(table, format="texts") == [*FORMULAS, "'tis a taxi", MARKUP]
    assert MARKUP in page.text and page.tags.count("circle") == 9


def test_lines_and_dialogues_are_read_without_a_format(discover, tmp_path):
    (tmp_path / "a.txt").write_text("\n".join(TEXTS[:2]))
    discover(tmp_path / "a.txt", write_lines(tmp_path / "b.jsonl", [chat("Hi", "Yes?", TEXTS[2])]))
    assert [row["text"] for row in rows_of(tmp_path / "out/intents.csv")] == TEXTS[:3]


def test_a_partly_labelled_table_is_read_whole(discover, tmp_path):
    (tmp_path / "a.csv").write_text("text,label\na taxi,ride\na hotel,\nthe station,ride\n")
    discover(tmp_path / "a.csv")
    assert [row["text"] for row in rows_of(tmp_path / "out/intents.csv")] == ["a taxi", "a hotel", "the station"]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", "Anna: a taxi\nBen: where to\nAnna: north\nBen: yes\n"),
        ("a.csv", "conversation,speaker,text\n1,Anna,a taxi\n1,Ben,where to\n"),
        ("a.csv", "direction,text\ninbound,a taxi\noutbound,where to\n"),
        ("a.csv", "speaker,text\nuser,a taxi\nagent,where to\n"),
    ],
)
def test_an_agents_turns_are_never_taken_for_requests(name, content, discover, tmp_path):
    (tmp_path / name).write_text(content)
    status, _, notes = discover(tmp_path / name)
    assert (status == 2 and name in notes) or "where to" not in (tmp_path / "out/intents.csv").read_text()


def test_an_edited_table_is_replaced_only_on_request(discover, tmp_path):
    data, table = write_texts(tmp_path / "a.csv", TEXTS[:3]), tmp_path / "out/intents.csv"
    table.parent.mkdir()
    table.write_text("mine")
    status, _, notes = discover(data, "--overwrite_output_dir")
    assert status == 2 and "not from an earlier report" in notes and table.read_text() == "mine"
    table.unlink()
    discover(data)
    table.write_text("edited")
    status, _, notes = discover(data)
    assert status == 2 and "--overwrite_output_dir" in notes and table.read_text() == "edited"
    assert discover(data, "--overwrite_output_dir")[0] == 0 and len(rows_of(table)) == 3


@pytest.mark.parametrize(
    ("dialogues", "count", "message"),
    [
        ("logs.csv", None, "load_dialogues"),
        (["a taxi", None], None, "Input 2"),
        (["hi", "thanks"], None, "more than small talk"),
        (["a taxi"] * 5, 2, "1 different requests, too few for 2"),
        (TEXTS, 0, "n_intents must be"),
        (TEXTS, 2.5, "n_intents must be"),
    ],
)
def test_mistakes_are_named(dialogues, count, message, backbone):
    with pytest.raises(todkit.UsageError, match=message):
        todkit.discover_intents(dialogues, count, model=backbone)
