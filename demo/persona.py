"""The demo's tab for chat with a persona."""

import gradio as gr

from ..pipelines.dialogue import DialoguePipeline
from ..tokenization.personas import read_persona
from . import markup as html
from .events import Events, Updates
from .markup import Turn, as_messages

Turns = tuple[Turn, ...]

_FIRST_PERSONA = "location=Leeds\ntags=jazz, hiking\nI have two cats.\nI work as a nurse."
_INVITATION = "Say hello. The model replies in the persona beside this."


def with_reply(turns: Turns, pipeline: DialoguePipeline, typed: str | None, alpha: float, predicted: bool) -> Turns:
    persona = read_persona(typed or "")
    answer = pipeline(as_messages(turns), persona=persona, alpha=None if predicted else alpha)
    reason = ", no persona" if not persona else ", predicted" if predicted else ""
    return (*turns, Turn("assistant", answer["response"], (f"α {answer['alpha']:.2f}{reason}",)))


def add_persona_tab(pipeline: DialoguePipeline) -> None:
    memory = gr.State(())
    with gr.Row():
        with gr.Column(scale=5):
            transcript = gr.HTML(html.transcript((), _INVITATION))
            with gr.Row(elem_classes="composer"):
                box = gr.Textbox(label="Message", placeholder="Type a message", container=False, max_lines=1, scale=1)
                send = gr.Button("Send", variant="primary", scale=0, min_width=96)
            status = gr.HTML()
        with gr.Column(scale=4):
            persona = gr.Textbox(
                _FIRST_PERSONA, label="Persona", info="One fact a line, or an attribute as key=value, value", lines=7
            )
            alpha = gr.Slider(0, 1, 0.8, step=0.05, label="α", info="How much the reply attends to the persona")
            predicted = gr.Checkbox(label="Use the α that the model predicts")
            with gr.Row():
                again = gr.Button("Reply again", min_width=96)
                reset = gr.Button("Reset", min_width=96)

    def show(turns: Turns) -> Updates:
        return {memory: turns, transcript: html.transcript(turns, _INVITATION)}

    def say(turns: Turns, text: str | None, typed: str | None, share: float, is_predicted: bool) -> Updates:
        if not text or not text.strip():
            return {status: html.notice("Type something first.")}
        turns = (*turns, Turn("user", text.strip()))
        return show(with_reply(turns, pipeline, typed, share, is_predicted)) | {events.sent: text}

    def reply_again(turns: Turns, typed: str | None, share: float, is_predicted: bool) -> Updates:
        if not turns:
            return {status: html.notice("There is nothing to reply to yet.")}
        return show(with_reply(turns[:-1], pipeline, typed, share, is_predicted))

    events = Events(status, box, [transcript, memory])
    events.on([box.submit, send.click], say, [memory, box, persona, alpha, predicted])
    events.on([again.click], reply_again, [memory, persona, alpha, predicted])
    events.on([reset.click], lambda: show(()))
    alpha.input(None, outputs=predicted, js="() => false")  # to move the slider is to choose α
