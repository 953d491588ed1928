"""Short ways to write test dialogues."""

import json


def chat(*texts, first="user"):
    """Messages that alternate between the user and the assistant."""
    roles = ("user", "assistant") if first == "user" else ("assistant", "user")
    return [{"role": roles[index % 2], "content": text} for index, text in enumerate(texts)]


def write_lines(path, records):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(record) + "\n" for record in records), encoding="utf-8")
    return str(path)


PERSONAS = {
    "assistant": {"location": "York", "tags": ["jazz", "chess"], "facts": ["I keep bees."]},
    "user": {"location": "Bath"},
}
SMALL_TALK = [
    {"personas": PERSONAS, "messages": chat("Hi", "Hello!", "Any pets?", "Only bees.", "Nice", "Thanks")},
    {"messages": chat("Rain again", "So it is", "Bye")},
    {"personas": {"assistant": {"facts": ["I swim."]}}, "messages": chat("Hobby?", "I swim a lot")},
]
