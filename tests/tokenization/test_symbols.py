import pytest

from tests.tasks import blank_model, encode_turns
from todkit import TodBertTokenizer
from todkit.configuration.ontology import value_key
from todkit.configuration.synonyms import tidy_synonyms, value_for
from todkit.tokenization.units import units_of


@pytest.fixture
def spelling(backbone, tmp_path):
    """The tokenizer of a new model, saved and loaded."""
    tokenizer = TodBertTokenizer.from_pretrained(backbone)
    blank_model("intent", backbone, tokenizer)
    tokenizer.save_pretrained(tmp_path)
    return TodBertTokenizer.from_pretrained(tmp_path)


def test_an_unknown_emoji_is_read_as_its_name(spelling):
    assert spelling.dialogue_ids("yes👍🏽") == spelling.dialogue_ids("yes thumbs up sign")
    assert len({tuple(spelling.dialogue_ids(each)) for each in ("👍", "👎", "🇩🇪", "🇫🇷", "👩‍🚀", "👩")}) == 6


def test_the_tokens_of_a_name_are_one_word_at_the_emoji_s_place(spelling):
    turn = encode_turns(spelling, "north👍 two")[1]
    assert list(dict.fromkeys(zip(turn.offsets, turn.words, strict=True))) == [((0, 5), 0), ((5, 6), 1), ((7, 10), 2)]


def test_without_names_a_word_beside_an_emoji_keeps_its_own_tokens(backbone):
    encoder = TodBertTokenizer.from_pretrained(backbone).turn_encoder
    texts = ("north🚕 🚕", "north 🚕")
    turns = [encoder.encode_turns([{"role": "user", "content": text}], split_words=True)[1] for text in texts]
    assert turns[0].ids == turns[1].ids and turns[0].text == texts[0]


@pytest.mark.parametrize("mark", ["\u200e", "\u2069", "\u202c", "\ufeff"])
def test_direction_marks_are_no_part_of_a_span_or_a_value(mark):
    assert units_of(f"to {mark}NYC{mark}.") == [(0, 2), (4, 7), (8, 9)]
    synonyms = tidy_synonyms({"city": {"the big apple": "New York"}})
    assert value_for(synonyms, "city", f"the {mark}Big{mark} Apple") == "New York"
    assert value_for(synonyms, "city", f"St {mark}Ives") == "St Ives"
    assert value_key(f"St {mark}Ives") == value_key("st ives")
