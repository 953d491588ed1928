"""The configuration of TOD-BERT."""

from typing import cast

from ..dialogue import Json
from ..errors import UsageError
from .checks import VersionedConfig, check_choice, check_range
from .migrations import FORMAT_VERSION

DENSE_ACTIVATIONS = ("Identity", "Tanh", "ReLU", "GELU", "SiLU", "Sigmoid")  # classes of torch.nn


class TodBertConfig(VersionedConfig):
    """The backbone's shape in BERT's terms, and the choices that TOD-BERT adds. The defaults are the paper's.

    Args:
        backbone_settings: The stock config of a backbone that is not BERT. `from_backbone` sets it.
        packed: Several sequences may share a row of input. `from_backbone` turns it off where that is not exact.
        usr_token_id, sys_token_id: Ids of the markers that open a turn. `from_backbone` sets them.
        max_context_length: Tokens of a dialogue that trainers and pipelines keep. The oldest go first.
        turn_causal: A token sees only its own exchange (a system turn and the user turn after it) and earlier ones,
            so that one pass answers every turn.
        pooling: A dialogue's vector is its `"cls"` state, or the mean over its `"last_turn"`.
        similarity: Contexts and responses are compared by `"dot"` product or by `"cosine"`.
        temperature: Divides cosines. A dot product is left as it is.
        symmetric_loss: Also rank contexts for each response, and average the two directions.
        mask_equal_responses: A response equal to the true one is not counted as a negative.
        mlm_weight, rcl_weight: Weights of the paper's two pre-training losses. A loss with weight 0 is not trained.
        anchor_weight: Weight of a third, which holds the vectors of single utterances close to those that the backbone
            gave them. It keeps pre-training from undoing what the backbone knew about sentences.
        follow_backbone: `from_backbone` takes the pooling, prompts, dense layers and length that a
            sentence-transformers backbone declares, except those that you give. Other backbones get `"last_turn"`.
        user_prompt, assistant_prompt: Text that the encoder reads before each of that speaker's turns.
        dense_layers: Applied in order to the pooled vector. Each has `out_features`, `bias` and `activation`.
    """

    model_type = "todbert"

    vocab_size: int = 30524
    hidden_size: int = 768
    num_hidden_layers: int = 12
    num_attention_heads: int = 12
    intermediate_size: int = 3072
    hidden_act: str = "gelu"
    hidden_dropout_prob: float = 0.1
    attention_probs_dropout_prob: float = 0.1
    max_position_embeddings: int = 512
    type_vocab_size: int = 2
    initializer_range: float = 0.02
    layer_norm_eps: float = 1e-12
    tie_word_embeddings: bool = True
    pad_token_id: int | None = 0

    backbone_settings: dict[str, Json] | None = None
    packed: bool = True
    usr_token_id: int | None = None
    sys_token_id: int | None = None
    max_context_length: int = 512
    turn_causal: bool = False
    pooling: str = "cls"
    similarity: str = "dot"
    temperature: float = 0.05
    symmetric_loss: bool = False
    mask_equal_responses: bool = False
    mlm_weight: float = 1.0
    rcl_weight: float = 1.0
    format_version: int = FORMAT_VERSION
    anchor_weight: float = 0.0
    follow_backbone: bool = False
    user_prompt: str = ""
    assistant_prompt: str = ""
    dense_layers: list[dict[str, Json]] | None = None

    @property
    def window(self) -> int:
        """The most tokens that one context or response is given."""
        return min(self.max_context_length, self.max_position_embeddings)

    @property
    def vector_size(self) -> int:
        """How many of a dialogue's `hidden_size` numbers are used. The rest are zero."""
        return cast(int, self.dense_layers[-1]["out_features"]) if self.dense_layers else self.hidden_size

    def check(self) -> None:
        check_choice(self, "pooling", "cls", "last_turn")
        check_choice(self, "similarity", "dot", "cosine")
        check_range(self, "mlm_weight", "rcl_weight", "anchor_weight", "initializer_range")
        check_range(self, "temperature", at_least=1e-6)
        check_range(self, "max_context_length", at_least=3)
        check_range(self, "hidden_dropout_prob", "attention_probs_dropout_prob", below=1)
        if not self.mlm_weight and not self.rcl_weight:
            raise UsageError("mlm_weight and rcl_weight are both 0, which leaves nothing to train. Raise one of them.")
        if (width := self.hidden_size) % (heads := self.num_attention_heads):
            raise UsageError(f"hidden_size ({width}) must be a multiple of num_attention_heads ({heads}).")
        for layer in self.dense_layers or ():
            is_whole = isinstance(layer, dict) and layer.keys() == {"out_features", "bias", "activation"}
            if not is_whole or layer["activation"] not in DENSE_ACTIVATIONS:
                raise UsageError(
                    f"Each of dense_layers needs out_features, bias and an activation "
                    f"({', '.join(DENSE_ACTIVATIONS)}), not {layer!r}."
                )
        if self.vector_size > self.hidden_size:
            raise UsageError(
                f"The last Dense layer gives {self.vector_size} numbers, and todkit's heads take at most the "
                f"encoder's {self.hidden_size}. Choose another encoder, or train with --dense_layers '[]'."
            )
