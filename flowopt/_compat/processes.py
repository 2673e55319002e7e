"""The private names of loky, multiprocessing and threading that the pool of workers needs.

A new worker imports this module before it can answer, so it must stay quick to import.
"""

import math
import multiprocessing
import multiprocessing.util
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from joblib.externals.loky import process_executor

_changing_daemon_flag = threading.Lock()


@contextmanager
def allowing_children() -> Iterator[None]:
    """Let a daemonic process, such as a Dask worker, start processes within this block.

    multiprocessing forbids that because the children might outlive it. Ours end with their parent.
    """
    settings = multiprocessing.current_process()._config  # type: ignore[attr-defined]
    with _changing_daemon_flag:
        was_daemon, settings["daemon"] = settings.get("daemon", False), False
        try:
            yield
        finally:
            settings["daemon"] = was_daemon


def before_exit(function: Callable[[], None]) -> None:
    """Call a function when this process ends, before anything waits for its children.

    ``atexit`` would be too late. A main process first runs the hooks of ``threading``, latest
    first, and loky's hook waits for running calls: so call this after loky has started a process.
    A child of multiprocessing first runs its finalizers, and then waits for its own children.
    """
    threading._register_atexit(function)  # type: ignore[attr-defined]
    multiprocessing.util.Finalize(None, function, exitpriority=100)


def allow_memory_growth() -> None:
    """Keep loky from restarting this worker when its cache grows, which it takes for a leak."""
    process_executor._MAX_MEMORY_LEAK_SIZE = math.inf
