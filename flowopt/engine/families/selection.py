"""Univariate feature selection: one scoring of the features for every number or threshold."""

from typing import Any

import numpy as np
from sklearn import feature_selection

from ..._compat.cloning import changed
from ..._utils.keys import freeze
from .base import StandIn, Training, Unsupported, gives_arrays


class _Selection(StandIn):
    def __init__(self, selector: Any, data: Training) -> None:
        super().__init__(selector, data)
        scored = data.memo(("scores", freeze(selector.score_func)), lambda: data.fitted(selector))
        # Another class of selector may have scored them.
        self.get_support = changed(selector, **vars(scored) | vars(selector)).get_support
        selector._check_params(self._array(data.X), data.y)
        self._mask = self.get_support()
        if not self._mask.any():
            raise Unsupported

    def _array(self, X: Any) -> Any:
        return self.data.array(X, None, accept_sparse="csr")

    def transform(self, X: Any) -> np.ndarray:
        return self._array(X)[:, self._mask]


def _fit(selector: Any, data: Training) -> StandIn | None:
    return _Selection(selector, data) if gives_arrays(selector, data) else None


FAMILY = {
    feature_selection.SelectKBest: _fit,
    feature_selection.SelectPercentile: _fit,
    feature_selection.SelectFpr: _fit,
    feature_selection.SelectFdr: _fit,
    feature_selection.SelectFwe: _fit,
}
