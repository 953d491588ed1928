"""Turns and answers as HTML. Whatever a visitor or a model wrote goes through `as_text`."""

import html
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from ..dialogue import Message
from ..modeling_tod.answers import Reply


class Turn(NamedTuple):
    role: str
    content: str
    notes: tuple[str, ...] = ()  # shown under it


def as_messages(turns: Iterable[Turn]) -> list[Message]:
    return [{"role": turn.role, "content": turn.content} for turn in turns]


def as_text(value: object) -> str:
    return html.escape(str(value))


def notice(message: str) -> str:
    return f'<p class="notice" role="alert">{as_text(message)}</p>'


def hint(message: str) -> str:
    return f'<p class="hint">{as_text(message)}</p>'


def chips(labels: Iterable[str]) -> str:
    return "".join(f'<span class="chip">{as_text(label)}</span>' for label in labels)


def transcript(turns: Sequence[Turn], invitation: str) -> str:
    bubbles = "".join(
        f'<div class="turn {as_text(turn.role)}"><div class="said">{as_text(turn.content)}</div>'
        f'<div class="notes">{chips(turn.notes)}</div></div>'
        for turn in turns
    )
    return f'<div class="transcript" role="log"><div>{bubbles or hint(invitation)}</div></div>'


def card(name: str, title: str, body: str) -> str:
    return f'<section class="card" data-card="{name}"><h2>{title}</h2>{body}</section>'


def intent(label: str, score: float) -> str:
    return f'<div class="intent">{chips([label])}<span class="score">{score:.0%}</span></div>'


def state(slots: Mapping[str, str], before: Mapping[str, str]) -> str:
    """A row for each slot, marked if its value is not the one `before`."""
    return "".join(
        f'<div class="slot{" changed" * (before.get(slot) != value)}"><span class="name">{as_text(slot)}</span>'
        f'<span class="value">{as_text(value)}</span></div>'
        for slot, value in slots.items()
    )


def suggestions(responses: Iterable[Reply]) -> str:
    return "".join(
        f'<button type="button" class="suggestion"><span class="reply">{as_text(each["text"])}</span>'
        f'<span class="score">{each["score"]:.2f}</span></button>'
        for each in responses
    )
