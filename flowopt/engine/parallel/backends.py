"""Which workers a search gets."""

import multiprocessing
import os
import sys
from collections.abc import Callable, Sequence
from typing import Any, Protocol

from joblib import cpu_count, effective_n_jobs
from joblib.parallel import get_active_backend

from ...context import Context
from ...errors import SpecError
from .pool import CAN_PASS_FILES, local_worker
from .protocol import ProcessState


class Worker(Protocol):
    """One process, here or on a cluster."""

    #: Native threads that a fit may use.
    threads: int

    @property
    def is_running(self) -> bool:
        """Whether a call would be answered without a process having to start first."""

    def call(
        self,
        function: Callable[..., Any],
        *args: Any,
        timeout: float | None = None,
        file: int | None = None,
    ) -> Any:
        """The function's result in the worker. ``file`` is a descriptor to pass along.

        Raises ``WorkerDied`` or ``TimedOut``, or ``SessionLost`` if the call did not start.
        """

    def kill(self) -> None:
        """Give up the running call."""


class Backend(Protocol):
    """Where the workers of a search come from."""

    #: Whether they can map the caller's memory.
    shares_memory: bool

    def workers(self) -> Sequence[Worker]:
        """Those that there are now."""

    def process_state(self) -> ProcessState | None:
        """What they should take over from this process."""


class LocalBackend:
    """``size`` workers of the pool, from ``first`` on, with an equal share of the cores each."""

    shares_memory = CAN_PASS_FILES

    def __init__(self, size: int, *, first: int = 0, has_all_cores: bool = True) -> None:
        threads = max(1, cpu_count() // size) if has_all_cores else 1
        if (given := os.environ.get("OMP_NUM_THREADS", "")).isdigit():
            threads = min(threads, max(1, int(given)))
        self._workers = [local_worker(first + number, threads) for number in range(size)]

    def workers(self) -> Sequence[Worker]:
        return self._workers

    def process_state(self) -> ProcessState:
        return ProcessState.current()


def worker_count(n_jobs: int | None, context: Context) -> int:
    """``n_jobs`` as joblib reads it, but 1 where an enclosing loop keeps the cores busy."""
    if context.nested:
        return 1
    if context.cores is not None:
        return 1 if n_jobs == 1 else context.cores
    if get_active_backend()[0].nesting_level or multiprocessing.current_process().daemon:
        return 1
    return max(1, effective_n_jobs(n_jobs))


def cluster_backend(
    use_cluster: bool, n_jobs: int | None, context: Context, *, has_timeout: bool
) -> Backend | None:
    """The workers of the Dask cluster that this search should use, if there is one."""
    backend = get_active_backend()[0]
    if context.nested or context.cores is not None or backend.nesting_level:
        return None
    client = getattr(backend, "client", None) if use_cluster or n_jobs != 1 else None
    if use_cluster and context.scheduler is not None:
        client = _cluster().connect(context.scheduler)
    elif use_cluster and client is None and "distributed" in sys.modules:
        client = _cluster().active_client()
    return None if client is None else _cluster().DaskBackend(client, has_timeout)


def _cluster() -> Any:
    try:
        from . import dask as cluster
    except ImportError as error:
        raise SpecError(
            f"A cluster needs Dask ({error}). Install it with: pip install distributed. "
            'In flowopt\'s checkout, pip install ".[dask]" does the same.'
        ) from None
    return cluster
