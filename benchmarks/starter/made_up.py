"""Write dialogues that fill made-up slots, from the model-written sentences in sentences.yaml."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

import yaml

from todkit.configuration.ontology import DONTCARE

from .fields import PARTS, Field, Fields
from .scenes import Changes, Exchange, Scene, Slot

SENTENCES = yaml.safe_load(Path(__file__).with_name("sentences.yaml").read_text(encoding="utf-8"))
SERVICE = "form"
# Real dialogues may give such a slot a value without its label.
_SAID_UNASKED = ("weekday", "month", "time of day", "meal", "sport", "frequency", "relationship", "nationality")


class Writer(Fields):
    """Writes made-up slots and turns."""

    def describe(self, field: Field, service: str) -> Slot:
        name, description = (self.say(SENTENCES[part][field.type], field) for part in ("names", "descriptions"))
        values = [each.partition("|")[0] for each in field.values]
        return Slot(re.sub(r"\b(an?|the) ", "", name), description, service, values)

    def say(self, sentences: Sequence[str], field: Field, said: str = "", other: str = "") -> str:
        text = self.random.choice(sentences).format(n=self.pick(field.nouns), v=said, other=other)
        return re.sub(r"\b([Nn]o|[Aa]ny|[Aa]|[Tt]he|some) (an?|the) ", r"\1 ", text)

    def other_value(self, field: Field, value: str) -> str:
        drawn = (self.draw_value(field) for _ in range(9))
        return next((said for other, said in drawn if other != value), "that")

    def mention(self, field: Field, form: str) -> tuple[str, list[str]]:
        """Return one of the `phrases` or `statements` that give a slot a value, and the value."""
        value, said = self.draw_value(field)
        sentences = SENTENCES[form][field.type]
        if form == "phrases" and field.phrase:
            sentences = field.phrase.split("|")
        elif field.is_telling and self.random.random() < 0.7:
            sentences = SENTENCES["bare"][form]
        sentences = sentences[value] if field.is_boolean else sentences
        return self.say(sentences, field, said, self.other_value(field, value)), [value]

    def ask(self, key: str, field: Field) -> Exchange:
        """Write a question about a slot, and an answer that is mostly bare."""
        random, draw, (value, said) = self.random, self.random.random(), self.draw_value(field)
        style = random.choices(["questions", "preferences", "alternatives"], [5, 1, 1])[0]
        if not field.is_telling:
            style = "questions"
        questions = SENTENCES[style][field.type] if style == "questions" else SENTENCES[style]
        question = self.say(questions, field, value, self.other_value(field, value))
        if draw < 0.08:
            return Exchange(question, random.choice(SENTENCES["stalls"]), acts=["request"])
        if draw < (0.3 if field.is_telling else 0.2 if field.values else 0.14):
            answers = "refusals" if style == "preferences" and random.random() < 0.6 else "shrugs"
            answer, values = self.say(SENTENCES["waivers" if draw < 0.11 else answers], field), [DONTCARE]
        elif draw > 0.85:
            answer, values = self.mention(field, "statements")
        elif field.is_boolean:
            answer, values = random.choice(SENTENCES["agreements" if value == "yes" else "refusals"]), [value]
        else:
            answer, values = self.say(SENTENCES["answers"], field, said), [value]
        return Exchange(question, answer, {key: values}, acts=["request"] * (style != "alternatives"))

    def extend(self, exchange: Exchange, key: str, field: Field) -> None:
        """Make the user's turn speak of one more slot."""
        draw = self.random.random()
        if draw < 0.08 and (field.values or field.is_telling):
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
        if draw < 0.26 and field.is_boolean and key not in state:
            confirmation = self.say(SENTENCES["confirmations"][field.type][value], field)
            return Exchange(confirmation, random.choice(SENTENCES["agreements"]), {key: [value]})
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
        for each in dialogue:
            if random.random() < 0.15:
                each.user = f"{each.user.rstrip('.')}. {random.choice(SENTENCES['afterthoughts'])}"
        return dialogue[1:] if not dialogue[0].changes and random.random() < 0.5 else dialogue

    def form(self, dialogues: int) -> Scene:
        fields = self.draw(self.random.randint(0, 4), self.random.randint(2, 5))
        slots = {key: self.describe(field, SERVICE) for key, field in fields.items()}
        return Scene(slots, [self._dialogue(fields) for _ in range(dialogues)])

    def add_slots(self, scene: Scene) -> None:
        """Give one of a real scene's services more slots, of which some of its dialogues speak."""
        random = self.random
        service = random.choice([slot.service for slot in scene.slots.values()])
        text = " ".join(f"{each.system} {each.user}" for dialogue in scene.dialogues for each in dialogue).lower()
        for key, field in self.draw(0, random.randint(1, 3)).items():
            if any(word[:5] in own for word in re.findall(r"\w{4,}", field.nouns) for own in scene.slots):
                continue  # the dialogues may say its value already
            if field.type == "count" or field.nouns.startswith(_SAID_UNASKED):
                continue  # likewise
            if field.is_telling and any(
                way.lower() in text for way in "|".join([*field.values, *field.patterns]).split("|")
            ):
                continue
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
                    asked = Field("value", known[key := random.choice(list(changes))][0])
                    system = self.say(SENTENCES["questions"]["value"], asked)
                    if random.random() < 0.1:
                        shrug = random.choice(SENTENCES["shrugs"])
                        scene.dialogues[-1].append(Exchange(system, shrug, {key: [DONTCARE]}))
                        system = f"{random.choice(SENTENCES['insistences'])} {system}"
                scene.dialogues[-1].append(Exchange(system, each.user, changes))
        return scene
