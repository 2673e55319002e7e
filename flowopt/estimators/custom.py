"""Any strategy as a scikit-learn estimator."""

from dataclasses import dataclass
from typing import Any

from .._utils.parameters import require
from ..search.space import Space
from ..search.strategies.base import Strategy
from .guarded import GuardedSearchEstimator


@dataclass(eq=False, repr=False)
class StrategySearchCV(GuardedSearchEstimator):
    """Search with a strategy of your own.

    It has the attributes and the methods of :class:`GridSearchCV`.

    Parameters
    ----------
    estimator : estimator
        The model or pipeline to tune.
    space : dict or list of dicts
        Maps parameter names to lists of values or to ranges. The strategy gets it as a
        :class:`Space`.
    strategy : Strategy
        Chooses the candidates.
    cv : int, splitter or iterable, default=5
        An integer gives folds that are stratified for a classifier. They keep the individuals of
        a DataFrame apart, and are forward folds if its rows are dated.
    scoring, n_jobs, refit, verbose, pre_dispatch, error_score, return_train_score
        As in :class:`GridSearchCV`.
    std_weight, journal
        As in :class:`GridSearchCV`.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.svm import SVC
    >>> from flowopt import Strategy, StrategySearchCV
    >>> class EveryOther(Strategy):
    ...     def explore(self, search, space):
    ...         search.evaluate(space.points()[::2])
    >>> search = StrategySearchCV(SVC(), {"C": [1, 2, 3, 4]}, EveryOther())
    >>> search.fit(*load_iris(return_X_y=True)).cv_results_["params"]
    [{'C': 1}, {'C': 3}]
    """

    space: Any
    strategy: Strategy

    def _space(self) -> Space:
        return Space(self._or_default_ranges(self.space), "space").with_defaults(
            self.estimator.get_params()
        )

    def _strategy(self) -> Strategy:
        require(isinstance(self.strategy, Strategy), "strategy", self.strategy, "a Strategy")
        return self.strategy
