"""Worker processes that outlive a search, but never the process that started them.

A new worker imports this module first, so it must stay quick to import.
"""

import math
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Future, wait
from contextlib import suppress
from multiprocessing.connection import Connection
from time import monotonic, sleep
from typing import Any

from joblib import ParallelBackendBase
from joblib.externals.loky import ProcessPoolExecutor, process_executor

#: Seconds after which an idle worker leaves.
IDLE_SECONDS = 600


class WorkerDied(Exception):
    """The worker ended during a call."""


class TimedOut(Exception):
    """A call took too long, and its worker was killed."""


class LocalWorker:
    """One process behind an executor of its own, so that its death touches no other's work."""

    def __init__(self) -> None:
        self._executor: ProcessPoolExecutor | None = None
        self._turn, self._handing_over = threading.Lock(), threading.Lock()
        self._latest: Future[Any] | None = None
        self._answered_at = -math.inf
        #: Native threads that the next process starts with.
        self.threads = 1

    @property
    def is_warm(self) -> bool:
        return self._executor is not None and monotonic() - self._answered_at < IDLE_SECONDS

    def call(self, function: Callable[..., Any], *args: Any, timeout: float | None = None) -> Any:
        with self._turn:
            with self._handing_over:
                future = self._latest = self._submit(function, *args)
            if not wait([future], timeout).done:
                self.kill()
                raise TimedOut
            try:
                answer = future.result()
            except (BrokenExecutor, process_executor.ShutdownExecutorError, SystemExit):
                self.kill()
                raise WorkerDied from None
            self._answered_at = monotonic()
            return answer

    def kill(self) -> None:
        """End the process, whatever it is doing. The next call starts another."""
        with self._handing_over:
            executor, self._executor, self._answered_at = self._executor, None, -math.inf
            latest, patience = self._latest, monotonic() + 1
        if executor is not None:
            # loky's thread ends in a traceback if it is shut down with a call not yet taken up.
            while latest and not (latest.running() or latest.done()) and monotonic() < patience:
                sleep(0.001)
            executor.shutdown(kill_workers=True)

    def _submit(self, function: Callable[..., Any], *args: Any) -> Future[Any]:
        if self._executor is not None:
            with suppress(BrokenExecutor):  # it died while idle, through no fault of this call
                return self._executor.submit(function, *args)
        if _exiting.is_set():
            raise RuntimeError("this process is exiting")
        self._lifeline = multiprocessing.Pipe(duplex=False)
        self._executor = ProcessPoolExecutor(
            1,
            timeout=IDLE_SECONDS,
            initializer=_become_worker,
            initargs=self._lifeline[:1],
            env=thread_variables(self.threads),
        )
        # A daemon, such as a Dask worker, may have no children lest they outlive it. Ours do not.
        process = multiprocessing.current_process()
        with _spawning:
            was_daemon, process._config["daemon"] = process.daemon, False  # type: ignore[attr-defined]
            try:
                future = self._executor.submit(function, *args)
            finally:
                process._config["daemon"] = was_daemon  # type: ignore[attr-defined]
        # Registered after loky's hook, this runs before it: that one would wait for running fits.
        threading._register_atexit(kill_workers)  # type: ignore[attr-defined]
        return future


_pool: dict[int, LocalWorker] = {}
_spawning, _exiting = threading.Lock(), threading.Event()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.clear)


def local_worker(number: int, threads: int) -> LocalWorker:
    """A worker of this process's pool. It starts with its first call."""
    worker = _pool.setdefault(number, LocalWorker())
    worker.threads = threads
    return worker


def kill_workers() -> None:
    """End the pool for good."""
    _exiting.set()
    for worker in list(_pool.values()):
        worker.kill()


def thread_variables(threads: int) -> dict[str, str]:
    """The environment that limits native libraries which are yet to be loaded."""
    return dict.fromkeys(ParallelBackendBase.MAX_NUM_THREADS_VARS, str(threads))


def _become_worker(lifeline: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides what Ctrl-C means
    process_executor._MAX_MEMORY_LEAK_SIZE = math.inf  # loky would take the cache for a leak
    threading.Thread(target=_exit_with_parent, args=[lifeline], daemon=True).start()


def _exit_with_parent(lifeline: Connection) -> None:
    """Only the parent holds the pipe's other end, which closes however the parent ends."""
    if sys.platform == "linux":  # SIGIO then ends even a process whose fit never releases the GIL
        import fcntl

        fcntl.fcntl(lifeline, fcntl.F_SETOWN, os.getpid())
        fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC)
    with suppress(EOFError, OSError):
        lifeline.recv_bytes()
    os._exit(1)
