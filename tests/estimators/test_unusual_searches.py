"""Searches in which candidates, metrics or folds could spoil each other."""

import numpy as np
import pandas as pd
import pytest
from sklearn import config_context, model_selection
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.feature_selection import SelectFpr, SelectKBest, SelectPercentile
from sklearn.impute import IterativeImputer
from sklearn.linear_model import LogisticRegression, Ridge, RidgeClassifier
from sklearn.metrics import make_scorer
from sklearn.neighbors import KDTree, KNeighborsClassifier
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer, Normalizer, StandardScaler
from sklearn.svm import SVC

from flowopt import GridSearchCV
from flowopt.engine.cache import Cache

RNG = np.random.default_rng(0)
X = RNG.normal(size=(60, 12))
T = X[:, 0] + RNG.normal(size=60)
Y = (T > 0).astype(int)
GAPS = np.where(RNG.random((60, 3)) < 0.1, np.nan, X[:, :3])
IMPUTER = IterativeImputer(sample_posterior=True, max_iter=1, random_state=0)
C = {"model__C": [0.1, 1]}


def after(step):
    return Pipeline([("step", step), ("model", LogisticRegression())])


def assert_equal_scores(estimator, grid, X=X, y=Y, fit=None, **options):
    options = {"cv": 2, "scoring": "neg_log_loss", "refit": False, **options}
    ours, theirs = (
        kind(estimator, grid, **options).fit(X, y, **fit or {}).cv_results_
        for kind in (GridSearchCV, model_selection.GridSearchCV)
    )
    for name in theirs:
        if name.startswith("split"):
            np.testing.assert_array_equal(ours[name], theirs[name], err_msg=name)
    return ours


def test_selectors_of_several_classes_each_keep_their_own_features():
    selectors = [SelectKBest(k=2), SelectPercentile(percentile=70), SelectFpr(alpha=0.5)]
    assert_equal_scores(after(None), {"step": selectors})


@pytest.mark.parametrize("scoring", ["roc_auc", lambda svm, X, y: svm.decision_function(X).sum()])
@pytest.mark.parametrize("kernel", ["precomputed", "rbf"])
def test_each_candidate_says_whether_its_input_is_precomputed(kernel, scoring):
    grid = {"kernel": ["precomputed", "rbf"]}
    assert_equal_scores(SVC(kernel=kernel), grid, X @ X.T, scoring=scoring, return_train_score=True)


def test_boosting_that_stops_by_a_scorer_predicts_with_its_own_stages():
    booster = HistGradientBoostingClassifier(
        early_stopping=True, scoring="accuracy", min_samples_leaf=3, max_bins=8, random_state=0
    )
    assert_equal_scores(booster, {"max_iter": [3, 1]})


def test_a_scorer_may_change_the_pipeline():
    def spoiling(pipeline, X, y):
        pipeline["step"].scale_ *= 2
        return pipeline.predict_proba(X).std()

    assert_equal_scores(after(StandardScaler()), C, scoring=spoiling)


@pytest.mark.parametrize("scoring", ["neg_log_loss", lambda m, X, y: m.predict_proba(X).std()])
def test_a_step_that_draws_while_it_transforms_draws_alike_for_all(scoring):
    assert_equal_scores(after(IMPUTER), C, GAPS, scoring=scoring, return_train_score=True)


class Careless(RegressorMixin, BaseEstimator):
    def __init__(self, shift=1):
        self.shift = shift

    def fit(self, X, y, sample_weight):
        y -= self.shift
        sample_weight += self.shift
        self.mean_ = np.average(y, weights=sample_weight)
        return self

    def predict(self, X):
        return np.full(len(X), self.mean_)


def test_estimators_and_metrics_may_write_to_targets_and_weights():
    def careless(y, predicted):
        y -= predicted
        return -y.std()

    fit = {"sample_weight": np.arange(60.0)}
    assert_equal_scores(Careless(), {"shift": [1, 2]}, y=T, fit=fit, scoring=None)
    assert_equal_scores(Ridge(), {"alpha": [1, 2]}, y=T, scoring=make_scorer(careless))


def refusing(y, predicted, sample_weight=None):
    raise ValueError("no such score")


@pytest.mark.parametrize("fit", [None, {"sample_weight": 1.0 + Y}])
def test_a_metric_that_fails_leaves_the_others(fit):
    options = {"scoring": {"bad": make_scorer(refusing), "good": "accuracy"}, "refit": "good"}
    with pytest.warns(UserWarning) as warned:
        results = assert_equal_scores(SVC(), {"C": [1, 2]}, fit=fit, error_score=-1, **options)
    assert "no such score" in str(warned[0].message)
    assert list(results["mean_test_bad"]) == [-1, -1] and results["mean_test_good"].min() > 0


@pytest.mark.filterwarnings("ignore:Scoring failed")
def test_a_test_score_that_fails_leaves_the_training_score():
    def on_many(y, predicted):
        return np.array([(y == predicted)[25 if predicted.any() else 0]], dtype=float)

    options = {"cv": 3, "error_score": -1, "return_train_score": True}
    grid = {"constant": [1, 0]}  # the second can be scored, so that there is a winner
    model = DummyClassifier(strategy="constant")
    assert_equal_scores(model, grid, scoring=make_scorer(on_many), **options)


def test_a_missing_response_names_the_estimator():
    with pytest.raises(AttributeError, match=r"^SVC has none"):
        GridSearchCV(SVC(), {}, scoring="neg_log_loss", error_score="raise").fit(X, Y)


def test_the_order_of_a_dict_tells_candidates_apart():
    step = FunctionTransformer(lambda X, columns: X[:, [next(iter(columns))]])
    values = [{"columns": {0: "a", 1: "b"}}, {"columns": {1: "b", 0: "a"}}]
    assert_equal_scores(after(step), {"step__kw_args": values})


def test_a_predictor_that_transforms_keeps_the_index_of_a_table():
    pipeline = after(FunctionTransformer(lambda table: table.assign(place=table.index)))
    pipeline.steps.insert(0, ("lda", LinearDiscriminantAnalysis()))
    with config_context(transform_output="pandas"):
        assert_equal_scores(pipeline, {}, pd.DataFrame(X, index=T))


def test_layout_and_half_precision_round_as_in_scikit_learn():
    assert_equal_scores(after(Normalizer()), C, np.asfortranarray(X))
    total = make_scorer(lambda y, scores: scores.sum(), response_method="decision_function")
    assert_equal_scores(RidgeClassifier(), {}, X.astype(np.float16), scoring=total)


def test_the_default_score_of_neighbours_shares_their_query(monkeypatch):
    fits, fit = [], KNeighborsClassifier._fit
    monkeypatch.setattr(KNeighborsClassifier, "_fit", lambda *a: fits.append(0) or fit(*a))
    assert_equal_scores(KNeighborsClassifier(), {"n_neighbors": [1, 3, 5]}, scoring=None)
    assert len(fits) == 2 + 3 * 2


def test_a_tree_of_neighbours_counts_against_the_budget():
    cache = Cache(2**20)
    cache.put("tree", KDTree(X))
    assert cache.n_bytes > X.nbytes


def test_verbose_prints_the_progress(capsys):
    GridSearchCV(after(None), C, cv=2, verbose=2).fit(X, Y)
    lines = capsys.readouterr().out.splitlines()
    assert lines[0] == "GridSearchCV: up to 4 fits" and lines[-2] == "Fits done: 4"
    assert lines[-1].startswith("Best score")


def test_callbacks_hear_of_the_search_and_the_refit():
    heard, base = [], pytest.importorskip("sklearn.callback").FitCallback

    class Listener(base):
        def setup(self, estimator, context):
            heard.append("setup")

        def on_fit_task_begin(self, estimator, context):
            heard.append(context.task_name)

        def on_fit_task_end(self, estimator, context):
            heard.append("end")

        def teardown(self, estimator, context):
            heard.append("teardown")

    GridSearchCV(SVC(), {}, cv=2).set_callbacks(Listener()).fit(X, Y)
    assert heard == ["setup", "fit", "refit-with-best-params", "end", "end", "teardown"]
