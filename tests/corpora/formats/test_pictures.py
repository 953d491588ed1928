"""A user's last message holds only a picture. To be answered, it must stay as an empty turn."""

import json

import pytest

from tests.own_files import data_file, messages_of

ROLES = {"Ida": "user", "*": "assistant"}
TURNS = [("Ida", "A taxi"), ("Bo", "Where?"), ("Bo", ""), ("Ida", "")]
POSTS = list(enumerate(TURNS, 1))


def parts(kind):
    return [{"role": name, "content": text or [{"type": kind, "image_url": "a.png"}]} for name, text in TURNS]


FILES = {
    "jsonl": {"messages": parts("image_url")},
    "responses": {"input": parts("input_image")},
    "telegram": {"messages": [{"id": n, "date": "", "from": who, "from_id": who, "text": t} for n, (who, t) in POSTS]},
    "discord": {
        "guild": {},
        "channel": {},
        "messages": [{"id": n, "author": {"name": name}, "content": text} for n, (name, text) in POSTS],
    },
    "slack": [{"type": "message", "ts": n, "user": name, "text": text} for n, (name, text) in POSTS],
    "android": "".join(f"6/1/25, 9:00 - {name}: {text or '<Media omitted>'}\n" for name, text in TURNS),
    "iphone": "[01/06/2025, 09:00:00] Ida: \u200eMessages and calls are end-to-end encrypted.\n"
    + "".join(
        f"[01/06/2025, 09:00:00] {name}: {text}\n"
        if text
        else f"\u200e[01/06/2025, 09:00:00] {name}: \u200eBild fehlt\n"
        for name, text in TURNS
    ),
    "turn table": "conversation,speaker,text\n" + "".join(f"1,{name},{text}\n" for name, text in TURNS),
    "reply chain": "id,reply_to,author,text\n" + "".join(f"{n},{n - 1},{name},{text}\n" for n, (name, text) in POSTS),
    "transcript": "".join(f"{name}: {text}\n" for name, text in TURNS),
}


@pytest.mark.parametrize("keep_blank", [False, True])
@pytest.mark.parametrize("name", FILES)
def test_a_users_picture_is_an_empty_turn_only_for_answering(tmp_path, name, keep_blank):
    content = FILES[name] if isinstance(FILES[name], str) else json.dumps(FILES[name])
    [messages] = messages_of(data_file(tmp_path, content, roles=ROLES, keep_blank=keep_blank))
    turns = [(message["role"], message["content"]) for message in messages]
    assert turns == [("user", "A taxi"), ("assistant", "Where?")] + [("user", "")] * keep_blank
    # A table or a transcript does not say why a text is missing.
    assert ("media" in messages[-1]) == (keep_blank and name not in ("turn table", "reply chain", "transcript"))
