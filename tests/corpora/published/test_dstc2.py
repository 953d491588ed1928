import json
import shutil
from collections import Counter

import pytest

from todkit import DataError
from todkit.corpora.loading import read_source


def write_call(root, name):
    folder = root / "data/group" / name
    folder.mkdir(parents=True)
    output = {"transcript": "Which food? ", "dialog-acts": [{"act": "request"}, {"act": "Offer"}, {"act": "request"}]}
    turns = {"log": {"output": output}, "label": {"transcription": "thai", "goal-labels": {"food": "thai"}}}
    for side, turn in turns.items():
        (folder / f"{side}.json").write_text(json.dumps({"session-id": name, "turns": [turn]}))
    return folder


def write_lists(root, **calls):
    (root / "scripts/config").mkdir(parents=True)
    for split, name in calls.items():
        (root / f"scripts/config/dstc2_{split}.flist").write_text(f"group/{name}\n")


def pack(folder, name):
    return shutil.make_archive(folder.parent / name, "gztar", folder)


def test_the_system_speaks_first_and_labels_are_not_passed_over(tmp_path, caplog):
    folder = write_call(tmp_path, "a")
    write_lists(tmp_path, dev="a")
    messages = [
        {"role": "assistant", "content": "Which food?", "acts": ["offer", "request"]},
        {"role": "user", "content": "thai", "state": {"food": "thai"}},
    ]
    for source in (tmp_path / "data", folder, folder / "log.json"):
        assert read_source(source) == [{"id": "a", "split": "dev", "personas": None, "messages": messages}]
    assert not caplog.text


@pytest.mark.parametrize("lists", ["calls", "."], ids=["inside", "beside"])
def test_an_archive_finds_its_lists(tmp_path, lists):
    for name in "abc":
        write_call(tmp_path / "calls", name)
    write_lists(tmp_path / lists, test="a", dev="b")
    records = read_source(pack(tmp_path / "calls", "packed"))
    assert [record["split"] for record in records] == ["test", "dev", "train"]


def test_without_lists_a_call_needs_a_group_or_a_folder_that_tells_its_split(tmp_path):
    write_call(tmp_path / "calls", "a")
    with pytest.raises(DataError, match=r"scripts/config/dstc2_dev\.flist"):
        read_source(pack(tmp_path / "calls", "dstc2_traindev"))
    assert read_source(pack(tmp_path / "calls", "dstc2_test"))[0]["split"] == "test"
    (tmp_path / "calls/data/group").rename(tmp_path / "calls/data/Mar13_S2A0")
    assert read_source(tmp_path / "calls")[0]["split"] == "test"


def test_further_copies_are_left_out_with_a_warning(tmp_path, caplog):
    write_call(tmp_path / "calls", "a")
    write_lists(tmp_path, train="a")
    pack(tmp_path / "calls", "packed")
    turn = {"system_transcript": "", "transcript": "thai", "turn_label": []}
    for name in ("dstc2_test_en.json", "woz_test_en.json"):
        (tmp_path / name).write_text(json.dumps([{"dialogue_idx": name, "dialogue": [turn]}]))
    assert [record["id"] for record in read_source(tmp_path)] == ["a", "woz_test_en.json"]
    assert "left out 1 repeats" in caplog.text
    assert "left out the conversion in dstc2_test_en.json." in caplog.text
    assert len(read_source(tmp_path / "*.json")) == 2


@pytest.mark.parametrize("name", ["log.json", "label.json"])
def test_half_a_call_is_refused(tmp_path, name):
    (write_call(tmp_path, "a") / name).unlink()
    with pytest.raises(DataError, match=f"Put its {name} in the same folder"):
        read_source(tmp_path)


def test_labels_that_do_not_fit_the_log_are_refused(tmp_path):
    (write_call(tmp_path, "a") / "label.json").write_text(json.dumps({"session-id": "a", "turns": []}))
    with pytest.raises(DataError, match=r"log\.json, with label\.json: .* number of turns"):
        read_source(tmp_path)


def test_real_calls_take_their_splits_from_the_lists_beside_the_archive(real_data):
    records = read_source(real_data / "dstc2/untouched_20_calls.tar.xz")
    assert Counter(record["split"] for record in records) == {"train": 10, "dev": 10}
    assert all(record["messages"][0]["acts"] == ["welcomemsg"] for record in records)
