"""Forward folds: train on the past, and test on what follows."""

from collections.abc import Iterator
from itertools import pairwise, product

import numpy as np

from flowopt.data.labels import encode
from flowopt.node.guards import SplitError, apart_from

from .partition import fewest_groups_of_a_class, group_folds

#: The first training part gets this many samples of a class, or half of those that there are.
_FEWEST_TO_LEARN = 5
#: Groups that span a cut are tested in at most this many turns, so that a test is not too small.
_MOST_TURNS = 5
#: Where equal periods will not do, this many other cuts are tried.
_MOST_CUTS = 30

_Split = tuple[np.ndarray, np.ndarray]


class History:
    """Rows in order of time. A cut is a position in that order: the rows before it are the past.

    Times, groups and labels are codes that count from 0, and there are several times.
    """

    def __init__(self, times: np.ndarray, groups: np.ndarray | None, labels: np.ndarray) -> None:
        rows = np.arange(len(times))[:: -1 if times[0] > times[-1] else 1]
        self.rows = rows[np.argsort(times[rows], kind="stable")]
        self._times, self._groups, self._labels = times, groups, labels
        #: Rows of one time stay on one side, so a cut can only be where the time changes.
        self._cuts = np.flatnonzero(np.diff(times[self.rows])) + 1

    def folds(self, splits: int) -> list[_Split]:
        """A first training part, and up to ``splits`` test periods of about equally many rows."""
        if not (folds := self._periods(splits, latest_start=len(self.rows))):
            raise self._refusal()
        if self._groups is None:
            return folds
        # Groups can leave a past so thin that a search or PSF could not split it again.
        return [fold for fold in folds if self._can_be_split(fold[0], self._groups)] or folds

    def folds_with_all_classes(self, splits: int) -> list[_Split]:
        """Fewer and longer periods, if that is what it takes to test each class in each."""
        latest_start = _last_positions(self._labels[self.rows]).min()
        for count in range(splits, 0, -1):
            folds = list(filter(self._tests_all_classes, self._periods(count, latest_start)))
            if 2 * len(folds) >= count:
                return folds
        best = max(self._single_folds(), key=lambda fold: min(map(len, fold)), default=None)
        return self.folds(splits) if best is None else [best]

    def one_fold(self, size: int) -> list[_Split]:
        """About ``size`` rows are the past, and the others follow."""
        cuts = self._usable_cuts(1)
        cut = cuts[np.abs(cuts - size).argmin()]
        if abs(cut - size) > len(self.rows) / 5:  # the groups do not part near that size
            cut = self._cuts[np.abs(self._cuts - size).argmin()]
        turns = max(round(len(self.rows) / (len(self.rows) - size)), 2)
        train, test = self._fold(cut, len(self.rows), 0, turns)
        if not len(train):
            raise self._refusal()
        return [(train, test)]

    def _periods(self, splits: int, latest_start: int) -> list[_Split]:
        """A fold for each period whose past has something to learn from."""
        start = max(len(self.rows) / (splits + 1), self._enough_to_learn())
        wanted = np.linspace(min(start, latest_start), len(self.rows), splits, endpoint=False)
        edges = [*_nearest_distinct(self._usable_cuts(splits), wanted), len(self.rows)]
        turns = max(len(edges) - 1, 2)
        folds = [self._fold(*period, turn, turns) for turn, period in enumerate(pairwise(edges))]
        return list(filter(self._can_learn, folds))

    def _single_folds(self) -> Iterator[_Split]:
        """Folds that test every class on the rows after some cut, wherever that has to be."""
        wanted = np.linspace(0, len(self.rows), _MOST_CUTS + 2)[1:-1]
        for cut, turn in product(_nearest_distinct(self._cuts, wanted), range(2)):
            fold = self._fold(cut, len(self.rows), turn, 2)
            if self._can_learn(fold) and self._tests_all_classes(fold):
                yield fold

    def _can_be_split(self, rows: np.ndarray, all_groups: np.ndarray) -> bool:
        times, groups, labels = (
            encode(codes[rows])[1] for codes in (self._times, all_groups, self._labels)
        )
        if not times.any():
            return fewest_groups_of_a_class(groups, labels) > 1 or not groups.any()
        return any(History(times, groups if groups.any() else None, labels)._single_folds())

    def _can_learn(self, fold: _Split) -> bool:
        return self._n_classes(fold[0]) >= min(self._labels.max() + 1, 2)

    def _tests_all_classes(self, fold: _Split) -> bool:
        return len(fold[1]) > 1 and self._n_classes(fold[1]) > self._labels.max()

    def _n_classes(self, rows: np.ndarray) -> int:
        return int(np.count_nonzero(np.bincount(self._labels[rows])))

    def _usable_cuts(self, wanted: int) -> np.ndarray:
        """If groups follow each other in time, the cuts between them, which cost no rows."""
        if self._groups is None:
            return self._cuts
        groups = self._groups[self.rows]
        ends = _last_positions(groups)
        clean = self._cuts[np.maximum.accumulate(ends[groups])[self._cuts - 1] < self._cuts]
        are_enough = len(clean) >= max(wanted, len(ends) / 2) or len(clean) == len(ends) - 1
        return clean if are_enough else self._cuts

    def _enough_to_learn(self) -> int:
        """The cut that has some of each class before it; of two classes, if others come late."""
        labels, sizes = self._labels[self.rows], np.bincount(self._labels)
        if len(sizes) == 1:
            return 0
        needed = np.clip(sizes // 2, 1, _FEWEST_TO_LEARN)
        by_class = np.argsort(labels, kind="stable")
        reached = np.sort(by_class[sizes.cumsum() - sizes + needed - 1] + 1)
        return int(max(reached[1], reached[reached <= len(labels) / 3].max(initial=0)))

    def _fold(self, start: int, stop: int, turn: int, turns: int) -> _Split:
        """The past of a period, and the period. A group in both stays in only one of them.

        The groups of the period lose their past. Where that would be most of the past, as in
        panel data, they take turns: some are tested, and the others train.
        """
        train, test = self.rows[:start], self.rows[start:stop]
        if self._groups is None:
            return train, test
        if 2 * len(apart_from(train, test, self._groups)) < len(train):
            is_known = np.isin(self._groups[test], self._groups[train])
            known, waits = test[is_known], np.zeros(len(test), bool)
            waits[is_known] = _wait(self._groups[known], self._labels[known], turn, turns)
            test = test if waits.all() else test[~waits]
        return apart_from(train, test, self._groups), test

    def _refusal(self) -> SplitError:
        problem = (
            "There are no forward folds: the past of each period holds only one class, or only "
            "the groups that it tests."
        )
        if self._groups is not None and fewest_groups_of_a_class(self._groups, self._labels) < 2:
            leak = "A class occurs in only one group. Add groups, or else accept the leak."
            return SplitError(f"{problem} {leak}", by_group=False)
        return SplitError(f"{problem} The order of time can be ignored.", by_time=False)


def _wait(groups: np.ndarray, labels: np.ndarray, turn: int, turns: int) -> np.ndarray:
    """Which rows are of groups whose turn it is not. A lone group has no turn."""
    groups, labels = (np.unique(codes, return_inverse=True)[1] for codes in (groups, labels))
    # With patients and controls, each turn needs some of both.
    turns = max(min(turns, _MOST_TURNS, fewest_groups_of_a_class(groups, labels)), 2)
    parts = group_folds(groups, labels, turns, None)
    return parts != turn % (parts.max() + 1) if parts.any() else np.ones(len(groups), bool)


def _last_positions(codes: np.ndarray) -> np.ndarray:
    """Where each code occurs for the last time."""
    ends = np.zeros(codes.max() + 1, np.intp)
    np.maximum.at(ends, codes, np.arange(len(codes)))
    return ends


def _nearest_distinct(cuts: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """A different cut for each wanted position, as near to it as possible; all, if too few."""
    if len(cuts) <= len(wanted):
        return cuts
    nearest = ((cuts[1:] + cuts[:-1]) / 2).searchsorted(wanted)
    steps = np.arange(len(wanted))
    return cuts[np.minimum(np.maximum.accumulate(nearest - steps), len(cuts) - len(wanted)) + steps]
