"""A space as a place to walk in. It is never written out, so it may have any size."""

import itertools
import math
import numbers
from collections.abc import Container, Hashable, Iterator, Mapping, Sequence
from functools import cache, cached_property
from typing import Any

import numpy as np

from ...._utils.keys import freeze
from ...space import Space, is_listed, spread_over
from ...trial import Point

#: A place in a :class:`Lattice`: which grid, and then an index on each axis.
State = tuple[int, ...]
#: A range or a distribution becomes so many steps. Finer ones found no better candidates, and are
#: only for a search that would otherwise run out of them.
STEPS_PER_RANGE = 33
#: A range with so many steps is a long axis. A list is one only if it has ``STEPS_PER_RANGE``
#: numbers: it then stands for a range, rather than for chosen values.
_LONG_RANGE = 16


def is_number(value: Any) -> bool:
    return isinstance(value, numbers.Real) and not isinstance(value, bool) and value == value


class Axis:
    """A parameter's distinct values: the numbers in rising order, then the others as listed."""

    def __init__(
        self, name: str, listed: Sequence[Any], ordered: bool = True, is_range: bool = False
    ) -> None:
        first: dict[Hashable, int] = {}
        for index, value in enumerate(listed):
            first.setdefault(freeze(value), index)
        numeric = [i for i in first.values() if ordered and is_number(listed[i])]
        others = [i for i in first.values() if not (ordered and is_number(listed[i]))]
        self.name = name
        #: Where each value stands in the user's list.
        self.indices = sorted(numeric, key=lambda index: listed[index]) + others
        self.values = [listed[index] for index in self.indices]
        self.n_numbers = len(numeric)
        least_if_long = _LONG_RANGE if is_range else STEPS_PER_RANGE
        self.is_long = self.n_numbers == len(self.values) >= least_if_long
        self.middle = max(self.n_numbers - 1, 0) // 2

        # Among numbers, None means "no limit", so it continues their scale.
        on_scale = [
            index
            for index, value in enumerate(self.values)
            if index < self.n_numbers or (value is None and numeric)
        ]
        self.n_steps = max(len(on_scale) - 1, 0)
        #: From 0 to 1 along the scale; values that are not on it stand in its middle.
        self.positions = np.full(len(self.values), 0.5)
        self.positions[on_scale] = np.linspace(0, 1, len(on_scale))
        #: The scale is one category, and each other value is one.
        categories = np.arange(len(self.values))
        categories[on_scale] = 0
        self.categories = np.unique(categories, return_inverse=True)[1]
        # On a long axis single steps lead nowhere, so there are longer ones too.
        longest = max(self.n_steps / 4, 9 if self.is_long else 1)
        self._strides = [3**power for power in range(30) if 3**power <= longest]
        self.neighbors = cache(self._neighbors)

    def _neighbors(self, index: int) -> list[int]:
        """Numbers neighbour by value; any other value neighbours the whole axis."""
        if index >= self.n_numbers:
            return [other for other in range(len(self.values)) if other != index]
        near = [index + sign * stride for stride in self._strides for sign in (-1, 1)]
        others = range(self.n_numbers, len(self.values))
        return [*(other for other in near if 0 <= other < self.n_numbers), *others]

    def nearest(self, setting: Any) -> int | None:
        """The index of this value, or else of the closest number."""
        keys = [freeze(value) for value in self.values]
        if freeze(setting) in keys:
            return keys.index(freeze(setting))
        if not self.n_numbers or not (setting is None or is_number(setting)):
            return None
        scale = np.array(self.values[: self.n_numbers], dtype=float)
        if setting is None or setting >= scale[-1]:
            return self.n_numbers - 1
        if setting > 0 and scale[0] > 0:
            return int(np.abs(np.log(scale) - math.log(setting)).argmin())
        return int(np.abs(scale - max(setting, scale[0])).argmin())


class Lattice:
    """A grid for each alternative of a space.

    Grids share an axis where they list the same values for a name. A state stands in the middle
    of the axes that its grid lacks.
    """

    def __init__(self, space: Space, steps_per_range: int = STEPS_PER_RANGE) -> None:
        self._is_list, grids = space.is_list, space.alternatives
        self.axes = [Axis("grid", range(len(grids)), ordered=False)]
        self._columns: list[list[int]] = []  # each grid's axes
        known: dict[Hashable, int] = {}
        for grid in grids:
            self._columns.append([])
            for name, values in grid.items():
                listed = list(spread_over(values, steps_per_range))
                column = known.setdefault((name, freeze(listed)), len(self.axes))
                if column == len(self.axes):
                    self.axes.append(Axis(name, listed, is_range=not is_listed(values)))
                self._columns[-1].append(column)
        self._lay_out_coordinates()

    def _lay_out_coordinates(self) -> None:
        axes = self.axes
        self._offsets = np.cumsum([0] + [len(axis.values) for axis in axes[:-1]])
        self._positions = np.concatenate([axis.positions for axis in axes])
        self._categories = np.concatenate([axis.categories for axis in axes])
        self._scales = np.flatnonzero([axis.n_steps for axis in axes])
        flags = [
            (column, category)
            for column, axis in enumerate(axes)
            if axis.categories.any()
            for category in range(axis.categories.max() + 1)
        ]
        self._flag_axes, self._flag_categories = np.array(flags, dtype=int).reshape(-1, 2).T
        #: Steps from end to end of each scale.
        self.n_steps = np.array([axes[column].n_steps for column in self._scales], dtype=int)
        #: For each coordinate, the scale or the set of categories that it belongs to.
        self.directions = np.concatenate(
            [
                np.arange(len(self._scales)),
                len(self._scales) + np.unique(self._flag_axes, return_inverse=True)[1],
            ]
        )

    @property
    def n_grids(self) -> int:
        return len(self._columns)

    @cached_property
    def n_long_axes(self) -> int:
        """Of the grid that has most."""
        return max(sum(self.axes[c].is_long for c in grid) for grid in self._columns)

    @property
    def has_ranges(self) -> bool:
        """Whether some grid has several long axes, so that it is too large to be seen whole."""
        return self.n_long_axes > 1

    @property
    def size(self) -> int:
        """The number of states."""
        return sum(math.prod(len(self.axes[c].values) for c in grid) for grid in self._columns)

    def coordinates(self, states: Sequence[State]) -> np.ndarray:
        """A row per state: its position on each scale, then a flag for each category.

        The ends of a scale lie 1 apart, and so do any two categories.
        """
        indices = np.fromiter(itertools.chain.from_iterable(states), int)
        entries = indices.reshape(len(states), -1) + self._offsets
        flags = self._categories[entries[:, self._flag_axes]] == self._flag_categories
        return np.concatenate([self._positions[entries[:, self._scales]], flags * 0.5**0.5], axis=1)

    def params(self, state: State) -> Point:
        return {self.axes[c].name: self.axes[c].values[state[c]] for c in self._columns[state[0]]}

    def indices(self, state: State) -> tuple[int, ...]:
        """The values' indices in the user's lists, after the grid's index in a list of grids."""
        indices = tuple(self.axes[c].indices[state[c]] for c in self._columns[state[0]])
        return (state[0], *indices) if self._is_list else indices

    def neighbors(self, state: State) -> list[State]:
        """The states that differ on one axis, and the closest state of each other grid."""
        found = [self._in_grid(grid, state) for grid in self.axes[0].neighbors(state[0])]
        for column in self._columns[state[0]]:
            moved = list(state)
            for index in self.axes[column].neighbors(state[column]):
                moved[column] = index
                found.append(tuple(moved))
        return found

    def nearest(self, settings: Mapping[str, Any]) -> State | None:
        """The state closest to these parameter values, unless no axis has anything like them."""
        matches = [
            sum(self._nearest_index(column, settings) is not None for column in grid)
            for grid in self._columns
        ]
        return self.nearest_in(int(np.argmax(matches)), settings) if any(matches) else None

    def nearest_in(self, grid: int, settings: Mapping[str, Any]) -> State:
        """The grid's state closest to these values. It is in the middle where they say nothing."""
        state = [axis.middle for axis in self.axes]
        for column in self._columns[grid]:
            if (index := self._nearest_index(column, settings)) is not None:
                state[column] = index
        return self._in_grid(grid, state)

    def _nearest_index(self, column: int, settings: Mapping[str, Any]) -> int | None:
        axis = self.axes[column]
        return axis.nearest(settings[axis.name]) if axis.name in settings else None

    def sample(
        self, count: int, rng: np.random.Generator, taken: Container[State], margin: float = 0.0
    ) -> list[State]:
        """Up to ``count`` random states that are not taken; none only if all are.

        They keep the share ``margin`` of each long axis away from both of its ends.
        """
        sizes = np.array([len(axis.values) for axis in self.axes])
        skipped = (margin * sizes * [axis.is_long for axis in self.axes]).round().astype(int)
        indices = rng.integers(skipped, sizes - skipped, size=(count, len(sizes)))
        drawn: Any = map(tuple, indices.tolist())
        if len(self._columns) > 1:
            drawn = (self._in_grid(state[0], state) for state in drawn)
        free = [state for state in dict.fromkeys(drawn) if state not in taken]
        return free or list(itertools.islice((s for s in self if s not in taken), count))

    def __iter__(self) -> Iterator[State]:
        for grid, columns in enumerate(self._columns):
            choices = [
                range(len(axis.values)) if column in columns else [axis.middle]
                for column, axis in enumerate(self.axes)
            ]
            yield from itertools.product([grid], *choices[1:])

    def _in_grid(self, grid: int, state: Sequence[int]) -> State:
        moved = [grid, *(axis.middle for axis in self.axes[1:])]
        for column in self._columns[grid]:
            moved[column] = state[column]
        return tuple(moved)
