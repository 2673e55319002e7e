"""Finding scikit-learn's estimators by their names."""

import pytest
from sklearn.utils import all_estimators

from flowopt.node import registry


def test_every_estimator_is_found_under_its_name():
    for name, cls in all_estimators():
        assert registry._estimator(registry.normalized(name)) is cls


def test_an_estimator_is_found_without_listing_them_all(monkeypatch):
    monkeypatch.setattr(registry, "_estimators_by_key", lambda: pytest.fail("all were listed"))
    registry._estimator.cache_clear()
    assert registry.find_class("select_k_best").__name__ == "SelectKBest"


@pytest.mark.parametrize("name", ["BaseEstimator", "BaseEnsemble", "KFold", "clone"])
def test_other_names_of_scikit_learn_are_no_estimators(name):
    assert registry._estimator(registry.normalized(name)) is None
