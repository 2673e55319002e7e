import os
import threading
import time

import pytest
from joblib.externals.loky.process_executor import _ExecutorManagerThread
from troublemakers import start

from flowopt.engine.parallel.pool import LocalWorker, WorkerDied


@pytest.mark.filterwarnings("error::pytest.PytestUnhandledThreadExceptionWarning")
def test_a_worker_can_be_killed_just_after_it_was_called(monkeypatch):
    is_shutting_down = _ExecutorManagerThread.is_shutting_down

    def dawdling(manager):
        time.sleep(0.2)
        return is_shutting_down(manager)

    monkeypatch.setattr(_ExecutorManagerThread, "is_shutting_down", dawdling)
    worker = LocalWorker()
    worker.call(os.getpid)
    killer = threading.Timer(0.05, worker.kill)
    killer.start()
    with pytest.raises(WorkerDied):
        worker.call(time.sleep, 30)
    killer.join()


CHILD = """
import multiprocessing, os, sys
from flowopt.engine.parallel.pool import local_worker

def use_a_worker():
    assert local_worker(0, 1).call(os.getppid) == os.getpid()

if __name__ == "__main__":
    child = multiprocessing.get_context(sys.argv[1]).Process(target=use_a_worker)
    child.start()
    child.join(60)  # far less than the time for which an idle worker stays
    print(child.exitcode)
    child.kill()
"""


@pytest.mark.parametrize("method", ["fork", "forkserver"])
def test_a_child_process_does_not_wait_for_its_idle_workers(tmp_path, method):
    (script := tmp_path / "script.py").write_text(CHILD)
    assert start(script, method).communicate() == ("0\n", "")
