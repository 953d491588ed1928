"""From dialogues to pre-training batches."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from ...configuration.todbert import TodBertConfig
from ...corpora.records import EXAMPLE, reply_positions
from ...dialogue import Message, Record
from ...errors import DataError
from ...modeling_tod.kernels.token_loss import IGNORE
from ...tokenization.todbert import TodBertTokenizer
from ...tokenization.windows import Window, cut_windows
from .anchors import Anchors
from .examples import Batch, DialogueExamples, Dialogues, pad_tensors
from .masking import Masker


class NegativePool:
    """The distinct system turns of a corpus. Until `cluster` is called they form one cluster."""

    def __init__(self, responses: Iterable[str]) -> None:
        self.texts = list(dict.fromkeys(responses))
        self._index = {text: index for index, text in enumerate(self.texts)}
        self.clusters = np.zeros(len(self.texts), dtype=np.int64)

    def cluster(self, vectors: np.ndarray, count: int, seed: int) -> None:
        from sklearn.cluster import MiniBatchKMeans  # slow to import

        self.clusters = MiniBatchKMeans(min(count, len(vectors)), random_state=seed).fit_predict(vectors)

    def draw(
        self, response: str, count: int, generator: np.random.Generator, also_true: Iterable[str] = ()
    ) -> list[str]:
        """Draw up to `count` other turns from the response's cluster, or from the corpus if that is too small."""
        own = self._index[response]
        true = {own, *(self._index[text] for text in also_true)}
        candidates = np.flatnonzero(self.clusters == self.clusters[own])
        if len(candidates) <= count:
            candidates = np.arange(len(self.texts))
        drawn = generator.choice(candidates, min(count + len(true), len(candidates)), replace=False)
        return [self.texts[index] for index in drawn if index not in true][:count]


class Example(NamedTuple):
    context: Sequence[int] | np.ndarray
    labels: np.ndarray | None
    responses: list[list[int]]  # the true ones first; none without RCL
    turn_mask: list[int] | None = None  # under turn-causal attention, where the contexts end
    anchors: Sequence[list[int]] = ()

    @property
    def pairs(self) -> int:
        return sum(self.turn_mask or [1])


class PreTrainingExamples(DialogueExamples[Example]):
    """One example per usable dialogue, cut and masked anew each epoch.

    Under turn-causal attention it is one of the dialogue's windows, in which every answered turn gives a pair.
    """

    def __init__(
        self,
        dialogues: Dialogues,
        tokenizer: TodBertTokenizer,
        config: TodBertConfig,
        seed: int = 0,
        mlm_probability: float = 0.15,
        extra_negatives: int = 0,
        anchors: Anchors | None = None,
    ) -> None:
        super().__init__(dialogues, seed)
        self.tokenizer, self.window, self.with_responses = tokenizer, config.window, bool(config.rcl_weight)
        self.encoder, self.turn_causal, self.anchors = tokenizer.turn_encoder, config.turn_causal, anchors
        self.masker = Masker(tokenizer, mlm_probability) if config.mlm_weight else None
        self.extra_negatives = extra_negatives * self.with_responses
        self.index()
        if not self.usable:
            need = "an assistant turn that answers a user turn, as RCL needs" if self.with_responses else "any text"
            raise DataError(f"None of the {len(dialogues)} dialogues has {need}. A usable record: {EXAMPLE}")

    def index(self) -> None:
        super().index()
        self.negatives = None
        if self.extra_negatives and not self.is_sampled:
            self.negatives = NegativePool(self.replies())

    def is_usable(self, record: Record) -> bool:
        messages = record["messages"]
        return bool(reply_positions(messages)) if self.with_responses else any(m["content"].strip() for m in messages)

    def response_ids(self, text: str) -> list[int]:
        return self.tokenizer.dialogue_ids([{"role": "assistant", "content": text}], self.window)

    def replies(self) -> Iterator[str]:
        """Yield every assistant turn that answers a user turn."""
        for record in self.records():
            yield from (record["messages"][position]["content"] for position in reply_positions(record["messages"]))

    def draw(self, index: int, generator: np.random.Generator) -> Example:
        messages = self.record(index, generator)["messages"]
        responses, turn_mask = [], None
        if self.with_responses:
            cut = generator.choice(reply_positions(messages))
            responses = [messages[cut]["content"]]
        else:
            cut = self._end_of_window(messages, generator)
        if self.with_responses and self.turn_causal:
            window = next(each for each in self.windows(messages) if cut - 1 in each.answered)
            context, turn_mask = window.ids, window.turn_mask
            responses = [messages[turn + 1]["content"] for turn in window.answered]
        else:
            context = self.tokenizer.dialogue_ids(messages[:cut], self.window)
        if self.negatives:
            responses += self.negatives.draw(messages[cut]["content"], self.extra_negatives, generator, responses)
        elif self.extra_negatives:
            responses += self._random_replies(generator, responses)
        corrupted, labels = self.masker(context, generator) if self.masker else (context, None)
        anchors = self.anchors.draw(messages, generator) if self.anchors else ()
        return Example(corrupted, labels, [self.response_ids(text) for text in responses], turn_mask, anchors)

    def _random_replies(self, generator: np.random.Generator, true: list[str]) -> list[str]:
        """Draw extra negatives from a corpus that has not been read, and so has no pool."""
        records = (
            self.record(index, generator) for index in generator.integers(len(self), size=4 * self.extra_negatives)
        )
        texts = (each["messages"][generator.choice(reply_positions(each["messages"]))]["content"] for each in records)
        return list(islice((text for text in texts if text not in true), self.extra_negatives))

    def windows(self, messages: list[Message]) -> list[Window]:
        """Return the windows that hold a dialogue's contexts, each of which ends at a user turn that is answered."""
        if not (ends := [position - 1 for position in reply_positions(messages)]):
            return []
        turns = self.encoder.encode_turns(messages)
        return cut_windows(turns, ends, self.window, self.turn_causal, self.encoder.cls_token_id)

    def _end_of_window(self, messages: list[Message], generator: np.random.Generator) -> int:
        """Return where MLM alone stops reading: at the end, or at random in a dialogue longer than the window."""
        ends = np.cumsum([len(ids) + 1 for ids in self.tokenizer.encode_texts([m["content"] for m in messages])])
        fitting = max(int((ends + 2 <= self.window).sum()), 1)
        return int(generator.integers(fitting, len(messages) + 1))

    def collate(self, examples: list[Example]) -> Batch:
        batch, pad_id = {}, self.tokenizer.pad_token_id
        batch["input_ids"], batch["attention_mask"] = pad_tensors([each.context for each in examples], pad_id)
        if self.masker:
            batch["labels"] = pad_tensors([each.labels for each in examples if each.labels is not None], IGNORE)[0]
        if self.with_responses:
            rows = [row for each in examples for row in each.responses[: each.pairs]]
            rows += [row for each in examples for row in each.responses[each.pairs :]]
            if self.turn_causal:
                batch["turn_mask"] = pad_tensors([each.turn_mask or [] for each in examples], 0)[0]
            batch["response_input_ids"], batch["response_attention_mask"] = pad_tensors(rows, pad_id)
        if self.anchors:
            rows = [row for each in examples for row in each.anchors]
            batch["anchor_input_ids"], batch["anchor_attention_mask"] = pad_tensors(rows, pad_id)
        return batch
