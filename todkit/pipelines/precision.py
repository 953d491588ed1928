"""Run a model in another number type."""

from copy import deepcopy
from functools import partial
from typing import NoReturn
from warnings import catch_warnings

import torch
from torch import Tensor, nn
from transformers import PreTrainedModel

from ..errors import UsageError

_FLOATS = {"float32": torch.float32, "fp16": torch.float16, "bf16": torch.bfloat16}


class Int8Linear(nn.Module):
    """A linear layer in 8-bit integers on a CPU. Each token is scaled by its own range, so no other sways it."""

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        # Weights keep to 7 bits, because full-range products overflow on processors without VNNI.
        scales = linear.weight.detach().abs().amax(1).clamp(min=1e-12) / 63
        with catch_warnings(action="ignore"):  # torch deprecates quantized tensors, and has no other kernel as fast
            levels = torch.quantize_per_channel(linear.weight.detach(), scales, (0 * scales).long(), 0, torch.qint8)
        self.packed = torch.ops.quantized.linear_prepack(levels, None)
        self.weight_sums = levels.dequantize().sum(1)
        self.bias = torch.zeros(linear.out_features) if linear.bias is None else linear.bias.detach()

    def forward(self, input: Tensor) -> Tensor:
        # The kernel scales by the range of its whole input. Mapping every token onto [0, 1] makes that a constant.
        tokens = input.detach().flatten(0, -2)
        low = tokens.amin(1, keepdim=True)
        shifted = tokens - low
        span = shifted.amax(1, keepdim=True).clamp_(min=1e-12)
        products = torch.ops.quantized.linear_dynamic(shifted.div_(span), self.packed)
        torch.addcmul(self.bias, products, span, out=products).addcmul_(low, self.weight_sums)
        return products.unflatten(0, input.shape[:-1])


def _refuse(*args: object, **kwargs: object) -> NoReturn:
    raise UsageError("An int8 model only answers. To save or train it, load its checkpoint without dtype.")


def _only_evaluating(model: nn.Module, mode: bool = True) -> nn.Module:
    return _refuse() if mode else model


def in_dtype(model: PreTrainedModel, dtype: object) -> PreTrainedModel:
    """Return the model itself if it is of that type, and else a copy that is."""
    name = str(dtype).removeprefix("torch.")
    wanted = _FLOATS.get(name) or getattr(torch, name, None)
    if dtype in (None, "auto") or wanted is (torch.int8 if hasattr(model, "is_int8") else model.dtype):
        return model
    if not isinstance(wanted, torch.dtype) or not (wanted.is_floating_point or wanted is torch.int8):
        raise UsageError(f'dtype must be "bf16", "int8" or a floating-point type, not {dtype!r}.')
    if hasattr(model, "is_int8") or not model.state_dict():
        raise UsageError("This model's weights are converted already. Load its checkpoint with the dtype you want.")
    if wanted is torch.int8 and model.can_generate():
        raise UsageError('int8 is for TOD-BERT. A model that writes replies takes dtype="bf16".')
    model = deepcopy(model)
    if wanted is not torch.int8:
        for tensor in model.state_dict(keep_vars=True).values():  # other buffers, such as rotary angles, stay exact
            tensor.data = tensor.data.to(wanted if tensor.is_floating_point() else tensor.dtype)
        return model
    for name, module in list(model.to("cpu", torch.float32).eval().base_model.named_modules()):
        if type(module) is nn.Linear:
            model.base_model.set_submodule(name, Int8Linear(module))
    model.is_int8 = model.base_model.is_int8 = True
    model.train = partial(_only_evaluating, model)
    model.save_pretrained = model.push_to_hub = model.state_dict = _refuse
    return model
