"""A store of shared results that is bounded in bytes."""

import sys
from collections import Counter, OrderedDict
from collections.abc import Callable, Hashable
from itertools import filterfalse
from types import FunctionType, ModuleType
from typing import Any, NamedTuple, TypeVar

import numpy as np

from .._compat.pandas import frame_bytes
from .clock import Clock

T = TypeVar("T")

_SAMPLE = 16
_MAX_DEPTH = 10
#: What a key and the bookkeeping take, so that tiny results are bounded too.
_ENTRY_BYTES = 512


class _Entry(NamedTuple):
    value: Any
    own_bytes: int
    #: The bytes of each array or table by its id. Other entries may hold the same arrays.
    arrays: dict[int, int]
    #: What it took to compute the value.
    seconds: float


class Cache:
    """Forgets the least recently used results once they exceed the budget.

    Its ``clock`` counts the time of a result for every fit that uses it, not only for the first.
    """

    def __init__(self, max_bytes: float) -> None:
        self.max_bytes = max_bytes
        self.n_bytes = 0
        self._entries: OrderedDict[Hashable, _Entry] = OrderedDict()
        self._holders: Counter[tuple[int, int]] = Counter()
        self.clock = Clock()
        #: The ids of the results whose time has been counted for the running fit.
        self._charged: set[int] = set()

    def begin_fit(self) -> None:
        """From now on, results are charged to another fit."""
        self._charged.clear()

    def get(self, key: Hashable, compute: Callable[[], T]) -> T:
        """The result under ``key``, computed now if it is not there."""
        if (entry := self._entries.get(key)) is not None:
            self._entries.move_to_end(key)
            value, seconds = entry.value, entry.seconds
            if id(value) in self._charged:
                return value
        else:
            value, seconds = self.clock.measure(compute)
            self.put(key, value, seconds)
        self._charged.add(id(value))
        self.clock.charge(seconds)
        return value

    def put(self, key: Hashable, value: Any, seconds: float = 0.0) -> None:
        """Keep a result, or weigh again one that has grown. Using it costs ``seconds``."""
        if key in self._entries:
            self._forget(key)
        arrays: dict[int, int] = {}
        entry = _Entry(value, _ENTRY_BYTES + size_of(value, arrays), arrays, seconds)
        if entry.own_bytes + sum(arrays.values()) > self.max_bytes:
            return
        self._entries[key] = entry
        self.n_bytes += entry.own_bytes + sum(
            a[1] for a in arrays.items() if a not in self._holders
        )
        self._holders.update(arrays.items())
        self.make_room(0)

    def make_room(self, n_bytes: float) -> None:
        """Forget results until this much more fits into the budget."""
        while self._entries and self.n_bytes + n_bytes > self.max_bytes:
            self._forget(next(iter(self._entries)))

    def clear(self, spared: Callable[[Any], bool] = lambda key: False) -> None:
        """Forget all results, but for those whose keys are spared."""
        for key in list(filterfalse(spared, self._entries)):
            self._forget(key)

    def _forget(self, key: Hashable) -> None:
        entry = self._entries.pop(key)
        self.n_bytes -= entry.own_bytes
        for array in entry.arrays.items():
            self._holders[array] -= 1
            if not self._holders[array]:
                del self._holders[array]
                self.n_bytes -= array[1]


def size_of(value: Any, arrays: dict[int, int], depth: int = 0) -> int:
    """About the bytes that a value holds, but for the arrays that it enters into ``arrays``."""
    if type(value) is tuple and depth <= _MAX_DEPTH:  # by far the most common, as parts of keys
        return _items_size(value, arrays, depth)
    if isinstance(value, np.ndarray) and value.dtype != object:
        while isinstance(value.base, np.ndarray):  # a view keeps the whole array alive
            value = value.base
        arrays[id(value)] = value.nbytes
        return 128
    if depth > _MAX_DEPTH or isinstance(value, _OPAQUE):
        return sys.getsizeof(value)
    if isinstance(value, dict):
        return (
            sys.getsizeof(value) + _items_size(list(value.values()), arrays, depth) + _keys(value)
        )
    if isinstance(value, tuple) and hasattr(value, "held_out"):
        # This is the Training of a fit, to which many of its parts refer.
        is_new, arrays[id(value)] = id(value) not in arrays, 0
        data = [getattr(value, name) for name in ("X", "y", "weights", "held_out")]
        return _items_size(data, arrays, depth) if is_new else 0
    if isinstance(value, _SEQUENCES):
        return _items_size(value.ravel() if isinstance(value, np.ndarray) else value, arrays, depth)
    if hasattr(type(value), "iloc"):
        if id(value) not in arrays:  # many steps refer to one table, and weighing it is slow
            arrays[id(value)] = value.nbytes if value.ndim == 1 else frame_bytes(value)
        return 128
    if hasattr(type(value), "node_count"):  # a fitted tree keeps its arrays outside Python
        return int(value.node_count * 64 + value.value.nbytes)
    if hasattr(type(value), "get_arrays"):  # and so does a tree of neighbours
        return size_of(value.get_arrays(), arrays, depth + 1)
    if hasattr(value, "__dict__"):
        return size_of(vars(value), arrays, depth + 1)
    return sys.getsizeof(value)


def _items_size(items: Any, arrays: dict[int, int], depth: int) -> int:
    if len(items) > 4 * _SAMPLE:
        return 8 * len(items) + _by_sample(items, depth + 1)
    n_bytes = 8 * len(items)
    if len(items) > _SAMPLE and set(map(type, items)) == {str}:  # names, which most stages hold
        return n_bytes + sys.getsizeof("") * len(items) + sum(map(len, items))
    for item in items:
        n_bytes += sys.getsizeof(item) if type(item) in _ATOMS else size_of(item, arrays, depth + 1)
    return n_bytes


def _keys(mapping: dict[Any, Any]) -> int:
    """Those of a vocabulary count; names of attributes are shared by all instances."""
    return _by_sample(list(mapping), _MAX_DEPTH) if len(mapping) > 4 * _SAMPLE else 0


def _by_sample(items: Any, depth: int) -> int:
    sample = items[:: len(items) // _SAMPLE]
    arrays: dict[int, int] = {}
    sampled = sum(size_of(item, arrays, depth) for item in sample) + sum(arrays.values())
    return sampled * len(items) // len(sample)


_ATOMS = frozenset({str, int, float, bool, type(None), type, object, np.float64, np.int64})
_SEQUENCES = (np.ndarray, list, tuple)
#: Stand-ins refer to the cache, whose entries are weighed on their own.
_OPAQUE = (str, int, float, type(None), type, FunctionType, ModuleType, Cache)
