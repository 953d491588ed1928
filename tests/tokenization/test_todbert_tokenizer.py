import pickle
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from transformers import AutoTokenizer, BertTokenizer

from tests.dialogues import chat
from todkit import TodBertTokenizer

TAXI = chat("a taxi please", "where to", "the station")


def tokens(tokenizer, dialogue, **options):
    return " ".join(tokenizer.convert_ids_to_tokens(tokenizer.encode_dialogue(dialogue, **options)["input_ids"]))


def test_turns_open_with_markers_and_a_user_opens_after_an_empty_system_turn(tokenizer):
    assert tokens(tokenizer, TAXI) == "[CLS] [SYS] [USR] a taxi please [SYS] where to [USR] the station"
    assert tokens(tokenizer, {"messages": TAXI}) == tokens(tokenizer, TAXI)
    assert tokens(tokenizer, "你好") == "[CLS] [SYS] [USR] 你 好"
    assert tokens(tokenizer, chat("where to", first="assistant")) == "[CLS] [SYS] where to"


def test_system_is_the_agent_only_if_it_answers_and_no_assistant_does(tokenizer):
    system = {"role": "system", "content": "yes"}
    assert tokens(tokenizer, [system, *chat("two")]) == "[CLS] [SYS] [USR] two"
    assert tokens(tokenizer, [system, *chat("two"), system]) == "[CLS] [SYS] yes [USR] two [SYS] yes"
    assert tokens(tokenizer, [system, *TAXI]) == tokens(tokenizer, TAXI)


@pytest.mark.parametrize(
    ("max_length", "expected"),
    [
        (11, "[CLS] [USR] a taxi please [SYS] where to [USR] the station"),
        (9, "[CLS] [USR] please [SYS] where to [USR] the station"),
        (8, "[CLS] [SYS] where to [USR] the station"),
        (3, "[CLS] [USR] station"),
    ],
)
def test_truncation_keeps_the_newest_turn_and_every_kept_turns_marker(tokenizer, max_length, expected):
    assert tokens(tokenizer, TAXI, max_length=max_length) == expected


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.sampled_from(["[SYS]", "[usr]", "[SEP]", "[MASK]", "[CLS]", "[PAD]"]) | st.text(max_size=5)))
def test_typed_special_tokens_stay_text(tokenizer, parts):
    ids = tokenizer.encode_dialogue("".join(parts))["input_ids"]
    assert set(ids[3:]) & set(tokenizer.all_special_ids) <= {tokenizer.unk_token_id}


def test_text_stays_text_in_copies_and_beside_stock_calls_in_other_threads(tokenizer):
    expected = "[CLS] [SYS] [USR] [ s ##y ##s ] [ s ##e ##p ]"

    def encode(_):
        assert tokenizer("[SYS]", truncation=True, max_length=3)["input_ids"][1] == tokenizer.sys_token_id
        return tokens(tokenizer, "[SYS] [SEP]")

    assert encode(0) == tokens(pickle.loads(pickle.dumps(tokenizer)), "[SYS] [SEP]") == expected
    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(encode, range(200))) == {expected}


def test_words_added_later_are_used(tokenizer):
    assert "minicab" not in tokens(tokenizer, "minicab")
    tokenizer.add_tokens(["minicab"])
    assert tokens(tokenizer, "minicab").endswith("[USR] minicab")


CALL = [{"type": "function", "function": {"name": "book", "arguments": "{}"}}]
PARTS = [{"type": "text", "text": "a"}, {"type": "image_url", "image_url": {}}, {"type": "input_text", "text": "taxi"}]


@pytest.mark.parametrize(
    "messages",
    [
        TAXI,
        TAXI[1:],
        [{"role": "system", "content": "yes"}, *TAXI],
        [{"role": "system", "content": "yes"}, {"role": "user", "content": "taxi"}],
        [{"role": "user", "content": "taxi"}, {"role": "system", "content": "yes"}],
        [{"role": "developer", "content": "yes"}, {"role": "user", "content": PARTS}],
        [{"from": "Human", "value": "taxi"}, {"from": "function_call", "value": "a"}, {"from": "gpt", "value": "yes"}],
        [
            {"role": "user", "content": "taxi", "tool_calls": None},
            {"role": "assistant", "content": None, "tool_calls": CALL},
            {"role": "assistant", "content": "", "tool_calls": CALL},
            {"role": "tool", "content": "a"},
            {"role": "system", "content": "a"},
            {"role": "assistant", "content": "yes", "tool_calls": CALL},
            {"role": "user", "content": ""},
        ],
    ],
)
def test_the_chat_template_agrees_on_ordinary_text(tokenizer, messages):
    assert tokenizer.apply_chat_template(messages)["input_ids"] == tokenizer.encode_dialogue(messages)["input_ids"]


def test_batches_are_padded_with_a_mask(tokenizer):
    batch = tokenizer.encode_dialogues(["yes", TAXI], return_tensors="pt")
    assert batch["attention_mask"].sum(1).tolist() == [4, 12]
    assert batch["input_ids"][1:].equal(tokenizer.encode_dialogue(TAXI, return_tensors="pt")["input_ids"])


def test_a_cased_tokenizer_survives_saving(vocabulary, tmp_path):
    BertTokenizer(vocab=vocabulary | {"Taxi": len(vocabulary)}, do_lower_case=False).save_pretrained(tmp_path / "stock")
    TodBertTokenizer.from_pretrained(tmp_path / "stock").save_pretrained(tmp_path / "ours")
    loaded = AutoTokenizer.from_pretrained(tmp_path / "ours")
    assert tokens(loaded, "Taxi taxi") == "[CLS] [SYS] [USR] Taxi taxi"
    assert len(loaded) == len(vocabulary) + 3


@pytest.mark.parametrize(
    ("dialogue", "message"),
    [([], "one or more messages"), ([{"role": "Ann", "content": ""}], "role 'Ann'"), (["hi"], "message 1 needs")],
)
def test_what_is_not_a_dialogue_is_refused(tokenizer, dialogue, message):
    with pytest.raises(ValueError, match=message):
        tokenizer.encode_dialogue(dialogue)
