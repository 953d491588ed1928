"""Dialogue state tracking."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import torch
from torch import Tensor, nn
from torch.nn.functional import layer_norm, normalize
from torch.nn.utils.rnn import pad_sequence
from transformers import initialization as init
from transformers.utils import ModelOutput, can_return_tuple

from ..configuration.ontology import NONE, Ontology, tidy_ontology, value_key
from ..configuration.tasks import TodBertDSTConfig
from ..errors import UsageError
from .backbones.turn_cache import TurnCache
from .heads.mentions import Mentions
from .heads.tracker import Row, TrackerHead
from .kernels.token_loss import IGNORE
from .losses.state import IMPOSSIBLE, carry, carry_losses, dst_loss, slot_value_scores
from .task import Answer, TodBertTaskModel

_AJAR = 0.02  # a gate below this writes nothing
_CHOICES = 4  # values that are kept for a slot, of those written at a turn and of those believed

Reading = dict[str, tuple[float, list[tuple[str, float]]]]


@dataclass
class TodBertDSTOutput(ModelOutput):
    """The paper's head gives `logits` [turns, slots, most values]. The tracker gives the other three.

    `gates` [turns, slots] is the probability that a slot is written. `choices` [turns, slots, 4] numbers the likeliest
    values to write, and after the most values of any slot it numbers spans. `probabilities` goes with it.
    """

    loss: Tensor | None = None
    logits: Tensor | None = None
    gates: Tensor | None = None
    choices: Tensor | None = None
    probabilities: Tensor | None = None


class CosineHead(nn.Module):
    """The paper's head: a projection G_j for each slot, and the fixed vectors F(v)."""

    value_vectors: Tensor  # [all values, hidden]

    def __init__(self, config: TodBertDSTConfig, sizes: list[int]) -> None:
        super().__init__()
        self.sizes, self.temperature, self.spread = sizes, config.temperature, config.initializer_range
        self.register_buffer("value_vectors", torch.zeros(sum(sizes), config.hidden_size))
        self.slot_weights = nn.Parameter(torch.empty(len(sizes), config.hidden_size, config.hidden_size))
        self.slot_biases = nn.Parameter(torch.empty(len(sizes), config.hidden_size))

    def reset(self) -> None:
        init.normal_(self.slot_weights, std=self.spread)
        init.zeros_(self.slot_biases)

    def forward(self, vectors: Tensor) -> Tensor:
        projected = torch.einsum("ai,soi->aso", vectors, self.slot_weights) + self.slot_biases
        return slot_value_scores(projected, self.value_vectors.split(self.sizes)).float() / self.temperature


class TodBertForDST(TodBertTaskModel):
    """Tracks each slot's value. Answers `{"state": {...}}`, without the slots that are unset."""

    config_class = TodBertDSTConfig
    auto_classes: ClassVar = {"AutoModel": "TodBertForDST"}
    head_fields = ("head", "ontology", "max_value_length")

    def __init__(self, config: TodBertDSTConfig) -> None:
        super().__init__(config)
        self.carries_state = config.head == "tracker"
        self._build_head()
        self.post_init()

    def _build_head(self) -> None:
        self.ontology = Ontology(self.config.ontology)
        self.head = (TrackerHead if self.carries_state else CosineHead)(self.config, self.ontology.sizes)
        self.__dict__.pop("mentions", None)

    @cached_property
    def mentions(self) -> Mentions:
        return Mentions(self.ontology, self.config.max_value_length)

    def _init_weights(self, module: nn.Module) -> None:
        super()._init_weights(module)
        if isinstance(module, TrackerHead | CosineHead):
            module.reset()

    def _start_new_head(self, tokenizer: Any, settings: dict[str, Any]) -> None:
        ontology, self.config.ontology = self.config.ontology, {}
        self._build_head()
        self.head.apply(self._init_weights)
        self.add_values(tokenizer, ontology, new_slots=True)

    @torch.no_grad()
    def add_values(self, tokenizer: Any, values: Mapping[str, Any], new_slots: bool = False) -> None:
        """Add values to slots, as in `{"hotel-name": ["Rose Inn"]}`. They can be answers at once.

        A slot that the model lacks would need training, and is refused unless `new_slots` is set.
        """
        old, before = self.head, self.ontology
        ontology = tidy_ontology(self.config.ontology, values)
        if ontology == self.config.ontology:
            return
        if not new_slots and (unknown := ontology.keys() - set(before.slots)):
            raise UsageError(
                f"The model has no slot {min(unknown)!r}, and a new slot needs training. Its slots: "
                f"{', '.join(before.slots)}."
            )
        self.config.ontology = ontology
        self._build_head()
        self.head.apply(self._init_weights).to(old.value_vectors).train(self.training)

        weights = self.head.state_dict()
        if self.carries_state:
            names = self._mean_word_vectors(tokenizer, [slot.replace("-", " ").replace("_", " ") for slot in ontology])
            weights["slot_vectors"].copy_(layer_norm(names, names.shape[1:]))
        kept = [self.ontology.slots.index(slot) for slot in before.slots]
        for name, tensor in old.state_dict().items():
            if name != "value_vectors":
                weights[name][kept if name.startswith("slot_") else ...] = tensor
        computed = dict(zip(before.slots, old.value_vectors.split(before.sizes), strict=True))
        vectors = self.head.value_vectors.split(self.ontology.sizes)
        for slot, texts, target in zip(self.ontology.slots, self.ontology.values, vectors, strict=True):
            known = computed.get(slot, target[:0])
            target.copy_(torch.cat([known, *self._value_vectors(tokenizer, texts[len(known) :])]))

    def _mean_word_vectors(self, tokenizer: Any, texts: Sequence[str]) -> Tensor:
        table = self.bert.get_input_embeddings().weight
        means = [table[ids or [tokenizer.unk_token_id]].mean(0) for ids in tokenizer.encode_texts(texts)]
        return torch.stack(means) - table.mean(0)

    def _value_vectors(self, tokenizer: Any, texts: Sequence[str], batch_size: int = 64) -> list[Tensor]:
        """F(v), in batches. The tracker takes word vectors, which training moves far less than it does the encoder."""
        batches = [texts[start : start + batch_size] for start in range(0, len(texts), batch_size)]
        if self.carries_state:
            return [normalize(self._mean_word_vectors(tokenizer, batch)) for batch in batches]
        encoded = (tokenizer.encode_dialogues(batch, self.config.window, "pt").to(self.device) for batch in batches)
        with self.without_dropout():
            return [self.bert.embed(**batch) for batch in encoded]

    @can_return_tuple
    def forward(
        self,
        input_ids: Tensor,
        attention_mask: Tensor | None = None,
        turn_mask: Tensor | None = None,
        labels: Tensor | None = None,
        previous_labels: Tensor | None = None,
        spans: Tensor | None = None,
        cache: TurnCache | None = None,
    ) -> TodBertDSTOutput:
        """Score the values of every slot. `inputs` builds the arguments from text.

        Args:
            labels: [turns, slots], the number of each slot's value in `model.ontology`, or -100.
            previous_labels: For the tracker, the same for the user turn before. By default every slot was unset.
            spans: For the tracker, [batch, length, max_value_length] from `Mentions`.
        """
        if not self.ontology.slots:
            raise UsageError("The model has no slots. Train it, or give its config an ontology.")
        if not self.carries_state:
            logits = self.head(self._encode(input_ids, attention_mask, turn_mask, cache))
            return TodBertDSTOutput(loss=None if labels is None else dst_loss(logits, labels), logits=logits)
        if spans is None:
            raise UsageError("The tracker reads the text's spans too. Call model.answer(tokenizer, dialogues).")

        states, layout = self._encode_tokens(input_ids, attention_mask, turn_mask, cache)
        lengths, ages = layout.packing.lengths, layout.ages()
        parts = zip(states.split(lengths), ages, layout.packing.pack(spans).split(lengths), strict=True)
        rows = [Row.of(*part, self.mentions.value_of) for part in parts]
        targets: Sequence[Tensor | None] = [None] * len(rows)
        if labels is not None:
            previous = torch.zeros_like(labels) if previous_labels is None else previous_labels
            targets = torch.stack([labels, previous]).split([len(each) for each in ages], 1)
        losses, gates, probabilities, choices = map(torch.cat, zip(*map(self._track, rows, targets), strict=True))
        loss = None if labels is None else losses.mean()
        return TodBertDSTOutput(loss=loss, gates=gates, choices=choices, probabilities=probabilities)

    def _track(self, row: Row, targets: Tensor | None) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """For each turn that one window answers: its loss, and the three outputs."""
        slots = self.head.read_slots(row)
        gates = self.head.gates(slots)
        opening = gates.detach().sigmoid()
        opening = opening * (opening >= _AJAR)
        # Q is worked out only where it can matter: for an open gate, and for a slot that is set or was.
        needed = torch.zeros_like(gates, dtype=torch.bool) if self.training and targets is not None else opening > 0
        if targets is not None:
            labels, previous = targets
            writable = (labels != IGNORE) & ((labels != 0) | (previous != 0))
            needed = needed | writable
        pairs = needed.nonzero(as_tuple=True)
        options = self.head.choices(row, slots, *pairs)

        losses = gates.new_zeros(len(gates))
        if targets is not None:
            true = options.gather(1, labels[pairs].clamp(min=0)[:, None])[:, 0].clamp(min=1e-30).log()
            written = torch.full_like(gates, IMPOSSIBLE).index_put(pairs, true).masked_fill(~writable, IMPOSSIBLE)
            losses = (carry_losses(gates, written, labels == previous) * (labels != IGNORE)).sum(1)
        best = options.detach().topk(_CHOICES)
        return losses, opening, *(part.new_zeros(*gates.shape, _CHOICES).index_put(pairs, part) for part in best)

    def inputs(self, windows: Sequence[Any]) -> dict[str, Tensor]:
        inputs = super().inputs(windows)
        if self.carries_state:
            inputs["spans"] = pad_sequence([self.mentions.window_spans(each) for each in windows], batch_first=True)
        return inputs

    def read(self, outputs: Any, windows: Sequence[Any], **_: Any) -> list[Reading]:
        """For each turn, the slots that are written, each with its gate and its likeliest values."""
        slots, values = self.ontology.slots, self.ontology.values
        if not self.carries_state:
            return [
                {slot: (1.0, [(each[index], 1.0)]) for slot, each, index in zip(slots, values, turn, strict=True)}
                for turn in outputs.logits.argmax(-1).tolist()
            ]
        sources, most = [window for window in windows for _ in window.answered], max(self.ontology.sizes)
        readings: list[Reading] = [{} for _ in sources]
        pairs = outputs.gates.nonzero(as_tuple=True)
        columns = (*pairs, outputs.gates[pairs], outputs.choices[pairs], outputs.probabilities[pairs])
        for turn, slot, gate, choices, probabilities in zip(*(each.tolist() for each in columns), strict=True):
            written = [
                (values[slot][choice] if choice < most else self._copied(sources[turn], choice - most, slot), share)
                for choice, share in zip(choices, probabilities, strict=True)
                if share
            ]
            readings[turn][slots[slot]] = (gate, written)
        return readings

    def _copied(self, window: Any, span: int, slot: int) -> str:
        text = self.mentions.text(window, span)
        index = self.ontology.indices[slot].get(value_key(text))
        return text if index is None else self.ontology.values[slot][index]

    def conclude(self, reading: Reading, memory: dict[str, Any]) -> Answer:
        """`memory` holds each slot's likeliest values, so the state outlives the window."""
        for slot, (gate, written) in reading.items():
            belief = memory.get(slot, {NONE: 1.0})
            spelt = {value_key(text): text for text in belief}  # two spellings of a copied value are one value
            merged: dict[str, float] = {}
            for text, probability in written:
                text = spelt.setdefault(value_key(text), text)
                merged[text] = merged.get(text, 0) + probability
            memory[slot] = dict(sorted(carry(belief, gate, merged).items(), key=lambda pair: -pair[1])[:_CHOICES])
        state = {slot: next(iter(memory[slot])) for slot in sorted(memory)}
        return {"state": {slot: value for slot, value in state.items() if value != NONE}}

    def no_answer(self) -> Answer:
        return {"state": {}}
