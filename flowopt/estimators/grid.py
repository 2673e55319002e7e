"""A drop-in for scikit-learn's exhaustive search."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from sklearn.model_selection import ParameterGrid

from ..search.ranges import Range
from ..search.space import Space
from ..search.strategies.grid import GridSearch
from .base import SearchEstimator


@dataclass(eq=False, repr=False)
class GridSearchCV(GridSearch, SearchEstimator):
    """scikit-learn's ``GridSearchCV``, with the same scores and no work done twice.

    It has that class's parameters, attributes and methods. The manual's page for people coming
    from scikit-learn lists what differs.

    Parameters
    ----------
    estimator : estimator
        The model or pipeline to tune.
    param_grid : dict, list of dicts or "auto"
        Maps parameter names to lists of values. Every combination within each dict is tried.
    scoring : str, callable, list, tuple or dict, optional
        One metric or several. By default the estimator's own ``score``.
    n_jobs : int, optional
        The number of worker processes; -1 for one per core. It never changes the result.
    refit : bool, str or callable, default=True
        Whether to train the winner on all the data. With several metrics, the name of the one
        that decides. A callable is given ``cv_results_`` and returns the winner's index.
    cv : int, splitter or iterable, default=5
        An integer gives that many folds, stratified for a classifier. Unlike in scikit-learn,
        they keep the ``groups`` that are given to ``fit`` apart.
    verbose : int, default=0
        From 1 on, show the progress.
    pre_dispatch : int or str, default="2*n_jobs"
        It has no effect, because workers get the data once and not with each fit.
    error_score : "raise" or float, default=numpy.nan
        The score that ``cv_results_`` shows for a fit that fails. Such a candidate never wins.
    return_train_score : bool, default=False
        Also score each fit on its training rows.
    std_weight : float, default=0
        The winner has the highest mean score less this many standard deviations over the folds.
    validation_fraction : float, default=0.1
        For a booster with ``early_stopping_rounds`` and no ``eval_set``: the share of each fit's
        training rows that decides when to stop.
    journal : path, optional
        A SQLite file of finished fold scores, from which an interrupted search resumes.
    max_time, fit_timeout, cache_mb, share, ties, callback
        The options of every :class:`Strategy`.
    pruning_strategy, pruning_margin, pruning_percentile, min_folds_before_pruning
        When to skip the remaining folds of a weak candidate, whose mean score is then NaN. By
        default none is skipped. See :class:`Strategy`.
    min_history_for_percentile, score_upper_bound
        Further settings of the pruning. See :class:`Strategy`.

    Attributes
    ----------
    best_estimator_, best_params_, best_score_, best_index_, cv_results_
        As in scikit-learn.
    scorer_, n_splits_, refit_time_, multimetric_, classes_, n_features_in_, feature_names_in_
        As in scikit-learn.
    sharing_ : DataFrame
        For each estimator, how many of its fits were shared, and why the others were not.
    record_ : SearchRecord
        Every trial.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.svm import SVC
    >>> from flowopt import GridSearchCV
    >>> search = GridSearchCV(SVC(), {"kernel": ["linear", "rbf"], "C": [1, 10]})
    >>> search.fit(*load_iris(return_X_y=True)).best_params_
    {'C': 1, 'kernel': 'linear'}
    """

    param_grid: Any

    strategy_type = GridSearch

    def _space(self) -> Space:
        given = self._or_default_ranges(self.param_grid)
        grids = [given] if isinstance(given, Mapping) else list(given)
        ParameterGrid([_without_ranges(grid) for grid in grids])  # raises scikit-learn's errors
        # scikit-learn sorts the names, which decides the order of the candidates.
        return Space([dict(sorted(grid.items())) for grid in grids], "param_grid")


def _without_ranges(grid: Any) -> Any:
    if not isinstance(grid, dict):
        return grid
    return {name: values for name, values in grid.items() if not isinstance(values, Range)}
