"""What the steps that get the same input on one fold have in common."""

from collections.abc import Callable, Hashable, Mapping
from typing import Any, TypeVar

from .cache import Cache
from .problem import Stage

T = TypeVar("T")


class FoldWork:
    """The engine's :class:`~flowopt.context.SharedWork`."""

    def __init__(self, cache: Cache, place: Hashable, stage: Stage) -> None:
        self._cache = cache
        self._place = place
        self._stage = stage

    def memo(self, key: Hashable, compute: Callable[[], T]) -> T:
        return self._cache.get((self._place, key), compute)

    def fit(
        self, estimator: Any, X: Any, y: Any, fit_params: Mapping[str, Any], scope: Hashable
    ) -> Any | None:
        return None
