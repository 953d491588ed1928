"""A table of posts, each of which names the one that it answers, as Twitter's and forums' exports do."""

import re
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from ...dialogue import Json, Message, read_message
from ...errors import DataError
from ..io.columns import Names
from ..io.files import DataFile, Drafts
from ..io.tables import Table, cell_text, find_tables, is_blank, read_tables
from . import turn_table
from .conversations import REPLY_TO
from .roles import Roles, roles_remedy

COLUMNS = {
    "id": ("tweet_id message_id post_id comment_id", "id"),
    "reply_to": REPLY_TO,
    "text": (*turn_table.COLUMNS["text"], "full_text body"),
}
_SIDES: list[Names] = [
    {"inbound": ("inbound is_inbound",)},
    {"speaker": (*turn_table.COLUMNS["speaker"], "author_id user_name screen_name user user_id")},
]
_INBOUND = {"true": "user", "1": "user", "yes": "user", "false": "assistant", "0": "assistant", "no": "assistant"}
_NO_POST = ("", "nan", "none", "null", "na")
_CIRCLE = "the posts answer each other in a circle. Mend or remove one."


class _Post(NamedTuple):
    place: str
    parent: str
    message: Message | None


def _names(table: Table) -> Names:
    sides = _SIDES[1:] if "speaker" in table.file.columns else _SIDES
    side = next((each for each in sides if table.candidates(each)), _SIDES[1])
    return {**COLUMNS, **side}


def _fits(table: Table) -> bool:
    return table.candidates(names := _names(table)).keys() == names.keys()


def detect(file: DataFile) -> bool:
    return "intent" not in file.columns and bool(find_tables(file, _fits))


def read(file: DataFile) -> Drafts:
    """Each post that nothing answers ends a dialogue, so a post with two answers opens two."""
    problem = "holds no reply chains. Give --columns id=NAME,reply_to=NAME,text=NAME,speaker=NAME."
    for table in read_tables(file, _fits, problem):
        posts = _posts(table)
        answered, unread = {post.parent for post in posts.values()}, set(posts)
        for last in (key for key in posts if key not in answered):
            chain = _chain(posts, last)
            unread -= chain.keys()
            first = posts[next(reversed(chain))]
            if first.parent in posts:
                file.reject(first.place, _CIRCLE)
            elif messages := [post.message for post in reversed(chain.values()) if post.message]:
                yield first.place, partial(dict, id=last, split=table.split, messages=messages)
        for key, post in posts.items():
            if key in unread:
                file.reject(post.place, _CIRCLE)
            elif post.parent and post.parent not in posts:
                file.skip("links to posts that are not in the table", post.place)


def _chain(posts: dict[str, _Post], key: str) -> dict[str, _Post]:
    """A post and those before it, the latest first."""
    chain = {}
    while key in posts and key not in chain:
        chain[key], key = posts[key], posts[key].parent
    return chain


def _key(cell: Json) -> str:
    """pandas writes a column of numbers with gaps as floats."""
    text = cell_text(cell).strip()
    if re.fullmatch(r"\d[.,]\d+e\+\d+", text.lower()) or (isinstance(cell, float) and cell > 2**53):
        raise DataError(f"the id {text} was rounded as a number, and has lost digits. Export the ids as text.")
    return "" if text.lower() in _NO_POST else re.sub(r"^(\d+)[.,]0+$", r"\1", text)


def _posts(table: Table) -> dict[str, _Post]:
    def survey() -> Iterator[list[str | None]]:
        yield [roles.find(str(row.get("speaker"))) for _, row in table.quietly().fields(_names(table))]

    file, posts = table.file, dict[str, _Post]()
    roles = Roles(file, survey)
    for place, row in table.fields(_names(table)):
        with file.rejecting(place):
            if not (key := _key(row["id"])) or key in posts:
                fault = f"is also that of {posts[key].place}" if key else "is empty"
                raise DataError(f"the post's id {fault}. Mend or remove that row.")
            posts[key] = _Post(place, _key(row["reply_to"]), _message(file, place, row, roles))
    return posts


def _message(file: DataFile, place: str, row: dict[str, Json], roles: Roles) -> Message | None:
    speaker = _INBOUND.get(_key(row["inbound"]).lower(), "") if "inbound" in row else cell_text(row["speaker"]).strip()
    if is_blank(row["text"]) and not roles.keeps_blank(speaker):
        file.skip("rows without text", place)
        return None
    if "inbound" in row and not speaker:
        raise DataError(f"inbound must be true or false, not {row['inbound']!r}. Mend that row.")
    if roles.find(speaker) is None:
        raise DataError(f"the speaker {speaker!r} is unknown. {roles_remedy([speaker or 'NAME'])}")
    return read_message({"role": speaker, "content": cell_text(row["text"])}, roles.of, partial(file.skip, place=place))
