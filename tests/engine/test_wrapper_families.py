"""Wrappers answer as they do alone, while their members' fits are shared."""

from collections import Counter
from unittest.mock import Mock

import numpy as np
import pandas as pd
import pytest
from family_checks import QUIRKS, awkward_data, compare, new_fold
from joblib import parallel_config
from lightgbm import LGBMClassifier
from sklearn import config_context, ensemble, model_selection
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor
from sklearn.decomposition import PCA
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.feature_selection import RFE, SelectFromModel
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import Lasso, LogisticRegression, Ridge
from sklearn.model_selection import FixedThresholdClassifier, ParameterSampler
from sklearn.multiclass import OneVsOneClassifier, OneVsRestClassifier
from sklearn.multioutput import MultiOutputClassifier, MultiOutputRegressor
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MaxAbsScaler, StandardScaler, TargetEncoder
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from xgboost import XGBRegressor

from flowopt import GridSearchCV
from flowopt.engine.families import members
from flowopt.engine.families.peers import Peers
from flowopt.engine.families.tree_builder import builder

pytestmark = pytest.mark.filterwarnings("ignore")

FOREST = ensemble.RandomForestClassifier(3, random_state=0)
TREE = DecisionTreeRegressor(random_state=0)
CLASSIFIERS = [
    ("forest", FOREST),
    ("svm", make_pipeline(MaxAbsScaler(copy=False), SVC())),
    ("boost", LGBMClassifier(n_estimators=3, min_child_samples=5, n_jobs=1, verbose=-1)),
]
REGRESSORS = [("tree", TREE), ("ridge", Ridge()), ("boost", XGBRegressor(n_estimators=3, n_jobs=1))]
BAG = {"n_estimators": [2, 4], "max_features": [1.0, 0.6], "bootstrap": [True, False]}
BAGGED_TREES = BAG | {
    "max_samples": [1.0, 0.5, 20],
    "bootstrap_features": [False, False, True],
    "estimator__max_depth": [2, 9, None],
    "estimator__max_features": [None, "sqrt", 2],
    "estimator__min_samples_leaf": [1, 0.05],
    "estimator__ccp_alpha": [0.0, 0.02],
}
CASES = [
    (OneVsRestClassifier(SVC()), {"estimator__C": [0.1, 3], "estimator__gamma": ["scale", 0.3]}),
    (OneVsOneClassifier(FOREST), {"estimator__n_estimators": [1, 3]}),
    (
        ensemble.StackingClassifier(CLASSIFIERS, LogisticRegression(), cv=2),
        {"passthrough": [True, False], "forest__n_estimators": [1, 3], "svm": ["drop", SVC()]},
    ),
    (
        ensemble.StackingRegressor(REGRESSORS, cv=2),
        {"boost__n_estimators": [1, 3], "final_estimator": [None, Ridge()]},
    ),
    (
        ensemble.VotingClassifier(CLASSIFIERS),
        {"weights": [None, [1, 2, 3]], "svm__svc__C": [0.1, 3], "boost__n_estimators": [1, 3]},
    ),
    (ensemble.VotingRegressor(REGRESSORS), {"weights": [None, [1, 2, 3]], "ridge__alpha": [1, 9]}),
    (
        ensemble.BaggingClassifier(random_state=0),
        BAG | {"estimator": [None, KNeighborsClassifier(), make_pipeline(MaxAbsScaler(), FOREST)]},
    ),
    (ensemble.BaggingRegressor(random_state=0), BAG | {"estimator": [None, KNeighborsRegressor()]}),
    (
        ensemble.BaggingClassifier(DecisionTreeClassifier(), random_state=1),
        BAGGED_TREES | {"estimator__class_weight": [None, "balanced"]},
    ),
    (ensemble.BaggingRegressor(DecisionTreeRegressor(), random_state=1), BAGGED_TREES),
    (
        CalibratedClassifierCV(cv=2),
        {
            "estimator": [FOREST, SVC()],
            "method": ["sigmoid", "isotonic"],
            "ensemble": [True, False],
        },
    ),
    (
        TransformedTargetRegressor(make_pipeline(PCA(random_state=0), Ridge())),
        {"transformer": [None, StandardScaler()], "regressor__pca__n_components": [2, 3]},
    ),
    (RFE(TREE), {"n_features_to_select": [1, 2, 0.5], "step": [1, 2]}),
    (SelectFromModel(Lasso(0.1)), {"threshold": [None, "median"], "max_features": [None, 2]}),
]
SOME_QUIRKS = ["weighted float32", "frame", "sparse"]


def check_case(case, quirk, seed):
    wrapper, grid = case
    rng = np.random.default_rng([seed, CASES.index(case), list(QUIRKS).index(quirk)])
    train, y, test, fit_params = awkward_data(quirk, wrapper, rng)
    points = ParameterSampler(grid, 3, random_state=int(rng.integers(1000)))
    candidates = [clone(wrapper).set_params(**clone(point, safe=False)) for point in points]
    fold = new_fold(train, test)._replace(peers=Peers(candidates if rng.random() < 0.5 else ()))
    for candidate in candidates:
        assert compare(fold, candidate, y, fit_params) is not False, candidate


@pytest.mark.parametrize("quirk", SOME_QUIRKS)
@pytest.mark.parametrize("case", CASES, ids=lambda case: type(case[0]).__name__)
def test_wrapper_answers_as_it_does_alone(case, quirk):
    check_case(case, quirk, seed=0)


X = np.random.default_rng(0).normal(size=(90, 6))
Y = (X[:, 0] + X[:, 1] * X[:, 2] > 0).astype(int)
TARGETS = np.column_stack([Y, X[:, 3] > 0])
ONE_FOLD = [(np.arange(60), np.arange(60, 90))]


@pytest.fixture
def real_fits(monkeypatch):
    """How often the ``fit`` of some classes has been called."""
    counts = Counter()
    for kind in (GaussianNB, Lasso, ensemble.RandomForestClassifier, TfidfVectorizer):

        def fit(self, X, y=None, kind=kind, fit=kind.fit):
            counts[kind] += 1
            return fit(self, X, y)

        monkeypatch.setattr(kind, "fit", fit)
    return counts


def scores(search, wrapper, grid, X=X, y=Y, **options):
    fitted = search(wrapper, grid, cv=ONE_FOLD, refit=False, **options).fit(X, y)
    return fitted.cv_results_["split0_test_score"]


VOTERS = [("bayes", GaussianNB()), ("forest", FOREST)]
SIZES = {"estimator__n_estimators": [1, 3]}


@pytest.mark.parametrize(
    ("wrapper", "grid", "y", "expected"),
    [
        (MultiOutputClassifier(FOREST), SIZES, TARGETS, 0),
        (OneVsRestClassifier(FOREST), SIZES, TARGETS, 0),
        (MultiOutputRegressor(Lasso()), {"estimator__alpha": [0.01, 0.1]}, TARGETS, 0),
        (ensemble.VotingClassifier(VOTERS, voting="soft"), {"weights": [[1, 2], [2, 1]]}, Y, 1),
        (
            ensemble.StackingClassifier(VOTERS, cv=3),
            {"forest__max_depth": [1, 3]},
            Y,
            1 + 3,
        ),
        (CalibratedClassifierCV(GaussianNB(), cv=3), {"method": ["sigmoid", "isotonic"]}, Y, 3),
        (FixedThresholdClassifier(GaussianNB()), {"threshold": [0.2, 0.5, 0.8]}, Y, 1),
        (ensemble.BaggingClassifier(GaussianNB(), random_state=0), {"n_estimators": [2, 5]}, Y, 5),
        (RFE(Lasso(0.01)), {"n_features_to_select": [4, 2, 5]}, Y, 5),
        (
            make_pipeline(SelectFromModel(FOREST), SVC()),
            {"selectfrommodel__threshold": ["mean", "median"]},
            Y,
            1,
        ),
    ],
    ids=lambda value: type(value).__name__,
)
def test_members_are_fitted_once_or_served(real_fits, wrapper, grid, y, expected):
    ours = scores(GridSearchCV, wrapper, grid, y=y, error_score="raise")
    assert real_fits.total() == expected
    np.testing.assert_array_equal(ours, scores(model_selection.GridSearchCV, wrapper, grid, y=y))


def test_members_that_get_the_wrappers_samples_rank_them_once(monkeypatch, compiled_trees):
    ranked = Mock(wraps=builder.ranked)
    monkeypatch.setattr(builder, "ranked", ranked)
    assert_scores_equal(MultiOutputClassifier(FOREST), SIZES, y=TARGETS)
    assert len(compiled_trees) == 2 * 3 and ranked.call_count == 1


def assert_scores_equal(wrapper, grid, X=X, y=Y, **options):
    theirs = scores(model_selection.GridSearchCV, wrapper, grid, X, y)
    np.testing.assert_array_equal(scores(GridSearchCV, wrapper, grid, X, y, **options), theirs)


@pytest.mark.parametrize("cache_mb", [100, 0.02, 0])
def test_a_pipeline_for_text_inside_a_wrapper(cache_mb):
    texts = [" ".join(f"w{i}{value > 0}" for i, value in enumerate(row)) for row in X]
    wrapper = OneVsRestClassifier(make_pipeline(TfidfVectorizer(), LogisticRegression()))
    grid = {"estimator__logisticregression__C": [0.1, 9]}
    grid["estimator__tfidfvectorizer__ngram_range"] = [(1, 1), (1, 2)]
    assert_scores_equal(wrapper, grid, texts, TARGETS, cache_mb=cache_mb)


def test_a_step_whose_fit_transform_differs_from_its_transform():
    table = pd.DataFrame(X.round().astype(int).astype(str)).add_prefix("x")
    encoder = make_pipeline(TargetEncoder(target_type="continuous", random_state=0))
    wrapper = TransformedTargetRegressor(make_pipeline(encoder, Ridge()))
    assert_scores_equal(wrapper, {"regressor__ridge__alpha": [0.1, 9]}, table, X[:, 0])


def test_a_frozen_member_and_a_failing_one():
    frozen = FrozenEstimator(GaussianNB().fit(X[::2], Y[::2]))
    assert_scores_equal(CalibratedClassifierCV(frozen), {"method": ["sigmoid", "isotonic"]})
    assert_scores_equal(OneVsRestClassifier(SVC()), {"estimator__C": [1, -1]})


class Mute(GaussianNB):
    def predict_proba(self, X):
        raise ZeroDivisionError("no answer")


@pytest.mark.parametrize(
    ("wrapper", "n_fits"),
    [(ensemble.BaggingClassifier(Mute(), 2), 2), (CalibratedClassifierCV(Mute()), 1)],
    ids=["asked after the fit", "asked during the fit"],
)
def test_a_member_that_cannot_answer_is_not_fitted_again(real_fits, wrapper, n_fits):
    with pytest.raises(ZeroDivisionError, match="no answer"):
        scores(GridSearchCV, wrapper, {}, error_score="raise")
    assert real_fits.total() == n_fits


def test_past_its_share_of_memory_a_wrapper_holds_real_estimators(monkeypatch, real_fits):
    monkeypatch.setattr(members, "_MOST_HELD_BYTES", 1.5 * X[:60].nbytes)
    scores(GridSearchCV, MultiOutputClassifier(FOREST), SIZES, y=TARGETS)
    assert real_fits.total() == 2  # the second target's, for each size


def test_unseeded_members_differ_from_each_other_but_not_by_the_cache():
    tree = DecisionTreeRegressor(splitter="random")
    wrapper = ensemble.VotingRegressor([("a", tree), ("b", tree)])
    grid = {"weights": [[1, 0], [0, 1], [1, 1]]}
    found = []
    for cache_mb in (100, 0):
        np.random.seed(0)
        found.append(scores(GridSearchCV, wrapper, grid, y=X[:, 0], cache_mb=cache_mb))
    np.testing.assert_array_equal(*found)
    assert len(set(found[0])) == 3


def test_wrappers_with_workers_or_routed_metadata_are_fitted_as_usual():
    def reasons(wrapper):
        search = GridSearchCV(wrapper, {"estimator__max_depth": [1]}, cv=ONE_FOLD, refit=False)
        return search.fit(X, Y).sharing_.reasons.item()

    with parallel_config("threading"):
        assert reasons(OneVsRestClassifier(DecisionTreeClassifier(), n_jobs=2)) == "n_jobs (1)"
    with config_context(enable_metadata_routing=True):
        assert reasons(OneVsRestClassifier(DecisionTreeClassifier())) == "metadata routing (1)"
