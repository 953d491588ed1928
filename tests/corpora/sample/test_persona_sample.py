import hashlib
import json
from collections import Counter
from itertools import pairwise

import pytest

from todkit import DataError, load_sample
from todkit.corpora.loading import read_sample
from todkit.corpora.sample import persona_dialogues
from todkit.evaluation.persona_rule import shows_persona


@pytest.fixture(scope="module")
def records():
    return read_sample("persona")


@pytest.fixture(scope="module")
def exchanges(records):
    return [
        (said["content"], reply, (record["personas"] or {}).get("assistant"))
        for record in records
        for said, reply in pairwise(record["messages"])
        if reply["role"] == "assistant"
    ]


def test_sample_is_the_same_on_every_call_and_platform(records):
    assert persona_dialogues() == records
    # A change to the wording or the generator changes this digest, and every score measured on the sample.
    assert hashlib.sha256(json.dumps(records).encode()).hexdigest()[:16] == "4cc26f3ae316af57"


def test_splits_hold_different_dialogues_of_short_finished_turns(records):
    assert Counter(record["split"] for record in records) == {"train": 240, "dev": 30, "test": 30}
    assert len({json.dumps(record["messages"]) for record in records}) == 300
    assert {len(record["messages"]) for record in records} == {6, 8, 10, 12}
    for text in (message["content"] for record in records for message in record["messages"]):
        assert text[0].isupper() and text[-1] in ".?!" and "{" not in text and len(text.split()) < 20


def test_personas_are_for_both_speakers_the_assistant_or_nobody(records):
    assert {tuple(record["personas"] or ()) for record in records} == {("assistant", "user"), ("assistant",), ()}
    personas = [persona for record in records for persona in (record["personas"] or {}).values()]
    assert {key for persona in personas for key in persona} == {"location", "job", "tags", "facts"}
    assert all(value for persona in personas for value in persona.values())


def test_a_quarter_of_replies_show_the_persona_and_the_rule_finds_the_same_ones(exchanges):
    labels = [reply["persona_related"] for _, reply, _ in exchanges]
    assert 0.22 < sum(labels) / len(labels) < 0.28
    assert labels == [shows_persona(reply["content"], persona) for _, reply, persona in exchanges]


def test_the_question_hints_at_the_label_without_settling_it(exchanges):
    def share(is_about_you):
        labels = [
            reply["persona_related"]
            for said, reply, _ in exchanges
            if (said.endswith("?") and "you" in said.lower()) == is_about_you
        ]
        return sum(labels) / len(labels)

    assert 0.05 < share(False) < 0.2 and 0.35 < share(True) < 0.8


def test_samples_load_by_kind(records):
    assert list(load_sample("dev", kind="persona")) == [record for record in records if record["split"] == "dev"]
    assert len(read_sample()) == 600
    with pytest.raises(DataError, match="sample 'chat' is unknown"):
        load_sample(kind="chat")
