"""The guards against leaks, through which the folds of every splitter pass."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from ..data import Batch, Fold, PredictionVector
from ..data.copies import find_copies
from ..data.labels import encode
from ..data.levels import Grouping
from ..data.timeline import Timeline, marker_numbers
from ..errors import InputError

#: Training rows and test rows of each fold.
Splits = Iterable[tuple[np.ndarray, np.ndarray]]

#: For each guard: what is wrong with a training sample that it drops, and what turns it off.
GUARDS = {
    "times": ("is not earlier than the test samples", {"by_time": False}),
    "groups": ("shares its group with a test sample", {"by_group": False}),
    "overlap": ("overlaps a test window", {"allow_overlap": True}),
    "markers": ("shares its marker with a test window", {"allow_overlap": True}),
    "copies": ("copies a test sample", {"allow_overlap": True}),
}
#: A fold that has a smaller share of its training part in the past is no forward fold.
_LEAST_PAST = 0.05
#: If dropping copies would leave a class less than this share of its training samples, as after
#: oversampling, the copies are kept together instead.
_LEAST_LEFT = 1 / 3


class SplitError(InputError):
    """A splitter cannot divide the data, but could with the parameters in ``remedy``."""

    def __init__(self, problem: str, **remedy: object) -> None:
        settings = " and ".join(f"{name}: {value}" for name, value in remedy.items())
        super().__init__(f"{problem} Set {settings}." if remedy else problem)
        self.problem, self.remedy = problem, remedy


class SingleGroupError(SplitError):
    """What ``by`` names has one value in the data, so none can be held out."""


class GuardedFold(NamedTuple):
    fold: Fold
    #: How many training samples each of the ``GUARDS`` dropped, if it dropped any.
    dropped: dict[str, int]


@dataclass(frozen=True)
class Dependence:
    """What ties samples to each other, as far as a splitter has to respect it.

    Each array gives every row a code from 0. It is ``None`` without such a tie, or if its guard
    is off.
    """

    #: The rank of each row's time.
    times: np.ndarray | None = None
    groups: np.ndarray | None = None
    overlap: Timeline | None = None
    markers: np.ndarray | None = None
    copies: np.ndarray | None = None
    #: Markers or sets of copies that are dealt out whole if there are no groups.
    units: np.ndarray | None = None
    #: Whether folds are for a search, which cannot pool them and so needs each class in each.
    for_search: bool = False
    #: What the codes in ``groups`` stand for.
    grouping: Grouping | None = None

    @classmethod
    def of(
        cls, data: Batch, grouping: Grouping | None, *, by_time: bool | None, allow_overlap: bool
    ) -> Self:
        times = overlap = None
        groups = None if grouping is None else grouping.codes
        if by_time is not False and data.times is not None:
            times = _several(data.times, "times")
        if by_time and times is None:
            raise SplitError("All samples have one time, so none is in the past.", by_time=False)
        if allow_overlap:
            return cls(times, groups, grouping=grouping)
        if data.start_ms is not None or data.end_ms is not None:
            timeline = Timeline(data, "The guard against overlap")
            overlap = timeline if timeline.has_overlap() else None
        markers = marker_numbers(data)
        # Equal scores of a model say nothing about the samples behind them.
        copies = None if isinstance(data, PredictionVector) else find_copies(data.X, data.y)
        units = markers if overlap is None else None
        return cls(times, groups, overlap, markers, copies, units, grouping=grouping)

    @property
    def loose_copies(self) -> np.ndarray | None:
        """The copies, if no other tie decides the folds, so that they could be dealt out whole."""
        others = (self.times, self.groups, self.overlap, self.units)
        return self.copies if all(each is None for each in others) else None

    def whole_markers(self, rows: np.ndarray, parts: np.ndarray) -> np.ndarray:
        """The ``parts`` of ``rows``, with all windows of a marker in the part of its first."""
        if self.markers is None:
            return parts
        _, firsts, codes = np.unique(self.markers[rows], return_index=True, return_inverse=True)
        return parts[firsts[codes]]

    def guard(self, splits: Splits, run: int, name: str) -> list[GuardedFold]:
        """The folds of the splitter ``name``, without the training samples that would leak."""
        folds, lacks_past = [], False
        for train, test in splits:
            dropped = {}
            for guard in GUARDS:
                if getattr(self, guard) is not None and len(test) and len(train):
                    kept = self._kept(guard, np.asarray(train), np.asarray(test))
                    if guard == "times" and len(kept) < _LEAST_PAST * len(train):
                        lacks_past = True
                        break
                    if not len(kept):
                        raise _nothing_left(guard, name)
                    if len(kept) < len(train):
                        dropped[guard], train = len(train) - len(kept), kept
            else:
                folds.append(GuardedFold(Fold(train, test, run), dropped))
        if lacks_past and not folds:
            raise _nothing_left("times", name)
        return folds

    def _kept(self, guard: str, train: np.ndarray, test: np.ndarray) -> np.ndarray:
        ties = getattr(self, guard)
        if guard == "overlap":
            return ties.clear_of(train, test)
        if guard == "times":
            return train[ties[train] < ties[test].min()]
        return apart_from(train, test, ties)


def apart_from(rows: np.ndarray, others: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """Those of ``rows`` that share their code with none of ``others``."""
    is_taken = np.zeros(len(codes), bool)
    is_taken[codes[others]] = True
    return rows[~is_taken[codes[rows]]]


def starves_a_class(splits: Splits, labels: np.ndarray, copies: np.ndarray) -> bool:
    """Whether the training parts have little left of some class once copies are dropped."""
    planned, left = np.zeros((2, labels.max() + 1))
    for train, test in splits:
        planned += np.bincount(labels[train], minlength=len(planned))
        left += np.bincount(labels[apart_from(train, test, copies)], minlength=len(left))
    return bool((left < _LEAST_LEFT * planned).any())


def _several(values: np.ndarray, what: str) -> np.ndarray | None:
    """Each value's rank; ``None`` if all are equal, since that divides nothing."""
    distinct, codes = encode(values, what)
    return codes if len(distinct) > 1 else None


def _nothing_left(guard: str, name: str) -> SplitError:
    fault, opt_out = GUARDS[guard]
    problem = f"{name} has nothing to train on: a sample is dropped if it {fault}."
    if guard == "overlap":
        problem += " Windows without recordings= count as those of one recording."
    return SplitError(f"{problem} Use other splits, or else accept the leak.", **opt_out)
