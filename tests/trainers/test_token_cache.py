import pickle

import pytest

import todkit
from tests.dialogues import chat, write_lines
from todkit.trainers.token_cache import caching

MESSAGES = chat("A taxi, [SYS] please", "", "你好 zebra", "")


@pytest.fixture
def data(tmp_path, monkeypatch):
    monkeypatch.setenv("TODKIT_CACHE", str(tmp_path / "cache"))
    return todkit.load_dialogues(write_lines(tmp_path / "a.jsonl", [MESSAGES]))


def test_a_later_run_gets_the_same_tokens_without_tokenizing(tokenizer, data):
    expected = tokenizer.encode_turns(MESSAGES)
    first = caching(tokenizer, data)
    assert first.encode_turns(MESSAGES) == expected
    later = pickle.loads(pickle.dumps(first))
    later._text_encodings.encode = None
    assert later.encode_turns(MESSAGES) == expected


def test_another_vocabulary_has_its_own_entries(tokenizer, persona_tokenizer, data):
    caching(tokenizer, data).encode_texts(["zebra"])
    tokenizer.add_tokens(["zebra"])
    for each in (tokenizer, persona_tokenizer):
        assert caching(each, data).encode_texts(["zebra"]) == each.encode_texts(["zebra"])


def test_a_broken_cache_is_passed_by_and_data_in_memory_uses_none(tokenizer, data):
    cached = caching(tokenizer, data)
    cached._text_encodings.path.write_bytes(b"not a database" * 20)
    assert cached.dialogue_ids(MESSAGES) == tokenizer.dialogue_ids(MESSAGES)
    assert caching(tokenizer, list(data)) is tokenizer
