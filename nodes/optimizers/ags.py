"""Adaptive greedy search as a node."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from inspect import Parameter, signature
from typing import Any

from flowopt._utils.parameters import require
from flowopt.chain.optimizer.base import ParameterOptimizationBase
from flowopt.chain.optimizer.sections import Parallelization, Scoring, ValidationSet
from flowopt.chain.optimizer.subflow import probes
from flowopt.context import current_context
from flowopt.data import Batch
from flowopt.errors import SpecError
from flowopt.node.registry import find_class
from flowopt.search.strategies.ags import AGSOptions
from flowopt.search.strategies.grid import check_axes
from flowopt.search.trial import Point
from flowopt.spec.variables import free_variables


@dataclass(kw_only=True, eq=False, repr=False)
class AGSNodeOptions(AGSOptions):
    ranges: Any = None
    # The estimator's names for what the node's other sections say.
    cv: int | None = None
    scoring: str | None = None
    n_jobs: int | None = None

    def check_options(self) -> None:
        super().check_options()
        if self.ranges is None:
            raise SpecError("AGS_Search needs ranges.", "optimization")
        check_axes(self.ranges, "ranges")
        self._require_at_least(2, "cv")
        require(self.n_jobs != 0, "n_jobs", self.n_jobs, "1 or more, or -1")


class AGSSearchNode(ParameterOptimizationBase):
    """Find a good point of a grid of any size in few fits, with a swarm of greedy climbers.

    Weak candidates get only some of the folds; the winner has had all. The sections that all
    optimizers have are described under ``ParameterOptimizationBase``.

    Parameters
    ----------
    optimization : mapping
        ``ranges`` maps each variable to its values. The budget is ``max_fits`` fold fits or
        ``max_evaluations`` candidates; with neither, the fits of 25 candidates. The other keys
        are the parameters of ``AdaptiveGreedySearch``, such as ``n_climbers`` (4),
        ``surrogate_type`` (``gp`` or ``tpe``), ``pruning_strategy`` (``racing``, ``percentile``,
        ``optimistic`` or ``none``) and ``random_state`` (42; ``None`` for the run number).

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
    options_type = AGSNodeOptions

    def get_best_parametrization(self) -> tuple[dict[str, Any], float]:
        options = self.options()
        if options.random_state is None:
            options.random_state = current_context().run
        swarm = options.run_swarm(self.search, options.ranges, dict(_defaults(self.nodes)))
        self.swarms_.append(asdict(swarm))
        return self.best_found()

    def sample_candidates(self) -> Sequence[Point]:
        return list(probes(self.options().ranges))

    def _ranges(self) -> Mapping[str, Any]:
        return self.options().ranges

    def expected_fits(self, n_folds: int) -> int:
        return self.options().most_fits(n_folds)

    def _optimize(self, data: Batch) -> tuple[dict[str, Any], float]:
        self.swarms_: list[dict[str, Any]] = []
        return super()._optimize(data)

    def _sections(self) -> tuple[ValidationSet, Scoring, Parallelization]:
        validation, scoring, parallelization = super()._sections()
        options = self.options()
        if options.cv is not None:
            if {"splits", "split_node"} & set(self.validation_set or ()):
                raise SpecError("cv and validation_set both give the folds.", "optimization")
            validation.splits = options.cv
        if options.scoring is not None:
            if scoring.metric is not None:
                raise SpecError("scoring and evaluation both give the metric.", "optimization")
            scoring.metric = options.scoring
            scoring.check_options()
        return validation, scoring, parallelization


def _defaults(entries: Sequence[Any]) -> Iterator[tuple[str, Any]]:
    """For each variable that is a whole parameter, the value that the parameter has by default."""
    for entry in entries:
        if not isinstance(entry, Mapping):
            kind, given = type(entry), vars(entry)
        elif free_variables(entry["node"]) or not isinstance(entry.get("parameters"), Mapping):
            continue
        else:
            kind, given = entry["node"], entry["parameters"]
        accepted = signature(kind if isinstance(kind, type) else find_class(kind)).parameters
        for name, parameter in accepted.items():
            if isinstance(given.get(name), str) and parameter.default is not Parameter.empty:
                yield given[name], parameter.default
