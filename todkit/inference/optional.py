"""Import a package that only some features need, so that an export or a checkpoint's code runs without it."""

import importlib
from types import ModuleType

from ..errors import UsageError


def import_optional(name: str, requirement: str = '"todkit[onnx]"') -> ModuleType:
    try:
        return importlib.import_module(name)
    except ImportError as error:
        raise UsageError(f"This needs {name.partition('.')[0]} ({error}). Run: pip install {requirement}") from error
