"""The folds of the search estimators that need not match one of scikit-learn's."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from sklearn.model_selection import StratifiedKFold

from ..chain.folds import Folding
from ..chain.frames import frame_groups
from ..data import Batch, Fold, as_batch
from ..data.copies import find_copies
from ..data.from_mne import is_mne
from ..data.labels import encode
from ..data.times import frame_times
from ..errors import InputError
from ..node.guards import Dependence, SplitError, starves_a_class
from ..node.registry import find_class
from .base import SearchEstimator

_ADVICE = (
    "To keep its rows together, give fit groups=X['{name}']. If it is a feature, pass a splitter "
    "such as KFold(shuffle=True) as cv."
)
_TIME_ADVICE = (
    "To test on the later rows, make the dates the frame's index. For other folds, pass a splitter "
    "as cv."
)


class GuardedSearchEstimator(SearchEstimator):
    """With an integer ``cv``, the folds keep groups, times and copies apart, as a chain's do."""

    def _split_params(self, X: Any, y: Any, given: Mapping[str, Any]) -> Mapping[str, Any]:
        if not self._has_integer_cv() or given.get("groups") is not None:
            return given
        groups = frame_groups(X, _single_target(y), self.estimator, _ADVICE)
        return given if groups is None else {**given, "groups": groups}

    def _draw_folds(self, X: Any, y: Any, split_params: Mapping[str, Any]) -> list[Fold]:
        if not self._has_integer_cv():
            return super()._draw_folds(X, y, split_params)
        try:
            return self._guarded_folds(X, y, split_params)
        except SplitError as error:  # its advice is for a splitter node
            raise SplitError(f"{error.problem} For other folds, pass a splitter as cv.") from None

    def _guarded_folds(self, X: Any, y: Any, split_params: Mapping[str, Any]) -> list[Fold]:
        splitter, groups = self._splitter(y), split_params.get("groups")
        labels = np.ravel(y) if isinstance(splitter, StratifiedKFold) else None
        if (times := frame_times(X, _TIME_ADVICE)) is None:
            folds = super()._draw_folds(X, y, split_params)
        else:  # Any other folds would train on the future of the rows that they test.
            rows = Batch(np.arange(len(times)), labels, times=times, groups=groups)
            forward = find_class("CV_Splitter")(splits=splitter.n_splits)
            draw = Folding.draw(forward, rows, [0], is_regression=labels is None, for_search=True)
            folds = draw.folds
        if (copies := _copies(X, y)) is None:
            return folds
        splits = [(fold.train, fold.test) for fold in folds]
        classes = np.zeros_like(copies) if labels is None else encode(labels)[1]
        if times is None and groups is None and starves_a_class(splits, classes, copies):
            return super()._draw_folds(X, y, {"groups": copies})
        return [each.fold for each in Dependence(copies=copies).guard(splits, 0, "cv")]


def _copies(X: Any, y: Any) -> np.ndarray | None:
    """An estimator may take any objects as samples, but only arrays and tables are compared."""
    if is_mne(X[0] if isinstance(X, list | tuple) else X):
        return None
    try:
        samples = as_batch(X).X
    except InputError:  # they differ in shape
        return None
    return find_copies(samples, _single_target(y))


def _single_target(y: Any) -> np.ndarray | None:
    targets = np.asarray(y)
    return targets if targets.ndim == 1 else None
