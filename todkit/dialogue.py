"""What a dialogue is: its messages, what their roles mean, and its exchanges."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import NotRequired, TypedDict, cast

from .errors import DataError

Json = str | int | float | bool | None | Sequence["Json"] | Mapping[str, "Json"]
# What callers may give: one user turn, a list of messages, or a record.
Dialogue = str | Sequence[Mapping[str, object]] | Mapping[str, object]
RoleOf = Callable[[str], str]  # from a speaker's name to a key of ROLE_NAMES
Skip = Callable[[str], None]  # told the reason, a plural noun phrase, for each thing that is left out

EXAMPLE = (
    '{"messages": [{"role": "user", "content": "A taxi, please."}, {"role": "assistant", "content": "Where to?"}]}'
)
ROLE_NAMES = {
    "user": "user usr human customer client caller visitor guest prompter",
    "assistant": "assistant agent bot chatbot gpt chatgpt ai model operator support advisor representative wizard",
    "system": "system sys",
    "instruction": "developer",
    "tool": "tool function functioncall functionresponse toolcall toolresult toolresponse observation ipython",
}
# Our own key comes first, and then those of OpenAI-style logs, ShareGPT and the like.
MESSAGES_KEYS = ("messages", "conversations", "conversation")
ROLE_KEYS = ("role", "from", "speaker", "sender", "author")
TEXT_KEYS = ("content", "value", "text", "utterance", "message", "parts")
CALL_KEYS = ("tool_calls", "function_call")
TEXT_PARTS = (None, "text", "input_text", "output_text")
OUT_OF_SCOPE = "oos"
VALUE_TYPES = ("date", "time", "datetime", "number", "money", "duration", "email", "phone", "url")
ANY_KIND = "*"  # stands for every kind of entity
# Invisible characters that phones and editors put around names and numbers: direction marks, and their kin.
DIRECTION_MARKS = "\u061c\u200b\u200e\u200f\u202a\u202b\u202c\u202d\u202e\u2060\u2066\u2067\u2068\u2069\ufeff\u00ad"
_WITHOUT_MARKS = str.maketrans("", "", DIRECTION_MARKS)
_OTHER_PARTS = {"tool_use": "tool calls", "tool_result": "tool results"}


class Entity(TypedDict):
    """A span of a message's `content`. Offsets count code points, and `end` is exclusive."""

    entity: str
    start: int
    end: int
    value: str  # the text there, or what a synonym maps it to
    role: NotRequired[str]  # what it is in the request, such as `from`


class Message(TypedDict):
    """A checked message, whose role is `user` or `assistant`."""

    role: str
    content: str
    speaker: NotRequired[str]
    intent: NotRequired[str]
    intents: NotRequired[list[str]]  # of a turn that may have several
    contexts: NotRequired[list[str]]  # those that are active, which its intent needs
    among: NotRequired[list[str]]  # the only intents that it may be answered with
    entities: NotRequired[list[Entity]]
    acts: NotRequired[list[str]]
    state: NotRequired[Mapping[str, Json]]
    services: NotRequired[list[str]]  # those of a schema that the turn is about
    persona_related: NotRequired[bool]
    weight: NotRequired[Json]  # OpenAI's 0 marks a reply that is not to be learnt
    candidates: NotRequired[list[str]]  # replies to rank this one among
    media: NotRequired[bool]  # it holds only an image or the like, and so has no text


class Record(TypedDict):
    """A checked dialogue."""

    id: str | None
    split: str | None
    personas: Mapping[str, Mapping[str, Json] | None] | None
    messages: list[Message]


def is_learnt(message: Message) -> bool:
    """Tell whether a model may learn to say this turn. One with OpenAI's `"weight": 0` is only context."""
    return message.get("weight") not in (0, "0")


def slot_name(service: str, slot: str) -> str:
    """Return the slot's key in a state, such as `hotels_1-city`. MultiWOZ 2.2's already start with their service."""
    prefix = f"{service.lower()}-"
    return prefix + slot.removeprefix(prefix)


def in_words(name: str) -> str:
    """Split a name into words: `hotel-checkIn_date` becomes `hotel check In date`."""
    return re.sub(r"[-_.]+|(?<=[a-z])(?=[A-Z])", " ", name).strip()


def names_under(key: str, message: Mapping[str, object]) -> list[str]:
    """Return the names that a message has under a key. Logs use such keys for other things too, which give none."""
    return [name for name in _as_list(message.get(key)) if isinstance(name, str)]


def intents_of(message: Mapping[str, object]) -> list[str]:
    """Return a message's intents, from `intents` or else `intent`."""
    return names_under("intents", message) or list(filter(None, names_under("intent", message)))


def services_of(message: Mapping[str, object]) -> list[str]:
    """Return the services of a schema that a message is about."""
    return [name.lower() for name in names_under("services", message)]


def refuse_table(value: object) -> None:
    """Refuse a table, as iterating over it would give its columns."""
    if hasattr(type(value), "columns"):
        raise DataError(
            f'A {type(value).__name__} is a table. Give one of its columns, as in frame["text"], or read its '
            "dialogues with todkit.load_dialogues(frame)."
        )


def plain(value: object) -> object:
    """Convert an array or a Series to a list."""
    refuse_table(value)
    return value.tolist() if hasattr(value, "tolist") else value


def whole_text(text: str, subject: str = "A text ") -> str:
    if not text.isascii() and (half := re.search("[\ud800-\udfff]", text)):
        raise DataError(f"{subject}holds {half[0]!a}, half of a cut character such as an emoji. Remove it.")
    return text


def visible_text(text: str) -> str:
    """Remove direction marks from a text."""
    return text.translate(_WITHOUT_MARKS)


def plain_name(name: str) -> str:
    """Return a name without its letter case, spaces and punctuation."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", name).casefold())


@lru_cache(maxsize=1024)
def usual_role(name: str) -> str | None:
    """Return the key of `ROLE_NAMES` that a speaker's name stands for, if any."""
    return next((role for role, names in ROLE_NAMES.items() if plain_name(name) in names.split()), None)


def known_role(name: str) -> str:
    if (role := usual_role(name)) is None:
        raise DataError(f'has the role {name!r}, which is unknown. Use "user" or "assistant".')
    return role


def system_is_agent(dialogues: Iterable[Sequence[str | None]]) -> bool:
    """Tell whether `system` names the agent, as in research corpora, or gives instructions, which are left out.

    It takes the roles of each dialogue of a file, or of one dialogue alone. `system` is the agent when there is no
    `assistant`, unless it speaks only before the user's first turn.
    """
    has_user = answers = False
    for roles in dialogues:
        if "assistant" in roles:
            return False
        if "user" in roles:
            has_user, answers = True, answers or "system" in roles[roles.index("user") :]
    return answers or not has_user


def first_of(value: object, keys: Sequence[str]) -> object:
    """Return what a mapping holds under the first of these keys that is not None."""
    if isinstance(value, (dict, Mapping)):  # the first test is many times faster
        for key in keys:
            if (found := value.get(key)) is not None:
                return found
    return None


def speaker_of(message: object) -> str | None:
    """Return a message's role as it is written, or None for what is no message."""
    return None if (name := first_of(message, ROLE_KEYS)) is None else str(name)


def _uncounted(reason: str) -> None:
    """Only a file's reader counts what is left out."""


def _as_list(value: object) -> Sequence[object]:
    return value if isinstance(value, list | tuple) else [value]


def _text_of(parts: Sequence[object], skip: Skip) -> str | None:
    texts = []
    for part in parts:
        if isinstance(part, str):
            texts.append(part)
        elif not isinstance(part, Mapping):
            raise DataError(f"needs a string as its text, not {part!r:.60}.")
        elif part.get("type") in TEXT_PARTS and isinstance(part.get("text"), str):
            texts.append(part["text"])
        else:
            skip(_OTHER_PARTS.get(str(part.get("type")), "parts that are not text"))
    if not parts:
        skip("messages without text")
    return "\n".join(texts) if texts else None


def read_message(
    message: object, role_of: RoleOf = known_role, skip: Skip = _uncounted, keep_media: bool = False
) -> Message | None:
    """Return a message in our keys, or None for an instruction, a tool's call or result, or one with no text.

    With `keep_media`, a user's image alone is an empty turn. Without it, the turn before would be answered again.
    """
    if not isinstance(message, (dict, Mapping)) or (name := speaker_of(message)) is None:
        raise DataError(f'needs a "role" and a "content", as in {{"role": "user", "content": "Hi"}}: {message!r:.60}')
    if (role := role_of(name)) in ("instruction", "tool"):
        skip("instructions" if role == "instruction" else "tool calls" if "call" in name.lower() else "tool results")
        return None
    # Arrow fills the keys that a message lacks with None.
    fields = {key: value for key, value in message.items() if value is not None}
    text, has_calls = None, False
    for key in ROLE_KEYS:
        if fields.pop(key, None) is not None:
            break
    for key in TEXT_KEYS:
        if (text := fields.pop(key, None)) is not None:
            break
    for key in CALL_KEYS:
        for _ in _as_list(calls) if (calls := fields.pop(key, None)) else ():
            has_calls = True
            skip("tool calls")
    if text is None and not has_calls:
        # A model may answer with no text, as when it refuses. A user's turn without one is a mistake.
        if role == "user" or message.keys().isdisjoint(TEXT_KEYS):
            raise DataError('needs a string as "content", and has none.')
        skip("messages without text")
    elif not isinstance(text, str | None):
        text, parts = _text_of(_as_list(text), skip), cast(Sequence[Mapping[str, object]], _as_list(text))
        is_lone_media = text is None and not any(each.get("type") in _OTHER_PARTS for each in parts)
        if is_lone_media and keep_media and role == "user":
            text, fields["media"] = "", True
    if text is None or (has_calls and not text):
        return None
    if usual_role(name) is None:
        fields.setdefault("speaker", name.strip())
    return cast(Message, {"role": role, "content": whole_text(text, ""), **fields})


def read_messages(
    messages: Sequence[object], role_of: RoleOf = known_role, skip: Skip = _uncounted, keep_media: bool = False
) -> list[Message]:
    """Return the turns of the user and the assistant among one dialogue's messages."""
    turns = []
    for number, message in enumerate(messages, 1):
        try:
            if turn := read_message(message, role_of, skip, keep_media):
                turns.append(turn)
        except DataError as error:
            raise type(error)(f"message {number} {error}") from None
    if not any(turn["role"] == "system" for turn in turns):
        return turns
    if system_is_agent([[role_of(str(speaker_of(message))) for message in messages]]):
        return [{**turn, "role": "assistant"} if turn["role"] == "system" else turn for turn in turns]
    return [turn for turn in turns if turn["role"] != "system"]


def listed_messages(dialogue: object) -> Sequence[object]:
    """Return the messages, not yet read, of a record, a list of messages, or a string (one user turn)."""
    if isinstance(dialogue, str):
        return [{"role": "user", "content": dialogue}]
    messages = first_of(dialogue, MESSAGES_KEYS) if isinstance(dialogue, (dict, Mapping)) else dialogue
    if isinstance(messages, (list, Sequence)) and not isinstance(messages, str | bytes):
        return messages
    raise DataError(
        f'the record has no "messages" list: {dialogue!r:.60}. A dialogue is a string, a list of messages, or a record '
        f"such as {EXAMPLE}"
    )


def is_one_dialogue(inputs: object) -> bool:
    """Tell a text, a record or a list of messages from a list of dialogues."""
    if isinstance(inputs, str | bytes | Mapping):
        return True
    first = inputs[0] if isinstance(inputs, list | tuple) and inputs else None
    return isinstance(first, Mapping) and first.keys().isdisjoint(MESSAGES_KEYS)


def messages_of(dialogue: Dialogue) -> list[Message]:
    """Return the user and assistant messages of a dialogue, which must have one."""
    if not (messages := read_messages(listed_messages(dialogue), keep_media=True)):
        raise DataError("A dialogue needs one or more messages with a text, from the user or the assistant.")
    return messages


def exchanges(roles: Sequence[str]) -> list[range]:
    """Group turns into exchanges: an assistant turn with the user turn right after it, or else one turn alone."""
    starts = [turn for turn, role in enumerate(roles) if not (turn and role == "user" and roles[turn - 1] != "user")]
    return [range(start, end) for start, end in pairwise([*starts, len(roles)])]


def exchange_ends(roles: Sequence[str]) -> list[int]:
    """Return the turns after which nothing more belongs to their exchange."""
    return [exchange[-1] for exchange in exchanges(roles)]
