"""Run code once another package has been imported, without importing it."""

import sys
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType


class _ImportWatcher:
    """Waits for todkit's own modules to finish loading too, since the action imports them."""

    def __init__(self, name: str, action: Callable[[], object]) -> None:
        self.name, self.action, self.depth = name, action, 0

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if name != self.name and not name.startswith(f"{__package__}."):
            return None
        later = sys.meta_path[sys.meta_path.index(self) + 1 :]
        spec = next(filter(None, (finder.find_spec(name, path, target) for finder in later)), None)
        if spec is None or spec.loader is None:
            return spec
        execute = spec.loader.exec_module

        def execute_then_act(module: ModuleType) -> None:
            self.depth += 1
            try:
                execute(module)
            finally:
                self.depth -= 1
            if not self.depth and sys.modules.get(self.name) and self in sys.meta_path:
                sys.meta_path.remove(self)
                self.action()

        spec.loader.exec_module = execute_then_act  # type: ignore[method-assign]
        return spec


def after_import(name: str, action: Callable[[], object]) -> None:
    """Call `action` now if the package `name` is loaded, and otherwise as soon as it is."""
    if sys.modules.get(name):
        action()
    else:
        sys.meta_path.insert(0, _ImportWatcher(name, action))
