"""Small talk with personas, assembled by a seeded generator from the model-written templates in ``small_talk.json``.

Each of its ``topics`` is one thing that a persona may hold: an attribute (``key``) or a sentence (``fact``). A question
about a topic usually draws it out, and ``chatter`` does now and then, so the question hints at the label and does not
settle it.
"""

from ...dialogue import Json, Message, Record
from ..io.nodes import Node
from .task import _Dice, _load

SEED = 0
SPLIT_SIZES = {"train": 240, "dev": 30, "test": 30}

Traits = dict[str, list[str]]  # a person's values, by topic


def _fill(template: str, value: str) -> str:
    text = template.format(value=value, a_value=f"{'an' if value[0] in 'aeiou' else 'a'} {value}")
    return text[0].upper() + text[1:]


def _draw_traits(dice: _Dice, topics: Node) -> Traits:
    attributes = [name for name, topic in topics.items() if topic.get("key") and dice.chance(0.85)]
    facts = dice.some([name for name, topic in topics.items() if topic.get("fact")], dice.one([1, 2, 3]))
    counts = {name: dice.one([1, 2, 3]) if topics[name].get("several") else 1 for name in attributes + facts}
    return {name: dice.some(topics[name]["values"].texts(), count) for name, count in counts.items()}


def _persona(traits: Traits, topics: Node) -> dict[str, Json]:
    persona: dict[str, Json] = {
        topics[name]["key"].text: values if topics[name].get("several") else values[0]
        for name, values in traits.items()
        if topics[name].get("key")
    }
    facts = [_fill(fact.text, values[0]) for name, values in traits.items() if (fact := topics[name].get("fact"))]
    return persona | {"facts": facts} if facts else persona


def _exchanges(dice: _Dice, wording: Node, user: Traits, assistant: Traits) -> list[tuple[str, str, bool]]:
    """Three to six of (what the user says, the reply, whether it shows the persona). No subject comes up twice."""
    topics = wording["topics"]

    def one(wordings: Node) -> str:
        return dice.one(wordings.texts())

    def tell(templates: Node, values: list[str]) -> str:
        return _fill(one(templates), dice.one(values))

    def chat(subject: Node) -> tuple[str, str, bool]:
        leads = [name for name in subject["leads"].fields if name in assistant]
        if leads and dice.chance(0.15):
            name = dice.one(leads)
            return one(subject["user"]), tell(subject["leads"][name], assistant[name]), True
        return one(subject["user"]), one(subject["assistant"]), False

    def ask(name: str) -> tuple[str, str, bool]:
        topic = topics[name]
        question = one(topic["ask"])
        if name in user and dice.chance(0.5):
            question = f"{tell(topic['tell'], user[name])} {one(wording['and_you'])}"
        if name in assistant and dice.chance(0.75):
            return question, tell(topic["tell"], assistant[name]), True
        return question, one(topic["evade"]), False

    opening = [chat(wording["greeting"])] if dice.chance(0.6) else []
    closing = [chat(wording["farewell"])] if dice.chance(0.4) else []
    count = dice.one([3, 4, 5, 6]) - len(opening) - len(closing)
    # Most questions are about something that the persona holds, or few replies could show it.
    names = dice.some([name for name in topics.fields if name in assistant or dice.chance(0.25)], count)
    middle = [
        ask(names.pop()) if names and dice.chance(0.35) else chat(subject)
        for subject in dice.some(list(wording["chatter"]), count)
    ]
    return opening + middle + closing


def persona_dialogues() -> list[Record]:
    """Return 300 different records (240 train, 30 dev, 30 test), the same on every call.

    Assistant messages carry ``persona_related``, which is true for about a quarter of them. The splits share their
    templates, so a score on them shows that training works, and says nothing about real conversations.
    """
    dice, wording = _Dice(SEED), _load("small_talk.json")
    topics = wording["topics"]
    splits = [split for split, size in SPLIT_SIZES.items() for _ in range(size)]
    records: list[Record] = []
    while len(records) < len(splits):
        assistant = _draw_traits(dice, topics) if dice.chance(0.9) else {}
        user = _draw_traits(dice, topics) if assistant and dice.chance(0.65) else {}
        messages: list[Message] = []
        for said, reply, related in _exchanges(dice, wording, user, assistant):
            messages.append({"role": "user", "content": said})
            messages.append({"role": "assistant", "content": reply, "persona_related": related})
        if all(messages != record["messages"] for record in records):
            people = {"assistant": assistant, "user": user}
            records.append(
                {
                    "id": f"persona-{len(records) + 1:04d}",
                    "split": splits[len(records)],
                    "personas": {role: _persona(traits, topics) for role, traits in people.items() if traits} or None,
                    "messages": messages,
                }
            )
    return records
