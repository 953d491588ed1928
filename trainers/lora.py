"""LoRA (Hu et al. 2021, arXiv 2106.09685) through PEFT."""

import copy
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from safetensors.torch import load_file, save_file
from torch import nn
from transformers.pytorch_utils import Conv1D

from ..errors import UsageError
from .blending import digest_of, weights_of
from .hub.publishing import PublishingTrainer

ADAPTER_FOLDER = "adapter"
_WEIGHTS_FILE = "adapter_model.safetensors"
# The layers that get adapters, and the small parts that train in full, in any of our models.
_STACKS = ("bert.encoder.layer.", "transformer.h.")
_HEADS = ("head", "cls.predictions.transform.dense", "transformer.attributes", "transformer.predictor")


def _peft() -> Any:
    try:
        import peft
    except ImportError:
        raise UsageError("LoRA needs PEFT. Install it with `pip install 'todkit[lora]'`.") from None
    return peft


def lora_config(model: Any, rank: int = 8, alpha: float | None = None) -> Any:
    """A `peft.LoraConfig` for one of our models, which also trains its markers or separator, and its head.

    Every dense layer of the stack gets an adapter, unless it is frozen. `alpha` is twice the rank by default.
    """
    modules, config = dict(model.named_modules()), model.config
    dense = {name: each for name, each in modules.items() if isinstance(each, nn.Linear | Conv1D)}
    words = next(name for name, each in modules.items() if each is model.get_input_embeddings())
    markers = [getattr(config, f"{kind}_token_id", None) for kind in ("usr", "sys", "eos")]
    return _peft().LoraConfig(
        r=rank,
        lora_alpha=alpha or 2 * rank,
        target_modules=[name for name, each in dense.items() if name.startswith(_STACKS) and each.weight.requires_grad],
        fan_in_fan_out=any(isinstance(each, Conv1D) for each in dense.values()),
        modules_to_save=[name for name in _HEADS if name in modules and list(modules[name].parameters())],
        trainable_token_indices={words: [each for each in markers if each is not None]},
    )


class Adapter:
    """Sits in a model's layers from its creation until `merge`, so that the model keeps its class and methods."""

    def __init__(self, model: Any, rank: int, alpha: float | None) -> None:
        self._trained_before = {name: each.requires_grad for name, each in model.named_parameters()}
        self.base_weights = weights_of(model)
        self._config = lora_config(model, rank, alpha)
        self._wrapped = _peft().get_peft_model(model, self._config)
        self._final_weights: dict[str, Any] | None = None

    @property
    def is_merged(self) -> bool:
        return self._final_weights is not None

    def _weights(self) -> dict[str, Any]:
        weights = _peft().get_peft_model_state_dict(self._wrapped, save_embedding_layers=False)
        return {name: each.detach().cpu().clone() for name, each in weights.items()}

    def merged_copy(self) -> Any:
        return copy.deepcopy(self._wrapped).merge_and_unload()

    def merge(self) -> None:
        self._final_weights = self._weights()
        for name, each in self._wrapped.merge_and_unload().named_parameters():
            each.requires_grad_(self._trained_before[name])

    def save(self, checkpoint: Path) -> None:
        self._config.save_pretrained(checkpoint / ADAPTER_FOLDER)
        save_file(self._final_weights or self._weights(), checkpoint / ADAPTER_FOLDER / _WEIGHTS_FILE)

    def load(self, checkpoint: Path) -> None:
        if not (checkpoint / ADAPTER_FOLDER / _WEIGHTS_FILE).is_file():
            raise UsageError(f"{checkpoint} is from a run without LoRA. Resume without lora_rank.")
        _peft().set_peft_model_state_dict(self._wrapped, load_file(checkpoint / ADAPTER_FOLDER / _WEIGHTS_FILE))


class LoraTrainer(PublishingTrainer):
    """Under `lora_rank`, every save holds an ordinary merged model, and beside it the adapter that resuming reads."""

    _adapter: Adapter | None = None
    model: Any
    optimizer: Any

    def _base_digest(self) -> str:
        """Tells the weights that an adapter was trained on from those that it has been merged into."""
        stack = (each for name, each in self.model.named_parameters() if name.startswith(_STACKS) and each.ndim == 2)
        return digest_of(list(stack)[-1])

    @contextmanager
    def adapted(self, resuming: bool) -> Iterator[dict[str, str]]:
        """Surround the training loop. Gives what a resumed run must share with this one."""
        earlier, self._adapter = self._adapter, None
        if self.args.lora_rank is None:
            yield {}
            return
        if earlier and resuming:
            self.model.load_state_dict(earlier.base_weights)
        if self.optimizer is not None or hasattr(self.model, "peft_config"):
            raise UsageError("lora_rank adds the adapters itself. Pass a plain model, and no optimizer.")
        settings = {"the digest of the weights under the adapter": self._base_digest()}
        self._adapter = Adapter(self.model, self.args.lora_rank, self.args.lora_alpha)
        try:
            yield settings
        finally:
            self._adapter.merge()
            self.model_wrapped, self.optimizer = self.model, None  # both hold the adapters' weights

    def _save(self, output_dir: str | None = None, state_dict: Any = None) -> None:
        if not self.args.should_save:
            return
        folder, adapter, model = Path(output_dir or self.args.output_dir), self._adapter, self.model
        self.model = adapter.merged_copy() if adapter and not adapter.is_merged else model
        try:
            super()._save(output_dir, state_dict)
        finally:
            self.model = model
        if adapter:
            adapter.save(folder)
        elif (folder / ADAPTER_FOLDER / _WEIGHTS_FILE).is_file() and self.args.overwrite_output_dir:
            shutil.rmtree(folder / ADAPTER_FOLDER)  # that of the model that was here before

    def _load_from_checkpoint(self, resume_from_checkpoint: str, model: Any = None) -> None:
        if self._adapter:
            self._adapter.load(Path(resume_from_checkpoint))
        else:
            super()._load_from_checkpoint(resume_from_checkpoint, model)

    def _load_best_model(self) -> None:
        if self._adapter:
            self._adapter.load(Path(self.state.best_model_checkpoint))
        else:
            super()._load_best_model()
