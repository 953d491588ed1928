"""Find the stretches of a turn that could be a slot's value."""

from collections.abc import Mapping, Sequence

import numpy as np

from ..configuration.ontology import Ontology, spelling
from ..dialogue import visible_text
from ..tokenization.turns import pad_rows
from ..tokenization.windows import NO_WORD, Turn, Window
from .answers import Place

# What a table of spans holds, below the numbers of the ontology's spellings.
NO_SPAN, UNKNOWN_TEXT = 0, 1
_EDGES = frozenset(".,;:!?'’\"()[]。，；：！？、")  # no value starts or ends with one of these


class Mentions:
    """Numbers the distinct spellings of an ontology from 2, and looks spans of text up among them."""

    def __init__(self, slots: Sequence[Mapping[str, int]], longest: int) -> None:
        """`slots` gives the number of each spelling's value, as `Ontology.indices` does."""
        self.longest, self._identity = longest, object()  # a turn that cached `self` would keep its table alive
        keys = dict.fromkeys(key for indices in slots for key, index in indices.items() if index > 1)
        self.numbers = {key: number for number, key in enumerate(keys, 2)}
        # [slots, spellings]: which of a slot's values a spelling is, or -1
        table = np.full((len(slots), len(keys) + 2), -1)
        for slot, indices in enumerate(slots):
            for key, index in indices.items():
                if index > 1:
                    table[slot, self.numbers[key]] = index
        self.value_of = table

    def tables(self, ontology: Ontology) -> dict[str, np.ndarray]:
        """Return what a head needs to know of the ontology that these are the mentions of. See `Slots`."""
        ends = np.cumsum(ontology.sizes)
        value_rows, _ = pad_rows([range(end - size, end) for end, size in zip(ends, ontology.sizes, strict=True)], -1)
        return {"value_rows": value_rows, "value_of": self.value_of}

    def spans(self, turn: Turn) -> np.ndarray:
        """[tokens, longest]: what the span is that starts at token i and ends at token i + k. Spans are whole words."""
        if turn.cached.get("spans", [None])[0] is not self._identity:
            text, offsets, words = turn.text, turn.offsets, [NO_WORD, *turn.words, NO_WORD]
            solid = [end > 0 and text[start:end] not in _EDGES for start, end in offsets]
            ends = [is_solid and words[place + 1] != words[place + 2] for place, is_solid in enumerate(solid)]
            table = np.full((len(turn.ids), self.longest), NO_SPAN)
            for first, (start, _) in enumerate(offsets):
                if solid[first] and words[first] != words[first + 1]:
                    table[first + 1, : len(offsets) - first] = [
                        self.numbers.get(spelling(text[start : offsets[last][1]]), UNKNOWN_TEXT) if ends[last] else 0
                        for last in range(first, min(first + self.longest, len(offsets)))
                    ]
            turn.cached["spans"] = self._identity, table
        return turn.cached["spans"][1]

    def window_spans(self, window: Window) -> np.ndarray:
        """`spans` for a row of input."""
        first = np.full((1, self.longest), NO_SPAN)
        return np.concatenate([first, *map(self.spans, window.turns)])

    def text(self, window: Window, span: int) -> str:
        """The text of the span at `place`, as it was typed."""
        place = self.place(window, span)
        text = next(turn.text for turn in window.turns if turn.index == place["turn"])
        return visible_text(text[place["start"] : place["end"]])

    def place(self, window: Window, span: int) -> Place:
        """The place of the span with this number in the flattened `window_spans`."""
        first, more = divmod(span, self.longest)
        first -= 2  # [CLS], and the turn's marker
        for turn in window.turns:
            if first < len(turn.offsets):
                start, end = turn.offsets[first][0], turn.offsets[first + more][1]
                return Place(turn=turn.index, start=start, end=end)
            first -= len(turn.ids)
        raise IndexError(f"The window has no span {span}.")
