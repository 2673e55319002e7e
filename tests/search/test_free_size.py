"""An ensemble's size as a free axis of the adaptive search, with the real libraries."""

import math

import numpy as np
import pytest
from lightgbm import LGBMClassifier
from sklearn import ensemble
from sklearn.base import clone
from sklearn.datasets import make_classification
from sklearn.model_selection import StratifiedKFold, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from xgboost import XGBClassifier

from flowopt import AdaptiveGreedySearch, Integer, Real
from flowopt.engine.runner import Runner
from flowopt.node.registry import find_class
from flowopt.search.sizes import Curve, Growth, Stops
from flowopt.search.trial import Outcome

X, y = make_classification(120, 6, n_informative=4, flip_y=0.1, random_state=0)
FOLDS = StratifiedKFold(2, shuffle=True, random_state=0)
SIZES = [12, 2, 5, 8]
RATE = {"learning_rate": Real(0.05, 1, log=True)}
XGBOOST = XGBClassifier(subsample=0.7, max_depth=2, random_state=0, n_jobs=1)
LIGHTGBM = LGBMClassifier(subsample=0.7, subsample_freq=1, random_state=0, n_jobs=1, verbose=-1)


def searched(model, space, **options):
    options = {"max_fits": 8, "scoring": "neg_log_loss", "n_jobs": 1, "refit": False} | options
    return AdaptiveGreedySearch(model, space, cv=FOLDS, **options).fit(X, y)


def assert_all_scores_are_exact(search, **fit_params):
    for trial in search.record_.trials:
        model = clone(search.estimator).set_params(**trial.params)
        options = {"scoring": search.scoring, "params": fit_params, "return_train_score": True}
        plain = cross_validate(model, X, y, cv=FOLDS, **options)
        for fold, outcome in trial.outcomes.items():
            assert outcome.score == plain["test_score"][fold]
            assert outcome.details.train in (None, plain["train_score"][fold])


def course(search):
    return [(trial.params, trial.values) for trial in search.record_.trials]


@pytest.fixture
def curves(monkeypatch):
    """The sizes at which each growing fit in this process was scored."""
    found, usual = [], Runner._grown

    def watched(*arguments):
        outcome, stage = usual(*arguments)
        found.append(list(outcome.details))
        return outcome, stage

    monkeypatch.setattr(Runner, "_grown", watched)
    return found


@pytest.mark.parametrize(
    ("model", "size"),
    [
        (XGBOOST, "n_estimators"),
        (LIGHTGBM, "n_estimators"),
        ("catboost", "iterations"),
        (ensemble.GradientBoostingClassifier(subsample=0.7, random_state=0), "n_estimators"),
        (ensemble.HistGradientBoostingClassifier(max_features=0.5, random_state=0), "max_iter"),
        (ensemble.AdaBoostClassifier(random_state=0), "n_estimators"),
    ],
    ids=lambda each: type(each).__name__,
)
def test_a_booster_gives_all_sizes_from_one_fit(model, size, curves):
    if model == "catboost":
        options = {"depth": 2, "verbose": 0, "thread_count": 1, "allow_writing_files": False}
        model = pytest.importorskip("catboost").CatBoostClassifier(**options)
    search = searched(model, {size: SIZES, **RATE}, max_fits=5, return_train_score=True)
    assert curves[0] == sorted(SIZES)
    assert len(curves) == search.total_folds_run
    assert SIZES[search.best_state[0]] == search.best_params_[size]
    assert_all_scores_are_exact(search)


def test_the_winner_has_its_best_size_inside_a_pipeline():
    model, size = make_pipeline(StandardScaler(), XGBOOST), "xgbclassifier__n_estimators"
    search = searched(model, {size: [1, 2, 3, 40], "xgbclassifier__learning_rate": Real(0.9, 1)})
    model.set_params(**search.best_params_)
    options = {"cv": FOLDS, "scoring": "neg_log_loss"}
    scores = [
        cross_validate(model.set_params(**{size: n}), X, y, **options)["test_score"].mean()
        for n in [1, 2, 3, 40]
    ]
    assert search.best_score_ == max(scores) > scores[-1]


def test_a_node_has_a_free_size_too(curves):
    booster = {"n_estimators": "~~N~~", "learning_rate": "~~RATE~~"}
    ranges = {"~~N~~": SIZES, "~~RATE~~": RATE["learning_rate"]}
    node = find_class("AGS_Search")(
        [{"node": "StandardScaler"}, {"node": "LGBMClassifier", "parameters": booster}],
        optimization={"ranges": ranges, "max_fits": 6},
        validation_set={"splits": 2},
    ).fit(X, y)
    assert curves[0] == sorted(SIZES)
    assert node.nodes_[-1].estimator_.n_estimators == node.best_params_["~~N~~"]
    assert node.best_params_["~~N~~"] in SIZES


def test_forests_are_searched_small_and_the_best_are_grown():
    space = {"n_estimators": [32, 40, 45], "max_features": Real(0.2, 1), "max_depth": [1, 2]}
    search = searched(ensemble.ExtraTreesClassifier(random_state=0), space, max_fits=20)
    trials = search.record_.trials
    small = [trial for trial in trials if trial.params["n_estimators"] == 32]
    grown = [trial for trial in trials if trial not in small]
    best = max((trial for trial in small if len(trial.values) == 2), key=lambda trial: trial.score)
    assert grown[0].params | {"n_estimators": 32} == best.params
    assert grown[0].is_complete
    assert len(grown) <= 2 < len(small)
    assert search.total_folds_run <= 20
    search.record_.trials = grown
    assert_all_scores_are_exact(search)


def test_a_lucky_small_forest_does_not_beat_the_grown_ones():
    space = {"n_estimators": [32, 70], "max_features": Real(0.2, 1), "max_depth": [1, 2]}
    forest = ensemble.ExtraTreesClassifier(random_state=1)
    search = searched(forest, space, max_fits=20, scoring="accuracy")
    whole = [trial for trial in search.record_.trials if len(trial.values) == 2]
    assert max(whole, key=lambda trial: trial.score).params["n_estimators"] == 32
    assert search.best_params_["n_estimators"] == 70
    assert search.best_index_ == np.nanargmax(search.cv_results_["mean_test_score"])
    assert search.cv_results_["rank_test_score"][search.best_index_] == 1


def test_where_the_family_steps_aside_the_sizes_double(curves):
    weights = {"base_margin": np.zeros(len(y))}
    search = AdaptiveGreedySearch(
        XGBOOST, {"n_estimators": [2, 3, 4, 6, 9], **RATE}, cv=FOLDS, max_fits=4, n_jobs=1
    )
    search.set_params(scoring="neg_log_loss").fit(X, y, **weights)
    assert curves[0] == [2, 4, 9]
    assert_all_scores_are_exact(search, **weights)


def test_a_size_is_an_ordinary_axis_if_the_budget_covers_the_grid_or_nothing_is_pruned(curves):
    whole = searched(XGBOOST, {"n_estimators": [2, 3], "learning_rate": [0.1, 0.3]})
    searched(XGBOOST, {"n_estimators": SIZES, **RATE}, enable_pruning=False, max_fits=4)
    assert whole.n_evaluations == 4
    assert not curves


def test_sharing_the_journal_and_workers_change_nothing(tmp_path, curves):
    space, journal = {"n_estimators": Integer(2, 6), **RATE}, tmp_path / "journal.sqlite"
    usual = course(searched(LIGHTGBM, space, journal=journal))
    curves.clear()
    assert course(searched(LIGHTGBM, space, journal=journal)) == usual
    assert not curves
    assert course(searched(LIGHTGBM, space, fit_timeout=100, n_jobs=2)) == usual
    assert not curves  # a time limit for each fit sends them all to the workers
    assert course(searched(LIGHTGBM, space, share=False)) == usual


def stopped_at(score, **stops):
    growth = Growth(tuple(round(10 * 1.2**power) for power in range(23)), Stops(**stops))
    curve = Curve()
    for size in growth.sizes:
        curve[size] = Outcome(score(size), fit_time=5 + size / 100)
        if growth.ends_with(curve):
            break
    return size


def rising(size):
    return -math.exp(-size / 100)


@pytest.mark.parametrize(
    ("score", "stops", "size"),
    [
        (rising, {}, 552),
        (lambda size: -abs(size - 30), {}, 62),
        (lambda size: abs(size - 30), {"sign": -1}, 62),
        (rising, {"unit": 2}, 266),
        (rising, {"bar": 1}, 89),
        (rising, {"bar": -0.01}, 552),
        (rising, {"seconds": 1}, 128),
        (lambda size: 0.5 + (size > 400), {"unit": 1}, 552),
    ],
    ids=["rises", "turns", "a loss turns", "flat", "lags", "may catch up", "slow", "learns late"],
)
def test_when_a_fit_stops(score, stops, size):
    assert stopped_at(score, **stops) == size


def test_a_curve_with_a_long_tail_is_given_the_time_to_catch_up():
    assert stopped_at(lambda size: -(size**-0.3), bar=-(500**-0.3)) == 552


def test_a_search_starts_at_the_values_that_a_booster_really_has():
    model = make_pipeline(XGBClassifier(n_estimators=2, subsample=0.5, n_jobs=1))
    axes = {"max_depth": [2, 6, 9], "gamma": [0, 5], "subsample": [0.5, 1]}
    space = {f"xgbclassifier__{name}": values for name, values in axes.items()}
    assert list(searched(model, space, max_fits=2).best_params_.values()) == [6, 0, 0.5]
    booster = {"node": "XGBClassifier", "parameters": {"n_estimators": 2, "gamma": "~~GAMMA~~"}}
    optimization = {"ranges": {"~~GAMMA~~": [0, 1, 5]}, "max_evaluations": 1}
    node = find_class("AGS_Search")([booster], optimization=optimization).fit(X, y)
    assert node.best_params_ == {"~~GAMMA~~": 0}
