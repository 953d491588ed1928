"""PersonaSparse: an encoder-decoder that writes replies in a persona, with a dial α for how much of it shows."""

import os
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import pad
from transformers import (
    DynamicCache,
    EncoderDecoderCache,
    GenerationConfig,
    GenerationMixin,
    GPT2LMHeadModel,
    PreTrainedModel,
)
from transformers import initialization as init
from transformers.pytorch_utils import Conv1D
from transformers.utils import ModelOutput, can_return_tuple

from ..configuration.persona import PersonaSparseConfig
from ..configuration.shipping import ShipsCode
from ..errors import UsageError
from .backbones.checkpoints import check_same_words, read_config, read_weights, split_options
from .kernels.packing import Packing, up_to
from .kernels.token_loss import IGNORE, token_losses
from .losses.persona import predictor_loss, weighted_mean
from .persona_stack import PersonaSparseEncoderOutput, PersonaSparseStack, alpha_per_reply

_LONGEST_DEFAULT_REPLY = 64


@dataclass
class PersonaSparseOutput(ModelOutput):
    """`loss` is L_D + λ1·L_LM + λ2·L_W, which are `reply_loss`, `lm_loss` and `predictor_loss`, each a mean.

    `alpha` is the value that each reply used, and `reply_losses` the summed −log P of each reply's tokens.
    """

    loss: Tensor | None = None
    logits: Tensor | None = None
    cache: Any = None
    reply_loss: Tensor | None = None
    lm_loss: Tensor | None = None
    predictor_loss: Tensor | None = None
    alpha: Tensor | None = None
    reply_losses: Tensor | None = None


class PersonaSparseEncoderDecoder(ShipsCode, PreTrainedModel, GenerationMixin):
    """One GPT-2 stack as a causal encoder of context and persona, and as the decoder that routes attention to both."""

    config_class = PersonaSparseConfig
    base_model_prefix = "transformer"
    supports_gradient_checkpointing = True
    _supports_sdpa = True
    _no_split_modules: ClassVar = ["Block"]
    _tied_weights_keys: ClassVar = {"lm_head.weight": "transformer.wte.weight"}
    auto_classes: ClassVar = {
        "AutoModel": "PersonaSparseEncoderDecoder",
        "AutoModelForSeq2SeqLM": "PersonaSparseEncoderDecoder",
    }

    def __init__(self, config: PersonaSparseConfig) -> None:
        super().__init__(config)
        config.check()  # `from_pretrained` sets its keyword arguments after the config's own check
        self.transformer = PersonaSparseStack(config)
        self.lm_head = nn.Linear(config.n_embd, config.vocab_size, bias=False)
        self.post_init()

    def _init_weights(self, module: nn.Module) -> None:
        super()._init_weights(module)
        if isinstance(module, Conv1D):
            init.normal_(module.weight, std=self.config.initializer_range)
            init.zeros_(module.bias)
        elif module is self.transformer.attributes or module is self.transformer.predictor:
            init.zeros_(module.weight)  # so a converted language model computes what it did

    def get_encoder(self, modality: str | None = None) -> PersonaSparseStack:
        return self.transformer

    def get_input_embeddings(self) -> nn.Embedding:
        return self.transformer.wte

    def set_input_embeddings(self, value: nn.Embedding) -> None:
        self.transformer.wte = value

    @classmethod
    def from_scratch(cls, tokenizer: Any, **fields: Any) -> Self:
        """A model with random weights that fits a `PersonaSparseTokenizer`. `fields` are config fields."""
        if not hasattr(tokenizer, "persona_ids"):
            raise UsageError("The tokenizer must be a PersonaSparseTokenizer. Its from_pretrained wraps any other.")
        fields = {name: fields[name] for name in split_options(fields, PersonaSparseConfig)[1]}
        model = cls(PersonaSparseConfig(**fields | {"vocab_size": max(len(tokenizer), fields.get("vocab_size", 0))}))
        model.fit_tokenizer(tokenizer)
        return model.eval()

    @classmethod
    def from_backbone(cls, name: str | os.PathLike[str], tokenizer: Any, **options: Any) -> Self:
        """Start from a GPT-2-architecture or PersonaSparse checkpoint.

        Args:
            name: A name on the Hub, or a folder.
            tokenizer: The checkpoint's `PersonaSparseTokenizer`.
            options: Config fields, and download options such as `revision` and `token`.
        """
        name = os.fspath(name)
        hub, overrides = split_options(options, PersonaSparseConfig, fixed=("n_head", "n_layer"))
        readers = {"gpt2": GPT2LMHeadModel, PersonaSparseConfig.model_type: PersonaSparseEncoderDecoder}
        settings = read_config(name, tuple(readers), **hub)
        if settings.get("scale_attn_by_inverse_layer_idx") or not settings.get("scale_attn_weights", True):
            raise UsageError(f"{name} scales attention in a way of its own. The backbone must be a plain GPT-2.")
        check_same_words(name, settings, tokenizer)
        own = PersonaSparseConfig.__annotations__.keys() - {"is_encoder_decoder", "pretrained_init", "stage"}
        model = cls.from_scratch(tokenizer, **{key: settings[key] for key in own & settings.keys()} | overrides)
        model.name_or_path = model.config.name_or_path = name
        if settings["model_type"] == PersonaSparseConfig.model_type:
            model.generation_config = GenerationConfig.from_pretrained(name, **hub)
            model.fit_tokenizer(tokenizer)
        if model.config.pretrained_init:
            model._take_weights(read_weights(readers[str(settings["model_type"])], name, (), **hub), tokenizer)
        return model

    @torch.no_grad()
    def _take_weights(self, weights: dict[str, Tensor], tokenizer: Any) -> None:
        """Copy a backbone's weights. The separator starts as a line break, the model's own way to end a turn."""
        line_break = tokenizer.encode_texts(["\n"])[0] or [tokenizer.get_vocab().get("[SEP]", 0)]
        for key, target in self.state_dict().items():
            source = weights.get(key, target)
            is_words = key in ("transformer.wte.weight", "lm_head.weight")
            grows = (is_words or key == "transformer.attributes.weight") and len(source) <= len(target)
            if source.shape != (target[: len(source)] if grows else target).shape:
                raise UsageError(f"The config does not fit {self.name_or_path} at {key}. A shape cannot be changed.")
            target[: len(source)] = source
            if is_words:
                target[len(source) :] = source.mean(0)
                if tokenizer.eos_token_id >= len(source):
                    target[tokenizer.eos_token_id] = source[line_break[-1]]

    @torch.no_grad()
    def fit_tokenizer(self, tokenizer: Any) -> None:
        """Make model and tokenizer agree on special tokens, length limits and the number of attribute values."""
        config, table = self.config, self.transformer.attributes
        tokenizer.windows = config.windows
        for settings in (config, self.generation_config):
            settings.eos_token_id = settings.decoder_start_token_id = tokenizer.eos_token_id
            settings.bos_token_id, settings.pad_token_id = tokenizer.bos_token_id, tokenizer.pad_token_id
        longest = self.generation_config.max_new_tokens or _LONGEST_DEFAULT_REPLY
        self.generation_config.max_new_tokens = min(longest, config.windows["max_reply_length"])
        self.generation_config._from_model_config = False
        if (missing := len(tokenizer.attribute_values) + 1 - len(table.weight)) > 0:
            table.weight = nn.Parameter(pad(table.weight, (0, 0, 0, missing)))
            table.num_embeddings = config.attribute_vocab_size = len(table.weight)

    @property
    def loss_weights(self) -> dict[str, float]:
        return {"reply_loss": 1.0, "lm_loss": self.config.lm_weight, "predictor_loss": self.config.predictor_weight}

    @can_return_tuple
    def forward(
        self,
        input_ids: Tensor | None = None,
        attention_mask: Tensor | None = None,
        attribute_ids: Tensor | None = None,
        attribute_weights: Tensor | None = None,
        persona_input_ids: Tensor | None = None,
        persona_attention_mask: Tensor | None = None,
        reply_contexts: Tensor | None = None,
        context_lengths: Tensor | None = None,
        reply_personas: Tensor | None = None,
        alpha: Any = None,
        decoder_input_ids: Tensor | None = None,
        decoder_attention_mask: Tensor | None = None,
        labels: Tensor | None = None,
        lm_labels: Tensor | None = None,
        persona_related: Tensor | None = None,
        encoder_outputs: PersonaSparseEncoderOutput | None = None,
        cache: Any = None,
        use_cache: bool | None = None,
        skip_logits: bool | None = None,
        output_attentions: bool | None = None,
        output_hidden_states: bool | None = None,
        tokenizer: Any = None,  # `generate` hands on the one that it needs for stop strings
    ) -> PersonaSparseOutput:
        """Score replies. With neither `labels` nor `decoder_input_ids`, act as a plain language model on `input_ids`.

        The first six arguments are what `tokenizer.encode_dialogue` returns. By default reply i answers the whole of
        context i in persona i. The next three let many replies share one encoded dialogue.

        Args:
            reply_contexts, context_lengths, reply_personas: [replies] each: a reply's row of `input_ids`, how many of
                its tokens the reply sees, and its row of `persona_input_ids`.
            alpha: A number between 0 and 1, or one for each reply. By default the predictor's.
            labels: [replies, length]: a reply's tokens and the closing separator, padded with -100. Gives L_D.
            lm_labels: Like `input_ids`, with -100 where a token is not to be predicted. Gives L_LM, in which a token
                counts once for each reply that sees it.
            persona_related: [replies], the label r. Gives L_W over the replies that have a persona.
            skip_logits: Compute logits only inside the losses. The default in training mode when there is a loss.
        """
        if output_attentions or output_hidden_states:
            raise UsageError("PersonaSparse returns no attentions or per-layer states. `get_encoder()` gives E_C.")
        if cache is not None and cache.is_compileable:
            raise UsageError("PersonaSparse generates with the default cache. Leave cache_implementation unset.")
        if skip_logits is None:
            skip_logits = self.training and (labels is not None or lm_labels is not None)
        if labels is None and decoder_input_ids is None:
            return self._language_model(input_ids, attention_mask, lm_labels, skip_logits)
        encoded = encoder_outputs or self.transformer(
            input_ids,
            attention_mask,
            attribute_ids,
            attribute_weights,
            persona_input_ids,
            persona_attention_mask,
            reply_contexts,
            context_lengths,
            reply_personas,
            alpha,
        )
        used = self._alpha_in_use(encoded, alpha, persona_related)
        if decoder_input_ids is None:
            decoder_input_ids, decoder_attention_mask = self._shift_right(labels)
        if len(decoder_input_ids) != len(used):
            raise UsageError(f"Got {len(decoder_input_ids)} replies for {len(used)} contexts.")
        if use_cache and cache is None:
            cache = EncoderDecoderCache(DynamicCache(), DynamicCache())
        real = torch.ones_like(decoder_input_ids) if decoder_attention_mask is None else decoder_attention_mask
        if cache is not None and (encoded.reply_contexts is not None or not real.all()):
            raise UsageError("A cache needs one unpadded reply for each context.")
        replies = Packing(real[:, -decoder_input_ids.shape[1] :])
        states = self.transformer.decode(decoder_input_ids, replies, encoded, used, cache)

        losses, reply_losses = {}, None
        if labels is not None:
            targets = replies.pack(labels)
            scored = targets != IGNORE
            terms = {"reply_loss": (states[scored], targets[scored], torch.ones_like(targets[scored]))}
            if lm_labels is not None:
                terms["lm_loss"] = self._context_terms(encoded, attention_mask, lm_labels)
            features, words, weights = zip(*terms.values(), strict=True)
            # One call, so that the vocabulary's gradient is written once.
            parts = token_losses(torch.cat(features), self.lm_head.weight, None, torch.cat(words))
            by_loss = parts.split([len(each) for each in words])
            losses = dict(zip(terms, map(weighted_mean, by_loss, weights), strict=True))
            reply_losses = parts.new_zeros(len(labels)).index_add(0, replies.sequence[scored], by_loss[0])
        if persona_related is not None and self.config.fixed_alpha is None:
            known = encoded.has_persona
            losses["predictor_loss"] = predictor_loss(encoded.alpha_logits[known], persona_related[known])
        weighted = [self.loss_weights[name] * value for name, value in losses.items()]
        return PersonaSparseOutput(
            loss=torch.stack(weighted).sum() if weighted else None,
            logits=None if skip_logits else replies.unpack(self.lm_head(states)),
            cache=cache,
            alpha=used,
            reply_losses=reply_losses,
            **losses,
        )

    def _alpha_in_use(self, encoded: PersonaSparseEncoderOutput, alpha: Any, related: Tensor | None) -> Tensor:
        if alpha is not None:
            if (
                not isinstance(alpha, Tensor) and np.ndim(alpha) and len(alpha)
            ):  # for beams, `generate` repeats only tensors
                alpha = [value for value in alpha for _ in range(max(len(encoded.alpha) // len(alpha), 1))]
            return alpha_per_reply(alpha, encoded.has_persona)
        if self.training and related is not None and self.config.label_alpha_share:
            told = torch.rand_like(encoded.alpha) < self.config.label_alpha_share
            return torch.where(told, (related.bool() & encoded.has_persona).to(encoded.alpha.dtype), encoded.alpha)
        return encoded.alpha

    def _shift_right(self, labels: Any) -> tuple[Tensor, Tensor]:
        """The decoder's input for these labels, and its mask, which ends at each row's last label."""
        if self.config.decoder_start_token_id is None:
            raise UsageError("The config has no decoder_start_token_id. Call model.fit_tokenizer(tokenizer).")
        ids = pad(labels[:, :-1].clamp(min=0), (1, 0), value=self.config.decoder_start_token_id)
        return ids, (labels != IGNORE).flip(1).cumsum(1).flip(1) > 0

    def _context_terms(
        self, encoded: PersonaSparseEncoderOutput, attention_mask: Tensor | None, lm_labels: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """L_LM's features, targets, and weights: the number of replies whose context holds each target."""
        contexts = Packing(torch.ones_like(lm_labels) if attention_mask is None else attention_mask)
        seen = up_to(encoded.context_lengths, lm_labels.shape[1]).long()
        if encoded.reply_contexts is not None:
            seen = torch.zeros_like(lm_labels).index_add(0, encoded.reply_contexts, seen)
        weights = seen[contexts.sequence, contexts.rank]
        return _next_token_terms(contexts.pack(encoded.last_hidden_state), contexts.pack(lm_labels), contexts, weights)

    def _language_model(
        self, input_ids: Tensor | None, attention_mask: Tensor | None, lm_labels: Tensor | None, skip_logits: bool
    ) -> PersonaSparseOutput:
        if input_ids is None:
            raise UsageError("Give input_ids, and to score replies also labels or decoder_input_ids.")
        packing = Packing(torch.ones_like(input_ids) if attention_mask is None else attention_mask)
        states, _ = self.transformer.read(
            self.transformer.embed(packing.pack(input_ids), packing.rank), packing.lengths
        )
        loss = None
        if lm_labels is not None:
            targets = packing.pack(lm_labels)
            features, words, weights = _next_token_terms(states, targets, packing, torch.ones_like(targets))
            loss = weighted_mean(token_losses(features, self.lm_head.weight, None, words), weights)
        logits = None if skip_logits else packing.unpack(self.lm_head(states))
        return PersonaSparseOutput(loss=loss, logits=logits, lm_loss=loss)


def _next_token_terms(
    states: Tensor, targets: Tensor, packing: Packing, weights: Tensor
) -> tuple[Tensor, Tensor, Tensor]:
    """Pair each labelled token, but for a sequence's first, with the state before it."""
    (scored,) = ((targets != IGNORE) & (packing.rank > 0) & (weights > 0)).nonzero(as_tuple=True)
    return states[scored - 1], targets[scored], weights[scored]
