import copy
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import todkit
from tests.tasks import HOTEL, assert_same_answers, turn

TEXTS = ["a cheap hotel in the north please", "bye", "a taxi"]
WITH_TOOLS = [
    turn("system", "book a hotel"),
    turn("developer", "be cheap"),
    turn("user", [{"type": "text", "text": "a taxi"}, {"type": "image_url"}, {"type": "text", "text": "please"}]),
    turn("assistant", None, tool_calls=[{"id": "1"}]),
    turn("tool", "two", tool_call_id="1"),
    turn("assistant", "where to"),
    turn("system", "hurry"),
    turn("User", "the station"),
]


def test_arrays_and_series_are_answered_in_order(any_pipeline):
    expected = [any_pipeline(text) for text in TEXTS]
    for column in (np.array(TEXTS), pd.Series(TEXTS, index=[7, 0, 3]), pa.array(TEXTS)):
        assert_same_answers(any_pipeline(column, batch_size=2), expected)
    messages = np.array(HOTEL[:3])  # as pandas reads a Parquet file's lists
    answer = any_pipeline(HOTEL[:3])
    assert any_pipeline(messages) == answer
    assert any_pipeline(pd.Series([messages, {"messages": messages}])) == [answer, answer]


def test_what_is_no_dialogue_is_refused_with_its_place(any_pipeline):
    for given, message in [
        (pd.DataFrame({"text": TEXTS}), "DataFrame is a table"),
        (pa.table({"text": TEXTS}), "Table is a table"),
        ({"text": TEXTS}, 'no "messages" list'),
        (None, "The input .*None"),
        (float("nan"), "The input .*nan"),
        (b"bye", "The input .*bye"),
        (pd.Series(["bye", None]), "Input 2"),
        (["bye", "\ud83d"], "Input 2 .*cut character"),
    ]:
        with pytest.raises(todkit.DataError, match=message):
            any_pipeline(given)
    for size in (0, -1, 1.5):
        with pytest.raises(todkit.UsageError, match="batch_size"):
            any_pipeline(TEXTS, batch_size=size)


def test_candidates_may_be_a_column_and_not_a_table(make_pipeline):
    pipe, frame = make_pipeline("response"), pd.DataFrame({"text": TEXTS})
    assert pipe("yes", candidates=frame["text"]) == pipe("yes", candidates=TEXTS)
    for wrong in (frame, {"text": TEXTS}, 3):
        with pytest.raises(todkit.UsageError, match=r"table|must be a list"):
            pipe("yes", candidates=wrong)


def test_models_and_tokenizers_refuse_a_table_too(make_pipeline, tokenizer):
    model, frame = make_pipeline("response").model, pd.DataFrame({"text": TEXTS})
    for call in (partial(model.answer, tokenizer), partial(model.build_index, tokenizer), tokenizer.encode_dialogues):
        with pytest.raises(todkit.DataError, match="is a table"):
            call(frame)
    with pytest.raises(todkit.UsageError, match="list of dialogues"):
        tokenizer.encode_dialogues("bye")


def test_an_empty_cell_or_a_cut_character_adds_no_value(make_pipeline):
    pipe = make_pipeline("tracker")
    before = copy.deepcopy(pipe.model.config.ontology)
    pipe.add_values({min(before): [float("nan"), None]})
    with pytest.raises(todkit.DataError, match="cut character"):
        pipe.add_values({min(before): ["inn", "\ud83d"]})
    assert pipe.model.config.ontology == before


@pytest.mark.parametrize("any_pipeline", ["persona"], indirect=True)
def test_a_cut_character_in_a_persona_is_named(any_pipeline):
    with pytest.raises(todkit.DataError, match="cut character"):
        any_pipeline("yes", persona="\ud83d")


def test_messages_are_read_as_load_dialogues_reads_them(any_pipeline):
    (record,) = todkit.load_dialogues([{"messages": WITH_TOOLS}])
    assert [each["content"] for each in record["messages"]] == ["a taxi\nplease", "where to", "the station"]
    assert any_pipeline(WITH_TOOLS) == any_pipeline(record)
    if hasattr(any_pipeline, "conversation"):
        live = any_pipeline.conversation()
        assert_same_answers([live.add(**message) for message in WITH_TOOLS][-1], any_pipeline(record))
        assert live.messages == record["messages"]
