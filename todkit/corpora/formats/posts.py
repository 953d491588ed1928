"""From the posts of a messenger's chats to dialogues."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from ...dialogue import Dialogue
from ...errors import DataError
from ..findings import short_list
from ..io.files import DataFile, Drafts
from .roles import Roles, roles_remedy


class Post(NamedTuple):
    place: str
    names: Sequence[str]  # all that its writer goes by, the one that people see first
    text: str
    is_bot: bool = False
    file: DataFile | None = None  # where a chat lies in several


def dialogues(file: DataFile, chats: Sequence[tuple[str, Sequence[Post]]]) -> Drafts:
    """A dialogue for each id and its posts. Nothing in a chat says who the user is, so the option `roles` must."""
    roles, sides = Roles(file), dict[str, str | None]()

    def is_turn(post: Post) -> bool:
        """A user's picture can stay as an empty turn, or else the turn before it would be answered."""
        return bool(post.text.strip()) or (file.options.keep_blank and roles.among(post.names, post.is_bot) == "user")

    for post in (post for _, posts in chats for post in posts):
        if not is_turn(post):
            (post.file or file).skip("posts without text, such as pictures", post.place)
        elif _name(post) not in sides:
            sides[_name(post)] = roles.among(post.names, post.is_bot)
    if unknown := [name for name, role in sides.items() if role is None]:
        raise DataError(
            f"{file.path} is a chat, and does not tell the user from the assistant among the speakers "
            f"{short_list(unknown)}. {roles_remedy(unknown, 'user' in sides.values())}"
        )
    if len(sides) > 1 and len(found := set(sides.values())) == 1:
        file.note(f"has only speakers that were read as the {found.pop()}: {short_list(sides)}. Check --roles.")
    for identifier, posts in chats:
        if written := list(filter(is_turn, posts)):
            yield written[0].place, partial(_convert, identifier, written, sides)


def _name(post: Post) -> str:
    return post.names[0] if post.names else "unknown"


def _convert(identifier: str, posts: Sequence[Post], sides: dict[str, str | None]) -> Dialogue:
    is_group = len(set(map(_name, posts))) > 2  # between two people, the role says who speaks
    messages = [
        {"role": sides[_name(post)], "content": post.text.strip(), "speaker": _name(post) if is_group else None}
        | {"media": None if post.text.strip() else True}
        for post in posts
    ]
    return {"id": identifier or None, "messages": messages}
