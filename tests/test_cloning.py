"""A user's estimator is copied as scikit-learn's ``clone`` would copy it."""

import pytest
from sklearn.base import BaseEstimator, TransformerMixin

from flowopt._compat.cloning import quick_clone


class Plain(TransformerMixin, BaseEstimator):
    def __init__(self, size=1, sizes=None):
        self.size, self.sizes = size, sizes

    def transform(self, X):
        return X

    def get_feature_names_out(self, input_features=None):
        return input_features


class Doubling(BaseEstimator):
    def __init__(self, size=1):
        self.size = 2 * size


class Watchful(Plain):
    def set_params(self, **params):
        self.was_set = True
        return super().set_params(**params)


def test_the_copy_has_the_parameters_and_shares_nothing_that_can_change():
    assert vars(quick_clone(Plain(2), {"sizes": 3})) == {"size": 2, "sizes": 3}
    original = Plain(sizes=[1])
    copy = quick_clone(original)
    assert copy.sizes == [1]
    assert copy.sizes is not original.sizes


def test_settings_beside_the_parameters_are_kept():
    original = Plain().set_output(transform="pandas")
    assert vars(quick_clone(original)) == vars(original)


def test_its_own_set_params_is_called():
    assert quick_clone(Watchful(), {"size": 2}).was_set


def test_scikit_learns_errors_are_raised():
    with pytest.raises(RuntimeError, match="modifies parameter size"):
        quick_clone(Doubling())
    with pytest.raises(ValueError, match="Invalid parameter 'sise'"):
        quick_clone(Plain(), {"sise": 2})
