"""A chain with variables."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from .._utils.keys import freeze
from ..errors import SpecError
from ..node.base import UNKNOWN_TYPE, BaseNode
from ..node.history import with_history
from .build import at_entry, build_node
from .sequence import check_order, with_roles, working_nodes
from .variables import fill, free_variables

#: Gives the nodes that follow those of a template. Few nodes need them.
Later = Callable[[], list[BaseNode]]


class Template:
    """Gives the nodes for any values of the variables, building each distinct node only once.

    The nodes are unfitted, and other calls may return them too: train copies of them.
    """

    def __init__(self, entries: Sequence[Any], later: Sequence[BaseNode] = ()) -> None:
        """``later`` are the nodes that will follow these, if they are a part of a chain."""
        self.entries, self._later = entries, later
        self._variables = [list(free_variables(entry)) for entry in entries]
        self.variables = {name for names in self._variables for name in names}
        self._built: dict[Hashable, BaseNode] = {}
        self._valid: set[int] = set()
        self._without_model: set[int] = set()
        #: For each ``One_Of`` and ``Flow_Node`` that was built, the nodes that take its place.
        self._chosen: dict[int, Template] = {}

    def known_nodes(self, values: Mapping[str, Any]) -> list[BaseNode]:
        """Unchecked nodes: those whose class these values settle. Other variables stay as text."""
        return with_roles([node for _, node in with_history(self._placed(values, checked=False))])

    def valid_nodes(self, values: Mapping[str, Any]) -> list[BaseNode]:
        """The nodes, each of them checked alone."""
        return with_roles([node for _, node in with_history(self._placed(values, checked=True))])

    def checked_nodes(
        self, values: Mapping[str, Any], input_type: str = UNKNOWN_TYPE
    ) -> list[BaseNode]:
        """The nodes, with their order and their types checked too."""
        placed = with_history(self._placed(values, checked=True))
        nodes = with_roles([node for _, node in placed])
        check_order(nodes, [entry for entry, _ in placed], input_type)
        return nodes

    def settles_all_classes(self, values: Mapping[str, Any]) -> bool:
        """Whether ``known_nodes`` leaves out no node for these values."""
        return all(_is_settled(entry, values) for entry in self.entries)

    def _placed(
        self, values: Mapping[str, Any], *, checked: bool, start: int = 0, later: Later = list
    ) -> list[tuple[Any, BaseNode]]:
        """Each node from ``start`` on, with its entry.

        A ``One_Of`` gives way to the nodes of its choice, and a ``Flow_Node`` to its nodes.
        """
        placed = []
        for index, entry in enumerate(self.entries[start:], start):
            if not checked and not _is_settled(entry, values):
                continue
            node = built = self._node(index, values)
            if id(built) in self._without_model:
                node = built.scored_through(self._after(index, values, later))
            if checked and (node is not built or id(built) not in self._valid):
                with at_entry(entry, index, node):
                    node.validate()
                self._valid.add(id(built))
            if (chosen := self._chosen.get(id(built))) is None:
                placed.append((entry, node))
                continue
            with at_entry(entry, index, node):
                following = partial(self._after, index, values, later)
                placed += chosen._placed({}, checked=checked, later=following)
        return placed

    def _after(self, index: int, values: Mapping[str, Any], later: Later) -> list[BaseNode]:
        """The nodes that work on the output of an entry."""
        rest = self._placed(values, checked=False, start=index + 1, later=later)
        return working_nodes([*(node for _, node in rest), *later(), *self._later])

    def _node(self, index: int, values: Mapping[str, Any]) -> BaseNode:
        key = (index, *(freeze(values[name]) for name in self._variables[index] if name in values))
        if key not in self._built:
            with at_entry(self.entries[index], index):
                node = self._built[key] = build_node(fill(self.entries[index], values))
            if hasattr(node, "chosen_entries") and (entries := node.chosen_entries()) is not None:
                self._chosen[id(node)] = Template(entries)
            with suppress(SpecError):  # checking the node will say what is wrong, and where
                if node.needs_model():
                    self._without_model.add(id(node))
        return self._built[key]


def _is_settled(entry: Any, values: Mapping[str, Any]) -> bool:
    name = entry.get("node") if isinstance(entry, Mapping) else None
    return free_variables(name).keys() <= values.keys()
