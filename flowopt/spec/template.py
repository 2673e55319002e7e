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
        #: For each ``One_Of`` that was built, the nodes of its choice.
        self._chosen: dict[int, Template] = {}

    def known_nodes(self, values: Mapping[str, Any]) -> list[BaseNode]:
        """Unchecked nodes: those whose class these values settle. Other variables stay as text."""
        return with_roles([node for _, node in self._placed(values, checked=False)])

    def valid_nodes(self, values: Mapping[str, Any]) -> list[BaseNode]:
        """The nodes, each of them checked alone."""
        return with_roles([node for _, node in self._placed(values, checked=True)])

    def checked_nodes(
        self, values: Mapping[str, Any], input_type: str = UNKNOWN_TYPE
    ) -> list[BaseNode]:
        """The nodes, with their order and their types checked too."""
        placed = self._placed(values, checked=True)
        nodes = with_roles([node for _, node in placed])
        check_order(nodes, [entry for entry, _ in placed], input_type)
        return nodes

    def settles_all_classes(self, values: Mapping[str, Any]) -> bool:
        """Whether ``known_nodes`` leaves out no node for these values."""
        return all(_is_settled(entry, values) for entry in self.entries)

    def _placed(self, values: Mapping[str, Any], *, checked: bool) -> list[tuple[Any, BaseNode]]:
        """Each node with its entry. A ``One_Of`` gives way to the nodes of its choice."""
        placed = []
        for index, entry in enumerate(self.entries):
            if not checked and not _is_settled(entry, values):
                continue
            node = self._node(index, values)
            if checked and id(node) not in self._valid:
                with at_entry(entry, index, node):
                    node.validate()
                self._valid.add(id(node))
            if (chosen := self._chosen.get(id(node))) is None:
                placed.append((entry, node))
                continue
            with at_entry(entry, index, node):
                placed += chosen._placed({}, checked=checked)
        return placed

    def _node(self, index: int, values: Mapping[str, Any]) -> BaseNode:
        key = (index, *(freeze(values[name]) for name in self._variables[index] if name in values))
        if key not in self._built:
            with at_entry(self.entries[index], index):
                node = self._built[key] = build_node(fill(self.entries[index], values))
            if hasattr(node, "chosen_entries") and (entries := node.chosen_entries()) is not None:
                self._chosen[id(node)] = Template(entries)
        return self._built[key]


def _is_settled(entry: Any, values: Mapping[str, Any]) -> bool:
    name = entry.get("node") if isinstance(entry, Mapping) else None
    return free_variables(name).keys() <= values.keys()
