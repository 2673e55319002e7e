"""A drop-in for scikit-learn's randomized search."""

import warnings
from contextlib import closing
from copy import deepcopy
from dataclasses import dataclass, replace
from numbers import Integral
from pathlib import Path
from typing import Any

from sklearn.model_selection import ParameterSampler
from sklearn.utils import check_random_state

from ..engine.journal.store import Codec, Journal
from ..engine.seeding import current_seed
from ..search.space import Space
from ..search.strategies.base import Strategy
from ..search.strategies.random import RandomSearch
from .base import SearchEstimator


@dataclass(eq=False, repr=False)
class RandomizedSearchCV(RandomSearch, SearchEstimator):
    """scikit-learn's ``RandomizedSearchCV``, with the same draws and the same scores.

    It has the attributes and the methods of :class:`GridSearchCV`.

    Parameters
    ----------
    estimator : estimator
        The model or pipeline to tune.
    param_distributions : dict, list of dicts or "auto"
        Maps parameter names to lists of values, to :class:`Real` or :class:`Integer` ranges, or
        to SciPy's distributions. Of several dicts, each candidate draws one.
    n_iter : int, default=10
        The number of candidates. If all values are listed, none is drawn twice.
    random_state : int, RandomState or None, default=None
        Seeds the draws.
    scoring, n_jobs, refit, cv, verbose, pre_dispatch, error_score, return_train_score
        As in :class:`GridSearchCV`.
    std_weight, journal, validation_fraction
        As in :class:`GridSearchCV`.
    max_time, fit_timeout, cache_mb, share, ties, callback, pruning_strategy, pruning_margin
        As in :class:`Strategy`.
    pruning_percentile, min_folds_before_pruning, min_history_for_percentile, score_upper_bound
        As in :class:`Strategy`.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.svm import SVC
    >>> from flowopt import RandomizedSearchCV, Real
    >>> space = {"C": Real(0.01, 100, log=True), "kernel": ["linear", "rbf"]}
    >>> search = RandomizedSearchCV(SVC(), space, n_iter=8, random_state=0)
    >>> len(search.fit(*load_iris(return_X_y=True)).cv_results_["params"])
    8
    """

    param_distributions: Any

    strategy_type = RandomSearch

    def _space(self) -> Space:
        given = self._or_default_ranges(self.param_distributions)
        sampler = ParameterSampler(given, 1)  # raises scikit-learn's errors
        return Space(list(sampler.param_distributions), "param_distributions")

    def _seeded(self, strategy: Any, space: Space) -> Strategy:
        """scikit-learn draws the candidates before the folds, which may use the same generator."""
        if isinstance(self.random_state, Integral):
            return strategy
        seed, is_chosen = current_seed()
        if self.random_state is None and self.journal is not None and not is_chosen:
            # A script that never seeds can resume only if it gets the same candidates again.
            with closing(Journal(Path(self.journal), Codec())) as journal:
                return replace(strategy, random_state=journal.default_seed(seed) % 2**32)
        generator = check_random_state(self.random_state)
        strategy = replace(strategy, random_state=deepcopy(generator))
        with warnings.catch_warnings(action="ignore"):  # the search itself gives them
            list(ParameterSampler(space.alternatives, self.n_iter, random_state=generator))
        return strategy
