"""Any strategy as a node."""

from dataclasses import field
from inspect import isclass
from typing import Any

from flowopt.chain.optimizer.base import ParameterOptimizationBase
from flowopt.errors import SpecError
from flowopt.node.registry import import_dotted
from flowopt.search.strategies.base import Strategy


class StrategySearchNode(ParameterOptimizationBase):
    """Search with a strategy of your own, which is a subclass of ``flowopt.Strategy``.

    Parameters
    ----------
    strategy : str or class
        The strategy's class, or its dotted name. A saved model holds only the name.
    optimization : mapping
        ``ranges``, and the options of the strategy.
    nodes, validation_set, evaluation, parallelization, variables, nominal_ranges
        As in ``ParameterOptimizationBase``.
    validation_parameter_settings, final_training_parameter_settings, debug
        As in ``ParameterOptimizationBase``.

    Examples
    --------
    .. code-block:: yaml

        - node: Strategy_Search
          parameters:
            strategy: flowopt.search.strategies.grid.GridSearch
            optimization:
              ranges: {~~C~~: [0.1, 1, 10]}
            validation_set: {splits: 3}
            nodes:
              - node: SVC
                parameters: {C: ~~C~~}
    """

    strategy: Any = field(kw_only=True)

    aliases = ("Strategy_Search",)

    def _strategy_class(self) -> type[Strategy]:
        found = self.strategy
        if isinstance(found, str):
            found = import_dotted(found, "strategy")
        if not (isclass(found) and issubclass(found, Strategy)):
            raise SpecError(f"{self.strategy!r} is not a subclass of Strategy.", "strategy")
        return found
