"""The mixture of scenes that the starter's tracker trains on."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from random import Random

from . import variety
from .corpora import MULTIDOGO_DOMAINS, read_multidogo, read_sgd, read_tagged
from .made_up import Writer
from .scenes import Exchange, Scene

SGD_DIALOGUES, OTHER_DIALOGUES = 3, 4  # in a scene


def _values(turns: Iterable[Exchange], *slots: str) -> list[str]:
    return sorted({value for each in turns for slot in slots for value in each.changes.get(slot, ())})


class Mixture:
    """Draws scenes without end. `words` are ordinary words, from which some values are made."""

    def __init__(self, random: Random, words: list[str]) -> None:
        self.random, self.sgd, self.sgd_drawn = random, read_sgd(), 0
        self.multidogo = {domain: read_multidogo(domain) for domain in MULTIDOGO_DOMAINS}
        self.snips, self.restaurants = read_tagged("snips/train"), read_tagged("restaurants8k/train_0.json.xz")[""]
        snips = [each for own in self.snips.values() for each in own]
        pools = {
            "word": words,
            "first": _values(self.restaurants, "first_name"),
            "last": _values(self.restaurants, "last_name"),
            "date": _values(self.restaurants, "date"),
            "time": _values(self.restaurants, "time"),
            "person": _values(snips, "artist"),
            "place": _values(snips, "city", "country"),
            "title": _values(snips, "object_name", "movie_name", "restaurant_name", "album", "track", "playlist"),
        }
        self.writer, self._sgd_groups = Writer(random, pools), self._groups()
        # The standard form of a date, a time or an amount is worked out and not named, so such slots stay open.
        self.canonical = {key: own for key, own in self.sgd.canonical.items() if not re.search("date|time|amount", key)}

    def requests(self) -> list[str]:
        """Return what users typed in the corpora other than SGD."""
        sources = [*self.snips.values(), *(each for own in self.multidogo.values() for each in own)]
        return sorted({each.user for turns in sources for each in turns if not re.search(r"\d", each.user)})

    def _groups(self) -> Iterator[list[list[Exchange]]]:
        """Pass over SGD again and again, in groups of dialogues that have the same services."""
        alike = defaultdict(list)
        for dialogue in self.sgd.dialogues:
            alike[frozenset(name for each in dialogue for name in each.services)].append(dialogue)
        while True:
            groups = []
            for own in alike.values():
                self.random.shuffle(own)
                groups += [own[start : start + SGD_DIALOGUES] for start in range(0, len(own), SGD_DIALOGUES)]
            yield from self.random.sample(groups, len(groups))

    def sgd_scene(self) -> Scene:
        random, group = self.random, next(self._sgd_groups)
        self.sgd_drawn += len(group)
        dialogues = [[replace(each, changes=dict(each.changes)) for each in dialogue] for dialogue in group]
        services, is_reworded = {name for each in group[0] for name in each.services}, random.random() < 0.7
        wordings = {key: own for key, own in self.sgd.wordings.items() if own[0].service in services}
        scene = Scene({key: random.choice(own) if is_reworded else own[0] for key, own in wordings.items()}, dialogues)
        open_slots = [key for key, slot in scene.slots.items() if not slot.values and key in self.canonical]
        disguised = random.choice(open_slots) if open_slots and random.random() < 0.4 else ""
        for dialogue in dialogues:
            if random.random() < 0.85:
                variety.shorten(dialogue, random)
            variety.answer_barely(dialogue, scene.slots, random, 0.25)
            variety.swap_values(dialogue, scene.slots, self.writer, 0.25, disguised)
            variety.shrug(dialogue, scene.slots, random, 0.06)
            if random.random() < 0.15:
                variety.waive(dialogue, scene.slots, self.writer)
        if disguised and random.random() < 0.7:
            variety.close_slot(scene, disguised, {}, random.sample(self.writer.pools["word"], 2))
        if random.random() < 0.7:
            self.writer.add_slots(scene)
        return self._varied(scene, 0.06)

    def other_scene(self) -> Scene:
        """Draw a made-up form, or real users' turns with made-up questions between them."""
        random, count = self.random, OTHER_DIALOGUES
        source = random.choices(["form", "multidogo", "snips", "restaurants8k"], [12, 2, 2, 1])[0]
        if source == "form":
            return self._varied(self.writer.form(count), 0.12)
        turns: list[Sequence[Exchange]]
        if source == "multidogo":
            source = random.choice(MULTIDOGO_DOMAINS)
            turns = [each[:9] for each in random.sample(self.multidogo[source], count)]
        elif source == "snips":
            texts = random.choice(list(self.snips.values()))
            turns = [random.sample(texts, random.randint(1, 2)) for _ in range(2 * count)]
        else:
            turns = [random.sample(self.restaurants, random.randint(2, 5)) for _ in range(count)]
        scene = self.writer.converse(source, turns)
        for key in scene.slots:
            if scene.writes(key) and random.random() < 0.2:
                variety.close_slot(scene, key, {}, [])
                if len(scene.slots[key].values) < 2:
                    variety.open_slot(scene, key)
        variety.vary_wording(scene, random)
        return scene

    def _varied(self, scene: Scene, typos: float) -> Scene:
        variety.vary_slots(scene, self.random, self.canonical)
        variety.vary_wording(scene, self.random)
        for dialogue in scene.dialogues:
            variety.add_typos(dialogue, scene.slots, self.random, typos)
        return scene
