"""Check that the source's packages import each other in one direction only, by relative name, and in no circle."""

import ast
import sys
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

BESIDE_TODKIT = ("configuration", "modeling_tod", "tokenization", "trainers")
_MODELS = {"configuration", "tokenization", "inference", "modeling_tod"}
MAY_IMPORT = {
    "configuration": set(),
    "corpora": set(),
    "tokenization": {"configuration"},
    "inference": {"configuration", "tokenization", "corpora", "export"},
    "evaluation": {"configuration", "corpora", "inference"},
    "modeling_tod": _MODELS,
    "trainers": {*_MODELS, "corpora", "evaluation"},
    "pipelines": {*_MODELS, "corpora"},
    "export": {*_MODELS, "corpora", "pipelines"},
    "starter": {*_MODELS, "corpora", "__version__"},
    "serving": {*_MODELS, "loading", "__version__"},
    "demo": {"configuration", "tokenization", "inference", "serving"},
}
FOR_ALL = {"dialogue", "errors", "jobs"}
WITHOUT_TORCH = {"corpora", "evaluation", "inference", "demo"}


def imports_of(file: Path, package: str) -> Iterator[tuple[int, bool, str]]:
    """Yield (line, is relative, module) for each import. What is taken from todkit itself counts as a module."""
    for node in ast.walk(ast.parse(file.read_bytes())):
        if isinstance(node, ast.Import):
            yield from ((node.lineno, False, alias.name) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            for alias in node.names if module == "todkit" else [None]:
                yield node.lineno, node.level > 0, f"{module}.{alias.name}" if alias else module


def violations(root: Path) -> list[str]:
    found, trainers = set(), dict[str, set[str]]()
    for folder, allowed in MAY_IMPORT.items():
        base = root if folder in BESIDE_TODKIT else root / "todkit"
        for file in (base / folder).rglob("*.py"):
            path, own = file.relative_to(root), ".".join(("todkit", *file.relative_to(base).with_suffix("").parts))
            for line, is_relative, module in imports_of(file, own.rpartition(".")[0]):
                name = module.split(".")[is_relative]
                if is_relative and name not in {folder, *allowed, *FOR_ALL}:
                    found.add(f"{path}:{line}: {folder} may not import {name}")
                elif not is_relative and name in {"todkit", *BESIDE_TODKIT}:
                    found.add(f"{path}:{line}: import {name} by relative name")
                elif folder in WITHOUT_TORCH and name in {"torch", "transformers"}:
                    found.add(f"{path}:{line}: {folder} must work without {name}")
                elif folder == "trainers":
                    trainers.setdefault(own, set()).add(module)
    try:
        TopologicalSorter(trainers).prepare()
    except CycleError as error:
        found.add(f"These modules import each other: {', '.join(error.args[1])}")
    return sorted(found)


if __name__ == "__main__":
    sys.exit("\n".join(violations(Path(__file__).parents[1])) or 0)
