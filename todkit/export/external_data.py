"""Store several graphs' weights in one file, each array once."""

from collections.abc import Mapping
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING

from ..inference.optional import import_optional

if TYPE_CHECKING:
    from onnx import ModelProto

_MIN_BYTES, _ALIGNMENT = 1024, 64


def save_with_shared_weights(models: Mapping[Path, "ModelProto"], weights_file: Path) -> None:
    """The graphs' files must lie beside that of the weights."""
    onnx, offsets = import_optional("onnx"), dict[bytes, int]()
    with weights_file.open("wb") as file:
        for path, model in models.items():
            for tensor in model.graph.initializer:
                if len(data := tensor.raw_data) < _MIN_BYTES:
                    continue
                if (key := sha256(data).digest()) not in offsets:
                    offsets[key] = file.tell()
                    file.write(data + bytes(-len(data) % _ALIGNMENT))
                onnx.external_data_helper.set_external_data(tensor, weights_file.name, offsets[key], len(data))
                tensor.ClearField("raw_data")
            path.write_bytes(model.SerializeToString())
