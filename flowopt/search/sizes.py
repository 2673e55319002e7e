"""The size of an ensemble as a free axis: one fit passes through all smaller sizes.

This is what the search and the engine say to each other about it. The search learns which axis is
a size from the evaluator, and so knows no library and no name of a parameter.
"""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple, Protocol, runtime_checkable

from scipy.special import boxcox

from .trial import Outcome, Point

#: A slope is measured between two sizes that differ by this factor or more. To look far ahead it
#: takes a longer span, since the curve of a booster that samples rows or columns is rough.
_SPAN, _LONG_SPAN = 1.4, 1.8
#: The slopes of smaller ensembles say too little about what is to come.
_LEAST_FOR_SLOPES = 25
#: A curve is flat if it gains less than this share of ``Stops.unit`` within a span.
_FLAT = 0.05


class Ensemble(NamedTuple):
    """The name of the axis that counts an ensemble's members, and how they are combined."""

    name: str
    #: Whether more members only take noise out of the answers, as in a forest.
    is_averaged: bool


@runtime_checkable
class GrowsEnsembles(Protocol):
    """An evaluator that takes a :class:`Growth` as the value of an ensemble's size."""

    def ensemble(self, examples: Sequence[Point], names: Sequence[str]) -> Ensemble | None:
        """The one of these axes that is the size of an ensemble in all the candidates, if any."""


class Curve(dict[int, Outcome]):
    """The outcome at each size that a growing fit has reached. It is that fit's ``details``."""


class Stops(NamedTuple):
    """When a booster's fit is not worth going on with."""

    #: Makes higher scores the better ones.
    sign: int = 1
    #: A difference in score that matters; 0 while that is not known.
    unit: float = 0.0
    #: The signed score that a fit has to be able to reach.
    bar: float = -math.inf
    #: The longest that a fit may go on after its first size, which includes any preprocessing.
    seconds: float = math.inf

    def end(self, curve: Curve, largest: int) -> bool:
        """Whether the curve has turned, has flattened, lags, or has taken too long."""
        if curve[max(curve)].fit_time - curve[min(curve)].fit_time > self.seconds:
            return True
        scores = self._signed(curve)
        if len(set(scores.values())) == 1:  # a slow learner has yet to change any prediction
            return False
        return _has_turned(scores) or self._is_flat(scores) or self.forgone(curve, largest) > 0

    def forgone(self, curve: Curve, largest: int) -> float:
        """What a curve that lags would still gain up to the largest size; 0 for any other.

        Its slope is taken to go on falling as a power of the size, as in its last two spans.
        """
        scores = self._signed(curve)
        if (spans := _last_spans(scores, _LONG_SPAN)) is None:
            return 0.0
        first, middle, last = spans
        before = (scores[middle] - scores[first]) / (middle - first)
        slope = (scores[last] - scores[middle]) / (last - middle)
        if not 0 < slope < before or scores[last] < max(scores.values()) or last * _SPAN > largest:
            return 0.0
        power = 2 * math.log(before / slope) / math.log(last / first)
        last_slope = slope * (middle / last) ** (power / 2)
        gain = float(last_slope * last * boxcox(largest / last, 1 - power))  # the slope's integral
        return gain if scores[last] + gain < self.bar else 0.0

    def _is_flat(self, scores: Mapping[int, float]) -> bool:
        if (spans := _last_spans(scores, _SPAN)) is None:
            return False
        first, middle, last = spans
        gain = max(scores.values()) - max(x for size, x in scores.items() if size <= middle)
        slows_down = scores[last] - scores[middle] <= scores[middle] - scores[first]
        return slows_down and gain < _FLAT * self.unit

    def _signed(self, curve: Curve) -> dict[int, float]:
        return {size: self.sign * outcome.score for size, outcome in curve.items()}


class Growth(NamedTuple):
    """Asks for one fit that is scored at each of these rising sizes, until it ``stops``."""

    sizes: tuple[int, ...]
    stops: Stops | None = None

    def ends_with(self, curve: Curve) -> bool:
        return self.stops is not None and self.stops.end(curve, self.sizes[-1])


def _has_turned(scores: Mapping[int, float]) -> bool:
    best = max(scores, key=lambda size: (scores[size], size))
    return max(scores) >= 1.5 * best + 10


def _last_spans(scores: Mapping[int, float], span: float) -> tuple[int, int, int] | None:
    """The three sizes that bound the last two spans, if the curve is long enough."""
    last = max(scores)
    middle = max((size for size in scores if size * span <= last), default=0)
    first = max((size for size in scores if size * span <= middle), default=0)
    return (first, middle, last) if first and last >= _LEAST_FOR_SLOPES else None
