"""LoRA (Hu et al. 2021, arXiv 2106.09685) through PEFT."""

import copy
import hashlib
from pathlib import Path
from typing import TYPE_CHECKING

from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from transformers import PreTrainedModel
from transformers.pytorch_utils import Conv1D

from ..configuration.ownership import ADAPTER_MARK
from ..errors import UsageError

if TYPE_CHECKING:
    from peft import LoraConfig, PeftConfig, PeftModel

ADAPTER_FOLDER = "adapter"
_WEIGHTS_FILE = "adapter_model.safetensors"
# The small parts that train in full, in any of our models.
_HEADS = (
    "head",
    "cls.predictions.transform.dense",
    "transformer.attributes",
    "transformer.predictor",
    "transformer.gates",
)


def digest_of(weight: Tensor) -> str:
    return hashlib.sha256(weight.detach().float().cpu().numpy().tobytes()).hexdigest()[:12]


def is_peft_wrapped(model: nn.Module) -> bool:
    return hasattr(model, "get_base_model")


def plain_model(model: PreTrainedModel) -> PreTrainedModel:
    """Return our model, inside PEFT's wrapper if it has one."""
    return model.get_base_model() if is_peft_wrapped(model) else model


def lora_config(model: PreTrainedModel, rank: int = 8, alpha: float | None = None) -> "LoraConfig":
    """Return a `peft.LoraConfig` for one of our models, which also trains its markers or separator, and its head.

    Every dense layer of the stack gets an adapter, unless it is frozen. `alpha` is twice the rank by default.
    """
    try:
        from peft import LoraConfig
    except ImportError:
        raise UsageError("LoRA needs PEFT. Install it with `pip install 'todkit[lora]'`.") from None
    modules, names = dict(model.named_modules()), {each: name for name, each in model.named_modules()}
    dense = [each for each in model.base_model.layers.modules() if isinstance(each, nn.Linear | Conv1D)]
    markers = [getattr(model.config, f"{kind}_token_id", None) for kind in ("usr", "sys", "eos")]
    markers = markers[2:] if model.config.is_encoder_decoder else markers[:2]
    heads = [f"head.{job}.head" for job in getattr(model.config, "heads", None) or ()] or _HEADS
    return LoraConfig(
        r=rank,
        lora_alpha=alpha or 2 * rank,  # type: ignore[arg-type]
        target_modules=[names[each] for each in dense if each.weight.requires_grad],
        fan_in_fan_out=any(isinstance(each, Conv1D) for each in dense),
        modules_to_save=[name for name in heads if name in modules and list(modules[name].parameters())],
        trainable_token_indices={names[model.get_input_embeddings()]: [each for each in markers if each is not None]},
    )


def _adapter_weights(wrapped: nn.Module) -> dict[str, Tensor]:
    from peft import get_peft_model_state_dict

    weights = get_peft_model_state_dict(wrapped, save_embedding_layers=False)
    return {name: each.detach().cpu().clone() for name, each in weights.items()}


def _write_adapter(config: "PeftConfig", weights: dict[str, Tensor], checkpoint: Path) -> None:
    config.save_pretrained(str(checkpoint / ADAPTER_FOLDER))
    save_file(weights, checkpoint / ADAPTER_FOLDER / _WEIGHTS_FILE, {"format": "pt", "writer": ADAPTER_MARK})


class UserAdapter:
    """Saves a model that the user has wrapped with PEFT, in the same way as `Adapter`."""

    def __init__(self, wrapped: "PeftModel") -> None:
        self._wrapped = wrapped

    def merged_model(self) -> PreTrainedModel:
        return copy.deepcopy(self._wrapped).merge_and_unload()

    def save(self, checkpoint: Path) -> None:
        _write_adapter(self._wrapped.active_peft_config, _adapter_weights(self._wrapped), checkpoint)


class Adapter:
    """Sits in a model's layers from its creation until `merge`, so that the model keeps its class and methods."""

    def __init__(self, model: PreTrainedModel, rank: int, alpha: float | None) -> None:
        self._trained_before = {name: each.requires_grad for name, each in model.named_parameters()}
        self.base_weights = {name: each.detach().to("cpu", copy=True) for name, each in model.state_dict().items()}
        # Tells the weights that an adapter was trained on from those that it has been merged into.
        self.base_digest = digest_of([each for each in model.base_model.layers.parameters() if each.ndim == 2][-1])
        self._config = lora_config(model, rank, alpha)
        from peft import get_peft_model

        self._model, self._wrapped = model, get_peft_model(model, self._config)
        self._final_weights: dict[str, Tensor] | None = None

    def merged_model(self) -> PreTrainedModel:
        return self._model if self._final_weights else copy.deepcopy(self._wrapped).merge_and_unload()

    def merge(self) -> None:
        self._final_weights = _adapter_weights(self._wrapped)
        for name, each in self._wrapped.merge_and_unload().named_parameters():
            each.requires_grad_(self._trained_before[name])

    def _weights_to_save(self) -> dict[str, Tensor]:
        """Return the adapters, and the head as it is now: it may have been calibrated since the merge."""
        if self._final_weights is None:
            return _adapter_weights(self._wrapped)
        now = {f"base_model.model.{name}": each for name, each in self._model.state_dict().items()}
        return {name: now.get(name, each).cpu().clone() for name, each in self._final_weights.items()}

    def save(self, checkpoint: Path) -> None:
        _write_adapter(self._config, self._weights_to_save(), checkpoint)

    def load(self, checkpoint: Path) -> None:
        from peft import set_peft_model_state_dict

        if not (checkpoint / ADAPTER_FOLDER / _WEIGHTS_FILE).is_file():
            raise UsageError(f"{checkpoint} is from a run without LoRA. Resume without lora_rank.")
        set_peft_model_state_dict(self._wrapped, load_file(checkpoint / ADAPTER_FOLDER / _WEIGHTS_FILE))
