"""Adaptive greedy search as a scikit-learn estimator."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

from sklearn.utils.validation import check_is_fitted

from .._utils.parameters import require
from ..errors import SearchError
from ..search.loop import Search
from ..search.strategies.ags import AGSOptions
from ..search.strategies.grid import check_axes
from ..search.trial import Trial
from .base import SearchEstimator
from .results import nothing_scored


def _result(read: Callable[[Any], Any]) -> property:
    """A result under the AGS package's name, which scikit-learn forbids ``fit`` to set."""

    def get(search: Any) -> Any:
        check_is_fitted(search, "record_")
        return read(search)

    return property(get, doc="A result of ``fit``.")


@dataclass(eq=False, repr=False)
class AdaptiveGreedySearch(AGSOptions, SearchEstimator):
    """Find a good point of a grid of any size in few fits, with a swarm of greedy climbers.

    It has the other parameters, the attributes and the methods of :class:`GridSearchCV`. The
    manual's page on strategies describes the algorithm and all its parameters.

    Parameters
    ----------
    estimator : estimator
    param_grid : dict or list of dicts
        The estimator's own settings, or the closest to them, are tried first.
    cv : int, splitter or iterable, default=5
        An integer gives folds shuffled by ``random_state``, stratified for a classifier.
    max_fits, max_evaluations : int, optional
        The most fold fits, and the most candidates. With neither, the fits of 25 candidates.
    n_climbers : int or None, default=4
        ``None`` is 75% of the cores.
    surrogate_type : {"gp", "tpe"}, default="gp"
    pruning_strategy : {"racing", "percentile", "optimistic", "none"}, default="racing"
    n_jobs : int, default=-1
        It changes the time, never the result.
    random_state : int, RandomState or None, default=42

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

    def check_options(self) -> None:
        super().check_options()
        grids = self.param_grid
        is_list = isinstance(grids, list | tuple) and len(grids) > 0
        require(is_list or isinstance(grids, Mapping), "param_grid", grids, "a dict or several")
        for grid in grids if is_list else [grids]:
            check_axes(grid, "param_grid")

    def _splitter(self, y: Any) -> Any:
        splitter = super()._splitter(y)
        if not self._has_integer_cv():
            return splitter
        return type(splitter)(splitter.n_splits, shuffle=True, random_state=self.random_state)

    def _ranges(self) -> Any:
        return self.param_grid

    def _expected_fits(self, n_folds: int) -> int:
        return self.most_fits(n_folds)

    def _explore(self, search: Search) -> Sequence[Trial]:
        self.swarm_ = self.run_swarm(search, self.param_grid, self.estimator.get_params())
        return search.trials

    def _keep_results(
        self, trials: Sequence[Trial], scorer: Any, refit_metric: Any
    ) -> Trial | None:
        """Neither ``error_score`` nor a callable ``refit`` lets an unfinished candidate win."""
        best = super()._keep_results(trials, scorer, refit_metric)
        if best is None or best.is_complete:
            return best
        if callable(self.refit):
            raise SearchError(
                f"refit chose {dict(best.params)}, a {best.status} candidate. Only one with a "
                "score on every fold can win: skip the NaN in cv_results_, as numpy.nanargmax does."
            )
        if not (complete := [trial for trial in trials if trial.is_complete]):
            raise nothing_scored(trials)
        best = max(complete, key=lambda trial: trial.objective)
        self.best_index_ = trials.index(best)
        self.best_params_, self.best_score_ = dict(best.params), best.objective
        return best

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
