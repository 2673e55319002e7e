"""AdaptiveGreedySearch and AGS_Search on real fits."""

import pickle

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.datasets import load_iris
from sklearn.exceptions import FitFailedWarning, NotFittedError
from sklearn.linear_model import Ridge
from sklearn.model_selection import KFold, StratifiedKFold, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline
from sklearn.svm import SVC

from flowopt import AdaptiveGreedySearch, NodeChain, SearchError, SpecError
from flowopt_nodes import AGSSearchNode

X, Y = load_iris(return_X_y=True)
GRID = {"gamma": [10, 0.001, 0.1, 1, 0.01], "C": [0.01, 0.1, 1, 10], "kernel": ["linear", "rbf"]}


def fitted(grid=GRID, estimator=None, **settings):
    return AdaptiveGreedySearch(estimator or SVC(), grid, **{"n_jobs": 1, **settings}).fit(X, Y)


@pytest.fixture(scope="module")
def search():
    return fitted(max_evaluations=20)


def test_the_best_score_is_that_of_the_plain_estimator_on_shuffled_stratified_folds(search):
    folds = StratifiedKFold(5, shuffle=True, random_state=42)
    plain = SVC(**search.best_params)
    assert search.best_score == pytest.approx(cross_val_score(plain, X, Y, cv=folds).mean())
    assert (
        search.best_score == search.best_score_ == np.nanmax(search.cv_results_["mean_test_score"])
    )
    np.testing.assert_array_equal(search.predict(X), plain.fit(X, Y).predict(X))


def test_a_regressor_gets_its_own_score_on_shuffled_folds():
    search = fitted({"alpha": [0.1, 100]}, Ridge(), random_state=3)
    folds = KFold(5, shuffle=True, random_state=3)
    assert search.best_score == pytest.approx(cross_val_score(Ridge(0.1), X, Y, cv=folds).mean())


def test_the_results_of_the_ags_package_agree_with_each_other(search):
    history = search.history
    indices = zip(GRID, search.best_state, strict=True)
    assert search.best_params == {name: GRID[name][index] for name, index in indices}
    assert [entry["params"] for entry in history] == search.cv_results_["params"]
    assert search.n_evaluations == len({entry["state"] for entry in history}) == 20
    assert search.total_folds_run == sum(entry["n_folds_used"] for entry in history)
    assert search.total_folds_run + search.folds_saved == search.total_folds_possible == 100
    assert search.n_pruned == sum(entry["pruned"] for entry in history) > 0
    for entry in history:
        assert entry["pruned"] == bool(entry["prune_reason"]) == (entry["n_folds_used"] < 5)
    assert len(search.climbers) == 4 + search.climbers_spawned


def test_the_estimators_own_settings_come_first():
    first = fitted(estimator=SVC(C=8, gamma=0.002), max_evaluations=1).best_params
    assert first == {"gamma": 0.001, "C": 10, "kernel": "rbf"}


def test_it_clones_and_pickles(search):
    assert pickle.loads(pickle.dumps(search)).history == search.history
    with pytest.raises(NotFittedError):
        _ = clone(search).best_params


def test_workers_do_not_change_the_search(search):
    parallel = fitted(max_evaluations=20, n_jobs=2, fit_timeout=60)
    for ours, theirs in zip(search.history, parallel.history, strict=True):
        assert {**ours, "runtime": 0} == {**theirs, "runtime": 0}


def test_a_list_of_grids_with_whole_steps():
    grids = [
        {"model": [SVC()], "model__C": [1e-3, 1e-2]},
        {"model": [KNeighborsClassifier()], "model__n_neighbors": [100, 9]},
    ]
    search = fitted(grids, Pipeline([("model", SVC())]))
    assert (search.n_evaluations, search.best_state) == (4, (1, 0, 1))


def test_a_failed_candidate_is_recorded_with_its_cause():
    with pytest.warns(FitFailedWarning):
        search = fitted({"C": [1, 10, -1]})
    [failed] = [entry for entry in search.history if entry["error"]]
    assert failed["params"] == {"C": -1}
    assert "'C' parameter" in failed["error"]


def test_error_score_makes_no_failed_candidate_the_winner():
    loss = {"scoring": "neg_mean_squared_error", "pruning_strategy": "none"}
    with pytest.warns(FitFailedWarning):
        search = fitted({"alpha": [-1, 1, 1000]}, Ridge(), error_score=0, **loss)
    assert search.best_params == {"alpha": 1}
    assert search.best_state == (1,)
    assert search.best_score == pytest.approx(fitted({"alpha": [1]}, Ridge(), **loss).best_score)


def test_a_callable_refit_makes_no_pruned_candidate_the_winner():
    with pytest.raises(SearchError, match="a pruned candidate"):
        fitted(max_fits=20, refit=lambda results: np.argmax(results["mean_test_score"]))
    search = fitted(max_fits=20, refit=lambda results: np.nanargmax(results["mean_test_score"]))
    assert search.best_params == fitted(max_fits=20).best_params


@pytest.mark.parametrize("grid", [{"kernel": "rbf"}, {"kernel": []}, [{"kernel": "rbf"}]])
def test_a_wrong_axis_is_named(grid):
    with pytest.raises(SpecError, match="kernel"):
        fitted(grid)


def node(nodes=None, sections=None, **optimization):
    ranges = {"~~C~~": [1e-3, 0.9, 100], "~~G~~": [0.01, 0.1, 1, 10]}
    return AGSSearchNode(
        nodes=nodes or [SVC(C="~~C~~", gamma="~~G~~")],
        optimization={"ranges": ranges, **optimization},
        **(sections or {}),
    )


@pytest.mark.parametrize(
    "nodes", [None, [{"node": "SVC", "parameters": {"C": "~~C~~", "gamma": "~~G~~"}}]]
)
def test_the_node_starts_at_the_defaults_of_its_subflow(nodes):
    assert node(nodes, max_evaluations=1).fit(X, Y).best_params_["~~C~~"] == 0.9


def test_the_node_takes_the_estimators_parameters():
    tuned = node(cv=3, scoring="f1_macro", n_jobs=1, max_fits=20, n_climbers=2).fit(X, Y)
    assert (tuned.record_.n_folds, tuned.record_.metric) == (3, "f1_macro")
    assert 17 < sum(len(trial.outcomes) for trial in tuned.record_.trials) <= 20
    [swarm] = tuned.swarms_
    assert len(swarm["climbers"]) == 2 + swarm["climbers_spawned"]
    assert NodeChain([tuned]).fit(X, Y).score(X, Y) > 0.9


def test_the_node_refuses_folds_given_twice():
    with pytest.raises(SpecError, match="cv and validation_set"):
        node(cv=3, sections={"validation_set": {"splits": 4}}).fit(X, Y)
