"""Worker processes that outlive a search, but never the process that started them.

A new worker imports this module first, so it must stay quick to import.
"""

import math
import multiprocessing
import os
import signal
import socket
import sys
import threading
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Future, wait
from contextlib import suppress
from multiprocessing.connection import Connection
from time import monotonic, sleep
from typing import Any, NamedTuple

from joblib import ParallelBackendBase
from joblib.externals.loky import ProcessPoolExecutor
from joblib.externals.loky.process_executor import ShutdownExecutorError

from ..._compat.processes import allow_memory_growth, allowing_children, before_exit

#: Seconds after which an idle worker leaves.
IDLE_SECONDS = 600
#: Whether this system can pass an open file to another process. Windows cannot.
CAN_PASS_FILES = hasattr(socket, "send_fds")


class WorkerDied(Exception):
    """The worker ended during a call."""


class TimedOut(Exception):
    """A call took too long, and its worker was killed."""


class _Process(NamedTuple):
    executor: ProcessPoolExecutor
    #: Nothing is ever sent through this pipe. The worker ends when it is closed.
    lifeline: Connection
    #: Carries open files to the worker.
    file_channel: Connection


class LocalWorker:
    """One process behind an executor of its own, so that its death touches no other's work."""

    def __init__(self) -> None:
        self._process: _Process | None = None
        self._one_call_at_a_time, self._changing_process = threading.Lock(), threading.Lock()
        self._latest_call: Future[Any] | None = None
        self._answered_at = -math.inf
        #: Native threads that the next process starts with.
        self.threads = 1

    @property
    def is_running(self) -> bool:
        return self._process is not None and monotonic() - self._answered_at < IDLE_SECONDS

    def call(
        self,
        function: Callable[..., Any],
        *args: Any,
        timeout: float | None = None,
        file: int | None = None,
    ) -> Any:
        """If ``file``, a descriptor, is given, the function must take it by ``receive_file``."""
        with self._one_call_at_a_time:
            with self._changing_process:
                process, future = self._submit(function, *args)
                self._latest_call = future
                if file is not None:
                    with _as_socket(process.file_channel) as channel:
                        socket.send_fds(channel, [b"f"], [file])
            if not wait([future], timeout).done:
                self.kill()
                raise TimedOut
            try:
                answer = future.result()
            except (BrokenExecutor, ShutdownExecutorError, SystemExit):
                self.kill()
                raise WorkerDied from None
            finally:
                # A future keeps its exception, whose traceback keeps this call's arguments.
                self._latest_call = None
                del future
            self._answered_at = monotonic()
            return answer

    def kill(self) -> None:
        """End the process, whatever it is doing. The next call starts another."""
        with self._changing_process:
            process, self._process, self._answered_at = self._process, None, -math.inf
            call, patience = self._latest_call, monotonic() + 1
        if process is not None:
            # loky's thread ends in a traceback if it is shut down with a call not yet taken up.
            while call and not (call.running() or call.done()) and monotonic() < patience:
                sleep(0.001)
            process.executor.shutdown(kill_workers=True)

    def _submit(self, function: Callable[..., Any], *args: Any) -> tuple[_Process, Future[Any]]:
        if self._process is not None:
            with suppress(BrokenExecutor):  # it died while idle, through no fault of this call
                return self._process, self._process.executor.submit(function, *args)
        if _is_exiting.is_set():
            raise RuntimeError("this process is exiting")
        their_lifeline, lifeline = multiprocessing.Pipe(duplex=False)
        their_channel, file_channel = multiprocessing.Pipe()
        executor = ProcessPoolExecutor(
            1,
            timeout=IDLE_SECONDS,
            initializer=_become_worker,
            initargs=(their_lifeline, their_channel),
            env=thread_variables(self.threads),
        )
        self._process = _Process(executor, lifeline, file_channel)
        with allowing_children():
            future = executor.submit(function, *args)
        before_exit(kill_workers)
        return self._process, future


_pool: dict[int, LocalWorker] = {}
_is_exiting = threading.Event()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.clear)


def local_worker(number: int, threads: int) -> LocalWorker:
    """A worker of this process's pool. It starts with its first call."""
    worker = _pool.setdefault(number, LocalWorker())
    worker.threads = threads
    return worker


def kill_workers() -> None:
    """End the pool for good."""
    _is_exiting.set()
    for worker in list(_pool.values()):
        worker.kill()


def thread_variables(threads: int) -> dict[str, str]:
    """The environment that limits native libraries which are yet to be loaded."""
    return dict.fromkeys(ParallelBackendBase.MAX_NUM_THREADS_VARS, str(threads))


def _as_socket(connection: Connection) -> socket.socket:
    return socket.socket(fileno=os.dup(connection.fileno()))


# What follows runs in the worker.

_file_channel: Connection


def receive_file() -> int:
    """The descriptor of the file that was sent with the running call. Close it after use."""
    with _as_socket(_file_channel) as channel:
        _, [file], _, _ = socket.recv_fds(channel, 1, 1)
    return file


def _become_worker(lifeline: Connection, file_channel: Connection) -> None:
    global _file_channel
    _file_channel = file_channel
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides what Ctrl-C means
    allow_memory_growth()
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
