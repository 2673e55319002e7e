"""The one rule by which a search, in any front end, picks its winner."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any, Literal

from ..errors import SearchError
from .trial import Point, Trial, level

#: ``"first"`` is scikit-learn's rule: objectives are compared exactly, and the earliest of equals
#: wins. ``"smallest"`` is pySPACE's: objectives that differ only by rounding are equal, and the
#: candidate with the smallest values wins.
Ties = Literal["first", "smallest"]


def best_of(trials: Iterable[Trial], ties: Ties) -> Trial | None:
    """The trial with the highest objective, among those with a finite score on every fold."""
    complete = [trial for trial in trials if trial.is_complete]
    if ties == "first" or not complete:
        return max(complete, key=lambda trial: trial.objective, default=None)
    levels = [level(trial.objective) for trial in complete]
    top = max(levels)
    tied = [trial for trial, value in zip(complete, levels, strict=True) if value == top]
    return min(tied, key=lambda trial: _values_in_order(trial.params))


def _values_in_order(params: Point) -> tuple[Any, ...]:
    """The (name, value) pairs, sorted by name, in a form that can be compared."""
    return tuple((name, _orderable(params[name])) for name in sorted(params))


def _orderable(value: Any) -> tuple[Any, ...]:
    """Python 2's order across types: None, numbers, lists, text."""
    if value is None:
        return (0,)
    is_single = getattr(value, "ndim", 0) == 0 and not isinstance(value, str)
    if hasattr(value, "__float__") and is_single:
        return (1, float(value))
    if isinstance(value, list | tuple):
        return (2, tuple(map(_orderable, value)))
    return (3, str(value))


def no_winner(trials: Sequence[Trial]) -> SearchError:
    """The error of a search in which no candidate has a finite score on every fold."""
    return SearchError(f"None of the {len(trials)} candidates could be scored.\n{causes(trials)}")


def causes(trials: Iterable[Trial], limit: int = 5) -> str:
    """Why trials are not complete, grouped by cause."""
    counts = Counter(t.error or t.prune_reason for t in trials if not t.is_complete)
    lines = [f"  {count} x {cause}" for cause, count in counts.most_common(limit)]
    if len(counts) > limit:
        lines.append(f"  and {len(counts) - limit} other causes")
    return "\n".join(lines)
