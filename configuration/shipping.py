"""Save source code beside a checkpoint, so that it loads with `trust_remote_code=True` where todkit is absent.

A model's module and all that it imports from us are joined into one file, and a tokenizer's into another. A shipped
module imports our others as `from ..folder.module import X`, at its top, and no two may give one name different
meanings. What a module imports under `TYPE_CHECKING`, or finds with `pkgutil.resolve_name`, is left out.
"""

import importlib.util
import inspect
import os
import re
import sys
from pathlib import Path
from typing import ClassVar

from huggingface_hub import CommitInfo

from .endpoint_handler import EndpointHandler
from .hub import PushesPrivately
from .ownership import CODE_MARK
from .staging import staged

_PREFIX = "todkit_"
_WEIGHT_PATTERNS = ("model.safetensors", "model.safetensors.index.json", "model-*-of-*.safetensors")
# `todkit.load` would answer with an export's graphs in place of the weights beside them.
_EXPORT_PATTERNS = ("model.onnx", "model.onnx.data", "fused.onnx", "head_*.onnx", "tables.npz")
_RELATIVE_IMPORT = re.compile(r"^from (\.[\w.]+) import (?:\([^)]*\)|.*)\n", re.MULTILINE)
_FUTURE = "from __future__ import annotations\n"
_ONLY_FOR_TYPES = re.compile(rf"^if TYPE_CHECKING:\n(    .*\n|\n)+|^{_FUTURE}", re.MULTILINE)


def _source_of(module: str) -> str:
    return Path(inspect.getfile(sys.modules[module])).read_text(encoding="utf-8")


def _flat_name(module: str) -> str:
    # Code that was itself loaded from a checkpoint has its name already.
    last = module.rpartition(".")[2]
    return last if last.startswith(_PREFIX) else module.replace(".", "_")


def gather_sources(module: str, sources: dict[str, str]) -> dict[str, str]:
    """Add a module's source, without its imports of our modules, after the sources of those."""
    if module not in sources:
        source = _ONLY_FOR_TYPES.sub("", _source_of(module))
        for name in _RELATIVE_IMPORT.findall(source):
            gather_sources(importlib.util.resolve_name(name, module.rpartition(".")[0]), sources)
        sources[module] = _RELATIVE_IMPORT.sub("", source)
    return sources


def _joined_source(module: str) -> str:
    if (source := _source_of(module)).startswith(CODE_MARK):
        return source
    return CODE_MARK + _FUTURE + "".join(f"\n\n# {name}\n{text}" for name, text in gather_sources(module, {}).items())


def _default_endpoint_files() -> dict[str, bytes]:
    # In a checkpoint's code, the handler's module lies between two headings.
    handler = _source_of(EndpointHandler.__module__).split("\n\n# todkit.configuration.endpoint_handler\n")[-1]
    handler = handler.partition("\n\n# todkit.")[0]
    # Upgrading the container's own transformers, torch or numpy would keep it from starting.
    requirements = f"{handler.splitlines()[0]}\ndateparser>=1.5\ngoogle-re2>=1.1\ntext2num>=3.1\n"
    return {"handler.py": handler.encode(), "requirements.txt": requirements.encode()}


def endpoint_files(folder: Path) -> dict[str, bytes]:
    """Return the files that an Inference Endpoint needs, by name. A person's own handler in `folder` is kept."""
    files = _default_endpoint_files()
    found = {name: (folder / name).read_bytes() for name in files if (folder / name).is_file()}
    own = {name: data for name, data in found.items() if not data.startswith(files[name].splitlines()[0])}
    return files | own if b"EndpointHandler" in own.get("handler.py", b"") else files


class PushesEndpoint(PushesPrivately):
    """Mixin that adds `endpoint_files` to a push. A plain save adds none, as their names may be taken there."""

    def _upload_modified_files(
        self, working_dir: str | os.PathLike[str], *args: object, **kwargs: object
    ) -> CommitInfo:
        # `push_to_hub` and `save_pretrained(push_to_hub=True)` meet only here, with a scratch folder.
        folder = Path(working_dir)
        files = endpoint_files(folder) if (folder / "config.json").exists() else {}
        try:
            for name, data in files.items():
                (folder / name).write_bytes(data)
            return super()._upload_modified_files(working_dir, *args, **kwargs)  # type: ignore[misc]
        finally:
            for name in files:
                (folder / name).unlink(missing_ok=True)


class ShipsCode(PushesEndpoint):
    """Mixin for a model or tokenizer whose `save_pretrained` also writes the code that loads it."""

    # Auto class name -> name of a class in the module that sets this attribute
    auto_classes: ClassVar[dict[str, str]]
    # Files of an earlier model that must go, even if this save writes none of their names.
    replaced_files: ClassVar[tuple[str, ...]] = (*_WEIGHT_PATTERNS, *_EXPORT_PATTERNS, "generation_config.json")

    def ship_code(self, folder: str | os.PathLike[str]) -> dict[str, str]:
        """Write the source file into `folder`, and return the `auto_map` that points at it."""
        owner = next(cls for cls in type(self).__mro__ if "auto_classes" in vars(cls))
        os.makedirs(folder, exist_ok=True)
        module = _flat_name(owner.__module__)
        Path(folder, f"{module}.py").write_text(_joined_source(owner.__module__), encoding="utf-8")
        config = {"AutoConfig": owner.config_class.__name__} if hasattr(owner, "config_class") else {}
        return {auto: f"{module}.{name}" for auto, name in (self.auto_classes | config).items()}

    def save_own_files(self, folder: Path) -> None:
        """Write what the stock `save_pretrained` knows nothing of."""
        auto_map = self.ship_code(folder)
        if config := getattr(self, "config", None):
            config.auto_map = auto_map
        else:
            self._auto_map = {"AutoTokenizer": [None, auto_map["AutoTokenizer"]]}

    def save_pretrained(
        self, save_directory: str | os.PathLike[str], *args: object, **kwargs: object
    ) -> tuple[str, ...] | None:
        """As the stock method, but a save that fails leaves the folder's earlier checkpoint as it was."""
        save = super().save_pretrained
        if not kwargs.get("is_main_process", True):
            return save(save_directory, *args, **kwargs)
        key_file = "config.json" if hasattr(self, "config") else "tokenizer.json"
        with staged(Path(save_directory), key_file, self.replaced_files if hasattr(self, "config") else ()) as folder:
            self.save_own_files(folder)
            paths = save(folder, *args, **kwargs)
        return paths and tuple(os.path.join(save_directory, os.path.relpath(path, folder)) for path in paths)

    def _get_files_timestamps(self, working_dir: str | os.PathLike[str]) -> dict[str, float]:
        # `save_pretrained(push_to_hub=True)` uploads only files that are newer than these stamps, and all are new.
        return {}

    @classmethod
    def register_for_auto_class(cls, auto_class: str | type | None = None) -> None:
        """Do nothing: every save ships the code already, and the stock way cannot follow imports between folders."""
