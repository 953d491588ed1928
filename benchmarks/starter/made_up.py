"""Draw forms, and dialogues that fill them, from the model-written parts in forms.yaml."""

import re
import string
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from random import Random

import yaml

from todkit.configuration.ontology import DONTCARE

from .scenes import Changes, Exchange, Scene, Slot

PARTS = yaml.safe_load(Path(__file__).with_name("forms.yaml").read_text(encoding="utf-8"))
SENTENCES = PARTS["sentences"]
SERVICE = "form"
_CHARACTERS = {"#": string.digits, "%": string.digits[1:], "?": string.ascii_uppercase}
_NUMBERS = ["0|zero|no", "1|one", "2|two", "3|three", "4|four", "5|five", "6|six", "7|seven", "8|eight"]


@dataclass(frozen=True)
class Field:
    """A made-up slot. `type` chooses its sentences: feature, quality, count or value."""

    type: str
    nouns: str
    phrase: str = ""
    values: Sequence[str] = ()  # of a closed slot, each with other words for it
    patterns: Sequence[str] = ()  # of an open slot's values

    @property
    def is_boolean(self) -> bool:
        return self.type in ("feature", "quality")


class Writer:
    """Writes made-up slots and turns. `pools` has values from the corpora for each kind, such as `place`."""

    def __init__(self, random: Random, pools: Mapping[str, list[str]]) -> None:
        self.random, self.pools = random, pools

    def pick(self, ways: str) -> str:
        return self.random.choice(ways.split("|"))

    def fill(self, pattern: str) -> str:
        """Return a value that fits a pattern."""
        pattern = re.sub("[#%?]", lambda found: self.random.choice(_CHARACTERS[found[0]]), pattern)
        return re.sub(r"{(\w+)}", lambda found: self.value_of(found[1]), pattern)

    def value_of(self, kind: str) -> str:
        if kind in self.pools and (kind not in PARTS["kinds"] or self.random.random() < 0.4):
            return self.random.choice(self.pools[kind])
        return self.fill(self.random.choice(PARTS["kinds"][kind]))

    def draw_fields(self, texts: int, others: int) -> dict[str, Field]:
        """Draw that many neighbouring open slots, and that many closed ones."""
        random, start = self.random, self.random.randrange(len(PARTS["texts"]) - texts + 1)
        fields = [
            Field("value", nouns, phrase, patterns=[f"{{{kind}}}"] if isinstance(kind, str) else kind)
            for nouns, phrase, kind in PARTS["texts"][start : start + texts]
        ]
        for kind in random.choices(["features", "qualities", "counts", "choices"], [3, 1.5, 1.5, 4], k=others):
            part = random.choice(PARTS[kind])
            if kind == "choices":
                fields.append(Field("value", *part))
            elif kind == "counts":
                fields.append(Field("count", part, values=_NUMBERS[random.randint(0, 1) : random.randint(4, 9)]))
            else:
                fields.append(Field("feature" if kind == "features" else "quality", part, values=["yes", "no"]))
        return {each.nouns.partition("|")[0]: each for each in fields}

    def describe(self, field: Field, service: str) -> Slot:
        name, description = (self.say(SENTENCES[part][field.type], field) for part in ("names", "descriptions"))
        values = [each.partition("|")[0] for each in field.values]
        return Slot(re.sub(r"\b(an?|the) ", "", name), description, service, values)

    def say(self, sentences: Sequence[str], field: Field, said: str = "", old: str = "") -> str:
        text = self.random.choice(sentences).format(n=self.pick(field.nouns), v=said, old=old)
        return re.sub(r"\b([Nn]o|[Aa]ny) (an?|the) ", r"\1 ", text)

    def draw_value(self, field: Field) -> tuple[str, str]:
        """Return a value, and the words in which the user says it."""
        if field.patterns:
            return (value := self.fill(self.random.choice(field.patterns))), value
        ways = self.random.choice(field.values)
        return ways.partition("|")[0], self.pick(ways)

    def mention(self, field: Field, form: str) -> tuple[str, list[str]]:
        """Return one of the `phrases` or `statements` that give a slot a value, and the value."""
        value, said = self.draw_value(field)
        sentences = [field.phrase] if form == "phrases" and field.phrase else SENTENCES[form][field.type]
        return self.say(sentences[value] if field.is_boolean else sentences, field, said), [value]

    def ask(self, key: str, field: Field) -> Exchange:
        """Write a question about a slot, and an answer that is mostly bare."""
        random, draw = self.random, self.random.random()
        question, (value, said) = self.say(SENTENCES["questions"][field.type], field), self.draw_value(field)
        if draw < 0.1:
            return Exchange(question, random.choice(SENTENCES["stalls"]), acts=["request"])
        if draw < (0.27 if field.values else 0.14):
            answer, values = random.choice(SENTENCES["shrugs"]), [DONTCARE]
        elif draw > 0.85:
            answer, values = self.mention(field, "statements")
        elif field.is_boolean:
            answer, values = random.choice(SENTENCES["agreements" if value == "yes" else "refusals"]), [value]
        else:
            answer, values = self.say(SENTENCES["answers"], field, said), [value]
        return Exchange(question, answer, {key: values}, acts=["request"])

    def extend(self, exchange: Exchange, key: str, field: Field) -> None:
        """Make the user's turn speak of one more slot."""
        draw = self.random.random()
        if draw < 0.08 and field.values:
            exchange.user += " " + self.say(SENTENCES["waivers"], field)
            exchange.changes[key] = [DONTCARE]
        elif draw < 0.6:
            phrase, exchange.changes[key] = self.mention(field, "phrases")
            exchange.user = f"{exchange.user.rstrip('.?!')}{self.random.choice(['', '', ','])} {phrase}."
        else:
            statement, exchange.changes[key] = self.mention(field, "statements")
            exchange.user += f"{'' if exchange.user[-1] in '.?!' else self.random.choice('.,')} {statement}"

    def _next_exchange(self, key: str, field: Field, state: Changes) -> Exchange:
        random, draw = self.random, self.random.random()
        filler, (value, said) = random.choice([*SENTENCES["fillers"], "", ""]), self.draw_value(field)
        if draw < 0.08:
            return Exchange(filler, self.say(SENTENCES["inquiries"][field.type], field))
        if draw < 0.16:
            return Exchange(filler, random.choice(SENTENCES["chatter"]))
        if key in state and field.type == "value" and (old := state[key][0]) != DONTCARE:
            correction = self.say(SENTENCES["corrections"], field, said, old)
            return Exchange(self.say(SENTENCES["echoes"], field, old), correction, {key: [value]})
        if draw < 0.26 and field.type == "value":
            offer, accepts = self.say(SENTENCES["offers"], field, value), random.random() < 0.6
            answer = random.choice(SENTENCES["agreements" if accepts else "refusals"])
            return Exchange(offer, answer, {key: [value]} if accepts else {})
        if draw < 0.42 or key in state:
            statement, values = self.mention(field, "statements")
            return Exchange(filler, statement, {key: values})
        return self.ask(key, field)

    def _dialogue(self, fields: Mapping[str, Field]) -> list[Exchange]:
        random, state = self.random, Changes()
        unasked = random.sample(list(fields), len(fields))
        dialogue = [Exchange(random.choice([*SENTENCES["greetings"], *[""] * 9]), random.choice(SENTENCES["openers"]))]
        for _ in range(min(random.randint(0, 3), len(unasked))):
            self.extend(dialogue[0], key := unasked.pop(), fields[key])
        for _ in range(random.randint(1, 5)):
            state |= dialogue[-1].changes
            key = unasked.pop() if unasked and random.random() < 0.8 else random.choice(list(fields))
            dialogue.append(self._next_exchange(key, fields[key], state))
            if unasked and random.random() < 0.25:
                self.extend(dialogue[-1], key := unasked.pop(), fields[key])
        return dialogue[1:] if not dialogue[0].changes and random.random() < 0.5 else dialogue

    def form(self, dialogues: int) -> Scene:
        fields = self.draw_fields(self.random.randint(0, 4), self.random.randint(1, 4))
        slots = {key: self.describe(field, SERVICE) for key, field in fields.items()}
        return Scene(slots, [self._dialogue(fields) for _ in range(dialogues)])

    def add_slots(self, scene: Scene) -> None:
        """Give one of a real scene's services more slots, of which some of its dialogues speak."""
        random = self.random
        service = random.choice([slot.service for slot in scene.slots.values()])
        for key, field in self.draw_fields(0, random.randint(1, 2)).items():
            if any(word[:5] in own for word in re.findall(r"\w{4,}", field.nouns) for own in scene.slots):
                continue  # the dialogues may say its value already
            if field.type == "count" or field.nouns.startswith(("weekday", "month", "time of day", "meal", "sport")):
                continue  # likewise
            scene.slots[key] = self.describe(field, service)
            for dialogue in scene.dialogues:
                places = [n for n, each in enumerate(dialogue[:-1]) if each.services == [service] and each.changes]
                if not places or (draw := random.random()) < 0.3:
                    continue
                place = random.choice(places[:2])
                if draw < 0.75:
                    self.extend(dialogue[place], key, field)
                elif draw < 0.88:
                    dialogue[random.choice(places)].user += " " + self.say(SENTENCES["inquiries"][field.type], field)
                else:
                    dialogue.insert(place + 1, self.ask(key, field))
                    dialogue[place + 1].services = [service]

    def converse(self, corpus: str, turns: Sequence[Sequence[Exchange]]) -> Scene:
        """Make dialogues of a corpus's user turns, by writing the system's questions and fillers."""
        random, known = self.random, PARTS["corpora"][corpus]
        used = {key for dialogue in turns for each in dialogue for key in each.changes}
        keys = [key for key in known if key in used or random.random() < 3 / len(known)] or list(known)[:1]
        scene = Scene({key: Slot(self.pick(known[key][0]), known[key][1], SERVICE) for key in keys}, [])
        for dialogue in turns:
            scene.dialogues.append([])
            for each in dialogue:
                changes = {key: values for key, values in each.changes.items() if key in known}
                is_bare = len(each.user.split()) <= 2 + sum(len(values[0].split()) for values in changes.values())
                system = random.choice([*SENTENCES["fillers"], "", ""]) if scene.dialogues[-1] else ""
                if changes and random.random() < (0.9 if is_bare else 0.25):
                    asked = Field("value", known[random.choice(list(changes))][0])
                    system = self.say(SENTENCES["questions"]["value"], asked)
                scene.dialogues[-1].append(Exchange(system, each.user, changes))
        return scene
