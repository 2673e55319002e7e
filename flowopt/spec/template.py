"""A chain with variables."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

from ..keys import freeze
from ..node import BaseNode
from .build import at_entry, build_node
from .sequence import check_nodes, with_roles
from .variables import fill, free_variables


class Template:
    """Gives the nodes for any values of the variables, building each distinct node only once."""

    def __init__(self, entries: Sequence[Any]) -> None:
        self.entries = entries
        self._variables = [list(free_variables(entry)) for entry in entries]
        self._built: dict[Hashable, BaseNode] = {}
        self._valid: set[int] = set()

    def nodes(self, values: Mapping[str, Any]) -> list[BaseNode]:
        """Unfitted nodes, which other calls may return too: train copies of them."""
        return with_roles([self._node(index, values) for index in range(len(self.entries))])

    def checked_nodes(self, values: Mapping[str, Any]) -> list[BaseNode]:
        nodes = self.nodes(values)
        check_nodes(nodes, self.named_entries(values))
        return nodes

    def valid_nodes(self, values: Mapping[str, Any]) -> list[BaseNode]:
        """Like ``checked_nodes``, but quick: each distinct node is validated once, and alone."""
        nodes = [self._node(index, values) for index in range(len(self.entries))]
        for index, node in enumerate(nodes):
            if id(node) not in self._valid:
                with at_entry(self.entries[index], index):
                    node.validate()
                self._valid.add(id(node))
        return with_roles(nodes)

    def known_nodes(self, values: Mapping[str, Any]) -> list[BaseNode]:
        """The nodes whose class these values settle. Other variables stay as text."""
        names = [e.get("node") if isinstance(e, Mapping) else None for e in self.entries]
        known = [i for i, name in enumerate(names) if free_variables(name).keys() <= values.keys()]
        return with_roles([self._node(index, values) for index in known])

    def named_entries(self, values: Mapping[str, Any]) -> list[Any]:
        """The entries as messages should show them, with variable node names filled in."""
        return [fill(entry, values) for entry in self.entries]

    def _node(self, index: int, values: Mapping[str, Any]) -> BaseNode:
        key = (index, *(freeze(values[name]) for name in self._variables[index] if name in values))
        if key not in self._built:
            with at_entry(self.entries[index], index):
                self._built[key] = build_node(fill(self.entries[index], values))
        return self._built[key]
