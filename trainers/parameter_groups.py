"""Treat some weights apart: freeze them, or give them optimizer settings of their own."""

import logging
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager

from torch import nn
from torch.optim import Optimizer
from transformers import PreTrainedModel

logger = logging.getLogger(__name__)


@contextmanager
def frozen_parts(parts: Iterable[nn.Module]) -> Iterator[None]:
    parameters = [parameter for part in parts for parameter in part.parameters() if parameter.requires_grad]
    for parameter in parameters:
        parameter.requires_grad_(False)
    try:
        yield
    finally:
        for parameter in parameters:
            parameter.requires_grad_(True)


def frozen(encoder: PreTrainedModel, layers: int, embeddings: bool) -> AbstractContextManager[None]:
    """Freeze that many layers from the bottom, and the embeddings if they are asked for or lie below a frozen layer."""
    if layers >= (count := len(encoder.layers)):
        logger.warning("frozen_layers is %d and the model has %d layers. The last one will train.", layers, count)
    lowest = next(part for part in encoder.children() if encoder.get_input_embeddings() in part.modules())
    return frozen_parts([lowest, *encoder.layers[:-1][:layers]] if layers or embeddings else [])


def split_param_group(optimizer: Optimizer, weights: Iterable[nn.Parameter], **settings: float) -> None:
    """Move these weights into groups of their own, which differ from those that they leave by `settings`."""
    chosen = set(weights)
    for group in list(optimizer.param_groups):
        if moved := [each for each in group["params"] if each in chosen]:
            group["params"] = [each for each in group["params"] if each not in chosen]
            optimizer.add_param_group(group | settings | {"params": moved})
