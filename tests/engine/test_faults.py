"""These tests kill processes: only those that they start."""

import os
import signal
import sqlite3
import sys
import time
from contextlib import closing

import numpy as np
import psutil
import pytest
from commandline import flowopt
from numpy.testing import assert_array_equal
from troublemakers import Moody, X, errors, fold_scores, has_ended, logged, start, wait_until, y

from flowopt import GridSearchCV, NodeChain, SearchError

pytestmark = pytest.mark.filterwarnings("ignore:.*(candidates failed|non-finite)")

INNOCENT = [-0.5, -0.2, 0.0, 0.2, 0.5]
SPEC = """
- node: CV_Splitter
  parameters: {splits: 2}
- node: Grid_Search
  parameters:
    optimization: {ranges: {~~CUT~~: %s}}
    validation_set: {splits: 2}
    nodes:
      - node: troublemakers.Moody
        parameters: {cut: ~~CUT~~, log: %s, seconds: %s}
- node: Classification_Performance_Sink
  parameters: {measure_times: False}
"""
ENDLESS_LIBSVM = """
- node: CV_Splitter
- node: troublemakers.Beacon
  parameters: {log: %s}
- node: SVC
  parameters: {kernel: poly, degree: 7, C: 1e30, tol: 1e-30, coef0: 100}
"""


def search(cuts, moody=None, X=X, **options):
    return GridSearchCV(moody or Moody(), {"cut": cuts}, cv=2, **options).fit(X, y)


@pytest.fixture
def table(tmp_path):
    path = tmp_path / "table.csv"
    header = ",".join([*"abcdef", "label"])
    np.savetxt(path, np.c_[X, y], ["%.17g"] * 6 + ["%d"], ",", header=header, comments="")
    return path


@pytest.fixture
def command(tmp_path, table):
    """Starts ``flowopt`` on a spec. Whatever is left of it is killed afterwards."""
    started = []

    def start_command(name, spec, *more):
        (tmp_path / "spec.yaml").write_text(spec)
        started.append(
            start("-m", "flowopt", name, tmp_path / "spec.yaml", "--input", table, *more)
        )
        return started[-1]

    yield start_command
    for process in started:
        process.kill()
        process.communicate()


def test_a_crash_fails_its_candidate_and_no_neighbour(data):
    found = search([*INNOCENT[:3], "segfault", *INNOCENT[3:]], X=data, n_jobs=2)
    assert list(errors(found)) == ["segfault"]
    assert "killed its worker" in errors(found)["segfault"]
    assert_array_equal(np.delete(fold_scores(found), 3, 0), fold_scores(search(INNOCENT)))


def test_a_worker_that_is_killed_once_costs_no_candidate(tmp_path, data):
    found = search(["killed once", *INNOCENT], Moody(log=str(tmp_path / "log")), data, n_jobs=2)
    assert (tmp_path / "log.once").exists()
    assert not errors(found)


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_a_candidate_that_calls_sys_exit_fails(data, n_jobs):
    found = search([0.1, "sys.exit"], X=data, n_jobs=n_jobs)
    assert errors(found) == {"sys.exit": "the fit called sys.exit(1)"}
    with pytest.raises(SearchError, match=r"called sys\.exit"):
        search([0.1, "sys.exit"], X=data, n_jobs=n_jobs, error_score="raise")


def test_a_signal_handler_can_still_exit_during_a_fit():
    earlier = signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))
    try:
        with pytest.raises(SystemExit, match="143"):
            search(INNOCENT, scoring=lambda *_: signal.raise_signal(signal.SIGTERM))
    finally:
        signal.signal(signal.SIGTERM, earlier)


def test_a_timeout_works_with_one_job_and_is_remembered_under_its_limit(tmp_path, data):
    log = tmp_path / "log"
    options = {"cv": [(np.arange(80), np.arange(80, 120))], "journal": tmp_path / "journal"}
    slow = GridSearchCV(Moody(log=str(log)), {"seconds": [0, 0.8]}, refit=False, **options)
    for n_fits in (2, 3):  # the second search only checks the quick candidate
        trials = slow.set_params(fit_timeout=0.4).fit(data, y).record_.trials
        assert trials[0].error is None
        assert trials[1].error == "the fit took longer than fit_timeout, 0.4 seconds"
        assert len(logged(log)) == n_fits
    assert np.isfinite(fold_scores(slow.set_params(fit_timeout=None).fit(data, y))).all()
    assert len(logged(log)) == 5


@pytest.mark.parametrize("limit", [1e12, np.inf])
def test_an_endless_time_limit_is_none(limit):
    assert not errors(search(INNOCENT, fit_timeout=limit))


def test_max_time_ends_a_search_on_workers():
    search(INNOCENT, n_jobs=2)
    cuts = np.linspace(-1, 1, 400).tolist()
    found = search(cuts, Moody(seconds=0.02), n_jobs=2, max_time=0.5)
    assert 0 < len(found.record_.trials) < 200
    assert np.isfinite(found.best_score_)


def test_a_crash_inside_a_nested_search_spares_the_evaluation(tmp_path, data):
    def evaluated(cuts, **options):
        spec = SPEC % (cuts, tmp_path / "log", 0.02)
        return NodeChain.from_yaml(spec, **options).evaluate(data, y)

    survived = evaluated([0.1, 0.5, "killed once"], n_jobs=2)
    assert (tmp_path / "log.once").exists()
    assert survived.equals(evaluated([0.1, 0.5, "killed once"]))


def test_kill_9_leaves_no_process_and_the_run_resumes(tmp_path, table, command):
    log, spec, output = tmp_path / "log", tmp_path / "spec.yaml", tmp_path / "out"
    process = command("run", SPEC % (INNOCENT, log, 0.05), "--output", output, "--jobs", 2)
    wait_until(lambda: len(logged(log)) >= 8)
    family = psutil.Process(process.pid).children(recursive=True)
    process.send_signal(signal.SIGSTOP)
    second = flowopt("run", spec, "--input", table, "--output", output)
    assert (second.status, "Another run is writing" in second.err) == (2, True)
    process.kill()
    assert family
    wait_until(lambda: all(map(has_ended, family)), 5)
    with closing(sqlite3.connect(output / "journal.sqlite")) as db:
        [[n_kept]] = db.execute("SELECT count(*) FROM fits WHERE starts = 0")
    assert n_kept >= len(logged(log)) - 6  # but for refits, and those that were running

    assert flowopt("run", spec, "--input", table, "--output", output).status == 0
    # Fits and refits, those that were running, and a check for each candidate of each search.
    assert len(logged(log)) <= 22 + 6 + min(n_kept, 10)
    assert flowopt("run", spec, "--input", table, "--output", tmp_path / "whole").status == 0
    assert (output / "results.csv").read_text() == (tmp_path / "whole/results.csv").read_text()


def test_a_fit_that_takes_down_the_process_does_so_only_once(tmp_path, table, command):
    def searched():
        return [entry["cut"] for entry in logged(log) if entry["nested"]]

    log, model = tmp_path / "log", tmp_path / "model.flowopt"
    assert command("fit", SPEC % ([0.1, 0.5, "exit"], log, 0), "--model", model).wait() == 1
    assert searched() == [0.1, 0.5, "exit"]
    resumed = flowopt("fit", tmp_path / "spec.yaml", "--input", table, "--model", model)
    assert resumed.status == 0
    assert searched().count(0.5) == 3  # on each of the two folds, and once as a check
    assert [path.name for path in tmp_path.glob("model*")] == ["model.flowopt"]


@pytest.mark.parametrize("jobs", [1, 2])
def test_ctrl_c_stops_libsvm_within_two_seconds(tmp_path, command, jobs):
    log = tmp_path / "log"
    process = command("run", ENDLESS_LIBSVM % log, "--output", tmp_path / "out", "--jobs", jobs)
    wait_until(lambda: len(logged(log)) >= jobs)
    time.sleep(0.5)
    assert len(logged(log)) == jobs  # no fit has ended
    family = psutil.Process(process.pid).children(recursive=True)
    pressed = time.monotonic()
    os.killpg(process.pid, signal.SIGINT)
    assert process.wait(10) == 130
    assert time.monotonic() - pressed < 2
    wait_until(lambda: all(map(has_ended, family)), 5)
    assert process.communicate()[1] == "Stopped. Run the same command again to carry on.\n"
