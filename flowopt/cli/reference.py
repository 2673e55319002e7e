"""``flowopt nodes``: the reference that the nodes' docstrings hold."""

import inspect
from itertools import groupby

from ..registry import find_class, node_classes


def list_nodes() -> str:
    def area(cls: type) -> str:
        package, *inner = cls.__module__.split(".")
        return inner[0] if package == "flowopt_nodes" else package

    lines = []
    by_area = sorted(node_classes().items(), key=lambda entry: (area(entry[1]), entry[0].lower()))
    for title, members in groupby(by_area, key=lambda entry: area(entry[1])):
        lines.append(title)
        lines += [f"  {name:34}{_docstring(cls).partition(chr(10))[0]}" for name, cls in members]
    return "\n".join([*lines, "", "Any scikit-learn estimator is a node too, by its class name."])


def describe_node(name: str) -> str:
    return _docstring(find_class(name)).replace(".. code-block:: yaml\n\n", "").replace("``", "")


def _docstring(cls: type) -> str:
    return inspect.cleandoc(cls.__doc__ or "")
