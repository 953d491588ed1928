"""PersonaSparse: an encoder-decoder that writes replies in a persona, with a dial α for how much of it shows."""

import os
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from pkgutil import resolve_name
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, ClassVar, Self

import torch
from safetensors.torch import save_file
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, pad
from transformers import DynamicCache, EncoderDecoderCache, GenerationMixin, PreTrainedModel
from transformers import initialization as init
from transformers.generation.utils import GenerateOutput
from transformers.utils import CONFIG_NAME, GENERATION_CONFIG_NAME, SAFE_WEIGHTS_NAME, ModelOutput, can_return_tuple

from ..configuration.checks import split_options
from ..configuration.hub import find_file, hub_options_in
from ..configuration.persona import PersonaSparseConfig
from ..configuration.shipping import ShipsCode
from ..dialogue import Dialogue
from ..errors import UsageError
from ..tokenization.persona import PersonaSparseTokenizer
from ..tokenization.personas import Persona
from .heads.persona_predictor import FactWeight, MatchPredictor
from .kernels.packing import gather, scatter, tensor_arguments
from .kernels.token_loss import IGNORE, token_losses
from .lora_difference import DIFFERENCE_FILE, unpack_difference
from .losses.persona import predictor_loss, weighted_mean
from .persona_layout import Inputs, PersonaLayout, plan
from .persona_replies import reply_task, write_replies
from .persona_stack import Alpha, PersonaSparseEncoderOutput, PersonaSparseStack, alpha_per_reply, alpha_values

if TYPE_CHECKING:
    from ..inference.answers import Answer

_DEFAULT_MAX_NEW_TOKENS = 64


@dataclass
class PersonaSparseOutput(ModelOutput):
    """`loss` is L_D + λ1·L_LM + λ2·L_W, which are `reply_loss`, `lm_loss` and `predictor_loss`, each a mean.

    `alpha` is the value that each reply used, and `reply_losses` the summed −log P of each reply's tokens.
    """

    loss: Tensor | None = None
    logits: Tensor | None = None
    cache: EncoderDecoderCache | None = None
    reply_loss: Tensor | None = None
    lm_loss: Tensor | None = None
    predictor_loss: Tensor | None = None
    alpha: Tensor | None = None
    reply_losses: Tensor | None = None


class PersonaSparseEncoderDecoder(ShipsCode, PreTrainedModel, GenerationMixin):
    """One causal stack as the encoder of context and persona, and as the decoder that routes attention to both."""

    config_class = PersonaSparseConfig
    base_model_prefix = "transformer"
    supports_gradient_checkpointing = True
    _supports_sdpa = True
    auto_classes: ClassVar = dict.fromkeys(("AutoModel", "AutoModelForSeq2SeqLM"), "PersonaSparseEncoderDecoder")

    def __init__(self, config: PersonaSparseConfig) -> None:
        super().__init__(config)
        config.check()  # `from_pretrained` sets its keyword arguments after the config's own check
        self.transformer = PersonaSparseStack(config)
        self.lm_head = nn.Linear(config.n_embd, config.vocab_size, bias=False)
        self._no_split_modules = [type(self.transformer.layers[0]).__name__, MatchPredictor.__name__]
        self._tied_weights_keys = {"lm_head.weight": self.embedding_weight_name}
        self.post_init()

    @property
    def embedding_weight_name(self) -> str:
        return next(f"{name}.weight" for name, each in self.named_modules() if each is self.get_input_embeddings())

    def _init_weights(self, module: nn.Module) -> None:
        stack = self.transformer
        if module is not self:
            stack.backbone.stock._init_weights(module)
        if isinstance(module, nn.Linear | nn.Embedding) and module in (
            stack.attributes,
            stack.gates,
            *stack.predictor.modules(),
        ):
            init.zeros_(module.weight)  # so a converted language model computes what it did
        if isinstance(module, FactWeight):
            init.ones_(module.weight)

    def activation_checkpointing_enable(
        self, activation_checkpointing_kwargs: dict[str, object] | None = None, *args: object, **options: object
    ) -> None:
        """Enable non-reentrant checkpointing. The reentrant kind gives no gradient to the encoder's keys."""
        settings = (activation_checkpointing_kwargs or {}) | {"use_reentrant": False}
        super().activation_checkpointing_enable(settings, *args, **options)

    def get_encoder(self, modality: str | None = None) -> PersonaSparseStack:
        return self.transformer

    def get_input_embeddings(self) -> nn.Embedding:
        return self.transformer.backbone.stock.get_input_embeddings()

    def set_input_embeddings(self, value: nn.Embedding) -> None:
        self.transformer.backbone.stock.set_input_embeddings(value)

    @classmethod
    def from_pretrained(
        cls, pretrained_model_name_or_path: str | os.PathLike[str] | None, *args: object, **kwargs: object
    ) -> Self:
        """As the stock method. It also opens the push of a LoRA run, which holds only a difference from its base."""
        name, hub = pretrained_model_name_or_path, hub_options_in(kwargs)
        if (
            name is None
            or find_file(name, SAFE_WEIGHTS_NAME, hub)
            or not (path := find_file(name, DIFFERENCE_FILE, hub))
        ):
            return super().from_pretrained(name, *args, **kwargs)
        with TemporaryDirectory() as folder:
            weights = unpack_difference(path, hub)
            if PersonaSparseConfig.from_pretrained(name, **hub).tie_word_embeddings:
                del weights["lm_head.weight"]
            save_file({key: each.contiguous() for key, each in weights.items()}, Path(folder, SAFE_WEIGHTS_NAME))
            for settings in filter(
                None, (find_file(name, each, hub) for each in (CONFIG_NAME, GENERATION_CONFIG_NAME))
            ):
                shutil.copyfile(settings, Path(folder, settings.name))
            options = {key: value for key, value in kwargs.items() if key not in hub} | {"disable_mmap": True}
            loaded = super().from_pretrained(folder, *args, **options)
        model = loaded[0] if isinstance(loaded, tuple) else loaded
        model.name_or_path = model.config.name_or_path = os.fspath(name)
        return loaded

    @classmethod
    def from_scratch(cls, tokenizer: PersonaSparseTokenizer, **fields: object) -> Self:
        """Build a model with random weights for a `PersonaSparseTokenizer`. `fields` are config fields."""
        if not hasattr(tokenizer, "persona_ids"):
            raise UsageError("The tokenizer must be a PersonaSparseTokenizer. Its from_pretrained wraps any other.")
        fields = split_options(fields, PersonaSparseConfig)[1]
        config = PersonaSparseConfig(**{"vocab_size": 0} | fields)
        config.vocab_size = max(len(tokenizer), config.vocab_size)
        model = cls(config).to(config.dtype)
        model.fit_tokenizer(tokenizer)
        return model.eval()

    @classmethod
    def from_backbone(cls, name: str | os.PathLike[str], tokenizer: PersonaSparseTokenizer, **options: object) -> Self:
        """Start from a stock causal language model, such as GPT-2 or a Llama, or from a PersonaSparse checkpoint.

        Args:
            name: A name on the Hub, or a folder.
            tokenizer: The checkpoint's `PersonaSparseTokenizer`.
            options: Config fields, `dtype`, and download options such as `revision` and `token`. With
                `replace_head=True` the fields may start a new predictor in place of the checkpoint's trained one.
        """
        # Resolved by name, so that checkpoints do not ship the conversion code.
        start = resolve_name("todkit.modeling_tod.backbones.decoder_conversion:start_from_decoder")
        return start(cls, os.fspath(name), tokenizer, bool(options.pop("replace_head", False)), options)

    @torch.no_grad()
    def fit_tokenizer(self, tokenizer: PersonaSparseTokenizer) -> None:
        """Make model and tokenizer agree on special tokens, length limits and the number of attribute values."""
        config, table = self.config, self.transformer.attributes
        tokenizer.windows = config.windows
        for settings in (config, self.generation_config):
            settings.eos_token_id, settings.decoder_start_token_id = tokenizer.eos_token_id, tokenizer.reply_start_id
            settings.bos_token_id, settings.pad_token_id = tokenizer.bos_token_id, tokenizer.pad_token_id
        config.reply_opening_length = len(tokenizer.reply_opening("assistant").ids)
        longest = self.generation_config.max_new_tokens or _DEFAULT_MAX_NEW_TOKENS
        self.generation_config.max_new_tokens = min(longest, config.windows["max_reply_length"])
        self.generation_config._from_model_config = False
        if (missing := len(tokenizer.attribute_values) + 1 - len(table.weight)) > 0:
            table.weight = nn.Parameter(pad(table.weight, (0, 0, 0, missing)))
            table.num_embeddings = config.attribute_vocab_size = len(table.weight)

    @property
    def loss_weights(self) -> dict[str, float]:
        return {"reply_loss": 1.0, "lm_loss": self.config.lm_weight, "predictor_loss": self.config.predictor_weight}

    def planned(self, batch: Inputs) -> dict[str, Tensor | PersonaLayout]:
        """Add a `layout` to the batch: the indices that `forward` needs, computed ahead so that a GPU need not wait.

        A collator calls this last. Plan a batch again if its ids, masks or labels change.
        """
        return {**batch, "layout": plan(self.config, batch, None, None)}

    def generate(self, *args: object, alpha: Alpha | None = None, **options: object) -> GenerateOutput | Tensor:
        """Run the stock `generate`, with `alpha` as one number or one for each dialogue."""
        # The stock method would repeat a tensor for beams as if it had a row for each dialogue.
        listed = None if alpha is None else alpha_values(alpha, torch.float64).tolist()
        return super().generate(*args, alpha=listed, **options)

    def answer(
        self,
        tokenizer: PersonaSparseTokenizer,
        dialogues: Sequence[Dialogue],
        persona: Persona = None,
        alpha: float | None = None,
        only_facts: bool | None = None,
        decline_with: str | None = None,
        **options: object,
    ) -> "list[Answer | list[Answer]]":
        """Reply to each dialogue, as the `persona-chat` pipeline does. `options` go to `generate`."""
        tasks = [reply_task(self, each, persona, alpha, only_facts, decline_with) for each in dialogues]
        replies = write_replies(self, tokenizer, tasks, alpha, **options)
        return [[reply.answer for reply in own] if own[1:] else own[0].answer for own in replies]

    @staticmethod
    def create_masks_for_generate(attention_mask: Tensor | None, **_: object) -> Tensor | None:
        """Leave the mask as it is. Under a static cache `generate` would make it square, and routing builds its own."""
        return attention_mask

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
        alpha: Alpha | None = None,
        decoder_input_ids: Tensor | None = None,
        decoder_attention_mask: Tensor | None = None,
        labels: Tensor | None = None,
        lm_labels: Tensor | None = None,
        persona_related: Tensor | None = None,
        encoder_outputs: PersonaSparseEncoderOutput | None = None,
        cache: EncoderDecoderCache | None = None,
        use_cache: bool | None = None,
        skip_logits: bool | None = None,
        output_attentions: bool | None = None,
        output_hidden_states: bool | None = None,
        tokenizer: PersonaSparseTokenizer | None = None,  # `generate` hands on the one that it needs for stop strings
        layout: PersonaLayout | None = None,
        inputs_embeds: None = None,  # PEFT's wrapper names these two in every call
        decoder_inputs_embeds: None = None,
        fact_cosines: Tensor | None = None,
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
            fact_cosines: [replies], between the last turn and its nearest fact, for a model with a `fact_encoder`.
            skip_logits: Compute logits only inside the losses. The default in training mode when there is a loss.
            layout: From `planned`. Without it, or with `encoder_outputs` or a cache, it is computed here.
        """
        inputs = tensor_arguments(locals())
        if output_attentions or output_hidden_states:
            raise UsageError("PersonaSparse returns no attentions or per-layer states. `get_encoder()` gives E_C.")
        if cache is not None and not isinstance(cache, EncoderDecoderCache):
            raise UsageError(f"The cache must be an EncoderDecoderCache, not a {type(cache).__name__}.")
        if cache is not None and cache.self_attention_cache.offloading and self.device.type != "cuda":
            raise UsageError("An offloaded cache needs a CUDA GPU to offload from. Use the dynamic or the static one.")
        if inputs_embeds is not None or decoder_inputs_embeds is not None:
            raise UsageError("PersonaSparse reads token ids, not embeddings. Use LoRA in place of prompt tuning.")
        has_replies = labels is not None or decoder_input_ids is not None
        if input_ids is None and not (has_replies and encoder_outputs):
            raise UsageError("Give input_ids, and to score replies also labels or decoder_input_ids.")
        if skip_logits is None:
            skip_logits = self.training and (labels is not None or lm_labels is not None)
        if use_cache and cache is None and has_replies:
            cache = EncoderDecoderCache(DynamicCache(), DynamicCache())
        if layout is None or encoder_outputs is not None or cache is not None:
            layout = plan(self.config, inputs, encoder_outputs, None if cache is None else int(cache.get_seq_length()))
        if not has_replies:
            return self._forward_lm(inputs, layout, skip_logits)

        encoded = encoder_outputs or self.transformer(**inputs | {"alpha": alpha}, layout=layout)
        used, indices = self._select_alpha(encoded, alpha, persona_related), layout["reply_indices"]
        ids = self._shift_right(inputs["labels"]) if decoder_input_ids is None else decoder_input_ids
        own_keys = None if cache is None else cache.self_attention_cache
        states = self.transformer.decode(ids, layout, encoded, used, own_keys)
        losses, reply_losses = {}, None
        if labels is not None:
            targets = labels.flatten()[indices]
            lm_terms = [] if lm_labels is None else [_lm_terms(encoded.last_hidden_state, lm_labels, layout)]
            of_replies, *of_contexts = self._token_losses([(states, targets.clamp(min=0)), *lm_terms])
            reply_losses = scatter(of_replies * (targets != IGNORE), indices, labels.shape).sum(1)
            losses["reply_loss"] = weighted_mean(of_replies, targets != IGNORE)
            if of_contexts:
                losses["lm_loss"] = weighted_mean(of_contexts[0], layout["lm_weights"])
        if persona_related is not None and self.config.fixed_alpha is None:
            losses["predictor_loss"] = predictor_loss(encoded.alpha_logits, persona_related, encoded.has_persona)
        weighted = [self.loss_weights[name] * value for name, value in losses.items()]
        return PersonaSparseOutput(
            loss=torch.stack(weighted).sum() if weighted else None,
            logits=None if skip_logits else scatter(self.lm_head(states), indices, ids.shape),
            cache=cache,
            alpha=used,
            reply_losses=reply_losses,
            **losses,
        )

    def _select_alpha(self, encoded: PersonaSparseEncoderOutput, alpha: Alpha | None, related: Tensor | None) -> Tensor:
        if isinstance(alpha, list | tuple) and alpha:  # `generate` has repeated the dialogues for beams, but not α
            alpha = [value for value in alpha for _ in range(max(len(encoded.alpha) // len(alpha), 1))]
        if alpha is not None:
            return alpha_per_reply(alpha, encoded.has_persona)
        if self.training and related is not None and self.config.label_alpha_share:
            uses_label = torch.rand_like(encoded.alpha) < self.config.label_alpha_share
            return torch.where(uses_label, related.bool() & encoded.has_persona, encoded.alpha)
        return encoded.alpha

    def _shift_right(self, labels: Tensor) -> Tensor:
        if self.config.decoder_start_token_id is None:
            raise UsageError("The config has no decoder_start_token_id. Call model.fit_tokenizer(tokenizer).")
        return pad(labels.clamp(min=0), (1, -1), value=self.config.decoder_start_token_id)

    def _token_losses(self, terms: list[tuple[Tensor, Tensor]]) -> tuple[Tensor, ...]:
        """Return −log P for each pair of states and targets. One call computes the vocabulary's gradient only once."""
        states, targets = [torch.cat(parts) for parts in zip(*terms, strict=True)]
        if self.lm_head.weight.device == states.device:
            losses = token_losses(states, self.lm_head.weight, None, targets)
        else:  # offloaded weights are fetched only when their module is called
            losses = cross_entropy(self.lm_head(states).float(), targets, reduction="none")
        return losses.split([each.shape[0] for _, each in terms])

    def _forward_lm(self, inputs: Inputs, layout: PersonaLayout, skip_logits: bool) -> PersonaSparseOutput:
        ids, indices, loss = inputs["input_ids"], layout["indices"], None
        states, _ = self.transformer.encode(self.transformer.embed(ids, indices), layout)
        if "lm_labels" in inputs:
            padded = scatter(states, indices, ids.shape)
            (losses,) = self._token_losses([_lm_terms(padded, inputs["lm_labels"], layout)])
            loss = weighted_mean(losses, layout["lm_weights"])
        logits = None if skip_logits else scatter(self.lm_head(states), indices, ids.shape)
        return PersonaSparseOutput(loss=loss, logits=logits, lm_loss=loss)


def _lm_terms(states: Tensor, lm_labels: Tensor, layout: PersonaLayout) -> tuple[Tensor, Tensor]:
    return gather(states.flatten(0, 1), layout["lm_indices"][0]), lm_labels.flatten()[layout["lm_indices"][1]]
