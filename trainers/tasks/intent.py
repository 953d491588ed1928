"""Training for intent recognition."""

import logging
import random
import re
import string
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, normalize
from transformers import PreTrainedConfig

from ...corpora.records import to_record
from ...dialogue import Json, Record
from ...errors import DataError, UsageError
from ...evaluation.labels import choose_threshold, intent_metrics, threshold_without_examples
from ...modeling_tod.heads.labels import gibberish_lead
from ...modeling_tod.intent import says_nothing
from ...modeling_tod.kernels.token_loss import IGNORE
from ..data.examples import Batch, CheckedRecords, Dialogues, checked_records
from ..data.loaders import Evaluated
from ..data.task_examples import Item, TaskExamples
from ..lora import plain_model
from .task import TaskTrainer

logger = logging.getLogger(__name__)

_EXAMPLES_IN_A_PROTOTYPE = 16
_SHORT_EXAMPLES = 128
_FEWEST_TO_CHOOSE_AGAIN = 100  # dev turns, to raise the threshold of a model that is trained further
_FEWEST_OUT_OF_SCOPE = 5  # with fewer in the dev data, the threshold is chosen without them


def name_as_words(label: str) -> str:
    """`freeze_account` and `FreezeAccount` give "freeze account". A code such as `17` or `I_02` gives nothing."""
    words = re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", label))
    return " ".join(words).lower() if any(len(word) > 1 for word in words) else ""


def _gibberish() -> list[str]:
    """Empty texts, and a few words each of random letters, signs or digits."""
    draw = random.Random(0)
    alphabets = [""] * 8 + [string.ascii_lowercase] * 32 + [string.punctuation] * 12 + [string.digits] * 4
    return [
        keys and " ".join("".join(draw.choices(keys, k=draw.randint(1, 8))) for _ in range(draw.randint(1, 3)))
        for keys in alphabets
    ]


def _loss_of_mistakes(
    head: nn.Module, inputs: tuple[Tensor, ...], outputs: tuple[Tensor | None, Tensor]
) -> tuple[Tensor | None, Tensor]:
    """A linear head's hook, for data that lacks some of its intents: a turn that it answers rightly teaches nothing.

    The usual loss would go on raising the data's intents, until they were the answer to every text.
    """
    labels, (loss, logits) = inputs[-1], outputs
    if loss is None or not head.training:
        return outputs
    mistakes = labels.masked_fill(logits.argmax(1) == labels, IGNORE)
    return cross_entropy(logits, mistakes, reduction="sum") / (labels != IGNORE).sum().clamp(min=1), logits


class TodBertIntentTrainer(TaskTrainer[str]):
    """Trains `TodBertForIntentRecognition`, and reports accuracy and out-of-scope recall.

    Prototypes start as the mean vector of their intent's examples, and their threshold is chosen when training ends.
    """

    model_type = "todbert_intent"
    needs = 'an "intent" on a user turn'
    example = '{"messages": [{"role": "user", "content": "A taxi, please.", "intent": "book_taxi"}]}'
    dev_size = 5000  # utterances are short, and a threshold needs many
    _absent: Sequence[str] = ()  # the intents that the model has learnt and the training data lacks
    _new: Sequence[str] = ()  # those that the data adds beside them

    @staticmethod
    def targets_of(record: Record, config: PreTrainedConfig) -> dict[int, str]:
        messages = enumerate(record["messages"])
        return {index: each["intent"] for index, each in messages if each["role"] == "user" and each.get("intent")}

    @staticmethod
    def label_names(target: str) -> Iterable[str]:
        return [target]

    @property
    def _has_prototypes(self) -> bool:
        return self.model.config.head == "prototypes"

    @property
    def holds_encoder(self) -> bool:
        return bool(self._absent)

    def _learnt_intents(self) -> set[str]:
        """Return the model's intents that have been trained. A new head's prototypes or biases are still zero."""
        head, labels = self.model.head, self.model.config.labels or []
        rows = head.weight if self._has_prototypes else head.bias
        return {label for label, row in zip(labels, rows, strict=False) if row.any()}

    def learn_labels(self, dialogues: CheckedRecords) -> CheckedRecords:
        config = self.model.config
        labels = {label for record in dialogues for label in self.targets_of(record, config).values()}
        if len(known := labels | set(config.labels or [])) < 2:
            raise DataError(f"The data has one intent, {known.pop()!r}. Add a second, or out-of-scope turns.")
        learnt = self._learnt_intents()
        self._absent = sorted(learnt - labels - {config.oos_label} if self._has_prototypes else learnt - labels)
        self._new = [*self._new, *sorted(labels - learnt)] if self._absent else []
        self.model.add_labels(labels | {config.oos_label} if self._has_prototypes else labels)
        if not self.args.learn_from_label_names:
            return dialogues
        words = {label: name_as_words(label) for label in sorted(labels - {config.oos_label})}
        uses = Counter(words.values())  # `intent_1` and `intent_2` say nothing
        named = ({"role": "user", "content": text, "intent": label} for label, text in words.items() if uses[text] == 1)
        return CheckedRecords([*(to_record([each]) for each in named if each["content"]), *dialogues])

    def _vectors(self, items: Sequence[Item[str]]) -> tuple[Tensor, Tensor]:
        """The vector and the label's number of each turn that the items answer."""
        model, size, parts = plain_model(self.model), self.args.eval_batch_size, []
        with torch.no_grad(), model.without_dropout():
            for start in range(0, len(items), size):
                inputs = model.inputs([item.window for item in items[start : start + size]])
                parts.append(model.base_model.embed(**self.on_device(inputs)))
        return torch.cat(parts), self.on_device(self._numbers(items))

    def fit_model(self, examples: TaskExamples[str]) -> None:
        super().fit_model(examples)
        if self._has_prototypes:
            self._start_prototypes(examples)
        elif self._new:
            self._start_linear_rows(examples)
        self._new = ()

    @staticmethod
    def _first_examples(examples: TaskExamples[str], labels: Iterable[str]) -> Iterator[Item[str]]:
        wanted = Counter(dict.fromkeys(labels, _EXAMPLES_IN_A_PROTOTYPE))
        lacking = set(wanted)
        for index, (_, targets) in enumerate(examples.places):
            if not lacking.isdisjoint(targets.values()):
                wanted.subtract(targets.values())
                lacking -= {label for label in targets.values() if wanted[label] <= 0}
                yield examples[0, index]

    def _start_prototypes(self, examples: TaskExamples[str]) -> None:
        weight, config = self.model.head.weight.data, self.model.config
        blank = {label for label, row in zip(config.labels, weight, strict=True) if not row.any()}
        if items := list(self._first_examples(examples, blank - {config.oos_label})):
            vectors, numbers = self._vectors(items)
            means = normalize(torch.zeros_like(weight).index_add(0, numbers, normalize(vectors).to(weight.dtype)))
            weight += means * ~weight.any(1, keepdim=True)

    def _start_linear_rows(self, examples: TaskExamples[str]) -> None:
        """Make each new intent the answer near its examples, and only there.

        The data has no examples of the old intents to show where a new one ends, so their names stand in for them.
        """
        model, weight, bias = self.model, self.model.head.weight.data, self.model.head.bias.data
        vectors, numbers = self._vectors(list(self._first_examples(examples, self._new)))
        old = [number for number, label in enumerate(model.labels) if label not in self._new]
        names = [name_as_words(model.labels[number]) or model.labels[number] for number in old]
        others = torch.cat(model.embed_texts(self.processing_class, names)).mean(0)
        for number in {*range(len(model.labels))}.difference(old).intersection(numbers.tolist()):
            own = vectors[numbers == number].to(weight.dtype)
            logits, direction = own @ weight[old].T + bias[old], own.mean(0) - others
            # The logit equals the old ones' mean halfway to the examples. At them it is well above the old ones' best.
            lead = (logits.amax(1) - logits.mean(1)).mean() + 1
            slope = 4 * lead * direction / direction.square().sum().clamp(min=1e-12)
            weight[number] = weight[old].mean(0) + slope
            bias[number] = bias[old].mean() - slope @ (others + direction / 2)

    def _numbers(self, items: Sequence[Item[str]]) -> Tensor:
        numbers = {label: number for number, label in enumerate(self.model.labels)}
        return torch.tensor([numbers.get(label, IGNORE) for item in items for label in item.targets])

    def encode_targets(self, items: Sequence[Item[str]], inputs: Batch, training: bool) -> Batch:
        return {"labels": self._numbers(items)}

    def count_terms(self, batch: Batch) -> dict[str, int]:
        return {"loss": int((batch["labels"] != IGNORE).sum())}

    def score(self, evaluated: Evaluated[Item[str]]) -> dict[str, float]:
        gold, answers = zip(*self.targets_and_answers(evaluated), strict=True)
        unknown = self.report_unknown(
            (label for label in gold if label not in self.model.config.label2id),
            "count as errors (if one means out of scope, train with --oos_label NAME)",
        )
        metrics = intent_metrics(gold, [answer["intent"] for answer in answers], self.model.config.oos_label)
        return metrics | {"unknown_labels": unknown}

    @contextmanager
    def during_training(self, resuming: bool) -> Iterator[Mapping[str, Json]]:
        if not self._has_prototypes:
            hook = self.model.head.register_forward_hook(_loss_of_mistakes) if self._absent else nullcontext()
            with hook, super().during_training(resuming) as settings:
                yield settings
            return
        config, dev = self.model.config, self.dev_dialogues()
        self._dev_turns = 0 if dev is None else self._count_in_scope(dev)
        self._earlier_threshold, config.oos_threshold, margin = config.oos_threshold, None, config.oos_margin
        try:
            with super().during_training(resuming) as settings:
                yield settings
        except BaseException:
            config.oos_threshold = self._earlier_threshold
            raise
        finally:
            config.oos_margin = margin
        if config.refuse_gibberish and self.splits.learnt_last:  # the last stage has moved the encoder
            self._learn_gibberish([self.known_dialogues, dev or []])

    def choose_thresholds(self) -> None:
        """A model that is trained further keeps a lower threshold, unless the dev data can speak for all intents."""
        if not self._has_prototypes:
            return
        config, dev, earlier = self.model.config, self.dev_dialogues(), self._earlier_threshold
        if config.refuse_gibberish:
            self._learn_gibberish([self.known_dialogues, dev or []])
        if dev is None:
            logger.warning("With no dev data, the out-of-scope threshold is chosen on the training data.")
        chosen = self.choose_oos_threshold(self.known_dialogues if dev is None else dev)
        if earlier is not None and earlier < chosen and (self._dev_turns < _FEWEST_TO_CHOOSE_AGAIN or self._absent):
            config.oos_threshold = earlier
            logger.info("Kept the earlier threshold, %.3f, which refuses less.", earlier)
        if self.splits.learnt_last:  # the last stage must bring out-of-scope examples below the real threshold
            config.oos_margin = min(config.oos_margin, config.oos_threshold)

    def _learn_gibberish(self, splits: Iterable[Dialogues]) -> None:
        """Set its vector, and a margin that lets the shortest examples pass: "hi" lies near gibberish too."""
        model, config = plain_model(self.model), self.model.config
        model.head.weight.data[config.label2id[config.oos_label]] = model.prototype(self.processing_class, _gibberish())
        texts = {
            record["messages"][turn]["content"]
            for dialogues in splits
            for record in checked_records(dialogues)
            for turn, label in self.targets_of(record, config).items()
            if label != config.oos_label
        }
        shortest = sorted(sorted(text for text in texts if not says_nothing(text)), key=len)[:_SHORT_EXAMPLES]
        if shortest:
            cosines = model.head.cosines(model.unit_vectors(self.processing_class, shortest))
            config.gibberish_margin = max(config.gibberish_margin, gibberish_lead(cosines, config).max().item() + 0.01)

    def _count_in_scope(self, dialogues: Dialogues) -> int:
        config, known = self.model.config, set(self.model.labels) - {self.model.config.oos_label}
        labels = (label for record in checked_records(dialogues) for label in self.targets_of(record, config).values())
        if not (count := sum(label in known for label in labels)):
            raise DataError("Choosing a threshold needs dev data with some of the intents that the model knows.")
        return count

    def choose_oos_threshold(self, dialogues: Dialogues) -> float:
        """Set `config.oos_threshold` to weigh in-scope accuracy and out-of-scope recall alike on these dialogues.

        Where they have next to no out-of-scope turns, it is set to refuse at most 1% of the right answers.
        """
        if not self._has_prototypes:
            raise UsageError('Only head="prototypes" has a threshold. The linear head learns out-of-scope as a class.')
        self._count_in_scope(dialogues)
        config, examples = self.model.config, self.build_examples(dialogues, False)
        vectors, numbers = self._vectors([examples[0, index] for index in range(len(examples))])
        oos = config.label2id[config.oos_label]
        cosines = self.model.head.cosines(vectors).detach().cpu()
        cosines[:, oos] = -1
        numbers = numbers.cpu()
        inside, (best, named) = (numbers != oos) & (numbers != IGNORE), cosines.max(1)
        scores, is_right, outside = (
            each.numpy() for each in (best[inside], (named == numbers)[inside], best[numbers == oos])
        )
        if len(outside) >= _FEWEST_OUT_OF_SCOPE:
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
