"""What runs in a Dask worker so that the caller can stop a call, which Dask itself cannot."""

import ctypes
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from threading import Lock, get_ident
from typing import Any

from .pool import WorkerDied, local_worker


class _Interrupted(BaseException):
    """It is no ``Exception``, so that nothing records it as a failed fit and goes on."""


#: For each running call, by its name, what stops it.
_running: dict[str, Callable[[], object]] = {}
_changing = Lock()


def call_in_thread(name: str, function: Callable[..., Any], *args: Any) -> Any:
    """Call a function in this thread. Compiled code has to return before it can be stopped."""
    thread = ctypes.c_ulong(get_ident())
    raise_in_thread = partial(ctypes.pythonapi.PyThreadState_SetAsyncExc, thread)
    try:
        with _stopped_by(name, partial(raise_in_thread, ctypes.py_object(_Interrupted))):
            return function(*args)
    except _Interrupted:
        raise WorkerDied from None


def call_in_child(
    name: str, child: int, timeout: float | None, function: Callable[..., Any], *args: Any
) -> Any:
    """Call a function in a process of this one's pool, which is killed to stop it."""
    worker = local_worker(child, 1)
    with _stopped_by(name, worker.kill):
        return worker.call(function, *args, timeout=timeout)


def interrupt(name: str) -> None:
    """Stop the call of this name, if it is still running. The Dask worker itself stays."""
    with _changing:
        if (stop := _running.pop(name, None)) is not None:
            stop()


@contextmanager
def _stopped_by(name: str, stop: Callable[[], object]) -> Iterator[None]:
    _running[name] = stop
    try:
        yield
    finally:
        with _changing:  # so that an interrupt cannot hit whatever this thread does next
            _running.pop(name, None)
