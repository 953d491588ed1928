import gzip
import shutil

import pytest

from tests.dialogues import chat, write_lines
from todkit import DataError
from todkit.corpora.plain_text import read_texts_or_dialogues


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize(
    ("text", "paragraphs"),
    [
        ("\ufeffOne\r\ntwo.\r\n \r\n三。\r\n", ["One\ntwo.", "三。"]),
        ("\nOne.\n Two.\n\n", ["One.", "Two."]),
        ("[Chapter 1]\n\nIt rained.", ["[Chapter 1]", "It rained."]),
        ("A note.\n[1]\n", ["A note.", "[1]"]),
        ("\n" * 60 + "Late.", ["Late."]),
    ],
)
def test_blank_lines_divide_paragraphs_or_else_line_ends_do(tmp_path, pack, text, paragraphs):
    (tmp_path / "book").write_bytes(pack(text.encode()))
    assert [record["messages"] for record in read_texts_or_dialogues(tmp_path)] == [chat(p) for p in paragraphs]


def test_each_file_is_dialogues_or_text_or_passed_over(tmp_path, caplog):
    folder = tmp_path / "mixed"
    write_lines(folder / "a.jsonl", [{"messages": chat("Hi", "Hello")}])
    (folder / "b.valid.txt").write_text("One.\nTwo.\n")
    (folder / "c.json").write_text("[1, 2]")
    (folder / "d.png").write_bytes(b"\x89PNG\r\n\x1a\n\0\0")
    (folder / "e.txt").touch()
    records = read_texts_or_dialogues(folder)
    expected = [(None, chat("Hi", "Hello")), ("dev", chat("One.")), ("dev", chat("Two."))]
    assert [(record["split"], record["messages"]) for record in records] == expected
    assert "no plain text or dialogues in c.json, e.txt" in caplog.text
    assert read_texts_or_dialogues(f"{folder}/*.txt") == records[1:]
    assert read_texts_or_dialogues(shutil.make_archive(tmp_path / "packed", "gztar", folder)) == records


def test_a_named_format_is_obeyed(tmp_path):
    (tmp_path / "data").write_text("1 a\tb\n")
    assert read_texts_or_dialogues(tmp_path, format="convai2")[0]["messages"] == chat("a", "b")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "book: no such file"),
        (b" \n", "book holds no plain text"),
        (b'{"text": "hi"}', "book holds no plain text"),
        ("Café.\nCafé".encode()[:-1], "line 2: not UTF-8"),
        ("One.".encode("utf-16")[:-1], "book is not UTF-16"),
        (gzip.compress(b"One.")[:-9], "cannot be read"),
    ],
    ids=range(6),
)
def test_a_bad_file_is_refused(tmp_path, content, message):
    if content is not None:
        (tmp_path / "book").write_bytes(content)
    with pytest.raises(DataError, match=message):
        read_texts_or_dialogues(tmp_path / "book")


def test_broken_dialogues_are_not_taken_for_text(tmp_path):
    (tmp_path / "logs").write_text('[{"messages": [')
    with pytest.raises(DataError, match="broken JSON"):
        read_texts_or_dialogues(tmp_path)


@pytest.mark.parametrize("name", ["README.md", "README.de.md", "LICENSE", "LICENSE-MIT", "licence.txt", "COPYING"])
def test_a_readme_or_a_licence_is_read_only_when_it_is_named(name, tmp_path):
    (tmp_path / "book.txt").write_text("One.")
    (tmp_path / name).write_text("All rights reserved.")
    assert [record["messages"] for record in read_texts_or_dialogues(tmp_path)] == [chat("One.")]
    assert read_texts_or_dialogues(tmp_path / name)[0]["messages"] == chat("All rights reserved.")
