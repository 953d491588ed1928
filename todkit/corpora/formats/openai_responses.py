"""Logs of OpenAI's Responses API: each holds a request's `input` and the `output` that answered it."""

from functools import partial

from ...dialogue import Dialogue, Skip, read_messages
from ..io.files import DataFile, Drafts
from ..io.nodes import Node
from .roles import Roles


def detect(file: DataFile) -> bool:
    return "messages" not in file.columns and (
        file.has("input", "output/[]/role", "output/[]/content") or file.has("input/[]/role", "input/[]/content")
    )


def read(file: DataFile) -> Drafts:
    for place, value in file.values():
        yield place, partial(_convert, Node(value), Roles(file), partial(file.skip, place=place))


def _convert(log: Node, roles: Roles, skip: Skip) -> Dialogue:
    if log.get("instructions"):
        skip("instructions")
    messages: list[object] = []
    for items, role in ((log["input"], "user"), (log.get("output", []), "assistant")):
        for item in [Node({"role": role, "content": items.value})] if isinstance(items.value, str) else items:
            kind = item.get("type", "message").text
            if kind != "message" and "role" not in item.fields:
                skip(
                    "tool results" if kind.endswith("_output") else "tool calls" if "call" in kind else f"{kind} items"
                )
            elif item["role"].text == "system":
                skip("instructions")
            else:
                messages.append({"role": item["role"].text, "content": item["content"].value})
    return {"id": log.get("id").value, "messages": read_messages(messages, roles.of, skip)}
