"""Make new slots and dialogues from old ones. Each function changes a scene or a dialogue in place."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from random import Random

from todkit.configuration.ontology import DONTCARE, value_key
from todkit.dialogue import in_words

from .fields import Field
from .made_up import SENTENCES, Writer
from .scenes import Exchange, Scene, Slot, news

_BOOLEANS = ({"True", "False"}, {"yes", "no"})
# The kind of value that may replace one of SGD's, by the end of its slot's name.
_KINDS = {
    "place": r"(city|city_of_event|origin|area|where_to|(from|to)_location|-location|buses_2-destination)$",
    "person": r"(artist|directed_by|(account|dentist|doctor)_name)$",
    "title": r"(_name|title|album)$",
    "time": r"time$",
    "date": r"date$",
}


def _is_boolean(slot: Slot) -> bool:
    return set(slot.values) in _BOOLEANS


def _says(text: str, value: str) -> bool:
    words = re.findall(r"[\w:$'-]+", text)
    return value.lower() in text.lower() or value_key(value) in map(value_key, words)


def shorten(dialogue: list[Exchange], random: Random) -> None:
    """Cut off most of what follows the last change of state, which teaches a tracker little."""
    last = max((place for place, changes in enumerate(news(dialogue)) if changes), default=0)
    del dialogue[last + random.choice([1, 1, 2, 3]) :]


def answer_barely(dialogue: list[Exchange], slots: Mapping[str, Slot], random: Random, share: float) -> None:
    """Leave only the value of some answers to a question."""
    for exchange, changes in zip(dialogue, list(news(dialogue)), strict=True):
        if exchange.acts == ["request"] and len(changes) == 1 and random.random() < share:
            ((key, values),) = changes.items()
            if (said := [each for each in values if _says(exchange.user, each)]) and not _is_boolean(slots[key]):
                exchange.user = said[0]


def shrug(dialogue: list[Exchange], slots: Mapping[str, Slot], random: Random, share: float) -> None:
    """Have the user not care about what a question asks, until it is asked again."""
    for place, each in reversed(list(enumerate(dialogue))):
        is_asked = each.acts == ["request"] and 0 < len(each.requested) <= 2 and slots.keys() >= set(each.requested)
        if is_asked and random.random() < share:
            changes = {key: [DONTCARE] for key in each.requested}
            services = [slots[each.requested[0]].service]
            dialogue.insert(
                place, replace(each, user=random.choice(SENTENCES["shrugs"]), changes=changes, services=services)
            )
            each.system = f"{random.choice(SENTENCES['insistences'])} {each.system}"


def waive(dialogue: list[Exchange], slots: Mapping[str, Slot], writer: Writer) -> None:
    """Have a turn say that a slot which the dialogue never fills does not matter."""
    each, written = writer.random.choice(dialogue), {key for each in dialogue for key in each.changes}
    keys = [key for key, slot in slots.items() if [slot.service] == each.services and key not in written]
    if each.changes and keys:
        key = writer.random.choice(keys)
        each.user += " " + writer.say(SENTENCES["waivers"], Field("value", in_words(slots[key].name)))
        each.changes[key] = [DONTCARE]


def swap_values(
    dialogue: list[Exchange], slots: Mapping[str, Slot], writer: Writer, share: float, disguised: str = ""
) -> None:
    """Replace some copied values by others of their kind, in every spelling and wherever they are said.

    Each value of the slot `disguised` becomes a random word.
    """
    written = [(key, values) for each in dialogue for key, values in each.changes.items() if not slots[key].values]
    new: dict[str, str] = {}
    for key, values in written:
        kind = next((kind for kind, pattern in _KINDS.items() if re.search(pattern, key)), None)
        kind, chance = ("word", 1.0) if key == disguised else (kind, share / 2)
        if kind and values and DONTCARE not in values and writer.random.random() < chance:
            spellings = {each.lower() for _, others in written if set(others) & set(values) for each in others}
            new |= dict.fromkeys(spellings, writer.value_of(kind))
    if not new:
        return
    old = re.compile(rf"(?<![\w:])({'|'.join(map(re.escape, sorted(new, key=len, reverse=True)))})(?![\w:])", re.I)

    def swap(text: str) -> str:
        return old.sub(lambda found: new.get(found[0].lower(), found[0]), text)

    for each in dialogue:
        each.system, each.user = swap(each.system), swap(each.user)
        each.changes = {key: own if slots[key].values else list(map(swap, own)) for key, own in each.changes.items()}


def add_typos(dialogue: list[Exchange], slots: Mapping[str, Slot], random: Random, share: float) -> None:
    """Drop, double or exchange letters of a word in some user turns. A value that must be copied stays whole."""
    copied = " ".join(v for each in dialogue for key, own in each.changes.items() if not slots[key].values for v in own)
    for each in dialogue:
        words = [word for word in re.finditer("[A-Za-z]{4,}", each.user) if word[0].lower() not in copied.lower()]
        if words and random.random() < share:
            word, text = random.choice(words), each.user
            at = random.randrange(word.start() + 1, word.end() - 1)
            typo = random.choice([text[at + 1], text[at] * 2 + text[at + 1], text[at + 1] + text[at]])
            each.user = text[:at] + typo + text[at + 2 :]
        if random.random() < 2 * share:
            each.user = each.user.rstrip(".?!") or each.user


def close_slot(scene: Scene, key: str, canonical: Mapping[str, str], others: Sequence[str]) -> None:
    """List an open slot's values, in their standard forms and among `others`."""
    values = dict.fromkeys(others)
    for dialogue in scene.dialogues:
        standard: dict[str, str] = {}
        for each in dialogue:
            if (own := each.changes.get(key)) and own != [DONTCARE]:
                value = next((standard[text] for text in own if text in standard), canonical.get(own[0], own[0]))
                standard |= dict.fromkeys(own, value)
                each.changes[key], values[value] = [value], None
    scene.slots[key] = replace(scene.slots[key], values=list(values))


def open_slot(scene: Scene, key: str) -> None:
    """Have a closed slot copied from the text, provided that each of its values is said in so many words."""
    for dialogue in scene.dialogues:
        for place, each in enumerate(dialogue):
            text = " ".join(f"{earlier.system} {earlier.user}" for earlier in dialogue[: place + 1])
            if not all(value == DONTCARE or _says(text, value) for value in each.changes.get(key, ())):
                return
    scene.slots[key] = replace(scene.slots[key], values=[])


def rename_values(scene: Scene, key: str, names: Mapping[str, str]) -> None:
    for each in scene.writes(key):
        each.changes[key] = [names.get(value, value) for value in each.changes[key]]
    scene.slots[key] = replace(scene.slots[key], values=list(dict.fromkeys(names.values())))


def make_yes_or_no(scene: Scene, key: str, random: Random) -> None:
    """Turn a closed slot into the question of whether it has one of its values."""
    slot = scene.slots[key]
    chosen = random.choice([each.changes[key][0] for each in scene.writes(key)] or slot.values)
    if chosen in slot.values:
        rename_values(scene, key, {value: "yes" if value == chosen else "no" for value in slot.values})
        description = f"Whether the {slot.name.replace('_', ' ')} is {chosen}"
        scene.slots[key] = Slot(f"is {chosen}", description, slot.service, ["yes", "no"])


def drop_slot(scene: Scene, key: str) -> None:
    del scene.slots[key]
    for each in (each for dialogue in scene.dialogues for each in dialogue):
        each.changes.pop(key, None)


def vary_slots(scene: Scene, random: Random, canonical: Mapping[str, Mapping[str, str]]) -> None:
    """Drop some slots, and change the type of others. `canonical` has the standard forms of the slots to close."""
    dropping = random.choice([0, 0.05, 0.1, 0.3])
    for key, slot in list(scene.slots.items()):
        draw = random.random()
        if random.random() < dropping and sum(each.service == slot.service for each in scene.slots.values()) > 1:
            drop_slot(scene, key)
        elif not slot.values:
            if draw < 0.15 and (forms := canonical.get(key)):
                close_slot(scene, key, forms, random.choices(list(forms.values()), k=3))
        elif not _is_boolean(slot):
            if draw < 0.15:
                open_slot(scene, key)
            elif draw < 0.27 and not slot.values[0].isdigit():
                make_yes_or_no(scene, key, random)
        if key in scene.slots and _is_boolean(scene.slots[key]):
            yes, no = random.choice([("True", "False"), ("yes", "no")])
            rename_values(scene, key, {"True": yes, "yes": yes, "False": no, "no": no})


def vary_wording(scene: Scene, random: Random) -> None:
    """Word the slots as people do: with or without the name of their service, and with or without a description."""
    services = {slot.service for slot in scene.slots.values()}
    is_prefixed = random.random() < (0.9 if len(services) > 1 else 0.15 if services == {"form"} else 0.6)
    is_numbered, is_described = random.random() < 0.7, random.random() < 0.85
    for key, slot in scene.slots.items():
        prefix = f"{slot.service if is_numbered else slot.service.partition('_')[0]} " * is_prefixed
        scene.slots[key] = replace(slot, name=prefix + slot.name, description=slot.description * is_described)
