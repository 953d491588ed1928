"""A stock chat model with random weights, whose own replies never carry a fact, and the real sentence encoder."""

import json
import time

import pytest
from transformers import TextIteratorStreamer

import todkit
from tests.servers import running
from todkit.modeling_tod.fact_matching import DEFAULT_FACT_ENCODER, fact_matcher
from todkit.serving.deployment import Deployment
from todkit.serving.engines.engine import Question
from todkit.serving.limits import Limits
from todkit.tokenization.facts import carries, facts_of

FEE, HOURS = "International transfers cost $15.", "Our branch opens at 9 am."
BANK, ASKED = {"facts": [HOURS, FEE]}, "How much is a transfer abroad?"


@pytest.fixture(scope="module")
def bot(chat_model):
    return todkit.load(chat_model, max_new_tokens=4)


@pytest.mark.parametrize(
    ("reply", "fact", "expected"),
    [
        ("An international transfer costs $15, yes.", FEE, True),
        ("International transfers are free.", FEE, False),
        ("International transfers cost $15, or $5 online.", FEE, False),
        ("International transfers don't cost $15.", FEE, False),
        ("A coffee costs €150.", "A coffee costs €1,50.", False),
        ("A bike costs $1200.", "A bike costs $1,200.", True),
        ("The freezer runs at 18 degrees.", "The freezer runs at -18 degrees.", False),
        ("We open from 9 to 5.", "We open 9-5.", True),
        ("I have 2 cats!", "I have two cats.", True),
        ("I live in York.", "I live in Leeds.", False),
        ("We deliver on Sundays.", "We do not deliver on Sundays.", False),
    ],
)
def test_a_reply_carries_a_fact_with_its_figures_names_and_negation(reply, fact, expected):
    assert carries(reply, fact, "Tell me more?") == expected


def test_a_fact_among_500_is_said_and_streamed_truly(bot):
    persona = {"facts": [*(f"Locker {number} is blue." for number in range(498)), HOURS, FEE]}
    streamer = TextIteratorStreamer(bot.tokenizer, skip_special_tokens=True)
    answer = bot(ASKED, persona=persona, streamer=streamer)
    assert answer["response"] == answer["fact"] == "".join(streamer).strip() == FEE
    assert answer["alpha"] > 0.5 > bot("Lovely weather today!", persona=BANK)["alpha"]
    assert bot(ASKED, persona=BANK, alpha=0)["fact"] is None


def test_the_longest_turn_that_a_server_takes_is_matched_at_once():
    matcher, turn = fact_matcher(DEFAULT_FACT_ENCODER), "what " * (Limits().max_body_bytes // 5)
    start = time.thread_time()
    assert matcher.candidates(turn, matcher.nearest(turn, BANK)[1])
    assert time.thread_time() - start < 5


def test_only_facts_declines_other_questions_and_makes_small_talk(bot):
    turns = [ASKED, "Who won the cup final?", "How long does an international transfer take?", "Hi, how are you?"]
    *asked, greeting = (each["response"] for each in bot(turns, persona=BANK, only_facts=True, decline_with="No idea."))
    assert asked == [FEE, "No idea.", "No idea."] and greeting not in (FEE, HOURS, "No idea.")


@pytest.mark.parametrize(
    ("turn", "fact"),
    [
        ("price of a transfer to Spain", FEE),
        ("Where does your sister live?", None),
        ("What does your sister do?", "My sister is a vet."),
        ("Good to know about the transfers, thanks", None),
        ("Transfers are dear these days, aren't they?", None),
    ],
)
def test_a_fact_answers_only_a_question_that_asks_for_what_it_has(bot, turn, fact):
    assert bot(turn, persona={"facts": [HOURS, FEE, "My sister is a vet."]}, only_facts=True)["fact"] == fact


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("facts.md", f"# Bank\n\n- {HOURS}\n- {FEE}\n"),
        ("faq.csv", f"question,answer\nWhen do you open?,{HOURS}\nWhat is the fee for sending money abroad?,{FEE}\n"),
        ("card.json", json.dumps({"name": "Teller", "description": f"{HOURS} {FEE}", "first_mes": "Hello"})),
    ],
)
def test_a_persona_can_be_a_file(bot, tmp_path, name, content):
    (tmp_path / name).write_text(content)
    assert bot(ASKED, persona=str(tmp_path / name))["response"] == FEE


def test_the_server_streams_the_fact_and_reads_no_file_that_a_request_names(bot, tmp_path):
    (secret := tmp_path / "secret.txt").write_text(FEE)
    body = {"model": "bot", "messages": [{"role": "user", "content": ASKED}]}
    with running({"bot": bot}) as client:
        lines = client.post("/v1/chat/completions", json=body | {"persona": BANK, "stream": True}).text.split("data: ")
        assert (
            "15"
            not in client.post("/v1/chat/completions", json=body | {"persona": str(secret)}).json()["choices"][0][
                "message"
            ]["content"]
        )
    assert "".join(json.loads(each)["choices"][0]["delta"].get("content") or "" for each in lines[1:-1]) == FEE


def test_a_server_can_have_its_own_persona(chat_model):
    deployment = Deployment(Limits(), reply_defaults={"persona": BANK, "only_facts": True, "decline_with": "No idea."})
    deployment.load({"bot": chat_model})
    engine = deployment.models["bot"].engine
    plans = [engine.plan(Question(text, {"max_new_tokens": 2})) for text in (ASKED, "Who won the cup final?")]
    assert [each.answer["response"] for each in engine.answer(plans)] == [FEE, "No idea."]


@pytest.mark.parametrize(
    ("persona", "said"),
    [
        ({"tags": ["jazz", "hiking"]}, "My interests are jazz, hiking."),
        ({"tags": ["jazz"]}, "My interest is jazz."),
        ({"home_town": ["Leeds"]}, "My home town is Leeds."),
    ],
)
def test_an_attribute_is_said_in_everyday_words(persona, said):
    assert [each.text for each in facts_of(persona)] == [said]
