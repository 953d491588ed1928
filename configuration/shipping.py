"""Save source code beside a checkpoint, so that it loads with `trust_remote_code=True` where todkit is absent.

Code on the Hub must be one flat folder. A shipped module may therefore import our other modules only in the forms
`from .name import X` and `from ..folder.name import X`, which are rewritten to the flat names.
"""

import inspect
import os
import re
from pathlib import Path
from typing import Any, ClassVar

_PREFIX = "todkit_"
_RELATIVE_IMPORT = re.compile(r"^from \.(?:\.(\w+)\.)?(\w+) import", re.MULTILINE)


def _flat_name(path: Path) -> str:
    # Code that was itself loaded from a checkpoint is flat already.
    return path.stem if path.stem.startswith(_PREFIX) else f"{_PREFIX}{path.parent.name}_{path.stem}"


def _ship(path: Path, folder: Path) -> None:
    def flatten(match: re.Match[str]) -> str:
        imported = (path.parents[1] / match[1] if match[1] else path.parent) / f"{match[2]}.py"
        _ship(imported, folder)
        return f"from .{_flat_name(imported)} import"

    source = _RELATIVE_IMPORT.sub(flatten, path.read_text(encoding="utf-8"))
    (folder / f"{_flat_name(path)}.py").write_text(source, encoding="utf-8")


class ShipsCode:
    """Mixin for a model or tokenizer whose `save_pretrained` also writes the code that loads it."""

    # Auto class name -> name of a class in the module that sets this attribute
    auto_classes: ClassVar[dict[str, str]]

    def ship_code(self, folder: str | os.PathLike[str]) -> dict[str, str]:
        """Write the source files into `folder`, and return the `auto_map` that points at them."""
        owner = next(cls for cls in type(self).__mro__ if "auto_classes" in vars(cls))
        path = Path(inspect.getfile(owner))
        os.makedirs(folder, exist_ok=True)
        _ship(path, Path(folder))
        auto_map = {auto: f"{_flat_name(path)}.{name}" for auto, name in self.auto_classes.items()}
        if config_class := getattr(owner, "config_class", None):
            auto_map["AutoConfig"] = f"{_flat_name(Path(inspect.getfile(config_class)))}.{config_class.__name__}"
        return auto_map

    def save_pretrained(self, save_directory: str | os.PathLike[str], *args: Any, **kwargs: Any) -> Any:
        if kwargs.get("is_main_process", True):
            auto_map = self.ship_code(save_directory)
            if config := getattr(self, "config", None):
                config.auto_map = auto_map
            else:
                self._auto_map = {"AutoTokenizer": [None, auto_map["AutoTokenizer"]]}
        return super().save_pretrained(save_directory, *args, **kwargs)  # type: ignore[misc]

    def _get_files_timestamps(self, working_dir: str | os.PathLike[str]) -> dict[str, float]:
        # `save_pretrained(push_to_hub=True)` uploads only files that are newer than these stamps.
        stamps = super()._get_files_timestamps(working_dir)  # type: ignore[misc]
        return {name: stamp for name, stamp in stamps.items() if not name.startswith(_PREFIX)}

    @classmethod
    def register_for_auto_class(cls, auto_class: Any = None) -> None:
        """Do nothing: every save ships the code already, and the stock way cannot follow imports between folders."""
