"""The workers of a Dask cluster."""

import logging
import math
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError
from contextlib import suppress
from threading import Event, Lock, Thread
from time import monotonic
from typing import Any
from uuid import uuid4

import distributed

from ...errors import InputError
from .interrupts import call_in_child, call_in_thread, interrupt
from .pool import WorkerDied
from .protocol import SessionLost

CONNECT_SECONDS = 10
#: Seconds that a search waits for a cluster that has no workers.
PATIENCE = 900
_POLL_SECONDS = 0.25
#: Seconds that the scheduler is given to notice the death of a worker.
_NOTICE_SECONDS = 2
#: Larger messages are scattered to the worker, so that the scheduler does not keep them.
_INLINE_BYTES = 2**16

_clients: dict[str, distributed.Client] = {}


class ClusterError(InputError):
    """The cluster cannot be used."""


class DaskBackend:
    """Follows the cluster's workers, which come and go during a search."""

    shares_memory = False

    def __init__(self, client: distributed.Client, has_timeout: bool) -> None:
        self.client, self._has_timeout = client, has_timeout
        self._lock = Lock()
        self._by_address: dict[str, list[DaskWorker]] = {}
        self._asked_at = -math.inf
        self._had_workers_at = monotonic()
        self._has_warned = False

    def workers(self) -> Sequence["DaskWorker"]:
        """One for each thread of each of the cluster's workers."""
        with self._lock:
            if monotonic() - self._asked_at > _POLL_SECONDS:
                self._by_address = {
                    address: self._by_address.get(address) or self._workers_at(address, threads)
                    for address, threads in self._threads_by_address().items()
                }
                self._asked_at = monotonic()
                self._check_for_workers()
            return [worker for workers in self._by_address.values() for worker in workers]

    def process_state(self) -> None:
        """Other machines keep their own."""

    def _workers_at(self, address: str, threads: int) -> list["DaskWorker"]:
        uses_child = threads > 1 or self._has_timeout or address.startswith("inproc")
        return [DaskWorker(self, address, n if uses_child else None) for n in range(threads)]

    def _threads_by_address(self) -> dict[str, int]:
        try:
            return self.client.nthreads()
        except (OSError, AttributeError, RuntimeError, CancelledError) as error:
            raise ClusterError(f"The connection to the Dask scheduler is lost: {error}") from None

    def _check_for_workers(self) -> None:
        if self._by_address:
            self._had_workers_at = monotonic()
        waited = monotonic() - self._had_workers_at
        if waited > PATIENCE:
            raise ClusterError(f"The Dask cluster has had no workers for {PATIENCE} seconds.")
        if waited > CONNECT_SECONDS and not self._has_warned:
            self._has_warned = True
            logging.getLogger("flowopt").warning("Waiting for the Dask cluster to have workers.")


class DaskWorker:
    """One thread of a Dask worker.

    Fits in several threads are not repeatable, and compiled code in a thread cannot be stopped. So
    with several threads, or with a time limit, the thread passes its calls on to a child process.
    ``child`` is then the number of that process in the Dask worker's own pool.
    """

    threads = 1

    def __init__(self, backend: DaskBackend, address: str, child: int | None) -> None:
        self._backend, self._address, self._child = backend, address, child
        self._is_cancelled = Event()
        self._call_name = ""

    @property
    def is_running(self) -> bool:
        return self._child is None or not self._is_cancelled.is_set()

    def call(
        self,
        function: Callable[..., Any],
        *args: Any,
        timeout: float | None = None,
        file: int | None = None,
    ) -> Any:
        assert file is None, "a cluster shares no memory with the caller"
        self._call_name = name = uuid4().hex
        if self._child is None:
            function, args = call_in_thread, (name, function, *args)
        else:
            function, args = call_in_child, (name, self._child, timeout, function, *args)
        self._is_cancelled.clear()
        futures: list[distributed.Future] = []
        try:
            if self._has_left():
                raise SessionLost
            sent = [self._scattered(argument, futures) for argument in args]
            client = self._backend.client
            futures.append(client.submit(function, *sent, workers=[self._address], pure=False))
            return self._result(futures[-1])
        finally:
            for future in futures:  # else a traceback could keep their data on the cluster
                future.release()

    def kill(self) -> None:
        # A fit that holds the GIL keeps its worker from answering, so the wait is left to a thread.
        messenger = Thread(target=self._interrupt, args=[self._call_name], daemon=True)
        self._is_cancelled.set()
        messenger.start()
        messenger.join(_POLL_SECONDS)

    def _interrupt(self, call_name: str) -> None:
        with suppress(Exception):  # on a worker or a cluster that is gone, nothing runs
            self._backend.client.run(interrupt, call_name, workers=[self._address])

    def _scattered(self, value: Any, futures: list[distributed.Future]) -> Any:
        """A small argument itself; for a large one a future, which is added to ``futures``."""
        if not isinstance(value, bytes) or len(value) < _INLINE_BYTES:
            return value
        try:
            futures.append(self._backend.client.scatter(value, [self._address], hash=False))
        except (KeyError, OSError, CancelledError):  # the KeyError names the worker that is gone
            self._wait_until_left()
            raise SessionLost from None
        return futures[-1]

    def _result(self, future: distributed.Future) -> Any:
        # A task that is tied to a dead worker would wait for ever, so look for the worker too.
        while not (self._is_cancelled.is_set() or self._has_left()):
            try:
                future.exception(_POLL_SECONDS)
                return future.result(CONNECT_SECONDS)
            except TimeoutError:
                continue
            except (distributed.KilledWorker, CancelledError, OSError, SystemExit):
                self._wait_until_left()
                break
        raise WorkerDied

    def _has_left(self) -> bool:
        return self not in self._backend.workers()

    def _wait_until_left(self) -> None:
        """Until the scheduler knows of a death, each further call would fail in the same way."""
        until = monotonic() + _NOTICE_SECONDS
        while monotonic() < until and not self._has_left():
            if self._is_cancelled.wait(_POLL_SECONDS / 5):
                return


def connect(address: str) -> distributed.Client:
    """A connection to the scheduler, which is kept for later searches."""
    if address not in _clients or _clients[address].status != "running":
        try:
            _clients[address] = distributed.Client(
                address, timeout=CONNECT_SECONDS, set_as_default=False
            )
        except (OSError, ValueError) as error:
            raise ClusterError(f"Cannot reach a Dask scheduler at {address}: {error}") from None
    return _clients[address]


def active_client() -> distributed.Client | None:
    """The user's own client, unless this code runs in one of its workers."""
    with suppress(ValueError):
        distributed.get_worker()
        return None
    with suppress(ValueError):
        return distributed.default_client()
    return None
