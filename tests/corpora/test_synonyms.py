"""A source's synonyms travel with its dialogues."""

import json

import pytest
from datasets import Dataset, concatenate_datasets, load_from_disk

from todkit import DataError, load_dialogues, load_sample
from todkit.corpora.loading import read_source, read_synonyms
from todkit.corpora.synonyms import synonyms_of

LISTED = {"*": {"cab": "taxi"}}


@pytest.fixture
def project(tmp_path):
    folder = tmp_path / "bot"
    folder.mkdir()
    examples = "".join(f"    - a [bus](vehicle) at {hour}\n" for hour in range(6))
    (folder / "nlu.yml").write_text(f"nlu:\n- intent: book\n  examples: |\n{examples}")
    (folder / "synonyms.yml").write_text("nlu:\n- synonym: taxi\n  examples: |\n    - cab\n")
    return folder


def test_a_dataset_keeps_the_synonyms_through_every_selection(project, tmp_path):
    assert read_synonyms(project) == LISTED
    data = load_dialogues(project)  # from the cache
    data.save_to_disk(tmp_path / "saved")
    joined = concatenate_datasets([load_sample("dev"), data])
    assert joined[0]["synonyms"] is None
    for kept in (
        data.select([4, 5]),
        data.filter(lambda record: "5" in record["messages"][0]["content"]),
        data.shuffle(seed=1),
        *data.train_test_split(0.5).values(),
        joined,
        load_from_disk(tmp_path / "saved"),
        load_dialogues(data.select([3])),
        load_dialogues(project, split="train"),
        list(data),
        Dataset.from_list(list(data)),
    ):
        assert synonyms_of(kept) == LISTED


def test_converted_records_keep_the_synonyms(project, tmp_path):
    (tmp_path / "all.jsonl").write_text("\n".join(map(json.dumps, read_source(project))))
    load_dialogues(project).to_parquet(tmp_path / "all.parquet")
    for name in ("all.jsonl", "all.parquet"):
        assert synonyms_of(load_dialogues(tmp_path / name)) == synonyms_of(read_source(tmp_path / name)) == LISTED


def test_other_data_has_no_synonyms_and_a_stream_is_not_consumed():
    stream = iter(["hi"])
    data = load_dialogues([{"messages": [{"role": "user", "content": "hi"}]}])
    assert [synonyms_of(each) for each in (None, ["hi"], stream, data)] == [{}] * 4
    assert list(stream) == ["hi"] and data.column_names == ["id", "split", "personas", "messages"]


def test_synonyms_of_another_shape_are_refused():
    with pytest.raises(DataError, match='"synonyms" must be'):
        load_dialogues([{"messages": [{"role": "user", "content": "hi"}], "synonyms": {"cab": "taxi"}}])


def test_a_log_may_use_the_key_for_something_else(tmp_path):
    record = {"messages": [{"role": "user", "content": "hi"}], "synonyms": ["cab"]}
    (file := tmp_path / "log.jsonl").write_text(json.dumps(record))
    for source in ([record], file):
        assert len(data := load_dialogues(source)) == 1 and synonyms_of(data) == {}
