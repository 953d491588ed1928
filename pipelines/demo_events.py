"""How the demo runs what a visitor asks for."""

import logging
from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any

import gradio as gr

from .demo_html import notice

logger = logging.getLogger(__name__)

Updates = dict[Any, Any]  # component -> its new value


class Events:
    """Connects a tab's controls to its handlers. Errors show in `status`, and progress on the first of `outputs`."""

    def __init__(self, status: gr.HTML, outputs: Sequence[Any]) -> None:
        self.status, self.outputs = status, [status, *outputs]

    def on(self, triggers: Sequence[Any], handler: Callable[..., Updates], inputs: Sequence[Any] = ()) -> None:
        """A handler returns new values and changes none in place, so one that fails leaves the tab as it was."""

        @wraps(handler)
        def guarded(*values: Any) -> Updates:
            try:
                return {self.status: ""} | handler(*values)
            except Exception as error:
                logger.exception("A turn in the demo failed.")
                return {self.status: notice(f"The model could not answer: {str(error) or type(error).__name__}")}

        # All visitors share the models and tokenizers, so every event of the page waits in one queue.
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
        )
