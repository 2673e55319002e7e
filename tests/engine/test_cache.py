"""The cache keeps to its budget."""

import gc
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_classification
from sklearn.decomposition import PCA
from sklearn.linear_model import RidgeClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from flowopt import GridSearchCV
from flowopt.engine.cache import Cache
from flowopt.engine.plan import Task, between_folds

MB = 2**20


def megabyte():
    return np.zeros(MB, dtype=np.uint8)


def test_the_least_recently_used_goes_first():
    cache = Cache(2.5 * MB)
    first, second = cache.get(1, megabyte), cache.get(2, megabyte)
    cache.get(1, megabyte)
    cache.get(3, megabyte)
    assert cache.get(1, megabyte) is first
    assert cache.get(2, megabyte) is not second


def test_what_exceeds_the_budget_displaces_nothing():
    cache = Cache(1.5 * MB)
    small = cache.get("small", megabyte)
    cache.get("large", lambda: [megabyte(), megabyte()])
    assert cache.get("small", megabyte) is small


def test_an_array_counts_once_for_as_long_as_anything_holds_it():
    cache, array = Cache(10 * MB), megabyte()
    cache.put("whole", array)
    cache.put("view", {"part": array[:10]})
    assert cache.n_bytes == pytest.approx(MB, rel=0.01)
    cache.put("whole", None)
    assert cache.n_bytes == pytest.approx(MB, rel=0.01)
    cache.put("view", None)
    assert cache.n_bytes < 0.01 * MB


def test_a_table_is_weighed_with_all_kinds_of_columns():
    table = pd.DataFrame({"a": np.arange(10**5)}).assign(b=0.5, c="text", d=pd.NA, e="x")
    table, cache = table.astype({"d": "Int64", "e": "category"}), Cache(100 * MB)
    cache.put("table", table)
    assert cache.n_bytes == pytest.approx(table.memory_usage(index=False).sum(), rel=0.01)


def test_trees_and_long_lists_are_weighed():
    rng = np.random.default_rng(0)
    tree = DecisionTreeClassifier().fit(rng.normal(size=(2000, 2)), rng.integers(2, size=2000))
    cache = Cache(100 * MB)
    cache.put("tree", tree)
    assert cache.n_bytes > tree.tree_.node_count * 64
    cache.put("tree", [np.zeros(1000) for _ in range(1000)])
    assert cache.n_bytes == pytest.approx(8e6, rel=0.05)


def test_a_search_stays_within_the_budget_plus_one_fit():
    X, y = make_classification(500, 20, flip_y=0.3, random_state=0)
    grid = {"svc__C": [0.1, 1], "svc__gamma": np.logspace(-3, -1, 12)}

    def peak(cache_mb):
        search = GridSearchCV(make_pipeline(StandardScaler(), SVC()), grid, cv=2, cache_mb=cache_mb)
        tracemalloc.start()
        search.fit(X, y)
        used = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return used / MB

    assert peak(1024) > 10
    assert peak(3) < 3 + 2


def test_a_finished_search_frees_its_cache_at_once():
    X, y = make_classification(500, 20, flip_y=0.3, random_state=0)
    search = GridSearchCV(make_pipeline(PCA(5), SVC()), {"svc__C": [0.1, 1, 3, 10]}, cv=2)
    search.fit(X, y)  # loads the modules
    gc.disable()
    tracemalloc.start()
    try:
        search.fit(X, y)
        left, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
        gc.enable()
    assert left < 0.2 * peak


def test_a_grid_holds_the_work_of_one_fold_at_a_time(monkeypatch):
    sizes, put = [], Cache.put
    monkeypatch.setattr(
        Cache, "put", lambda own, *entry: sizes.append(own.n_bytes) or put(own, *entry)
    )
    X, y = make_classification(500, 100, random_state=0)
    model = make_pipeline(StandardScaler(), RidgeClassifier())
    search = GridSearchCV(model, {"ridgeclassifier__alpha": [1, 2]}, cv=10).fit(X, y)
    assert 2 * X.nbytes < max(sizes) < 4 * X.nbytes
    assert search.record_.savings["steps_trained"] == 10 * (1 + 2)


@pytest.mark.parametrize(
    ("folds", "expected"), [([0, 1, 2], {1, 2}), ([0, 1, 0, 1], set()), ([0, 1, 0, 2], {3})]
)
def test_work_is_freed_only_where_its_fold_does_not_come_again(folds, expected):
    assert between_folds([Task(fold, []) for fold in folds]) == expected
