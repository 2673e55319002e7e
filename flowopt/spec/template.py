"""A chain with variables."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

from .._utils.keys import freeze
from ..node.base import UNKNOWN_TYPE, BaseNode
from .build import at_entry, build_node
from .sequence import check_order, with_roles
from .variables import fill, free_variables


class Template:
    """Gives the nodes for any values of the variables, building each distinct node only once.

    The nodes are unfitted, and other calls may return them too: train copies of them.
    """

    def __init__(self, entries: Sequence[Any]) -> None:
        self.entries = entries
        self._variables = [list(free_variables(entry)) for entry in entries]
        self.variables = {name for names in self._variables for name in names}
        self._built: dict[Hashable, BaseNode] = {}
        self._valid: set[int] = set()

    def known_nodes(self, values: Mapping[str, Any]) -> list[BaseNode]:
        """Unchecked nodes: those whose class these values settle. Other variables stay as text."""
        names = [e.get("node") if isinstance(e, Mapping) else None for e in self.entries]
        known = [i for i, name in enumerate(names) if free_variables(name).keys() <= values.keys()]
        return with_roles([self._node(index, values) for index in known])

    def valid_nodes(self, values: Mapping[str, Any]) -> list[BaseNode]:
        """The nodes, each of them checked alone."""
        nodes = [self._node(index, values) for index in range(len(self.entries))]
        for index, node in enumerate(nodes):
            if id(node) not in self._valid:
                with at_entry(self.entries[index], index, node):
                    node.validate()
                self._valid.add(id(node))
        return with_roles(nodes)

    def checked_nodes(
        self, values: Mapping[str, Any], input_type: str = UNKNOWN_TYPE
    ) -> list[BaseNode]:
        """The nodes, with their order and their types checked too."""
        nodes = self.valid_nodes(values)
        check_order(nodes, self.entries, input_type)
        return nodes

    def _node(self, index: int, values: Mapping[str, Any]) -> BaseNode:
        key = (index, *(freeze(values[name]) for name in self._variables[index] if name in values))
        if key not in self._built:
            with at_entry(self.entries[index], index):
                self._built[key] = build_node(fill(self.entries[index], values))
        return self._built[key]
