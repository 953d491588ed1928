"""TOD-BERT: the encoder, and the encoder with its pre-training losses.

Both take and return padded batches like stock BERT. Inside, only real tokens are computed.
"""

import os
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import torch
from torch import Tensor, nn
from transformers import BertForMaskedLM, DistilBertForMaskedLM, PreTrainedModel
from transformers import initialization as init
from transformers.modeling_outputs import BaseModelOutputWithPooling
from transformers.utils import ModelOutput, can_return_tuple

from ..configuration.shipping import ShipsCode
from ..configuration.todbert import TodBertConfig
from ..errors import UsageError
from .backbones.checkpoints import check_same_words, read_config, read_weights, split_options
from .backbones.conversion import HEAD, HEAD_PREFIXES, TODBERT_TYPES, convert_config, convert_weights
from .backbones.turn_cache import TurnCache
from .bert_layers import Embeddings, Layer, VocabularyHead
from .kernels.packing import Packing, equal_rows, stack_padded
from .kernels.token_loss import IGNORE
from .losses.pretraining import mlm_loss, rcl_loss, similarity_scores
from .turn_layout import TurnLayout


class TodBertPreTrainedModel(ShipsCode, PreTrainedModel):
    config_class = TodBertConfig
    base_model_prefix = "bert"
    supports_gradient_checkpointing = True
    _supports_sdpa = True
    _no_split_modules: ClassVar = ["Embeddings", "Layer"]
    auto_classes: ClassVar = {
        "AutoModel": "TodBertModel",
        "AutoModelForMaskedLM": "TodBertForPreTraining",
        "AutoModelForPreTraining": "TodBertForPreTraining",
    }

    def _init_weights(self, module: nn.Module) -> None:
        super()._init_weights(module)
        if isinstance(module, VocabularyHead):
            init.zeros_(module.bias)

    @classmethod
    def from_backbone(cls, name: str | os.PathLike[str], tokenizer: Any, **options: Any) -> Self:
        """Start from a BERT, DistilBERT or TOD-BERT checkpoint, adding marker embeddings where it has none.

        Args:
            name: A name on the Hub, or a folder.
            tokenizer: The checkpoint's `TodBertTokenizer`.
            options: Config fields, and download options such as `revision` and `token`.
        """
        name = os.fspath(name)
        hub, overrides = split_options(options, cls.config_class, fixed=("num_attention_heads",))
        settings = read_config(name, ("bert", "distilbert", *TODBERT_TYPES), **hub)
        if not hasattr(tokenizer, "dialogue_ids"):
            raise UsageError(f"from_backbone needs the tokenizer TodBertTokenizer.from_pretrained({name!r}).")
        check_same_words(name, settings, tokenizer)
        config = convert_config(name, settings, tokenizer, overrides, cls.config_class)
        readers = {"bert": BertForMaskedLM, "distilbert": DistilBertForMaskedLM}
        if settings["model_type"] in readers:
            weights = read_weights(readers[settings["model_type"]], name, HEAD_PREFIXES, **hub)
        else:  # a task's encoder is read like a pre-trained one that lacks its MLM head
            saved = convert_config(name, settings | {"model_type": "todbert"}, None, {}, TodBertConfig)
            weights = read_weights(TodBertForPreTraining, name, HEAD_PREFIXES, config=saved, **hub)
        converted = convert_weights(weights, config, tokenizer, is_ours=settings["model_type"] not in readers)
        model = cls(config)
        prefix = "bert." if model.base_model is model else ""
        own = {key: value for key, value in model.state_dict().items() if not key.startswith("head.")}
        for key, value in own.items():
            if converted.get(prefix + key, torch.empty(0)).shape != value.shape:
                raise UsageError(f"The config does not fit {name} at {key}. A backbone's shape cannot be changed.")
        model.load_state_dict({key: converted[prefix + key] for key in own}, strict=False)
        model.has_new_head = not any(key.startswith((f"{HEAD}transform", "vocab_transform")) for key in weights)
        model._start_head(name, settings, tokenizer, hub)
        tokenizer.max_dialogue_length = config.window
        return model.eval()

    def _start_head(self, name: str, settings: dict[str, Any], tokenizer: Any, hub: dict[str, Any]) -> None:
        """Give a task's `head` its first weights, once the encoder has the backbone's."""


class TodBertModel(TodBertPreTrainedModel):
    """The encoder. Its `pooler_output` is the dialogue's vector, as `config.pooling` defines it."""

    _keys_to_ignore_on_load_unexpected: ClassVar = [r"^cls\.", r"pooler\."]

    def __init__(self, config: TodBertConfig, add_pooling_layer: bool = False) -> None:
        """`add_pooling_layer` is taken for code written against stock BERT. Pooling here has no weights."""
        super().__init__(config)
        config.check()  # `from_pretrained` sets its keyword arguments after the config's own check
        self.embeddings = Embeddings(config)
        self.encoder: Any = nn.Module()
        self.encoder.layer = nn.ModuleList(Layer(config) for _ in range(config.num_hidden_layers))
        self.post_init()

    def get_input_embeddings(self) -> nn.Embedding:
        return self.embeddings.word_embeddings

    def set_input_embeddings(self, value: nn.Embedding) -> None:
        self.embeddings.word_embeddings = value

    @can_return_tuple
    def forward(
        self,
        input_ids: Tensor | None = None,
        attention_mask: Tensor | None = None,
        token_type_ids: Tensor | None = None,
        position_ids: Tensor | None = None,
        inputs_embeds: Tensor | None = None,
        output_hidden_states: bool | None = None,
        output_attentions: bool | None = None,
        read_mask: Tensor | None = None,
        turn_mask: Tensor | None = None,
        cache: TurnCache | None = None,
    ) -> BaseModelOutputWithPooling:
        """Encode a padded batch. States at padding are zero.

        Args:
            read_mask: [batch, length]. The last layer computes only the marked positions and those that pooling
                reads, and `last_hidden_state` is [marked, hidden].
            turn_mask: [batch, length], 1 at the markers of turns. `pooler_output` has a vector for each, row by row. A
                row with no mark has one for its last turn.
            cache: For one dialogue under turn-causal attention. Exchanges that it holds are not encoded again.
        """
        tokens = inputs_embeds if input_ids is None else input_ids
        if tokens is None or (input_ids is not None and inputs_embeds is not None):
            raise UsageError("Give exactly one of input_ids and inputs_embeds.")
        packing = Packing(tokens.new_ones(tokens.shape[:2]) if attention_mask is None else attention_mask)
        if max(packing.lengths) > self.config.max_position_embeddings:
            raise UsageError(
                f"A sequence has {max(packing.lengths)} tokens and the model takes "
                f"{self.config.max_position_embeddings}. `tokenizer.encode_dialogue` drops the oldest ones."
            )
        want_states = self.config.output_hidden_states if output_hidden_states is None else output_hidden_states
        want_weights = self.config.output_attentions if output_attentions is None else output_attentions
        layout = TurnLayout(self.config, input_ids, packing, turn_mask)
        pooled, exchanges = layout.pooled, layout.exchange if self.config.turn_causal else None
        marked = None if read_mask is None else packing.pack(read_mask).bool()
        read = None if marked is None or want_states or cache else marked | pooled
        new = packing
        if cache:
            if exchanges is None or input_ids is None or len(input_ids) > 1 or want_states or want_weights:
                raise UsageError("A cache needs turn_causal and one row of input_ids, and keeps no inner states.")
            known = cache.reuse(packing.pack(input_ids), exchanges)
            new = Packing(packing.unpack(packing.rank >= known))

        hidden = self.embeddings(tokens, new, token_type_ids, position_ids)
        states, weights = [], []
        for number, layer in enumerate(self.encoder.layer):
            if want_states:
                states.append(packing.unpack(hidden))
            if want_weights:
                weights.append(layer.attention["self"].weights(hidden, packing, exchanges))
            past = (cache.parts[f"keys {number}"], cache.parts[f"values {number}"]) if cache else None
            hidden = layer(hidden, new, read if layer is self.encoder.layer[-1] else None, exchanges, past)
        if cache:
            hidden = cache.parts["states"].extend(hidden)
            cache.remember(packing.pack(tokens), layout.exchange)

        rows = slice(None) if read is None else read
        return BaseModelOutputWithPooling(
            last_hidden_state=packing.unpack(hidden) if marked is None else hidden[marked[rows]],
            pooler_output=layout.pool(hidden[pooled[rows]], pooled),
            hidden_states=(*states, packing.unpack(hidden)) if want_states else None,
            attentions=tuple(weights) if want_weights else None,
        )

    def embed(self, input_ids: Tensor, attention_mask: Tensor | None = None, turn_mask: Tensor | None = None) -> Tensor:
        """The `pooler_output` alone, which spares most of the last layer."""
        nothing = torch.zeros_like(input_ids)
        return self(input_ids, attention_mask, read_mask=nothing, turn_mask=turn_mask, return_dict=True).pooler_output


@dataclass
class TodBertPreTrainingOutput(ModelOutput):
    """`loss` is the weighted sum of `mlm_loss` and `rcl_loss`, each a mean. `logits` is [batch, length, vocabulary]."""

    loss: Tensor | None = None
    logits: Tensor | None = None
    mlm_loss: Tensor | None = None
    rcl_loss: Tensor | None = None
    hidden_states: tuple[Tensor, ...] | None = None
    attentions: tuple[Tensor, ...] | None = None
    context_vectors: Tensor | None = None
    response_vectors: Tensor | None = None


class TodBertForPreTraining(TodBertPreTrainedModel):
    """The encoder with the masked-language-model (MLM) and response contrastive (RCL) losses."""

    _tied_weights_keys: ClassVar = {
        "cls.predictions.decoder.weight": "bert.embeddings.word_embeddings.weight",
        "cls.predictions.decoder.bias": "cls.predictions.bias",
    }
    # True while the head is one that `from_backbone` made up, which knows nothing of word frequencies yet.
    has_new_head = False

    def __init__(self, config: TodBertConfig) -> None:
        super().__init__(config)
        self.bert = TodBertModel(config)
        self.cls: Any = nn.Module()
        self.cls.predictions = VocabularyHead(config)
        self.post_init()

    def get_output_embeddings(self) -> nn.Linear:
        return self.cls.predictions.decoder

    def set_output_embeddings(self, new_embeddings: nn.Linear) -> None:
        self.cls.predictions.decoder = new_embeddings
        self.cls.predictions.bias = new_embeddings.bias

    @torch.no_grad()
    def set_word_prior(self, counts: Tensor) -> None:
        """Start the output bias at the log frequency of each word, which gradient steps take very long to reach."""
        self.cls.predictions.decoder.bias.copy_(((counts + 0.1) / (counts + 0.1).sum()).log())
        self.has_new_head = False

    @can_return_tuple
    def forward(
        self,
        input_ids: Tensor | None = None,
        attention_mask: Tensor | None = None,
        token_type_ids: Tensor | None = None,
        position_ids: Tensor | None = None,
        inputs_embeds: Tensor | None = None,
        labels: Tensor | None = None,
        response_input_ids: Tensor | None = None,
        response_attention_mask: Tensor | None = None,
        skip_logits: bool | None = None,
        output_hidden_states: bool | None = None,
        output_attentions: bool | None = None,
        turn_mask: Tensor | None = None,
        return_vectors: bool = False,
    ) -> TodBertPreTrainingOutput:
        """Encode contexts, and compute each loss whose targets are given.

        Args:
            labels: [batch, length], the true id at masked positions and -100 elsewhere. Gives `mlm_loss`.
            response_input_ids: [batch or more, length]. Row i answers context i, and further rows are extra negatives.
                Gives `rcl_loss`.
            skip_logits: Compute only what the losses read. The default in training mode when there is a loss.
            turn_mask: [batch, length], 1 at the marker of each turn that ends a context, for several in a row.
            return_vectors: Give `context_vectors` and `response_vectors` in place of `rcl_loss`.
        """
        tokens = inputs_embeds if input_ids is None else input_ids
        if tokens is None:
            raise UsageError("Give exactly one of input_ids and inputs_embeds.")
        count, width = tokens.shape[:2]
        pairs = count if turn_mask is None else int(turn_mask.count_nonzero(dim=1).clamp(min=1).sum())
        if skip_logits is None:
            skip_logits = self.training and (labels is not None or response_input_ids is not None)
        mask = tokens.new_ones(count, width, dtype=torch.long) if attention_mask is None else attention_mask
        targets = torch.full_like(mask, IGNORE, dtype=torch.long) if labels is None else labels
        masked = (targets != IGNORE) & mask.bool()
        read = masked if skip_logits else mask.bool()

        if response_input_ids is not None:  # one pass serves contexts and responses
            too_few = len(response_input_ids) < pairs and not return_vectors
            if input_ids is None or position_ids is not None or too_few:
                raise UsageError("RCL needs input_ids without position_ids, and a response for every context.")
            if response_attention_mask is None:
                response_attention_mask = torch.ones_like(response_input_ids)
            blank = torch.zeros_like(response_input_ids)
            input_ids = stack_padded(input_ids, response_input_ids)
            mask = stack_padded(mask, response_attention_mask)
            token_type_ids = None if token_type_ids is None else stack_padded(token_type_ids, blank)
            turn_mask = None if turn_mask is None else stack_padded(turn_mask, blank)
        encoded = self.bert(
            input_ids,
            mask,
            token_type_ids,
            position_ids,
            inputs_embeds,
            output_hidden_states,
            output_attentions,
            read_mask=read if response_input_ids is None else stack_padded(read, blank.bool()),
            turn_mask=turn_mask,
            return_dict=True,
        )

        head, config, losses, vectors = self.cls.predictions, self.config, {}, {}
        if labels is not None:
            features = head.features(encoded.last_hidden_state[masked[read]])
            bias = getattr(head.decoder, "bias", head.bias)  # PEFT's wrapper hides the decoder's, which is tied to this
            losses["mlm_loss"] = mlm_loss(features, head.decoder.weight, bias, labels[masked])
        contexts, responses = encoded.pooler_output[:pairs], encoded.pooler_output[pairs:]
        if return_vectors:
            vectors = {"context_vectors": contexts, "response_vectors": responses}
        elif response_input_ids is not None:
            groups = equal_rows(response_input_ids, response_attention_mask) if config.mask_equal_responses else None
            scores = similarity_scores(contexts, responses, config.similarity, config.temperature)
            losses["rcl_loss"] = rcl_loss(scores, config.symmetric_loss, groups)
        terms = [self.loss_weights[name] * value for name, value in losses.items()]
        return TodBertPreTrainingOutput(
            loss=torch.stack(terms).sum() if terms else None,
            logits=None if skip_logits else Packing(read).unpack(head(encoded.last_hidden_state)),
            hidden_states=encoded.hidden_states and tuple(state[:count, :width] for state in encoded.hidden_states),
            attentions=encoded.attentions and tuple(each[:count, :, :width, :width] for each in encoded.attentions),
            **losses,
            **vectors,
        )

    @property
    def loss_weights(self) -> dict[str, float]:
        return {"mlm_loss": self.config.mlm_weight, "rcl_loss": self.config.rcl_weight}
