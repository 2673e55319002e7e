"""A lint rule: only ``flowopt/_compat`` may use a private name of another library.

Private names change between releases without notice, so they are kept in one place. A name counts
as flowopt's own if flowopt's source defines it somewhere.
"""

import ast
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
OWN_PACKAGES = ("flowopt", "flowopt_nodes")
#: These begin with an underscore, but Python's manual documents them.
DOCUMENTED = {"_asdict", "_replace", "_fields", "_field_defaults", "_make", "_exit"}
#: Calls whose text argument names an attribute or a module.
LOOKUPS = {"getattr", "hasattr", "setattr", "delattr", "import_module"}


def is_private(name: str) -> bool:
    return name.startswith("_") and not name.endswith("__") and name != "_"


def defined_names(tree: ast.AST) -> Iterator[str]:
    """Functions and classes, attributes of a class, and attributes that are set on ``self``."""
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            yield node.name
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            yield node.id
        elif isinstance(node, ast.Attribute) and getattr(node.value, "id", None) == "self":
            yield from [node.attr] if isinstance(node.ctx, ast.Store) else []


def foreign_names(tree: ast.AST, own: set[str]) -> Iterator[tuple[int, str]]:
    """The line and the name of each use."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import | ast.ImportFrom) and not getattr(node, "level", 0):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            for path in (prefix + alias.name for alias in node.names):
                parts = path.split(".")
                if parts[0] not in OWN_PACKAGES and any(map(is_private, parts)):
                    yield node.lineno, path
        elif isinstance(node, ast.Attribute):
            if is_private(node.attr) and node.attr not in own:
                yield node.lineno, node.attr
        elif isinstance(node, ast.Call) and getattr(node.func, "id", None) in LOOKUPS:
            for argument in node.args[:2]:
                text = getattr(argument, "value", None)
                parts = text.split(".") if isinstance(text, str) else []
                if any(is_private(part) and part not in own for part in parts):
                    yield node.lineno, text


def main() -> int:
    files = [file for folder in ("flowopt", "nodes") for file in (ROOT / folder).rglob("*.py")]
    trees = {
        file.relative_to(ROOT): ast.parse(file.read_bytes())
        for file in sorted(files)
        if "_compat" not in file.parts
    }
    own = DOCUMENTED.union(*map(defined_names, trees.values()))
    faults = [
        f"{file}:{line}: {name} is private to another library. Use it in flowopt/_compat."
        for file, tree in trees.items()
        for line, name in sorted(foreign_names(tree, own))
    ]
    print("\n".join(faults) or "No private name of another library is used outside _compat.")
    return bool(faults)


if __name__ == "__main__":
    sys.exit(main())
