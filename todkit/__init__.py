"""Dialogue models for Hugging Face Transformers.

Importing this package registers its configs, models, tokenizers and pipelines with the Auto classes. Public names load
on first use, so reading data does not pay for importing torch.
"""

import re
from importlib import import_module
from pathlib import Path

from .import_hook import after_import
from .jobs import JOBS, Lazy

__version__ = "0.3.0"

# In a checkout, the four packages of the models lie beside this folder.
if not Path(__file__).with_name("trainers").is_dir():
    __path__.append(str(Path(__file__).parents[1]))

# The stub lists the public names for type checkers and for us. A job's model and Trainer need no line there.
_STUB = Path(__file__).with_suffix(".pyi").read_text(encoding="utf-8")
_PATHS = [f"{module}:{name}" for module, name in re.findall(r"^from \.(\S+) import (\w+)", _STUB, re.MULTILINE)]
_PATHS += [part.path for job in JOBS.values() for part in (job.model, job.trainer)]
_PUBLIC = {path.partition(":")[2]: Lazy[object](path) for path in _PATHS}
__all__ = sorted(_PUBLIC)


def __getattr__(name: str) -> object:
    if name not in _PUBLIC:
        raise AttributeError(f"module 'todkit' has no attribute {name!r}")
    return _PUBLIC[name]()


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})


after_import("transformers", lambda: import_module(".registration", __name__))
