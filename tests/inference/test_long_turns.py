"""No part of a turn goes unread, unless the answer says so. The tiny backbone's window has 64 tokens."""

import pytest
from transformers import pipeline

import todkit
from tests.tasks import CAUSAL, TASKS, blank_model, lively_model, marked, trainer_for, turn

FILLER = " thanks" * 500
IMAGE = {"role": "user", "content": [{"type": "image_url", "image_url": {"url": "data:,"}}]}


def trained(task, messages, backbone, tokenizer, folder, **fields):
    model, data = blank_model(task, backbone, tokenizer, **CAUSAL | fields), [[each] for each in messages]
    rates = {"learning_rate": 3e-3, "head_learning_rate": 1e-2, "max_steps": 60, "dev_share": 0}
    trainer_for(task, model, tokenizer, folder, data, **rates).train()
    return pipeline(TASKS[task][2], model=model, tokenizer=tokenizer)


def paddings():
    return [("thanks " * before, " thanks" * after) for before in (0, 3, 30, 50) for after in (0, 1, 8)]


def test_entities_are_found_anywhere_in_a_long_turn_and_each_only_once(backbone, tokenizer, tmp_path):
    examples = [marked(f"{before}north{after}", area="north") for before, after in paddings()]
    tag = trained("entities", [*examples, marked(FILLER[1:400])], backbone, tokenizer, tmp_path)
    for text in (f"north{FILLER}", f"thanks{FILLER} north{FILLER}", ("north" + " thanks" * 12 + " ") * 40):
        answer, starts = tag(text), [start for start in range(len(text)) if text.startswith("north", start)]
        assert [(each["start"], each["value"]) for each in answer["entities"]] == [(each, "north") for each in starts]
        assert "truncated" not in answer


@pytest.mark.parametrize("task", ["tracker", "dst"])
def test_a_value_at_the_start_of_a_long_turn_is_tracked(task, backbone, tokenizer, tmp_path):
    examples = [turn("user", f"north{' thanks' * count}", state={"area": "north"}) for count in (0, 8, 40, 59)]
    examples += [turn("user", FILLER[1 : 7 * count], state={}) for count in (1, 9, 41, 60)]
    track = trained(task, examples, backbone, tokenizer, tmp_path)
    assert track(FILLER) == {"state": {}}
    assert track(f"north{FILLER}") == track.conversation().user(f"north{FILLER}") == {"state": {"area": "north"}}


def test_an_intent_is_read_from_both_ends_and_the_cut_is_reported(backbone, tokenizer):
    classify = pipeline("dialogue-intent", model=lively_model("intent", backbone, tokenizer), tokenizer=tokenizer)
    plain, first, middle, last = (
        classify(text)
        for text in (FILLER * 2, f"a taxi{FILLER * 2}", f"{FILLER} a taxi{FILLER}", f"{FILLER * 2} a taxi")
    )
    assert plain["truncated"] is True
    assert plain == middle
    assert plain["score"] not in (first["score"], last["score"])
    assert "truncated" not in classify("a taxi")


@pytest.mark.parametrize("filler", [FILLER, " thanks" * 30], ids=["past the window", "within it"])
def test_a_short_request_is_not_outweighed_by_the_words_beside_it(filler, backbone, tokenizer):
    model = lively_model("prototypes", backbone, tokenizer, oos_threshold=0.94, **CAUSAL)
    classify = pipeline("dialogue-intent", model=model, tokenizer=tokenizer)
    classify.add_intents({"station": [request := "a taxi to the station please " * 2]})
    assert classify(request + filler)["intent"] == classify(f"{filler} {request}")["intent"] == "station"
    assert classify(filler)["intent"] == "oos"
    assert ("truncated" in classify(request + filler)) == (filler is FILLER)


@pytest.mark.parametrize("task", ["acts", "response"])
def test_other_tasks_report_a_cut_turn_but_not_a_dropped_history(task, backbone, tokenizer):
    pipe = pipeline(TASKS[task][2], model=lively_model(task, backbone, tokenizer), tokenizer=tokenizer)
    assert pipe(FILLER)["truncated"] is True
    assert "truncated" not in pipe([turn("user", FILLER), turn("assistant", "yes"), turn("user", "bye")])


def test_a_cut_persona_or_turn_is_reported(make_persona_model, persona_tokenizer):
    model = make_persona_model(max_persona_length=32)
    chat = todkit.PersonaChatPipeline(model, persona_tokenizer, max_new_tokens=2)
    assert "truncated" not in chat("hi", persona=["I keep bees."])
    assert chat("hi", persona=["I keep bees."] + [f"I am {age}." for age in range(9)])["truncated"] is True
    assert chat(FILLER, persona=["I keep bees."])["truncated"] is True


@pytest.mark.parametrize(("task", "intent"), [("prototypes", "oos"), ("intent", None)])
def test_an_image_alone_does_not_get_the_previous_turn_s_answer(task, intent, backbone, tokenizer):
    classify = pipeline("dialogue-intent", model=lively_model(task, backbone, tokenizer), tokenizer=tokenizer)
    live = classify.conversation()
    live.user("a taxi")
    for answer in (classify([turn("user", "a taxi"), IMAGE]), live.add(**IMAGE)):
        assert (answer["intent"], answer["truncated"]) == (intent, True)
    assert classify.conversation().load_state_dict(live.state_dict())["intent"] == intent
