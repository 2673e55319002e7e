"""A store of shared results that is bounded in bytes."""

import sys
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

import numpy as np

T = TypeVar("T")

_SAMPLE = 16
_MAX_DEPTH = 8


class Cache:
    """Forgets the least recently used results once they exceed the budget."""

    def __init__(self, max_bytes: float) -> None:
        self.max_bytes = max_bytes
        self.n_bytes = 0
        self._entries: OrderedDict[Hashable, tuple[Any, int]] = OrderedDict()

    def get(self, key: Hashable, compute: Callable[[], T]) -> T:
        """The result under ``key``, computed now if it is not there."""
        if key in self._entries:
            self._entries.move_to_end(key)
            return self._entries[key][0]
        value = compute()
        self.put(key, value)
        return value

    def put(self, key: Hashable, value: Any) -> None:
        """Keep a result, or weigh again one that has grown."""
        self.n_bytes -= self._entries.pop(key, (None, 0))[1]
        size = size_of(value)
        if size <= self.max_bytes:
            self._entries[key] = (value, size)
            self.n_bytes += size
        while self.n_bytes > self.max_bytes:
            self.n_bytes -= self._entries.popitem(last=False)[1][1]


def size_of(value: Any, depth: int = 0) -> int:
    """About the bytes that a value holds. Long lists are judged by a sample."""
    if isinstance(value, np.ndarray) and value.dtype != object:
        return value.nbytes
    if isinstance(value, str | int | float | type | None) or depth > _MAX_DEPTH:
        return sys.getsizeof(value)
    if hasattr(value, "iloc"):
        return int(np.sum(value.memory_usage()))
    if isinstance(value, np.ndarray | list | tuple):
        items = value.ravel() if isinstance(value, np.ndarray) else value
        sample = items[:: len(items) // _SAMPLE + 1]
        sampled = sum(size_of(item, depth + 1) for item in sample)
        return 8 * len(items) + sampled * len(items) // max(len(sample), 1)
    if isinstance(value, dict):
        if len(value) > 4 * _SAMPLE:
            return sys.getsizeof(value) + size_of(list(value.values()), depth)
        return sys.getsizeof(value) + sum(size_of(item, depth + 1) for item in value.values())
    if hasattr(value, "node_count"):  # a fitted tree keeps its arrays outside Python
        return int(value.node_count * 64 + value.value.nbytes)
    return size_of(vars(value), depth + 1) if hasattr(value, "__dict__") else sys.getsizeof(value)
