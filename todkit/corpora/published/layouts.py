"""What the layouts of published corpora share: how turns name their speakers, and lists of splits."""

from collections.abc import Iterable, Sequence

from ...dialogue import Message
from ...errors import DataError
from ..io.files import DataFile
from ..io.nodes import Node
from ..split_names import split_of_file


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


def named_split(file: DataFile) -> str | None:
    """Return the split that the name of the file, of its folder or of its archive gives."""
    split = split_of_file(file.path, file.among, list)
    return named_split(file.archive) if split is None and file.archive else split


def missing_lists(file: DataFile, names: str) -> DataError:
    return DataError(
        f"{file.path} needs {names} beside it, or its dev and test dialogues would be trained on. Fetch that from the "
        "corpus's release. If the file holds only one split, put it in a folder named train, dev or test."
    )
