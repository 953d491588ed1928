"""The demo in Chromium, against what the pipelines answer.

TODKIT_DEMO_MODELS lists checkpoint folders for the two tests that take `shown`, in place of tiny ones.
TODKIT_SCREENSHOTS names a folder that gets their pictures of each tab.
"""

import json
import os
import shutil
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import pytest

from tests.demo.contrast import AA, contrasts, luminance, ratio
from tests.demo.servers import reserved_port, serving
from tests.demo_checkpoints import MARKUP, multi_task_checkpoint, persona_checkpoint, task_checkpoints
from tests.dialogues import chat
from tests.servers import PATIENCE, held, until
from tests.tasks import SCHEMA, lively_model
from todkit.cli.demo import load_pipelines
from todkit.demo.app import create_app
from todkit.jobs import JOBS

playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect

from tests.demo.visitor import Visitor, card_texts  # noqa: E402

CHROMIUM = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="no Chromium was found")

GIVEN = [folder for folder in os.environ.get("TODKIT_DEMO_MODELS", "").split(os.pathsep) if folder]
SCREENSHOTS = os.environ.get("TODKIT_SCREENSHOTS")
OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
DESK, PHONE = {"width": 1200, "height": 720}, {"width": 390, "height": 844}
BOOKING = chat(
    "I'm looking for a hotel in the north from Friday.",
    "How many people is it for, and how long will you stay?",
    "Two of us, for three nights.",
    "Your room is booked. Is there anything else?",
    "I also need a taxi to the station at 10:15.",
)
TAXI = chat("a taxi please", "where to", "the station")
SMALL_TALK = ["Hi! What do you do for a living?", "That sounds busy. Do you have any pets?", "What do you do for fun?"]
FIRST_PERSONA = {"location": "Leeds", "tags": ["jazz", "hiking"], "facts": ["I have two cats.", "I work as a nurse."]}


@pytest.fixture(scope="module")
def singles(tmp_path_factory, backbone, gpt2_backbone):
    """A pipeline for each job. Their labels, values and replies look like HTML."""
    folder = tmp_path_factory.mktemp("demo")
    tasks = task_checkpoints(folder, backbone, "{}" if SCREENSHOTS else "<u>{}</u>")
    return load_pipelines([*tasks.values(), persona_checkpoint(folder / "persona", gpt2_backbone)])


@pytest.fixture(scope="module")
def bot(tmp_path_factory, backbone):
    return load_pipelines([multi_task_checkpoint(tmp_path_factory.mktemp("bot"), backbone)])


@pytest.fixture(scope="module")
def shown(request):
    return load_pipelines(GIVEN) if GIVEN else request.getfixturevalue("singles")


@pytest.fixture(scope="module")
def first_page():
    """The tests share it, as opening a browser tab takes longer than most of them."""
    expect.set_options(timeout=PATIENCE * 1000)
    # Without chromium_sandbox Playwright passes --no-sandbox, which root needs.
    options = {"executable_path": CHROMIUM, "args": [*OFFLINE, "--disable-gpu"], "chromium_sandbox": os.geteuid() != 0}
    with playwright.sync_playwright() as driver, driver.chromium.launch(**options) as chromium:
        profile = chromium.new_context()
        profile.set_default_timeout(PATIENCE * 1000)
        yield profile.new_page()


@pytest.fixture
def visit(first_page):
    """Opens an address, or a new server of some pipelines. A script's error or a request elsewhere fails the test."""
    profile, faults, addresses = first_page.context, [], []
    watchers = {
        "request": lambda request: request.url.startswith(tuple(addresses)) or faults.append(request.url),
        "console": lambda line: "Content Security Policy" in line.text and faults.append(line.text),
        "weberror": lambda raised: faults.append(raised.error),
    }

    def open_page(demo, viewport=DESK, in_new_tab=False):
        addresses.append(demo if isinstance(demo, str) else cleanup.enter_context(serving(create_app(demo))))
        page = cleanup.enter_context(profile.new_page()) if in_new_tab else first_page
        if page.url.startswith("http"):
            page.evaluate("sessionStorage.clear()")  # a later server may get the same port
        page.set_viewport_size(viewport)
        page.goto(addresses[-1])
        return Visitor(page)

    with ExitStack() as cleanup:
        for event, watcher in watchers.items():
            profile.on(event, watcher)
            cleanup.callback(profile.remove_listener, event, watcher)
        yield open_page
    assert faults == []


def take_pictures(visitor, name):
    if SCREENSHOTS:
        visitor.page.mouse.move(0, 0)
        visitor.box.blur()
        hidden = visitor.tab.locator("aside").evaluate("pane => pane.scrollHeight - pane.clientHeight")
        whole = DESK | {"height": DESK["height"] + hidden}
        for ending, viewport, scheme in (("-dark", whole, "dark"), ("-phone", PHONE, "light"), ("", whole, "light")):
            visitor.page.set_viewport_size(viewport)
            visitor.page.emulate_media(color_scheme=scheme)
            visitor.has_in_view(".turn:last-child .notes")
            visitor.page.screenshot(path=Path(SCREENSHOTS, f"{name}{ending}.png"))


def echo(messages, **_):
    """Stands in for a persona model."""
    return {"response": messages[-1]["content"], "alpha": 0.5}


# What the page shows


def test_each_kind_of_model_has_its_tab(visit, bot):
    for pipelines, tabs in (
        (bot, ["Tasks"]),
        ({"persona": echo}, ["Persona"]),
        ({"persona": echo} | bot, ["Tasks", "Persona"]),
    ):
        expect(visit(pipelines).page.get_by_role("tab")).to_have_text(tabs)


def test_the_cards_follow_the_pipelines_turn_by_turn(visit, shown):
    if shown.keys() == {"persona"}:
        pytest.skip("no task checkpoint was given")
    visitor, filled, state = visit(shown), set(), {}
    for count, message in enumerate(BOOKING, 1):
        visitor.send(message["content"])
        answers = visitor.shows_answers(shown, BOOKING[:count])
        filled |= {job for job in answers if all(card_texts(job, answers[job], BOOKING[:count]).values())}
        before, state = state, answers.get("dst", {}).get("state", {})
        visitor.shows(".changed .name", [slot for slot in state if state[slot] != before.get(slot)])
    assert GIVEN or filled == answers.keys()  # no card passes by being empty
    take_pictures(visitor, "tasks")
    visitor.press("Reset")
    visitor.shows(".turn, .chip, .entity, .slot, .suggestion", [])
    visitor.send("Hello, how can I help?", "assistant")
    visitor.shows_answers(shown, chat("Hello, how can I help?", first="assistant"))


def test_a_multi_task_model_has_a_card_for_each_head_and_labels_each_turn(visit, bot):
    visitor = visit(bot)
    visitor.play(BOOKING)
    visitor.shows_answers(bot, BOOKING)
    visitor.shows(".card h2", ["Intent", "Entities", "Acts", "State", "Suggested replies"])
    for count, message in enumerate(BOOKING, 1):
        answer = bot["all"](BOOKING[:count])
        labels = [answer["intent"]] if message["role"] == "user" else answer["acts"]
        visitor.shows(f".turn:nth-child({count}) .chip", labels)
    expect(visitor.tab.locator(".assistant .chip").first).to_be_visible()


def test_a_job_that_is_added_to_the_table_gets_a_card(visit, backbone, tokenizer, monkeypatch):
    monkeypatch.setitem(JOBS, "manners", replace(JOBS["intent"], name="manners"))
    model = lively_model("intent", backbone, tokenizer)
    processor = model.processors["intent"]
    processor.empty_answer = lambda options: {"polite": None}
    processor.answer = lambda turn, *_: {"polite": "please" in turn.text}
    visitor = visit({"manners": JOBS["manners"].pipeline()(model, tokenizer)})
    visitor.send("a taxi please")
    visitor.shows(".card h2, .card .name, .card .value", ["Manners", "polite", "true"])
    visitor.send("a taxi", "user")
    visitor.shows(".changed .value", ["false"])


def test_entities_are_marked_by_code_points(visit, bot):
    text = "🚕🏨🚕 a cheap hotel 🌧 in the north, to the station"
    found = bot["all"](text)["entities"]
    assert found  # each lies after the emoji, which are two UTF-16 units long
    visitor = visit(bot)
    visitor.play(chat(text, "where to"))
    visitor.shows("mark", [text[each["start"] : each["end"]] for each in found])
    kinds = visitor.tab.locator("mark").evaluate_all("all => all.map((e) => getComputedStyle(e, '::after').content)")
    assert kinds == [json.dumps(each["entity"]) for each in found]


def test_each_card_says_whose_turn_it_describes(visit, singles):
    visitor = visit(singles)
    visitor.send("a taxi")
    visitor.shows("[data-card=intent] .whose", ["user, turn 1"])
    visitor.shows("[data-card=acts] .hint", ["Nothing yet"])
    visitor.send("where to")
    visitor.send("the station")
    captions = {
        "intent": "user, turn 3",
        "acts": "assistant, turn 2",
        "next-acts": "assistant, after turn 3",
        "dst": "up to turn 3",
    }
    for job, caption in captions.items():
        visitor.shows(f"[data-card={job}] .whose", [caption])
    visitor.shows(".notes .hint", ["Turn 1", "Turn 2", "Turn 3"])


def test_marked_slots_have_a_legend_of_their_colour(visit, bot):
    visitor = visit(bot)
    visitor.play(BOOKING[:1])
    visitor.shows("[data-card=dst] .legend", ["Changed by the last turn"])
    colour = visitor.tab.locator(".legend").evaluate("each => getComputedStyle(each, '::before').backgroundColor")
    assert colour != "rgba(0, 0, 0, 0)"
    expect(visitor.tab.locator(".changed").first).to_have_css("background-color", colour)
    visitor.send(BOOKING[1]["content"])
    visitor.shows_turns(BOOKING[:2])
    visitor.shows(".changed, .legend", [])


def test_a_turn_that_is_cut_says_so(visit, bot):
    visitor = visit(bot)
    visitor.play(chat("taxi " * 99 + "please", "where to"))
    visitor.shows(".cut", ["Too long for the model, which read only a part of it."])
    expect(visitor.tab.locator(".user .cut")).to_be_visible()


def test_markup_stays_text_and_a_blank_turn_is_refused(visit, singles):
    visitor = visit(singles | {"persona": echo})
    visitor.send("   ")
    visitor.shows_notice("Type something first.")
    visitor.send(MARKUP)
    visitor.shows_answers(singles, chat(MARKUP))
    visitor.shows(".notice:not(:empty), .said :not(mark), mark *, .chip *, .name *, .value *, .reply *", [])
    visitor.open("Persona").send(MARKUP)
    visitor.shows_turns(chat(MARKUP, MARKUP))
    visitor.shows(".said *", [])


def test_a_typed_schema_is_tracked_and_a_bad_one_is_explained(visit, bot, singles):
    visitor, schema = visit(bot), {"vehicle": "what to ride", "goal": {"description": "to", "values": ["station"]}}
    visitor.play(TAXI)
    visitor.tab.locator("summary").click()
    assert json.loads(visitor.tab.locator(".schema textarea").input_value()) == SCHEMA
    visitor.use_schema('{"vehicle": taxi}')
    visitor.shows_notice("The schema is not JSON: Expecting value at line 1, column 13.")
    visitor.has_in_view(".schema .notice")
    own = visitor.shows_answers(bot, TAXI)["dst"]["state"]

    visitor.use_schema(json.dumps(schema))
    visitor.shows(".in-use, .notice:not(:empty)", ["yours, 2 slots"])
    assert visitor.shows_answers(bot, TAXI, schema=schema)["dst"]["state"] not in ({}, own)
    visitor.page.reload()
    visitor.send("yes", "user")
    visitor.shows_answers(bot, TAXI + chat("yes"), schema=schema)

    visitor.tab.locator("summary").click()
    visitor.press("Use the model's own")
    visitor.shows_answers(bot, TAXI + chat("yes"))

    without = visit(singles)
    expect(without.box).to_be_visible()
    expect(without.tab.locator(".schema")).to_be_hidden()


# Waiting, failing and going on


def test_suggestions_are_live_only_while_it_is_the_assistants_turn(visit, bot):
    visitor, suggestions = visit(bot), ".suggestion:enabled"
    visitor.send("a taxi")
    reply = visitor.shows_answers(bot, chat("a taxi"))["response"]["responses"][1]["text"]
    with held(bot["all"].model):
        visitor.tab.locator(suggestions).nth(1).click()
        visitor.shows(".assistant .said, .progress", [reply, "Answering…"])
        visitor.shows(suggestions, [])
    visitor.shows_answers(bot, chat("a taxi", reply))
    expect(visitor.tab.locator("[data-card=response]")).to_contain_text("The assistant has spoken.")
    expect(visitor.tab.get_by_label("As the user")).to_be_checked()
    with held(bot["all"].model):
        visitor.send("north")
        expect(visitor.tab.locator(".suggestion:disabled")).to_have_count(3)
    expect(visitor.tab.locator(suggestions)).to_have_count(3)


def test_turns_sent_while_one_is_answered_are_queued_and_what_is_typed_stays(visit, bot):
    visitor = visit(bot)
    with held(bot["all"].model):
        for message in TAXI:
            visitor.box.fill(message["content"])
            visitor.press("Send")
        visitor.shows(".progress", ["Answering…", "Queued", "Queued"])
        visitor.box.fill("and more")
        visitor.tab.get_by_label("As the user").check()
    visitor.shows_answers(bot, TAXI)
    expect(visitor.box).to_have_value("and more")
    expect(visitor.tab.get_by_label("As the user")).to_be_checked()


def test_an_answer_that_arrives_after_reset_is_not_taken_for_the_next_turns(visit, bot):
    visitor = visit(bot)
    with held(bot["all"].model) as calls:
        visitor.send("a cheap hotel in the north")
        until(lambda: calls)
        visitor.press("Reset")
        visitor.send("a taxi")
    visitor.shows_answers(bot, chat("a taxi"))


def test_a_dropped_connection_and_a_new_server_lose_nothing(visit, bot):
    with reserved_port() as port:
        with serving(create_app(bot), port) as address:
            visitor = visit(address)
            visitor.play(TAXI[:2])
        visitor.send(TAXI[2]["content"])
        visitor.shows_notice("The server cannot be reached.")
        visitor.shows(".said", [message["content"] for message in TAXI])
        visitor.shows(".progress", ["Not answered"])
        with serving(create_app(bot), port):
            visitor.press("Retry")
            visitor.shows_answers(bot, TAXI)
            visitor.shows(".notice:not(:empty)", [])


def test_a_reload_loses_nothing_even_while_a_turn_is_answered(visit, bot):
    visitor = visit(bot | {"persona": echo})
    visitor.play(TAXI[:2])
    with held(bot["all"].model) as calls:
        visitor.send(TAXI[2]["content"])
        until(lambda: calls)
        visitor.box.fill("half a tu")
        visitor.page.reload()
        visitor.shows(".progress", ["Answering…"])
    visitor.shows_answers(bot, TAXI)
    expect(visitor.box).to_have_value("half a tu")

    visitor.open("Persona").set_persona("I keep bees.", 0.25)
    visitor.send("hello")
    visitor.shows_turns(chat("hello", "hello"))
    visitor.page.reload()
    visitor.shows_turns(chat("hello", "hello"))
    expect(visitor.tab.get_by_role("textbox", name="Persona")).to_have_value("I keep bees.")
    visitor.shows("output", ["0.25"])


def test_seven_tabs_are_answered_and_each_has_its_own_conversation(visit, bot):
    visitors = [visit(bot)]
    visitors += [visit(visitors[0].page.url, in_new_tab=True) for _ in range(6)]
    with held(bot["all"].model):
        for number, visitor in enumerate(visitors):
            visitor.send(f"a taxi for {number}")
    for number, visitor in enumerate(visitors):
        visitor.shows_turns(chat(f"a taxi for {number}"))
    visitors[0].press("Reset")
    visitors[1].page.reload()
    visitors[1].shows_answers(bot, chat("a taxi for 1"))


def test_a_models_error_is_shown_and_its_turn_can_be_edited(visit):
    def fragile(messages, **_):
        if messages[-1]["content"] == "break":
            raise RuntimeError("<b>no memory</b>")
        return {"response": f"reply to {len(messages)}", "alpha": 0.0}

    visitor = visit({"persona": fragile})
    visitor.send("one")
    visitor.send("break")
    visitor.shows_notice("The model could not answer: <b>no memory</b>")
    visitor.press("Edit")
    expect(visitor.box).to_have_value("break")
    visitor.send("two")
    visitor.shows_turns(chat("one", "reply to 1", "two", "reply to 3"))


def test_edit_takes_one_turn_with_its_speaker_and_the_others_wait(visit, bot):
    visitor = visit(bot)
    visitor.page.route("**/api/tasks", lambda route: route.fulfill(status=500, body="Internal Server Error"))
    for message in TAXI:
        visitor.send(message["content"])
    visitor.shows_notice("The server failed with status 500.")
    visitor.page.unroute("**/api/tasks")
    visitor.box.fill("a draft")
    visitor.press("Edit")
    visitor.page.reload()
    visitor.shows(".progress", ["Being edited", "Queued", "Queued"])
    expect(visitor.box).to_have_value(TAXI[0]["content"])
    visitor.send("a cheap taxi")
    visitor.shows_answers(bot, chat("a cheap taxi") + TAXI[1:])
    expect(visitor.box).to_have_value("a draft")
    visitor.tab.get_by_label("As the user").check()
    visitor.page.reload()
    expect(visitor.tab.get_by_label("As the user")).to_be_checked()
    visitor.press("Reset")
    expect(visitor.box).to_have_value("")


def test_a_turn_past_the_limit_gets_advice_and_no_retry_and_an_unreadable_one_a_notice(visit, bot):
    visitor = visit(bot)
    visitor.box.evaluate("box => { box.value = 'x'.repeat(270000); box.form.requestSubmit(); box.value = '' }")
    visitor.shows_notice("Shorten the turn with Edit")
    expect(visitor.button("Retry")).to_be_hidden()
    visitor.press("Reset")
    visitor.send("ꦱꦸꦒꦼꦁ")
    expect(visitor.tab.locator(".cut")).to_contain_text("cannot read")


def test_the_focus_stays_in_the_page_and_the_slider_follows_the_predicted_alpha(visit, bot):
    visitor = visit(bot | {"persona": lambda *_, **__: {"response": "Two.", "alpha": 0.35, "fact": "I have two cats."}})
    visitor.send("a taxi")
    visitor.tab.locator(".suggestion:enabled").first.click()
    expect(visitor.box).to_be_focused()
    visitor.open("Persona").send("Any cats?")
    visitor.shows(".assistant .chip", ["α 0.35, predicted", "Fact: I have two cats."])
    expect(visitor.tab.get_by_role("slider")).to_have_value("0.35")
    visitor.press("Reply again")
    visitor.shows(".progress", [])
    expect(visitor.button("Reply again")).to_be_focused()


def test_cards_show_several_intents_resolved_values_and_unset_slots(visit, backbone, tokenizer, monkeypatch):
    models = {job: lively_model(task, backbone, tokenizer) for job, task in (("intent", "intent"), ("dst", "schema"))}
    intents = [{"intent": "taxi", "score": 0.9}, {"intent": "hotel", "score": 0.8}]
    state = {"state": {"fare": "ten dollars"}, "slots": {"fare": {"resolved": {"value": 10, "currency": "USD"}}}}
    for model, answer in zip(
        models.values(), (intents[0] | {"intents": intents}, state | {"unset": ["to"]}), strict=True
    ):
        (processor,) = model.processors.values()
        monkeypatch.setattr(processor, "answer", lambda *_, answer=answer: answer)
    monkeypatch.setattr(
        models["intent"].processors["intent"], "empty_answer", lambda _: {"intent": None, "intents": []}
    )
    visitor = visit({job: JOBS[job].pipeline()(model, tokenizer) for job, model in models.items()})
    visitor.send("a taxi")
    visitor.shows(".card .chip, .card .score", ["taxi", "90%", "hotel", "80%"])
    visitor.shows(".card .value .hint, .unset", ["= 10 USD", "Unset: to"])


# Layout and colour


def test_the_conversation_scrolls_to_its_newest_turn(visit, bot):
    visitor = visit(bot | {"persona": echo}, DESK | {"height": 420})
    visitor.play(BOOKING)
    visitor.has_in_view(".turn:last-child")
    visitor.tab.get_by_role("log").evaluate("frame => frame.scrollTo(0, 0)")
    expect(visitor.tab.locator(".turn:last-child")).not_to_be_in_viewport()
    visitor.send("where to")
    visitor.shows(".turn:last-child .said, .progress", ["where to"])
    visitor.has_in_view(".turn:last-child")
    visitor.open("Persona").page.reload()  # the conversation is now drawn while it is hidden
    visitor.open("Tasks").has_in_view(".turn:last-child")


def test_a_phone_shows_the_newest_turn_its_results_and_the_box_at_once(visit, bot):
    visitor = visit(bot | {"persona": echo}, PHONE)
    visitor.play(BOOKING[:4] + chat("a taxi"))
    visitor.has_in_view(".turn:last-child, .card, .composer")
    visitor.page.set_viewport_size(PHONE | {"height": 500})  # the keyboard is open, and the cards scroll
    visitor.has_in_view(".turn:last-child, .card:first-child, .composer")
    visitor.page.set_viewport_size(PHONE)
    visitor.open("Persona").send("w" * 80)
    visitor.shows_turns(chat("w" * 80, "w" * 80))
    visitor.has_in_view(".turn, .settings, .composer")
    assert visitor.page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_every_text_has_the_contrast_of_wcag_aa(visit, bot, scheme):
    assert ratio("rgb(118, 118, 118)", "rgb(255, 255, 255)") == pytest.approx(4.54, abs=0.005)  # a published pair
    visitor = visit(bot | {"persona": lambda *_, **__: {"response": "", "alpha": 0.5}})
    visitor.page.emulate_media(color_scheme=scheme)
    visitor.play(BOOKING[:1])
    visitor.tab.locator("summary").click()
    visitor.use_schema("?")
    visitor.shows_notice("not JSON")
    seen = contrasts(visitor.page)
    visitor.send("where " * 70)
    expect(visitor.tab.locator(".cut")).to_be_visible()
    with held(bot["all"].model):
        visitor.send("north")
        visitor.shows(".progress", ["Answering…"])
        seen |= contrasts(visitor.page)
    visitor.open("Persona").send("hello")
    visitor.shows_turns(chat("hello", ""))
    seen |= contrasts(visitor.page)

    rare = {"mark.::after", "div.said::after", "input.::placeholder", "p.cut", "p.notice", "p.hint legend"}
    assert rare <= {name for name, _ in seen}
    assert {each for each in seen if each[1] < AA} == set()
    page_colour = visitor.page.evaluate("getComputedStyle(document.body).backgroundColor")
    assert (luminance(page_colour) < 0.1) == (scheme == "dark")


# Persona


def test_a_chat_follows_the_pipeline_with_the_predicted_alpha(visit, shown):
    if "persona" not in shown:
        pytest.skip("no persona checkpoint was given")
    visitor, messages = visit(shown).open("Persona"), []
    for text in SMALL_TALK:
        visitor.send(text)
        messages = visitor.shows_reply(shown["persona"], messages + chat(text), FIRST_PERSONA, None, ", predicted")
    take_pictures(visitor, "persona")


def test_the_persona_and_the_slider_decide_the_reply(visit, singles):
    visitor, pipe = visit(singles).open("Persona"), singles["persona"]
    visitor.press("Reply again")
    visitor.shows_notice("There is nothing to reply to yet.")
    question, bees = chat("Tell me about yourself."), {"location": "York", "facts": ["I keep bees."]}
    visitor.set_persona("I play the drums in a band.", 1)
    visitor.send(question[0]["content"])
    replies = [visitor.shows_reply(pipe, question, "I play the drums in a band.", 1)]
    for alpha in (0, 1):
        visitor.set_persona("location=York\nI keep bees.", alpha)
        visitor.press("Reply again")
        replies.append(visitor.shows_reply(pipe, question, bees, alpha))
    assert replies[0] != replies[2] != replies[1]

    predicted = visitor.tab.get_by_role("checkbox")
    predicted.check()
    visitor.press("Reply again")
    visitor.shows_reply(pipe, question, bees, None, ", predicted")
    visitor.set_persona("", 0.5)
    expect(predicted).not_to_be_checked()
    visitor.press("Reply again")
    visitor.shows_reply(pipe, question, {}, 0.5, ", no persona")


def test_reply_again_is_disabled_while_the_model_answers(visit, bot):
    visitor = visit(bot | {"persona": echo})
    with held(bot["all"].model) as calls:  # the persona model waits for its turn behind this one
        visitor.send("a taxi")
        until(lambda: calls)
        visitor.open("Persona").send("one")
        visitor.send("two")
        visitor.shows(".progress", ["Answering…", "Queued"])
        expect(visitor.button("Reply again")).to_be_disabled()
    visitor.shows_turns(chat("one", "one", "two", "two"))
    expect(visitor.button("Reply again")).to_be_enabled()
