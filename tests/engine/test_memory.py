"""What workers are sent, and what is left when a search has ended."""

import gc
import mmap
import os
import re
import sys
import time
import tracemalloc
import weakref
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import RidgeClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from troublemakers import Moody, X, fold_scores, y

from flowopt import GridSearchCV
from flowopt.data.predictions import defensive_copy
from flowopt.engine.parallel.pickling import SharedMemory, dumps, loads, mapped_buffers
from flowopt.engine.parallel.pool import CAN_PASS_FILES

pytestmark = pytest.mark.skipif(not CAN_PASS_FILES, reason="workers get copies on this system")

LARGE = np.random.default_rng(0).normal(size=(20_001, 6))


def sent(value):
    """The size of the message, and what a worker makes of it."""
    shared = SharedMemory()
    message = dumps(value, shared)
    return len(message), loads(message, mapped_buffers(os.dup(shared.descriptor), shared.layout))


def dense(value):
    return value.toarray() if sparse.issparse(value) else np.asarray(value)


@pytest.mark.parametrize(
    "value",
    [
        LARGE,
        np.asfortranarray(LARGE),
        LARGE[:, :-1],
        LARGE[::-2],
        LARGE.astype("U9"),
        pd.DataFrame(LARGE).astype({0: np.float32, 1: np.int64}),
        pd.DataFrame(LARGE).iloc[::2, 1:],
        sparse.csr_matrix(LARGE),
        sparse.csc_array(LARGE),
    ],
    ids=["C", "F", "columns", "rows", "text", "frame", "part of a frame", "csr", "csc"],
)
def test_large_arrays_are_not_in_the_message(value):
    size, received = sent(value)
    assert size < 2000
    assert type(received) is type(value)
    assert_array_equal(dense(received), dense(value))


def test_a_memory_map_is_shared_like_any_array(tmp_path):
    np.save(tmp_path / "X.npy", LARGE)
    size, received = sent(np.load(tmp_path / "X.npy", mmap_mode="r"))
    assert size < 2000
    assert_array_equal(received, LARGE)


def test_what_one_worker_writes_no_other_sees():
    shared = SharedMemory()
    message = dumps([np.ones(2**16 + 1, np.int8), LARGE], shared)
    buffers = [mapped_buffers(os.dup(shared.descriptor), shared.layout) for _ in range(2)]
    (_, one), (_, other) = (loads(message, each) for each in buffers)
    one[:] = 0
    assert isinstance(buffers[0][0].obj, mmap.mmap)
    assert other.flags.aligned
    assert_array_equal(other, LARGE)


def test_without_room_for_shared_memory_arrays_go_into_the_message():
    resource = pytest.importorskip("resource")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (LARGE.nbytes + 1000, limits[1]))
    try:
        size, received = sent([LARGE, -LARGE])
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert LARGE.nbytes < size < 2 * LARGE.nbytes
    assert_array_equal(received, [LARGE, -LARGE])


def nameless_files(pid):
    """Those that a process has mapped for itself, and those that it has open."""
    mapped = re.findall(r"rw-p .* (/.*) \(deleted\)", Path(f"/proc/{pid}/maps").read_text())
    links = [str(link.resolve()) for link in Path(f"/proc/{pid}/fd").iterdir()]
    return set(mapped), {link for link in links if link.endswith("(deleted)")}


@pytest.fixture
def no_garbage_collector():
    gc.disable()
    yield
    gc.enable()


@pytest.mark.skipif(sys.platform != "linux", reason="looks into /proc")
@pytest.mark.usefixtures("no_garbage_collector")
def test_workers_map_the_data_and_let_go_of_it_before_fit_returns():
    def mapping_worker(*_):
        time.sleep(0.01)
        return os.getpid() * len(nameless_files("self")[0])

    _, open_before = nameless_files("self")  # such as those in which pytest captures output
    search = GridSearchCV(Moody(), {"cut": [0, 1]}, n_jobs=2, scoring=mapping_worker)
    workers = {int(pid) for pid in fold_scores(search.fit(np.tile(X, 200), y)).flat}
    assert not workers & {0, os.getpid()}
    for mapped, opened in map(nameless_files, ["self", *workers]):
        assert not mapped
        assert opened <= open_before


@pytest.mark.usefixtures("no_garbage_collector")
@pytest.mark.parametrize("options", [{}, {"n_jobs": 2}, {"fit_timeout": 60}], ids=str)
def test_the_caller_keeps_neither_the_data_nor_its_folds(options, tmp_path, monkeypatch):
    arrays, scale = [], StandardScaler.transform
    monkeypatch.setattr(
        StandardScaler, "transform", lambda s, X: arrays.append(weakref.ref(X)) or scale(s, X)
    )
    data, model = np.tile(X, 200), make_pipeline(StandardScaler(), RidgeClassifier())
    arrays.append(weakref.ref(data))
    search = GridSearchCV(model, {"ridgeclassifier__alpha": [1, 2]}, cv=2, refit=False, **options)
    search.set_params(journal=tmp_path / "journal").fit(data, y)
    del data
    assert [array for array in arrays if array() is not None] == []


@pytest.mark.parametrize("form", [np.asarray, pd.DataFrame])
def test_a_lone_estimator_on_data_beyond_the_cache_needs_one_copy_of_it(form):
    data, labels = form(np.ones((5000, 500))), np.arange(5000) % 2
    search = GridSearchCV(DummyClassifier(), {"random_state": [0, 1]}, refit=False, cache_mb=1)
    search.fit(data[:20], labels[:20])  # so that no import is measured
    tracemalloc.start()
    try:
        search.fit(data, labels)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 1.3 * np.asarray(data).nbytes  # with a copy of the held-out rows


@pytest.mark.parametrize("form", [np.asarray, pd.DataFrame])
def test_large_data_is_copied_only_for_an_estimator_that_may_write_to_it(form):
    X = form(np.ones((2**20, 3), np.int8))
    assert defensive_copy(X, StandardScaler()) is X
    for writer in (StandardScaler(copy=False), FunctionTransformer(lambda X: X), object()):
        assert not np.shares_memory(defensive_copy(X, writer), X)
