"""Times say what a candidate would cost alone, and shared work stays within ``cache_mb``.

The clock of these tests moves only when they say that some work was done.
"""

import tracemalloc
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.ensemble import AdaBoostRegressor, GradientBoostingRegressor, RandomForestRegressor
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Ridge
from sklearn.model_selection import ShuffleSplit
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline, make_union
from sklearn.svm import SVC

from flowopt import GridSearchCV, RowWise
from flowopt.engine import clock
from flowopt.engine.families.tree_builder import QuickBuilder

X, y = np.random.default_rng(0).normal(size=(60, 4)), np.random.default_rng(1).normal(size=60)
NOW = SimpleNamespace(seconds=0.0)


@pytest.fixture(autouse=True)
def _stop_the_clock(monkeypatch):
    monkeypatch.setattr(clock, "perf_counter", lambda: NOW.seconds)


def taking_a_second(function):
    def slow(*args, **kwargs):
        NOW.seconds += 1
        return function(*args, **kwargs)

    return slow


def a_second_per_row(rows):
    NOW.seconds += len(rows)
    return rows


class Slow(TransformerMixin, BaseEstimator):
    def fit(self, X, y=None):
        return self

    def transform(self, X):
        return a_second_per_row(X)


def times(estimator, grid, data=X):
    results = GridSearchCV(estimator, grid, cv=3, refit=False).fit(data, y).cv_results_
    return results["mean_fit_time"], results["mean_score_time"]


@pytest.mark.parametrize(
    "kind", [RandomForestRegressor, GradientBoostingRegressor, AdaBoostRegressor]
)
@pytest.mark.parametrize("sizes", [[2, 4, 8], [8, 2, 4]])
def test_an_ensemble_costs_its_own_trees(monkeypatch, kind, sizes):
    monkeypatch.setattr(QuickBuilder, "build", taking_a_second(QuickBuilder.build))
    fit_times, _ = times(kind(random_state=0), {"n_estimators": sizes})
    assert fit_times == pytest.approx(sizes)


@pytest.mark.parametrize("step", [Slow(), RowWise(a_second_per_row), make_union(Slow())])
def test_a_shared_step_counts_for_each_candidate_and_its_held_out_rows_for_the_score(step):
    fit_times, score_times = times(make_pipeline(step, Ridge()), {"ridge__alpha": [1, 2, 3]})
    assert fit_times == pytest.approx([40] * 3) and score_times == pytest.approx([20] * 3)


def test_work_that_a_family_keeps_counts_for_each_candidate():
    pipeline = make_pipeline(SelectKBest(taking_a_second(f_regression)), Ridge())
    assert times(pipeline, {"selectkbest__k": [1, 2, 3]})[0] == pytest.approx([1] * 3)


def test_a_shared_query_counts_for_each_score(monkeypatch):
    slow_query = taking_a_second(KNeighborsRegressor.kneighbors)
    monkeypatch.setattr(KNeighborsRegressor, "kneighbors", slow_query)
    started = NOW.seconds
    assert times(KNeighborsRegressor(), {"n_neighbors": [1, 5, 18]})[1] == pytest.approx([1] * 3)
    assert NOW.seconds - started == 3  # one query per fold


def test_documents_that_were_read_for_another_fold_count_too(monkeypatch):
    monkeypatch.setattr(CountVectorizer, "decode", taking_a_second(CountVectorizer.decode))
    texts = [f"word{number} word{number % 7}" for number in range(60)]
    pipeline = make_pipeline(CountVectorizer(), Ridge())
    fit_times, score_times = times(pipeline, {"countvectorizer__min_df": [1, 2]}, texts)
    assert fit_times == pytest.approx([40] * 2) and score_times == pytest.approx([20] * 2)


@pytest.mark.parametrize(
    ("estimator", "grid", "convert"),
    [
        (SVC(kernel="poly", gamma=0.01), {"degree": [2, 3], "C": [0.1, 0.3, 1]}, np.asarray),
        (SVC(), {"gamma": [0.01, 0.1, 1], "C": [0.1, 1]}, np.asarray),
        (SVC(kernel="poly", gamma=0.01), {"degree": [2, 3]}, sparse.csr_array),
        (KernelRidge(kernel="rbf"), {"gamma": [0.1, 1, 2]}, np.asarray),
    ],
)
def test_kernel_matrices_and_their_temporaries_stay_within_the_cache(estimator, grid, convert):
    rng = np.random.default_rng(0)
    data, labels = convert(rng.normal(size=(1000, 5))), rng.integers(2, size=1000)
    matrix_mb = 8 * 800**2 / 2**20
    cache_mb = 2.6 * matrix_mb  # two matrices each for the training and the held-out rows
    cv = ShuffleSplit(1, test_size=200, random_state=0)
    search = GridSearchCV(estimator, grid, cv=cv, refit=False, cache_mb=cache_mb)
    search.fit(data, labels)  # what the first search imports is not part of the budget
    tracemalloc.start()
    try:
        search.fit(data, labels)
        peak_mb = tracemalloc.get_traced_memory()[1] / 2**20
    finally:
        tracemalloc.stop()
    assert 2 * matrix_mb < peak_mb < 1.15 * cache_mb
