"""Someone who uses the demo in a browser. Every check waits for what the page shows."""

import re

from playwright.sync_api import expect


def answers_of(pipelines, messages, **options):
    """By job, the answer of the pipeline that has a head for it."""
    answers = {}
    for name, pipe in pipelines.items():
        if name != "persona":
            answers |= dict.fromkeys(pipe.model.tasks if name == "all" else [name], pipe(messages, **options))
    return answers


def card_texts(job, answer, messages):
    """By selector, what the job's card must hold."""
    if job == "intent":
        known = answer["intent"] is not None
        return {".chip": [answer["intent"]] * known, ".score": [f"{answer['score']:.0%}"] * known}
    if job == "entities":
        found = answer["entities"]
        return {".name": [each["entity"] for each in found], ".value": [each["value"] for each in found]}
    if job == "dst":
        return {".name": list(answer["state"]), ".value": list(answer["state"].values())}
    if job == "response":
        best = answer["responses"][:3] if messages[-1]["role"] == "user" else []
        return {".reply": [each["text"] for each in best], ".score": [f"{each['score']:.2f}" for each in best]}
    return {".chip": answer["acts"]}


class Visitor:
    def __init__(self, page):
        self.page, self.tab = page, page.get_by_role("tabpanel")  # the one that is open
        self.box = self.tab.get_by_placeholder("Type a")

    def open(self, name):
        self.page.get_by_role("tab", name=name).click()
        return self

    def button(self, name):
        return self.tab.get_by_role("button", name=name, exact=True)

    def press(self, name):
        self.button(name).click()

    def send(self, text, role=None):
        if role:
            self.tab.get_by_label(f"As the {role}").check()
        self.box.fill(text)
        self.box.press("Enter")

    def play(self, messages):
        for message in messages:
            self.send(message["content"])  # the speaker alternates by itself
        self.shows_turns(messages)

    def set_persona(self, text, alpha):
        self.tab.get_by_role("textbox", name="Persona").fill(text)
        self.tab.get_by_role("slider").fill(str(alpha))

    def use_schema(self, text):
        self.tab.locator(".schema textarea").fill(text)
        self.press("Use this schema")

    def shows(self, selector, texts):
        """Wait until the elements hold exactly these texts."""
        expect(self.tab.locator(selector)).to_have_text([re.compile(rf"^{re.escape(text)}$") for text in texts])

    def shows_notice(self, words):
        expect(self.tab.get_by_role("alert")).to_contain_text(words)

    def shows_turns(self, messages):
        """These turns, all answered."""
        self.shows(".said", [message["content"] for message in messages])
        self.shows(".user .said", [message["content"] for message in messages if message["role"] == "user"])
        self.shows(".progress", [])

    def shows_answers(self, pipelines, messages, **options):
        """Check the turns and each job's card, and return the answers."""
        self.shows_turns(messages)
        answers = answers_of(pipelines, messages, **options)
        expect(self.tab.locator(".card")).to_have_count(len(answers))
        for job, answer in answers.items():
            for selector, texts in card_texts(job, answer, messages).items():
                self.shows(f"[data-card={job}] {selector}", texts)
        return answers

    def shows_reply(self, pipe, messages, persona, alpha, reason=""):
        """Check the reply to `messages`, and return them with it."""
        self.shows(".progress", [])  # so that the pipeline is not called from two threads
        answer = pipe(messages, persona=persona, alpha=alpha)
        messages = [*messages, {"role": "assistant", "content": answer["response"]}]
        self.shows_turns(messages)
        self.shows(".turn:last-child .chip", [f"α {answer['alpha']:.2f}{reason}"])
        return messages

    def has_in_view(self, selector):
        """Each of these elements is whole on the screen, and no pane that scrolls hides a part of it."""
        expect(self.tab.locator(selector).first).to_be_visible()
        for each in self.tab.locator(selector).all():
            expect(each).to_be_in_viewport(ratio=0.98)  # a box may end within a pixel
