"""Dialogues with their own schema, in a form that is easy to change."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from todkit.dialogue import Message

Changes = dict[str, list[str]]  # each slot that a turn writes, with the spellings that are right; none to clear it


@dataclass
class Slot:
    name: str
    description: str
    service: str
    values: list[str] = field(default_factory=list)  # without them, the value is copied from the text


@dataclass
class Exchange:
    """A system turn and the user's answer. Either may be empty."""

    system: str
    user: str
    changes: Changes = field(default_factory=dict)
    services: list[str] = field(default_factory=list)  # those that the user turn names
    acts: list[str] = field(default_factory=list)  # of the system turn
    requested: list[str] = field(default_factory=list)  # the slots that the system turn asks for


@dataclass
class Scene:
    """A few dialogues that share a schema, so that a training step encodes its descriptions once for all of them."""

    slots: dict[str, Slot]
    dialogues: list[list[Exchange]]

    def writes(self, key: str) -> list[Exchange]:
        """Return the exchanges that give a slot a value."""
        return [each for dialogue in self.dialogues for each in dialogue if each.changes.get(key)]


def news(dialogue: list[Exchange]) -> Iterator[Changes]:
    """Yield each exchange's changes, without those that only add a spelling to the value that a slot has."""
    state: Changes = {}
    for each in dialogue:
        yield {key: values for key, values in each.changes.items() if set(values).isdisjoint(state.get(key, ()))}
        state |= each.changes


def to_messages(dialogue: list[Exchange], prefix: str = "") -> list[Message]:
    """Give each user turn its whole state. `prefix` goes before the keys of slots and the names of services."""
    messages, state = list[Message](), Changes()
    for each in dialogue:
        state = state | {prefix + key: values for key, values in each.changes.items()}
        if each.system:
            messages.append(Message(role="assistant", content=each.system, acts=each.acts))
        if each.user:
            services = [prefix + name for name in each.services]
            messages.append(Message(role="user", content=each.user, state=state, services=services))
    return messages
