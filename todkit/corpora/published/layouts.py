"""What the layouts of published corpora share: where dialogues lie in a file, and how turns name their speakers."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial

from ...dialogue import Dialogue, Message
from ...errors import DataError
from ..io.files import DataFile, Drafts
from ..io.nodes import Node


def having(*paths: str) -> Callable[[DataFile], bool]:
    """A `detect` for JSON whose first values have these paths."""
    return lambda file: file.has(*paths)


def each_value(convert: Callable[[Node], Dialogue]) -> Callable[[DataFile], Drafts]:
    """A `read` for a JSON list, or JSON Lines, of dialogues."""
    return lambda file: ((place, partial(convert, Node(value))) for place, value in file.values())


def entries(file: DataFile, layout: str) -> Iterator[tuple[str, Node]]:
    """The keys and values of a file that is one JSON object. `layout` says so for an error."""
    for place, value in file.values():
        if not isinstance(value, dict):
            raise DataError(f"{file.path}, {place}: {layout}.")
        yield from Node(value).items()


def said(role: str, text: Node) -> Message:
    return {"role": role, "content": text.text.strip()}


def alternating(texts: Iterable[str], roles: tuple[str, str] = ("user", "assistant")) -> list[Message]:
    return [{"role": roles[position % 2], "content": text.strip()} for position, text in enumerate(texts)]


def role_of(speaker: str, user: str, assistant: str) -> str:
    """The role of a speaker in any letter case, given the corpus's names for its two."""
    if (role := {user: "user", assistant: "assistant"}.get(speaker.strip().lower())) is None:
        raise DataError(f"the speaker {speaker!r} is neither {user!r} nor {assistant!r}. Mend or remove it.")
    return role


def roles_of_equals(speakers: Sequence[str]) -> dict[str, str]:
    """Of two equal speakers, whoever opens is the user, and the other is the assistant."""
    if len(people := list(dict.fromkeys(speakers))) > 2:
        raise DataError(f"expected two speakers, but found {', '.join(people)}. Mend or remove it.")
    return dict(zip(people, ("user", "assistant"), strict=False))


def act_names(acts: Iterable[Node], key: str) -> list[str]:
    return sorted({act[key].text.lower() for act in acts})
