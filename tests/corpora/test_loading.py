import bz2
import gzip
import json
import lzma
from collections import Counter

import pytest

from tests.dialogues import chat, write_lines
from todkit import DataError, load_dialogues
from todkit.corpora.splits import without_overlap

TAXI = {"messages": chat("A taxi, please.", "Where to?")}
LINE = json.dumps(TAXI)


@pytest.mark.parametrize("pack", [bytes, gzip.compress, lzma.compress, bz2.compress])
def test_records_come_back_as_written_whatever_the_compression_or_name(tmp_path, pack):
    first = {"role": "user", "content": "007 \u2028 ☕ a/b", "intent": "x", "state": {"area": "NA"}, "own": [0.1, 2]}
    records = [
        {"id": "1", "split": "dev", "personas": {"assistant": {"tags": ["jazz"]}}, "messages": [first]},
        {"id": None, "split": None, "personas": None, "messages": chat("null", "{}")},
    ]
    text = "\ufeff" + "\r\n\r\n".join(json.dumps(record, ensure_ascii=False) for record in records)
    (tmp_path / "logs").write_bytes(pack(text.encode()))
    assert list(load_dialogues(tmp_path / "logs")) == records


@pytest.mark.parametrize(
    ("text", "count"),
    [
        (LINE, 1),
        (json.dumps(TAXI, indent=2), 1),
        (json.dumps(TAXI["messages"]), 1),
        (json.dumps([TAXI, TAXI], indent=1), 2),
        (f"[\n{LINE},\n{LINE}\n]", 2),
        (f"[{LINE},\n{LINE}\n]", 2),
        (f"{json.dumps(TAXI['messages'])}\n{LINE}\n", 2),
    ],
)
def test_any_layout_of_json_gives_the_same_messages(tmp_path, text, count):
    (tmp_path / "logs.json").write_text(text)
    assert list(load_dialogues(tmp_path / "logs.json")["messages"]) == [TAXI["messages"]] * count


def test_folders_and_globs_take_splits_from_names_and_say_what_they_pass_over(tmp_path, caplog):
    for name in ("train/a.jsonl", "b_validate.jsonl", "test/c.jsonl", "latest.jsonl", ".hidden/d.jsonl"):
        write_lines(tmp_path / name, [TAXI | {"id": name}])
    (tmp_path / "TERMS").write_text("Some terms.\n\nMore terms.\n")
    (tmp_path / "logo.png").write_bytes(b"\x89PNG\xff")
    assert list(load_dialogues(tmp_path, split="train")["id"]) == ["latest.jsonl", "train/a.jsonl"]
    assert list(load_dialogues(tmp_path, split="validation")["id"]) == ["b_validate.jsonl"]
    assert list(load_dialogues(f"{tmp_path}/t*/*.jsonl")["split"]) == ["test", "train"]
    assert "no dialogues in TERMS." in caplog.text
    with pytest.raises(DataError, match="no dev split, only test"):
        load_dialogues(tmp_path / "test", split="dev")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (f"{LINE}\n\n{LINE[:-3]}\n", r"logs, line 3, column \d+: broken JSON"),
        (f"{LINE[:-3]}\n{LINE}\n", r"logs, line 1, column \d+: broken JSON"),
        (f'{LINE}\n{{"text": "hi"}}', 'line 2: the record has no "messages"'),
        (f"{LINE}\n{LINE.replace('user', 'Ann')}", "line 2: message 1 has the role 'Ann'.* --roles Ann=user"),
        ('{"messages": [{"role": "user", "content": 5}]}', "line 1: message 1 needs"),
        ('{"messages": [{"role": "user", "content": "", "acts": "bye"}]}', '"acts" of message 1 must be a list'),
        ('{"messages": [{"role": "user", "content": "\\ud83d"}]}', "half of a cut character"),
        (json.dumps(TAXI | {"split": "holdout"}), "split 'holdout' is unknown"),
        (LINE.replace("taxi", "café").encode() + b"\n" + LINE.encode().replace(b"x", b"\xff"), "line 2: not UTF-8"),
        (gzip.compress(LINE.encode())[:-12], "cannot be read"),
        ("[" * 100_000, "too deep"),
        ("", "holds no dialogues"),
        ("name,phone\nAnn,123\n\n", "The columns are name, phone.* --columns"),
        ('[{"dialogue_idx": 0, "dialogue": [{}]}]', "item 1: not a valid woz dialogue .*system_transcript"),
    ],
    ids=range(14),
)
def test_a_bad_file_is_refused_with_its_place_and_cause(tmp_path, content, message):
    (tmp_path / "logs").write_bytes(content if isinstance(content, bytes) else content.encode())
    with pytest.raises(DataError, match=message):
        load_dialogues(tmp_path / "logs")


def test_a_long_list_of_files_passed_over_is_cut_short(tmp_path, caplog):
    write_lines(tmp_path / "a.jsonl", [TAXI])
    for number in range(10, 35):
        (tmp_path / f"note{number}").write_text("Some words.")
    load_dialogues(tmp_path)
    assert "note18, note19 and 15 more." in caplog.text


def test_a_missing_path_and_an_unknown_format_are_refused(tmp_path):
    with pytest.raises(DataError, match="nowhere: no such file"):
        load_dialogues(tmp_path / "nowhere")
    with pytest.raises(DataError, match="format 'yaml' is unknown"):
        load_dialogues(tmp_path, format="yaml")


def test_overlap_ignores_spacing_but_not_the_ending():
    long, short = ["I don't need a hotel in the north of the town."] * 4, ["Hi", "Hello", "Help", "Sure"]
    held_out = [{"messages": chat(*opening, "one ending")} for opening in (long, short)]
    same = {"messages": chat(*(text.upper().replace("N'T", " n't") for text in long), "One ending!")}
    other = {"messages": chat(*short, "another ending")}
    assert without_overlap([same, other], held_out) == [other]


@pytest.mark.parametrize(
    ("source", "dialogues", "utterances"),
    [
        ("sgd/dev", {"dev": 1988}, 36_526),
        ("multiwoz21", {"dev": 999, "test": 1000}, 14_730 + 14_744),
        ("multiwoz22/text", {"train": 8437}, 113_552),
        # Two utterances a turn pair, less each dialogue's empty opening.
        ("woz2", {"train": 600, "dev": 200, "test": 400}, 2 * (2536 + 830 + 1646) - 1200),
    ],
)
def test_real_corpora_have_their_published_counts(real_data, source, dialogues, utterances):
    data = load_dialogues(real_data / source)
    assert Counter(data["split"]) == dialogues
    assert sum(map(len, data["messages"])) == utterances


def test_an_unreadable_json_lines_file_in_a_folder_is_refused(tmp_path):
    write_lines(tmp_path / "a.jsonl", [TAXI])
    (tmp_path / "b.jsonl").write_bytes(LINE[:-3].encode("utf-16"))
    with pytest.raises(DataError, match=r"b\.jsonl, line 1, column \d+: broken JSON"):
        load_dialogues(tmp_path)
