import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from transformers import pipeline

import todkit
from tests.tasks import CAUSAL, HOTEL, REPLIES, TASKS, TAXI, assert_same_answers

messages = st.fixed_dictionaries(
    {
        "role": st.sampled_from(["user", "assistant"]),
        "content": st.lists(st.sampled_from(["cheap", "north", "two", "qz", "[SYS]"]), max_size=6).map(" ".join),
    }
)


@pytest.mark.parametrize("task", TASKS)
def test_every_form_of_input_gets_the_models_answer(task, make_pipeline, tokenizer):
    pipe = make_pipeline(task, **CAUSAL)
    dialogues = [HOTEL, {"messages": TAXI}, "a taxi"]
    expected = pipe.model.answer(tokenizer, dialogues)
    assert_same_answers([pipe(dialogue) for dialogue in dialogues], expected)
    assert_same_answers(pipe(dialogues, batch_size=2), expected)
    assert_same_answers(list(pipe(iter(dialogues))), expected)
    assert len(pipe(HOTEL, every_turn=True)["turns"]) >= 4


@pytest.mark.parametrize("turn_causal", [False, True])
@pytest.mark.parametrize(
    "task", ["prototypes", "dst", "tracker", "schema", "entities", "acts", "next-acts", "cosine-response"]
)
def test_live_answers_are_the_batch_ones_past_the_window_too(task, turn_causal, make_pipeline):
    pipe = make_pipeline(task, turn_causal=turn_causal, pooling="last_turn", max_context_length=24)

    @settings(max_examples=5, suppress_health_check=list(HealthCheck))
    @given(st.lists(messages, min_size=8, max_size=12))
    def check(dialogue):
        live = pipe.conversation()
        for end, message in enumerate(dialogue, 1):
            assert_same_answers(live.add(**message), pipe(dialogue[:end]))

    check()


def test_a_live_turn_encodes_only_its_exchange(make_pipeline):
    pipe, counts = make_pipeline("tracker", **CAUSAL), []
    pipe.model.bert.encoder.layer[0].register_forward_hook(lambda _, given, __: counts.append(given[0].shape[-2]))
    live = pipe.conversation()
    for message in HOTEL:
        live.add(message["role"], message["content"])
    assert counts == [7, 4, 7, 6]


def test_a_refused_turn_and_a_reset_leave_no_trace(make_pipeline):
    pipe = make_pipeline("tracker", **CAUSAL)
    live = pipe.conversation()
    live.user("a taxi to the station")
    live.reset()
    live.user("cheap")["state"].clear()
    for role, content in [("system", "hi"), ("user", None)]:
        with pytest.raises(ValueError, match="user"):
            live.add(role, content)
    assert live.assistant("where") == pipe(live.messages) == pipe("cheap")


def test_candidates_are_encoded_once_and_an_index_gives_the_same_answers(make_pipeline, tmp_path):
    pipe, calls = make_pipeline("cosine-response"), []
    embed = pipe.model.bert.embed
    pipe.model.bert.embed = lambda **batch: calls.append(batch) or embed(**batch)
    texts = ["a taxi", "Two  nights?", "a taxi", "你好"]
    answer = pipe(HOTEL[:3], candidates=texts)
    assert sorted(each["text"] for each in answer["responses"]) == sorted(set(texts))
    assert [each["score"] for each in answer["responses"]] == sorted(r["score"] for r in answer["responses"])[::-1]
    (tmp_path / "replies.txt").write_text("\r\n\n".join(texts), encoding="utf-8-sig")
    assert pipe(HOTEL[:3], candidates=tmp_path / "replies.txt") == answer
    assert len(calls) == 1
    pipe.index(texts).save(tmp_path / "saved")
    assert pipe(HOTEL[:3], candidates=tmp_path / "saved", top_k=2)["responses"] == answer["responses"][:2]
    assert {each["text"] for each in pipe(HOTEL[:3])["responses"]} == set(REPLIES)


def test_another_models_index_and_a_cut_one_are_refused(make_pipeline, tmp_path):
    pipe, path = make_pipeline("cosine-response"), tmp_path / "saved"
    make_pipeline("cosine-response", pooling="last_turn").index(REPLIES).save(path)
    with pytest.raises(ValueError, match="Another model built"):
        pipe("a", candidates=path)
    path.write_bytes(path.read_bytes()[:-9])
    with pytest.raises(ValueError, match="not a whole response index"):
        todkit.ResponseIndex.load(path)


def test_a_pipeline_refuses_another_tasks_model(make_model, tokenizer):
    with pytest.raises(ValueError, match="todkit train dst"):
        pipeline("dialogue-state", model=make_model(), tokenizer=tokenizer)


def test_the_out_of_scope_threshold_can_be_overridden(make_pipeline):
    pipe = make_pipeline("prototypes")
    assert pipe("a taxi", oos_threshold=1)["intent"] == "oos" != pipe("a taxi", oos_threshold=-1)["intent"]
    with pytest.raises(ValueError, match="prototypes"):
        make_pipeline("intent")("a taxi", oos_threshold=0.5)


def test_added_intents_are_answers_at_once_and_are_saved(make_pipeline, tmp_path):
    pipe, new = make_pipeline("prototypes"), {"leave": ["bye"], "agree": ["yes thanks", "yes thanks"]}
    known, weights = list(pipe.model.labels), pipe.model.head.weight.clone()
    for bad in ({"agree": "yes"}, {"agree": []}, {"agree": [None]}, {"": ["yes"]}, ["yes"], new | {known[0]: [" "]}):
        with pytest.raises(todkit.UsageError, match="intent"):
            pipe.add_intents(bad)
    assert pipe.model.labels == known
    pipe.add_intents(new)
    pipe.save_pretrained(tmp_path)
    for each in (pipe, todkit.load(tmp_path)):
        assert [answer["intent"] for answer in each(["bye", "yes thanks"])] == ["leave", "agree"]
        assert each.model.head.weight[: len(known)].equal(weights)
    with pytest.raises(todkit.UsageError, match="prototypes"):
        make_pipeline("intent").add_intents(new)


def test_a_saved_pipeline_keeps_added_values_and_a_misspelt_option_is_refused(make_pipeline, tmp_path):
    pipe = make_pipeline("tracker")
    pipe.add_values({"area": ["Far East"]})
    pipe.save_pretrained(tmp_path)
    loaded = pipeline("dialogue-state", model=str(tmp_path))
    assert "Far East" in loaded.model.config.ontology["area"]
    assert loaded(HOTEL) == pipe(HOTEL)
    with pytest.raises(ValueError, match="no option 'every_turns'"):
        pipe(HOTEL, every_turns=True)
