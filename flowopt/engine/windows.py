"""Windows whose filtering and covariances are shared by all searches on the same data.

Filters, CSP and the log variance need nothing of a window but its covariance after the filters,
and that depends on no label and on no other window. A search inside an outer split, or on permuted
labels, would compute it again. So a chain with CSP, or with pyRiemann's ``Covariances``, is given a
:class:`SharedWindows`: row numbers into a store, and the row-wise nodes that are still to be
applied. Its signal is computed only if some node reads ``X``.
"""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np

from .._compat.cloning import parameter_names
from .._utils.keys import freeze
from ..data import Batch, TimeSeries
from ..data.batch import ANNOTATIONS
from ..node.base import BaseNode
from .cache import Cache

#: The size of an evaluation's store. That of a search follows its ``cache_mb``.
CACHE_MB = 1024
#: Windows are processed and cached in blocks of about this many values, so that the work for one
#: subject does not grow with the number of the others.
_BLOCK_VALUES = 2**21
#: What a node may read and change about the windows as a whole.
_DESCRIPTION = ("sfreq", "channel_names", "first_sample_ms")
_OWN_ATTRIBUTES = ("store", "rows", "recipe", "mixing", "sample_shape")


@dataclass(frozen=True, slots=True)
class _Recipe:
    """Row-wise nodes, each with the description of its input."""

    steps: tuple[tuple[BaseNode, Mapping[str, Any]], ...] = ()
    key: Hashable = ()

    def then(self, node: BaseNode, data: TimeSeries) -> "_Recipe":
        described = {name: getattr(data, name) for name in _DESCRIPTION}
        kind: Any = type(node)
        settings = [getattr(node, name) for name in parameter_names(kind)]
        return _Recipe(
            (*self.steps, (node, described)), (self.key, kind, freeze(settings), repr(described))
        )

    def apply(self, windows: Any) -> Any:
        for node, described in self.steps:
            windows = node._execute(windows.replace(**described))
        return windows


class _Store:
    """All windows, without their labels, and a cache of what recipes make of them."""

    # Without a __dict__, a runner's cache does not weigh the store with each stage.
    __slots__ = ("cache", "cache_mb", "latest", "windows")

    def __init__(self, windows: TimeSeries, cache_mb: float) -> None:
        self.windows, self.cache_mb = windows.replace(y=None, weights=None), cache_mb
        self.cache = Cache(cache_mb * 2**20)
        #: The arrays that were last read as ``X``. A node may read one many times in a row.
        self.latest = Cache(2**20 + 2 * 8 * windows.X.size)

    def __reduce__(self) -> tuple[Any, ...]:
        return _Store, (self.windows, self.cache_mb)

    def example(self, recipe: _Recipe) -> TimeSeries | None:
        """What the recipe makes of one window; ``None`` unless it changes only the signal."""

        def compute() -> TimeSeries | None:
            window = self.windows[:1]
            try:
                output = recipe.apply(window)
            except Exception:  # The node is then applied at once, and raises if it has to.
                return None
            keeps_rows = all(getattr(output, name) is getattr(window, name) for name in ANNOTATIONS)
            return output if type(output) is TimeSeries and keeps_rows else None

        return self.cache.get((recipe.key, "example"), compute)

    def per_window(
        self, measure: Callable[[TimeSeries], np.ndarray], recipe: _Recipe, rows: np.ndarray
    ) -> np.ndarray:
        """``measure`` of these windows after the recipe."""
        size = max(_BLOCK_VALUES // max(self.windows.X[0].size, 1), 1)

        def of_block(number: int) -> np.ndarray | None:
            try:
                return measure(recipe.apply(self.windows[number * size : (number + 1) * size]))
            except Exception:  # The fault may lie in a window that is not asked for.
                return None

        numbers, places = np.divmod(rows, size)
        found = None
        for number in np.unique(numbers).tolist():
            block = self.cache.get((recipe.key, measure, number), partial(of_block, number))
            if block is None:
                return measure(recipe.apply(self.windows.take(rows)))
            if (is_in_block := numbers == number).all():
                return block[places]
            if found is None:
                found = np.empty((len(rows), *block.shape[1:]), block.dtype)
            found[is_in_block] = block[places[is_in_block]]
        return measure(recipe.apply(self.windows[:1]))[:0] if found is None else found


def _signals(windows: TimeSeries) -> np.ndarray:
    return windows.X


def _moments(windows: TimeSeries) -> np.ndarray:
    """For each window, the covariance of its channels, with their means as one more row."""
    X = windows.numeric()
    means = X.mean(axis=2, keepdims=True)
    X = X - means
    return np.concatenate([X @ X.mT / X.shape[2], means.mT], axis=1)


class SharedWindows(TimeSeries):
    """Some rows of a store, after a recipe and perhaps a spatial filter. ``X`` is read-only."""

    store: _Store
    rows: np.ndarray
    recipe: _Recipe
    mixing: np.ndarray | None
    sample_shape: Sequence[int]

    per_sample = tuple(name for name in TimeSeries.per_sample if name != "X")

    @classmethod
    def of(cls, data: TimeSeries, cache_mb: float) -> Self:
        """All rows of a new store."""
        shared = object.__new__(cls)
        shared.__dict__ = {name: value for name, value in vars(data).items() if name != "X"}
        shared.store, shared.rows = _Store(data, cache_mb), np.arange(len(data))
        shared.recipe, shared.mixing, shared.sample_shape = _Recipe(), None, data.shape[1:]
        return shared

    @property
    def X(self) -> np.ndarray:
        def compute() -> np.ndarray:
            if self.mixing is not None:
                X = self.mixing.T @ self._with(mixing=None).numeric()
            elif self.recipe.steps:
                X = self.store.per_window(_signals, self.recipe, self.rows)
            else:
                X = self.store.windows.X[self.rows]
            X.flags.writeable = False
            return X

        mixing = None if self.mixing is None else self.mixing.tobytes()
        return self.store.latest.get((self.recipe.key, self.rows.tobytes(), mixing), compute)

    @property
    def shape(self) -> tuple[int, ...]:
        return (len(self), *self.sample_shape)

    def __len__(self) -> int:
        return len(self.rows)

    def _with(self, **changes: Any) -> Self:
        return Batch.replace(self, **changes)

    def replace(self, **changes: Any) -> Any:
        """With another ``X``, these are plain windows."""
        if "X" not in changes:
            return self._with(**changes)
        plain = object.__new__(TimeSeries)
        plain.__dict__ = {k: v for k, v in vars(self).items() if k not in _OWN_ATTRIBUTES}
        vars(plain).update({"spare": None} | changes)
        return plain

    def take(self, rows: np.ndarray) -> Self:
        return super().take(rows)._with(rows=self.rows[rows])

    def deferred(self, node: BaseNode) -> TimeSeries | None:
        if self.mixing is not None:
            return None
        recipe = self.recipe.then(node, self)
        if (example := self.store.example(recipe)) is None:
            return None
        wholes = {*vars(example), *_DESCRIPTION} - {
            *TimeSeries.per_sample,
            "extras",
            "has_chosen_groups",
        }
        return self._with(
            **{name: getattr(example, name) for name in wholes},
            recipe=recipe,
            sample_shape=example.shape[1:],
            spare=None if example.spare is None else self.spare,
        )

    def scatter(self, *, center: bool) -> np.ndarray:
        if self.mixing is not None or not self._has_small_covariances():
            return super().scatter(center=center)
        moments = self.store.per_window(_moments, self.recipe, self.rows)
        means = moments[:, -1] - center * moments[:, -1].mean(axis=0)
        return self.shape[2] * (moments[:, :-1].sum(axis=0) + means.T @ means)

    def mixed(self, filters: np.ndarray, names: Sequence[str]) -> TimeSeries:
        if self.mixing is not None or not self._has_small_covariances():
            return super().mixed(filters, names)
        shape = (filters.shape[1], self.shape[2])
        return self._with(mixing=filters, channel_names=names, sample_shape=shape, spare=None)

    def variances(self) -> np.ndarray:
        if (filters := self.mixing) is None:
            return super().variances()
        covariances = self.store.per_window(_moments, self.recipe, self.rows)[:, :-1]
        return np.einsum("wck,ck->wk", covariances @ filters, filters).clip(min=0)

    def _has_small_covariances(self) -> bool:
        """Whether a window's covariance is no larger than the window."""
        return self.shape[1] <= self.shape[2]


def unshared(data: Batch) -> Batch:
    """The batch with an array of its own, if it had none."""
    if not isinstance(data, SharedWindows):
        return data
    return data.replace(X=data.X.copy(), spare=data.spare)
