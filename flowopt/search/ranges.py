"""Ranges of numbers, for a parameter whose values are not listed."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from .._utils.parameters import as_whole, matches_type, require


@dataclass(frozen=True)
class Range:
    """The numbers from ``low`` to ``high``.

    Users write :class:`Real` or :class:`Integer`. This base class also stands for the bounds of
    pySPACE's pattern search, which may be infinite.
    """

    low: float
    high: float
    log: bool = False

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.low!r}, {self.high!r}{', log=True' * self.log})"

    def value_at(self, position: float) -> float:
        """The value that lies this share of the way from ``low`` (0) to ``high`` (1)."""
        if self.log:
            return self.nearest(self.low * (self.high / self.low) ** position)
        return self.nearest(self.low + position * (self.high - self.low))

    def position_of(self, value: float) -> float:
        """The inverse of :meth:`value_at`."""
        if self.log:
            return math.log(value / self.low) / math.log(self.high / self.low)
        return (value - self.low) / (self.high - self.low)

    def nearest(self, number: float) -> float:
        """The value of the range that stands for a computed number."""
        return number

    def _check(self, kind: type, noun: str) -> None:
        name, ends = type(self).__name__, (self.low, self.high)
        are_numbers = all(matches_type(end, kind) and abs(end) < math.inf for end in ends)
        require(are_numbers, f"The ends of {name}", ends, f"two {noun}")
        require(self.low < self.high, f"The ends of {name}", ends, "different, the lower first")
        require(matches_type(self.log, bool), f"The log of {name}", self.log, "True or False")
        require(
            not self.log or self.low > 0, f"The ends of {name}", ends, "positive on a log scale"
        )
        for field, end in zip(("low", "high"), ends, strict=True):
            object.__setattr__(self, field, kind(end))

    def _draw(self, high: float, size: Any, random_state: Any) -> Any:
        """Floats from ``low`` up to ``high``, evenly spread on the range's scale."""
        is_generator = isinstance(random_state, np.random.Generator)
        uniform = (random_state if is_generator else check_random_state(random_state)).uniform
        if self.log:
            return np.exp(uniform(math.log(self.low), math.log(high), size))
        return uniform(self.low, high, size)


class Real(Range):
    """All numbers from ``low`` to ``high``, both included.

    It also works as a distribution in scikit-learn's own randomized search.

    Parameters
    ----------
    low, high : float
    log : bool, default=False
        Search on a logarithmic scale, on which 0.01 to 0.1 is as long as 1 to 10.

    Examples
    --------
    >>> from flowopt import Real
    >>> Real(0.01, 100, log=True).value_at(0.75)
    10.0
    """

    def __init__(self, low: float, high: float, log: bool = False) -> None:
        super().__init__(low, high, log)
        self._check(float, "finite numbers")

    def nearest(self, number: float) -> float:
        # Twelve digits turn 9.999999999999998 into the 10.0 that was meant.
        return min(max(float(f"{number:.12g}"), self.low), self.high)

    def rvs(self, size: Any = None, random_state: Any = None) -> Any:
        """One random value, or an array of ``size``, as SciPy's distributions give them."""
        values = np.clip(self._draw(self.high, size, random_state), self.low, self.high)
        return float(values) if size is None else values


class Integer(Range):
    """The whole numbers from ``low`` to ``high``, both included.

    It also works as a distribution in scikit-learn's own randomized search.

    Parameters
    ----------
    low, high : int
    log : bool, default=False
        Search on a logarithmic scale, on which 1 to 10 is as long as 100 to 1,000.

    Examples
    --------
    >>> from flowopt import Integer
    >>> sorted(set(Integer(2, 4).rvs(100, random_state=0).tolist()))
    [2, 3, 4]
    """

    low: int
    high: int

    def __init__(self, low: int, high: int, log: bool = False) -> None:
        super().__init__(as_whole(low), as_whole(high), log)
        self._check(int, "whole numbers")

    def nearest(self, number: float) -> int:
        return min(max(round(number), self.low), self.high)

    def rvs(self, size: Any = None, random_state: Any = None) -> Any:
        """One random value, or an array of ``size``, as SciPy's distributions give them."""
        # Each whole number gets the stretch up to the next one, so that the ends are not rarer.
        drawn = np.floor(self._draw(self.high + 1, size, random_state))
        values = np.clip(drawn, self.low, self.high).astype(np.int64)
        return int(values) if size is None else values
