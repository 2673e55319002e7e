"""XGBoost, LightGBM and CatBoost as nodes."""

import pickle
import sys
import zipfile

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from tables_with_text import customers, node
from threadpoolctl import threadpool_limits

from flowopt import GridSearchCV, NodeChain, SpecError
from flowopt.boosters import library_of
from flowopt.node.registry import find_class

SMALL = {"n_estimators": 8, "learning_rate": 0.5}
CLASSIFIERS = ["XGBClassifier", "LGBMClassifier", "CatBoostClassifier"]


@pytest.fixture(params=CLASSIFIERS)
def name(request):
    try:
        find_class(request.param)
    except SpecError as error:
        pytest.skip(str(error))
    return request.param


def test_a_booster_takes_text_and_leaves_no_trace(name, tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    chain = NodeChain([node(name, **SMALL)]).fit(*customers())
    new, labels = customers(seed=1)
    assert chain.predict(new).tolist() == labels.tolist()
    # A table that lacks some towns, and spells the other one differently, gets the same codes.
    romans = new[new.town == "Rome"]
    assert_allclose(chain.predict_proba(romans.assign(town="rome")), chain.predict_proba(romans))
    assert set(chain.predict(new.assign(town="Bern"))) <= set(labels)
    assert (capfd.readouterr(), list(tmp_path.iterdir())) == (("", ""), [])


@pytest.mark.parametrize("labels", [[False, True], [-1, 1], [0.5, 2.5], ["b", "a"], [3, 7, 5]])
def test_any_labels_come_back_as_they_were(name, labels):
    y = np.tile(labels, 40)
    X = np.tile(np.arange(len(labels)), 40)[:, None]
    chain = NodeChain([node(name, **SMALL)]).fit(X, y)
    for predicted in (chain.predict(X), chain.to_sklearn().predict(X)):
        assert_array_equal(predicted, y, strict=True)


def test_the_scores_are_the_librarys_own_with_the_seed_of_the_run(name):
    X, y = np.random.default_rng(0).normal(size=(80, 4)), np.arange(80) % 2
    plain = find_class(name)(**SMALL, subsample=0.7)
    if name == "LGBMClassifier":
        plain.set_params(subsample_freq=1, verbose=-1)
    first, second = (NodeChain([plain], run=run).fit(X, y).predict_proba(X) for run in (3, 4))
    quiet = {"verbose": 0, "allow_writing_files": False} if name.startswith("Cat") else {}
    expected = clone(plain).set_params(random_state=3, **quiet).fit(X, y).predict_proba(X)
    assert_allclose(first, expected)
    assert not np.allclose(first, second)


def test_a_booster_keeps_to_its_share_of_the_threads(name, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "8")
    parameter = library_of(find_class(name)).thread_names[0]
    for given, expected in ((None, 1), (-1, 1), (2, 2)):
        with threadpool_limits(1):
            chain = NodeChain([node(name, n_estimators=1, **{parameter: given})]).fit(*customers())
        assert chain.nodes_[0].estimator_.get_params()[parameter] == expected


def test_a_misspelt_parameter_is_caught(name):
    with pytest.raises(SpecError, match=r"unknown parameter 'max_dept'. Did you mean 'max_depth'"):
        NodeChain([node(name, max_dept=2)]).validate()
    with pytest.raises(SpecError, match="unknown parameter 'max_dept'"):
        NodeChain([find_class(name)().set_params(max_dept=2)]).validate()


def test_keywords_beyond_the_constructor_reach_the_library(name):
    keyword = {
        "XGBClassifier": "min_split_loss: 1e6",
        "LGBMClassifier": "min_gain_to_split: 1e6, extra_trees: no",
        "CatBoostClassifier": "ignored_features: [town], bootstrap_type: No",
    }[name]
    dotted = f"{library_of(find_class(name)).module}.{name}"
    chain = NodeChain.from_yaml(f"- node: {dotted}\n  parameters: {{n_estimators: 5, {keyword}}}")
    assert chain.fit(*customers()).score(*customers(seed=1)) < 0.6


def test_class_weights_name_the_labels(name):
    parameter = {"LGBMClassifier": "class_weight", "CatBoostClassifier": "class_weights"}.get(name)
    weights = {parameter: {"yes": 50, "no": 1}} if parameter else {"scale_pos_weight": 50}
    X, y = np.random.default_rng(0).normal(size=(90, 1)), ["no", "no", "yes"] * 30
    chain = NodeChain([node(name, n_estimators=3, max_depth=1, **weights)]).fit(X, y)
    assert (chain.predict(X) == "yes").mean() > 0.9


def test_a_search_tunes_a_booster_object(name):
    booster = find_class(name)(n_estimators="~~N~~", learning_rate=0.5, max_depth=1)
    ranges = {"ranges": {"~~N~~": [1, 8]}}
    search = node("Grid_Search", nodes=[booster], optimization=ranges, validation_set={"splits": 2})
    chain = NodeChain([search]).fit(*customers(200))
    assert booster.get_params()["n_estimators"] == "~~N~~"
    assert chain.nodes_[0].best_score_ == 1
    winner = chain.nodes_[0].nodes_[0].estimator_
    assert winner.get_params()["n_estimators"] == chain.best_params_["~~N~~"]


@pytest.mark.parametrize("holder", ["nothing", "wrapper", "pipeline", "target"])
def test_a_booster_is_saved_without_pickle(name, holder, tmp_path):
    (table, y), booster = customers(200), node(name, **SMALL)
    if holder == "wrapper":
        booster = node("CalibratedClassifierCV", estimator=booster, cv=2)
    elif holder == "pipeline":
        booster = node("Pipeline", steps=[["codes", node("OrdinalEncoder")], ["model", booster]])
        table = table[["town"]]
    elif holder == "target":
        inner = node(name.replace("Classifier", "Regressor"), **SMALL)
        booster = node(
            "TransformedTargetRegressor", regressor=inner, func="log1p", inverse_func="expm1"
        )
        y = (y == "yes") * 3.0
    chain = NodeChain([booster]).fit(table, y)
    chain.save(path := tmp_path / "model.flowopt")
    assert b'"$native"' in zipfile.ZipFile(path).read("model.json")
    loaded = NodeChain.load(path)
    assert loaded.score(table, y) > 0.9
    method = "predict" if holder == "target" else "predict_proba"
    assert_array_equal(getattr(loaded, method)(table), getattr(chain, method)(table))
    assert_array_equal(loaded.to_sklearn().predict(table), chain.predict(table))


def test_a_booster_selects_features_by_text_labels(name, tmp_path):
    X, y = np.random.default_rng(0).normal(size=(60, 3)), np.repeat(["no", "yes"], 30)
    X[:, 1] += 9 * (y == "yes")
    selector = node("SelectFromModel", estimator=node(name, **SMALL), threshold="mean")
    NodeChain([selector]).fit(X, y).save(tmp_path / "model")
    assert_array_equal(NodeChain.load(tmp_path / "model").transform(X)[:, -1], X[:, 1])


def test_a_parameter_names_a_column_that_xgboost_would_refuse():
    pytest.importorskip("xgboost")
    table = customers()[0].dropna()
    booster = node("XGBRegressor", **SMALL, monotone_constraints={"age [years]": -1})
    chain = NodeChain([booster]).fit(ages := table[["age [years]"]], ages)
    assert np.ptp(chain.predict(ages)) < 0.01


def test_catboost_keeps_lists_and_prose_through_a_search_and_an_export():
    catboost = pytest.importorskip("catboost")
    table, y = customers(200)
    table["story"] = [f"it was a {label} from me on day {day}" for day, label in enumerate(y)]
    booster = catboost.CatBoostClassifier(
        iterations=3, depth="~~D~~", cat_features=["town"], text_features=["story"]
    )
    options = {"optimization": {"ranges": {"~~D~~": [2]}}, "validation_set": {"splits": 2}}
    chain = NodeChain([node("Grid_Search", nodes=[booster], **options)]).fit(table, y)
    exported = pickle.loads(pickle.dumps(chain.to_sklearn()))
    assert_allclose(exported.predict_proba(table), chain.predict_proba(table))


@pytest.mark.parametrize("spelt", ["LGBMRegressor", "lightgbm.sklearn.LGBMRegressor"])
def test_a_missing_library_is_named_with_its_install_command(spelt, monkeypatch):
    monkeypatch.setitem(sys.modules, "lightgbm", None)
    with pytest.raises(SpecError, match="pip install lightgbm"):
        NodeChain([{"node": spelt}]).validate()


@pytest.mark.parametrize("in_pipeline", [False, True])
def test_a_regressor_is_scored_as_one_by_any_metric(name, in_pipeline):
    X = np.random.default_rng(0).normal(size=(60, 3))
    quiet = {"allow_writing_files": False, "silent": True} if name.startswith("Cat") else {}
    booster = find_class(name.replace("Classifier", "Regressor"))(**SMALL, **quiet, random_state=0)
    model = make_pipeline(make_pipeline(booster)) if in_pipeline else booster
    options = {"scoring": "neg_median_absolute_error", "cv": 2, "error_score": "raise"}
    expected = cross_val_score(model, X, X[:, 0], **options).mean()
    assert GridSearchCV(model, {}, **options).fit(X, X[:, 0]).best_score_ == expected
    assert not hasattr(NodeChain([model]).fit(X, X[:, 0]), "classes_")
