"""Each family answers as the plain estimator does, on awkward data and in any order."""

import re
import sys
import warnings
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest
from family_checks import QUIRKS, Fold, awkward_data, compare, new_fold
from sklearn import ensemble, feature_selection, linear_model, naive_bayes, svm, tree
from sklearn.base import clone, is_classifier
from sklearn.compose import ColumnTransformer
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.kernel_ridge import KernelRidge
from sklearn.model_selection import ParameterSampler
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import FeatureUnion
from sklearn.preprocessing import MaxAbsScaler, StandardScaler

from flowopt._compat.versions import SKLEARN_RELEASE
from flowopt.engine.cache import Cache
from flowopt.engine.families import Equivalence
from flowopt.engine.families.peers import Peers


class Case(NamedTuple):
    estimator: object
    grid: dict
    #: Data on which the family may step aside although the estimator works.
    aside: tuple = ()
    #: Relative to the largest answer. Most families are exact.
    tolerance: float = 0.0


WEIGHTED = {"class_weight": [None, "balanced"]}
KERNELS = {"kernel": ["rbf", "rbf", "linear", "poly", "sigmoid"], "gamma": ["scale", "auto", 0.3]}
NEIGHBOURS = {"n_neighbors": [1, 2, 5, 16, 31], "weights": ["uniform", "distance"], "p": [1, 2]}
TREE = {"max_depth": [2, 5, 9, None], "ccp_alpha": [0.0, 0.02], "min_samples_leaf": [1, 0.05]}
FOREST = {**TREE, "n_estimators": [1, 3, 5], "ccp_alpha": [0.0]}
LEAVES = {"max_leaf_nodes": [2, 5, 9, 50], "max_depth": [4, None]}
IDLE = {"warm_start": [False, True], "verbose": [0, 1]}
STAGES = {"n_estimators": [1, 2, 4, 6]}
PENALTY = {"alpha": [1e-3, 0.1, 10], "fit_intercept": [True, False]}
SEED = {"random_state": 3}
#: For estimators without a family, whose plain fits are only spared some checks.
ALL = tuple(QUIRKS)
L1 = {"l1_ratio": 1} if SKLEARN_RELEASE >= (1, 8) else {"penalty": "l1"}
SOLVERS = ["liblinear", "liblinear", "newton-cg", "newton-cholesky", "sag", "saga"]
DUAL = ["auto", True, False]
DESCENT = {"max_iter": [2, 9], "penalty": ["l2", "elasticnet"], "average": [False, 70]}
CASES = [
    Case(svm.SVC(), {**KERNELS, **WEIGHTED, "C": [0.1, 3]}, ("sparse",)),
    Case(svm.NuSVC(nu=0.2), {"gamma": [0.1, 1, 3], "shrinking": [True, False]}, ("sparse",)),
    Case(svm.SVR(coef0=1), {**KERNELS, "epsilon": [0.1, 0.5], "degree": [2, 5]}, ("sparse",)),
    Case(svm.NuSVR(kernel="linear"), {"C": [0.01, 0.1, 1], "nu": [0.3, 0.6]}),
    Case(
        KernelRidge(), {"alpha": [0.1, 1], "kernel": ["rbf", "linear", "laplacian"]}, ("float32",)
    ),
    Case(KNeighborsClassifier(), NEIGHBOURS),
    Case(KNeighborsClassifier(metric="cosine"), {"n_neighbors": [1, 3, 4, 9]}),
    Case(KNeighborsRegressor(), NEIGHBOURS),
    Case(tree.DecisionTreeClassifier(**SEED), {**TREE, **WEIGHTED, "max_features": [None, 2]}),
    Case(tree.DecisionTreeRegressor(max_features="log2", **SEED), {**TREE, **LEAVES}),
    Case(ensemble.RandomForestClassifier(class_weight="balanced_subsample", **SEED), FOREST),
    Case(ensemble.RandomForestRegressor(max_samples=0.7, max_features=0.5, **SEED), FOREST),
    Case(ensemble.RandomForestClassifier(**SEED), {**LEAVES, **IDLE, "n_estimators": [1, 3]}),
    Case(ensemble.ExtraTreesClassifier(criterion="entropy", **SEED), {**FOREST, **WEIGHTED}),
    Case(ensemble.ExtraTreesRegressor(min_weight_fraction_leaf=0.05, **SEED), FOREST),
    Case(ensemble.GradientBoostingClassifier(subsample=0.7, max_features=2, **SEED), STAGES | IDLE),
    Case(
        ensemble.GradientBoostingRegressor(ccp_alpha=0.01, **SEED),
        {**STAGES, "loss": ["huber", "quantile", "squared_error"]},
    ),
    Case(ensemble.GradientBoostingRegressor(n_iter_no_change=1, tol=0.1, **SEED), STAGES | IDLE),
    Case(
        ensemble.HistGradientBoostingRegressor(max_features=0.5, max_bins=8, tol=0.05, **SEED),
        {"max_iter": [1, 3, 5], "early_stopping": ["auto", True], "n_iter_no_change": [1]},
    ),
    Case(
        ensemble.HistGradientBoostingClassifier(max_bins=8, **SEED),
        {"max_iter": [1, 2, 3], **WEIGHTED},
    ),
    Case(ensemble.AdaBoostClassifier(**SEED), STAGES),
    Case(
        ensemble.AdaBoostClassifier(tree.DecisionTreeClassifier(max_features=2), **SEED),
        {**STAGES, "estimator__max_depth": [2, 4]},
    ),
    Case(ensemble.AdaBoostRegressor(**SEED), STAGES),
    Case(linear_model.Ridge(), PENALTY, ("sparse",)),
    Case(linear_model.RidgeClassifier(), {**PENALTY, **WEIGHTED}, ("sparse",)),
    Case(linear_model.ElasticNet(), {**PENALTY, "l1_ratio": [0.2, 1]}, ("sparse",)),
    Case(linear_model.Lasso(positive=True), PENALTY, ("sparse",)),
    Case(
        linear_model.LogisticRegression(),
        {"C": [0.01, 100, np.inf], "max_iter": [3, 40], "fit_intercept": [True, False], **WEIGHTED},
    ),
    Case(
        LinearDiscriminantAnalysis(solver="lsqr"),
        {"shrinkage": [None, 1e-9, 0.01, 0.5, 1]},
        ("float32",),
        1e-9,
    ),
    Case(naive_bayes.GaussianNB(), {"var_smoothing": [1e-9, 1e-3, 1]}),
    Case(naive_bayes.MultinomialNB(), {"alpha": [0.01, 1, 5]}),
    Case(naive_bayes.ComplementNB(), {"alpha": [0.01, 1, 5]}),
    Case(naive_bayes.BernoulliNB(), {"alpha": [0.01, 1, 5]}),
    Case(linear_model.BayesianRidge(), {"max_iter": [2, 5]}, ALL),
    Case(
        FeatureUnion(
            [("pca", PCA(random_state=0)), ("scale", MaxAbsScaler()), ("same", "passthrough")]
        ),
        {"pca__n_components": [1, 2], "transformer_weights": [None, {"scale": 2}]},
    ),
    Case(
        ColumnTransformer([("a", SimpleImputer(), [0, 1]), ("b", SimpleImputer(), [2])]),
        {"a__strategy": ["mean", "median"], "remainder": ["drop", MaxAbsScaler(copy=False)]},
    ),
    Case(PCA(), {"n_components": [1, 3, 0.8, None], "whiten": [True, False]}, ("sparse",)),
    Case(StandardScaler(), {"copy": [True]}, ("float32", "missing")),
    Case(feature_selection.SelectKBest(), {"k": [1, 2, 100, "all"]}),
    Case(feature_selection.SelectPercentile(), {"percentile": [40, 50, 100]}),
    Case(
        linear_model.LogisticRegression(max_iter=20, **SEED),
        {"solver": SOLVERS, "C": [0.1, 10], "fit_intercept": [True, False], **WEIGHTED},
        ALL,  # liblinear with three classes
    ),
    Case(
        linear_model.LogisticRegression(solver="saga", max_iter=5, **L1, **SEED),
        {"C": [0.1, 10], "fit_intercept": [True, False], **WEIGHTED},
        ("float32",) if SKLEARN_RELEASE < (1, 9) else (),
    ),
    Case(
        svm.LinearSVC(max_iter=30, intercept_scaling=2, **SEED),
        {"penalty": ["l1", "l2"], "loss": ["hinge", "squared_hinge"], "dual": DUAL, **WEIGHTED},
    ),
    Case(
        svm.LinearSVR(loss="squared_epsilon_insensitive", max_iter=30, **SEED),
        {"epsilon": [0, 0.3], "dual": DUAL, "fit_intercept": [True, False]},
    ),
    Case(
        linear_model.SGDClassifier(**SEED),
        {**DESCENT, "loss": ["hinge", "log_loss", "modified_huber"], **WEIGHTED},
    ),
    Case(linear_model.SGDRegressor(**SEED), {**DESCENT, "loss": ["huber", "squared_error"]}),
    Case(linear_model.Perceptron(**SEED), {"max_iter": [2, 50], "alpha": [0.1, 1], **WEIGHTED}),
    Case(
        LinearDiscriminantAnalysis(solver="lsqr", shrinkage="auto"),
        {"store_covariance": [False, True]},
        ("float32", "constant column", "offset", "pixels"),
        1e-9,
    ),
]


@pytest.fixture(autouse=True)
def _quiet():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        yield


def check_case(case, quirk, seed):
    rng = np.random.default_rng([seed, CASES.index(case), list(QUIRKS).index(quirk)])
    train, y, test, fit_params = awkward_data(quirk, case.estimator, rng)
    grid = case.grid
    if quirk == "offset" and isinstance(case.estimator, svm.SVC | svm.SVR | svm.NuSVR):
        grid = {**grid, "kernel": ["rbf"]}  # libsvm takes minutes with the others
    if quirk in ("integers", "pixels") and "degree" in grid:
        grid = {**grid, "gamma": ["scale"]}
    work, is_slow = new_fold(train, test), "ensemble" in type(case.estimator).__module__
    points = list(ParameterSampler(grid, 6, random_state=int(rng.integers(1000))))
    points = rng.permutation(points)[: 3 if is_slow else None]
    if rng.random() < 0.5:  # the round is known in advance, as in a grid search
        work = work._replace(peers=Peers(clone(case.estimator).set_params(**p) for p in points))
    for point in points:
        if rng.random() < 0.5:  # as from np.logspace: these promote single precision
            point = {k: np.float64(v) if type(v) is float else v for k, v in point.items()}
        served = compare(
            work, clone(case.estimator).set_params(**point), y, fit_params, case.tolerance
        )
        may_step_aside = quirk.removeprefix("weighted ") in case.aside or (
            SKLEARN_RELEASE < (1, 9) and isinstance(case.estimator, KNeighborsClassifier)
        )
        assert served is not False or may_step_aside, point


@pytest.mark.parametrize("seed", range(1, 4))
def test_trees_of_the_compiled_builder_answer_as_the_plain_estimator(compiled_trees, seed):
    kinds = ("Decision", "RandomForest", "ExtraTrees", "GradientBoosting", "AdaBoost")
    cases = [case for case in CASES if type(case.estimator).__name__.startswith(kinds)]
    for number, case in enumerate(cases):
        compiled_trees.clear()
        for quirk in list(QUIRKS)[(seed + number) % 8 :: 8]:
            check_case(case, quirk, seed)
        assert compiled_trees or ("max_leaf_nodes" in case.grid and sys.platform != "linux")


@pytest.mark.usefixtures("plain_trees")
@pytest.mark.parametrize("case", CASES, ids=lambda case: type(case.estimator).__name__)
def test_family_answers_as_the_plain_estimator(case):
    for quirk in QUIRKS:
        try:
            check_case(case, quirk, seed=0)
        except AssertionError as error:
            error.add_note(f"on {quirk} data")
            raise


LIMITS = {"max_iter": [2, 30, 200, 900]}
SCHEDULES = {"learning_rate": ["constant", "optimal", "invscaling"], "eta0": [0.01, 0.1]}
SPELLINGS = {"penalty": ["l1", "l2", "elasticnet", None]} if SKLEARN_RELEASE < (1, 10) else {}
SMALL_NET = {"hidden_layer_sizes": 2, "tol": 0.1, "n_iter_no_change": 1, **SEED}
RULES = [
    Case(svm.SVC(), {**KERNELS, "degree": [2, 3], "coef0": [0, 1], "random_state": [1, 2]}),
    Case(svm.SVC(probability=True), {"random_state": [1, 2], "degree": [1, 2, 3], **LIMITS}),
    Case(svm.SVR(), {"kernel": ["linear", "rbf"], "gamma": [0.1, 1], **LIMITS}),
    Case(svm.NuSVC(nu=0.3), {"cache_size": [1, 50], **LIMITS}),
    Case(svm.LinearSVC(**SEED), {"intercept_scaling": [1, 2], "dual": DUAL, **LIMITS}),
    Case(svm.LinearSVR(tol=0.1, **SEED), {"fit_intercept": [True, False], **LIMITS}),
    Case(linear_model.LogisticRegression(tol=0.01, **SEED), {"solver": SOLVERS, **LIMITS}),
    Case(
        linear_model.LogisticRegression(max_iter=5, **SEED),
        {"solver": ["lbfgs", "liblinear", "saga"], "l1_ratio": [0, 0.5, 1], **SPELLINGS}
        | {"C": [1, 5], "intercept_scaling": [1, 2]},
    ),
    Case(
        linear_model.LogisticRegression(max_iter=5, **SEED),
        {"solver": ["lbfgs", "saga"], "C": [1, np.inf], "l1_ratio": [0, 1], **SPELLINGS},
    ),
    Case(
        linear_model.SGDClassifier(max_iter=5, **SEED),
        {"penalty": ["l1", "elasticnet", None], "l1_ratio": [0.1, 0.9], "alpha": [0, 0.1]}
        | {"learning_rate": ["constant", "optimal"], "epsilon": [0.1, 1]},
    ),
    Case(linear_model.SGDRegressor(max_iter=5, **SEED), {**SCHEDULES, "power_t": [0.2, 0.5]}),
    Case(
        linear_model.SGDRegressor("huber", **SEED),
        {"early_stopping": [True, False], "validation_fraction": [0.2, 0.4], "epsilon": [0.1, 1]}
        | {"max_iter": [9, 20]},
    ),
    Case(
        linear_model.Lasso(0.1),
        {"selection": ["cyclic", "random"], **LIMITS, "random_state": [1, 2]},
    ),
    Case(
        KNeighborsClassifier(4),
        {"algorithm": ["auto", "kd_tree", "brute"], "leaf_size": [2, 30], "p": [1, 2]}
        | {"metric": ["minkowski", "euclidean", "manhattan"]},
    ),
    Case(
        MLPClassifier(max_iter=3, **SMALL_NET),
        {"solver": ["lbfgs", "adam", "sgd"], "momentum": [0.1, 0.9], "beta_1": [0.1, 0.9]}
        | {"learning_rate": ["constant", "invscaling"], "power_t": [0.1, 0.5]},
    ),
    Case(
        MLPRegressor(**SMALL_NET),
        {"solver": ["lbfgs", "adam"], "early_stopping": [True, False], **LIMITS},
    ),
]


def check_rule(case, seed):
    """One random kind of data, and a random part of the grid in a random order."""
    rng = np.random.default_rng([seed, RULES.index(case)])
    quirk = rng.choice(["plain", "ties", "wide", "float32", "frame", "sparse"]) if seed else "plain"
    train, y, test, fit_params = awkward_data(quirk, case.estimator, rng)
    points = rng.permutation(list(ParameterSampler(case.grid, 14, random_state=seed)))
    candidates = [clone(case.estimator).set_params(**point) for point in points]
    work = new_fold(train, test)._replace(peers=Peers(candidates))
    for candidate in candidates:
        try:
            compare(work, candidate, y, fit_params)
        except AssertionError as error:
            error.add_note(f"for {candidate!r} on {quirk} data")
            raise


@pytest.mark.parametrize("case", RULES, ids=lambda case: type(case.estimator).__name__)
def test_settings_that_a_rule_merges_answer_as_the_plain_estimator(case, monkeypatch):
    taken, find = [], Equivalence.fit
    monkeypatch.setattr(Equivalence, "fit", lambda *args: taken.append(find(*args)) or taken[-1])
    for seed in range(3):
        check_rule(case, seed)
    assert taken


@pytest.mark.parametrize("kind", [CountVectorizer, TfidfVectorizer])
@pytest.mark.parametrize("megabytes", [100, 0.01])
def test_vectorizers_learn_only_from_their_fold(kind, megabytes):
    rng = np.random.default_rng(0)
    words = [f"{letter}{number}" for letter in "aBéz" for number in range(40)]
    texts = [" ".join(rng.choice(words, rng.integers(25))) for _ in range(50)]
    grid = {
        "ngram_range": [(1, 1), (1, 2)],
        "min_df": [1, 2, 0.05],
        "max_df": [1.0, 0.1, 1],
        "max_features": [None, 20],
        "binary": [True, False],
        "analyzer": ["word", "word", "char_wb"],
        "tokenizer": [None, None, str.split, re.compile(r"\d+").findall],
    }
    if kind is TfidfVectorizer:
        grid |= {"sublinear_tf": [True, False], "use_idf": [True, False], "norm": ["l1", "l2"]}
    cache, served = Cache(megabytes * 2**20), []
    for fold, point in enumerate(ParameterSampler(grid, 40, random_state=0)):
        rows = np.roll(texts, 10 * (fold % 3)).tolist()
        work = Fold(rows[10:], rows[:10], cache, fold % 3)
        served.append(compare(work, kind(**point), None, {}))
    assert False not in served and served.count(True) > 20


@pytest.mark.parametrize(
    "estimator",
    [
        svm.SVC(C=-1),
        svm.SVC(class_weight={5: 1}),
        svm.NuSVC(nu=1.0),
        KNeighborsClassifier(n_neighbors=0),
        KNeighborsClassifier(metric="nearby"),
        ensemble.RandomForestClassifier(n_estimators=2.0),
        ensemble.RandomForestClassifier(bootstrap=False, max_samples=5),
        ensemble.GradientBoostingClassifier(max_depth=-1),
        linear_model.LogisticRegression(solver="lbfgs", **L1),
        linear_model.Ridge(alpha=-1),
        LinearDiscriminantAnalysis(shrinkage=0.5),
        PCA(n_components=8),
        PCA(n_components=1.0),
        feature_selection.SelectKBest(k=-1),
    ],
    ids=repr,
)
def test_an_invalid_parameter_is_left_to_fail(estimator):
    X = np.random.default_rng(0).normal(size=(30, 7))
    assert compare(new_fold(X, X[:5]), estimator, np.arange(30) % 3 // 2, {}) is None


@pytest.mark.parametrize("kind", [linear_model.Ridge, linear_model.RidgeClassifier, KernelRidge])
def test_ridge_rounds_as_the_estimator_on_one_feature(kind):
    for seed in range(10):
        X, y = np.random.default_rng(seed).normal(size=(30, 1)), np.arange(30) % 3
        assert compare(new_fold(X, X[:9]), kind(0.3), y, {})


@pytest.mark.filterwarnings("ignore:A column-vector y")
@pytest.mark.parametrize(
    "estimator",
    [
        ensemble.RandomForestClassifier(3, class_weight="balanced", **SEED),
        ensemble.ExtraTreesRegressor(3, **SEED),
        ensemble.BaggingRegressor(n_estimators=3, **SEED),
        tree.DecisionTreeClassifier(class_weight="balanced", **SEED),
        tree.DecisionTreeRegressor(**SEED),
        svm.SVC(class_weight="balanced"),
        svm.SVR(),
        svm.LinearSVC(**SEED),
        linear_model.LogisticRegression(),
        KNeighborsClassifier(),
    ],
)
def test_a_single_column_of_targets_is_served(estimator):
    train, y, test, fit_params = awkward_data("frame", estimator, np.random.default_rng(0))
    fold, column = new_fold(train, test), pd.DataFrame({"target": y})
    assert compare(fold, estimator, column, fit_params)
    if not is_classifier(estimator):  # on the same fold, this one must still answer with a column
        assert compare(fold, KNeighborsRegressor(), column, {}) is False


def test_a_subclass_is_fitted_as_it_is():
    class Mine(svm.SVC):
        pass

    X = np.random.default_rng(0).normal(size=(30, 7))
    assert compare(new_fold(X, X[:5]), Mine(), np.arange(30) % 2, {}) is False


def test_the_randomized_solver_is_not_replaced():
    X = np.random.default_rng(0).normal(size=(20, 501))
    work = new_fold(X, X[:5])
    assert [compare(work, PCA(n, random_state=0), None, {}) for n in (15, 16)] == [False, True]


@pytest.mark.parametrize(("megabytes", "is_built"), [(100, True), (1, False)])
def test_a_kernel_matrix_is_built_only_within_the_budget(megabytes, is_built):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(400, 40)), rng.integers(2, size=350)
    work = new_fold(X[:350], X[350:], megabytes)
    assert all(compare(work, svm.SVC(C=C), y, {}) for C in (0.1, 1, 10, 100))
    assert (work.cache.n_bytes > 8 * 350**2) == is_built
