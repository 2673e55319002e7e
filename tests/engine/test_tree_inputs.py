"""Unusual data and settings for trees give scikit-learn's scores, or its failures."""

import numpy as np
import pandas as pd
import pytest
from family_checks import QUIRKS, awkward_data, compare, new_fold
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn import ensemble, model_selection
from sklearn.base import clone, is_classifier
from sklearn.datasets import make_classification
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from troublemakers import fold_scores

from flowopt import GridSearchCV
from flowopt.engine.families.tree_builder import QuickBuilder

X, y = make_classification(90, 9, n_informative=4, n_classes=3, random_state=0)


def compared(estimator, grid, data=X):
    ours, theirs = (
        kind(estimator, grid, cv=2, scoring="neg_log_loss", refit=False).fit(data, y)
        for kind in (GridSearchCV, model_selection.GridSearchCV)
    )
    assert_array_equal(fold_scores(ours), fold_scores(theirs))
    return ours


@pytest.mark.usefixtures("compiled_trees")
def test_repeated_entries_of_a_sparse_matrix_are_left_to_scikit_learn():
    once = sparse.csr_array(np.where(X > 1.5, X, 0).astype(np.float32))
    twice = sparse.csr_array(
        (once.data.repeat(2), once.indices.repeat(2), 2 * once.indptr), X.shape
    )
    search = compared(DecisionTreeClassifier(random_state=0), {"max_depth": [1]}, twice)
    assert "repeated entries" in search.sharing_.reasons.iloc[0]


@pytest.mark.usefixtures("compiled_trees")
def test_classes_may_have_no_weight_or_a_large_one():
    weights = [{0: 0, 1: 1, 2: 1}, {0: 1000, 1: 1, 2: 3}]
    grid = {"class_weight": weights, "criterion": ["gini", "entropy"]}
    compared(DecisionTreeClassifier(random_state=0), grid)


def test_each_tree_balances_only_the_classes_that_it_has_drawn():
    labels = np.where(np.arange(len(y)) == 0, 3, y)
    forest = ensemble.RandomForestClassifier(8, class_weight="balanced_subsample", random_state=0)
    assert compare(new_fold(X, -X), forest.set_params(max_depth=2), labels, {})


def test_a_forest_weighs_its_classes_by_its_own_settings():
    weights = [None, "balanced", "balanced_subsample", {0: 3, 1: 1, 2: 1}]
    forest = ensemble.RandomForestClassifier(2, max_depth=2, random_state=0)
    compared(forest, {"bootstrap": [True, False], "class_weight": weights})


each_model = pytest.mark.parametrize(
    "model",
    [
        DecisionTreeClassifier(),
        DecisionTreeRegressor(),
        ensemble.RandomForestClassifier(3),
        ensemble.ExtraTreesRegressor(3),
    ],
    ids=lambda model: type(model).__name__,
)


@each_model
@pytest.mark.usefixtures("compiled_trees")
def test_some_samples_may_have_no_weight(model):
    for seed, quirk in enumerate(QUIRKS):
        rng = np.random.default_rng(seed)
        train, target, test, _ = awkward_data(quirk, model, rng)
        weights = rng.choice([0, 0, 1, 0.3 if seed % 2 else 2], len(target))
        weights *= seed % 3 > 0 or (target != target[0])  # a whole class may have none
        candidate = clone(model).set_params(random_state=seed, min_samples_leaf=1 + seed % 2)
        served = compare(new_fold(train, test), candidate, target, {"sample_weight": weights})
        assert served is not False
    assert not compare(new_fold(X, X), model, y, {"sample_weight": np.zeros(len(y))})


@each_model
def test_several_targets_are_served(model):
    for seed, quirk in enumerate(QUIRKS):
        rng = np.random.default_rng(seed)
        train, target, test, fit_params = awkward_data(quirk, DecisionTreeRegressor(), rng)
        targets = np.column_stack([target, rng.normal(size=len(target)), 0 * target])
        if is_classifier(model):
            targets = targets > 0 if seed % 2 else targets.round().astype(int)
        fold, form = new_fold(train, test), pd.DataFrame if seed % 3 else np.asarray
        for depth in (3, None):
            candidate = clone(model).set_params(max_depth=depth, random_state=seed)
            assert compare(fold, candidate, form(targets), fit_params) is not False


@pytest.mark.parametrize("scoring", [None, "f1_macro", "roc_auc"])
def test_a_search_scores_several_labels_as_scikit_learn_does(scoring):
    forest, labels = ensemble.RandomForestClassifier(random_state=0), X[:, :3] > 0
    ours, theirs = (
        kind(forest, {"n_estimators": [2, 4]}, cv=2, scoring=scoring).fit(X, labels)
        for kind in (GridSearchCV, model_selection.GridSearchCV)
    )
    assert_array_equal(fold_scores(ours), fold_scores(theirs))
    assert np.isfinite(fold_scores(ours)).all() and ours.sharing_.not_shared.sum() == 0


def test_an_out_of_bag_score_does_not_keep_a_forest_from_sharing():
    forest = ensemble.RandomForestClassifier(oob_score=True, max_depth=2, random_state=0)
    assert compared(forest, {"n_estimators": [20]}).sharing_.not_shared.sum() == 0


def test_an_out_of_bag_score_that_the_forest_refuses_fails_in_a_search_too():
    forest = ensemble.RandomForestClassifier(3, oob_score=True, random_state=0)
    assert compare(new_fold(X, X), forest, np.column_stack([y, y[::-1]]), {}) is None


def test_boosters_whose_settings_come_to_the_same_trees_are_fitted_once(monkeypatch):
    trees, build = [], QuickBuilder.build
    monkeypatch.setattr(QuickBuilder, "build", lambda *a: trees.append(1) or build(*a))
    booster = ensemble.GradientBoostingClassifier(
        n_estimators=1, min_samples_leaf=4, random_state=0
    )
    grid = {"max_depth": [1, 20, 30], "min_samples_split": [2, 8], "max_features": ["sqrt", 3]}
    compared(booster, grid)
    n_folds, n_classes, n_models = 2, 3, 2
    assert len(trees) == n_folds * n_classes * n_models
