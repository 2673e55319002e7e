"""What a node may know about the run that trains it."""

from collections.abc import Callable, Hashable, Mapping
from contextlib import AbstractContextManager
from contextvars import ContextVar
from pathlib import Path
from typing import Any, NamedTuple, Protocol, TypeVar

T = TypeVar("T")


class SharedWork(Protocol):
    """The engine's offer to one step: work kept for all candidates with the same input."""

    def memo(self, key: Hashable, compute: Callable[[], T]) -> T:
        """``compute()``, or what it gave under this key for the same training data."""

    def fit(
        self, estimator: Any, X: Any, y: Any, fit_params: Mapping[str, Any], scope: Hashable
    ) -> Any | None:
        """A stand-in for the fitted estimator, or ``None`` if no family can reproduce it.

        ``scope`` tells apart steps that code the same input's labels differently.
        """


class Progress:
    """Hears how a run proceeds. This one ignores it."""

    def begin(self, title: str, total: int | None) -> None:
        """An evaluation, or a search inside it, starts; it takes at most ``total`` fold fits."""

    def aim(self, metric: str, sign: int) -> None:
        """What has just begun is a search, whose objective is this metric times ``sign``."""

    def advance(self, fits: int) -> None:
        """The innermost of those that have begun finished some fits."""

    def improve(self, objective: float, params: Mapping[str, Any]) -> None:
        """The search has a new best candidate."""

    def end(self) -> None:
        """The innermost of those that have begun is over."""


class Context(NamedTuple):
    #: The run number: the only seed of splitters and of unset ``random_state`` parameters.
    run: int = 0
    #: Whether an enclosing search owns the workers, the journal and the progress display.
    nested: bool = False
    #: Worker processes that the run was given; ``None`` leaves it to each optimizer.
    n_jobs: int | None = None
    #: Set while several splits run side by side: the most workers that a search in one may use.
    cores: int | None = None
    #: Address of a Dask scheduler.
    scheduler: str | None = None
    journal: Path | None = None
    progress: Progress = Progress()


_TOP_LEVEL = Context()
_current: ContextVar[Context] = ContextVar("flowopt_context", default=_TOP_LEVEL)


def current_context() -> Context:
    return _current.get()


class _Setting:
    """A block in which a variable has another value. It is lighter than a ``contextmanager``."""

    def __init__(self, variable: ContextVar[T], value: T) -> None:
        self._variable: ContextVar[Any] = variable
        self._value: Any = value

    def __enter__(self) -> None:
        self._token = self._variable.set(self._value)

    def __exit__(self, *_: object) -> None:
        self._variable.reset(self._token)


def use_context(**changes: Any) -> AbstractContextManager[None]:
    """Change some fields of the :class:`Context` for the duration of a block."""
    return _Setting(_current, _current.get()._replace(**changes))


# Shared work is an argument of ``train``. This variable only carries it from there to ``shared``,
# a plain function that the node's own code calls.
_offered: ContextVar[SharedWork | None] = ContextVar("flowopt_shared_work", default=None)


def offering(work: SharedWork | None) -> AbstractContextManager[None]:
    """Let :func:`shared` use ``work`` while a node trains.

    Every node opens its own block, so a node inside another, which sees other data, never gets
    the work of the outer one.
    """
    return _Setting(_offered, work)


def shared(key: Hashable, compute: Callable[[], T]) -> T:
    """In a node's training: compute something once for all candidates with the same input.

    ``key`` must hold every parameter that the result depends on. Do not change the result.
    """
    work = _offered.get()
    return compute() if work is None else work.memo(key, compute)
