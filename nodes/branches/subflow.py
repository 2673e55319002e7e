"""A list of nodes in the place of one."""

from collections.abc import Sequence
from typing import Any

from flowopt.chain.flow import FlowNode
from flowopt.data import Batch
from flowopt.node.base import BaseNode
from flowopt.spec.sequence import check_entries
from flowopt.spec.template import Template


class SubflowNode(FlowNode):
    """Apply several nodes in turn, where one node is expected: as a branch, for instance.

    Parameters
    ----------
    nodes : list
        The nodes, written as in a chain.

    Examples
    --------
    .. code-block:: yaml

        - node: Flow_Node
          parameters:
            nodes: [{node: StandardScaler}, {node: LogisticRegression}]
    """

    nodes: Sequence[Any]

    aliases = ("Flow_Node",)
    holds_nodes = True

    def chosen_entries(self) -> Sequence[Any] | None:
        """The entries that take this node's place in a chain, unless it has work of its own."""
        is_plain = isinstance(self.nodes, list | tuple) and not self.buffering
        return self.nodes if is_plain and not self.keep_in_history else None

    def validate(self) -> None:
        super().validate()
        check_entries(self.nodes)

    def planned_nodes(self) -> list[BaseNode]:
        check_entries(self.nodes)
        return Template(self.nodes).known_nodes({})

    def runs_searches(self) -> bool:
        return any(node.runs_searches() for node in self._steps())

    def _train(self, data: Batch) -> None:
        self._train_nodes(Template(self.nodes).checked_nodes({}), data)
