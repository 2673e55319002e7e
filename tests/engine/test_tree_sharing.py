"""Trees that serve several candidates, trees that are cut from deeper ones, and the refit."""

import pickle

import numpy as np
import pandas as pd
import pytest
from joblib import parallel_config
from numpy.testing import assert_array_equal
from scipy import sparse, stats
from sklearn import ensemble, model_selection
from sklearn.base import BaseEstimator, clone, is_classifier
from sklearn.datasets import make_friedman1
from sklearn.feature_selection import RFE
from sklearn.multiclass import OneVsRestClassifier
from sklearn.multioutput import MultiOutputClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MaxAbsScaler
from sklearn.tree import DecisionTreeRegressor
from troublemakers import fold_scores

from flowopt import GridSearchCV, NodeChain
from flowopt._compat.trees import are_identical
from flowopt.engine import seeding
from flowopt.engine.families import loading, trees
from flowopt.engine.families.tree_builder import QuickBuilder
from flowopt.engine.families.tree_builder.loading import LOADER

X, y = make_friedman1(150, 9, noise=1, random_state=0)
X, LABELS = X.round(2), np.array(["b", "a", "c"])[np.digitize(y, [12, 16])]
#: The training rows are scored too, since they show best how far a tree has grown.
ONE_FOLD = [(np.arange(100), np.arange(150))]
LIMITS = {"max_depth": [2, 4, 7, None], "min_samples_split": [2, 8, 30]}


def scores(estimator, grid, library=GridSearchCV, **options):
    return fold_scores(library(estimator, grid, cv=ONE_FOLD, refit=False, **options).fit(X, y))


@pytest.fixture
def built(monkeypatch):
    """The limits of each tree that is grown."""
    limits, build = [], QuickBuilder.build
    monkeypatch.setattr(QuickBuilder, "build", lambda *a: limits.append(a[0].limits) or build(*a))
    return limits


@pytest.fixture
def unseeded(monkeypatch):
    """As if ``numpy.random.seed`` had never been called, but with the same numbers in each run."""
    monkeypatch.setattr(seeding, "get_bit_generator", lambda: np.random.MT19937())
    monkeypatch.setattr(seeding, "set_bit_generator", lambda _: None)
    monkeypatch.setattr(seeding.RandomStreams, "has_drawn", lambda _: True)
    np.random.seed(0)


@pytest.mark.parametrize(
    ("grid", "n_trees"),
    [
        ({"max_depth": [30, None, 40], "n_estimators": [2, 3]}, 3),
        ({"min_samples_leaf": [4], "min_samples_split": [2, 5, 8, 0.05]}, 3),
        ({"max_features": ["sqrt", "log2", 3, 0.34]}, 3),
        ({"max_depth": [1], "min_samples_split": [2, 5, 20]}, 3),
        ({"max_depth": [1, 2]}, 6),
        ({"max_leaf_nodes": [2, 3, 40, 9, 500], "max_features": [2]}, 3),
        ({"max_leaf_nodes": [4, None, 9], "ccp_alpha": [0.0, 0.5]}, 9),
    ],
)
def test_settings_that_give_the_same_tree_grow_it_once(built, grid, n_trees):
    forest = ensemble.RandomForestRegressor(3, random_state=0)
    assert_array_equal(scores(forest, grid), scores(forest, grid, model_selection.GridSearchCV))
    assert len(built) == n_trees


@pytest.mark.parametrize("max_leaf_nodes", [None, 12])
def test_no_tree_serves_limits_that_would_have_changed_it(built, max_leaf_nodes):
    tree = DecisionTreeRegressor(max_features=2, max_leaf_nodes=max_leaf_nodes, random_state=0)
    grid = {"max_depth": [None, 2, 4, 3, 8, 9], "min_samples_split": [9, *range(2, 40, 3), 200]}
    expected = scores(tree, grid, model_selection.GridSearchCV)
    assert_array_equal(scores(tree, grid), expected)
    assert len(built) < len(expected)


@pytest.mark.usefixtures("unseeded")
def test_without_a_seed_a_cut_tree_is_the_tree_of_those_limits(built):
    """With one feature there is nothing to draw, so the scores have to be scikit-learn's."""
    grid = {"max_depth": [1, 3, 6, None], "min_samples_split": [2, 9, 30, 101]}
    column = np.random.default_rng(0).random((len(y), 1))
    ours, theirs = (
        fold_scores(kind(DecisionTreeRegressor(), grid, cv=ONE_FOLD, refit=False).fit(column, y))
        for kind in (GridSearchCV, model_selection.GridSearchCV)
    )
    np.testing.assert_allclose(ours, theirs, rtol=1e-9)
    assert len(built) == 1


@pytest.mark.usefixtures("unseeded")
def test_without_a_seed_the_scores_are_distributed_as_scikit_learns(built):
    forest, n_runs = ensemble.RandomForestRegressor(2, max_features=3), 30
    ours = np.hstack([scores(forest, LIMITS) for _ in range(n_runs)])
    assert len(built) == 2 * n_runs
    # With a seed they are scikit-learn's own scores, and come sooner.
    seeded = (clone(forest).set_params(random_state=seed) for seed in range(n_runs))
    theirs = np.hstack([scores(each, LIMITS) for each in seeded])
    assert stats.ks_2samp(ours, theirs, axis=1).pvalue.min() > 0.01
    assert stats.ks_2samp(ours[0], theirs[3]).pvalue < 0.01  # it would notice another depth


@pytest.mark.usefixtures("unseeded")
def test_with_a_journal_other_candidates_do_not_change_a_score(tmp_path, built):
    scores(DecisionTreeRegressor(), {"max_depth": [1, 2]}, journal=tmp_path / "fits")
    assert [each.max_depth for each in built] == [1, 2]


def test_numpys_seed_repeats_cut_trees_whoever_grows_them(monkeypatch, compiled_trees, built):
    def run(grid, **options):
        np.random.seed(0)
        return scores(ensemble.RandomForestRegressor(3, max_features=3), grid, **options)

    expected = run(LIMITS)
    assert compiled_trees and len(built) < 3 * 10
    assert_array_equal(run(LIMITS, n_jobs=2), expected)
    assert_array_equal(run({"max_depth": [7], "min_samples_split": [8]}), expected[[7]])
    monkeypatch.setattr(LOADER, "code", None)
    monkeypatch.setattr(loading, "SECONDS_THAT_PAY", np.inf)
    assert_array_equal(run(LIMITS, cache_mb=0), expected)


@pytest.mark.usefixtures("unseeded", "compiled_trees")
@pytest.mark.parametrize("grid", [LIMITS, {"max_leaf_nodes": [2, 3, 10, 500]}])
def test_compiled_code_ends_at_the_leaves_of_the_cut_tree(monkeypatch, grid):
    gappy = np.where(np.random.default_rng(0).random(X.shape) < 0.1, np.nan, X)

    def run():
        np.random.seed(0)
        search = GridSearchCV(ensemble.RandomForestRegressor(3), grid, cv=ONE_FOLD, refit=False)
        return fold_scores(search.fit(np.asfortranarray(gappy), y))

    compiled = run()
    monkeypatch.setattr(trees, "can_find_leaves", lambda _: False)
    assert_array_equal(compiled, run())


def test_a_forest_on_sparse_words_is_worth_loading_the_compiled_code(monkeypatch):
    asked = []
    monkeypatch.setattr(LOADER, "code", None)
    monkeypatch.setattr(LOADER, "load_if_it_pays", lambda seconds, _: asked.append(seconds))
    words = sparse.random(600, 2500, density=0.01, format="csr", random_state=0)
    forest = ensemble.RandomForestClassifier(1, random_state=0)
    GridSearchCV(forest, {}, cv=10, refit=False).fit(words, np.arange(600) % 2)
    assert 500 * min(asked) > loading.SECONDS_THAT_PAY  # so many trees take more than a second


def assert_same_state(ours, theirs):
    assert type(ours) is type(theirs)
    if hasattr(theirs, "node_count"):
        assert are_identical(ours, theirs)
    elif isinstance(theirs, BaseEstimator):
        assert vars(ours).keys() == vars(theirs).keys()
        for name in vars(theirs).keys() - {"_loss"}:
            assert_same_state(vars(ours)[name], vars(theirs)[name])
    elif isinstance(theirs, list | tuple) or getattr(theirs, "dtype", None) is np.dtype(object):
        for pair in zip(ours, theirs, strict=True):
            assert_same_state(*pair)
    elif isinstance(theirs, dict):
        assert_same_state(list(ours.items()), list(theirs.items()))
    elif isinstance(theirs, np.random.RandomState):
        assert_same_state(ours.get_state(), theirs.get_state())
    else:
        assert_array_equal(ours, theirs, strict=True)


@pytest.mark.parametrize("random_state", [0, None])
@pytest.mark.parametrize("form", [np.asarray, pd.DataFrame, sparse.csr_array])
@pytest.mark.parametrize(
    "model",
    [
        ensemble.RandomForestRegressor(ccp_alpha=0.1, max_samples=0.8, warm_start=True),
        ensemble.RandomForestClassifier(class_weight="balanced_subsample", n_jobs=2),
        ensemble.ExtraTreesClassifier(class_weight="balanced", max_features=0.5),
        ensemble.GradientBoostingClassifier(subsample=0.8, max_features="sqrt", warm_start=True),
        ensemble.GradientBoostingRegressor(loss="huber", n_iter_no_change=2, min_samples_leaf=0.1),
    ],
    ids=lambda model: type(model).__name__,
)
def test_the_refitted_winner_has_every_attribute_of_a_plain_fit(built, model, form, random_state):
    model = clone(model).set_params(n_estimators=3, random_state=random_state)
    target = LABELS if is_classifier(model) else y
    assert_refitted_as_usual(make_pipeline(MaxAbsScaler(), model), form(X), target, built)
    assert built or form is sparse.csr_array


FOREST, BOTH = ensemble.RandomForestClassifier(3), np.column_stack([y > 12, X[:, 0] > 0.5])
BOOSTER = make_pipeline(MaxAbsScaler(), ensemble.GradientBoostingClassifier(n_estimators=2))


@pytest.mark.parametrize(
    ("wrapper", "target", "n_trees"),
    [
        (FOREST, BOTH, 2),
        (MultiOutputClassifier(FOREST), BOTH, 2 * 2),
        (OneVsRestClassifier(ensemble.VotingClassifier([("a", FOREST)], voting="soft")), LABELS, 6),
        (ensemble.StackingClassifier([("a", FOREST), ("b", BOOSTER)], FOREST, cv=2), y > 12, 14),
        (make_pipeline(RFE(FOREST, step=2), GaussianNB()), LABELS, 4 * 2),
        (ensemble.VotingClassifier([("a", FOREST), ("b", "drop")], n_jobs=2), LABELS, 0),
    ],
    ids=lambda value: type(value).__name__,
)
def test_the_members_of_a_winner_are_refitted_quickly_and_as_usual(built, wrapper, target, n_trees):
    """A forest's own ``fit`` grows the first of its trees."""
    with parallel_config("threading"):
        assert_refitted_as_usual(wrapper, X, target, built)
    assert len(built) == n_trees


def assert_refitted_as_usual(estimator, samples, target, built):
    plain, states = clone(estimator), []

    def pick(results):
        built.clear()
        states.append(np.random.get_state())
        return 0

    winner = GridSearchCV(plain, {}, cv=ONE_FOLD, refit=pick).fit(samples, target).best_estimator_
    winner = pickle.loads(pickle.dumps(winner))
    next_number = np.random.random()
    np.random.set_state(states[0])
    assert_same_state(winner, plain.fit(samples, target))
    assert np.random.random() == next_number


@pytest.mark.parametrize("share", [True, False])
def test_an_optimizer_node_trains_its_winner_with_the_builder_unless_sharing_is_off(built, share):
    forest = ensemble.RandomForestRegressor("~~N~~", random_state=0)
    parameters = {
        "nodes": [forest],
        "optimization": {"ranges": {"~~N~~": [3]}, "share": share},
        "validation_set": {"splits": 2},
    }
    chain = NodeChain([{"node": "Grid_Search", "parameters": parameters}]).fit(X, y)
    # Three trees on each fold, and all of the winner's but the first.
    assert len(built) == (3 + 3 + 2 if share else 0)
    plain = forest.set_params(n_estimators=3).fit(X, y)
    assert_same_state(chain.nodes_[0].nodes_[0].estimator_, plain)
