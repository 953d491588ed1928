import pytest

from tests.own_files import data_file, records_of
from todkit import DataError, load_dialogues

TEXTS = """\
# id = 1
# text-en = a boat to the old mill
# text = Ein Boot zur alten Mühle!
# intent = boat/book
1\tEin\tboat/book\tO
2\tBoot\tboat/book\tO
3\tzur\tboat/book\tO
4\talten\tboat/book\tB-place
5\tMühle\tboat/book\tI-place
6\t!\tboat/book\tO

# text = Is 2 = 2?
# intent = sums
# slots: 3:4:number
1\tIs\tsums\tO
"""


def test_texts_intents_and_entities_are_read(tmp_path):
    mill = [{"entity": "place", "start": 13, "end": 24, "value": "alten Mühle"}]
    file = data_file(tmp_path, TEXTS, "de.valid.conll")
    assert [(record["id"], record["split"], record["messages"]) for record in records_of(file)] == [
        (
            "1",
            "dev",
            [{"role": "user", "content": "Ein Boot zur alten Mühle!", "intent": "boat/book", "entities": mill}],
        ),
        (None, "dev", [{"role": "user", "content": "Is 2 = 2?", "intent": "sums", "entities": []}]),
    ]


def test_tags_that_do_not_fit_their_text_are_counted_and_leave_the_intent(tmp_path):
    file = data_file(tmp_path, TEXTS.replace("5\tMühle", "5\tMuehle"))
    assert records_of(file)[0]["messages"][0].keys() == {"role", "content", "intent"}
    assert file.findings.counts == {"texts' tags that do not fit the text": 1}


def test_a_text_without_an_intent_is_refused_with_its_line(tmp_path):
    with pytest.raises(DataError, match=r"line 12: .*# intent"):
        records_of(data_file(tmp_path, TEXTS.replace("# intent = sums\n", "")))


def test_each_language_has_its_published_counts_and_the_same_intents(real_data):
    for split, count in (("valid", 300), ("test", 500)):
        loaded = [load_dialogues(path) for path in (real_data / "xsid").glob(f"*.{split}.conll*")]
        assert [len(data) for data in loaded] == [count] * 7
        assert all("entities" in messages[0] for data in loaded for messages in data["messages"])
        assert len({frozenset(messages[0]["intent"] for messages in data["messages"]) for data in loaded}) == 1
