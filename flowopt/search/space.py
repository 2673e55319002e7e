"""What a search may choose from. Every strategy, both front ends and the report read this type."""

import math
from collections.abc import Iterator, Mapping, Sequence
from copy import copy
from itertools import chain, islice, product, zip_longest
from numbers import Real
from typing import Any

import numpy as np

from .._utils.keys import freeze
from ..errors import SpecError
from .ranges import Integer, Range
from .trial import Point

MAX_GRID_POINTS = 1_000_000
#: The most points that :meth:`Space.examples` gives.
MAX_EXAMPLES = 100
#: Up to so many alternatives of one point each are models to compare, such as untuned choices.
_FEW_MODELS = 8

#: Maps each name to its listed values, to a ``Range``, or to one of SciPy's distributions.
Alternative = Mapping[str, Any]


class Space:
    """A list of alternatives. A candidate takes one of them, and a value for each of its names.

    Parameters
    ----------
    alternatives : dict or list of dicts
        Each maps names to lists of values, to ``Real`` or ``Integer`` ranges, or to
        distributions with a method ``rvs``.
    called : str, default="the space"
        The user's name for it, such as ``param_grid``, for messages.

    Attributes
    ----------
    alternatives : list of dicts
    names : list of str
        The names of all alternatives, in the order in which they first occur.
    defaults : dict
        The values that the parameters have when they are not tuned. A strategy may start there.

    Examples
    --------
    >>> from flowopt import Integer, Space
    >>> Space([{"kernel": ["linear"]}, {"kernel": ["poly"], "degree": Integer(2, 3)}]).points()
    [{'kernel': 'linear'}, {'kernel': 'poly', 'degree': 2}, {'kernel': 'poly', 'degree': 3}]
    """

    def __init__(
        self, alternatives: Alternative | Sequence[Alternative], called: str = "the space"
    ) -> None:
        #: Whether the user gave a list, even if it has only one entry.
        self.is_list = isinstance(alternatives, list | tuple) and len(alternatives) > 0
        given: Any = alternatives if self.is_list else [alternatives]
        self.called = called
        self.alternatives = [self._checked(alternative) for alternative in given]
        self.names = list(dict.fromkeys(chain.from_iterable(self.alternatives)))
        self.defaults: Point = {}

    def __repr__(self) -> str:
        return f"Space({self.alternatives if self.is_list else self.alternatives[0]!r})"

    def _checked(self, alternative: Any) -> dict[str, Any]:
        if not isinstance(alternative, Mapping):
            raise SpecError(
                f"{self.called} must map each name to a list of values, not {alternative!r}.",
                self.called,
            )
        for name, values in alternative.items():
            if not is_listed(values):
                continue
            is_sequence = isinstance(values, Sequence) and not isinstance(values, str | bytes)
            if not is_sequence and np.ndim(values) == 0:
                raise SpecError(
                    f"{self.called} needs a list of values for {name}, not {values!r}. "
                    "A single value goes in brackets.",
                    name,
                )
            if len(values) == 0:
                raise SpecError(f"{self.called} has no values for {name}.", name)
        # A pandas Series would be indexed by its labels, and not by position.
        return {n: list(v) if hasattr(v, "iloc") else v for n, v in alternative.items()}

    def with_defaults(self, defaults: Point) -> "Space":
        """This space, with the values that its parameters have when they are not tuned."""
        other = copy(self)
        other.defaults = {name: value for name, value in defaults.items() if name in self.names}
        return other

    def crossed_with(self, other: "Space") -> "Space":
        """Each of these alternatives together with each of the other's."""
        pairs = product(self.alternatives, other.alternatives)
        return Space([own | others for own, others in pairs], self.called)

    @property
    def has_choices(self) -> bool:
        """Whether it has several alternatives, which are more than candidates listed one by one."""
        axes = [values for alternative in self.alternatives for values in alternative.values()]
        is_tuned = any(not is_listed(values) or len(values) > 1 for values in axes)
        return len(self.alternatives) > 1 and (is_tuned or len(self.alternatives) <= _FEW_MODELS)

    def alternative_of(self, point: Point) -> int | None:
        """The index of the first alternative that holds the point."""
        for index, alternative in enumerate(self.alternatives):
            if alternative.keys() == point.keys() and all(
                _holds(values, point[name]) for name, values in alternative.items()
            ):
                return index
        return None

    def grid_sizes(self) -> list[int]:
        """The number of points in each alternative."""
        return [math.prod(map(len, axes.values())) for axes in self._grids()]

    def count_points(self) -> int:
        """The size of the grid. It is an error if that cannot be written out."""
        count = sum(self.grid_sizes())
        if count > MAX_GRID_POINTS:
            raise SpecError(
                f"the grid has {count:,} points, past the limit of {MAX_GRID_POINTS:,} for an "
                "exhaustive search. AGS searches grids of any size."
            )
        return count

    def points(self) -> list[dict[str, Any]]:
        """Every combination of each alternative in turn, with the last name varying fastest."""
        self.count_points()
        return [
            dict(zip(axes, values, strict=True))
            for axes in self._grids()
            for values in product(*axes.values())
        ]

    def _grids(self) -> Iterator[dict[str, Sequence[Any]]]:
        for alternative in self.alternatives:
            yield {name: self._every_value(name, values) for name, values in alternative.items()}

    def _every_value(self, name: str, values: Any) -> Sequence[Any]:
        if isinstance(values, Integer):
            return range(values.low, values.high + 1)
        if not is_listed(values):
            raise SpecError(
                f"{self.called} needs a list of values for {name}, because every value is to be "
                "tried. Random search and AGS take ranges.",
                name,
            )
        return values

    def examples(self) -> list[dict[str, Any]]:
        """A few points that between them use each listed value, and the ends of each range."""
        by_alternative = [_examples(each) for each in self.alternatives[:MAX_EXAMPLES]]
        in_turn = chain.from_iterable(zip_longest(*by_alternative))
        return list(islice((point for point in in_turn if point is not None), MAX_EXAMPLES))


def is_listed(values: Any) -> bool:
    """Whether a parameter's values are a list, rather than a range or a distribution."""
    return not isinstance(values, Range) and not hasattr(values, "rvs")


def spread_over(values: Any, count: int) -> Sequence[Any]:
    """Up to ``count`` values that cover a range or a distribution evenly; a list as it is."""
    if is_listed(values):
        return values
    if isinstance(values, Range):
        chosen = [values.value_at(position) for position in np.linspace(0, 1, count).tolist()]
    elif hasattr(values, "ppf"):
        # The middles of equally likely stretches, since the ends may be infinite.
        quantiles = values.ppf((np.arange(count) + 0.5) / count)
        chosen = quantiles.astype(np.asarray(values.rvs(random_state=0)).dtype).tolist()
    else:
        generator = np.random.RandomState(0)
        return [values.rvs(random_state=generator) for _ in range(count)]
    return list(dict.fromkeys(chosen))


def _holds(values: Any, value: Any) -> bool:
    if isinstance(values, Range):
        return isinstance(value, Real) and values.low <= float(value) <= values.high
    if not is_listed(values):
        return True
    return any(each is value for each in values) or freeze(value) in map(freeze, values)


def _examples(alternative: Alternative) -> Iterator[dict[str, Any]]:
    axes = {name: spread_over(values, 3) for name, values in alternative.items()}
    for index in range(max(map(len, axes.values()), default=1)):
        yield {name: values[index % len(values)] for name, values in axes.items()}
