"""TOD-BERT: the encoder, and the encoder with its pre-training losses.

Both take and return padded batches like stock BERT. Inside, only real tokens are computed.
"""

import os
from collections.abc import Mapping
from copy import copy
from dataclasses import dataclass
from typing import ClassVar, Self, cast

import torch
from torch import Tensor, nn
from transformers import PreTrainedModel
from transformers import initialization as init
from transformers.modeling_outputs import BaseModelOutputWithPooling
from transformers.utils import ModelOutput, can_return_tuple

from ..configuration.shipping import ShipsCode
from ..configuration.todbert import TodBertConfig
from ..errors import UsageError
from ..tokenization.todbert import TodBertTokenizer
from .backbones.checkpoints import Options, Settings, check_same_words, read_config, read_model, split_options
from .backbones.conversion import HEAD, complete_weights, convert_config, is_todbert, read_stock, stock_weights
from .backbones.dense import DenseLayers
from .backbones.encoder import Backbone, Inputs, first_position
from .backbones.probe import choose_packing
from .backbones.sentence_encoder import SentenceEncoder
from .backbones.stock_config import our_fields
from .backbones.turn_cache import TurnCache
from .heads.ranking import RankingHead, joined, plan_pairs
from .heads.vocabulary import VocabularyHead
from .kernels.token_loss import IGNORE
from .layout import Layout, mean_states, padded, plan, pool
from .losses.pretraining import anchor_loss

Batch = Mapping[str, Tensor]
PlannedBatch = dict[str, Tensor | Layout]


class TodBertPreTrainedModel(ShipsCode, PreTrainedModel):
    config_class = TodBertConfig
    base_model_prefix = "bert"
    _supports_sdpa = True
    auto_classes: ClassVar = {
        "AutoModel": "TodBertModel",
        "AutoModelForMaskedLM": "TodBertForPreTraining",
        "AutoModelForPreTraining": "TodBertForPreTraining",
    }

    @property
    def supports_gradient_checkpointing(self) -> bool:
        return self.base_model.backbone.stock.supports_gradient_checkpointing

    @classmethod
    def from_backbone(cls, name: str | os.PathLike[str], tokenizer: TodBertTokenizer, **options: object) -> Self:
        """Start from a stock encoder or a TOD-BERT checkpoint, adding marker embeddings where it has none.

        Args:
            name: A name on the Hub, or a folder.
            tokenizer: The checkpoint's `TodBertTokenizer`.
            options: Config fields, `dtype`, and download options such as `revision` and `token`.
        """
        name = os.fspath(name)
        hub, overrides = split_options(options, cls.config_class, fixed=("num_attention_heads", "backbone_settings"))
        settings = saved = read_config(name, (), **hub)
        if is_todbert(saved):  # a task's encoder is read like a pre-trained one that lacks its MLM head
            config = TodBertConfig(**{key: saved[key] for key in saved.keys() & TodBertConfig.__annotations__.keys()})
            source, missing = read_model(
                TodBertForPreTraining, name, lambda key: key.startswith(HEAD), config=config, **hub
            )
            weights = {key: value for key, value in source.state_dict().items() if key not in missing}
        else:
            source, missing = read_stock(name, saved, hub)
            settings = dict(our_fields(source.config, first_position(source.base_model)))
            weights = stock_weights(source, missing)
        if not hasattr(tokenizer, "dialogue_ids"):
            raise UsageError(f"from_backbone needs the tokenizer TodBertTokenizer.from_pretrained({name!r}).")
        check_same_words(name, settings, tokenizer)
        if overrides.get("follow_backbone") and not is_todbert(saved):
            declared = SentenceEncoder(name, hub)
            overrides = declared.config_fields(tokenizer, overrides) | overrides
            weights |= declared.dense_weights() if overrides.get("dense_layers") else {}
        elif overrides.get("follow_backbone") and not saved.get("follow_backbone"):
            overrides.setdefault("pooling", "last_turn")
        dtype = overrides.pop("dtype", None) or torch.float32
        config = convert_config(cls.config_class, settings, tokenizer, overrides)
        if config.max_position_embeddings > (most := cast(int, settings["max_position_embeddings"])):
            raise UsageError(f"{name} has {most} positions. A backbone's shape cannot be changed.")
        config.name_or_path, config.dtype = name, saved.get("dtype") or "float32" if dtype == "auto" else dtype
        model = cls(config).eval()
        whole = complete_weights(weights, f"bert.{model.base_model.words_name}", config, tokenizer, is_todbert(saved))
        prefix = "bert." if model.base_model is model else ""
        own = {key: value for key, value in model.state_dict().items() if not key.startswith("head.")}
        for key, value in own.items():
            if whole.get(prefix + key, torch.empty(0)).shape != value.shape:
                raise UsageError(f"The config does not fit {name} at {key}. A backbone's shape cannot be changed.")
        model.load_state_dict({key: whole[prefix + key] for key in own}, strict=False)
        choose_packing(name, config, model.base_model.backbone)
        model.has_new_head = f"{HEAD}transform.dense.weight" not in weights
        tokenizer.set_prompts(config.user_prompt, config.assistant_prompt)  # a head may embed its labels
        model._start_head(name, saved, tokenizer, hub)
        tokenizer.max_dialogue_length, tokenizer.spell_symbols = config.window, True
        tokenizer.keep_start = False  # it is for an encoder that is used untrained
        config.dtype = getattr(torch, config.dtype) if isinstance(config.dtype, str) else config.dtype
        return model.eval().to(config.dtype)

    def _start_head(self, name: str, settings: Settings, tokenizer: TodBertTokenizer, hub: Options) -> None:
        """Give a task's `head` its first weights, once the encoder has the backbone's."""

    def wanted(self, output_hidden_states: bool | None, output_attentions: bool | None) -> dict[str, bool]:
        """Those of the two options that are on, by the caller's word or else the config's."""
        options = {"output_hidden_states": output_hidden_states, "output_attentions": output_attentions}
        return {name: True for name, on in options.items() if (getattr(self.config, name) if on is None else on)}

    def planned(self, batch: Batch) -> PlannedBatch:
        """Add a `layout` to the batch. It holds the indices that `forward` needs, so that a GPU need not wait.

        A collator calls this last. Plan a batch again if its ids, masks or labels change.
        """
        return {**batch, "layout": self.layout_of(batch)}

    def layout_of(self, batch: Batch) -> Layout:
        masks = (batch.get(name) for name in ("attention_mask", "turn_mask", "read_mask"))
        return plan(self.config, batch["input_ids"], *masks)


def given(**arguments: Tensor | None) -> Batch:
    return {name: value for name, value in arguments.items() if value is not None}


def either(input_ids: Tensor | None, inputs_embeds: Tensor | None) -> Tensor:
    if len(tokens := given(ids=input_ids, vectors=inputs_embeds)) != 1:
        raise UsageError("Give exactly one of input_ids and inputs_embeds.")
    return next(iter(tokens.values()))


class TodBertModel(TodBertPreTrainedModel):
    """The encoder with no head. `pooler_output` is the dialogue's vector, as `config.pooling` defines it."""

    _keys_to_ignore_on_load_unexpected: ClassVar = [r"^cls\.", r"pooler\."]

    def __init__(self, config: TodBertConfig, add_pooling_layer: bool = False) -> None:
        """`add_pooling_layer` is taken for code written against stock BERT. Its pooler is not used."""
        super().__init__(config)
        config.check()  # `from_pretrained` sets its keyword arguments after the config's own check
        self.backbone = Backbone(config, self)
        self._no_split_modules = self.backbone.stock._no_split_modules | {type(self.layers[0]).__name__}
        if config.dense_layers:
            self.dense_layers = DenseLayers(config)
        self.post_init()

    def _replicate_for_data_parallel(self) -> Self:
        """`nn.DataParallel` copies modules only, so its replica would otherwise run the first device's layers."""
        replica = super()._replicate_for_data_parallel()
        replica.backbone = copy(self.backbone)
        replica.backbone.stock = self.backbone.stock._replicate_for_data_parallel()
        replica.backbone.share_parts(replica)
        return replica

    def _init_weights(self, module: nn.Module) -> None:
        self.backbone.stock._init_weights(self.backbone.stock if module is self else module)

    def train(self, mode: bool = True) -> Self:
        self.backbone.stock.training = mode
        return super().train(mode)

    def get_input_embeddings(self) -> nn.Embedding:
        return self.backbone.stock.get_input_embeddings()

    def set_input_embeddings(self, value: nn.Embedding) -> None:
        self.backbone.stock.set_input_embeddings(value)

    @property
    def words_name(self) -> str:
        """The name of the table of word vectors among the weights."""
        return next(f"{name}.weight" for name, each in self.named_modules() if each is self.get_input_embeddings())

    @property
    def layers(self) -> nn.ModuleList:
        return next(module for module in self.modules() if isinstance(module, nn.ModuleList))

    def encode(
        self, inputs: Inputs, layout: Layout, cache: TurnCache | None = None, **wanted: bool
    ) -> tuple[Tensor, dict[str, tuple[Tensor, ...]]]:
        """The [tokens, hidden] states that heads read, and the inner states that are `wanted`.

        Those need a layout that was planned `as_padded`.
        """
        states, inner = (layout["states"], {}) if "states" in layout else self._run(inputs, layout, cache, **wanted)
        if self.config.dense_layers:
            layout["projected"] = self.dense_layers(mean_states(states, layout))
        return states, inner

    def _run(
        self, inputs: Inputs, layout: Layout, cache: TurnCache | None, **wanted: bool
    ) -> tuple[Tensor, dict[str, tuple[Tensor, ...]]]:
        if cache and (not self.config.turn_causal or inputs.tokens.ndim != 2 or wanted):
            raise UsageError("A cache needs turn_causal and input_ids, and keeps no inner states.")
        self.backbone.stock.training = self.training
        if not wanted:
            return self.backbone.token_states(self.config, inputs, layout, cache), {}
        outputs, real = self.backbone.on_grid(self.config, inputs, layout, **wanted), layout["grid"][1] > 0
        masks = {"hidden_states": real[..., None], "attentions": real[:, None, :, None]}
        inner = {
            name: tuple(each * masks[name] for each in outputs[name]) for name in masks if f"output_{name}" in wanted
        }
        return outputs.last_hidden_state[real], inner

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
        layout: Layout | None = None,
    ) -> BaseModelOutputWithPooling:
        """Encode a padded batch. States at padding are zero.

        Args:
            read_mask: [batch, length]. The last layer computes only the marked positions and those that pooling
                reads, and `last_hidden_state` is [marked, hidden].
            turn_mask: [batch, length], 1 at the markers of turns. `pooler_output` has a vector for each, row by row. A
                row with no mark has one for its last turn.
            cache: For turn-causal attention. Exchanges that it holds are not encoded again.
            layout: From `planned`.
        """
        tokens, wanted = either(input_ids, inputs_embeds), self.wanted(output_hidden_states, output_attentions)
        if layout is None or wanted:
            layout = plan(self.config, tokens, attention_mask, turn_mask, read_mask, as_padded=bool(wanted))
        states, inner = self.encode(Inputs(tokens, token_type_ids, position_ids), layout, cache, **wanted)
        last = states[layout["marked"]] if "marked" in layout else padded(states, layout, tokens.shape)
        return BaseModelOutputWithPooling(last_hidden_state=last, pooler_output=pool(states, layout), **inner)

    def embed(
        self,
        input_ids: Tensor,
        attention_mask: Tensor | None = None,
        turn_mask: Tensor | None = None,
        layout: Layout | None = None,
    ) -> Tensor:
        """The `pooler_output` alone, which spares most of the last layer."""
        options = {"read_mask": torch.zeros_like(input_ids), "turn_mask": turn_mask, "layout": layout}
        return self(input_ids, attention_mask, **options, return_dict=True).pooler_output


@dataclass
class TodBertPreTrainingOutput(ModelOutput):
    """`loss` is the weighted sum of the other losses, each a mean. `logits` is [batch, length, vocabulary]."""

    loss: Tensor | None = None
    logits: Tensor | None = None
    mlm_loss: Tensor | None = None
    rcl_loss: Tensor | None = None
    hidden_states: tuple[Tensor, ...] | None = None
    attentions: tuple[Tensor, ...] | None = None
    context_vectors: Tensor | None = None
    response_vectors: Tensor | None = None
    anchor_loss: Tensor | None = None


class TodBertForPreTraining(TodBertPreTrainedModel):
    """The encoder with its pre-training losses.

    The masked-language-model loss (MLM) has it guess hidden words. The response contrastive loss (RCL) has it rank
    each context's true response above the others in the batch.
    """

    # True while the head is one that `from_backbone` made up, which knows nothing of word frequencies yet.
    has_new_head = False

    def __init__(self, config: TodBertConfig) -> None:
        super().__init__(config)
        self.bert = TodBertModel(config)
        self.cls = nn.ModuleDict({"predictions": VocabularyHead(config, self.get_input_embeddings().embedding_dim)})
        self.ranking = RankingHead()
        self._tied_weights_keys = {
            f"{HEAD}decoder.weight": f"bert.{self.bert.words_name}",
            f"{HEAD}decoder.bias": f"{HEAD}bias",
        }
        self.post_init()

    def _init_weights(self, module: nn.Module) -> None:
        super()._init_weights(module)
        if isinstance(module, VocabularyHead):
            init.zeros_(module.bias)

    @property
    def words_head(self) -> VocabularyHead:
        return cast(VocabularyHead, self.cls["predictions"])

    def get_output_embeddings(self) -> nn.Linear:
        return self.words_head.decoder

    def set_output_embeddings(self, new_embeddings: nn.Linear) -> None:
        self.words_head.decoder = new_embeddings
        self.words_head.bias = new_embeddings.bias

    @torch.no_grad()
    def set_word_prior(self, counts: Tensor) -> None:
        """Start the output bias at the log frequency of each word, which gradient steps take very long to reach."""
        self.words_head.decoder.bias.copy_(((counts + 0.1) / (counts + 0.1).sum()).log())
        self.has_new_head = False

    def planned(self, batch: Batch) -> PlannedBatch:
        if (ids := batch.get("anchor_input_ids")) is None:
            return super().planned(batch)
        layout = plan(self.config, ids, batch.get("anchor_attention_mask"), None, 0 * ids)
        return super().planned(batch) | {"anchor_layout": layout}

    def layout_of(self, batch: Batch, as_padded: bool = False) -> Layout:
        tokens = either(batch.get("input_ids"), batch.get("inputs_embeds"))
        masked = batch.get("labels", tokens.new_full(tokens.shape[:2], IGNORE)) != IGNORE
        masked = masked & (batch["attention_mask"] != 0) if "attention_mask" in batch else masked
        names = ("attention_mask", "response_input_ids", "response_attention_mask", "turn_mask")
        mask, responses, response_mask, turn_mask = map(batch.get, names)
        layout = plan_pairs(self.config, tokens, mask, responses, response_mask, turn_mask, masked, as_padded)
        layout["masked"] = masked.flatten().nonzero()[:, 0]
        return layout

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
        layout: Layout | None = None,
        anchor_input_ids: Tensor | None = None,
        anchor_attention_mask: Tensor | None = None,
        anchor_vectors: Tensor | None = None,
        anchor_layout: Layout | None = None,
    ) -> TodBertPreTrainingOutput:
        """Encode contexts, and compute each loss whose targets are given.

        Args:
            labels: [batch, length], the true id at masked positions and -100 elsewhere. Gives `mlm_loss`.
            response_input_ids: [batch or more, length]. Row i answers context i, and further rows are extra negatives.
                Gives `rcl_loss`.
            skip_logits: Compute only what the losses read. The default in training mode when there is a loss.
            turn_mask: [batch, length], 1 at the marker of each turn that ends a context, for several in a row.
            return_vectors: Give `context_vectors` and `response_vectors` in place of `rcl_loss`.
            anchor_input_ids, anchor_vectors: Single utterances, and the vectors that they should keep. Together they
                give `anchor_loss`.
            layout, anchor_layout: From `planned`.
        """
        tokens, responses = either(input_ids, inputs_embeds), response_input_ids
        if responses is not None and (input_ids is None or position_ids is not None):
            raise UsageError("Ranking responses (RCL) needs input_ids, and takes no position_ids.")
        wanted, (count, width) = self.bert.wanted(output_hidden_states, output_attentions), tokens.shape[:2]
        if layout is None or wanted:
            masks = given(
                attention_mask=attention_mask, response_attention_mask=response_attention_mask, turn_mask=turn_mask
            )
            batch = given(input_ids=input_ids, inputs_embeds=inputs_embeds, labels=labels, response_input_ids=responses)
            layout = self.layout_of({**batch, **masks}, as_padded=bool(wanted))
        if skip_logits is None:
            skip_logits = self.training and (labels is not None or responses is not None)
        if not skip_logits:
            layout = layout.copy()
            del layout["read"]
        rows = joined(tokens, responses)
        if token_type_ids is not None and responses is not None:
            token_type_ids = joined(token_type_ids, 0 * responses)
        states, inner = self.bert.encode(Inputs(rows, token_type_ids, position_ids), layout, None, **wanted)

        losses, outputs = {}, {}
        if labels is not None:
            losses["mlm_loss"] = self.words_head(
                states.index_select(0, layout["marked"]), labels.flatten()[layout["masked"]]
            )
        contexts, replies = self.ranking(states, layout, rows.shape[0] - count)
        if return_vectors:
            outputs = {"context_vectors": contexts, "response_vectors": replies}
        elif responses is not None:
            losses["rcl_loss"] = self.ranking.loss(self.config, contexts, replies, layout)
        if anchor_input_ids is not None and anchor_vectors is not None:
            vectors = self.bert.embed(anchor_input_ids, anchor_attention_mask, layout=anchor_layout)
            losses["anchor_loss"] = anchor_loss(vectors, anchor_vectors)
        if not skip_logits:
            logits = self.words_head(padded(states, layout, rows.shape)[:count, :width])
            outputs["logits"] = (
                logits if attention_mask is None else logits.masked_fill_(attention_mask[..., None] == 0, 0)
            )
        terms = [self.loss_weights[name] * value for name, value in losses.items()]
        return TodBertPreTrainingOutput(
            loss=torch.stack(terms).sum() if terms else None,
            hidden_states=tuple(state[:count, :width] for state in inner.get("hidden_states", ())) or None,
            attentions=tuple(each[:count, :, :width, :width] for each in inner.get("attentions", ())) or None,
            **losses,
            **outputs,
        )

    @property
    def loss_weights(self) -> dict[str, float]:
        return {f"{name}_loss": getattr(self.config, f"{name}_weight") for name in ("mlm", "rcl", "anchor")}
