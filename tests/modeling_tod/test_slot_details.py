"""`details=True`: each slot's probability, the turn that set it, and its span."""

import pytest

import todkit
from tests.tasks import CAUSAL, HOTEL, SCHEMA, TAXI, assert_same_answers, lively_model
from todkit.configuration.ontology import value_key
from todkit.inference.processors.state import StateProcessor
from todkit.tokenization.windows import Turn


def test_a_slot_keeps_the_turn_at_which_its_value_took_the_lead():
    here, offer, memory = {"turn": 0, "start": 2, "end": 7}, {"turn": 3, "start": 0, "end": 5}, {}

    def after(turn, gate, *written):
        processor, said = StateProcessor(todkit.TodBertDSTConfig(head="tracker")), Turn(turn, "user", "", [], [], [])
        return processor.answer(said, [{"area": (gate, written)}], memory, {"details": True})["slots"]

    assert after(0, 0.8, ("north", 1.0, here)) == {"area": {"score": 0.8, "turn": 0, "start": 2, "end": 7}}
    assert after(2, 0.5, ("North", 1.0, None)) == {"area": {"score": 0.9, "turn": 0, "start": 2, "end": 7}}
    assert after(4, 0.75, ("south", 1.0, offer)) == {
        "area": {"score": 0.75, "turn": 4, "start": None, "end": None, "source": offer}
    }
    assert after(6, 1.0, ("none", 1.0, None)) == {}


@pytest.mark.parametrize(
    ("task", "fields"), [("dst", {}), ("tracker", {}), ("tracker", {"scorer": "attention"}), ("schema", {})]
)
def test_details_add_to_the_answer_and_their_spans_spell_the_values(task, fields, backbone, tokenizer):
    model, messages = lively_model(task, backbone, tokenizer, max_context_length=24, **CAUSAL | fields), HOTEL + TAXI
    live, spans = todkit.Conversation(model, tokenizer, details=True), 0
    assert live.assistant("yes") == {"state": {}, "slots": {}} | ({"unset": list(SCHEMA)} if task == "schema" else {})
    for message in messages:
        answer = live.add(**message)
        assert_same_answers([answer], model.answer(tokenizer, [live.messages], details=True))
        assert [{"state": answer["state"]}] == model.answer(tokenizer, [live.messages])
        assert answer["slots"].keys() == answer["state"].keys()
        for slot, details in answer["slots"].items():
            assert 0 < details["score"] <= 1.0001 and live.messages[details["turn"]]["role"] == "user"
            if (place := details.get("source", details))["start"] is not None:
                text = live.messages[place["turn"]]["content"][place["start"] : place["end"]]
                assert value_key(text) == value_key(answer["state"][slot])
                spans += 1
    assert bool(spans) == (task != "dst")
