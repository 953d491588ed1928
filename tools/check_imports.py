"""Check that the source folders import each other in one direction only, and by relative name."""

import ast
import sys
from collections.abc import Iterator
from pathlib import Path

MAY_IMPORT = {
    "configuration": set(),
    "tokenization": {"configuration"},
    "modeling_tod": {"configuration", "tokenization"},
    "corpora": set(),
    "evaluation": {"corpora"},
    "trainers": {"configuration", "tokenization", "modeling_tod", "corpora", "evaluation"},
    "pipelines": {"configuration", "tokenization", "modeling_tod", "corpora"},
    "export": {"configuration", "tokenization", "modeling_tod", "pipelines"},
    "demo": {"configuration", "tokenization", "modeling_tod", "pipelines", "serving"},
    "serving": {"configuration", "tokenization", "modeling_tod", "pipelines", "__version__"},
}
FOR_ALL = {"dialogue", "errors", "jobs"}
WITHOUT_TORCH = {"corpora", "evaluation"}


def imported_names(tree: ast.AST, package: tuple[str, ...]) -> Iterator[tuple[int, bool, str]]:
    """Yield (line, is relative, name): a folder of ours for a relative import, else a top-level package."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            for alias in node.names:
                yield node.lineno, False, alias.name.split(".")[0]
        elif isinstance(node, ast.ImportFrom):
            start = package[: max(len(package) - node.level + 1, 0)] if node.level else ()
            module = node.module.split(".") if node.module else []
            for alias in node.names:
                yield node.lineno, node.level > 0, [*start, *module, alias.name][0]


def violations(root: Path) -> list[str]:
    found = set()
    for folder, allowed in MAY_IMPORT.items():
        for file in (root / folder).rglob("*.py"):
            path = file.relative_to(root)
            for line, relative, name in imported_names(ast.parse(file.read_bytes()), path.parent.parts):
                if relative and name not in {folder, *allowed, *FOR_ALL}:
                    found.add(f"{path}:{line}: {folder} may not import {name}")
                elif not relative and name in {"todkit", *MAY_IMPORT}:
                    found.add(f"{path}:{line}: import {name} by relative name")
                elif folder in WITHOUT_TORCH and name in {"torch", "transformers"}:
                    found.add(f"{path}:{line}: {folder} must work without {name}")
    return sorted(found)


if __name__ == "__main__":
    sys.exit("\n".join(violations(Path(__file__).parents[1])) or 0)
