"""`among`, contexts, quick fixes, and the bot's own names for things."""

import numpy as np
import pytest

import todkit
from tests.servers import running
from tests.tasks import lively_model
from todkit.inference.predictor import DialogueState


def said(text, intent, **labels):
    return {"messages": [{"role": "user", "content": text, "intent": intent, **labels}]}


ROWS = [
    *(said(text, "taxi") for text in ("a taxi", "a taxi please", "taxi to the station")),
    *(said(text, "hotel") for text in ("a hotel", "cheap hotel", "hotel for two nights")),
    *(said("yes", f"{name}_yes", contexts=[f"{name}-followup"]) for name in ("taxi", "hotel")),
    said("yes", "affirm"),
    said("how many", "out_of_scope"),
    said("where north", "nlu_fallback"),
]


@pytest.fixture(scope="module", params=["intent", "all"])
def folder(request, backbone, tmp_path_factory):
    folder = tmp_path_factory.mktemp("choices")
    todkit.train(request.param, ROWS, folder, model=backbone, max_steps=3, dev_share=0, disable_tqdm=True)
    return folder


@pytest.fixture
def bot(folder):
    return todkit.load(folder)


def test_among_leaves_only_those_intents_and_out_of_scope(bot):
    answer = bot("a taxi", among=["hotel"], top_k=9)
    assert {each["intent"] for each in answer["ranking"]} == {"hotel", "out_of_scope"}
    assert sum(each["score"] for each in answer["ranking"]) == pytest.approx(1)
    assert bot("a taxi", among=["hotel"], oos_threshold=-1)["intent"] == "hotel"
    assert bot("a taxi", among=[])["intent"] == "out_of_scope"
    live = bot.conversation()
    assert [live.user("a taxi", among=[])["intent"], live.user("a taxi")["intent"]] == ["out_of_scope", "taxi"]


@pytest.mark.parametrize(("among", "cause"), [("taxi", "list of names"), (["taxy"], "'taxy'"), ([1], "list of names")])
def test_a_wrong_among_is_named(bot, among, cause):
    with pytest.raises(todkit.UsageError, match=cause):
        bot("a taxi", among=among)


def test_a_linear_head_takes_among_too(backbone, tokenizer):
    model = lively_model("intent", backbone, tokenizer)
    (answer,) = model.answer(tokenizer, ["a taxi"], among=["bye"], top_k=5)
    assert {each["intent"] for each in answer["ranking"]} == {"bye", "oos"}


@pytest.mark.parametrize(
    ("contexts", "intent"),
    [(None, "affirm"), ([], "affirm"), (["Taxi-Followup"], "taxi_yes"), (["other", "hotel-followup"], "hotel_yes")],
)
def test_contexts_choose_among_intents_with_the_same_texts(bot, contexts, intent):
    assert bot("yes", contexts=contexts)["intent"] == bot(said("yes", None, contexts=contexts))["intent"] == intent


def test_a_turns_contexts_replace_those_of_its_conversation(bot):
    assert bot.conversation(contexts=[]).user("yes", contexts=["taxi-followup"])["intent"] == "taxi_yes"


def test_a_turns_wrong_among_is_found_before_the_model_runs(bot):
    with pytest.raises(todkit.UsageError, match="'taxy'"):
        bot.predictor.plan(DialogueState(), said("a taxi", None, among=["taxy"])["messages"], {})


def test_several_intents_heed_contexts_and_examples_that_are_out_of_scope(bot):
    vars(bot.predictor.processor("intent").config).update(multi_intent=True, multi_intent_threshold=-0.9)
    assert [each["intent"] for each in bot("yes", contexts=["taxi-followup"])["intents"]] == ["taxi_yes"]
    bot.add_intents({"oos": ["a taxi a hotel"]})
    assert bot("a taxi a hotel")["intents"] == []


def test_oos_in_added_examples_means_the_bots_name_for_it(bot):
    bot.add_intents({"oos": ["cheap hotel"], "out_of_scope": ["a taxi"]})
    assert [each["intent"] for each in bot(["cheap hotel", "a taxi"])] == ["out_of_scope"] * 2


def test_an_example_that_reads_as_a_refusal_keeps_its_intent(bot):
    text = "don't book a cheap hotel for two nights please a taxi to the station"
    bot.add_intents({"hotel": [text]})
    assert bot(text)["intent"] == "hotel"


def test_a_bots_name_for_out_of_scope_is_learnt_as_that_and_served(bot):
    assert "nlu_fallback" not in bot.predictor.processor("intent").labels
    with running({"nlu": bot}) as client:
        for text in ("how many", "where north", "💀"):
            assert client.post("/model/parse", json={"text": text}).json()["intent"]["name"] == "out_of_scope"


def test_an_example_for_a_known_intent_takes_effect_at_once_and_outlives_training(bot, folder, tmp_path):
    bot.add_intents({"hotel": ["A taxi, please!"], "out_of_scope": ["cheap hotel"], "taxi": ["bye bye"]})
    texts, intents = ["a taxi please", "cheap hotel", "bye bye", "a taxi"], ["hotel", "out_of_scope", "taxi", "taxi"]
    assert [each["intent"] for each in bot(texts)] == intents
    bot.save_pretrained(tmp_path / "fixed")
    job, rows = "all" if hasattr(bot.model, "add_heads") else "intent", [said("book", "book"), said("thanks", "thanks")]
    further = todkit.train(job, rows, tmp_path / "more", model=tmp_path / "fixed", max_steps=1, dev_share=0)
    assert [each["intent"] for each in further([*texts, "book"])] == [*intents, "book"]


def test_the_stored_examples_are_bounded_and_hold_no_text(backbone, tmp_path):
    rows = [said(f"{intent} secret {number}", intent) for intent in ("taxi", "hotel") for number in range(20)]
    todkit.train("intent", rows, tmp_path, model=backbone, max_steps=1, nearest_examples=5)
    with np.load(tmp_path / "intent_examples.npz") as stored:
        assert sorted(np.unique(stored["labels"], return_counts=True)[1]) == [5, 5]
        assert not any(b"secret" in each.tobytes() for each in stored.values())


def test_a_rasa_name_for_two_intents_is_learnt_as_both_and_still_answered(backbone, tmp_path):
    examples = {"taxi": "a taxi", "hotel": "a hotel", "bye": "bye", "taxi+hotel": "a taxi a hotel"}
    items = (f"- intent: {name}\n  examples: |\n    - {text}\n" for name, text in examples.items())
    (tmp_path / "nlu.yml").write_text("nlu:\n" + "".join(items))
    flags = {"max_steps": 60, "learning_rate": 3e-3, "head_learning_rate": 3e-2, "typo_probability": 0.0}
    bot = todkit.train("intent", tmp_path / "nlu.yml", tmp_path / "bot", model=backbone, **flags)
    both, one = bot(["a taxi a hotel", "a hotel"], top_k=2)
    assert both["intent"] == both["ranking"][0]["intent"] == "taxi+hotel"
    assert {each["intent"] for each in both["intents"]} == {"taxi", "hotel"}
    assert one["intents"] == [{"intent": "hotel", "score": one["score"]}]
