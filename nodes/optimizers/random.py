"""Random search as a node."""

from flowopt.chain.optimizer.base import ParameterOptimizationBase
from flowopt.search.strategies.random import RandomSearch


class RandomSearchNode(ParameterOptimizationBase):
    """Try random candidates on the subflow, and keep the best.

    Parameters
    ----------
    optimization : mapping
        ``ranges`` maps each variable to a list of values, or to a ``Real`` or ``Integer`` range.
        ``n_iter`` (10) is the number of candidates, and ``random_state`` (the run number) seeds
        them. They are those of scikit-learn's randomized search with that seed.
    nodes, validation_set, evaluation, parallelization, variables, nominal_ranges
        As in ``ParameterOptimizationBase``.
    validation_parameter_settings, final_training_parameter_settings, debug
        As in ``ParameterOptimizationBase``.

    Examples
    --------
    .. code-block:: yaml

        - node: Random_Search
          parameters:
            optimization:
              n_iter: 6
              ranges:
                ~~C~~: eval(Real(0.01, 100, log=True))
                ~~K~~: eval(Integer(2, 8))
            validation_set: {splits: 3}
            nodes:
              - node: SelectKBest
                parameters: {k: ~~K~~}
              - node: SVC
                parameters: {C: ~~C~~}
    """

    aliases = ("Random_Search",)
    strategy_type = RandomSearch
