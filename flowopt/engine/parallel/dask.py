"""The workers of a Dask cluster."""

import logging
import math
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError
from contextlib import suppress
from time import monotonic
from typing import Any

import distributed

from ...errors import InputError
from .pool import WorkerDied, local_worker

CONNECT_SECONDS = 10
#: Seconds that a search waits for a cluster that has no workers.
PATIENCE = 900
_POLL_SECONDS = 0.25
#: Larger messages go straight to the worker, so that the scheduler does not keep them.
_INLINE_BYTES = 2**16

_clients: dict[str, distributed.Client] = {}


class ClusterError(InputError):
    """The cluster cannot be used."""


class DaskCrew:
    def __init__(self, client: distributed.Client, has_timeout: bool) -> None:
        self.client, self._has_timeout = client, has_timeout
        self._workers: dict[str, list[DaskWorker]] = {}
        self._asked_at = -math.inf
        self._staffed_at = monotonic()
        self._has_told = False

    def workers(self) -> Sequence["DaskWorker"]:
        """One for each thread of each of the cluster's workers, which come and go."""
        if monotonic() - self._asked_at > _POLL_SECONDS:
            self._asked_at = monotonic()
            self._workers = {
                address: self._workers.get(address) or self._slots(address, threads)
                for address, threads in self._threads_by_address().items()
            }
            self._check_staffing()
        return [worker for slots in self._workers.values() for worker in slots]

    def surroundings(self) -> None:
        """Other machines keep their own."""

    def _slots(self, address: str, threads: int) -> list["DaskWorker"]:
        relays = threads > 1 or self._has_timeout or address.startswith("inproc")
        return [DaskWorker(self, address, slot, relays) for slot in range(threads)]

    def _threads_by_address(self) -> dict[str, int]:
        try:
            return self.client.nthreads()
        except (OSError, AttributeError, RuntimeError, CancelledError) as error:
            raise ClusterError(f"The connection to the Dask scheduler is lost: {error}") from None

    def _check_staffing(self) -> None:
        if self._workers:
            self._staffed_at = monotonic()
        waited = monotonic() - self._staffed_at
        if waited > PATIENCE:
            raise ClusterError(f"The Dask cluster has had no workers for {PATIENCE} seconds.")
        if waited > CONNECT_SECONDS and not self._has_told:
            self._has_told = True
            logging.getLogger("flowopt").warning("Waiting for the Dask cluster to have workers.")


class DaskWorker:
    """One thread of a Dask worker.

    Fits in threads are not repeatable and cannot be stopped. So where a worker has several
    threads, or a fit has a time limit, the thread hands its calls to a process of its own.
    """

    threads = 1
    is_warm = True

    def __init__(self, crew: DaskCrew, address: str, slot: int, relays: bool) -> None:
        self._crew, self._address, self._slot = crew, address, slot
        self.relays = relays
        self._future: Any = None

    def call(self, function: Callable[..., Any], *args: Any, timeout: float | None = None) -> Any:
        client, here = self._crew.client, [self._address]
        if self.relays:
            function, args = _relay, (self._slot, timeout, function, *args)
        try:
            sent = [self._scattered(argument) for argument in args]
            future = self._future = client.submit(function, *sent, workers=here, pure=False)
            # A task that is tied to a dead worker would wait for ever.
            while self in self._crew.workers():
                with suppress(TimeoutError):
                    future.exception(_POLL_SECONDS)
                    return future.result(CONNECT_SECONDS)
        except (distributed.KilledWorker, CancelledError, OSError, SystemExit):
            pass
        finally:
            self._future = None
        raise WorkerDied

    def kill(self) -> None:
        if (future := self._future) is not None:
            future.cancel()

    def _scattered(self, value: Any) -> Any:
        if not isinstance(value, bytes) or len(value) < _INLINE_BYTES:
            return value
        return self._crew.client.scatter(value, [self._address], hash=False, timeout=1)


def _relay(slot: int, timeout: float | None, function: Callable[..., Any], *args: Any) -> Any:
    return local_worker(slot, 1).call(function, *args, timeout=timeout)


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
