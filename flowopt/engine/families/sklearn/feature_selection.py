"""Feature selection: one scoring of the features for every number or threshold."""

from typing import Any

import numpy as np
from sklearn import feature_selection

from ...._compat.cloning import changed
from ...._compat.fitting import check_selector
from ...._utils.keys import freeze
from .. import StepAside, Training
from ..wrappers import WrapperFamily
from . import ScikitLearnFamily, require_plain_output


class SelectionFamily(ScikitLearnFamily):
    classes = (
        feature_selection.SelectKBest,
        feature_selection.SelectPercentile,
        feature_selection.SelectFpr,
        feature_selection.SelectFdr,
        feature_selection.SelectFwe,
    )
    parameters = "score_func k percentile alpha"

    def fit(self, selector: Any, data: Training) -> "_Selection":
        require_plain_output(selector, data)
        return _Selection(selector, data)


class _Selection:
    def __init__(self, selector: Any, data: Training) -> None:
        self._data = data
        check_selector(selector, self._array(data.X), data.y)
        scored = data.memo(("scores", freeze(selector.score_func)), lambda: data.fitted(selector))
        # Another class of selector may have scored them.
        self.get_support = changed(selector, **vars(scored) | vars(selector)).get_support
        self._mask = self.get_support()
        if not self._mask.any():
            raise StepAside("no feature is selected")

    def _array(self, X: Any) -> Any:
        return self._data.array(X, None, accept_sparse="csr")

    def transform(self, X: Any) -> np.ndarray:
        return self._array(X)[:, self._mask]


class SelectionByModelFamily(WrapperFamily):
    """``RFE`` asks for the same fits until it has few enough features, so one path serves all."""

    classes = (feature_selection.RFE, feature_selection.SelectFromModel)
    parameters = """estimator importance_getter n_features_to_select step threshold max_features
        norm_order"""
    reads_members = True

    def fit(self, selector: Any, data: Training) -> Any:
        if callable(selector.importance_getter):  # it would be given a member, not the estimator
            raise StepAside("a function as importance_getter")
        return super().fit(selector, data)
