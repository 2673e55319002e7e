"""A real scheduler and real worker processes, on loopback."""

import _thread
import os
import signal
import socket
import sys
from threading import Thread

import joblib
import numpy as np
import pytest
from commandline import flowopt
from numpy.testing import assert_array_equal
from sklearn.linear_model import SGDClassifier
from troublemakers import Moody, X, errors, fold_scores, logged, wait_until, y

import flowopt.engine.parallel as parallel
from flowopt import GridSearchCV, NodeChain
from flowopt.engine.parallel import worker as remote

distributed = pytest.importorskip("distributed")

pytestmark = pytest.mark.filterwarnings("ignore:.*(candidates failed|non-finite)")

CUTS = np.linspace(-1, 1, 12).tolist()
SPEC = """
- node: CV_Splitter
  parameters: {splits: 2}
- node: AGS_Search
  parameters:
    optimization: {ranges: {~~CUT~~: [0.1, 0.5, 1, 2]}}
    parallelization: {processing_modality: backend}
    nodes:
      - node: troublemakers.Moody
        parameters: {cut: ~~CUT~~, log: %s}
- node: Classification_Performance_Sink
  parameters: {measure_times: False}
"""


@pytest.fixture(scope="module")
def cluster():
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": 50}
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, **options) as started:
        yield started


@pytest.fixture
def client(cluster):
    with distributed.Client(cluster) as connected:
        connected.wait_for_workers(2)
        yield connected


def search(cuts, log, X=X, seconds=0.0, **options):
    moody = Moody(log=str(log), seconds=seconds)
    return GridSearchCV(moody, {"cut": cuts}, cv=3, refit=False, **options).fit(X, y)


def pids(log):
    return {entry["pid"] for entry in logged(log)}


def test_estimators_use_joblibs_dask_backend_and_send_the_data_once(client, tmp_path, monkeypatch):
    wide, scattered, scatter = np.tile(X, 100), [], client.scatter
    monkeypatch.setattr(client, "scatter", lambda *a, **k: scattered.append(a) or scatter(*a, **k))
    serial = search(CUTS, tmp_path / "serial", wide)
    assert pids(tmp_path / "serial") == {os.getpid()}
    with joblib.parallel_config(backend="dask"):
        spread = search(CUTS, tmp_path / "log", wide, seconds=0.02)
    assert_array_equal(fold_scores(spread), fold_scores(serial))
    assert pids(tmp_path / "log") <= set(client.run(os.getpid).values())
    assert len(scattered) == len({tuple(address) for _, address in scattered}) > 0
    wait_until(lambda: not any(client.run(lambda: len(remote._sessions)).values()), 10)
    wait_until(lambda: not any(client.has_what().values()), 10)


def test_an_active_client_serves_the_backend_modality(client, tmp_path):
    spec = SPEC % (tmp_path / "log")
    table = NodeChain.from_yaml(spec).evaluate(X, y)
    searching = {entry["pid"] for entry in logged(tmp_path / "log") if entry["nested"]}
    assert searching
    assert searching <= set(client.run(os.getpid).values())
    assert table.equals(NodeChain.from_yaml(spec.replace("backend", "serial")).evaluate(X, y))


def run(folder, *more):
    (folder / "spec.yaml").write_text(SPEC % (folder / "log"))
    return flowopt("run", folder / "spec.yaml", "--input", "sklearn:breast_cancer", *more)


def test_the_command_takes_a_scheduler(cluster, tmp_path):
    assert run(tmp_path, "--output", tmp_path, "--scheduler", cluster.scheduler_address).status == 0
    connection = parallel.dask._clients.pop(cluster.scheduler_address)
    with connection:
        assert pids(tmp_path / "log") - {os.getpid()} <= set(connection.run(os.getpid).values())
    assert all(entry["pid"] != os.getpid() for entry in logged(tmp_path / "log") if entry["nested"])


def test_a_fit_on_the_cluster_is_held_to_its_time_limit(client, data):
    before, folds = client.run(os.getpid), [(np.arange(80), np.arange(80, 120))]
    with joblib.parallel_config(backend="dask"):
        found = GridSearchCV(Moody(), {"cut": [0, "hang"]}, cv=folds, fit_timeout=0.5).fit(data, y)
    assert errors(found) == {"hang": "the fit took longer than fit_timeout, 0.5 seconds"}
    assert client.run(os.getpid) == before


@pytest.fixture
def ctrl_c_interrupts():
    """A test run that a shell has started in the background ignores Ctrl-C."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


@pytest.mark.usefixtures("ctrl_c_interrupts")
@pytest.mark.parametrize(("cut", "timeout"), [("dawdle", None), ("hang", 500)])
def test_ctrl_c_stops_a_fit_on_the_cluster_and_leaves_its_workers(client, tmp_path, cut, timeout):
    def press_ctrl_c():
        wait_until(lambda: logged(tmp_path / "log"), 60)
        _thread.interrupt_main()

    def n_running(dask_worker):
        return dask_worker.state.executing_count

    before, fold = client.run(os.getpid), (np.arange(80), np.arange(80, 120))
    Thread(target=press_ctrl_c, daemon=True).start()
    with joblib.parallel_config(backend="dask"), pytest.raises(KeyboardInterrupt):
        model = Moody(log=str(tmp_path / "log"))
        GridSearchCV(model, {"cut": [cut]}, cv=[fold], fit_timeout=timeout).fit(X, y)
    wait_until(lambda: not any(client.run(n_running).values()))
    assert client.run(os.getpid) == before


def test_numpys_seed_gives_the_same_scores_on_the_cluster(client):
    def scores():
        np.random.seed(0)
        return fold_scores(GridSearchCV(SGDClassifier(), {"alpha": [0.1, 0.01]}).fit(X, y))

    with joblib.parallel_config(backend="dask"):
        spread = scores()
    assert_array_equal(spread, scores())


def test_a_worker_killed_in_mid_search_changes_no_result(client, tmp_path, data):
    before = set(client.run(os.getpid).values())
    with joblib.parallel_config(backend="dask"):
        found = search([*CUTS, "killed once"], tmp_path / "log", data, seconds=0.01)
    assert before - set(client.run(os.getpid).values())
    assert_array_equal(fold_scores(found), fold_scores(search([*CUTS, 0.0], tmp_path / "serial")))


def test_a_worker_that_dies_while_it_is_sent_the_data_changes_no_result(
    client, tmp_path, monkeypatch
):
    victims, scatter = client.run(os.getpid), client.scatter

    def killing(value, workers, **options):
        if len(victims) == 2:
            os.kill(victims.pop(workers[0]), signal.SIGKILL)
        return scatter(value, workers, **options)

    monkeypatch.setattr(client, "scatter", killing)
    with joblib.parallel_config(backend="dask"):
        found = search(CUTS, tmp_path / "log", np.tile(X, 200), seconds=0.01)
    assert len(victims) == 1
    assert_array_equal(fold_scores(found), fold_scores(search(CUTS, tmp_path / "serial")))


def test_a_scheduler_that_does_not_answer_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr("flowopt.engine.parallel.dask.CONNECT_SECONDS", 0.3)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{deaf.getsockname()[1]}"
        status, _, message = run(tmp_path, "--output", tmp_path, "--scheduler", address)
    assert status == 2
    assert f"Cannot reach a Dask scheduler at {address}" in message


def test_without_dask_the_message_names_the_install_command(cluster, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    monkeypatch.delitem(sys.modules, "flowopt.engine.parallel.dask", raising=False)
    monkeypatch.delattr(parallel, "dask", raising=False)
    finished = run(tmp_path, "--output", tmp_path, "--scheduler", cluster.scheduler_address)
    assert finished.status == 2
    assert "pip install distributed" in finished.err
