"""Takes the size of an ensemble out of the space, and chooses it from the fits themselves.

A booster's candidate has the size at which its mean curve over its folds so far is best. A forest
only gains from more trees, so it is searched at a small size, and the best are grown at the end.
"""

import math
from collections.abc import Sequence
from numbers import Integral
from typing import Any, NamedTuple

from ...loop import Search
from ...ranges import Integer
from ...sizes import Curve, GrowsEnsembles, Growth, Stops
from ...space import Alternative, Space, spread_over
from ...trial import Outcome, Point, Trial, level
from .evidence import Scale
from .lattice import STEPS_PER_RANGE

#: Each size at which a fit is scored is this many times the last or more. Scoring takes time too.
_RUNG = 1.18
#: So many trees rank the settings of a forest nearly as all would.
_SMALL_FOREST = 32
#: A fit lags if it cannot come this close to the best candidate, in the units of ``Scale``.
_LAG = 0.5


class SizeAxis(NamedTuple):
    name: str
    is_averaged: bool
    #: The axis as the user gave it, or the steps of a range.
    listed: list[Any]
    #: Those of its sizes at which fits are scored, rising.
    sizes: tuple[int, ...]

    @property
    def searched_at(self) -> int:
        """The one value that the axis has for the climbers."""
        enough = _SMALL_FOREST if self.is_averaged else math.inf
        return next((size for size in self.sizes if size >= enough), self.sizes[-1])


def size_axis(evaluator: GrowsEnsembles, alternative: Alternative) -> SizeAxis | None:
    """The alternative's axis that counts the members of an ensemble, if it has one."""
    counts = {name: listed for name, values in alternative.items() if (listed := _counts(values))}
    if not counts or not (found := evaluator.ensemble(Space(alternative).examples(), [*counts])):
        return None
    *smaller, largest = sorted(map(int, set(counts[found.name])))
    sizes = [largest]
    for size in reversed(smaller):
        if size * _RUNG <= sizes[-1] or size == smaller[0]:
            sizes.append(size)
    return SizeAxis(found.name, found.is_averaged, counts[found.name], tuple(reversed(sizes)))


def _counts(values: Any) -> list[Any]:
    """The values of an axis, if they are several positive whole numbers."""
    if isinstance(values, Integer) and values.low > 0:
        values = Integer(values.low, values.high, log=True)
    listed = list(spread_over(values, 4 * STEPS_PER_RANGE))
    are_counts = all(
        isinstance(v, Integral) and not isinstance(v, bool) and int(v) > 0 for v in listed
    )
    return listed if are_counts and len(set(listed)) > 1 else []


class Sizing:
    """Stands between the trials and their fits. ``axes`` has an entry for each alternative."""

    def __init__(self, search: Search, axes: Sequence[SizeAxis | None]) -> None:
        self._search, self._axes = search, axes
        self._axis_of: dict[Trial, SizeAxis] = {}
        #: The sizes that are still open to each trial whose fits grow.
        self._open: dict[Trial, tuple[int, ...]] = {}
        self._curves: dict[Trial, dict[int, Curve]] = {}
        self._stops: dict[Trial, Stops] = {}
        self._forgone: dict[Trial, float] = {}

    def without_sizes(self, space: Space) -> Space:
        """The space in which the climbers walk."""
        fixed = [
            alternative | {axis.name: [axis.searched_at]} if axis else alternative
            for alternative, axis in zip(space.alternatives, self._axes, strict=True)
        ]
        return Space(fixed if space.is_list else fixed[0]).with_defaults(space.defaults)

    @property
    def has_forests(self) -> bool:
        """Whether some candidates are searched at a smaller size than they may have."""
        return any(axis and axis.searched_at < axis.sizes[-1] for axis in self._axes)

    def add(self, trial: Trial, alternative: int) -> None:
        """Take on a new trial."""
        if (axis := self._axes[alternative]) is not None:
            self._axis_of[trial] = axis
            self._note_size(trial)
            if not axis.is_averaged:
                self._open[trial] = axis.sizes

    def set_stops(self, trial: Trial, fold: int, scale: Scale | None, has_rival: bool) -> None:
        """Let the first fits of a booster stop early. With a rival, also because they lag."""
        if trial not in self._open:
            return
        search = self._search
        # The other folds take as long as the first, and some time must be left for other trials.
        stops = Stops(search.objective.sign, seconds=search.max_time / (2 * search.n_folds))
        if scale is not None:
            bar = float(scale.zeros[fold]) - _LAG * scale.unit if has_rival else -math.inf
            stops = stops._replace(unit=float(scale.unit), bar=bar)
        self._stops[trial] = stops

    def larger_sizes(self, trial: Trial) -> tuple[int, ...]:
        """The sizes to which a small forest could be grown."""
        axis = self._axis_of.get(trial)
        if axis is None or not axis.is_averaged:
            return ()
        return tuple(size for size in axis.sizes if size > trial.params[axis.name])

    def size_of(self, trial: Trial) -> int:
        return trial.params[self._axis_of[trial].name]

    def grown(self, forest: Trial, largest: int) -> Trial | None:
        """A new trial for the same forest with up to so many trees, if the budget has room."""
        axis = self._axis_of[forest]
        trial = self._search.admit({**forest.params, axis.name: largest})
        if trial is None or trial.notes:
            return None
        trial.notes.update(forest.notes, climber_step=None)
        self._axis_of[trial] = axis
        # A much smaller forest could score better only by luck.
        self._open[trial] = tuple(n for n in self.larger_sizes(forest) if n <= largest <= 2 * n)
        return trial

    def rule_out_lucky_forests(self) -> None:
        """A small forest that outscores all grown ones owes that to its noise, and must not win."""
        forests = [t for t, axis in self._axis_of.items() if axis.is_averaged and t.is_complete]
        for axis in self._axes:
            own = [trial for trial in forests if self._axis_of[trial] is axis]
            bar = max((level(t.objective) for t in own if t in self._open), default=math.inf)
            for trial in own:
                if trial not in self._open and level(trial.objective) >= bar:
                    trial.objective = math.nan
                    trial.prune_reason = "a small forest, which gives way to the grown ones"

    def point_for(self, trial: Trial) -> Point:
        """What the evaluator is asked to fit on the trial's next folds."""
        if (sizes := self._open.get(trial)) is None:
            return trial.params
        name = self._axis_of[trial].name
        if not trial.outcomes:
            return {**trial.params, name: Growth(sizes, self._stops.get(trial))}
        # The best size may move a little with each fold, but seldom far.
        enough = next((n for n in sizes if n >= 1.2 * trial.params[name] + 5), sizes[-1])
        return {**trial.params, name: Growth(sizes[: sizes.index(enough) + 1])}

    def record(self, trial: Trial, fold: int, outcome: Outcome) -> None:
        """Give the search a fit's outcome. A curve may change the size on all earlier folds."""
        if isinstance(curve := outcome.details, Curve):
            curves = self._curves.setdefault(trial, {})
            curves[fold] = curve
            stops = self._stops.pop(trial, None)
            self._forgone[trial] = stops.forgone(curve, self._open[trial][-1]) if stops else 0.0
            self._open[trial] = tuple(size for size in self._open[trial] if size in curve)
            outcome = curve[self._resize(trial, curves)]
        self._search.record(trial, fold, outcome)
        if trial.is_complete:
            self._curves.pop(trial, None)

    def promise(self, trial: Trial) -> dict[int, float]:
        """The trial's values for the surrogate, with what a lagging fit did not wait for."""
        gain = self._forgone.get(trial, 0.0)
        return {fold: value + gain for fold, value in trial.values.items()}

    def _resize(self, trial: Trial, curves: dict[int, Curve]) -> int:
        objective = self._search.objective

        def merit(size: int) -> float:
            return objective.of([objective.sign * curves[k][size].score for k in sorted(curves)])

        size = max(self._open[trial], key=merit)
        earlier = {fold: curves[fold][size] for fold in trial.values if fold in curves}
        self._search.revise(trial, {**trial.params, self._axis_of[trial].name: size}, earlier)
        self._note_size(trial)
        return size

    def _note_size(self, trial: Trial) -> None:
        axis, state = self._axis_of[trial], list(trial.notes["state"])
        from_end = list(trial.params).index(axis.name) - len(trial.params)
        state[from_end] = axis.listed.index(trial.params[axis.name])
        trial.notes["state"] = tuple(state)
