"""The folds of the search estimators that need not match one of scikit-learn's."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from sklearn.model_selection import StratifiedKFold

from ..chain.folds import Folding
from ..chain.frames import frame_groups
from ..data import Batch, Fold
from ..data.times import frame_times
from ..node.guards import SplitError
from ..node.registry import find_class
from .base import SearchEstimator

_ADVICE = (
    "To keep its rows together, give fit groups=X['{name}']. If it is a feature, pass a splitter "
    "such as KFold(shuffle=True) as cv."
)


class GuardedSearchEstimator(SearchEstimator):
    """With an integer ``cv``, a DataFrame gives the groups and the times, as it does in a chain."""

    def _split_params(self, X: Any, given: Mapping[str, Any]) -> Mapping[str, Any]:
        if not self._has_integer_cv() or given.get("groups") is not None:
            return given
        groups = frame_groups(X, self.estimator, _ADVICE)
        return given if groups is None else {**given, "groups": groups}

    def _draw_folds(self, X: Any, y: Any, split_params: Mapping[str, Any]) -> list[Fold]:
        times = frame_times(X) if self._has_integer_cv() else None
        if times is None:
            return super()._draw_folds(X, y, split_params)
        # Any other folds would train on the future of the rows that they test.
        splitter = self._splitter(y)
        labels = y if isinstance(splitter, StratifiedKFold) else None
        rows = Batch(np.arange(len(times)), labels, times=times, groups=split_params.get("groups"))
        forward = find_class("CV_Splitter")(splits=splitter.n_splits)
        try:
            folding = Folding.draw(
                forward, rows, [0], is_regression=labels is None, for_search=True
            )
        except SplitError as error:  # its advice is for a splitter node
            raise SplitError(f"{error.problem} For other folds, pass a splitter as cv.") from None
        return folding.folds
