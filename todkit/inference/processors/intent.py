"""Text handling for intents."""

from __future__ import annotations

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from numbers import Real
from typing import TYPE_CHECKING, cast

import numpy as np

from ...errors import UsageError
from ...tokenization.units import is_symbol
from ...tokenization.windows import Turn, Window
from ..answers import Answer, RankedIntent
from ..backend import Arrays, log_softmax, unit_length
from .base import Beliefs, Options, Processor, top_k_option

if TYPE_CHECKING:
    from ..predictor import Predictor

_LONG_TURN, _REQUEST_LENGTHS = 32, (12, 24, 48)  # in tokens: a turn, and the parts at each end that are also read alone
_END_MARGIN = 0.05  # taken from those parts' cosines, as one of several is likelier to match by chance
_LOWEST_COSINE = -0.99  # just above the threshold of -1, which refuses nothing


def has_no_words(text: str) -> bool:
    return not any(map(str.isalnum, text))


def signs_of(text: str) -> str:
    """Return the distinct emoji and punctuation of a text, without skin tones: "👍🏽👍🏽!!" gives "👍!"."""
    signs = (each for each in text if unicodedata.category(each)[0] in "PS" or is_symbol(each))
    return "".join(dict.fromkeys(each for each in signs if not "\U0001f3fb" <= each <= "\U0001f3ff"))


class IntentProcessor(Processor[np.ndarray]):
    name = "intent"
    options = ("oos_threshold", "top_k")

    def prepare(self, options: Options, predictor: Predictor) -> Options:
        top_k_option(options, 1)
        threshold, head = options.get("oos_threshold"), self.config.head
        is_cosine = isinstance(threshold, Real) and -1 <= float(threshold) <= 1
        if threshold is not None and not (is_cosine and head == "prototypes"):
            raise UsageError(
                'oos_threshold is a cosine from -1 to 1, and only a model with head="prototypes" takes it. '
                f"It is {threshold}, and this model's head is {head!r}."
            )
        return {}

    def rows(self, window: Window) -> list[Window]:
        """A long message has its request at the start or at the end, so its middle is cut."""
        return [
            row.with_last_turn(whole.both_ends(self.room_in(row))) if (whole := row.turns[-1].whole) else row
            for row in super().rows(window)
        ]

    def chunks(self, row: Window) -> list[Window]:
        """Many other words outweigh a short request, so prototypes also get each end of a long turn alone."""
        rows = [row]
        for place, turn in enumerate(row.turns if self.config.head == "prototypes" else ()):
            if turn.index in row.answered and len(tokens := range(len((turn.whole or turn).offsets))) > _LONG_TURN:
                ends = (end for n in _REQUEST_LENGTHS if n < 0.75 * len(turn.ids) for end in (tokens[:n], tokens[-n:]))
                parts = map((turn.whole or turn).select, ends)
                rows += [Window(row.cls_token_id, [*row.turns[:place], part], [turn.index]) for part in parts]
        return rows

    def decode(self, outputs: Arrays, rows: Sequence[Window], options: Options) -> list[np.ndarray]:
        return list(outputs["logits"])

    def answer(self, turn: Turn, results: Sequence[np.ndarray], beliefs: Beliefs, options: Options) -> Answer:
        config, labels, (logits, *ends) = self.config, self.labels, results
        is_oos = np.array(labels) == config.oos_label
        if turn.has_no_text and config.head != "prototypes" and not options.get("raw"):
            return self.empty_answer(options) | ({"ranking": []} if "top_k" in options else {})
        if config.head == "prototypes":
            cosines = self._apply_signs(turn, logits * config.temperature, is_oos)
            cosines = np.where(is_oos, cast(float, options.get("oos_threshold", cosines)), cosines)
            if ends and is_oos[cosines.argmax()]:
                cosines = np.where(
                    is_oos, cosines, np.maximum(cosines, np.max(ends, 0) * config.temperature - _END_MARGIN)
                )
            logits = cosines / config.temperature
        scores = np.exp(log_softmax(logits))
        best = np.argsort(-scores, kind="stable")[: top_k_option(options, 1)]
        ranking = [RankedIntent(intent=labels[index], score=float(scores[index])) for index in best]
        answer = Answer(**ranking[0], ranking=ranking) if "top_k" in options else Answer(**ranking[0])
        return answer | {"raw": logits} if options.get("raw") else answer

    def _apply_signs(self, turn: Turn, cosines: np.ndarray, is_oos: np.ndarray) -> np.ndarray:
        """A text without words has the intent that training gave its signs. Any other must confirm nothing."""
        if not has_no_words(turn.text):
            return cosines
        known, signs = self.config.sign_intents or {}, signs_of(turn.text)
        if intents := known.get(signs) or known.get("".join(filter(is_symbol, signs))):
            is_listed = np.isin(self.labels, intents)
            return np.where(is_listed, cosines + 1 - cosines[is_listed].max(), cosines)
        return (
            np.where(is_oos, cosines, _LOWEST_COSINE) if self.config.refuse_gibberish or turn.has_no_text else cosines
        )

    def empty_answer(self, options: Options) -> Answer:
        return {"intent": None, "score": 0.0}

    def learn_signs(self, examples: Iterable[tuple[str, str]]) -> None:
        """Record the usual intents of the examples that have no words, given as pairs of a text and its intent."""
        counts: dict[str, Counter[str]] = defaultdict(Counter)
        for text, intent in examples:
            if has_no_words(text) and (signs := signs_of(text)):
                counts[signs][intent] += 1
        learnt = {
            signs: sorted(name for name in own if 2 * own[name] >= max(own.values()) and name != self.config.oos_label)
            for signs, own in counts.items()
        }
        self.config.sign_intents = (self.config.sign_intents or {}) | learnt or None

    def add_intents(self, examples: Mapping[str, Sequence[str]], predictor: Predictor) -> None:
        if self.config.head != "prototypes":
            raise UsageError('add_intents needs a checkpoint with head="prototypes", as the fast recipe trains it.')
        for name, texts in examples.items() if isinstance(examples, Mapping) else [(None, None)]:
            listed = texts if isinstance(texts, list | tuple) else ()
            if not listed or not all(isinstance(text, str) and text.strip() for text in (name, *listed)):
                raise UsageError('Give each new intent a name and a list of texts: {"lost_key": ["I lost my key"]}.')
            if name in self.labels:
                raise UsageError(f"The model has the intent {name!r}. To change it, train further on more examples.")
        known = predictor.backend.get_table(self.name, "weight")
        added = [unit_length(unit_length(predictor.embed_texts(examples[name])).mean(0)) for name in sorted(examples)]
        predictor.backend.set_tables(self.name, {"weight": np.vstack([known, *added])})
        self.config.labels = [*self.labels, *sorted(examples)]
        self.learn_signs((text, name) for name, texts in examples.items() for text in texts)
        self.config.check()
