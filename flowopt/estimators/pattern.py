"""Pattern search as a scikit-learn estimator."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

from .._utils.parameters import check_known, matches_type, require
from ..errors import SpecError
from ..search.ranges import Integer, Real
from ..search.space import Space
from ..search.strategies.pattern import PatternSearch
from ..spec.default_ranges import is_auto
from .guarded import GuardedSearchEstimator


@dataclass(eq=False, repr=False)
class PatternSearchCV(PatternSearch, GuardedSearchEstimator):
    """Tune numeric parameters by polling around the best point with a shrinking step.

    It has the attributes and the methods of :class:`GridSearchCV`.

    Parameters
    ----------
    estimator : estimator
        The model or pipeline to tune.
    bounds : dict, list of dicts or "auto"
        For each parameter a :class:`Real`, an :class:`Integer` or a pair ``(low, high)``. Each
        dict, and each value of any other list, gets a walk of its own.
    log_scale : bool or list of str, default=False
        The pairs that are searched on a logarithmic scale; ``True`` for all.
    integer : list of str, optional
        The pairs that take whole numbers. By default those whose ends, and whose value in the
        estimator, are all of type ``int``.
    start : dict, optional
        By default the estimator's own value if that is within the bounds, else the middle.
    directions : list of dicts, optional
        The moves that each poll tries. By default up and down along each parameter.
    start_step_size, stop_step_size : float, default=0.25, 0.01
        The first step, and the one below which a walk ends.
    scaling_factor, up_scaling_factor : float, default=0.5, 1
        The step's change after a poll without a gain, and after one with a gain.
    max_iter : int, optional
        The most candidates of one walk.
    relative_steps : bool, default=True
        Whether steps are shares of each range, or in the parameters' own units as in pySPACE.
    open_bounds : bool, default=False
        Leave out the ends of the ranges, as pySPACE does.
    cv : int, splitter or iterable, default=5
        An integer gives folds that are stratified for a classifier. They keep the individuals of
        a DataFrame apart, and are forward folds if its rows are dated.
    scoring, n_jobs, refit, verbose, pre_dispatch, error_score, return_train_score
        As in :class:`GridSearchCV`.
    std_weight, journal, validation_fraction
        As in :class:`GridSearchCV`.
    max_time, fit_timeout, cache_mb, share, ties, callback, pruning_strategy, pruning_margin
        As in :class:`Strategy`.
    pruning_percentile, min_folds_before_pruning, min_history_for_percentile, score_upper_bound
        As in :class:`Strategy`.

    Attributes
    ----------
    steps_ : list of dict
        The start, and the centre after each poll with the step that the poll used.
    n_iter_ : int
        The number of candidates that were evaluated.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.svm import SVC
    >>> from flowopt import PatternSearchCV, Real
    >>> search = PatternSearchCV(SVC(), {"C": Real(0.01, 100, log=True)}, max_iter=3)
    >>> search.fit(*load_iris(return_X_y=True)).cv_results_["params"]
    [{'C': 1.0}, {'C': 10.0}, {'C': 0.1}]
    """

    bounds: Any
    _: KW_ONLY
    log_scale: bool | Sequence[str] = False
    integer: Sequence[str] | None = None

    strategy_type = PatternSearch

    def _keep_details(self, details: Any) -> None:
        self.steps_, self.n_iter_ = details, len(self.record_.trials)

    def _space(self) -> Space:
        untuned = self.estimator.get_params()
        given = Space(self._or_default_ranges(self.bounds), "bounds")
        require(given.names, "bounds", self.bounds, "given for one parameter or more")
        check_known(dict.fromkeys(given.names), list(untuned))
        for names in (self.log_scale, self.integer):
            if names and names is not True:
                check_known(dict.fromkeys(names), given.names, "name among the bounds")
        alternatives = [self._with_ranges(each, untuned) for each in given.alternatives]
        return Space(alternatives, "bounds").with_defaults(untuned)

    def _with_ranges(self, bounds: Mapping[str, Any], untuned: Mapping[str, Any]) -> dict[str, Any]:
        return {
            name: self._range(name, ends, untuned[name])
            if matches_type(ends, Sequence[float]) and not is_auto(self.bounds)
            else ends
            for name, ends in bounds.items()
        }

    def _range(self, name: str, ends: Sequence[float], untuned: Any) -> Real | Integer:
        is_pair = len(ends) == 2 and -math.inf < ends[0] < ends[1] < math.inf
        require(is_pair, f"The bounds of {name}", ends, "two finite numbers, the lower first")
        is_log = self.log_scale if isinstance(self.log_scale, bool) else name in self.log_scale
        if self.integer is None:
            is_whole = matches_type([*ends], Sequence[int]) and matches_type(untuned, int | None)
        else:
            is_whole = name in self.integer
        try:
            if is_whole:
                return Integer(math.ceil(ends[0]), math.floor(ends[1]), is_log)
            return Real(ends[0], ends[1], is_log)
        except SpecError as error:
            raise SpecError(f"The bounds of {name} are wrong. {error}", name) from None
