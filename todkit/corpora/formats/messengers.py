"""Chats that Telegram, Discord and Slack export as JSON."""

import re
from collections.abc import Iterator
from html import unescape
from itertools import chain
from pathlib import Path

from ...dialogue import plain_name
from ..io.files import DataFile, Drafts
from ..io.neighbours import neighbour, parsed_once
from ..io.nodes import Node
from .posts import Post, dialogues

# The other types are notices. DiscordChatExporter writes a number for a type that it has no name for.
_DISCORD_TYPES = ("default", "reply", "chatinputcommand", "contextmenucommand", "0", "19", "20", "23")
_SLACK_SUBTYPES = (None, "bot_message", "me_message", "thread_broadcast", "file_share")
_SLACK_DAY = re.compile(r"\d{4}-\d\d-\d\d\.json")
_SLACK_LISTS = re.compile(r"(users|org_users|channels|groups|dms|mpims|integration_logs|canvases)\.json")
_SLACK_LINK = re.compile(r"<([@#!]?)([^<>|]*)(?:\|([^<>]*))?>")
TELEGRAM = [f"{chat}messages/[]/from_id {chat}messages/[]/date" for chat in ("", "chats/list/[]/")]


def _names(holder: Node, *keys: str) -> list[str]:
    return [name for key in keys if (name := str(holder.get(key, "").value).strip())]


def read_telegram(file: DataFile) -> Drafts:
    """Telegram Desktop's `result.json`, of one chat or of a whole account."""

    def posts(chat: Node) -> Iterator[Post]:
        for message in chat.get("messages", []):
            place = f"message {message['id'].value}"
            if plain_name(message.get("type", "").text) == "service":
                file.skip("notices", place)
                continue
            # A text with links or styles comes in pieces.
            pieces = [text] if isinstance((text := message.get("text", "")).value, str) else text
            whole = "".join(piece.text if isinstance(piece.value, str) else piece["text"].text for piece in pieces)
            yield Post(place, _names(message, "from", "from_id"), whole)

    export = Node(file.document)
    lists = [export[key]["list"] for key in ("chats", "left_chats") if key in export.fields]
    chats = [chat for each in lists for chat in each] if lists else [export]
    return dialogues(file, [(str(chat.get("id", "").value), list(posts(chat))) for chat in chats])


def read_discord(file: DataFile) -> Drafts:
    """One channel, as DiscordChatExporter writes it."""
    export, posts = Node(file.document), []
    for message in export["messages"]:
        place, author = f"message {message['id'].value}", message["author"]
        if plain_name(str(message.get("type", "Default").value)) in _DISCORD_TYPES:
            names = _names(author, "nickname", "name", "id")
            posts.append(Post(place, names, message["content"].text, bool(author.get("isBot"))))
        else:
            file.skip("notices", place)
    return dialogues(file, [(str(export["channel"].get("id", "").value), posts)])


def _is_slack_day(file: DataFile) -> bool:
    messages = (value for value in file.first_values if isinstance(value, dict) and value.get("type") == "message")
    return any("ts" in message and message.keys() & {"user", "bot_id", "subtype"} for message in messages)


def is_slack(file: DataFile) -> bool:
    if _SLACK_LISTS.fullmatch(file.path.name):
        return any(_SLACK_DAY.fullmatch(path.name) for path in file.path.parent.glob("*/*.json"))
    return not file.columns and _is_slack_day(file)


@parsed_once
def _days_in(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if _SLACK_DAY.fullmatch(path.name))


def _slack_days(file: DataFile) -> Iterator[DataFile]:
    """The files of this file's channel that the user has named."""
    if _SLACK_DAY.fullmatch(file.path.name):
        paths = (path for path in _days_in(file.path.parent) if path in file.among)
        yield from filter(_is_slack_day, map(file.other, paths))


def read_slack(file: DataFile) -> Drafts:
    """A workspace's export: a folder for each channel, with a file for each day. Each thread is a dialogue."""
    if _SLACK_LISTS.fullmatch(file.path.name):
        return iter(())
    folder, days = file.path.parent, _slack_days(file)
    if (first := next(days, file)).path != file.path:  # the first day brings the others
        return iter(())
    path = neighbour([folder.absolute().parent, folder], "users.json", "org_users.json")
    people, channel = _slack_people(path) if path else {}, folder.absolute().name
    threads: dict[str, list[Post]] = {}
    for day in chain([first], days):
        for place, value in day.values():
            message = Node(value)
            if message.get("subtype").value not in _SLACK_SUBTYPES:
                day.skip("notices", place)
                continue
            user = message.get("user", "").text
            own = _names(message.get("user_profile", {}), "display_name", "real_name", "name")
            names = people.get(user) or [*own, *_names(message, "username", "user", "bot_id")]
            thread, text = message.get("thread_ts"), _slack_text(message.get("text", "").text, people)
            post = Post(place, names, text, "bot_id" in message.fields, day)
            threads.setdefault(f"{channel}/{thread.value}" if thread else channel, []).append(post)
    return dialogues(file, list(threads.items()))


@parsed_once
def _slack_people(path: Path) -> dict[str, list[str]]:
    return {
        user["id"].text: _names(user.get("profile", {}), "display_name", "real_name")
        + _names(user, "real_name", "name", "id")
        for user in Node(DataFile(path).document)
    }


def _slack_text(text: str, people: dict[str, list[str]]) -> str:
    """As Slack shows it: `<@U1>` is a name, and `<https://a.example|here>` its label."""

    def shown(link: re.Match[str]) -> str:
        sign, target, label = link.groups()
        return sign.replace("!", "@") + (label or people.get(target, [target])[0]).removeprefix("@")

    return re.sub("&(amp|lt|gt);", lambda escape: unescape(escape[0]), _SLACK_LINK.sub(shown, text))
