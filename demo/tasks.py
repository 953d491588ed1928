"""The demo's tab for intent, state, acts and suggested replies."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import cast

import gradio as gr

from ..jobs import JOBS
from ..modeling_tod.task import Answer
from ..pipelines.dialogue import DialoguePipeline
from . import markup as html
from .events import Events, Updates
from .markup import Turn, as_messages

SUGGESTIONS = 3
_INVITATION = "Play both sides of a conversation. The models answer after each turn."
_TAKE_A_SUGGESTION = """
element.addEventListener("click", (event) => {
    const reply = event.target.closest(".suggestion")?.querySelector(".reply");
    if (reply) trigger("click", {reply: reply.textContent});
});
"""


@dataclass(frozen=True)
class Visit:
    """One visitor's conversation, and each job's answer after its last turn and before it."""

    turns: tuple[Turn, ...] = ()
    answers: Mapping[str, Answer] = field(default_factory=dict)
    before: Mapping[str, Answer] = field(default_factory=dict)


def jobs_of(name: str, pipe: DialoguePipeline) -> list[str]:
    """Each has a card. A multi-task model has one for each head."""
    return list(pipe.model.parts) if name == "all" else [name]


def with_turn(visit: Visit, pipelines: Mapping[str, DialoguePipeline], role: str, content: str) -> Visit:
    messages, answers = as_messages([*visit.turns, Turn(role, content)]), dict[str, Answer]()
    for name, pipe in pipelines.items():
        answer = pipe(messages, **{"top_k": SUGGESTIONS} if "response" in jobs_of(name, pipe) else {})
        for job in jobs_of(name, pipe):
            keys = pipe.model.part(job).no_answer() if name == "all" else answer
            answers[job] = cast(Answer, {key: answer.get(key) for key in keys})
    notes = [str(answers["intent"]["intent"])] if "intent" in answers and role == "user" else []
    if "acts" in answers:
        tagger = pipelines["acts"].model if "acts" in pipelines else pipelines["all"].model.part("acts")
        notes += answers["acts"]["acts"] if tagger.answered_turns([role]) else []
    return Visit((*visit.turns, Turn(role, content, tuple(notes))), answers, visit.answers)


def _card(job: str, visit: Visit) -> str:
    answer, body = visit.answers.get(job, {}), ""
    if (intent := answer.get("intent")) is not None:
        body = html.intent(intent, answer["score"])
    elif "state" in answer:
        body = html.state(answer["state"], visit.before.get(job, {}).get("state", {}))
    elif "entities" in answer:
        body = "".join(html.state({each["entity"]: each["value"]}, {}) for each in answer["entities"])
    elif "acts" in answer:
        body = html.chips(answer["acts"])
    elif "responses" in answer:
        body = html.suggestions(answer["responses"]) + html.hint("Click one to say it as the assistant.")
    elif "intent" not in answer:
        body = html.state(
            *({key: str(value) for key, value in each.items()} for each in (answer, visit.before.get(job, {})))
        )
    return html.card(job, JOBS[job].title or job.capitalize(), body or html.hint("None"))


def add_tasks_tab(pipelines: Mapping[str, DialoguePipeline]) -> None:
    shown = {job for name, pipe in pipelines.items() for job in jobs_of(name, pipe)}

    def cards_of(visit: Visit) -> str:
        return f'<div class="cards">{"".join(_card(job, visit) for job in JOBS if job in shown)}</div>'

    memory = gr.State(Visit())
    with gr.Row():
        with gr.Column(scale=5):
            transcript = gr.HTML(html.transcript((), _INVITATION))
            with gr.Row(elem_classes="composer"):
                box = gr.Textbox(label="Turn", placeholder="Type a turn", container=False, max_lines=1, scale=1)
                send = gr.Button("Send", variant="primary", scale=0, min_width=96)
            with gr.Row(elem_classes="composer"):
                roles = [("As the user", "user"), ("As the assistant", "assistant")]
                speaker = gr.Radio(roles, value="user", label="Speaker", container=False, scale=1)
                reset = gr.Button("Reset", scale=0, min_width=96)
            status = gr.HTML()
        with gr.Column(scale=4):
            cards = gr.HTML(cards_of(Visit()), js_on_load=_TAKE_A_SUGGESTION)

    def show(visit: Visit) -> Updates:
        return {
            memory: visit,
            transcript: html.transcript(visit.turns, _INVITATION),
            cards: cards_of(visit),
            speaker: "assistant" if visit.turns and visit.turns[-1].role == "user" else "user",
        }

    def say(visit: Visit, role: str, text: str | None) -> Updates:
        if not text or not text.strip():
            return {status: html.notice("Type something first.")}
        return show(with_turn(visit, pipelines, role, text.strip())) | {events.sent: text}

    def take(visit: Visit, click: gr.EventData) -> Updates:
        return show(with_turn(visit, pipelines, "assistant", click.reply))

    events = Events(status, box, [transcript, memory, cards, speaker])
    events.on([box.submit, send.click], say, [memory, speaker, box])
    events.on([cards.click], take, [memory])
    events.on([reset.click], lambda: show(Visit()))
