import os
import threading
import time

import pytest
from joblib.externals.loky.process_executor import _ExecutorManagerThread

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
