"""Who is the user: the usual names of speakers, and those that the user gives."""

import re
import unicodedata
from collections.abc import Iterable, Mapping

from ...errors import DataError

_USUAL = {
    "user": "user usr human customer client caller visitor guest prompter",
    "assistant": "assistant agent bot chatbot gpt chatgpt ai model operator support advisor representative wizard",
    "system": "system sys",
    "instruction": "developer",
    "tool": "tool function functioncall functionresponse toolcall toolresult toolresponse observation ipython",
}
_ROLE_OF = {name: role for role, names in _USUAL.items() for name in names.split()}
_REMEMBERED = 1000


def plain_name(name: object) -> str:
    """A name without its letter case, spaces and punctuation."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", str(name)).casefold())


def _key(name: object) -> str:
    return unicodedata.normalize("NFKC", str(name)).casefold().strip()


class Roles(dict[str, str | None]):
    """Maps a speaker's name to `user`, `assistant`, `system`, `instruction` or `tool`, or to None if it is unknown.

    `given` overrides the usual names, and its key `*` stands for every name that is neither given nor usual.
    """

    def __init__(self, given: Mapping[str, str] | None = None) -> None:
        self.given = {_key(name): _ROLE_OF.get(plain_name(role)) for name, role in (given or {}).items()}
        for name, role in (given or {}).items():
            if self.given[_key(name)] not in ("user", "assistant"):
                raise DataError(f"--roles gives {name} the role {role!r}. Use user or assistant: --roles {name}=user")

    def __missing__(self, name: str) -> str | None:
        others = self.given.get("*") if name.strip() else None
        role = self.given.get(_key(name)) or _ROLE_OF.get(plain_name(name)) or others
        if len(self) < _REMEMBERED:
            self[name] = role
        return role


def is_personal(name: str) -> bool:
    """Whether a speaker's name says more than a role, and so is worth keeping."""
    return plain_name(name) not in _ROLE_OF


def roles_remedy(unknown: Iterable[str], has_user: bool = False) -> str:
    first, *others = unknown
    pairs = [f"{first}={'assistant' if has_user else 'user'}", *(f"{name}=assistant" for name in others[:1])]
    example = ",".join(pairs)
    quoted = f'"{example}"' if re.search(r"[^\w=,.@-]", example) else example
    return f"Say who is who, as in --roles {quoted} (*=assistant stands for all other speakers)."
