import pytest
from hypothesis import given
from hypothesis import strategies as st
from transformers import AutoTokenizer

from tests.dialogues import PERSONAS, SMALL_TALK, chat
from todkit import PersonaSparseTokenizer
from todkit.tokenization.persona import window_starts


def attributes_by_token(tokenizer, inputs):
    rows = zip(inputs["attribute_ids"], inputs["attribute_weights"], strict=True)
    return [{tokenizer.attribute_values[i - 1][1]: w for i, w in zip(*row, strict=True) if w} for row in rows]


def test_turns_open_with_the_separator_and_the_persona_is_a_key_value_sequence(persona_tokenizer):
    inputs = persona_tokenizer.encode_dialogue({"personas": PERSONAS, "messages": chat("Hi", "Yo")})
    assert persona_tokenizer.decode(inputs["input_ids"]) == "_SPEHi_SPEYo"
    assert (
        persona_tokenizer.decode(inputs["persona_input_ids"])
        == "_SPElocation: York_SPEtags: jazz, chess_SPEI keep bees."
    )
    expected = [{"Bath": 1}] * 3 + [{"York": 1, "jazz": 0.5, "chess": 0.5}] * 3
    assert attributes_by_token(persona_tokenizer, inputs) == expected


def test_speakers_come_before_roles_and_unknown_values_add_nothing(persona_tokenizer):
    personas = PERSONAS | {"guest": {"location": "Mars", "tags": ["jazz", "golf"]}}
    record = {"personas": personas, "messages": [{"role": "assistant", "speaker": "guest", "content": ""}]}
    inputs = persona_tokenizer.encode_dialogue(record)
    assert attributes_by_token(persona_tokenizer, inputs) == [{"jazz": 1}]
    assert "Mars" in persona_tokenizer.decode(inputs["persona_input_ids"])
    assert not any(persona_tokenizer.encode_dialogue(record, persona={})["persona_attention_mask"])


@pytest.mark.parametrize("kind", ["gpt2", "characters"])
def test_typed_special_tokens_stay_text_and_a_saved_tokenizer_is_the_same(persona_tokenizer, tmp_path, kind):
    tokenizer = persona_tokenizer if kind == "gpt2" else PersonaSparseTokenizer.from_characters(["你好"])
    tokenizer.learn_attributes([{"location": "北京"}])
    tokenizer.windows = tokenizer.windows | {"max_persona_length": 40}
    tokenizer.save_pretrained(tmp_path)
    typed = "你 _SPE <|endoftext|> [PAD]"
    for each in (tokenizer, AutoTokenizer.from_pretrained(tmp_path), PersonaSparseTokenizer.from_pretrained(tmp_path)):
        inputs = each.encode_dialogue(typed, persona=typed)
        assert each.decode_reply(inputs["input_ids"]) == each.decode_reply(inputs["persona_input_ids"]) == typed
        assert each.encode_dialogues(SMALL_TALK).data == tokenizer.encode_dialogues(SMALL_TALK).data
        assert (each.attribute_values[-1], len(each)) == (["location", "北京"], len(tokenizer))


def test_a_long_dialogue_keeps_its_newest_text(persona_tokenizer):
    persona_tokenizer.windows["max_context_length"] = 8
    encoded = persona_tokenizer.encode_dialogues([chat("aaa", "bbb", "c", "d"), "0123456789"])["input_ids"]
    assert [persona_tokenizer.decode_reply(ids) for ids in encoded] == ["cd", "3456789"]


@given(st.lists(st.integers(1, 20), min_size=1))
def test_a_window_always_fits_and_depends_on_earlier_turns_only(lengths):
    starts = window_starts(lengths, 20)
    assert all(0 < sum(lengths[start : end + 1]) <= 20 for end, start in enumerate(starts))
    assert window_starts(lengths[:-1], 20) == starts[:-1]


def test_a_nested_persona_is_refused(persona_tokenizer):
    with pytest.raises(ValueError, match="'home' must be a value or a list"):
        persona_tokenizer.encode_dialogue("Hi", persona={"home": {"town": "York"}})


@pytest.mark.parametrize("key", ["assistant", "Assistant", "system"])
def test_one_persona_serves_a_batch_and_the_agent_may_be_keyed_as_its_role_is_written(persona_tokenizer, key):
    persona = PERSONAS["assistant"]
    keyed = persona_tokenizer.encode_dialogue({"personas": {key: persona}, "messages": chat("Hi")})
    batch = persona_tokenizer.encode_dialogues(["Hi", "Yo"], persona)
    assert batch["persona_input_ids"] == [keyed["persona_input_ids"]] * 2
