"""`todkit chat`"""

import argparse
import contextlib
import json
import sys
from functools import partial

from ..dialogue import Json, Message
from ..errors import UsageError
from ..inference.pipeline import BasePipeline
from ..jobs import JOBS
from ..loading import job_when_loaded, load
from ..serving.engines.engine import Question
from ..serving.engines.replies import ReplyEngine
from ..serving.limits import Limits
from .answering import own_flags, parse_persona
from .parsers import share

_COMMANDS = """\
/alpha 0.8      set α between 0 and 1; /alpha auto lets the model predict it
/persona TEXT   set the persona, as in: location=Leeds; tags=jazz,hiking; I have two cats.
/persona        show it; /persona none clears it
/reset          forget the conversation
/quit"""


class _Chat:
    def __init__(
        self, pipe: BasePipeline, sample: bool, persona: Json = None, alpha: Json = None, **more: Json
    ) -> None:
        self.engine, self.persona, self.alpha = ReplyEngine(pipe, Limits(max_tokens=sys.maxsize)), persona or {}, alpha
        self.options: dict[str, Json] = {"num_beams": 1, "do_sample": True} if sample else {"num_beams": 1}
        self.options |= more
        self.messages: list[Message] = []

    def reply(self, text: str) -> None:
        """Print the reply as it is written."""
        self.messages.append({"role": "user", "content": text})
        options, show = (
            self.options | {"persona": self.persona, "alpha": self.alpha},
            partial(print, end="", flush=True),
        )
        show("bot> ")
        (result,) = self.engine.answer([self.engine.plan(Question(self.messages, options, on_text=show))])
        show(f"  [α {result.answer['alpha']:.2f}]\n")
        self.messages.append({"role": "assistant", "content": result.answer["response"]})

    def obey(self, command: str, value: str) -> str:
        """Carry out a command, and say what holds now."""
        if command == "/alpha":
            if value:
                self.alpha = None if value == "auto" else share(value)
            return f"α: {'predicted' if self.alpha is None else self.alpha}"
        if command == "/persona":
            if value:
                self.persona = {} if value == "none" else parse_persona(value)
            return f"Persona: {json.dumps(self.persona, ensure_ascii=False) if self.persona else 'none, so α is 0'}"
        if command == "/reset":
            self.messages = []
            return "The conversation starts afresh."
        return _COMMANDS


def chat(options: argparse.Namespace) -> None:
    given = own_flags(options, job_when_loaded(options.model, JOBS["persona"]))
    talk = _Chat(load(options.model), options.sample, **given)
    print(_COMMANDS, talk.obey("/persona", ""), sep="\n", file=sys.stderr)
    if sys.stdin.isatty():
        with contextlib.suppress(ImportError):
            import readline  # noqa: F401  (gives `input` line editing and history)
    while True:
        try:
            line = input("you> " if sys.stdin.isatty() else "").encode(errors="replace").decode().strip()
        except EOFError:
            return
        command, _, value = line.partition(" ")
        if command in ("/quit", "/exit"):
            return
        if command.startswith("/"):
            try:
                print(talk.obey(command, value.strip()), file=sys.stderr)
            except (argparse.ArgumentTypeError, UsageError, OSError) as error:  # the conversation goes on
                print(error, file=sys.stderr)
        elif line:
            talk.reply(line)
