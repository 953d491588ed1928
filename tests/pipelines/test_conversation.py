import json
import pickle

import pytest

import todkit
from tests.tasks import CAUSAL, HOTEL, TAXI, assert_same_answers


@pytest.mark.parametrize("turn_causal", [False, True])
@pytest.mark.parametrize("task", ["prototypes", "tracker", "acts", "cosine-response"])
def test_a_conversation_goes_on_from_its_json_state_after_any_turn(task, turn_causal, make_pipeline):
    pipe = make_pipeline(task, turn_causal=turn_causal, pooling="last_turn", max_context_length=20)
    live, moved = pipe.conversation(), pipe.conversation()
    moved.load_state_dict(live.state_dict())
    for message in HOTEL + TAXI:
        answer = live.add(**message)
        assert_same_answers(moved.add(**message), answer)
        assert_same_answers(moved.load_state_dict(json.loads(json.dumps(live.state_dict()))), answer)


def test_a_broken_state_leaves_the_conversation_as_it_was(make_pipeline):
    live = make_pipeline("tracker").conversation()
    live.user("cheap")
    for state in (None, {}, {"messages": None}, {"messages": [{"role": "user"}]}):
        with pytest.raises(todkit.UsageError):
            live.load_state_dict(state)
    assert live.state_dict() == {"messages": [{"role": "user", "content": "cheap"}]}


def test_a_pickle_holds_no_cache_and_goes_on_alike(make_pipeline):
    live = make_pipeline("prototypes", **CAUSAL).conversation()
    for message in HOTEL:
        live.add(**message)
    saved = pickle.dumps(live)
    assert b"TurnCache" not in saved
    assert_same_answers(pickle.loads(saved).user("a taxi"), live.user("a taxi"))
