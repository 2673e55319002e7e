"""Adaptive greedy search as a node."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from flowopt.chain.optimizer.base import ParameterOptimizationBase
from flowopt.search.strategies.ags import AdaptiveSearch


class AGSSearchNode(ParameterOptimizationBase):
    """Find a good point of a grid of any size in few fits, with a swarm of greedy climbers.

    Weak candidates get only some of the folds; the winner has had all.

    Parameters
    ----------
    optimization : mapping
        ``ranges`` maps each variable to a list of values, or to a ``Real`` or ``Integer`` range.
        The budget is ``max_fits`` fold fits, ``max_evaluations`` candidates or ``max_time``
        seconds; with none of them, the fits of 25 candidates. The other keys
        are the parameters of ``AdaptiveGreedySearch``, such as ``n_climbers`` (4),
        ``surrogate_type`` (``gp`` or ``tpe``), ``pruning_strategy`` (``racing``, ``percentile``,
        ``optimistic`` or ``none``) and ``random_state`` (42; ``None`` for the run number).
    nodes, validation_set, evaluation, parallelization, variables, nominal_ranges
        As in ``ParameterOptimizationBase``.
    validation_parameter_settings, final_training_parameter_settings, debug
        As in ``ParameterOptimizationBase``.

    Attributes
    ----------
    swarms_ : list of dict
        The climbers with their paths, and the swarm's counters: one entry, or one for each
        combination of ``nominal_ranges``.

    Examples
    --------
    .. code-block:: yaml

        - node: AGS_Search
          parameters:
            optimization:
              ranges:
                ~~C~~: eval(logspace(-2, 2, 9))
                ~~KERNEL~~: [LINEAR, RBF]
              max_fits: 24
            validation_set: {splits: 3}
            evaluation: {metric: Balanced_accuracy, ir_class: Target}
            nodes:
              - node: Gaussian_Feature_Normalization
              - node: LibSVM_Classifier
                parameters: {complexity: ~~C~~, kernel_type: ~~KERNEL~~}
    """

    aliases = ("AGS_Search",)
    strategy_type = AdaptiveSearch

    def _keep_details(self, details: Sequence[Any]) -> None:
        self.swarms_ = [asdict(swarm) for swarm in details if swarm is not None]
