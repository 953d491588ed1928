"""`todkit demo` in Chromium, against what the pipelines answer.

TODKIT_DEMO_MODELS lists checkpoint folders to use in place of tiny ones. TODKIT_SCREENSHOTS names a folder that gets a
picture of each tab.
"""

import os
import re
import shutil
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.demo_checkpoints import MARKUP, persona_checkpoint, task_checkpoints
from tests.dialogues import chat
from todkit.cli.demo import load_pipelines

pytest.importorskip("gradio")
playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect

CHROMIUM = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="no Chromium was found")

GIVEN = [folder for folder in os.environ.get("TODKIT_DEMO_MODELS", "").split(os.pathsep) if folder]
SCREENSHOTS = os.environ.get("TODKIT_SCREENSHOTS")
PATIENCE = 120  # seconds
OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
BOOKING = chat(
    "I'm looking for a hotel in the north from Friday.",
    "How many people is it for, and how long will you stay?",
    "Two of us, for three nights.",
    "Your room is booked. Is there anything else?",
    "I also need a taxi to the station at 10:15.",
)
SMALL_TALK = ["Hi! What do you do for a living?", "That sounds busy. Do you have any pets?", "What do you do for fun?"]
FIRST_PERSONA = {"location": "Leeds", "tags": ["jazz", "hiking"], "facts": ["I have two cats.", "I work as a nurse."]}


@pytest.fixture(scope="module")
def checkpoints(tmp_path_factory, backbone, gpt2_backbone):
    if GIVEN:
        return GIVEN
    folder = tmp_path_factory.mktemp("demo")
    tasks = task_checkpoints(folder, backbone, "{}" if SCREENSHOTS else "<u>{}</u>")
    return [*tasks.values(), persona_checkpoint(folder / "persona", gpt2_backbone)]


@pytest.fixture(scope="module")
def pipelines(checkpoints):
    return load_pipelines(checkpoints)


@pytest.fixture(scope="module")
def address(checkpoints):
    command = [sys.executable, "-m", "todkit", "demo", *checkpoints]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server, ThreadPoolExecutor(1) as reader:
        try:
            line = reader.submit(server.stdout.readline).result(PATIENCE).strip()
            assert re.fullmatch(r"http://127\.0\.0\.1:\d+/", line)
            yield line
        finally:
            server.terminate()
    assert server.returncode == -signal.SIGTERM, "the demo ended before it was told to"


@pytest.fixture(scope="module")
def browser():
    expect.set_options(timeout=PATIENCE * 1000)
    # Without chromium_sandbox Playwright passes --no-sandbox, which root needs.
    options = {"executable_path": CHROMIUM, "args": OFFLINE, "chromium_sandbox": os.geteuid() != 0}
    with playwright.sync_playwright() as driver, driver.chromium.launch(**options) as chromium:
        yield chromium


class Visitor:
    """A browser profile with the demo open."""

    def __init__(self, page):
        self.page, self.tab, self.name, self.faults = page, None, None, []

    def open(self, name):
        """Show a tab, with no conversation in it."""
        self.page.get_by_role("tab", name=name.title()).click()
        self.tab, self.name = self.page.locator(f"#{name}"), name
        self.press("Reset")
        expect(self.tab.locator(".turn")).to_have_count(0)
        return self

    def press(self, name):
        self.tab.get_by_role("button", name=name, exact=True).click()

    def send(self, text, role=None):
        if role:
            self.tab.get_by_label(f"As the {role}").check()
        box = self.tab.get_by_placeholder("Type a")
        box.fill(text)
        box.press("Enter")

    def shows(self, selector, texts):
        """Wait until the elements hold exactly these texts."""
        exact = [re.compile(rf"^{re.escape(text)}$") for text in texts]
        expect(self.tab.locator(selector)).to_have_text(exact)

    def shows_turns(self, messages):
        self.shows(".said", [message["content"] for message in messages])
        self.shows(".user .said", [message["content"] for message in messages if message["role"] == "user"])

    def shows_answers(self, pipelines, messages):
        """Check the turns and each task's card, and return the answers."""
        self.shows_turns(messages)
        answers = {job: answer(messages) for job, answer in pipelines.items() if job != "persona"}
        expect(self.tab.locator(".card")).to_have_count(len(answers))
        for job, answer in answers.items():
            for selector, texts in card_texts(answer).items():
                self.shows(f"[data-card={job}] {selector}", texts)
        return answers

    def shows_reply(self, pipelines, messages, persona, alpha, reason=""):
        """Check the reply to `messages`, and return them with it."""
        answer = pipelines["persona"](messages, persona=persona, alpha=alpha)
        messages = [*messages, {"role": "assistant", "content": answer["response"]}]
        self.shows(".turn:last-child .chip", [f"α {answer['alpha']:.2f}{reason}"])
        self.shows_turns(messages)
        return messages

    def set_persona(self, text, alpha):
        self.tab.get_by_role("textbox", name="Persona").fill(text)
        self.tab.get_by_role("slider").fill(str(alpha))

    def screenshot(self):
        if SCREENSHOTS:
            self.page.mouse.move(0, 0)
            self.page.evaluate("document.activeElement.blur(); document.fonts.ready")
            self.page.wait_for_timeout(1000)  # the progress mark fades
            box = self.tab.bounding_box()
            clip = {"x": 0, "y": 0, "width": 1200, "height": box["y"] + box["height"]}
            self.page.screenshot(path=Path(SCREENSHOTS, f"{self.name}.png"), clip=clip, full_page=True)


def card_texts(answer):
    if "intent" in answer:
        known = answer["intent"] is not None
        return {".chip": [answer["intent"]] * known, ".score": [f"{answer['score']:.0%}"] * known}
    if "state" in answer:
        return {".name": list(answer["state"]), ".value": list(answer["state"].values())}
    if "acts" in answer:
        return {".chip": answer["acts"]}
    best = answer["responses"][:3]
    return {".reply": [each["text"] for each in best], ".score": [f"{each['score']:.2f}" for each in best]}


@contextmanager
def visiting(browser, address):
    with browser.new_context(viewport={"width": 1200, "height": 1000}, service_workers="block") as context:
        visitor = Visitor(context.new_page())

        def refuse(route):
            visitor.faults.append(f"requested {route.request.url}")
            route.abort()

        context.route(lambda url: not url.startswith(address), refuse)
        context.route_web_socket("**", lambda socket: visitor.faults.append(f"opened {socket.url}"))
        visitor.page.on("pageerror", lambda error: visitor.faults.append(f"raised {error}"))
        visitor.page.set_default_timeout(PATIENCE * 1000)
        visitor.page.goto(address)
        yield visitor


@pytest.fixture(scope="module")
def visitors(browser, address):
    with visiting(browser, address) as first, visiting(browser, address) as second:
        yield first, second


@pytest.fixture(autouse=True)
def no_other_host_and_no_script_error(visitors):
    yield
    assert [fault for visitor in visitors for fault in visitor.faults] == []


@pytest.fixture
def tasks(visitors, pipelines):
    if pipelines.keys() == {"persona"}:
        pytest.skip("no task checkpoint was given")
    return visitors[0].open("tasks")


@pytest.fixture
def persona(visitors, pipelines):
    if "persona" not in pipelines:
        pytest.skip("no persona checkpoint was given")
    return visitors[0].open("persona")


def test_the_cards_follow_the_pipelines_turn_by_turn(tasks, pipelines):
    seen, state = [], {}
    for count, message in enumerate(BOOKING, 1):
        tasks.send(message["content"])  # the speaker alternates by itself
        seen.append(answers := tasks.shows_answers(pipelines, BOOKING[:count]))
        before, state = state, answers.get("dst", {}).get("state", {})
        tasks.shows(".changed .name", [slot for slot in state if state[slot] != before.get(slot)])
    if "intent" in pipelines:
        tasks.shows(".user .chip:first-child", [answers["intent"]["intent"] for answers in seen[::2]])
    if not GIVEN:  # no card passes by being empty
        assert all(any(all(card_texts(answers[job]).values()) for answers in seen) for job in seen[0])
    tasks.screenshot()
    tasks.press("Reset")
    tasks.shows(".turn, .chip, .slot, .suggestion", [])
    tasks.send("Hello, how can I help?", "assistant")
    tasks.shows_answers(pipelines, chat("Hello, how can I help?", first="assistant"))


def test_a_suggested_reply_becomes_the_assistants_turn(tasks, pipelines):
    if "response" not in pipelines:
        pytest.skip("no response checkpoint was given")
    tasks.send("A taxi, please.")
    reply = tasks.shows_answers(pipelines, chat("A taxi, please."))["response"]["responses"][1]["text"]
    tasks.tab.locator(".suggestion").nth(1).click()
    tasks.shows_answers(pipelines, chat("A taxi, please.", reply))
    expect(tasks.tab.get_by_label("As the user")).to_be_checked()


def test_markup_stays_text_and_a_blank_turn_is_refused(tasks, pipelines):
    tasks.send("   ")
    tasks.shows(".notice", ["Type something first."])
    tasks.send(MARKUP)
    tasks.shows_answers(pipelines, chat(MARKUP))
    tasks.shows(".notice, .said *, .chip *, .slot span *, .reply *", [])
    assert tasks.page.evaluate("window.ran") is None


def test_visitors_who_speak_at_once_have_their_own_conversations(tasks, visitors, pipelines):
    dialogues = {tasks: BOOKING[:2], visitors[1].open("tasks"): chat("A taxi, please.", "Where to?")}
    for count in (1, 2):
        for visitor, messages in dialogues.items():
            visitor.send(messages[count - 1]["content"])
        for visitor, messages in dialogues.items():
            visitor.shows_answers(pipelines, messages[:count])
    visitors[1].open("tasks")
    tasks.send(BOOKING[2]["content"])
    tasks.shows_answers(pipelines, BOOKING[:3])


def test_a_chat_follows_the_pipeline_and_belongs_to_its_visitor(persona, visitors, pipelines):
    other, messages = visitors[1].open("persona"), []
    other.set_persona("I keep bees.", 1)
    other.send(MARKUP)
    for text in SMALL_TALK:
        persona.send(text)
        messages = persona.shows_reply(pipelines, messages + chat(text), FIRST_PERSONA, 0.8)
    other.shows_reply(pipelines, chat(MARKUP), "I keep bees.", 1)
    other.shows(".said *", [])
    persona.screenshot()


def test_the_persona_and_the_slider_decide_the_reply(persona, pipelines):
    persona.press("Reply again")
    persona.shows(".notice", ["There is nothing to reply to yet."])
    persona.send(" ")
    persona.shows(".notice", ["Type something first."])
    question, bees = chat("Tell me about yourself."), {"location": "York", "facts": ["I keep bees."]}
    persona.set_persona("I play the drums in a band.", 1)
    persona.send(question[0]["content"])
    replies = [persona.shows_reply(pipelines, question, "I play the drums in a band.", 1)]
    for alpha in (0, 1):
        persona.set_persona("location=York\nI keep bees.", alpha)
        persona.press("Reply again")
        replies.append(persona.shows_reply(pipelines, question, bees, alpha))
    assert GIVEN or replies[0] != replies[2] != replies[1]

    predicted = persona.tab.get_by_role("checkbox")
    predicted.check()
    persona.press("Reply again")
    persona.shows_reply(pipelines, question, bees, None, ", predicted")
    persona.set_persona("", 0.5)
    expect(predicted).not_to_be_checked()
    persona.press("Reply again")
    persona.shows_reply(pipelines, question, {}, 0.5, ", no persona")


def test_visitors_take_turns_at_a_model_and_its_error_costs_no_turn(browser):
    from todkit.demo.page import serving

    running, overlaps = [], []

    def slow_intent(messages):
        if messages[-1]["content"] == "break":
            raise RuntimeError("<b>no memory</b>")
        overlaps.append(len(running))
        running.append(messages)
        time.sleep(2)
        running.pop()
        return {"intent": f"turn {len(messages)}", "score": 1.0}

    def slow_chat(messages, **_):
        return {"response": slow_intent(messages)["intent"], "alpha": 0.0}

    with (
        serving({"intent": slow_intent, "persona": slow_chat}) as address,
        visiting(browser, address) as first,
        visiting(browser, address) as second,
    ):
        first.open("tasks")
        second.open("persona")
        first.send("one")
        second.send("one")
        first.shows(".said", ["one"])
        second.shows(".said", ["one", "turn 1"])
        assert overlaps == [0, 0]
        first.send("break")
        first.shows(".notice", ["The model could not answer: <b>no memory</b>"])
        expect(first.tab.get_by_placeholder("Type a")).to_have_value("break")
        first.send("two")
        first.shows(".said", ["one", "two"])
        first.shows(".card .chip, .notice", ["turn 2"])
        assert first.faults + second.faults == []


def test_what_is_typed_while_a_turn_is_answered_stays_in_the_box(visitors, pipelines):
    visitor = visitors[0].open("tasks" if pipelines.keys() - {"persona"} else "persona")
    box, held = visitor.tab.get_by_placeholder("Type a"), []
    visitor.page.route("**/queue/join*", lambda route: held.append(route), times=1)
    visitor.send("hello")
    while not held:
        visitor.page.wait_for_timeout(50)
    box.press_sequentially("and more")
    held[0].continue_()
    expect(visitor.tab.locator(".said").first).to_have_text("hello")
    expect(box).to_have_value("and more")
