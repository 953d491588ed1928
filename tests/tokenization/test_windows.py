from hypothesis import given
from hypothesis import strategies as st

import todkit
from tests.dialogues import chat
from tests.tasks import encode_turns
from todkit.tokenization.windows import cut_windows

turns = st.lists(st.tuples(st.sampled_from(["user", "assistant"]), st.integers(0, 14)), min_size=1, max_size=12)


def messages_from(shape):
    return [{"role": role, "content": "a " * words} for role, words in shape]


def windows_of(tokenizer, turns, answered, max_length=64, turn_causal=False):
    return cut_windows(turns, answered, max_length, turn_causal, tokenizer.cls_token_id)


def shown(tokenizer, window):
    return " ".join(tokenizer.convert_ids_to_tokens(window.ids))


def test_a_full_window_starts_another_with_the_latest_exchanges_that_fit_in_a_quarter(tokenizer):
    encoded = encode_turns(tokenizer, chat("a taxi please", "where to", "the station", "yes", "two", "book", "bye bye"))
    first, second = windows_of(tokenizer, encoded, [0, 2, 4, 6], 18, turn_causal=True)
    assert (first.answered, second.answered) == ([0, 2, 4], [6])
    assert shown(tokenizer, second) == "[CLS] [SYS] yes [USR] two [SYS] book [USR] bye bye"
    assert second.turn_mask == [0, 0, 0, 0, 0, 0, 0, 1, 0, 0]


def test_a_system_turn_is_read_with_the_user_turn_after_it_however_long(tokenizer):
    encoded = encode_turns(tokenizer, chat("where to", "a " * 30 + "station", "bye", first="assistant"))
    (window,) = windows_of(tokenizer, encoded, [0], 10)
    assert shown(tokenizer, window) == "[CLS] [SYS] to [USR] a a a a a station"


def test_plain_windows_are_what_encode_dialogue_gives(tokenizer):
    messages = chat("a taxi please", "where to", "the station", "yes", "thanks")
    for window in windows_of(tokenizer, encode_turns(tokenizer, messages), [0, 2, 4], 10):
        assert window.ids == tokenizer.dialogue_ids(messages[: window.answered[0] + 1], 10)


@given(turns, st.integers(3, 40), st.booleans())
def test_windows_fit_answer_each_turn_once_and_ignore_later_turns(backbone, shape, length, turn_causal):
    tokenizer = todkit.TodBertTokenizer.from_pretrained(backbone)
    messages = messages_from(shape)
    windows = windows_of(tokenizer, encode_turns(tokenizer, messages), range(len(shape)), length, turn_causal)
    assert [turn for window in windows for turn in window.answered] == list(range(len(shape)))
    for window in windows:
        assert len(window.turn_mask) == len(window.ids) <= length
        assert sum(window.turn_mask) == len(window.answered)
        for turn in (turn for turn in window.answered if shape[turn][0] == "user"):
            (alone,) = windows_of(tokenizer, encode_turns(tokenizer, messages[: turn + 1]), [turn], length, turn_causal)
            assert window.ids[: len(alone.ids)] == alone.ids


def test_exchanges_after_the_last_answer_are_left_out(tokenizer):
    (window,) = windows_of(
        tokenizer, encode_turns(tokenizer, chat("a taxi", "where to", "north")), [0], turn_causal=True
    )
    assert shown(tokenizer, window) == "[CLS] [SYS] [USR] a taxi"
