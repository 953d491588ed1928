"""Training for intent recognition."""

import logging
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from heapq import nsmallest
from itertools import islice
from typing import cast
from zlib import crc32

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, normalize

from ...corpora.labels import means_out_of_scope
from ...corpora.records import to_record
from ...dialogue import OUT_OF_SCOPE, Message, Record, intents_of, names_under
from ...errors import DataError, UsageError
from ...evaluation.tasks.base import Answered
from ...evaluation.tasks.intent import Intents
from ...inference.intents.choices import needed_contexts
from ...inference.intents.example_index import ExampleIndex
from ...inference.intents.signs import has_no_words
from ...inference.processors.intent import IntentProcessor
from ...modeling_tod.backend import to_tensors, without_dropout
from ...modeling_tod.heads.labels import PrototypeHead, TodBertTaskOutput, gibberish_lead
from ...modeling_tod.kernels.token_loss import IGNORE
from ..data.examples import Batch, CheckedRecords, Predicted, in_memory
from ..data.intent_texts import gibberish, join_requests, name_as_words
from ..data.typos import add_typos
from .base import Item, TaskBatches, TrainingTask, in_order
from .intent_thresholds import (
    USUAL_CUTOFF,
    USUAL_JOINED_CUTOFF,
    fit_multi_intent_threshold,
    fit_oos_threshold,
    fit_score_temperature,
)

logger = logging.getLogger(__name__)

_EXAMPLES_IN_A_PROTOTYPE = 16
_SHORT_EXAMPLES = 128
_MIN_TURNS_TO_RAISE_THRESHOLD = 100  # dev turns, to raise the threshold of a model that is trained further
_JOINED_SHARE, _MAX_JOINED_DEV = 0.4, 300  # examples with several intents: their share in training, and made for dev
_FITTED_FIELDS = ("score_temperature", "prototype_offset", "multi_intent_threshold")
_MAX_VOCABULARY_TEXTS = 100_000


def _text_record(text: str, *intents: str) -> Record:
    return to_record([{"role": "user", "content": text, "intents": list(intents)}])


def _loss_of_mistakes(head: nn.Module, inputs: tuple[Batch, ...], outputs: TodBertTaskOutput) -> None:
    """Count only wrong answers in a linear head's loss. This is its hook for data that lacks some of its intents.

    The usual loss would go on raising the data's intents, until they were the answer to every text.
    """
    if "loss" in outputs and head.training:
        labels, logits = inputs[-1]["labels"], outputs["logits"]
        mistakes = labels.masked_fill(logits.argmax(1) == labels, IGNORE)
        outputs["loss"] = cross_entropy(logits, mistakes, reduction="sum") / (labels != IGNORE).sum().clamp(min=1)


class IntentTraining(TrainingTask[Intents]):
    """Prototypes start as the mean vector of their intent's examples. Examples and thresholds are stored at the end."""

    name = "intent"
    processor: IntentProcessor
    _absent: Sequence[str] = ()  # the intents that the model has learnt and the training data lacks
    _new: Sequence[str] = ()  # those that the data adds beside them
    _joinable: Sequence[tuple[str, str]] = ()  # texts with their one intent, where turns with several are too few
    _earlier_examples: ExampleIndex | None = None

    @property
    def has_prototypes(self) -> bool:
        return self.processor.has_prototypes

    @property
    def holds_encoder(self) -> bool:
        return bool(self._absent)

    @property
    def min_steps(self) -> int:
        return max(self.args.min_steps, self.args.min_multi_intent_steps * self.config.multi_intent)

    def _turns(self, records: Iterable[Record]) -> Iterator[tuple[Message, Intents]]:
        for record in records:
            yield from ((record["messages"][n], own) for n, own in self.evaluator.find_targets(record).items())

    def _examples(self, records: Iterable[Record]) -> Iterator[tuple[str, str]]:
        """Yield each text that has one intent, with that intent."""
        return ((message["content"], own[0]) for message, own in self._turns(records) if not own[1:])

    # From the data to the model

    def fit_config(self, records: Sequence[Record]) -> None:
        super().fit_config(records)
        config, names, turns, several = self.config, Counter[str](), 0, 0
        needed, joint = dict[str, frozenset[str]](), dict(config.joint_intents or {})
        for message, own in self._turns(records):
            names.update(intents_of(message))
            turns, several = turns + 1, several + bool(own[1:])
            if own[1:] and (name := message.get("intent")) and name not in own:
                joint[name] = list(own)
            contexts = frozenset(names_under("contexts", message))
            needed |= {label: needed.get(label, contexts) & contexts for label in own}
        usual = [name for name, _ in names.most_common() if means_out_of_scope(name)]
        if usual and not config.labels and config.oos_label == OUT_OF_SCOPE and OUT_OF_SCOPE not in names:
            config.oos_label = usual[0]
            logger.info("%r means out of scope.", config.oos_label)
        if not self.has_prototypes:
            return
        follow_ups = {label: sorted(own) for label, own in needed.items() if own and label != config.oos_label}
        config.intent_contexts, config.joint_intents = (
            (config.intent_contexts or {}) | follow_ups or None,
            joint or None,
        )
        config.multi_intent |= bool(several)
        if 2 * several > turns and not config.labels:  # too few texts are examples of one intent
            config.nearest_examples = 0

    def learn_labels(self, records: Sequence[Record]) -> None:
        config, names = self.config, {name for message, _ in self._turns(records) for name in intents_of(message)}
        labels = {label for _, own in self._turns(records) for label in own}
        if config.oos_label in names and not means_out_of_scope(config.oos_label):  # "oos" may be out of stock
            labels |= set(filter(means_out_of_scope, names))
        if len(known := labels.union(config.labels or [])) < 2:
            raise DataError(f"The data has one intent, {known.pop()!r}. Add a second, or out-of-scope turns.")
        rows = self.head.weight if self.has_prototypes else self.head.bias  # an untrained label's row is still zero
        learnt = {label for label, row in zip(config.labels or [], rows, strict=False) if row.any()}
        labels |= {config.oos_label} if self.has_prototypes else set()
        self._absent = sorted(learnt - labels)
        self._new = sorted(labels - learnt) if self._absent else []
        self.task.add_labels(self.model, labels)

    def prepare_data(self, records: CheckedRecords) -> CheckedRecords:
        if self.has_prototypes:
            self.processor.learn_signs(self._examples(records))
        if self.config.multi_intent:
            several = [bool(own[1:]) for _, own in self._turns(records)]
            self._joinable = self._requests(records) if sum(several) < _JOINED_SHARE * len(several) / 2 else []
        if not self.args.learn_from_label_names:
            return records
        labels = {label for _, own in self._turns(records) for label in own} - {self.config.oos_label}
        words = {label: name_as_words(label) for label in sorted(labels)}
        uses = Counter(words.values())  # `intent_1` and `intent_2` say nothing
        named = (_text_record(text, label) for label, text in words.items() if text and uses[text] == 1)
        return CheckedRecords([*named, *records])

    def _is_request(self, text: str, label: str) -> bool:
        return (
            label != self.config.oos_label
            and label not in (self.config.intent_contexts or ())
            and not has_no_words(text)
        )

    def _requests(self, records: Iterable[Record]) -> list[tuple[str, str]]:
        """Return the examples that can be joined to another."""
        return [example for example in self._examples(records) if self._is_request(*example)]

    @torch.no_grad()
    def _embed_turns(self, turns: Iterable[tuple[Record, int]]) -> Tensor:
        predictor, size = self.predictor, self.args.eval_batch_size
        windows = (self.windows(predictor, record["messages"], [turn])[0] for record, turn in turns)
        rows = [self.processor.rows(window)[0] for window in windows]
        order = sorted(range(len(rows)), key=lambda number: -len(rows[number].ids))
        parts = ([rows[number] for number in order[n : n + size]] for n in range(0, len(rows), size))
        batches = (self.trainer.on_device(to_tensors(self.processor.encode(part, {}))) for part in parts)
        with without_dropout(self.model):
            vectors = torch.cat([self.model.base_model.embed(**batch) for batch in batches])
        return vectors[np.argsort(order)].to(self.head.weight.dtype)

    def _embed_texts(self, texts: Sequence[str]) -> Tensor:
        return self._embed_turns((_text_record(text), 0) for text in texts)

    def _first_examples(self, records: Iterable[Record], labels: Iterable[str]) -> tuple[Tensor, Tensor] | None:
        """Return the vectors of some turns with these labels, and [turns, labels] that marks each turn's."""
        wanted, turns, targets = Counter(dict.fromkeys(labels, _EXAMPLES_IN_A_PROTOTYPE)), [], []
        for record in records if wanted else ():
            for turn, own in self.evaluator.find_targets(record).items():
                if any(wanted[label] > 0 for label in own):
                    wanted.subtract(own)
                    turns.append((record, turn))
                    targets.append(own)
        if not turns:
            return None
        return (vectors := self._embed_turns(turns)), torch.from_numpy(self._marks(targets)).to(vectors)

    def init_head(self, records: Sequence[Record]) -> None:
        weight, config = self.head.weight.data, self.config
        if self.has_prototypes:
            blank = {label for label, row in zip(config.labels, weight, strict=True) if not row.any()}
            if examples := self._first_examples(records, blank - {config.oos_label}):
                vectors, marks = normalize(examples[0]), examples[1]
                means = normalize(marks.T @ vectors)
                if config.multi_intent and not self._joinable:  # a mean would hold its examples' other intents too
                    names = normalize(self._embed_texts([name_as_words(label) for label in config.labels]))
                    apart = normalize(marks.T @ (vectors - vectors.mean(0)))
                    means = normalize(apart + names * self.args.learn_from_label_names) * marks.any(0)[:, None]
                weight += means * ~weight.any(1, keepdim=True)
        elif examples := self._first_examples(records, self._new):
            self._init_linear_rows(*examples)

    def _init_linear_rows(self, vectors: Tensor, marks: Tensor) -> None:
        """Make each new intent the answer near its examples, and only there.

        The data has no examples of the old intents to show where a new one ends, so their names stand in for them.
        """
        labels, weight, bias = self.processor.labels, self.head.weight.data, self.head.bias.data
        old = [number for number, label in enumerate(labels) if label not in self._new]
        others = self._embed_texts([name_as_words(labels[number]) or labels[number] for number in old]).mean(0)
        for number in marks.any(0).nonzero()[:, 0].tolist():
            own = vectors[marks[:, number] > 0]
            logits, direction = own @ weight[old].T + bias[old], own.mean(0) - others
            # The logit equals the old ones' mean halfway to the examples. At them it is well above the old ones' best.
            lead = (logits.amax(1) - logits.mean(1)).mean() + 1
            slope = 4 * lead * direction / direction.square().sum().clamp(min=1e-12)
            weight[number] = weight[old].mean(0) + slope
            bias[number] = bias[old].mean() - slope @ (others + direction / 2)

    # Batches

    def augment(
        self, messages: list[Message], targets: Mapping[int, Intents], generator: np.random.Generator
    ) -> tuple[list[Message], Mapping[int, Intents]] | None:
        """Join a second request to some single texts, and add typos."""
        texts, labels = {turn: messages[turn]["content"] for turn in targets}, dict(targets)
        can_join = self._joinable and len(messages) == 1 and self._is_request(texts[0], labels[0][0])
        if can_join and generator.random() < _JOINED_SHARE:
            text, label = self._joinable[int(generator.integers(len(self._joinable)))]
            texts[0], labels[0] = join_requests(texts[0], text, generator), tuple(sorted({*labels[0], label}))
        if self.draws_typos(messages, generator):
            texts = {turn: add_typos([text], generator)[0] for turn, text in texts.items()}
        return [{**each, "content": texts[n]} if n in texts else each for n, each in enumerate(messages)], labels

    def _marks(self, targets: Sequence[Intents]) -> np.ndarray:
        marks, numbers = np.zeros((len(targets), len(self.processor.labels)), bool), self.config.label2id
        for row, own in zip(marks, targets, strict=True):
            row[[numbers[label] for label in own if label in numbers]] = True
        return marks

    def encode_targets(self, items: Sequence[Item[Intents]], inputs: Batch) -> Batch:
        """Intents that need other contexts than a turn's are not its rivals, since they may have the same texts."""
        config, marks = self.config, self._marks([own for item in items for own in item.targets])
        if not config.multi_intent and not config.intent_contexts:
            return {"labels": torch.from_numpy(np.where(marks.any(1), marks.argmax(1), IGNORE))}
        needed, is_oos = needed_contexts(config), np.array(config.labels) == config.oos_label
        groups = np.array(list(map(needed.index, needed)))
        is_rival = (groups == groups[marks.argmax(1), None]) | is_oos | marks[:, is_oos].any(1, keepdims=True)
        is_rival &= marks.any(1, keepdims=True)  # a label that the model lacks gives no loss
        return {"labels": torch.from_numpy(np.where(marks, 1, np.where(is_rival, 0, IGNORE)))}

    def count_terms(self, batch: Batch) -> int:
        return int((batch["labels"] != IGNORE).reshape(len(batch["labels"]), -1).any(1).sum())

    # The run

    @contextmanager
    def during_training(self) -> Iterator[None]:
        """The threshold and the stored examples suit the weights from before, so they are put aside."""
        config, processor, dev, last = self.config, self.processor, self.dev_records(), self.trainer.splits.learnt_last
        self._dev_turns = self._count_in_scope(dev) if dev and self.has_prototypes else 0
        self._earlier_threshold, config.oos_threshold, margin = config.oos_threshold, None, config.oos_margin
        self._earlier_examples, processor.examples = processor.examples, None
        self._earlier_fit = {name: getattr(config, name) for name in _FITTED_FIELDS}
        config.update({name: getattr(type(config), name) for name in _FITTED_FIELDS})
        is_partial = self._absent and not self.has_prototypes
        try:
            with self.head.register_forward_hook(_loss_of_mistakes) if is_partial else nullcontext():
                yield
        except BaseException:
            config.oos_threshold, processor.examples = self._earlier_threshold, self._earlier_examples
            config.update(self._earlier_fit)
            raise
        finally:
            config.oos_margin = margin
        if self.has_prototypes and last:  # the last stage has moved the encoder
            records = [*in_memory(self.trainer.splits.train), *in_memory(last)]
            processor.learn_signs(self._examples(records))
            self._learn_gibberish()
            self._store_examples(records)

    def _store_examples(self, records: Sequence[Record]) -> None:
        """Store a sample of each intent's examples. Earlier ones stay if they were added, or the encoder was held."""
        config, most, index = self.config, self.config.nearest_examples, self._earlier_examples
        by_label: dict[str, dict[int, tuple[Record, int]]] = defaultdict(dict)  # the hash orders them at random
        for record in records if most else ():
            for turn, own in self.evaluator.find_targets(record).items():
                said = [each["content"].casefold() for each in record["messages"][max(turn - 1, 0) : turn + 1]]
                if not own[1:] and not has_no_words(said[-1]):
                    by_label[own[0]][crc32(repr(said[-1 - (config.reads_history is not False) :]).encode())] = (
                        record,
                        turn,
                    )
        chosen = [(label, own[key]) for label, own in by_label.items() for key in nsmallest(most, own)]
        numbers, turns = [config.label2id[label] for label, _ in chosen], [turn for _, turn in chosen]
        vectors = self._embed_turns(turns).float().cpu().numpy() if turns else np.empty((0, config.hidden_size))
        new = ExampleIndex.build(
            [record["messages"][turn]["content"] for record, turn in turns], vectors, numbers, False
        )
        if config.correct_typos:
            turns_read = islice(self._turns(records), _MAX_VOCABULARY_TEXTS)
            new = new.with_words(message["content"] for message, _ in turns_read)
        if index:
            kept = (index.is_added | self.trainer.holds_encoder) & ~np.isin(index.text_keys, new.text_keys)
            new = new.join(index.select(kept)).bounded(most)
        self.processor.examples = new if len(new.labels) or len(new.words) else None

    def choose_thresholds(self) -> None:
        """Choose the threshold. An earlier, lower one stays, unless the dev data is large and has every intent."""
        if not self.has_prototypes:
            return
        config, dev, earlier = self.config, self.dev_records(), self._earlier_threshold
        config.update(self._earlier_fit)
        self._learn_gibberish()
        self._store_examples(train := in_memory(self.trainer.splits.train))
        if not dev:
            logger.warning("With no dev data, the out-of-scope threshold is chosen on the training data.")
        is_small = self._dev_turns < _MIN_TURNS_TO_RAISE_THRESHOLD or self._absent
        chosen = self.choose_oos_threshold(dev or train, calibrates=bool(dev) and (earlier is None or not is_small))
        if earlier is not None and earlier < chosen and is_small:
            config.oos_threshold = earlier
            logger.info("Kept the earlier threshold, %.3f, which refuses less.", earlier)
        # The last stage must bring out-of-scope examples below the real threshold.
        if self.trainer.splits.learnt_last and not config.multi_intent:
            config.oos_margin = min(config.oos_margin, config.oos_threshold)

    def _learn_gibberish(self) -> None:
        """Set its vector, and a margin that lets the shortest examples pass: "hi" lies near gibberish too."""
        if not (config := self.config).refuse_gibberish:
            return
        prototype = normalize(normalize(self._embed_texts(gibberish())).mean(0), dim=0)
        self.head.weight.data[config.label2id[config.oos_label]] = prototype
        turns = self._turns([*in_memory(self.trainer.splits.train), *self.dev_records()])
        texts = {message["content"] for message, own in turns if config.oos_label not in own}
        if shortest := nsmallest(_SHORT_EXAMPLES, sorted(each for each in texts if not has_no_words(each)), key=len):
            cosines = cast(PrototypeHead, self.head).cosines(self._embed_texts(shortest))
            config.gibberish_margin = max(config.gibberish_margin, gibberish_lead(cosines, config).max().item() + 0.01)

    def _count_in_scope(self, records: Sequence[Record]) -> int:
        known = set(self.processor.labels) - {self.config.oos_label}
        if not (count := sum(not known.isdisjoint(own) for _, own in self._turns(records))):
            raise DataError("Choosing a threshold needs dev data with some of the intents that the model knows.")
        return count

    def _answer(self, records: Sequence[Record]) -> list[Answered[Intents]]:
        return self.evaluator.answer(replace(self.predictor, processors={self.name: self.processor}), records)

    def _scores(self, records: Sequence[Record]) -> tuple[np.ndarray, np.ndarray]:
        """Return the answers' `raw` scores and the true intents, for the intents that are in scope."""
        config, earlier = self.config, self.config.oos_threshold
        try:
            config.oos_threshold = -1  # so that no turn's score depends on it
            rows = [row for row in self._answer(records) if not config.label2id.keys().isdisjoint(row.target)]
        finally:
            config.oos_threshold = earlier
        inside = np.array(config.labels) != config.oos_label
        raw = np.array([row.answer["raw"] for row in rows])[:, :, inside].clip(-1)
        return raw, self._marks([row.target for row in rows])[:, inside]

    def _choose_multi_intent_threshold(self, records: Sequence[Record]) -> None:
        """Choose it on these dialogues, and where training joined examples, on joined pairs of them too."""
        requests, generator = self._requests(records) if self._joinable else [], np.random.default_rng(0)
        pairs = zip(requests[:_MAX_JOINED_DEV], generator.permutation(len(requests)), strict=False)
        joined = [_text_record(join_requests(a, requests[n][0], generator), b, requests[n][1]) for (a, b), n in pairs]
        raw, truth = self._scores([*records, *joined])
        usual = USUAL_JOINED_CUTOFF if self.processor.joins_requests else USUAL_CUTOFF
        self.config.multi_intent_threshold = fit_multi_intent_threshold(raw[:, -1], truth, usual)

    def choose_oos_threshold(self, records: Sequence[Record], calibrates: bool = True) -> float:
        if not self.has_prototypes:
            raise UsageError('Only head="prototypes" has a threshold. The linear head learns out-of-scope as a class.')
        self._count_in_scope(records)
        config, (raw, truth) = self.config, self._scores(records)
        if config.multi_intent and (calibrates or self._earlier_threshold is None):
            self._choose_multi_intent_threshold(records)
        fit_oos_threshold(config, scores := raw[:, 0], raw[:, 1], truth)
        if calibrates and (is_single := truth.sum(1) < 2).any():
            config.score_temperature = fit_score_temperature(scores[is_single], truth[is_single], config.oos_threshold)
        return config.oos_threshold

    # Evaluation

    def decode_answers(self, records: Sequence[Record], batches: TaskBatches[Intents]) -> list[Answered[Intents]]:
        """The pass that gave the loss knows nothing of stored examples, or of look-alike requests."""
        is_partial = self.processor.examples or self.processor.joins_requests
        return self._answer(records) if is_partial else super().decode_answers(records, batches)

    def predictions(self, batches: TaskBatches[Intents], answered: Sequence[Answered[Intents]]) -> Predicted:
        if not self.processor.examples:
            return super().predictions(batches, answered)
        scores = torch.tensor(np.array([row.answer["raw"] for row in answered])[:, 0], dtype=torch.float32)
        return scores / (self.config.score_temperature or self.config.temperature), in_order(batches, "labels")
