"""Who is who in a file: the usual names of speakers, those that the user gives, and what `system` means there."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property

from ...dialogue import system_is_agent, usual_role
from ...errors import DataError
from ..io.files import DataFile

Survey = Callable[[], Iterable[Sequence[str | None]]]  # looks ahead, for the roles in each of a file's dialogues


def _key(name: object) -> str:
    return unicodedata.normalize("NFKC", str(name)).casefold().strip()


class Roles:
    """The option `roles` overrides the usual names. Its key `*` stands for the names that are not given or usual."""

    def __init__(self, file: DataFile, survey: Survey | None = None) -> None:
        self._file, self._survey = file, survey
        self._given = {_key(name): usual_role(str(role)) for name, role in file.options.roles.items()}
        for name, role in file.options.roles.items():
            if self._given[_key(name)] not in ("user", "assistant"):
                raise DataError(f"--roles gives {name} the role {role!r}. Use user or assistant: --roles {name}=user")

    def find(self, name: str) -> str | None:
        """A key of `ROLE_NAMES`, or None for an unknown speaker."""
        if not (self._given and name.strip()):
            return usual_role(name)
        return self._given.get(_key(name)) or usual_role(name) or self._given.get("*")

    def keeps_blank(self, name: str) -> bool:
        """Whether this speaker's turn stays if it has no text. Else the turn before a picture would be answered."""
        return self._file.options.keep_blank and self.find(name) == "user"

    def among(self, names: Sequence[str], is_bot: bool = False) -> str | None:
        """The side of a person who goes by several names. A name that is given outranks what is usual."""
        given = (self._given.get(_key(name)) for name in names)
        usual = (role for role in map(usual_role, names[:1]) if role in ("user", "assistant"))
        return next(filter(None, given), None) or ("assistant" if is_bot else next(usual, self._given.get("*")))

    def of(self, name: str) -> str:
        """Like `find`, but an unknown speaker is refused, and a survey settles whether `system` is the agent."""
        if (role := self.find(name)) is None:
            raise DataError(f"has the role {name!r}, which is unknown. {roles_remedy([name])}")
        return self._system if role == "system" else role

    @cached_property
    def _system(self) -> str:
        if self._survey is None:
            return "system"
        if not system_is_agent(self._survey()):
            return "instruction"
        self._file.note('has no assistant, so "system" was read as the agent, not as instructions.')
        return "assistant"


def roles_remedy(unknown: Iterable[str], has_user: bool = False) -> str:
    first, *others = unknown
    pairs = [f"{first}={'assistant' if has_user else 'user'}", *(f"{name}=assistant" for name in others[:1])]
    example = ",".join(pairs)
    quoted = f'"{example}"' if re.search(r"[^\w=,.@-]", example) else example
    return f"Say who is who, as in --roles {quoted} (*=assistant stands for all other speakers)."
