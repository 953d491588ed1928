"""Run a model in another number type."""

from copy import deepcopy

from transformers import PreTrainedModel


def in_dtype(model: PreTrainedModel, dtype: object) -> PreTrainedModel:
    return model if dtype in (None, "auto", model.dtype) else deepcopy(model).to(dtype)
