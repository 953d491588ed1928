"""What corpora of two equal speakers share: whoever opens is the user, and the other is the assistant."""

from collections.abc import Sequence

from ...errors import DataError


def roles_of(speakers: Sequence[str]) -> dict[str, str]:
    """The role of each speaker, given who spoke each turn."""
    people = list(dict.fromkeys(speakers))
    if len(people) > 2:
        raise DataError(f"expected two speakers, but found {', '.join(map(str, people))}. Mend or remove it.")
    return dict(zip(people, ("user", "assistant"), strict=False))
