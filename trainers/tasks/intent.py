"""Training for intent recognition."""

import logging
import random
import re
import string
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from typing import cast

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, normalize

from ...corpora.records import to_record
from ...dialogue import Record, in_words
from ...errors import DataError, UsageError
from ...evaluation.labels import choose_threshold, threshold_without_examples
from ...inference.processors.intent import has_no_words
from ...modeling_tod.backend import to_tensors, without_dropout
from ...modeling_tod.heads.labels import PrototypeHead, TodBertTaskOutput, gibberish_lead
from ...modeling_tod.kernels.token_loss import IGNORE
from ..data.examples import Batch, CheckedRecords, in_memory
from .base import Item, TrainingTask

logger = logging.getLogger(__name__)

_EXAMPLES_IN_A_PROTOTYPE = 16
_SHORT_EXAMPLES = 128
_MIN_TURNS_TO_RAISE_THRESHOLD = 100  # dev turns, to raise the threshold of a model that is trained further
_MIN_OUT_OF_SCOPE = 5  # with fewer in the dev data, the threshold is chosen without them


def name_as_words(label: str) -> str:
    """`freeze_account` and `FreezeAccount` give "freeze account". A code such as `17` or `I_02` gives nothing."""
    words = re.findall(r"[^\W\d_]+", in_words(label))
    return " ".join(words).lower() if any(len(word) > 1 for word in words) else ""


def _gibberish() -> list[str]:
    """Return empty texts, and a few words each of random letters, signs or digits."""
    draw = random.Random(0)
    alphabets = [""] * 8 + [string.ascii_lowercase] * 32 + [string.punctuation] * 12 + [string.digits] * 4
    return [
        keys and " ".join("".join(draw.choices(keys, k=draw.randint(1, 8))) for _ in range(draw.randint(1, 3)))
        for keys in alphabets
    ]


def _loss_of_mistakes(head: nn.Module, inputs: tuple[Batch, ...], outputs: TodBertTaskOutput) -> None:
    """Count only wrong answers in a linear head's loss. This is its hook for data that lacks some of its intents.

    The usual loss would go on raising the data's intents, until they were the answer to every text.
    """
    if "loss" in outputs and head.training:
        labels, logits = inputs[-1]["labels"], outputs["logits"]
        mistakes = labels.masked_fill(logits.argmax(1) == labels, IGNORE)
        outputs["loss"] = cross_entropy(logits, mistakes, reduction="sum") / (labels != IGNORE).sum().clamp(min=1)


class IntentTraining(TrainingTask[str]):
    """Prototypes start as the mean vector of their intent's examples, and their threshold is chosen at the end."""

    name = "intent"
    _absent: Sequence[str] = ()  # the intents that the model has learnt and the training data lacks
    _new: Sequence[str] = ()  # those that the data adds beside them

    @property
    def has_prototypes(self) -> bool:
        return self.config.head == "prototypes"

    @property
    def holds_encoder(self) -> bool:
        return bool(self._absent)

    def _examples(self, records: Iterable[Record]) -> Iterator[tuple[str, str]]:
        """Yield each labelled text with its intent."""
        for record in records:
            for turn, label in self.evaluator.find_targets(record).items():
                yield record["messages"][turn]["content"], label

    def learn_labels(self, records: Sequence[Record]) -> None:
        config, labels = self.config, {label for _, label in self._examples(records)}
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
        if not self.args.learn_from_label_names:
            return records
        labels = {label for _, label in self._examples(records)} - {self.config.oos_label}
        words = {label: name_as_words(label) for label in sorted(labels)}
        uses = Counter(words.values())  # `intent_1` and `intent_2` say nothing
        named = ({"role": "user", "content": text, "intent": label} for label, text in words.items() if uses[text] == 1)
        return CheckedRecords([*(to_record([each]) for each in named if each["content"]), *records])

    @torch.no_grad()
    def _embed_turns(self, records: Iterable[Record]) -> tuple[Tensor, Tensor]:
        """Return the vector and the label's number of each labelled turn."""
        predictor, size, rows, labels = self.predictor, self.args.eval_batch_size, [], list[str]()
        for record in records:
            targets = self.evaluator.find_targets(record)
            windows = self.windows(predictor, record["messages"], list(targets)) if targets else []
            rows += [row for window in windows for row in self.processor.rows(window)]
            labels += targets.values()
        batches = (to_tensors(self.processor.encode(rows[n : n + size], {})) for n in range(0, len(rows), size))
        with without_dropout(self.model):
            vectors = torch.cat([self.model.base_model.embed(**self.trainer.on_device(each)) for each in batches])
        return vectors.to(self.head.weight.dtype), self.trainer.on_device(self._numbers(labels))

    def _embed_texts(self, texts: Sequence[str]) -> Tensor:
        return self._embed_turns(to_record([{"role": "user", "content": text, "intent": "-"}]) for text in texts)[0]

    def _first_examples(self, records: Iterable[Record], labels: Iterable[str]) -> Iterator[Record]:
        wanted = Counter(dict.fromkeys(labels, _EXAMPLES_IN_A_PROTOTYPE))
        for record in records:
            own = self.evaluator.find_targets(record).values()
            if any(wanted[label] > 0 for label in own):
                wanted.subtract(own)
                yield record

    def init_head(self, records: Sequence[Record]) -> None:
        weight, config = self.head.weight.data, self.config
        if self.has_prototypes:
            blank = {label for label, row in zip(config.labels, weight, strict=True) if not row.any()}
            if examples := list(self._first_examples(records, blank - {config.oos_label})):
                vectors, numbers = self._embed_turns(examples)
                means = normalize(torch.zeros_like(weight).index_add(0, numbers, normalize(vectors)))
                weight += means * ~weight.any(1, keepdim=True)
        elif self._new:
            self._init_linear_rows(records)

    def _init_linear_rows(self, records: Sequence[Record]) -> None:
        """Make each new intent the answer near its examples, and only there.

        The data has no examples of the old intents to show where a new one ends, so their names stand in for them.
        """
        labels, weight, bias = self.processor.labels, self.head.weight.data, self.head.bias.data
        vectors, numbers = self._embed_turns(self._first_examples(records, self._new))
        old = [number for number, label in enumerate(labels) if label not in self._new]
        others = self._embed_texts([name_as_words(labels[number]) or labels[number] for number in old]).mean(0)
        for number in set(numbers.tolist()).difference(old):
            own = vectors[numbers == number]
            logits, direction = own @ weight[old].T + bias[old], own.mean(0) - others
            # The logit equals the old ones' mean halfway to the examples. At them it is well above the old ones' best.
            lead = (logits.amax(1) - logits.mean(1)).mean() + 1
            slope = 4 * lead * direction / direction.square().sum().clamp(min=1e-12)
            weight[number] = weight[old].mean(0) + slope
            bias[number] = bias[old].mean() - slope @ (others + direction / 2)

    def _numbers(self, labels: Iterable[str]) -> Tensor:
        numbers = {label: number for number, label in enumerate(self.processor.labels)}
        return torch.tensor([numbers.get(label, IGNORE) for label in labels])

    def encode_targets(self, items: Sequence[Item[str]], inputs: Batch) -> Batch:
        return {"labels": self._numbers(label for item in items for label in item.targets)}

    def count_terms(self, batch: Batch) -> int:
        return int((batch["labels"] != IGNORE).sum())

    @contextmanager
    def during_training(self) -> Iterator[None]:
        config, dev, last = self.config, self.dev_records(), self.trainer.splits.learnt_last
        self._dev_turns = self._count_in_scope(dev) if dev and self.has_prototypes else 0
        self._earlier_threshold, config.oos_threshold, margin = config.oos_threshold, None, config.oos_margin
        is_partial = self._absent and not self.has_prototypes
        try:
            with self.head.register_forward_hook(_loss_of_mistakes) if is_partial else nullcontext():
                yield
        except BaseException:
            config.oos_threshold = self._earlier_threshold
            raise
        finally:
            config.oos_margin = margin
        if self.has_prototypes and last:  # the last stage has moved the encoder
            self.processor.learn_signs(self._examples([*self.trainer.splits.train, *last]))
            self._learn_gibberish()

    def choose_thresholds(self) -> None:
        """Choose the threshold. An earlier, lower one stays, unless the dev data is large and has every intent."""
        if not self.has_prototypes:
            return
        config, dev, earlier = self.config, self.dev_records(), self._earlier_threshold
        self._learn_gibberish()
        if not dev:
            logger.warning("With no dev data, the out-of-scope threshold is chosen on the training data.")
        chosen = self.choose_oos_threshold(dev or in_memory(self.trainer.splits.train))
        if (
            earlier is not None
            and earlier < chosen
            and (self._dev_turns < _MIN_TURNS_TO_RAISE_THRESHOLD or self._absent)
        ):
            config.oos_threshold = earlier
            logger.info("Kept the earlier threshold, %.3f, which refuses less.", earlier)
        if self.trainer.splits.learnt_last:  # the last stage must bring out-of-scope examples below the real threshold
            config.oos_margin = min(config.oos_margin, config.oos_threshold)

    def _learn_gibberish(self) -> None:
        """Set its vector, and a margin that lets the shortest examples pass: "hi" lies near gibberish too."""
        if not (config := self.config).refuse_gibberish:
            return
        prototype = normalize(normalize(self._embed_texts(_gibberish())).mean(0), dim=0)
        self.head.weight.data[config.label2id[config.oos_label]] = prototype
        examples = self._examples([*in_memory(self.trainer.splits.train), *self.dev_records()])
        texts = sorted({text for text, label in examples if label != config.oos_label and not has_no_words(text)})
        if shortest := sorted(texts, key=len)[:_SHORT_EXAMPLES]:
            lead = (
                gibberish_lead(cast(PrototypeHead, self.head).cosines(self._embed_texts(shortest)), config).max().item()
            )
            config.gibberish_margin = max(config.gibberish_margin, lead + 0.01)

    def _count_in_scope(self, records: Sequence[Record]) -> int:
        known = set(self.processor.labels) - {self.config.oos_label}
        if not (count := sum(label in known for _, label in self._examples(records))):
            raise DataError("Choosing a threshold needs dev data with some of the intents that the model knows.")
        return count

    def choose_oos_threshold(self, records: Sequence[Record]) -> float:
        if not self.has_prototypes:
            raise UsageError('Only head="prototypes" has a threshold. The linear head learns out-of-scope as a class.')
        self._count_in_scope(records)
        config, (vectors, numbers) = self.config, self._embed_turns(records)
        numbers = numbers.cpu()
        oos, cosines = config.label2id[config.oos_label], cast(PrototypeHead, self.head).cosines(vectors).detach().cpu()
        cosines[:, oos] = -1
        inside, (best, predicted) = (numbers != oos) & (numbers != IGNORE), cosines.max(1)
        scores, outside = best[inside].numpy(), best[numbers == oos].numpy()
        is_right = (predicted == numbers)[inside].numpy()
        if len(outside) >= _MIN_OUT_OF_SCOPE:
            threshold = choose_threshold(scores, is_right, outside)
        elif len(config.labels) == 2:  # one intent has no near misses, and was trained against out-of-scope turns
            threshold = config.oos_margin
        else:
            near_misses = cosines[inside].scatter(1, numbers[inside, None], -1).amax(1)
            threshold = threshold_without_examples(scores[is_right], near_misses.numpy())
        config.oos_threshold = min(max(threshold, -1.0), 1.0)
        logger.info(
            "Out-of-scope threshold: %.3f. On dev data it refuses %d of %d right answers, and catches %d of %d "
            "out-of-scope turns.",
            config.oos_threshold,
            *(count for each in (scores[is_right], outside) for count in ((each < threshold).sum(), len(each))),
        )
        return config.oos_threshold
