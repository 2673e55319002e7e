"""What runs inside a worker: it keeps a runner for each search, and scores batches of chains."""

import gc
import io
import os
import pickle
import sys
import time
import traceback
import warnings
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from importlib import invalidate_caches
from pathlib import Path
from types import FunctionType
from typing import Any, NamedTuple

import cloudpickle
import numpy as np
from joblib import parallel_config
from sklearn import config_context
from threadpoolctl import threadpool_limits

from ...context import Context, use_context
from ...errors import describe
from ..journal.fingerprint import Place, is_installed
from ..plan import Step
from ..problem import Problem
from ..runner import Runner, Work
from .mirror import assigned, is_recent
from .pool import thread_variables

#: Seconds after which a worker reports back, even if its batch is not finished.
SLICE = 0.1


class Unsendable(Exception):
    """Something cannot travel between processes."""


class Forgotten(Exception):
    """The worker is a new process, which has yet to be given the problem."""


class Outdated(Exception):
    """The worker has imported a module that was edited since."""


class Briefing(NamedTuple):
    """All that a worker needs to score chains as the main process would."""

    problem: Problem
    cache_mb: float
    context: Context
    sklearn_config: dict[str, Any]
    numpy_errors: Mapping[str, Any]
    warning_filters: list[Any]


class Surroundings(NamedTuple):
    """What a process inherits, and its parent may have changed since."""

    folder: Path
    import_path: list[str]
    variables: dict[str, str]


class Report(NamedTuple):
    #: For the first chains of the batch.
    works: list[Work]
    #: Text, category, file and line of each warning.
    warnings: list[tuple[str, type[Warning], str, int]]
    #: What the next chain raised, if the problem lets failures through.
    error: Exception | None


class _Session(NamedTuple):
    briefing: Briefing
    runner: Runner
    steps: dict[int, Step]
    values: dict[Place, Any]
    threads: int


_sessions: dict[str, _Session] = {}
_thread_limit: int | None = None


class _Pickler(cloudpickle.Pickler):
    """Also sends code in full if its module was loaded from a file outside the import path."""

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, type | FunctionType):
            module = sys.modules.get(value.__module__)
            if module is not None and not _can_be_imported(value.__module__.partition(".")[0]):
                cloudpickle.register_pickle_by_value(module)
        return super().reducer_override(value)


@cache
def _can_be_imported(package: str) -> bool:
    file = getattr(sys.modules.get(package), "__file__", None)
    is_special = package == "__main__" or is_installed(file)
    return is_special or any(finder.find_spec(package, None) for finder in sys.meta_path)


def dumps(value: Any) -> bytes:
    file = io.BytesIO()
    _or_unsendable(_Pickler(file).dump, value)
    return file.getvalue()


def loads(message: bytes) -> Any:
    return _or_unsendable(pickle.loads, message)


def _or_unsendable(convert: Callable[[Any], Any], value: Any) -> Any:
    try:
        return convert(value)
    except Exception as error:
        raise Unsendable(describe(error)) from None


def begin(search: str, briefing: bytes, threads: int, surroundings: Surroundings | None) -> None:
    global _thread_limit
    if surroundings is not None:
        _adopt(surroundings)
    os.environ.update(thread_variables(threads))
    if threads != _thread_limit:
        threadpool_limits(threads)
        _thread_limit = threads
    given = loads(briefing)
    _sessions[search] = _Session(given, Runner(given.problem, given.cache_mb), {}, {}, threads)


def end(search: str) -> None:
    _sessions.pop(search, None)
    gc.collect()


def learn(search: str, news: bytes) -> None:
    """Keep steps, so that batches can name them by their keys, and values of users' modules."""
    if search not in _sessions:
        raise Forgotten
    steps, values = loads(news)
    _sessions[search].steps.update(steps)
    _sessions[search].values.update(values)


def score(search: str, news: bytes, fold: int, chains: Sequence[Sequence[int]]) -> bytes:
    """The pickled :class:`Report` on as many of the chains as there is time for."""
    learn(search, news)
    briefing, runner, steps, values, threads = _sessions[search]
    works, error, until = [], None, time.monotonic() + SLICE
    with (
        use_context(**briefing.context._asdict()),
        config_context(**briefing.sklearn_config),
        np.errstate(**briefing.numpy_errors),
        assigned(values),
        parallel_config("sequential" if threads == 1 else "threading"),
        warnings.catch_warnings(record=True) as caught,
    ):
        warnings.filters = briefing.warning_filters
        try:
            for keys in chains:
                works.append(runner.run(tuple(steps[key] for key in keys), fold))
                if time.monotonic() > until:
                    break
        except Exception as raised:
            error = raised
            error.add_note("In a worker:\n" + "".join(traceback.format_tb(error.__traceback__)))
    warned = [(str(each.message), each.category, each.filename, each.lineno) for each in caught]
    return dumps(Report(works, warned, error))


def _adopt(surroundings: Surroundings) -> None:
    _freeze_libraries()
    for module in list(sys.modules.values()):
        file = getattr(module, "__dict__", {}).get("__file__")
        is_users = file and not module.__name__.startswith("flowopt") and not is_installed(file)
        if file and is_users and is_recent(file):
            raise Outdated
    os.chdir(surroundings.folder)
    sys.path[:] = surroundings.import_path
    invalidate_caches()
    for name in os.environ.keys() - surroundings.variables.keys():
        del os.environ[name]
    os.environ.update(surroundings.variables)


@cache
def _freeze_libraries() -> None:
    """Spare the garbage collector their objects: loky may call it every second."""
    gc.freeze()
