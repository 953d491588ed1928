import gzip
import shutil
from collections import Counter

import pytest

from tests.own_files import data_file, messages_of, spans_of
from todkit import DataError, load_dialogues
from todkit.corpora.loading import read_source

FOLDER = {
    "seq.in": "row to  old mill \nbook a boat\n",
    "seq.out": "O O B-place I-place\nO O O\n",
    "label": "go\nbook\n",
}


def write_folder(folder, **changed):
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in (FOLDER | changed).items():
        if text is not None:
            (folder / name).write_text(text)
    return folder


@pytest.mark.parametrize(
    "tags",
    ["B-day B-day O B-place I-place", "I-day B-day O I-place I-place", "S-day U-day O B-place E-place"],
)
@pytest.mark.parametrize("line", ["{word} {tag}", "{word}\tNN\t{tag}", "7\t{word}\tgo\t{tag}"])
def test_every_scheme_and_layout_of_conll_gives_the_same_spans(tmp_path, tags, line):
    words = zip(["mon", "mon", "#", "old", "mill"], tags.split(), strict=True)
    text = "-DOCSTART- -X- O\n\n# a comment\n" + "\n".join(line.format(word=word, tag=tag) for word, tag in words)
    file = data_file(tmp_path, text)
    assert spans_of(file) == [[("day", "mon", "mon"), ("day", "mon", "mon"), ("place", "old mill", "old mill")]]
    assert messages_of(file)[0][0]["content"] == "mon mon # old mill"


def test_words_are_found_in_a_text_without_spaces(tmp_path):
    assert spans_of(data_file(tmp_path, "# text = 去老磨坊\n去 O\n老 B-place\n磨坊 I-place\n")) == [
        [("place", "老磨坊", "老磨坊")]
    ]


def test_a_folder_gives_its_splits_packed_or_not_and_no_warning(tmp_path, caplog):
    write_folder(tmp_path / "data/train")
    write_folder(tmp_path / "data/dev", label=None)
    (tmp_path / "data/dev/label.gz").write_bytes(gzip.compress(b"go\r\nbook"))
    (tmp_path / "data/slot_label.txt").write_text("O\nB-place\n")
    mill = [{"entity": "place", "start": 8, "end": 16, "value": "old mill"}]
    for source in (tmp_path / "data", shutil.make_archive(tmp_path / "packed", "zip", tmp_path / "data")):
        records = read_source(source)
        assert [record["split"] for record in records] == ["dev", "dev", "train", "train"]
        assert [record["messages"] for record in records] == 2 * [
            [{"role": "user", "content": "row to  old mill", "intent": "go", "entities": mill}],
            [{"role": "user", "content": "book a boat", "intent": "book", "entities": []}],
        ]
    assert not caplog.text


def test_a_change_to_the_labels_alone_is_seen(tmp_path):
    for label in "ab":
        texts = write_folder(tmp_path, label=f"{label}\nc\n") / "seq.in"
        assert load_dialogues(texts)[0]["messages"][0]["intent"] == label


@pytest.mark.parametrize(
    ("changed", "message"),
    [
        ({"seq.out": "O O O O\nO O\n"}, "seq.in, line 2: the text has 3 words, but 2 tags"),
        ({"seq.out": "O O place O\nO O O\n"}, "line 1: 'place' is not a tag"),
        ({"label": "book\n"}, "has 2 texts, but label has 1"),
        ({"label": "\nbook\n"}, "line 1: the line of label is empty"),
        ({"label": None, "seq.out": None}, "has no labels"),
    ],
)
def test_files_that_do_not_line_up_are_refused(tmp_path, changed, message):
    with pytest.raises(DataError, match=message):
        read_source(write_folder(tmp_path, **changed))


def test_snips_has_its_published_counts(real_data):
    records = read_source(real_data / "snips")
    assert Counter(record["split"] for record in records) == {"train": 13_084, "dev": 700, "test": 700}
    assert len({each["entity"] for record in records for each in record["messages"][0]["entities"]}) == 39
