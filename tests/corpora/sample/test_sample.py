import hashlib
import json
from collections import Counter
from itertools import pairwise
from typing import Any

import pytest

from todkit.corpora.sample import task_dialogues

Records = list[dict[str, Any]]


@pytest.fixture(scope="module")
def records() -> Records:
    return task_dialogues()


def messages_of(records: Records, role: str) -> list[dict[str, Any]]:
    return [message for record in records for message in record["messages"] if message["role"] == role]


def test_sample_is_the_same_on_every_call_and_platform(records: Records) -> None:
    assert task_dialogues() == records
    # A change to the wording or the generator changes this digest, and every score measured on the sample.
    fields = [{key: record[key] for key in ("id", "split", "messages")} for record in records]
    assert hashlib.sha256(json.dumps(fields).encode()).hexdigest()[:16] == "87997e497bdb1795"


def test_splits_hold_different_dialogues(records: Records) -> None:
    assert Counter(record["split"] for record in records) == {"train": 400, "dev": 100, "test": 100}
    assert [record["id"] for record in records] == [f"sample-{number:04d}" for number in range(1, 601)]
    assert len({json.dumps(record["messages"]) for record in records}) == 600


def test_roles_alternate_in_finished_sentences(records: Records) -> None:
    for record in records:
        messages = record["messages"]
        assert 4 <= len(messages) <= 14
        assert all(first["role"] != second["role"] for first, second in pairwise(messages))
        for text in (message["content"] for message in messages):
            assert not text[0].islower() and text[-1] in ".?!" and "{" not in text and "  " not in text


def test_state_changes_only_by_what_the_user_just_said(records: Records) -> None:
    for record in records:
        before: dict[str, str] = {}
        for message in messages_of([record], "user"):
            assert before.keys() <= message["state"].keys()
            changed = [value for slot, value in message["state"].items() if before.get(slot) != value]
            if message["intent"] == "no_preference":
                assert changed == ["dontcare"]
            else:
                assert all(value in message["content"] for value in changed)
            if message["intent"] in ("inform", "change_request"):
                assert changed
            before = message["state"]


def test_out_of_scope_asides_and_nothing_else_are_declined(records: Records) -> None:
    for record in records:
        for message, reply in pairwise(record["messages"]):
            assert (message.get("intent") == "oos") == ("decline" in reply.get("acts", []))


def test_training_split_holds_every_label(records: Records) -> None:
    def labels(part: Records) -> tuple[set[str], set[str], set[str]]:
        users, assistants = messages_of(part, "user"), messages_of(part, "assistant")
        return (
            {message["intent"] for message in users},
            {slot for message in users for slot in message["state"]},
            {act for message in assistants for act in message["acts"]},
        )

    intents, slots, acts = labels(records)
    assert labels([record for record in records if record["split"] == "train"]) == (intents, slots, acts)
    assert "oos" in intents and 15 <= len(intents) <= 25


def test_dialogues_vary_in_domains_opener_and_replies(records: Records) -> None:
    final_states = [messages_of([record], "user")[-1]["state"] for record in records]
    assert Counter(len({slot.split("-")[0] for slot in state}) for state in final_states) == {1: 480, 2: 120}
    assert {record["messages"][0]["role"] for record in records} == {"user", "assistant"}
    replies = Counter(message["content"] for message in messages_of(records, "assistant"))
    assert len(replies) > 0.75 * replies.total()
    assert max(replies.values()) < 0.01 * replies.total()


def test_entities_only_add_marks_that_spell_the_slots_values(records: Records) -> None:
    marked, count = task_dialogues(with_entities=True), 0
    for message in messages_of(marked, "user"):
        for each in message.pop("entities"):
            assert message["content"][each["start"] : each["end"]] == each["value"]
            count += any(slot.endswith(each["entity"]) for slot in message["state"])
    assert marked == records and count > 1500
