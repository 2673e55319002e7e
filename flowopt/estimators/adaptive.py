"""Adaptive greedy search as a scikit-learn estimator."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Any

from sklearn.utils.validation import check_is_fitted

from ..search.space import Space
from ..search.strategies.ags import AdaptiveSearch
from ..search.trial import Trial
from ..spec.default_ranges import untuned_parameters
from .guarded import GuardedSearchEstimator


def _result(read: Callable[[Any], Any]) -> property:
    """A result under the AGS package's name, which scikit-learn forbids ``fit`` to set."""

    def get(search: Any) -> Any:
        check_is_fitted(search, "record_")
        return read(search)

    return property(get, doc="A result of ``fit``.")


@dataclass(eq=False, repr=False)
class AdaptiveGreedySearch(AdaptiveSearch, GuardedSearchEstimator):
    """Find a good point of a grid of any size in few fits, with a swarm of greedy climbers.

    It has the attributes and the methods of :class:`GridSearchCV`. The
    manual's page on strategies describes the algorithm.

    Parameters
    ----------
    estimator : estimator
        The model or pipeline to tune. Its own settings, or the closest to them, are tried first.
    param_grid : dict, list of dicts or "auto"
        Maps parameter names to lists of values, to :class:`Real` or :class:`Integer` ranges, or
        to SciPy's distributions. The size of an ensemble is chosen from the fits themselves, among
        the values given for it.
    cv : int, splitter or iterable, default=5
        An integer gives folds that are shuffled by ``random_state``, and stratified for a
        classifier. They keep the individuals of a DataFrame apart, and are forward folds if its
        rows are dated.
    max_fits, max_evaluations : int, optional
        The most fold fits, and the most candidates. With neither, the search uses all of
        ``max_time``, or without that the fits of 25 candidates.
    early_stopping_patience : int, optional
        End the search after so many new candidates without a new best one.
    n_climbers : int or None, default=4
        The climbers that propose candidates side by side. ``None`` is 75% of the cores.
    climber_patience : int, default=10
        Proposals in a row without a gain, after which a climber retires.
    max_neighbor_radius : int, default=4
        How far a climber looks when it has visited all its neighbours.
    surrogate_type : {"gp", "tpe"}, default="gp"
        The model that rates unvisited candidates: a Gaussian process or a Parzen estimator.
    exploration_weight : float, default=2.8
        The weight of the surrogate's uncertainty in its rating.
    tpe_gamma, tpe_bandwidth : float, default=0.25, 1.0
        The share of the candidates that TPE counts as good, and a factor on its kernels' width.
    pruning_strategy : {"racing", "percentile", "optimistic", "none"}, default="racing"
        When to skip the remaining folds of a weak candidate.
    enable_pruning : bool, default=True
        ``False`` is the same as ``pruning_strategy="none"``.
    min_folds_before_pruning : int, optional
        The least number of folds that a candidate runs before it can be pruned. By default 2;
        with racing, a tenth of the folds.
    n_jobs : int, default=-1
        The number of worker processes. Without ``max_time`` it changes the time, never the result.
    random_state : int, RandomState or None, default=42
        Seeds the search and the shuffle of the folds.
    scoring, refit, verbose, pre_dispatch, error_score, return_train_score, std_weight, journal
        As in :class:`GridSearchCV`.
    validation_fraction
        As in :class:`GridSearchCV`.
    max_time, fit_timeout, cache_mb, share, ties, callback, pruning_margin, pruning_percentile
        As in :class:`Strategy`.
    min_history_for_percentile, score_upper_bound
        As in :class:`Strategy`.

    Attributes
    ----------
    best_params, best_score
        The same as ``best_params_`` and ``best_score_``.
    best_state : tuple of int
        The winner's index on each axis; for a list of grids, after the index of its grid.
    history : list of dict
        For each candidate: ``state``, ``params``, ``score`` (if pruned, the mean so far),
        ``runtime``, ``n_folds_used``, ``n_folds_total``, ``pruned``, ``prune_reason``, ``error``
        and ``climber_id``.
    climbers : list of Climber
        Each with ``id``, ``path``, ``current_state``, ``current_score``, ``steps_taken``,
        ``stagnation_count`` and ``status``.
    n_evaluations, n_pruned, total_folds_run, total_folds_possible, folds_saved : int
    climbers_spawned, climbers_merged, plateau_escapes : int
        ``climbers_spawned`` counts respawns only.
    stopped_early : bool
    total_time : float
        Seconds, without the refit.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.svm import SVC
    >>> from flowopt import AdaptiveGreedySearch, Real
    >>> space = {"C": Real(0.01, 100, log=True), "kernel": ["linear", "rbf"]}
    >>> search = AdaptiveGreedySearch(SVC(), space, max_fits=40)
    >>> bool(search.fit(*load_iris(return_X_y=True)).best_score_ > 0.95)
    True
    """

    param_grid: Any
    _: KW_ONLY
    cv: Any = 5
    n_jobs: Any = -1

    best_params = _result(lambda self: self.best_params_)
    best_score = _result(lambda self: self.best_score_)
    best_state = _result(lambda self: self.record_.trials[self.best_index_].notes["state"])
    history = _result(lambda self: [self._entry(trial) for trial in self.record_.trials])
    total_time = _result(lambda self: self.record_.seconds)
    n_evaluations = _result(lambda self: len(self.record_.trials))
    n_pruned = _result(lambda self: sum(t.status == "pruned" for t in self.record_.trials))
    total_folds_run = _result(lambda self: sum(len(t.outcomes) for t in self.record_.trials))
    total_folds_possible = _result(lambda self: self.n_evaluations * self.n_splits_)
    folds_saved = _result(lambda self: self.total_folds_possible - self.total_folds_run)
    climbers = _result(lambda self: self.swarm_.climbers)
    climbers_spawned = _result(lambda self: self.swarm_.climbers_spawned)
    climbers_merged = _result(lambda self: self.swarm_.climbers_merged)
    plateau_escapes = _result(lambda self: self.swarm_.plateau_escapes)
    stopped_early = _result(lambda self: self.swarm_.stopped_early)

    strategy_type = AdaptiveSearch

    def _space(self) -> Space:
        given = self._or_default_ranges(self.param_grid)
        return Space(given, "param_grid").with_defaults(untuned_parameters(self.estimator))

    def _splitter(self, y: Any) -> Any:
        splitter = super()._splitter(y)
        if not self._has_integer_cv():
            return splitter
        return type(splitter)(splitter.n_splits, shuffle=True, random_state=self.random_state)

    def _keep_details(self, details: Any) -> None:
        self.swarm_ = details

    def _entry(self, trial: Trial) -> dict[str, Any]:
        return {
            **trial.notes,
            "params": dict(trial.params),
            "score": trial.score,
            "runtime": trial.runtime,
            "n_folds_used": len(trial.outcomes),
            "n_folds_total": self.n_splits_,
            "pruned": trial.status == "pruned",
            "prune_reason": trial.prune_reason,
            "error": trial.error,
        }
