"""A word in a file's name gives a split only where it is not the file's subject."""

import shutil

import pytest

from todkit.corpora.loading import read_source

TWO = ["pay", "greet"]


@pytest.mark.parametrize("suffix", ["csv", "yml"])
@pytest.mark.parametrize(
    "files",
    [
        {"book_test_drive": (["book_test_drive"], None), "validate_card": (["check_card"], None)},
        {"cancel_test": (["cancel_test"], None), "book_train": (["book_train"], None)},
        {"book_test": (["bookTest"], None), "book_train": (["bookTrain"], None)},
        {"test_drive": (["book_test_drive", "ask_price"], None), "train": (["rail"], "train")},
        {"bank_test": (TWO, "test"), "valid_rare": (TWO, "dev")},
        {"bank_test": (["pay"], "test"), "bank_train": (["pay"], "train")},
        {"pay_test": (["pay"], "test"), "pay": (["pay"], None)},
        {"oos_test": (["oos"], "test"), "train": (TWO, "train")},
        {"test_data": (["pay"], "test"), "validation-00000-of-00001": (["pay"], "dev")},
        {"test/book_train": (["book_train"], "test"), "dev/validate_card": (["check_card"], "dev")},
        {"validate_id": (["validate_id"], None), "iq_test": (["iqTest"], None), "validate_data": (["pay"], "dev")},
        {"test": (["test"], "test"), "test_de": (["test_de", "pay"], "test")},
        {
            "validate_card": (["check", "expiry"], None),
            "test_results": (["a", "b"], None),
            "train": (TWO, "train"),
        },
    ],
    ids=range(13),
)
def test_each_file_gets_its_split(tmp_path, files, suffix):
    for number, (name, (intents, _)) in enumerate(files.items()):
        rows = ["text,label", *(f"file {number},{intent}" for intent in intents)]
        items = ["nlu:", *(f"- intent: {intent}\n  examples: |\n    - file {number}" for intent in intents)]
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / f"{name}.{suffix}").write_text("\n".join(rows if suffix == "csv" else items))
    found = {record["messages"][0]["content"]: record["split"] for record in read_source(tmp_path)}
    assert found == {f"file {number}": split for number, (_, split) in enumerate(files.values())}


def test_the_results_of_rasa_test_are_no_training_data(tmp_path):
    (tmp_path / "results").mkdir()
    (tmp_path / "results/intent_errors.json").write_text('[{"text": "held out", "intent": "pay"}]')
    (tmp_path / "a.csv").write_text("text,label\nhi,greet\n")
    assert len(read_source(tmp_path)) == 1


def test_texts_show_the_subject_of_a_file_without_intents(tmp_path):
    (tmp_path / "test_drive_chats.csv").write_text("question,answer\nA test drive?,Gladly\n")
    assert read_source(tmp_path)[0]["split"] is None


@pytest.mark.parametrize(("name", "split"), [("test_drive_bot", None), ("bank_test", "test")])
def test_an_archive_names_a_split_with_its_last_word(tmp_path, name, split):
    (tmp_path / "in").mkdir()
    (tmp_path / "in/a.csv").write_text("text,label\nhi,greet\n")
    assert read_source(shutil.make_archive(tmp_path / name, "zip", tmp_path / "in"))[0]["split"] == split
