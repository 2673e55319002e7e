"""The families of XGBoost, LightGBM and CatBoost answer as the libraries' own estimators do."""

import numpy as np
import pandas as pd
import pytest
from family_checks import METHODS, N_TRAIN, QUIRKS, assert_same, awkward_data, compare, new_fold
from lightgbm import LGBMClassifier, LGBMRegressor
from scipy import sparse
from sklearn import model_selection
from sklearn.base import clone, is_classifier
from sklearn.model_selection import ParameterSampler
from xgboost import XGBClassifier, XGBRegressor

from flowopt import GridSearchCV, NodeChain
from flowopt._compat.cloning import quick_clone
from flowopt.engine.families import Training
from flowopt.engine.families.boosters import BoosterFamily
from flowopt.engine.families.peers import Peers
from flowopt.engine.families.registry import families_of
from flowopt.engine.families.xgboost import XGBoostFamily
from flowopt.node.optional import OPTIONAL_CLASSES

pytestmark = pytest.mark.filterwarnings("ignore")

QUIET_CATBOOST = {"silent": True, "allow_writing_files": False, "thread_count": 1}
QUIET_LIGHTGBM = {"n_jobs": 1, "verbose": -1}
SIZES = {"n_estimators": [1, 4, 9]}
XGBOOST = {
    "subsample": [None, 0.7],
    "colsample_bytree": [None, None, 0.6],
    "colsample_bynode": [None, None, 0.6],
    "min_child_weight": [None, 0, 3],
    "max_bin": [None, 8],
    "gamma": [None, 0.5],
    "tree_method": [None, None, None, "approx", "exact"],
    "grow_policy": [None, None, "lossguide"],
    "num_parallel_tree": [None, None, 2],
    "random_state": [None, 3],
}
LIGHTGBM = {
    "boosting_type": ["gbdt", "gbdt", "goss"],
    "colsample_bytree": [1.0, 0.6],
    "feature_fraction_bynode": [1.0, 0.6],
    "min_child_samples": [2, 8, 25],
    "min_split_gain": [0.0, 1.0],
    "max_bin": [255, 8],
    "learning_rate": [0.1, 0.7],
    "random_state": [None, 3],
}
XGBOOST_LIMITS = {"max_depth": [1, 3, 4, None, 9]}
LIGHTGBM_LIMITS = {"max_depth": [2, 4, -1], "num_leaves": [3, 4, 7, 31]}
BAGGING = {"subsample": [1.0, 0.5], "subsample_freq": [0, 0, 2]}
#: An estimator, the settings that are drawn once for a search, and those that it varies.
CASES = [
    (XGBClassifier(n_jobs=1), XGBOOST | {"scale_pos_weight": [None, 3]}, XGBOOST_LIMITS),
    (
        XGBRegressor(n_jobs=1),
        XGBOOST | {"objective": ["reg:squarederror", "reg:squarederror", "reg:absoluteerror"]},
        XGBOOST_LIMITS,
    ),
    (
        LGBMClassifier(**QUIET_LIGHTGBM),
        LIGHTGBM | {"class_weight": [None, "balanced"]},
        LIGHTGBM_LIMITS,
    ),
    (
        LGBMRegressor(**QUIET_LIGHTGBM),
        LIGHTGBM | {"boosting_type": ["gbdt"], "objective": [None, "l1", "huber"]},
        LIGHTGBM_LIMITS | BAGGING,
    ),
]


def with_categories(X, rng):
    table = pd.DataFrame(X).add_prefix("x")
    kinds = np.array([*"abcde", None])[np.digitize(X[:, 0], [-1, -0.5, 0, 0.5, 1.5])]
    return table.assign(x0=pd.Categorical(kinds))


def with_rare_columns(X, rng):
    rare = np.where(rng.random((len(X), 40)) < np.linspace(0, 0.2, 40), X[:, :1], 0)
    return sparse.csr_matrix(np.column_stack([rare, np.where(X > 0, X, 0)]))


def with_surprises(X, rng):
    """Only the held-out rows have gaps in the numbers, and one of the categories."""
    table = with_categories(X, rng)
    table["x0"] = table["x0"].cat.add_categories("new")
    table.loc[N_TRAIN::3, "x0"] = "new"
    table.loc[N_TRAIN::2, "x1"] = np.nan
    return table


FORMS = {
    "categories": with_categories,
    "rare columns": with_rare_columns,
    "surprises": with_surprises,
}
SOME_QUIRKS = ["float32 weights", "frame", "sparse", "missing"]


def random_search(case, quirk, seed):
    """Some candidates, a fold, its targets and its fit parameters."""
    estimator, fixed, varied = case
    rng = np.random.default_rng([seed, CASES.index(case), [*QUIRKS, *FORMS].index(quirk)])
    train, y, test, fit_params = awkward_data("plain" if quirk in FORMS else quirk, estimator, rng)
    [base] = ParameterSampler(fixed, 1, random_state=int(rng.integers(1000)))
    if quirk in FORMS:
        X = FORMS[quirk](np.vstack([train, test]), rng)
        train, test = X[:N_TRAIN], X[N_TRAIN:]
    if isinstance(estimator, XGBClassifier):
        y = np.unique(y, return_inverse=True)[1]
    if isinstance(estimator, XGBClassifier | XGBRegressor):
        base["enable_categorical"] = quirk in ("categories", "surprises")
        if quirk == "rare columns":
            base |= dict.fromkeys(["colsample_bytree", "colsample_bynode", "tree_method"])
    points = ParameterSampler(SIZES | varied, 6, random_state=int(rng.integers(1000)))
    candidates = [clone(estimator).set_params(**base, **point) for point in points]
    fold = new_fold(train, test)._replace(peers=Peers(candidates if rng.random() < 0.7 else ()))
    return candidates, fold, y, fit_params


def check_growth(booster, fold, y, weights, sizes=(1, 2, 5)):
    data = Training(fold.train, y, weights, fold.test, fold.cache, 0, 0, Peers(), set())
    [family] = families_of(type(booster))
    for size, model in zip(sizes, family.grow(booster, data, sizes), strict=True):
        plain = (
            clone(booster).set_params(n_estimators=size).fit(fold.train, y, sample_weight=weights)
        )
        for method in METHODS:
            if hasattr(plain, method):
                assert_same(getattr(model, method)(fold.test), getattr(plain, method)(fold.test))


def check_case(case, quirk, seed):
    candidates, fold, y, fit_params = random_search(case, quirk, seed)
    served = [compare(fold, candidate, y, fit_params) for candidate in candidates]
    assert False not in served
    if served[0]:  # else the estimator itself refuses its settings
        check_growth(candidates[0], fold, y, fit_params.get("sample_weight"))


@pytest.mark.parametrize("quirk", [*SOME_QUIRKS, *FORMS])
@pytest.mark.parametrize("case", CASES, ids=lambda case: type(case[0]).__name__)
def test_family_answers_as_the_plain_estimator(case, quirk):
    check_case(case, quirk, seed=0)


@pytest.mark.parametrize("form", [pd.DataFrame, lambda y: y[:, None]], ids=["table", "array"])
@pytest.mark.parametrize("case", CASES, ids=lambda case: type(case[0]).__name__)
def test_a_single_column_of_targets_is_served(case, form):
    for quirk in ("frame", "rare columns"):
        [candidate, *_], fold, y, fit_params = random_search(case, quirk, seed=1)
        assert compare(fold, candidate, form(y), fit_params)


@pytest.fixture
def runs(monkeypatch):
    """The size of each run that a family has trained."""
    sizes = []
    new_run = BoosterFamily._new_run

    def counted(*args):
        sizes.append((run := new_run(*args)).size)
        return run

    monkeypatch.setattr(BoosterFamily, "_new_run", counted)
    return sizes


X = np.random.default_rng(0).normal(size=(90, 4))
Y = np.digitize(X[:, 0] + X[:, 1] * X[:, 2], [-0.5, 0.5])
ONE_FOLD = [(np.arange(60), np.arange(60, 90))]


def searched(estimator, grid, X=X, y=Y, **options):
    """Its row of ``sharing_``, once the scores have been found equal to scikit-learn's."""
    scoring = "neg_log_loss" if is_classifier(estimator) else None
    common = {"cv": ONE_FOLD, "refit": False, "scoring": scoring, "return_train_score": True}
    ours = GridSearchCV(estimator, grid, **common, **options).fit(X, y)
    theirs = model_selection.GridSearchCV(estimator, grid, **common).fit(X, y)
    for name in ("split0_test_score", "split0_train_score"):
        np.testing.assert_array_equal(ours.cv_results_[name], theirs.cv_results_[name])
    return ours.sharing_.iloc[0]


def test_keywords_that_xgboost_ignores_need_no_further_run(runs):
    grid = [{name: [1, 5]} for name in XGBoostFamily.rule.merges.split()]
    assert searched(XGBClassifier(n_estimators=2, n_jobs=1), grid).not_shared == 0
    assert runs == [2]


@pytest.mark.parametrize(
    ("estimator", "grid", "expected"),
    [
        (XGBClassifier(n_jobs=1, subsample=0.5), {"eta": [0.1, 0.3]}, [9, 9]),
        (XGBClassifier(n_jobs=1, objective="multi:softmax"), {"max_depth": [1, 20, 30]}, [9, 9]),
        (LGBMClassifier(**QUIET_LIGHTGBM), {"num_leaves": [31, 50], "max_depth": [9, -1]}, [9]),
        (LGBMClassifier(**QUIET_LIGHTGBM, class_weight={0: 3}), {"subsample": [0.5, 1.0]}, [9]),
        (LGBMRegressor(**QUIET_LIGHTGBM, bagging_freq=1), {"subsample": [0.8, 1.0]}, [9, 9]),
        (LGBMRegressor(**QUIET_LIGHTGBM, max_depth=1), {"num_leaves": [2, 5]}, [9]),
        (LGBMRegressor(boosting_type="rf", colsample_bytree=0.5, **QUIET_LIGHTGBM), {}, [9]),
    ],
)
def test_one_run_serves_all_sizes_and_equal_settings(runs, estimator, grid, expected):
    assert searched(estimator, SIZES | grid).not_shared == 0
    assert runs == expected


@pytest.fixture
def catboost():
    return pytest.importorskip("catboost")


def test_catboost_shares_a_run_only_at_a_fixed_learning_rate(runs, catboost):
    booster = catboost.CatBoostClassifier(depth=2, **QUIET_CATBOOST)
    assert searched(booster, SIZES).reasons.startswith("the learning rate depends")
    assert searched(booster, SIZES | {"learning_rate": [0.1, 0.3]}).not_shared == 0
    assert runs == [9, 9]
    booster.set_params(learning_rate=0.1, grow_policy="Lossguide")
    assert searched(booster, SIZES).reasons.startswith("trees that are not symmetric")


def test_catboost_grows_by_running_ahead(catboost):
    booster = catboost.CatBoostClassifier(depth=2, learning_rate=0.2, **QUIET_CATBOOST)
    check_growth(booster, new_fold(X[:60], X[60:]), Y[:60], None, sizes=(1, 3, 7, 9))


def test_catboost_shares_no_run_across_its_change_of_defaults(runs, catboost):
    table = pd.DataFrame({"x": X[:, 0], "a": Y.astype(str), "b": (X[:, 1] > 0).astype(str)})
    booster = catboost.CatBoostRegressor(
        depth=2, l2_leaf_reg=2, cat_features=("a", "b"), **QUIET_CATBOOST
    )
    searched(booster, {"iterations": [3, 199, 200, 203]}, table, X[:, 2])
    assert runs == [199, 203]


@pytest.mark.parametrize(
    ("estimator", "reason"),
    [
        (XGBRegressor(n_jobs=1, booster="dart"), "the booster dart"),
        (XGBRegressor(n_jobs=1, booster="gblinear"), "the booster gblinear"),
        (LGBMRegressor(boosting_type="dart", **QUIET_LIGHTGBM), "the boosting type dart"),
        (LGBMRegressor(num_iterations=3, **QUIET_LIGHTGBM), "num_iterations"),
    ],
)
def test_sizes_that_are_no_first_rounds_are_fitted_as_usual(estimator, reason):
    assert searched(estimator, SIZES).reasons.startswith(reason)


@pytest.mark.parametrize(
    "estimator", [XGBRegressor(n_jobs=1), LGBMRegressor(**QUIET_LIGHTGBM)], ids=["xgb", "lgbm"]
)
def test_invalid_settings_fail_as_in_scikit_learn(estimator):
    grid = [{"max_depth": [20, 20.5, "deep"]}, {"learning_rate": [-1]}, {"subsample": [1, 2]}]
    searched(estimator, [SIZES | each for each in grid])


def test_keywords_of_xgboost_stay_with_their_candidate():
    booster = XGBRegressor(eta=0.5)
    candidate = quick_clone(booster, {"eta": 0.1, "max_depth": 2})
    assert candidate.get_params() == XGBRegressor(eta=0.1, max_depth=2).get_params()
    assert booster.get_params() == XGBRegressor(eta=0.5).get_params()


def test_lightgbm_refuses_objects_as_targets_of_a_table():
    search = GridSearchCV(LGBMRegressor(**QUIET_LIGHTGBM), SIZES, refit=False, error_score="raise")
    with pytest.raises(ValueError, match="pandas dtypes must be"):
        search.fit(pd.DataFrame(X), pd.Series(X[:, 0], dtype=object))


def test_without_room_for_a_run_each_size_is_trained_alone(runs):
    searched(XGBRegressor(n_jobs=1), SIZES, cache_mb=0)
    assert runs == SIZES["n_estimators"]


def test_lightgbm_lets_go_of_a_large_workspace(runs):
    searched(LGBMRegressor(num_leaves=5000, min_child_samples=2, **QUIET_LIGHTGBM), SIZES)
    assert runs == [9]


@pytest.mark.parametrize("name", ["XGBClassifier", "LGBMClassifier", "CatBoostClassifier"])
def test_booster_nodes_share_their_runs(runs, name):
    pytest.importorskip(OPTIONAL_CLASSES[name].module)
    spec = f"""
    - node: Grid_Search
      parameters:
        optimization: {{ranges: {{~~n~~: %s}}}}
        evaluation: {{metric: neg_log_loss}}
        validation_set: {{splits: 2}}
        nodes:
          - node: {name}
            parameters: {{n_estimators: ~~n~~, learning_rate: 0.3, max_depth: 2}}
    """
    table = pd.DataFrame({"x": X[:, 0], "kind": np.where(X[:, 1] > 0, "up", "down")})

    def objectives(sizes):
        chain = NodeChain.from_yaml(spec % sizes).fit(table, np.array(["a", "b", "c"])[Y])
        return [trial.objective for trial in chain.search_records()[0].trials]

    together = objectives([2, 5])
    assert runs == [5, 5]
    assert together == objectives([2]) + objectives([5])
