"""Early stopping, checked by watching which rows the real libraries are given."""

import functools
import warnings
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context, model_selection
from sklearn.base import clone
from sklearn.ensemble import HistGradientBoostingClassifier, VotingClassifier
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.metrics import accuracy_score, make_scorer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.utils.validation import has_fit_parameter

import flowopt
from flowopt import BoosterNode, FeatureVector, GridSearchCV, InputError, NodeChain, SpecError
from flowopt.boosters.validation import validation_fold
from flowopt.context import use_context
from flowopt.node.registry import find_class

XGB, LGBM, CAT = "XGBClassifier", "LGBMClassifier", "CatBoostClassifier"
QUIET = {XGB: {}, LGBM: {"verbose": -1}, CAT: {"silent": True, "allow_writing_files": False}}
STOPPING = {"n_estimators": 60, "learning_rate": 0.8, "max_depth": 2, "early_stopping_rounds": 2}
N = 240
ROWS, GROUPS = np.arange(N), np.arange(N) % 24
_noise = np.random.default_rng(0).normal(size=(N, 3))
#: The first column is the number of the row.
X = np.column_stack([ROWS, _noise[:, :2]])
Y = (_noise[:, 0] + _noise[:, 2] > 0.9).astype(int)


class Fit(NamedTuple):
    train: np.ndarray
    validation: np.ndarray | None
    arguments: dict[str, Any]


def first_column(table):
    if hasattr(table, "get_features"):  # CatBoost's Pool
        return table.get_features()[:, 0]
    return np.asarray(table)[:, 0].astype(float)


def installed(name):
    try:
        return find_class(name)
    except SpecError as error:
        pytest.skip(str(error))


@pytest.fixture
def watch(monkeypatch):
    """Gives a list that gains an entry with each fit of a class."""

    def start(name):
        cls, fits = installed(name), []
        real = cls.fit

        @functools.wraps(real)
        def fit(self, X, y, **arguments):
            rows = arguments.get("eval_set", arguments.get("X_val"))
            rows = rows[-1] if isinstance(rows, list) else rows
            rows = rows[0] if isinstance(rows, tuple) else rows
            fits.append(
                Fit(first_column(X), None if rows is None else first_column(rows), arguments)
            )
            return real(self, X, y, **arguments)

        monkeypatch.setattr(cls, "fit", fit)
        return fits

    return start


def node(name, **parameters):
    return {"node": installed(name).__name__, "parameters": STOPPING | parameters}


def booster(name, **parameters):
    return installed(name)(**STOPPING | QUIET[name] | parameters)


def groups_of(rows):
    return set(GROUPS[rows.astype(int)])


def rounds_used(model):
    if hasattr(model, "tree_count_"):
        return model.tree_count_
    return model.best_iteration_ if hasattr(model, "booster_") else model.best_iteration + 1


every_library = pytest.mark.parametrize("name", [XGB, LGBM, CAT])


@every_library
def test_a_fit_validates_on_whole_groups_of_its_own_training_part(watch, name):
    fits, splitter = watch(name), find_class("CV_Splitter")(splits=3)
    data = FeatureVector(X, Y, groups=GROUPS, weights=1 + ROWS / N)
    NodeChain([splitter, node(name, validation_fraction=0.25)]).evaluate(data)
    for fit, fold in zip(fits, splitter.split(data), strict=True):
        assert sorted([*fit.train, *fit.validation]) == sorted(fold.train)
        assert groups_of(fit.train).isdisjoint(groups_of(fit.validation))
        assert len(fit.validation) == pytest.approx(40, abs=10)
        assert_allclose(fit.arguments["sample_weight"], 1 + fit.train / N)
        given = fit.arguments.get("sample_weight_eval_set") or fit.arguments.get(
            "eval_sample_weight"
        )
        weights = given[0] if given else fit.arguments["eval_set"][0].get_weight()
        assert_allclose(weights, 1 + fit.validation / N, rtol=1e-6)


@every_library
def test_the_saved_and_the_exported_model_predict_with_the_best_round(name, tmp_path, capfd):
    table = pd.DataFrame({"a": X[:, 1], "b": X[:, 2], "color": np.array([*"rgb"])[ROWS % 3]})
    labels = np.array(["stays", "leaves"])[Y]
    chain = NodeChain([node(name)]).fit(table, labels, sample_weight=1 + ROWS / N)
    assert capfd.readouterr() == ("", "")
    [trained] = chain.nodes_
    best = rounds_used(model := trained.estimator_)
    assert best < 30
    assert chain.result_columns() == {"~~Best_Round~~": best}
    limit = {XGB: {"iteration_range": (0, best)}, LGBM: {"num_iteration": best}}.get(name, {})
    inputs = table.astype({"color": "category"})
    expected = model.predict_proba(inputs, **limit)
    chain.save(tmp_path / "model.flowopt")
    loaded = NodeChain.load(tmp_path / "model.flowopt")
    for each in (chain, loaded, loaded.to_sklearn()):
        assert_allclose(each.predict_proba(table), expected, rtol=1e-6)
        assert set(each.predict(table)) == {"stays", "leaves"}


@pytest.mark.parametrize(
    ("name", "parameters"),
    [
        (LGBM, {"early_stopping_round": 2}),
        (LGBM, {"n_iter_no_change": 2, "class_weight": "balanced"}),
        (CAT, {"od_wait": 2}),
        (CAT, {"od_wait": 2, "eval_fraction": 0.1}),
    ],
)
def test_the_libraries_own_names_stop_too(watch, name, parameters):
    fits = watch(name)
    entry = {"node": name, "parameters": {"n_estimators": 60, "learning_rate": 0.8, **parameters}}
    model = NodeChain([entry]).fit(X, Y).nodes_[0].estimator_
    assert len(fits[0].validation) == 24
    [curve] = [v for k, v in model.evals_result_.items() if k != "learn"]
    assert len(next(iter(curve.values()))) < 30


def test_a_booster_that_will_not_stop_keeps_all_rows(watch):
    fits = watch(LGBM)
    NodeChain([node(LGBM, n_estimators=2, early_stopping_rounds=0)]).fit(X, Y)
    assert (len(fits[0].train), fits[0].validation) == (N, None)


def test_independent_rows_are_stratified_and_follow_the_run():
    labels = np.repeat([0, 1, 2, 3], [200, 37, 2, 1])

    def drawn(run):
        with use_context(run=run):
            return validation_fold(FeatureVector(X, labels), 0.1, has_classes=True).test

    assert np.bincount(labels[drawn(0)]).tolist() == [20, 4, 1]
    assert drawn(0).tolist() == drawn(0).tolist() != drawn(1).tolist()


def test_copies_and_overlapping_windows_stay_on_one_side():
    fold = validation_fold(FeatureVector(X[ROWS // 2], Y[ROWS // 2]), 0.2, has_classes=True)
    assert len(fold.train) + len(fold.test) == N
    assert set(fold.train // 2).isdisjoint(fold.test // 2)
    windows = FeatureVector(X, Y, start_ms=ROWS * 100, end_ms=ROWS * 100 + 500)
    fold = validation_fold(windows, 0.2, has_classes=True)
    assert np.abs(fold.train[:, None] - fold.test).min() >= 5


def test_a_class_that_comes_late_is_still_learnt():
    labels = np.where(ROWS == N - 3, 2, Y)
    fold = validation_fold(FeatureVector(X, labels, times=ROWS), 0.1, has_classes=True)
    assert fold.train.tolist() == [*range(216), N - 3]
    assert len(fold.test) == 23


def test_the_share_grows_until_two_classes_validate():
    rare = np.isin(ROWS, [5, 50, 200])
    fold = validation_fold(FeatureVector(X, rare, times=ROWS), 0.1, has_classes=True)
    assert fold.test.tolist() == list(range(192, N))
    with pytest.warns(UserWarning, match="a single class"):
        fold = validation_fold(FeatureVector(X, ROWS < 9, times=ROWS), 0.1, has_classes=True)
    assert len(fold.test) == 24


def test_a_pipeline_of_a_vectorizer_and_a_booster_stops_early():
    texts = pd.DataFrame({"text": [f"it was really rather {['bad', 'good'][y]}" for y in Y]})
    chain = NodeChain([make_pipeline(CountVectorizer(), booster(XGB))]).fit(texts, Y)
    assert chain.result_columns()["~~Best_Round~~"] < 60
    assert_array_equal(chain.to_sklearn().predict(texts), Y)


def test_what_cannot_be_made_safe_is_refused():
    smote = installed("SMOTE")()
    with pytest.raises(InputError, match="cannot set aside"):  # each class is one group
        NodeChain([booster(XGB)]).fit(X, Y, groups=Y)
    for nodes, message in [
        ([VotingClassifier([("one", booster(XGB))])], "cannot be given validation rows"),
        ([smote, NodeChain([booster(XGB)])], "Move SMOTE into the nodes of NodeChain"),
        ([node(XGB, validation_fraction=1)], "above 0 and below 1"),
        ([booster(XGB, validation_fraction=0.2)], r"Write BoosterNode\(XGBClassifier"),
    ]:
        with pytest.raises(SpecError, match=message):
            NodeChain(nodes).validate()


@pytest.mark.parametrize("form", ["nodes", "evaluation", "pipeline node", "search"])
def test_no_row_that_a_sampler_makes_is_validated_on_or_comes_from_one_that_is(watch, form):
    fits, smote = watch(XGB), installed("SMOTE")(random_state=0)
    from imblearn.pipeline import make_pipeline

    # A row has a 1 in its own column, so a made-up row shows the two that it comes from.
    table, trained_on = np.column_stack([ROWS, np.eye(N)]), []

    def halved(rows):
        trained_on.append(rows)
        return rows / 2

    steps = [smote, FunctionTransformer(halved), booster(XGB, n_estimators=2)]
    if form == "nodes":
        NodeChain(steps).fit(table, np.array(["a", "b"])[Y], groups=GROUPS)
    elif form == "evaluation":
        splitter = {"node": "TrainTestSplitter"}
        NodeChain([splitter, *steps]).evaluate(table, Y, groups=GROUPS)
    elif form == "pipeline node":
        NodeChain([BoosterNode(make_pipeline(*steps))]).fit(table, Y, groups=GROUPS)
    else:
        grid = {"xgbclassifier__max_depth": [1]}
        GridSearchCV(make_pipeline(*steps), grid, cv=2).fit(table, Y, groups=GROUPS)
    assert len(fits) == (3 if form == "search" else 1)
    for fit in fits:
        validation = fit.arguments["eval_set"][0][0] * 2
        assert_array_equal(validation, table[(fit.validation * 2).astype(int)])
        train = next(rows for rows in trained_on if np.array_equal(rows[:, 0] / 2, fit.train))
        sources = np.flatnonzero(train[:, 1:].any(axis=0))
        assert len(train) > len(sources)
        assert groups_of(sources).isdisjoint(groups_of(fit.validation * 2))


@pytest.mark.parametrize(
    ("name", "search"),
    [
        (XGB, GridSearchCV),
        (LGBM, functools.partial(flowopt.RandomizedSearchCV, n_iter=2)),
        (CAT, GridSearchCV),
        (LGBM, flowopt.AdaptiveGreedySearch),
    ],
)
def test_a_search_keeps_groups_apart_in_its_folds_and_its_refit(watch, name, search):
    fits = watch(name)
    pipeline = make_pipeline(StandardScaler(with_mean=False, with_std=False), booster(name))
    space = {f"{name.lower()}__max_depth": [1, 2]}
    weights = {f"{name.lower()}__sample_weight": 1 + ROWS / N}
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # of unweighted scores
        found = search(pipeline, space, cv=2).fit(X, Y, groups=GROUPS, **weights)
    sizes = [len(groups_of(np.append(fit.train, fit.validation))) for fit in fits]
    assert sizes == [12] * (len(fits) - 1) + [24]
    for fit in fits:
        assert groups_of(fit.train).isdisjoint(groups_of(fit.validation))
        assert_allclose(fit.arguments["sample_weight"], 1 + fit.train / N)
    assert type(found.best_estimator_) is type(pipeline)
    assert rounds_used(found.best_estimator_[-1]) < 50


def test_rows_in_order_of_time_validate_on_the_latest(watch):
    fits = watch(LGBM)
    table = pd.DataFrame(X, pd.date_range("2024-01-01", periods=N), ["row", "a", "b"])
    NodeChain([node(LGBM)]).fit(table[::-1], Y[::-1])
    bounds = {"max_depth": (1, 2)}
    flowopt.PatternSearchCV(booster(LGBM), bounds, cv=2, max_iter=1).fit(table, Y)
    forward = model_selection.TimeSeriesSplit(2)
    GridSearchCV(booster(LGBM), {"max_depth": [1]}, cv=forward).fit(X, Y)
    assert len(fits) >= 7
    assert all(fit.train.max() < fit.validation.min() for fit in fits)


def test_every_way_of_running_a_search_gives_the_same_scores():
    pipeline = make_pipeline(StandardScaler(), booster(XGB))
    grid = {"xgbclassifier__early_stopping_rounds": [None, 1, 5]}

    def scores(estimator=pipeline, weights="xgbclassifier__sample_weight", **options):
        search = GridSearchCV(estimator, grid, cv=2, refit=False, **options)
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            search.fit(X, Y, groups=GROUPS, **{weights: np.ones(N)})
        return search.cv_results_["mean_test_score"]

    expected = scores(share=False)
    assert len(set(expected)) > 1
    assert_array_equal(scores(), expected)
    assert_array_equal(scores(scoring=lambda m, X, y: accuracy_score(y, m.predict(X))), expected)
    with config_context(enable_metadata_routing=True):
        routed = clone(pipeline)
        routed[0].set_fit_request(sample_weight=False)
        routed[1].set_fit_request(sample_weight=True)
        unweighted = make_scorer(accuracy_score).set_score_request(sample_weight=False)
        assert_array_equal(scores(routed, "sample_weight", scoring=unweighted), expected)


@every_library
@pytest.mark.filterwarnings("ignore:The argument 'eval_set' is deprecated")
def test_an_eval_set_of_the_user_gives_the_scores_of_scikit_learn(name):
    arguments = (booster(name), {"max_depth": [1, 2]})
    given = {"eval_set": [(X[1::2], Y[1::2])]} | ({"verbose": False} if name == XGB else {})
    ours, theirs = (
        kind(*arguments, cv=2, scoring="neg_log_loss").fit(X[::2], Y[::2], **given).cv_results_
        for kind in (GridSearchCV, model_selection.GridSearchCV)
    )
    assert_array_equal(ours["mean_test_score"], theirs["mean_test_score"])


def test_an_eval_set_as_long_as_the_data_is_not_split(watch):
    fits = watch(CAT)
    from catboost import Pool

    pool = Pool(X[1::2], Y[1::2])
    GridSearchCV(booster(CAT), {"max_depth": [1]}, cv=2).fit(X[::2], Y[::2], eval_set=pool)
    assert [len(fit.validation) for fit in fits] == [N // 2] * 3


def test_an_eval_set_from_the_data_is_warned_of():
    search = GridSearchCV(booster(XGB), {"max_depth": [1]}, cv=2, refit=False)
    with pytest.warns(UserWarning, match="rows of eval_set are also in X"):
        search.fit(X, Y, eval_set=[(X[:50], Y[:50])], verbose=False)
    with warnings.catch_warnings(action="error"):
        search.fit(X, Y, eval_set=[(X, Y), (X + 0.5, Y)], verbose=False)  # the last one decides
        coarse = (X > 0).astype(float)
        search.fit(coarse[:200], Y[:200], eval_set=[(coarse[200:], Y[200:])], verbose=False)


@pytest.mark.skipif(
    not has_fit_parameter(HistGradientBoostingClassifier(), "X_val"), reason="needs X_val"
)
def test_histogram_boosting_gets_validation_rows_only_where_rows_belong_together(watch):
    fits = watch("HistGradientBoostingClassifier")
    rows = np.arange(10_050)
    table, labels = np.column_stack([rows, rows % 7]), np.array(["a", "b"])[rows % 2]
    model = HistGradientBoostingClassifier(max_iter=2)
    chain = NodeChain([model]).fit(table, labels, groups=rows // 50)
    assert chain.nodes_[0].estimator_.do_early_stopping_
    assert set(fits[0].train // 50).isdisjoint(fits[0].validation // 50)
    assert len(fits[0].validation) == pytest.approx(1005, abs=50)
    del fits[:]
    NodeChain([model]).fit(table, labels)
    NodeChain([model]).fit(table, labels, groups=labels)  # these groups cannot be kept apart
    NodeChain([model]).fit(X, Y, groups=GROUPS)
    GridSearchCV(model, {"early_stopping": [True]}, cv=2, share=False).fit(X, Y, groups=GROUPS)
    assert [fit.validation for fit in fits] == [None] * 6
