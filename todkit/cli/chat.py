"""`todkit chat`"""

import argparse
import contextlib
import json
import sys

from torch import Tensor

from ..dialogue import Json, Message
from ..errors import UsageError
from ..inference.pipeline import BasePipeline
from ..jobs import JOBS
from ..loading import identify, load
from ..tokenization.persona import PersonaSparseTokenizer
from .answering import own_flags, parse_persona
from .main import share

_COMMANDS = """\
/alpha 0.8      set α between 0 and 1; /alpha auto lets the model predict it
/persona TEXT   set the persona, as in: location=Leeds; tags=jazz,hiking; I have two cats.
/persona        show it; /persona none clears it
/reset          forget the conversation
/quit"""


class _Printer:
    """A streamer that prints a reply as it grows."""

    def __init__(self, tokenizer: PersonaSparseTokenizer) -> None:
        self.tokenizer, self.shown = tokenizer, ""
        self.ids: list[int] = []

    def put(self, ids: Tensor) -> None:
        self.ids += ids.flatten().tolist()
        self._show(self.tokenizer.decode_reply(self.ids).rstrip("\ufffd "))  # a character may be only half written

    def end(self) -> None:
        self._show(self.tokenizer.decode_reply(self.ids))

    def _show(self, text: str) -> None:
        print(text[len(self.shown) :], end="", flush=True)
        self.shown = max(self.shown, text, key=len)


class _Chat:
    def __init__(self, answer: BasePipeline, persona: Json = None, alpha: Json = None) -> None:
        self.answer, self.persona, self.alpha = answer, persona or {}, alpha
        self.messages: list[Message] = []

    def reply(self, text: str) -> None:
        self.messages.append({"role": "user", "content": text})
        print("bot> ", end="", flush=True)
        streamer = _Printer(self.answer.tokenizer)
        answer = self.answer(self.messages, persona=self.persona, alpha=self.alpha, streamer=streamer, num_beams=1)
        print(f"  [α {answer['alpha']:.2f}]", flush=True)
        self.messages.append({"role": "assistant", "content": str(answer["response"])})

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


def chat(parser: argparse.ArgumentParser, words: list[str]) -> None:
    options = parser.parse_args(words)
    given = own_flags(options, identify(options.model, JOBS["persona"]))
    talk = _Chat(load(options.model, do_sample=True) if options.sample else load(options.model), **given)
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
