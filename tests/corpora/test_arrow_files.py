import logging
import os
import time

import pandas as pd
import pytest
from datasets import ClassLabel, Dataset, DatasetDict, Features, Value, is_progress_bar_enabled

import todkit
from tests.dialogues import chat, write_lines
from todkit.corpora import arrow_files
from todkit.corpora.loading import read_source
from todkit.corpora.records import to_record


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("TODKIT_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache/records"


def texts(data):
    return [message["content"] for record in data for message in record["messages"]]


def test_cached_records_are_those_that_were_read(tmp_path, cache, capfd):
    odd = [{"role": "user", "content": text, "mine": [1.5, {"a": 2**40}]} for text in ("007", "null", '"é"\u2028', "")]
    path = write_lines(tmp_path / "a.jsonl", [{"personas": {"user": {"age": 3}}, "messages": [m]} for m in odd] + [odd])
    data = todkit.load_dialogues(path)
    assert list(data) == read_source(path)
    assert data.cache_files[0]["filename"].startswith(str(cache))
    assert capfd.readouterr().err == "" and is_progress_bar_enabled()


def test_an_unchanged_file_is_not_read_again_and_still_gets_its_warning(tmp_path, monkeypatch, caplog):
    path = write_lines(tmp_path / "a.jsonl", [chat("a", "b"), {"messages": 3}])
    todkit.load_dialogues(path, skip_bad=True)
    with pytest.raises(todkit.DataError, match="line 2"):
        todkit.load_dialogues(path)
    monkeypatch.setattr(arrow_files, "stream", None)
    caplog.clear()
    with caplog.at_level(logging.WARNING):
        assert texts(todkit.load_dialogues(path, skip_bad=True)) == ["a", "b"]
    assert "left out 1 broken records" in caplog.text and "line 2" in caplog.text


def test_a_change_that_keeps_size_and_time_is_seen_by_map_too(tmp_path, cache):
    path, seen = tmp_path / "a.jsonl", []
    for text in "ab":
        write_lines(path, [chat(text)])
        os.utime(path, (1, 1))
        seen += todkit.load_dialogues(path).map(lambda record: {"first": record["messages"][0]["content"]})["first"]
    assert seen == ["a", "b"]
    for file in cache.iterdir():
        os.utime(file, (time.time() - 2 * 24 * 3600,) * 2)
    todkit.load_dialogues(write_lines(path, [chat("c")]))
    assert len(list(cache.iterdir())) == 1


def test_a_change_of_the_readers_is_seen(tmp_path, monkeypatch):
    todkit.load_dialogues(path := write_lines(tmp_path / "a.jsonl", [chat("a")]))
    monkeypatch.setattr(arrow_files, "_readers_hash", lambda: "next release")
    monkeypatch.setattr(arrow_files, "stream", lambda *_: [to_record("b")])
    assert texts(todkit.load_dialogues(path)) == ["b"]


def test_a_change_of_a_file_that_the_reader_consults_is_seen(tmp_path):
    (tmp_path / "seq.in").write_text("a taxi\n")
    for intent in ("taxi", "cab", "car"):
        (tmp_path / "label").write_text(intent)
        assert todkit.load_dialogues(tmp_path / "seq.in")[0]["messages"][0]["intent"] == intent


@pytest.mark.parametrize("name", ["*.arrow", "findings"])
@pytest.mark.parametrize(
    "damage",
    [
        lambda content: content[:-20],
        lambda content: bytes(len(content)),
        lambda content: content.replace(b"taxi", b"tram").replace(b"jsonl", b"jsonx"),
        lambda content: content.replace(b'"content"', b'"content\xff').replace(b'{"jsonl": 1}', b"[]"),
    ],
    ids=["cut", "zeros", "changed", "unreadable"],
)
def test_a_damaged_cache_is_written_anew(name, damage, tmp_path, cache):
    path = write_lines(tmp_path / "a.jsonl", [chat("a taxi")])
    todkit.load_dialogues(path)
    (file,) = cache.rglob(name)
    whole = file.read_bytes()
    file.write_bytes(damage(whole))
    assert file.read_bytes() != whole
    assert texts(todkit.load_dialogues(path)) == ["a taxi"]
    assert file.read_bytes() == whole


def test_a_failed_read_leaves_nothing_and_a_cache_that_cannot_be_made_is_done_without(tmp_path, cache, monkeypatch):
    path = write_lines(tmp_path / "a.jsonl", [chat("a"), {"messages": 3}])
    with pytest.raises(todkit.DataError):
        todkit.load_dialogues(path)
    assert not list(cache.rglob("*.arrow"))
    monkeypatch.setenv("TODKIT_CACHE", path)
    assert texts(todkit.load_dialogues(path, skip_bad=True)) == ["a"]


ROWS = {"conversation": [1, 1, 2], "speaker": ["user", "agent", "user"], "text": ["007", "NA", "c"]}
RECORDS = [{"messages": chat("007", "NA")}, {"messages": chat("c")}]


@pytest.mark.parametrize(
    "make",
    [
        lambda: RECORDS,
        lambda: (record["messages"] for record in RECORDS),
        lambda: Dataset.from_list(RECORDS),
        lambda: Dataset.from_list(RECORDS).to_pandas(),
        lambda: pd.DataFrame(ROWS | {"intent": ["x", float("nan"), "y"]}),
        lambda: Dataset.from_dict(ROWS),
    ],
)
def test_data_in_python_is_read_like_a_file(make):
    data = todkit.load_dialogues(make())
    assert (len(data), texts(data), data[0]["messages"][1]) == (2, ["007", "NA", "c"], chat("", "NA")[1])


def test_a_dataset_dict_gives_splits_and_class_labels_their_names():
    features = Features(text=Value("string"), label=ClassLabel(names=["taxi", "hotel"]))
    parts = {name: Dataset.from_dict({"text": [name], "label": [1]}, features) for name in ("train", "validation")}
    (record,) = todkit.load_dialogues(DatasetDict(parts), split="dev")
    assert record["messages"] == [{"role": "user", "content": "validation", "intent": "hotel"}]


def test_a_broken_row_in_python_is_named_by_its_number():
    with pytest.raises(todkit.DataError, match=r"^The list, row 2: "):
        todkit.load_dialogues([*RECORDS[:1], {"messages": 3}])


@pytest.mark.parametrize("number", [2**64 - 1, 2**64, 3 * 10**19, -(2**63), -(2**63) - 1, 10**40])
def test_an_integer_of_over_64_bits_becomes_a_string(number, tmp_path):
    record = {"personas": {"user": {"card": number}}, "messages": [{"role": "user", "content": "a", "ids": [number]}]}
    kept = number if -(2**63) <= number < 2**64 else str(number)
    for source in (write_lines(tmp_path / "a.jsonl", [record]), [record]):
        (loaded,) = todkit.load_dialogues(source)
        assert loaded["messages"] == [{"role": "user", "content": "a", "ids": [kept]}]
        assert loaded["personas"] == {"user": {"card": kept}}
