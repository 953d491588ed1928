"""How the demo runs what a visitor asks for."""

import logging
from collections.abc import Callable, Sequence
from functools import wraps

import gradio as gr
from gradio.blocks import Block
from gradio.components import Component

from .markup import notice

logger = logging.getLogger(__name__)

Updates = dict[Block, object]  # component -> its new value
_WITHOUT_SENT = "(now, sent) => sent && now.startsWith(sent) ? now.slice(sent.length) : now"


class Events:
    """Connects a tab's controls to its handlers. Errors show in `status`, and progress on the first of `outputs`.

    A handler that has used the text of `box` returns it as `sent`. That leaves the box, and what was typed since stays.
    """

    def __init__(self, status: gr.HTML, box: gr.Textbox, outputs: Sequence[Component]) -> None:
        self.status, self.box, self.sent = status, box, gr.Textbox(visible="hidden", label="Sent")
        self.outputs = [status, *outputs, self.sent]

    def on(
        self,
        triggers: Sequence[Callable[..., object]],
        handler: Callable[..., Updates],
        inputs: Sequence[Component] = (),
    ) -> None:
        """A handler returns new values and changes none in place, so one that fails leaves the tab as it was."""

        @wraps(handler)
        def guarded(*values: object) -> Updates:
            try:
                return {self.status: "", self.sent: ""} | handler(*values)
            except Exception as error:
                logger.exception("A turn in the demo failed.")
                said = notice(f"The model could not answer: {str(error) or type(error).__name__}")
                return {self.status: said, self.sent: ""}

        # One answer already uses every core, so all events of the page wait in one queue.
        gr.on(
            list(triggers),
            guarded,
            list(inputs),
            self.outputs,
            concurrency_id="models",
            concurrency_limit=1,
            api_visibility="private",
            show_progress="minimal",
            show_progress_on=self.outputs[1],
        ).then(None, [self.box, self.sent], self.box, js=_WITHOUT_SENT)
