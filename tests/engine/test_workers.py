import importlib
import os
import sys
import threading
import time
import warnings
from collections import Counter
from pathlib import Path

import joblib
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn import config_context
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from troublemakers import Moody, Refusal, X, fold_scores, logged, wait_until, y

from flowopt import AdaptiveGreedySearch, GridSearchCV, NodeChain, PatternSearchCV
from flowopt.engine.parallel import pool as processes
from flowopt.engine.parallel import worker as remote
from flowopt.engine.parallel.backends import LocalBackend
from flowopt.engine.parallel.connection import Connection
from flowopt.engine.parallel.costs import CostModel
from flowopt.engine.parallel.schedule import TaskQueue
from flowopt.engine.plan import Step, Task
from flowopt.engine.runner import Runner
from flowopt.errors import SpecError

CUTS = {"cut": np.linspace(-1, 1, 9).tolist()}


def pids(log):
    return {entry["pid"] for entry in logged(log)}


@pytest.fixture
def warm_pool():
    def both_work():
        GridSearchCV(Moody(seconds=0.01), CUTS, cv=2, n_jobs=2).fit(X, y)
        return all(processes.local_worker(number, 1).is_running for number in range(2))

    wait_until(both_work)


@pytest.mark.parametrize(
    "search",
    [
        GridSearchCV(Moody(), CUTS),
        GridSearchCV(Moody(), CUTS, pruning_strategy="percentile", min_history_for_percentile=2),
        AdaptiveGreedySearch(Moody(), CUTS, max_evaluations=7),
        PatternSearchCV(Moody(), {"cut": (-2.0, 2.0)}),
    ],
    ids=lambda search: type(search).__name__,
)
def test_workers_give_the_serial_trials(search):
    serial, spread = (clone(search).set_params(n_jobs=n).fit(X, y) for n in (1, 2))
    assert spread.cv_results_["params"] == serial.cv_results_["params"]
    assert_array_equal(fold_scores(spread), fold_scores(serial))


def test_the_pool_outlives_a_search_and_forgets_its_data(tmp_path, warm_pool):
    for name in "ab":
        moody = Moody(log=str(tmp_path / name), seconds=0.01)
        GridSearchCV(moody, CUTS, n_jobs=2, refit=False).fit(X, y)
    assert pids(tmp_path / "a") == pids(tmp_path / "b")
    assert len(pids(tmp_path / "a") - {os.getpid()}) == 2
    assert len(logged(tmp_path / "a")) == 45
    worker = processes.local_worker(0, 1)
    wait_until(lambda: worker.call(lambda: len(remote._sessions)) == 0, 10)


def test_data_is_sent_once_to_each_worker(monkeypatch, warm_pool):
    calls, call = Counter(), processes.LocalWorker.call

    def counting(worker, function, *args, **options):
        size = sum(len(each) for each in args if isinstance(each, bytes))
        calls[function.__name__, size > X.nbytes] += 1
        return call(worker, function, *args, **options)

    monkeypatch.setattr(processes.LocalWorker, "call", counting)
    AdaptiveGreedySearch(Moody(seconds=0.003), CUTS, n_jobs=2).fit(X, y)
    assert calls["open_session", True] == 2
    assert calls["score", False] > 10
    assert calls["score", True] == 0


def test_a_tiny_job_asks_no_worker(monkeypatch):
    asked = []
    monkeypatch.setattr(processes, "_pool", {})
    monkeypatch.setattr("flowopt.engine.parallel.costs.CostModel.missed_by_process", 0.0)
    monkeypatch.setattr(processes.LocalWorker, "call", lambda *args, **_: asked.append(args))
    model = make_pipeline(FunctionTransformer(lambda X: np.abs(X)), LogisticRegression())
    GridSearchCV(model, {"logisticregression__C": [1, 2]}, cv=2, n_jobs=2).fit(X, y)
    assert not asked


def test_one_slow_first_fit_starts_no_process(monkeypatch):
    monkeypatch.setattr(processes, "_pool", {})
    monkeypatch.setattr(CostModel, "missed_by_process", 0.0)
    costs = CostModel(LocalBackend(2))
    assert not costs.workers_pay(seconds_per_fit=0.03, n_fits=100)
    for _ in range(3):
        costs.record_local_fit(0.03, seconds_waiting=3)
    assert costs.workers_pay(seconds_per_fit=0.03, n_fits=97)


def test_a_long_job_begins_here_and_moves_to_the_workers(warm_pool, fits):
    search = GridSearchCV(StandardScaler(), {"with_std": [True, False]}, cv=20, n_jobs=2)
    search.set_params(scoring=lambda *_: time.sleep(0.02) or 1).fit(X, y)
    assert 0 < fits() < 20


def test_settings_reach_the_workers(tmp_path):
    log = tmp_path / "log"
    search = GridSearchCV(Moody(log=str(log)), {"cut": ["count threads"]}, n_jobs=2, refit=False)
    with config_context(working_memory=123):
        search.fit(X, y)
    for entry in logged(log):
        assert entry["pid"] != os.getpid()
        assert entry["nested"]
        assert entry["working_memory"] == 123
        assert entry["threads"] <= max(1, joblib.cpu_count() // 2)


def test_warnings_come_back_and_filters_apply():
    search = GridSearchCV(Moody(), {"cut": ["warn"]}, n_jobs=2, refit=False, error_score="raise")
    with pytest.warns(UserWarning, match="mind the gap"):
        search.fit(X, y)
    with warnings.catch_warnings():
        warnings.filterwarnings("error", "mind")
        with pytest.raises(UserWarning, match="In a worker"):
            search.fit(X, y)


def test_the_original_exception_is_raised():
    with pytest.raises(Refusal, match="not today"):
        GridSearchCV(Moody(), {"cut": [0, "raise"]}, n_jobs=2, error_score="raise").fit(X, y)


def test_workers_get_the_present_command_line(monkeypatch):
    monkeypatch.setattr(sys, "argv", ["script", "7"])
    search = GridSearchCV(Moody(), {"cut": [0]}, n_jobs=2, scoring=lambda *_: int(sys.argv[1]))
    assert search.fit(X, y).best_score_ == 7


def test_a_worker_hears_of_the_whole_round(warm_pool):
    search = GridSearchCV(Moody(), CUTS, cv=2, n_jobs=2, refit=False)
    search.set_params(scoring=lambda *_: len([*remote._sessions.values()][-1].steps))
    assert (fold_scores(search.fit(X, y)) == 9).all()


def test_lambdas_and_local_classes_travel():
    class Local(Moody):
        pass

    search = GridSearchCV(Local(), CUTS, n_jobs=2, scoring=lambda *_: os.getpid()).fit(X, y)
    assert os.getpid() not in fold_scores(search)


def test_what_cannot_be_pickled_runs_here():
    lock = threading.Lock()
    search = GridSearchCV(Moody(), CUTS, n_jobs=2, scoring=lambda *_: lock.locked() + os.getpid())
    with pytest.warns(UserWarning, match="cannot be sent to worker"):
        assert (fold_scores(search.fit(X, y)) == os.getpid()).all()


def test_n_jobs_follows_joblib():
    search = GridSearchCV(Moody(), CUTS, scoring=lambda *_: os.getpid())
    assert (fold_scores(search.fit(X, y)) == os.getpid()).all()
    with joblib.parallel_config(n_jobs=2):
        assert os.getpid() not in fold_scores(search.fit(X, y))


def test_nested_searches_start_no_workers_of_their_own(tmp_path):
    inner = GridSearchCV(Moody(log=str(tmp_path / "log")), {"cut": [0, 1]}, cv=2, n_jobs=2)
    GridSearchCV(inner, {"cv": [2, 3]}, cv=2, n_jobs=2, refit=False).fit(X, y)
    cross_val_score(inner, X, y, cv=2, n_jobs=2)
    assert {entry["parent"] for entry in logged(tmp_path / "log")} == {os.getpid()}


USERS_MODULE = """
import threading
from troublemakers import Moody

LOCK, UNSET, SHIFT, TABLE = threading.Lock(), object(), 0, {"key": 0}

def helper():
    return 0

def score(model, *_, given=UNSET):
    with LOCK:
        return (given is UNSET) * (%d + SHIFT + TABLE["key"] + helper() + model.bonus)

def indirect_score(*_):
    import users as late
    return globals()["SHI" + "FT"] + late.TABLE["key"]

class Model(Moody):
    bonus = 0
"""


@pytest.fixture
def users_module(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "users.py").write_text(USERS_MODULE % 1)
    os.utime(tmp_path / "users.py", (1, 1))  # older than the workers, which can then stay
    yield importlib.import_module("users")
    del sys.modules["users"]


def score_on_workers(module, name="score"):
    scorer = getattr(module, name)
    search = GridSearchCV(module.Model(), {"cut": [0]}, cv=2, fit_timeout=60, scoring=scorer)
    return search.fit(X, y).best_score_


def test_workers_see_a_users_module_as_this_process_does(users_module, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(users_module, "SHIFT", 10)
        patch.setitem(users_module.TABLE, "key", 100)
        patch.setattr(users_module, "helper", lambda: 1000)
        patch.setattr(users_module.Model, "bonus", 10000)
        assert score_on_workers(users_module) == 11111
        assert score_on_workers(users_module, "indirect_score") == 110
    assert score_on_workers(users_module) == 1

    Path(users_module.__file__).write_text(USERS_MODULE % 22)
    with pytest.raises(SpecError, match=r"users\.py was edited after this process imported it"):
        score_on_workers(users_module)
    assert score_on_workers(importlib.reload(users_module)) == 22


def test_numpys_error_handling_reaches_the_workers():
    search = GridSearchCV(Moody(), {"cut": [0]}, cv=2, n_jobs=2, error_score="raise")
    with np.errstate(divide="raise"), pytest.raises(FloatingPointError):
        search.set_params(scoring=lambda *_: np.float64(1) / 0).fit(X, y)


NESTED = """
- node: CV_Splitter
  parameters: {splits: 5}
- node: Grid_Search
  parameters:
    optimization: {ranges: {~~C~~: [0.01, 0.1, 1, 10]}}
    nodes:
      - node: LogisticRegression
        parameters: {C: ~~C~~}
- node: Classification_Performance_Sink
  parameters: {measure_times: False}
"""


def test_whole_splits_go_to_workers_and_share_the_journal(tmp_path, monkeypatch, fits):
    serial, journal = NodeChain.from_yaml(NESTED).evaluate(X, y), tmp_path / "journal"
    sent, score, run = [], Connection.score, Runner.run
    monkeypatch.setattr(Connection, "score", lambda *args: sent.append(args[1]) or score(*args))
    # The first split takes as long as a worker needs to start.
    monkeypatch.setattr(Runner, "run", lambda *args: wait_until(lambda: sent) or run(*args))
    assert NodeChain.from_yaml(NESTED, n_jobs=2, journal=journal).evaluate(X, y).equals(serial)
    assert sent[0].chains[0][-1].node.runs_searches()

    fits()
    assert NodeChain.from_yaml(NESTED, journal=journal).evaluate(X, y).equals(serial)
    assert fits() == 5  # the splits themselves, and nothing inside them


def tasks(n_folds, n_chains):
    chains = [(Step(key, None, False),) for key in range(1, n_chains + 1)]
    return [Task(fold, chains) for fold in range(n_folds)]


def simulate(queue, round_, first_cost=1, workers="ab"):
    """The folds that each worker does in a round, and when it ends."""
    queue.add(round_)
    clocks, folds = dict.fromkeys(workers, 0), {worker: [] for worker in workers}
    while queue.size:
        for worker in sorted(workers, key=clocks.get):
            if batch := queue.take(worker, 1):
                cost = 1 if batch.fold in folds[worker] else first_cost
                queue.record_time(worker, cost)
                clocks[worker] += cost
                folds[worker].append(batch.fold)
                break
    return folds, max(clocks.values())


def test_five_folds_keep_two_workers_busy_to_the_end():
    folds, end = simulate(TaskQueue(), tasks(5, 20))
    assert end == 50
    assert set(folds["a"]) & set(folds["b"]) == {4}


def test_a_fold_returns_to_the_worker_that_has_its_shared_work():
    queue = TaskQueue()
    first, _ = simulate(queue, tasks(4, 3))
    second, _ = simulate(queue, tasks(4, 3)[::-1])
    assert {w: set(folds) for w, folds in second.items()} == {w: set(f) for w, f in first.items()}


def test_costly_shared_work_is_not_repeated_for_a_short_tail():
    folds, _ = simulate(TaskQueue(), tasks(5, 10), first_cost=100)
    assert not set(folds["a"]) & set(folds["b"])
