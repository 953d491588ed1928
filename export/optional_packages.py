"""Import a package that todkit does not require."""

from importlib import import_module
from types import ModuleType

from ..errors import UsageError

_ONNX_EXTRA = '"todkit[onnx]"'
_REQUIREMENTS = {"onnx": _ONNX_EXTRA, "onnxruntime": _ONNX_EXTRA, "sentence_transformers": "sentence-transformers"}


def import_optional(name: str) -> ModuleType:
    """The module, or a ValueError that says what to install."""
    package = name.partition(".")[0]
    try:
        return import_module(name)
    except ImportError as error:
        raise UsageError(f"This format needs {package} ({error}). Run: pip install {_REQUIREMENTS[package]}") from error
