"""The configuration of PersonaSparse."""

from typing import ClassVar

from ..dialogue import Json
from ..errors import UsageError
from .checks import VersionedConfig, check_choice, check_range
from .migrations import FORMAT_VERSION


class PersonaSparseConfig(VersionedConfig):
    """The backbone's shape in GPT-2's terms, and the choices that PersonaSparse adds. The defaults are the paper's.

    Args:
        max_context_length, max_persona_length, max_reply_length: The most tokens that each part is given. A model with
            few positions lowers them; see `windows`.
        attribute_vocab_size: Rows of the attribute table, which the trainer grows to fit the tokenizer.
        routing: `"separate"` is the paper's: one softmax for each route, over the encoder's final output. `"joint"` is
            one softmax over all three routes, which reads each layer's own keys and values, with
            the reply's positions following the context's.
        layerwise_memory: With separate routing, each block reads the keys and values of the encoder's own layer.
        route_gates: With separate routing, each head scales O_T and O_C by gates that start at 0. With a
            `merge_divisor` of 1 the decoder then starts out as its backbone.
        merge_divisor: With separate routing, what the sum of the routes is divided by. Their weights total 3, which the
            authors' code divides by. The paper's equation as printed has 1.
        persona_gain, alpha_power: With joint routing, a persona token weighs as much as persona_gain · α^alpha_power
            context tokens.
        persona_layer_share: With joint routing, the share of layers, from the top, that read the persona. GPT-2's
            low layers attend by position, and there the persona's positions overlap the context's.
        predictor: What α is predicted from. The paper's is the `"mean"` of the context's states. `"match"` reads the
            last turn, and how many of the persona's words the conversation has come near.
        fact_encoder: The name of a sentence encoder that matches the last turn to the persona's facts. The match picks
            the facts that are read, feeds the `"match"` predictor, and names the fact that a reply must carry.
        lm_weight, predictor_weight: λ1 and λ2 in L = L_D + λ1·L_LM + λ2·L_W.
        attribute_embeddings: Add the speaker's attributes to each context token. False is an ablation.
        fixed_alpha: Use this α and train no predictor. An ablation.
        label_alpha_share: The share of training replies whose α is the label r, not the prediction. 1 is an ablation.
        pretrained_init: `from_backbone` takes the weights. False, an ablation, takes only the shape.
        stage: The stage that last trained the weights, `"lm"` or `"persona"`. The trainer records it.
        backbone_settings: The stock config of a backbone that is not GPT-2. `from_backbone` sets it.
        reply_opening_length: Tokens at the end of a context that open the reply, in a chat backbone's turn format.
    """

    model_type = "persona_sparse"
    attribute_map: ClassVar = {
        "hidden_size": "n_embd",
        "max_position_embeddings": "n_positions",
        "num_attention_heads": "n_head",
        "num_hidden_layers": "n_layer",
    }

    vocab_size: int = 50258
    n_positions: int = 1024
    n_embd: int = 768
    n_layer: int = 12
    n_head: int = 12
    n_inner: int | None = None
    activation_function: str = "gelu_new"
    resid_pdrop: float = 0.1
    embd_pdrop: float = 0.1
    attn_pdrop: float = 0.1
    layer_norm_epsilon: float = 1e-5
    initializer_range: float = 0.02
    tie_word_embeddings: bool = True
    is_encoder_decoder: bool = True
    bos_token_id: int | None = None
    eos_token_id: int | None = None
    pad_token_id: int | None = None
    decoder_start_token_id: int | None = None

    max_context_length: int = 512
    max_persona_length: int = 512
    max_reply_length: int = 128
    attribute_vocab_size: int = 1
    routing: str = "separate"
    persona_gain: float = 1.0
    persona_layer_share: float = 1.0
    lm_weight: float = 0.2
    predictor_weight: float = 0.5
    attribute_embeddings: bool = True
    fixed_alpha: float | None = None
    label_alpha_share: float = 0.0
    pretrained_init: bool = True
    stage: str = "persona"
    format_version: int = FORMAT_VERSION
    merge_divisor: float = 3.0
    alpha_power: float = 0.5
    predictor: str = "mean"
    backbone_settings: dict[str, Json] | None = None
    reply_opening_length: int = 0
    layerwise_memory: bool = False
    route_gates: bool = False
    fact_encoder: str | None = None

    @property
    def windows(self) -> dict[str, int]:
        """The three length limits, as far as `n_positions` allows. With joint routing a reply follows its context."""
        reply = min(self.max_reply_length, self.n_positions // 2)
        room = self.n_positions - (reply if self.routing == "joint" else 0)
        return {
            "max_context_length": min(self.max_context_length, room),
            "max_persona_length": min(self.max_persona_length, self.n_positions),
            "max_reply_length": reply,
        }

    @property
    def persona_comes_first(self) -> bool:
        """Rotary positions are relative, so the persona can stand before the context without moving it."""
        return self.routing == "joint" and "rope_parameters" in (self.backbone_settings or {})

    def check(self) -> None:
        check_choice(self, "routing", "separate", "joint")
        check_choice(self, "predictor", "mean", "match")
        check_range(self, "initializer_range", "n_inner", "lm_weight", "predictor_weight")
        check_range(self, "persona_gain", "persona_layer_share", "merge_divisor", "alpha_power", at_least=1e-6)
        check_range(self, "max_context_length", "max_persona_length", "max_reply_length", at_least=2)
        check_range(self, "n_positions", at_least=8)
        check_range(self, "n_embd", "n_layer", "n_head", "attribute_vocab_size", at_least=1)
        check_range(self, "resid_pdrop", "embd_pdrop", "attn_pdrop", below=1)
        check_range(self, "fixed_alpha", "persona_layer_share", "label_alpha_share", at_most=1)
        if self.n_embd % self.n_head and self.backbone_settings is None:
            raise UsageError(f"n_embd ({self.n_embd}) must be a multiple of n_head ({self.n_head}).")
