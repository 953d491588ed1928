"""Dialogue state tracking."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar, cast

import torch
from torch import Tensor, nn
from torch.nn.functional import layer_norm, normalize, pad
from torch.nn.utils.rnn import pad_sequence
from transformers.utils import ModelOutput, can_return_tuple

from ..configuration.ontology import NONE, Ontology, tidy_ontology, value_key
from ..configuration.tasks import TodBertDSTConfig
from ..dialogue import Json
from ..errors import UsageError
from ..tokenization.todbert import TodBertTokenizer
from ..tokenization.windows import Window
from .answers import Answer, Memory, Reading
from .backbones.checkpoints import Settings
from .backbones.turn_cache import TurnCache
from .heads.mentions import Mentions
from .heads.slot_cosines import CosineHead
from .heads.tracker import CHOICES, TrackerHead, writable
from .layout import Layout, plan
from .losses.state import carry
from .task import TodBertTaskModel
from .todbert import Batch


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


class TodBertForDST(TodBertTaskModel):
    """Tracks each slot's value. Answers `{"state": {...}}`, without the slots that are unset."""

    config_class = TodBertDSTConfig
    auto_classes: ClassVar = {"AutoModel": "TodBertForDST"}
    head_fields = ("head", "ontology", "max_value_length")
    head: CosineHead | TrackerHead

    def __init__(self, config: TodBertDSTConfig) -> None:
        super().__init__(config)
        self.carries_state = config.head == "tracker"
        self._build_head()
        self.post_init()

    def _build_head(self) -> None:
        self.ontology = Ontology(self.config.ontology)
        self.head = (TrackerHead if self.carries_state else CosineHead)(self.config, self.ontology)

    @property
    def mentions(self) -> Mentions:
        return cast(TrackerHead, self.head).mentions

    def _init_weights(self, module: nn.Module) -> None:
        super()._init_weights(module)
        if isinstance(module, TrackerHead | CosineHead):
            module.reset()

    def _start_new_head(self, tokenizer: TodBertTokenizer, settings: Settings) -> None:
        ontology, self.config.ontology = self.config.ontology, {}
        self._build_head()
        self.head.apply(self._init_weights)
        self.add_values(tokenizer, ontology, new_slots=True)

    @torch.no_grad()
    def add_values(self, tokenizer: TodBertTokenizer, values: Mapping[str, Json], new_slots: bool = False) -> None:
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

    def _mean_word_vectors(self, tokenizer: TodBertTokenizer, texts: Sequence[str]) -> Tensor:
        table = self.bert.get_input_embeddings().weight
        means = [table[ids or [tokenizer.unk_token_id]].mean(0) for ids in tokenizer.encode_texts(texts)]
        # Word vectors can be narrower than the states, as in ELECTRA and ALBERT.
        return pad(torch.stack(means) - table.mean(0), (0, self.config.hidden_size - table.shape[1]))

    def _value_vectors(self, tokenizer: TodBertTokenizer, texts: Sequence[str], batch_size: int = 64) -> list[Tensor]:
        """F(v), in batches. The tracker takes word vectors, which training moves far less than it does the encoder."""
        batches = [texts[start : start + batch_size] for start in range(0, len(texts), batch_size)]
        if self.carries_state:
            return [normalize(self._mean_word_vectors(tokenizer, batch)) for batch in batches]
        encoded = (self.placed(tokenizer.encode_dialogues(batch, self.config.window, "pt")) for batch in batches)
        with self.without_dropout():
            return [self.bert.embed(**batch) for batch in encoded]

    def layout_of(self, batch: Batch, as_padded: bool = False) -> Layout:
        if not self.carries_state:
            return super().layout_of(batch, as_padded)
        layout = plan(self.config, batch["input_ids"], batch.get("attention_mask"), batch.get("turn_mask"))
        if (labels := batch.get("labels")) is not None:
            layout["written"] = writable(labels, batch.get("previous_labels", 0 * labels)).nonzero().T.contiguous()
        return layout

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
        layout: Layout | None = None,
    ) -> TodBertDSTOutput:
        """Score the values of every slot. `inputs` builds the arguments from text.

        Args:
            labels: [turns, slots], the number of each slot's value in `model.ontology`, or -100.
            previous_labels: For the tracker, the same for the user turn before. By default every slot was unset.
            spans: For the tracker, [batch, length, max_value_length] from `Mentions`.
        """
        if not self.ontology.slots:
            raise UsageError("The model has no slots. Train it, or give its config an ontology.")
        if self.carries_state and spans is None:
            raise UsageError("The tracker reads the text's spans too. Call model.answer(tokenizer, dialogues).")
        masks = {"attention_mask": attention_mask, "turn_mask": turn_mask}
        states, layout = self.token_states(
            input_ids, layout, cache, labels=labels, previous_labels=previous_labels, **masks
        )
        if not self.carries_state:
            loss, logits = self.head(states, layout, labels)
            return TodBertDSTOutput(loss=loss, logits=logits)
        targets = (
            None
            if labels is None
            else torch.stack([labels, 0 * labels if previous_labels is None else previous_labels])
        )
        losses, gates, probabilities, choices = self.head(states, layout, spans, targets)
        loss = None if labels is None else losses.mean()
        return TodBertDSTOutput(loss=loss, gates=gates, choices=choices, probabilities=probabilities)

    def inputs(self, windows: Sequence[Window]) -> dict[str, Tensor]:
        inputs = super().inputs(windows)
        if self.carries_state:
            inputs["spans"] = pad_sequence([self.mentions.window_spans(each) for each in windows], batch_first=True)
        return inputs

    def read(self, outputs: TodBertDSTOutput, windows: Sequence[Window], **_: object) -> list[Reading]:
        """For each turn, the slots that are written, each with its gate and its likeliest values."""
        slots, values = self.ontology.slots, self.ontology.values
        if not self.carries_state:
            return [
                {
                    "written": {
                        slot: (1.0, [(each[best], 1.0)]) for slot, each, best in zip(slots, values, turn, strict=True)
                    }
                }
                for turn in outputs["logits"].argmax(-1).tolist()
            ]
        sources, most = [window for window in windows for _ in window.answered], max(self.ontology.sizes)
        readings: list[Reading] = [{"written": {}} for _ in sources]
        pairs = outputs["gates"].nonzero(as_tuple=True)
        columns = (*pairs, *(outputs[name][pairs] for name in ("gates", "choices", "probabilities")))
        for turn, slot, gate, choices, probabilities in zip(*(each.tolist() for each in columns), strict=True):
            written = [
                (values[slot][choice] if choice < most else self._copied(sources[turn], choice - most, slot), share)
                for choice, share in zip(choices, probabilities, strict=True)
                if share
            ]
            readings[turn]["written"][slots[slot]] = (gate, written)
        return readings

    def _copied(self, window: Window, span: int, slot: int) -> str:
        text = self.mentions.text(window, span)
        index = self.ontology.indices[slot].get(value_key(text))
        return text if index is None else self.ontology.values[slot][index]

    def conclude(self, reading: Reading, memory: Memory) -> Answer:
        """`memory` holds each slot's likeliest values, so the state outlives the window."""
        for slot, (gate, written) in reading["written"].items():
            belief = memory.get(slot, {NONE: 1.0})
            spelt = {value_key(text): text for text in belief}  # two spellings of a copied value are one value
            merged: dict[str, float] = {}
            for text, probability in written:
                text = spelt.setdefault(value_key(text), text)
                merged[text] = merged.get(text, 0) + probability
            memory[slot] = dict(sorted(carry(belief, gate, merged).items(), key=lambda pair: -pair[1])[:CHOICES])
        state = {slot: next(iter(memory[slot])) for slot in sorted(memory)}
        return {"state": {slot: value for slot, value in state.items() if value != NONE}}

    def no_answer(self) -> Answer:
        return {"state": {}}
