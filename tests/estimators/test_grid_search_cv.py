"""flowopt.GridSearchCV beside scikit-learn's own."""

import pickle
import warnings

import numpy as np
import pandas as pd
import pytest
from samples import Spy
from scipy import sparse
from sklearn import config_context, model_selection
from sklearn.cluster import KMeans
from sklearn.compose import ColumnTransformer
from sklearn.datasets import load_diabetes, load_iris
from sklearn.decomposition import PCA
from sklearn.exceptions import FitFailedWarning
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import fbeta_score, make_scorer
from sklearn.model_selection import GroupKFold, KFold, ShuffleSplit, cross_val_score
from sklearn.naive_bayes import MultinomialNB
from sklearn.neighbors import KernelDensity, KNeighborsClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import MinMaxScaler, OneHotEncoder, StandardScaler, TargetEncoder
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from flowopt import AdaptiveGreedySearch, GridSearchCV, PatternSearchCV, RowWise
from flowopt._compat.versions import SKLEARN_RELEASE
from flowopt.testing import sample_features

DATA = sample_features(80)
X, Y = DATA.X, (DATA.y == "Target").astype(int)
WEIGHTS = 1.0 + np.arange(80) % 5
IRIS, DIABETES = load_iris(return_X_y=True), load_diabetes(return_X_y=True)
FRAME = pd.DataFrame(X, columns=list("abcdefgh")).assign(kind=np.resize(list("xyz"), 80))
TEXTS = [
    f"{'good fine' if y else 'bad poor'} w{i % 7} w{i % 3}" for i, y in enumerate(np.roll(Y, 1) | Y)
]
SVM = Pipeline([("scale", StandardScaler()), ("select", SelectKBest(k=4)), ("clf", SVC())])
C = {"clf__C": [0.1, 1, 10]}
COLUMNS = ColumnTransformer([("n", StandardScaler(), ["a", "b"]), ("c", OneHotEncoder(), ["kind"])])
IN_ORDER = {"cv": KFold(3)} if SKLEARN_RELEASE >= (1, 9) else {"cv": 3, "shuffle": False}


def n_support(pipeline, X, y):
    return {"accuracy": pipeline.score(X, y), "vectors": pipeline[-1].n_support_.sum()}


def case(estimator, grid, data=(X, Y), fit=None, **options):
    return estimator, grid, data, fit or {}, options


CASES = {
    "plain": case(SVC(), {"C": [1, 10, 10], "kernel": ["linear", "rbf"]}, IRIS),
    "empty grid": case(SVM, {}),
    "steps as values": case(
        SVM,
        [
            {"scale": [MinMaxScaler(), "passthrough", None], **C},
            {"select": [PCA()], "select__n_components": [2, 3], "clf": [LogisticRegression()]},
            {"clf": [KNeighborsClassifier()], "clf__n_neighbors": np.array([1, 5])},
        ],
        scoring="roc_auc",
    ),
    "nested pipeline": case(
        Pipeline([("pre", SVM[:2]), ("clf", make_pipeline(PCA(), SVC()))]),
        {"pre__select__k": [3, 5], "clf__pca__n_components": [1, 2]},
        return_train_score=True,
    ),
    "columns": case(
        Pipeline([("pre", COLUMNS), ("clf", LogisticRegression())]),
        {"pre__n__with_mean": [True, False], **C},
        (FRAME, pd.Series(DATA.y)),
        scoring="neg_log_loss",
    ),
    "cross-fitted encoder": case(
        Pipeline([("encode", TargetEncoder(**IN_ORDER)), ("clf", LogisticRegression())]),
        C,
        (X.round(), Y),
        return_train_score=True,
    ),
    "text": case(
        make_pipeline(TfidfVectorizer(), MultinomialNB()),
        {"tfidfvectorizer__ngram_range": [(1, 1), (1, 2)], "multinomialnb__alpha": [0.1, 1]},
        (TEXTS, list(Y)),
    ),
    "sparse": case(SVM[1:], C, (sparse.coo_matrix(X), Y)),
    "in place": case(
        Pipeline([("a", MinMaxScaler()), ("b", StandardScaler(copy=False)), ("clf", SVC())]),
        {"b__with_mean": [True, False], "b__with_std": [True, False]},
    ),
    "row-wise": case(
        Pipeline([("f", RowWise(np.round)), ("clf", SVC())]),
        {"f__kw_args": [{"decimals": 0}, {"decimals": 1}], **C},
        cv=ShuffleSplit(3, random_state=0),
        return_train_score=True,
    ),
    "several metrics": case(
        SVM,
        C,
        scoring={"auc": "roc_auc", "f2": make_scorer(fbeta_score, beta=2)},
        refit="f2",
        return_train_score=True,
    ),
    "no refit": case(SVM, C, scoring=["accuracy", "recall"], refit=False),
    "callable refit": case(SVM, C, refit=lambda results: int(results["mean_test_score"].argmin())),
    "scorer that looks inside": case(SVM, C, scoring=n_support, refit="vectors"),
    "weights": case(SVC(), {"C": [0.1, 1]}, fit={"sample_weight": WEIGHTS}, scoring="f1"),
    "weights, several metrics": case(
        SVC(),
        {"C": [0.1, 1]},
        fit={"sample_weight": list(WEIGHTS)},
        scoring=["f1", "roc_auc"],
        refit="f1",
    ),
    "step weights": case(SVM, C, fit={"clf__sample_weight": WEIGHTS}),
    "group splitter": case(SVM, C, fit={"groups": np.arange(80) // 8}, cv=GroupKFold(3)),
    "index lists": case(SVM, C, cv=[(list(range(40)), list(range(40, 80)))]),
    "precomputed": case(SVC(kernel="precomputed"), {"C": [0.1, 1]}, (X @ X.T, Y)),
    "regression": case(Ridge(), {"alpha": [0.01, 1]}, DIABETES, scoring="neg_mean_squared_error"),
    "several outputs": case(Ridge(), {"alpha": [0.01, 1]}, (X[:, :5], X[:, 5:])),
    "clustering": case(KMeans(random_state=0), {"n_clusters": [2, 3]}, (X,)),
    "density": case(
        make_pipeline(PCA(2), KernelDensity()), {"kerneldensity__bandwidth": [0.2, 1]}, (X,)
    ),
    "1 and 1.0": case(DecisionTreeClassifier(random_state=0), {"max_features": [1, 1.0]}),
    "failure": case(SVM, {"clf__C": [1, -1]}),
    "error_score": case(SVM, {"clf__C": [1, -1]}, error_score=-3, return_train_score=True),
}


@pytest.mark.parametrize("name", CASES)
def test_results_equal_scikit_learns(name):
    estimator, grid, data, fit, options = CASES[name]
    with warnings.catch_warnings(action="ignore"):
        theirs = model_selection.GridSearchCV(estimator, grid, **options).fit(*data, **fit)
        ours = GridSearchCV(estimator, grid, **options).fit(*data, **fit)
    assert list(ours.cv_results_) == list(theirs.cv_results_)
    for key, expected in theirs.cv_results_.items():
        if key.startswith(("param", "rank")):
            assert list(map(repr, ours.cv_results_[key])) == list(map(repr, expected))
        elif not key.endswith("_time"):
            np.testing.assert_allclose(ours.cv_results_[key], expected, rtol=1e-9, atol=1e-12)
    public = {name for name in vars(theirs) if name.endswith("_")}
    assert public <= set(vars(ours))
    assert getattr(ours, "best_index_", None) == getattr(theirs, "best_index_", None)
    if theirs.refit:
        assert ours.score(*data) == theirs.score(*data)


@pytest.mark.skipif(SKLEARN_RELEASE < (1, 7), reason="scikit-learn's own search fails on this")
def test_routed_weights_are_taken_as_scikit_learn_takes_them():
    with config_context(enable_metadata_routing=True):
        model = SVC().set_fit_request(sample_weight=True).set_score_request(sample_weight=True)
        pipeline = make_pipeline(StandardScaler().set_fit_request(sample_weight=False), model)
        ours, theirs = (
            kind(pipeline, {"svc__C": [0.1, 1]}).fit(X, Y, sample_weight=WEIGHTS).cv_results_
            for kind in (GridSearchCV, model_selection.GridSearchCV)
        )
    np.testing.assert_allclose(ours["mean_test_score"], theirs["mean_test_score"])


def test_failures_warn_raise_or_end_the_search_as_asked():
    with (
        pytest.warns(FitFailedWarning, match=r"1 x .*'C' parameter"),
        pytest.warns(UserWarning, match="non-finite"),
    ):
        GridSearchCV(SVC(), {"C": [1, -1]}).fit(X, Y)
    with pytest.raises(ValueError, match=r"^The 'C' parameter"):
        GridSearchCV(SVC(), {"C": [1, -1]}, error_score="raise").fit(X, Y)
    with pytest.raises(ValueError, match="None of the 2 candidates"):
        GridSearchCV(SVC(), {"C": [-2, -1]}).fit(X, Y)
    with pytest.raises(ValueError, match="Invalid parameter 'gama'"):
        GridSearchCV(SVM, {"clf__gama": [1]}).fit(X, Y)
    with pytest.raises(TypeError, match="'kernel'"):
        GridSearchCV(SVC(), {"kernel": "rbf"}).fit(X, Y)


@pytest.mark.filterwarnings("ignore:One or more")
@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_a_score_that_is_not_finite_never_wins(bad):
    def scorer(model, X, y):
        return bad if model.C == 1 else 0.1

    assert GridSearchCV(SVC(), {"C": [1, 2]}, scoring=scorer).fit(X, Y).best_params_ == {"C": 2}
    with pytest.raises(ValueError, match=f"score on a fold is {bad}"):
        GridSearchCV(SVC(), {"C": [1]}, scoring=scorer).fit(X, Y)


IDS = np.c_[np.arange(80), X]
SPIED = Pipeline([("spy", Spy()), ("clf", SVC())])
SEARCHES = [
    lambda **options: GridSearchCV(SPIED, C, **options),
    lambda **options: AdaptiveGreedySearch(SPIED, C, n_jobs=1, **options),
    lambda **options: PatternSearchCV(SPIED, {"clf__C": (0.1, 10.0)}, max_iter=4, **options),
]


@pytest.mark.parametrize("search", SEARCHES)
@pytest.mark.parametrize("cv", [lambda: KFold(3, shuffle=True), lambda: KFold(3).split(X)])
def test_folds_are_drawn_once(search, cv):
    Spy.fits.clear()
    search(cv=cv(), refit=False).fit(IDS, Y)
    assert len(Spy.fits) == 3


@pytest.mark.parametrize("search", SEARCHES)
@pytest.mark.parametrize("routing", [False, True])
def test_an_integer_cv_keeps_groups_apart_inside_cross_val_score(search, routing):
    groups = np.arange(80) // 10
    Spy.fits.clear()
    with config_context(enable_metadata_routing=routing):
        outer = {} if routing else {"groups": groups}
        cross_val_score(search(cv=5), IDS, Y, cv=GroupKFold(2), params={"groups": groups}, **outer)
    assert len(Spy.fits) == 2 * (4 + 1)  # four groups give four folds
    assert all(set(np.bincount(fit["rows"] // 10)) <= {0, 10} for fit in Spy.fits)


@pytest.mark.parametrize("step", [1, -1], ids=["rising", "falling"])
@pytest.mark.parametrize("in_index", [True, False])
def test_the_integer_cv_of_ags_trains_on_the_past_of_rows_in_order_of_time(step, in_index):
    days = pd.date_range("2020-01-01", periods=40).repeat(2)[::step]
    frame = pd.DataFrame(IDS, days).add_prefix("x")
    drop = ColumnTransformer([("x", "passthrough", list(frame))])
    frame = frame if in_index else frame.reset_index(names="day")
    tested = []

    def scorer(model, X, y):
        tested.append(X["x0"].to_numpy(int))
        return 0.0

    Spy.fits.clear()
    model = Pipeline([("drop", drop), *SPIED.steps])
    AdaptiveGreedySearch(model, {"clf__C": [1]}, scoring=scorer, n_jobs=1, refit=False).fit(
        frame, Y
    )
    assert len(tested) == len(Spy.fits) == 5
    for fit, rows in zip(Spy.fits, tested, strict=True):
        assert days[fit["rows"].astype(int)].max() < days[rows].min()


def test_a_fitted_search_pickles():
    search = GridSearchCV(SVM, C).fit(X, Y)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(search)).predict(X), search.predict(X))


def test_pruning_keeps_the_winner_and_skips_folds():
    grid = {"C": [1, 1e-3, 1e-2], "gamma": [0.1, 100, 1000]}
    whole = GridSearchCV(SVC(), grid, cv=10).fit(*IRIS)
    pruned = GridSearchCV(SVC(), grid, cv=10, pruning_strategy="optimistic").fit(*IRIS)
    assert (pruned.best_params_, pruned.best_score_) == (whole.best_params_, whole.best_score_)
    assert sum(len(trial.outcomes) for trial in pruned.record_.trials) < 60
    assert np.isfinite(pruned.cv_results_["mean_fit_time"]).all()


def test_pattern_search_finds_the_optimum_on_a_log_scale_with_whole_numbers():
    def scorer(model, X, y):
        return -abs(np.log10(model.C) - 1) - abs(model.degree - 6)

    bounds = {"C": (1e-3, 1e3), "degree": (1, 9)}
    search = PatternSearchCV(SVC(), bounds, log_scale=["C"], scoring=scorer, cv=2).fit(X, Y)
    assert search.best_params_ == {"C": pytest.approx(10, rel=0.2), "degree": 6}
    assert search.cv_results_["params"][0] == {"C": 1, "degree": 3}
    with pytest.raises(ValueError, match="The start of C must be within its bounds"):
        search.set_params(start={"C": 1e4}).fit(X, Y)


class NeedsY(KernelDensity):
    def fit(self, X, y):
        return super().fit(X)


def test_the_last_step_is_given_y_even_if_that_is_none():
    ours, theirs = (
        kind(make_pipeline(PCA(2), NeedsY()), {"needsy__bandwidth": [0.2, 1]}).fit(X)
        for kind in (GridSearchCV, model_selection.GridSearchCV)
    )
    assert ours.best_score_ == pytest.approx(theirs.best_score_)
