"""Logs of OpenAI's Responses API: each holds a request's `input` and the `output` that answered it."""

from functools import partial

from ...dialogue import Dialogue, read_messages
from ..io.files import DataFile, Drafts
from ..io.nodes import Node
from .items import Item, each_value
from .roles import Roles


def detect(file: DataFile) -> bool:
    layouts = "input output/[]/role output/[]/content", "input/[]/role input/[]/content"
    return "messages" not in file.columns and file.has(*layouts)


def read(file: DataFile) -> Drafts:
    return each_value(partial(_convert, Roles(file), file.options.keep_blank))(file)


def _convert(roles: Roles, keep_media: bool, log: Item) -> Dialogue:
    if log.get("instructions"):
        log.skip("instructions")
    messages: list[object] = []
    for items, role in ((log["input"], "user"), (log.get("output", []), "assistant")):
        for item in [Node({"role": role, "content": items.value})] if isinstance(items.value, str) else items:
            kind = item.get("type", "message").text
            if kind != "message" and "role" not in item.fields:
                reason = "tool calls" if "call" in kind else f"{kind} items"
                log.skip("tool results" if kind.endswith("_output") else reason)
            elif item["role"].text == "system":
                log.skip("instructions")
            else:
                messages.append({"role": item["role"].text, "content": item["content"].value})
    return {"id": log.get("id").value, "messages": read_messages(messages, roles.of, log.skip, keep_media)}
