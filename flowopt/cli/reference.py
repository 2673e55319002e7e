"""``flowopt nodes``: the reference that the nodes' docstrings hold."""

import inspect
import re
import textwrap
from itertools import groupby

from ..node.base import BaseNode
from ..node.registry import find_class, node_classes, normalized

_WIDTH = 100
#: A numpydoc heading.
_HEADING = re.compile(r"^(\w[\w ]*)\n-{3,}\n", re.MULTILINE)


def list_nodes() -> str:
    classes = node_classes()
    indent = max(map(len, classes)) + 4
    lines = []
    by_area = sorted(classes.items(), key=lambda entry: (_area(entry[1]), entry[0].lower()))
    for title, members in groupby(by_area, key=lambda entry: _area(entry[1])):
        lines.append(title.capitalize())
        for name, cls in members:
            summary = _sections(cls)[""].partition("\n\n")[0] + _aliases(cls, " Also: {}.")
            first = f"  {name}".ljust(indent)
            lines += textwrap.wrap(
                summary, _WIDTH, initial_indent=first, subsequent_indent=" " * indent
            ) or [first]
        lines.append("")
    lines.append("Any scikit-learn estimator is a node too, by its class name. So are those")
    lines.append("of XGBoost, LightGBM, CatBoost and imbalanced-learn, if they are installed.")
    lines.append("Names ignore case and underscores. `flowopt nodes NAME` describes one.")
    return "\n".join(lines)


def describe_node(name: str) -> str:
    """A node's docstring, with the parameters that it inherits."""
    cls = find_class(name)
    sections = _sections(cls)
    title = cls.spec_name() + _aliases(cls, " (also {})") if issubclass(cls, BaseNode) else None
    parts = {title or cls.__name__: sections.pop(""), "Parameters": sections.pop("Parameters", "")}
    if issubclass(cls, BaseNode):
        for base in cls.__mro__[1 : cls.__mro__.index(BaseNode) + 1]:
            owner = "every node" if base is BaseNode else base.__name__
            entries = re.split(r"\n(?=\S)", _sections(base).get("Parameters", ""))
            described = re.findall(r"^\w+ :", parts["Parameters"], re.MULTILINE)
            others = [entry for entry in entries if not entry.startswith(tuple(described))]
            parts[f"Parameters of {owner}"] = "\n".join(others)
    parts |= sections
    return "\n\n".join(
        f"{heading}\n{textwrap.indent(text, '  ')}" for heading, text in parts.items() if text
    )


def _area(cls: type) -> str:
    package, *inner = cls.__module__.split(".")
    return {"flowopt_nodes": "".join(inner[:1]), "flowopt": "general"}.get(package, package)


def _aliases(cls: type[BaseNode], phrase: str) -> str:
    """The other names, but for those that differ only in spelling."""
    names = {normalized(name): name for name in (cls.__name__, *vars(cls).get("aliases", ()))}
    for usual in (cls.spec_name(), BaseNode.__name__):
        names.pop(normalized(usual), None)
    return phrase.format(", ".join(n.removesuffix("Node") for n in names.values())) * bool(names)


def _sections(cls: type) -> dict[str, str]:
    """A docstring's parts by their headings, as plain text. The first has no heading."""
    text = inspect.cleandoc(cls.__doc__ or "")
    text = re.sub(r"\.\. code-block:: \w+\n\n|:\w+:(?=`)|`(?=`)", "", text)
    parts = ["", *_HEADING.split(text)]
    return {
        heading: textwrap.dedent(body).strip("\n")
        for heading, body in zip(parts[::2], parts[1::2], strict=True)
    }
