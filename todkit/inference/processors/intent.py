"""Text handling for intents."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from numbers import Real
from typing import TYPE_CHECKING, NamedTuple, cast

import numpy as np

from ...dialogue import OUT_OF_SCOPE
from ...errors import UsageError
from ...tokenization.turns import TurnEncoder
from ...tokenization.windows import Turn, Window
from ..answers import Answer, RankedIntent
from ..backend import Arrays, log_softmax, sigmoid, unit_length
from ..intents.choices import active_intents, check_name_list, listed_intents, needed_contexts
from ..intents.example_index import ExampleIndex
from ..intents.readings import ReadingKind, readings_of
from ..intents.several import explain_away
from ..intents.signs import count_signs, has_no_words, intents_of_signs
from .base import Beliefs, Options, Processor, top_k_option

if TYPE_CHECKING:
    from ..predictor import Predictor

_END_MARGIN = 0.05  # taken from the scores of a long turn's ends, as one of several is likelier to match by chance
_REFUSAL_MARGIN = 0.02  # by which a refusal must match an intent better than the same words without their negation
_REFUSED_MARGIN = 0.1  # the same for the intent that those words would have
_COPY_SCORE = 0.98  # of a text that repeats an example, whose label holds even if it reads as a refusal
_REASON_MARGIN = 0.03  # by which the rest of a refusal may match the refused intent less well, and still ask for it
_CONTEXT_LEAD = 0.1  # of a follow-up intent over an ordinary one when its contexts are given, and the reverse when not
_LOWEST_SCORE = -0.99  # just above the threshold of -1, which refuses nothing
_MAX_ADDED = 256  # examples of an intent that one call of `add_intents` stores


class Match(NamedTuple):
    """How one reading of a turn matches each label."""

    kind: ReadingKind
    scores: np.ndarray  # a linear head's logits, or [2, labels]: the scores with the examples, and the head's cosines


def check_intent_examples(examples: object) -> None:
    for name, texts in examples.items() if isinstance(examples, Mapping) else [(None, None)]:
        listed = texts if isinstance(texts, list | tuple) else ()
        if not listed or not all(isinstance(text, str) and text.strip() for text in (name, *listed)):
            raise UsageError('Give each intent a name and a list of texts: {"lost_key": ["I lost my key"]}.')


class IntentProcessor(Processor[Match]):
    name = "intent"
    options = ("oos_threshold", "top_k", "among", "contexts")
    examples: ExampleIndex | None = None

    @property
    def has_prototypes(self) -> bool:
        return self.config.head == "prototypes"

    @property
    def threshold(self) -> float:
        return self.config.oos_margin if self.config.oos_threshold is None else self.config.oos_threshold

    def prepare(self, options: Options, predictor: Predictor) -> Options:
        top_k_option(options, 1)
        threshold = options.get("oos_threshold")
        is_score = isinstance(threshold, Real) and -1 <= float(threshold) <= 1
        if threshold is not None and not (is_score and self.has_prototypes):
            raise UsageError(
                'oos_threshold is a similarity from -1 to 1, and only a model with head="prototypes" takes it. '
                f"It is {threshold}, and this model's head is {self.config.head!r}."
            )
        check_name_list("contexts", options.get("contexts"))
        self._listed(options.get("among"))
        return {"prototypes": predictor.backend.get_table(self.name, "weight")} if self.joins_requests else {}

    @property
    def joins_requests(self) -> bool:
        """Whether several intents are separate requests. Where most turns have several, they are its aspects."""
        return bool(self.config.multi_intent and self.config.nearest_examples)

    def _listed(self, among: object) -> np.ndarray | bool:
        return (names := check_name_list("among", among)) is None or listed_intents(self.config, names)

    def rows(self, window: Window) -> list[Window]:
        """A long message has its request at the start or at the end, so its middle is cut."""
        return [
            row.with_last_turn(whole.both_ends(self.room_in(row))) if (whole := row.turns[-1].whole) else row
            for row in super().rows(window)
        ]

    def chunks(self, row: Window, encoder: TurnEncoder) -> list[Window]:
        for turn in row.answered_turns:  # a mistake is found here, before the turn shares a batch with others
            self._listed(turn.among)
        if not self.has_prototypes:
            return [row]
        words = self.examples.word_counts if self.examples and self.config.correct_typos else None
        places = (place for place, turn in enumerate(row.turns) if turn.index in row.answered)
        more = [each for place in places for each in readings_of(row, place, encoder, words, self.config.read_refusals)]
        is_replaced = len(row.answered) == 1 and more and more[0].kind == "whole"
        return [*more] if is_replaced else [row, *more]

    def decode(self, outputs: Arrays, rows: Sequence[Window], options: Options) -> list[Match]:
        turns = [(getattr(row, "kind", "whole"), turn.text) for row in rows for turn in row.answered_turns]
        vectors = outputs.get("vectors", outputs["logits"])  # a model with examples always gives them
        return [
            Match(cast(ReadingKind, kind), self._similarities(text, logits, vector) if self.has_prototypes else logits)
            for (kind, text), logits, vector in zip(turns, outputs["logits"], vectors, strict=True)
        ]

    def _similarities(self, text: str, logits: np.ndarray, vector: np.ndarray) -> np.ndarray:
        scores = cosines = logits * self.config.temperature
        if self.config.oos_label in self.labels:  # the head has its threshold there
            cosines[self.labels.index(self.config.oos_label)] = -1
        if self.examples:
            scores = self.examples.scores(text, vector, cosines)
            if not self.config.nearest_examples:  # the threshold was chosen for prototypes, so examples only raise them
                scores = np.maximum(scores, cosines)
        return np.stack([scores, cosines])

    def answer(self, turn: Turn, results: Sequence[Match], beliefs: Beliefs, options: Options) -> Answer:
        if turn.has_no_text and not self.has_prototypes and not options.get("raw"):
            return self.empty_answer(options) | ({"ranking": []} if "top_k" in options else {})
        config, allowed, several = self.config, np.ones(len(self.labels), bool), list[RankedIntent]()
        allowed &= self._listed(options.get("among")) & self._listed(turn.among)
        contexts = cast(list[str] | None, options.get("contexts")) if turn.contexts is None else turn.contexts
        if contexts is not None and config.intent_contexts:
            allowed &= active_intents(config, contexts)
        if not allowed.any():
            raise UsageError("among and contexts leave no intent, and the model has no out-of-scope label.")
        if self.has_prototypes:
            threshold = cast(float, options.get("oos_threshold", self.threshold))
            raw = self._join_readings(turn, results, allowed, threshold)
            raw[0] = self._final_scores(raw[0], threshold, contexts is not None)
            logits = raw[0] / (config.score_temperature or config.temperature)
            if "prototypes" in options:
                raw = np.vstack([raw, explain_away(raw[1], cast(np.ndarray, options["prototypes"]))])
            several = self._several(raw[0], raw[-1], threshold) if config.multi_intent else []
        else:
            raw = logits = np.where(allowed, results[0].scores, -np.inf)
        probabilities, count = np.exp(log_softmax(logits)), top_k_option(options, 1)
        best = np.argsort(-logits, kind="stable")[: min(count, allowed.sum())]
        ranking = [RankedIntent(intent=self.labels[index], score=float(probabilities[index])) for index in best]
        answer = Answer(intents=several or ranking[: ranking[0]["intent"] != config.oos_label])
        ranking = self._led_by(several, ranking)[:count]
        answer = Answer(**ranking[0]) | (answer if config.multi_intent else {})
        answer |= {"ranking": ranking} if "top_k" in options else {}
        return answer | {"raw": raw} if options.get("raw") else answer

    def _join_readings(self, turn: Turn, results: Sequence[Match], allowed: np.ndarray, threshold: float) -> np.ndarray:
        by_kind = dict(results)  # a corrected turn comes after the typed one
        scores = by_kind["whole"]
        if "affirmed" in by_kind:  # an intent must owe its score to the negation, as a cancellation does
            affirmed = by_kind["affirmed"][0]
            margins = np.where(affirmed == affirmed.max(), _REFUSED_MARGIN, _REFUSAL_MARGIN)
            is_meant = np.maximum(scores[0], by_kind["cancelled"][0]) > affirmed + margins
            is_meant |= scores[0] > np.maximum(affirmed, _COPY_SCORE)
            rest = by_kind.get("rest", np.full_like(scores, _LOWEST_SCORE))
            # "I found my card, so don't report it lost": a rest that needs the refused words only gives a reason.
            is_reason = (affirmed == affirmed.max()) & (rest[0] < affirmed - _REASON_MARGIN)
            scores = np.maximum(np.where(is_meant, scores, -1), np.where(is_reason, _LOWEST_SCORE, rest))
        ends = [each.scores for each in results if each.kind == "end"]
        if ends and scores[0, allowed].max() < threshold:
            scores = np.maximum(scores, np.max(ends, 0) - _END_MARGIN)
        if has_no_words(turn.text):  # it has the intent that training gave its signs. Any other must confirm nothing
            is_listed = np.isin(self.labels, intents_of_signs(turn.text, self.config.sign_intents or {})) & allowed
            if is_listed.any():
                scores = np.stack(
                    [np.where(is_listed, scores[0] + 1 - scores[0, is_listed].max(), scores[0]), scores[1]]
                )
            elif self.config.refuse_gibberish or turn.has_no_text:
                scores = np.full_like(scores, _LOWEST_SCORE)
        return np.where(allowed, scores, -np.inf)

    def _final_scores(self, scores: np.ndarray, threshold: float, knows_contexts: bool) -> np.ndarray:
        """Order follow-up intents against ordinary ones, and put the threshold in the out-of-scope column."""
        config = self.config
        if config.intent_contexts:
            is_follow_up = np.array(list(map(bool, needed_contexts(config)))) & (scores > threshold)
            if knows_contexts:
                scores = scores + _CONTEXT_LEAD * is_follow_up
            else:  # they stay above the threshold
                scores = scores - np.clip((scores - threshold) / 2, 0, _CONTEXT_LEAD) * is_follow_up
        if config.oos_label in self.labels:  # a text near an out-of-scope example scores above the threshold there
            scores, oos = scores.copy(), self.labels.index(config.oos_label)
            scores[oos] = max(scores[oos], threshold) if threshold > -1 else -2
        return scores

    def _several(self, scores: np.ndarray, cosines: np.ndarray, threshold: float) -> list[RankedIntent]:
        """Return the intents that the head finds in a turn, if they are more than one."""
        config, best = self.config, int(scores.argmax())
        if self.labels[best] == config.oos_label and scores[best] > _COPY_SCORE:
            return []
        if config.intent_contexts:  # training does not keep apart the intents of different contexts
            needed = needed_contexts(config)
            cosines = np.where([each == needed[best] for each in needed], cosines, -np.inf)
        least = config.multi_intent_threshold + max(threshold - self.threshold, 0)
        found = [index for index in np.argsort(-cosines, kind="stable") if cosines[index] > least]
        shares = sigmoid((cosines - least).clip(0) / config.temperature)
        ranked = [RankedIntent(intent=self.labels[index], score=float(shares[index])) for index in found]
        return ranked if ranked[1:] else []

    def _led_by(self, several: list[RankedIntent], ranking: list[RankedIntent]) -> list[RankedIntent]:
        """Put a turn's several intents first, after any name that the bot has for them together."""
        names = sorted(each["intent"] for each in several)
        joint = (name for name, parts in (self.config.joint_intents or {}).items() if sorted(parts) == names)
        leading = [*(RankedIntent(intent=name, score=several[-1]["score"]) for name in joint), *several]
        share = 1 - several[-1]["score"] if several else 1
        others = (each for each in ranking if each["intent"] not in names)
        return leading + [RankedIntent(intent=each["intent"], score=each["score"] * share) for each in others]

    def empty_answer(self, options: Options) -> Answer:
        return Answer(intent=None, score=0.0) | ({"intents": []} if self.config.multi_intent else {})

    def learn_signs(self, examples: Iterable[tuple[str, str]]) -> None:
        self.config.sign_intents = (self.config.sign_intents or {}) | count_signs(
            examples, self.config.oos_label
        ) or None

    def add_intents(self, examples: Mapping[str, Sequence[str]], predictor: Predictor) -> None:
        """Store examples, and give each new intent a prototype. An example takes its text from any other intent."""
        if not self.has_prototypes:
            raise UsageError('add_intents needs a checkpoint with head="prototypes", as the fast recipe trains it.')
        check_intent_examples(examples)
        config, weight = self.config, predictor.backend.get_table(self.name, "weight")
        if joint := examples.keys() & (config.joint_intents or {}).keys():
            raise UsageError(f"{min(joint)!r} stands for several intents. Add examples of each, or train further.")
        if OUT_OF_SCOPE in examples and OUT_OF_SCOPE not in (*self.labels, config.oos_label):
            examples = dict(examples)
            examples[config.oos_label] = [*examples.get(config.oos_label, ()), *examples.pop(OUT_OF_SCOPE)]
        vectors = {name: unit_length(predictor.embed_texts(texts)) for name, texts in examples.items()}
        if new := sorted(examples.keys() - set(self.labels)):
            prototypes = [unit_length(vectors[name].mean(0)) for name in new]
            predictor.backend.set_tables(self.name, {"weight": np.vstack([weight, *prototypes])})
            config.labels = [*self.labels, *new]
            config.check()
        for name, texts in examples.items():
            stored, number = texts[:_MAX_ADDED], self.labels.index(name)
            added = ExampleIndex.build(stored, vectors[name][:_MAX_ADDED], [number] * len(stored), True).with_words(
                texts
            )
            if old := self.examples:
                needed = needed_contexts(config)
                is_rival = np.array([each == needed[number] for each in needed])[old.labels]
                is_same = np.isin(old.text_keys, added.text_keys[added.text_keys > 0])
                added = old.select(~(is_rival & is_same)).join(added)
            self.examples = added
        self.learn_signs((text, name) for name, texts in examples.items() for text in texts)
