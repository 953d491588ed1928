"""New training examples from old ones: an entity is replaced by another of its kind."""

from collections.abc import Mapping, Sequence

import numpy as np

from ...dialogue import Entity, Message


def with_other_entities(
    messages: Sequence[Message],
    targets: Mapping[int, list[Entity]],
    texts: Mapping[str, Sequence[str]],
    probability: float,
    generator: np.random.Generator,
) -> tuple[list[Message], dict[int, list[Entity]]]:
    """`texts` holds those of each kind of entity."""
    varied, labels = list(messages), dict[int, list[Entity]]()
    for turn, entities in targets.items():
        old, new, done, labels[turn] = messages[turn]["content"], "", 0, []
        for each in entities:
            if each["start"] >= done:  # else it is a second kind for the same span
                text, others = old[each["start"] : each["end"]], texts.get(each["entity"])
                if others and generator.random() < probability:
                    text = others[int(generator.integers(len(others)))]
                new, done = new + old[done : each["start"]] + text, each["end"]
                labels[turn].append({**each, "start": len(new) - len(text), "end": len(new), "value": text})
        varied[turn] = {**messages[turn], "content": new + old[done:]}
    return varied, labels
