"""What runs inside a worker. Each public function answers one message of the protocol."""

import ctypes
import gc
import os
import sys
import time
import traceback
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache, lru_cache
from importlib import invalidate_caches
from typing import Any

import numpy as np
from joblib import parallel_config
from sklearn import config_context
from threadpoolctl import threadpool_limits

from ...context import use_context
from ..isolation import IsolatedRunner
from ..journal.fingerprint import Fingerprinter, Variable
from ..plan import Chain, Step
from .pickling import Layout, dumps, loads, mapped_buffers
from .pool import receive_file, thread_variables
from .protocol import REPLY_SECONDS, ChainKeys, ProcessState, Reply, SessionLost, Setup, StaleModule
from .user_modules import assigned, has_stale_module


@dataclass
class _Session:
    """What a worker keeps for one search."""

    setup: Setup
    runner: IsolatedRunner
    threads: int
    steps: dict[int, Step] = field(default_factory=dict)
    variables: dict[Variable, Any] = field(default_factory=dict)

    def chain(self, keys: ChainKeys) -> Chain:
        return tuple(self.steps[key] for key in keys)

    @contextmanager
    def callers_settings(self) -> Iterator[list[warnings.WarningMessage]]:
        """Within this block, code runs as it would in the caller. Its warnings are collected."""
        with (
            use_context(**self.setup.context._asdict()),
            config_context(**self.setup.sklearn_config),
            np.errstate(**self.setup.numpy_errors),
            assigned(self.variables),
            parallel_config("sequential" if self.threads == 1 else "threading"),
            self.runner.seeded(),
            warnings.catch_warnings(record=True) as caught,
        ):
            warnings.filters = self.setup.warning_filters
            yield caught


_sessions: dict[str, _Session] = {}


def prepare(threads: int, state: ProcessState | None) -> None:
    """Limit the native threads, and take on the caller's state if it is on this machine."""
    if state is not None:
        _freeze_libraries()
        if has_stale_module():
            raise StaleModule
        os.chdir(state.folder)
        sys.path[:], sys.argv[:] = state.import_path, state.arguments
        invalidate_caches()
        for name in os.environ.keys() - state.environment.keys():
            del os.environ[name]
        os.environ.update(state.environment)
    os.environ.update(thread_variables(threads))
    _limit_threads(threads)


def open_session(name: str, pickled_setup: bytes, layout: Layout, threads: int) -> None:
    """Keep a search's setup. With a ``layout``, its large arrays are in shared memory."""
    setup = loads(pickled_setup, mapped_buffers(receive_file(), layout) if layout else ())
    fingerprints = Fingerprinter() if setup.is_journalled else None
    runner = IsolatedRunner(setup.problem, setup.cache_mb, setup.seed, fingerprints)
    _sessions[name] = _Session(setup, runner, threads)


def begin_round(name: str, pickled_update: bytes) -> None:
    session, update = _session(name), loads(pickled_update)
    session.steps.update(update.steps)
    session.variables.update(update.variables)
    session.runner.begin_round([session.chain(keys) for keys in update.chains])


def score(name: str, pickled_update: bytes | None, fold: int, batch: Sequence[ChainKeys]) -> bytes:
    """The pickled :class:`Reply` for as many of the chains as there is time for.

    The first batch of a round may bring the round's update along, which saves a message.
    """
    if pickled_update is not None:
        begin_round(name, pickled_update)
    session, works = _session(name), []
    reply_at = time.monotonic() + REPLY_SECONDS
    with session.callers_settings() as caught:
        try:
            for keys in batch:
                works.append(session.runner.run(session.chain(keys), fold))
                if time.monotonic() > reply_at:
                    break
        except Exception as error:
            error.add_note("In a worker:\n" + "".join(traceback.format_tb(error.__traceback__)))
            return dumps(Reply(works, _described(caught), error))
    return dumps(Reply(works, _described(caught), None))


def close_session(name: str) -> None:
    """Free the data and the cache of a search."""
    _sessions.pop(name, None)
    gc.collect()  # estimators may refer to the data from reference cycles of their own
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)  # glibc would keep freed arrays of up to 32 MB each for this idle process


def _session(name: str) -> _Session:
    if name not in _sessions:
        raise SessionLost
    return _sessions[name]


def _described(caught: list[warnings.WarningMessage]) -> list[tuple[str, type[Warning], str, int]]:
    return [(str(each.message), each.category, each.filename, each.lineno) for each in caught]


@lru_cache(maxsize=1)
def _limit_threads(threads: int) -> None:
    """Finding the native libraries takes milliseconds, so an unchanged limit is not set again."""
    threadpool_limits(threads)


@cache
def _freeze_libraries() -> None:
    """Hide the libraries' objects from the garbage collector, which loky may run every second."""
    gc.freeze()
