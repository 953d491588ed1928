"""Dialogue state tracking."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar, NamedTuple, Self, cast

import torch
from torch import Tensor, nn
from torch.nn.functional import layer_norm, normalize, pad
from torch.nn.utils.rnn import pad_sequence
from transformers.utils import ModelOutput, can_return_tuple

from ..configuration.checks import FORMAT_VERSION
from ..configuration.ontology import NONE, Ontology, tidy_ontology, value_key
from ..configuration.schema import tidy_schema
from ..configuration.tasks import TodBertDSTConfig
from ..dialogue import Dialogue, Json, in_words, messages_of, services_of
from ..errors import UsageError
from ..tokenization.todbert import TodBertTokenizer
from ..tokenization.windows import Turn, Window
from .answers import Answer, Memory, Reading, Written
from .backbones.checkpoints import Options, Settings
from .backbones.encoder import Inputs
from .backbones.turn_cache import TurnCache
from .beliefs import state_after
from .heads.attention_tracker import AttentionTrackerHead
from .heads.carrying import writable
from .heads.mentions import Mentions
from .heads.schema import SchemaHead, SchemaInputs
from .heads.slot_cosines import CosineHead
from .heads.span_scorer import SpanScorer
from .heads.tracker import OntologyHead, TrackerHead
from .layout import Layout, plan, pool
from .schema_guide import SchemaGuide
from .task import TodBertTaskModel
from .todbert import Batch, TodBertModel

logger = logging.getLogger(__name__)

_KEPT_SCHEMAS = 16


@dataclass
class TodBertDSTOutput(ModelOutput):
    """The paper's head gives `logits` [turns, slots, most values]. A tracker gives the others.

    `gates` [turns, slots] is the probability that a slot is written. `choices` [turns, slots, 4] numbers the likeliest
    values to write, and after the most values of any slot it numbers spans. `probabilities` goes with it, and `sources`
    numbers the span that each was read from, or is 0.
    """

    loss: Tensor | None = None
    logits: Tensor | None = None
    gates: Tensor | None = None
    choices: Tensor | None = None
    probabilities: Tensor | None = None
    sources: Tensor | None = None


class EncodedSchema(NamedTuple):
    guide: SchemaGuide
    inputs: SchemaInputs  # on the model's device, with their vectors


class TodBertForDST(TodBertTaskModel):
    """Tracks each slot's value. Answers `{"state": {...}}`, without the slots that are unset.

    `answer` takes `details=True`, which adds `"slots"`, and with the schema head a `schema` to track.
    """

    config_class = TodBertDSTConfig
    auto_classes: ClassVar = {"AutoModel": "TodBertForDST"}
    head: CosineHead | OntologyHead | SchemaHead

    def __init__(self, config: TodBertDSTConfig, encoder: TodBertModel | None = None) -> None:
        super().__init__(config, encoder)
        self.carries_state, self.reads_schemas = config.head != "cosine", config.head == "schema"
        self.head_fields = ("head", "max_value_length", *["ontology"] * (not self.reads_schemas))
        self._encoded: dict[str, EncodedSchema] = {}
        self.register_load_state_dict_post_hook(TodBertForDST._forget_schemas)
        self._build_head()
        self.post_init()

    def _build_head(self) -> None:
        self.splits_words |= self.config.scores_spans
        if self.reads_schemas:
            self.head = SchemaHead(self.config)
            self.set_schema(self.config.schema or {})
        else:
            self.ontology = Ontology(self.config.ontology)
            tracker = AttentionTrackerHead if self.config.scorer == "attention" else TrackerHead
            self.head = (tracker if self.carries_state else CosineHead)(self.config, self.ontology)

    @property
    def mentions(self) -> Mentions:
        return self.guide.mentions if self.reads_schemas else cast(OntologyHead, self.head).mentions

    def _init_weights(self, module: nn.Module) -> None:
        super()._init_weights(module)
        if isinstance(module, OntologyHead | CosineHead | SchemaHead | SpanScorer):
            module.reset()

    def _start_head(self, name: str, settings: Settings, tokenizer: TodBertTokenizer, hub: Options) -> None:
        config, (own, other) = self.config, ("schema", "ontology")[:: 1 if self.reads_schemas else -1]
        if getattr(config, other) and getattr(config, other) != settings.get(other):
            raise UsageError(
                f'head="{config.head}" takes its slots as {own}, not as {other}. Only head="schema" reads a schema.'
            )
        setattr(config, other, None)
        is_kept = all(settings.get(each) == getattr(config, each) for each in self.head_fields)
        if is_kept and config.head == "tracker" and (scorer := settings.get("scorer", "attention")) != config.scorer:
            logger.warning('%s keeps its head, with scorer="%s". Start from its backbone for another.', name, scorer)
            config.scorer, self.splits_words = scorer, False
            self._build_head()
            self.head.apply(self._init_weights)
        config.format_version = FORMAT_VERSION
        config.check()
        super()._start_head(name, settings, tokenizer, hub)

    def _start_new_head(self, tokenizer: TodBertTokenizer, settings: Settings) -> None:
        ontology, self.config.ontology = self.config.ontology, {}
        self._build_head()
        self.head.apply(self._init_weights)
        self.add_values(tokenizer, ontology, new_slots=True)

    def set_schema(self, schema: object) -> None:
        """Make these the slots that the schema head tracks when a call names none. They are saved with the model."""
        self._need_schema_head()
        self.guide = SchemaGuide(tidy_schema(schema), self.config)
        self.config.schema, self.ontology = self.guide.schema or None, self.guide.ontology
        self._forget_schemas()

    def _need_schema_head(self) -> None:
        if not self.reads_schemas:
            raise UsageError(
                f'This model has head="{self.config.head}", which knows only the slots that it was trained on. '
                "`todkit train dst --head schema` makes one that reads a schema."
            )

    @torch.no_grad()
    def add_values(self, tokenizer: TodBertTokenizer, values: Mapping[str, Json], new_slots: bool = False) -> None:
        """Add values to slots, as in `{"hotel-name": ["Rose Inn"]}`. They can be answers at once.

        A slot that the model lacks is refused unless `new_slots` is set. All but the schema head must be trained on it.
        """
        old, before = self.head, self.ontology
        if not new_slots and (unknown := tidy_ontology(values).keys() - set(before.slots)):
            remedy = "belongs in its schema" if self.reads_schemas else "needs training"
            raise UsageError(
                f"The model has no slot {min(unknown)!r}, and a new slot {remedy}. Its slots: "
                f"{', '.join(before.slots[:40])}{', ...' * (len(before.slots) > 40)}."
            )
        if isinstance(old, SchemaHead):
            self.set_schema(self.guide.with_values(tidy_ontology(values)))
            return
        ontology = tidy_ontology(self.config.ontology, values)
        if ontology == self.config.ontology:
            return
        self._text_vectors(tokenizer, [NONE])  # an encoder that cannot give these must refuse before anything changes
        self.config.ontology = ontology
        self._build_head()
        self.head.apply(self._init_weights).to(old.value_vectors).train(self.training)

        weights = self.head.state_dict()
        if self.carries_state:
            names = torch.cat(self._text_vectors(tokenizer, [in_words(slot) for slot in ontology]))
            weights["slot_vectors"].copy_(layer_norm(names, names.shape[1:]))
        kept = [self.ontology.slots.index(slot) for slot in before.slots]
        for name, tensor in old.state_dict().items():
            if name != "value_vectors":
                weights[name][kept if name.startswith("slot_") else ...] = tensor
        computed = dict(zip(before.slots, old.value_vectors.split(before.sizes), strict=True))
        vectors = weights["value_vectors"].split(self.ontology.sizes)
        for slot, texts, target in zip(self.ontology.slots, self.ontology.values, vectors, strict=True):
            known = computed.get(slot, target[:0])
            new = self._text_vectors(tokenizer, texts[len(known) :])
            target.copy_(torch.cat([known, *(map(normalize, new) if self.carries_state else new)]))

    def _text_vectors(self, tokenizer: TodBertTokenizer, texts: Sequence[str]) -> list[Tensor]:
        """F(v), in batches."""
        if self.carries_state and self.config.scorer == "attention":
            return [self._mean_word_vectors(tokenizer, texts)] if texts else []
        return self.embed_texts(tokenizer, texts)

    def _mean_word_vectors(self, tokenizer: TodBertTokenizer, texts: Sequence[str]) -> Tensor:
        table = self.bert.get_input_embeddings().weight
        means = [table[ids or [tokenizer.unk_token_id]].mean(0) for ids in tokenizer.encode_texts(texts)]
        # Word vectors can be narrower than the states, as in ELECTRA and ALBERT.
        return pad(torch.stack(means) - table.mean(0), (0, self.config.hidden_size - table.shape[1]))

    def _with_vectors(self, schema: SchemaInputs) -> SchemaInputs:
        if "vectors" in schema:
            return schema
        return {**schema, "vectors": pool(self.bert.encode(Inputs(schema["ids"]), schema)[0], schema)}

    @torch.no_grad()
    def encode_schema(self, tokenizer: TodBertTokenizer, schema: object = None) -> EncodedSchema:
        """A schema with its vectors, by default the model's own. The latest ones are kept until the weights change."""
        self._need_schema_head()
        key, known = repr((self.device, self.dtype, schema)), self._encoded
        if (encoded := known.get(key)) is None:
            guide = self.guide if schema is None else SchemaGuide(tidy_schema(schema), self.config)
            numbers = range(len(guide.schema))
            inputs = guide.inputs(tokenizer, numbers, [guide.text(number) for number in numbers])
            with self.without_dropout():
                encoded = EncodedSchema(guide, self._with_vectors(cast(SchemaInputs, self.placed(cast(Batch, inputs)))))
            if not self.training:  # a new dictionary, as other threads may be reading the old one
                self._encoded = dict([*known.items(), (key, encoded)][-_KEPT_SCHEMAS:])
        return encoded

    def _forget_schemas(self, *_: object) -> None:
        self._encoded = {}

    def train(self, mode: bool = True) -> Self:
        self._forget_schemas()
        return super().train(mode)

    def layout_of(self, batch: Batch, as_padded: bool = False) -> Layout:
        if not self.carries_state:
            return super().layout_of(batch, as_padded)
        layout = plan(self.config, batch["input_ids"], batch.get("attention_mask"), batch.get("turn_mask"))
        if (labels := batch.get("labels")) is not None:
            written = writable(labels, batch.get("previous_labels", 0 * labels))
            if "schema" in batch:
                written = written[:, cast(SchemaInputs, batch["schema"])["numbers"]]
            layout["written"] = written.nonzero().T.contiguous()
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
        schema: SchemaInputs | None = None,
        return_sources: bool = False,
    ) -> TodBertDSTOutput:
        """Score the values of every slot. `inputs` builds the arguments from text.

        Args:
            labels: [turns, slots], the number of each slot's value in `model.ontology`, or -100.
            previous_labels: For a tracker, the same for the user turn before. By default every slot was unset.
            spans: For a tracker, [batch, length, max_value_length] from `Mentions`.
            schema: For the schema head, the slots to track and what each turn says of their services.
            return_sources: For a tracker, give `sources` too.
        """
        if not self.ontology.slots and not self.reads_schemas:
            raise UsageError("The model has no slots. Train it, or give its config an ontology.")
        if self.carries_state and (spans is None or self.reads_schemas != (schema is not None)):
            raise UsageError("A tracker reads more than the text's ids. Call model.answer(tokenizer, dialogues).")
        batch = {"attention_mask": attention_mask, "turn_mask": turn_mask, "schema": cast(Tensor, schema)}
        states, layout = self.token_states(
            input_ids, layout, cache, labels=labels, previous_labels=previous_labels, **batch
        )
        if not self.carries_state:
            loss, logits = self.head(states, layout, labels)
            return TodBertDSTOutput(loss=loss, logits=logits)
        targets = (
            None
            if labels is None
            else torch.stack([labels, 0 * labels if previous_labels is None else previous_labels])
        )
        more = [] if schema is None else [self._with_vectors(schema)]
        losses, gates, probabilities, choices, sources = self.head(states, layout, spans, targets, *more)
        loss = None if labels is None else losses.mean()
        return TodBertDSTOutput(loss, None, gates, choices, probabilities, sources if return_sources else None)

    def annotated(self, tokenizer: TodBertTokenizer, turns: list[Turn], dialogue: Dialogue) -> list[Turn]:
        for turn, message in zip(turns[::-1], messages_of(dialogue)[::-1] if self.reads_schemas else (), strict=False):
            turn.services = services_of(message)
        return turns

    def reads_every_turn(self, details: object = False, **_: object) -> bool:
        return self.carries_state or bool(details)

    def prepared(self, tokenizer: TodBertTokenizer, options: Options) -> Options:
        schema = options.get("schema")
        if isinstance(schema, EncodedSchema) or (schema is None and not self.reads_schemas):
            return options
        return {**options, "schema": self.encode_schema(tokenizer, schema)}

    def inputs(self, windows: Sequence[Window], mentions: Mentions | None = None) -> dict[str, Tensor]:
        inputs = super().inputs(windows)
        if mentions or self.config.head == "tracker":
            spans = map((mentions or self.mentions).window_spans, windows)
            inputs["spans"] = pad_sequence(list(spans), batch_first=True)
        return inputs

    def arguments(self, windows: Sequence[Window], **options: object) -> Batch:
        switches = cast(Batch, {"return_sources": True})
        if not isinstance(schema := options.get("schema"), EncodedSchema):
            return {**self.inputs(windows), **switches}
        turns = (turn for window in windows for turn in window.turns if turn.index in window.answered)
        asked = {**schema.inputs, "asked": torch.tensor([schema.guide.asked(turn.services) for turn in turns])}
        return {**self.inputs(windows, schema.guide.mentions), "schema": cast(Tensor, asked), **switches}

    def read(self, outputs: TodBertDSTOutput, windows: Sequence[Window], **options: object) -> list[Reading]:
        """For each turn, the slots that are written, each with its gate and its likeliest values."""
        schema, details = options.get("schema"), bool(options.get("details"))
        ontology = schema.guide.ontology if isinstance(schema, EncodedSchema) else self.ontology
        turns = [(window, turn) for window in windows for turn in window.answered]
        readings = [Reading(written={}, turn=turn, details=details) for _, turn in turns]
        if not self.carries_state:
            best = outputs["logits"].float().softmax(-1).max(-1)
            for reading, chances, numbers in zip(readings, *(each.tolist() for each in best), strict=True):
                for slot, values, chance, number in zip(ontology.slots, ontology.values, chances, numbers, strict=True):
                    reading["written"][slot] = (1.0, [(values[number], chance, None)])
            return readings
        most, pairs = max(ontology.sizes), outputs["gates"].nonzero(as_tuple=True)
        sources = outputs.get("sources", (outputs["choices"] - most).clamp(min=0))
        columns = (*pairs, *(outputs[name][pairs] for name in ("gates", "choices", "probabilities")), sources[pairs])
        for row, slot, gate, *choices in zip(*(each.tolist() for each in columns), strict=True):
            written: list[Written] = []
            for choice, share, source in zip(*choices, strict=True):
                if share:
                    place = self.mentions.place(turns[row][0], source) if source else None
                    text = self.mentions.text(turns[row][0], source) if choice >= most else ""
                    number = choice if choice < most else ontology.indices[slot].get(value_key(text))
                    written.append((text if number is None else ontology.values[slot][number], share, place))
            readings[row]["written"][ontology.slots[slot]] = (gate, written)
        return readings

    def conclude(self, reading: Reading, memory: Memory) -> Answer:
        return state_after(reading, memory)

    def no_answer(self) -> Answer:
        return {"state": {}}

    def first_answer(self, details: object = False, **_: object) -> Answer:
        return {"state": {}, "slots": {}} if details else self.no_answer()
