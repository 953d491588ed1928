"""What a chat model's template puts between turns, as ids. Users' text then never goes through the template."""

import re
from typing import TypedDict

from jinja2 import TemplateError
from transformers import PreTrainedTokenizerBase
from transformers.utils import logging

logger = logging.get_logger(__name__)


class TurnFormat(TypedDict):
    start: list[int]  # before a first turn, which is the user's
    user: list[int]  # from the end of a reply to the user's text. Its first token ends a reply.
    assistant: list[int]  # from the end of the user's text to a reply. Its last token starts the decoder.
    system: list[int]  # before an instruction, which is how the persona is given


def _around_texts(tokenizer: PreTrainedTokenizerBase, roles: list[str], system_prompt: str | None) -> list[list[int]]:
    messages = [{"role": "system", "content": system_prompt}] * (system_prompt is not None)
    messages += [{"role": role, "content": f"TURN{number}TEXT"} for number, role in enumerate(roles)]
    parts = re.split(r"TURN\dTEXT", tokenizer.apply_chat_template(messages, tokenize=False))
    return [tokenizer.encode(part, add_special_tokens=False) for part in parts]


def read_turn_format(tokenizer: PreTrainedTokenizerBase, system_prompt: str | None = None) -> TurnFormat | None:
    """None without a template, or where turns are marked by ordinary words, which a reply could not be told from."""
    if not tokenizer.chat_template:
        return None
    try:
        system = _around_texts(tokenizer, ["system", "user"], None)[0]
    except TemplateError:  # a model without that role is given the persona by the user
        system, system_prompt = _around_texts(tokenizer, ["user"], None)[0], None
    start, assistant, user, *_ = _around_texts(tokenizer, ["user", "assistant", "user"], system_prompt)
    ends_on_marker = bool(user) and not tokenizer.decode(user[:1], skip_special_tokens=True)
    if not (ends_on_marker and assistant) or tokenizer.decode(assistant[-1:], skip_special_tokens=True).strip():
        logger.warning("%s's chat template is not used, as it does not mark turns by tokens.", tokenizer.name_or_path)
        return None
    return {"start": start, "user": user, "assistant": assistant, "system": system}
