"""A choice among several lists of nodes."""

from collections.abc import Mapping, Sequence
from typing import Any

from flowopt._utils.parameters import require
from flowopt.chain.flow import FlowNode
from flowopt.data import Batch
from flowopt.errors import UnknownNameError, suggestion
from flowopt.node.base import BaseNode
from flowopt.spec.template import Template
from flowopt.spec.variables import check_bound, free_variables


class OneOfNode(FlowNode):
    """Stand for one of several lists of nodes, such as whole models with their preprocessing.

    Among the nodes of an optimizer, the search tries every choice, or those that ``ranges`` lists
    for the variable. Any other variable counts only while a choice that uses it is taken.

    Parameters
    ----------
    variable : variable
        Its value is the name of the choice that is taken.
    choices : mapping
        A list of nodes for each name. An empty list leaves the data as it is.

    Examples
    --------
    In an optimizer one would write ``variable: ~~MODEL~~``. Here the choice is fixed.

    .. code-block:: yaml

        - node: One_Of
          parameters:
            variable: linear
            choices:
              linear: [{node: StandardScaler}, {node: LogisticRegression}]
              forest: [{node: RandomForestClassifier}]
    """

    variable: Any
    choices: Mapping[Any, Sequence[Any]]

    aliases = ("One_Of",)

    def chosen_entries(self) -> Sequence[Any] | None:
        """The entries that take this node's place in a chain, once its variable has a value."""
        is_settled = isinstance(self.choices, Mapping) and self.variable in list(self.choices)
        entries = self.choices[self.variable] if is_settled else None
        return entries if isinstance(entries, list | tuple) else None

    def validate(self) -> None:
        super().validate()
        require(self.choices, "choices", self.choices, "a list of nodes for each of some names")
        for name, entries in self.choices.items():
            require(isinstance(entries, list | tuple), f"The choice {name}", entries, "a list")
        check_bound(free_variables(self.variable), [])
        if self.chosen_entries() is None:
            hint = suggestion(self.variable, self.choices)
            raise UnknownNameError(f"there is no choice {self.variable!r}. {hint}", "variable")

    def planned_nodes(self) -> list[BaseNode]:
        entries = self.chosen_entries()
        return Template(
            next(iter(self.choices.values())) if entries is None else entries
        ).known_nodes({})

    def runs_searches(self) -> bool:
        return any(node.runs_searches() for node in self._steps())

    def _train(self, data: Batch) -> None:
        self._train_nodes(Template(self.chosen_entries() or ()).checked_nodes({}), data)
