"""The layers that a sentence encoder applies to its pooled vector."""

from collections import OrderedDict
from typing import cast

from torch import Tensor, nn
from torch.nn.functional import pad

from ...configuration.todbert import TodBertConfig


class DenseLayers(nn.Sequential):
    """[answers, hidden] -> [answers, hidden]. Zeros fill up a narrower result, which changes no product or cosine."""

    def __init__(self, config: TodBertConfig) -> None:
        super().__init__()
        width = config.hidden_size
        for layer in config.dense_layers or ():
            linear = nn.Linear(width, width := cast(int, layer["out_features"]), bool(layer["bias"]))
            self.append(nn.Sequential(OrderedDict(linear=linear, activation=getattr(nn, str(layer["activation"]))())))
        self.zeros = config.hidden_size - width

    def forward(self, input: Tensor) -> Tensor:
        return pad(super().forward(input), (0, self.zeros))
