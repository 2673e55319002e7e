"""The guards against leaks that every splitter shares."""

from collections.abc import Iterable
from dataclasses import KW_ONLY
from typing import NamedTuple

import numpy as np

from flowopt.data import Batch, Fold
from flowopt.data.labels import encode
from flowopt.errors import InputError
from flowopt.node.roles import SplitterNode

from .timeline import Timeline

#: Training rows and test rows of each fold.
Splits = Iterable[tuple[np.ndarray, np.ndarray]]


class Dependence(NamedTuple):
    """What ties samples to each other, as far as a splitter has to respect it."""

    #: Each row's group, counted from 0; ``None`` unless there are several.
    groups: np.ndarray | None
    #: ``None`` unless some windows overlap.
    overlap: Timeline | None


class GuardedSplitterBase(SplitterNode):
    """A splitter that keeps groups whole and drops training windows that overlap test windows."""

    _: KW_ONLY
    by_group: bool = True
    allow_overlap: bool = False

    def _divide(self, data: Batch, run: int, dependence: Dependence) -> Splits:
        """The folds, each with every group on one side."""
        raise NotImplementedError

    def split(self, data: Batch, run: int = 0) -> list[Fold]:
        if not len(data):
            raise InputError(f"{self.name} is given no samples.")
        dependence, folds = self._dependence(data), []
        for train, test in self._divide(data, run, dependence):
            if not len(train):
                raise InputError(f"{self.name} leaves none of the {len(data)} samples to train on.")
            if dependence.overlap is not None:
                train = dependence.overlap.clear_of(train, test)
            if not len(train):
                raise InputError(
                    f"Every training window of {self.name} overlaps a test window. Use more data "
                    "or other splits; allow_overlap: True accepts the leak."
                    + " If there are several recordings, pass recordings=."
                    * (data.recordings is None)
                )
            folds.append(Fold(train, test, run))
        return folds

    def _dependence(self, data: Batch) -> Dependence:
        groups = overlap = None
        if self.by_group and data.groups is not None:
            names, codes = encode(data.groups, "groups")
            groups = codes if len(names) > 1 else None
        if not self.allow_overlap and (data.start_ms is not None or data.end_ms is not None):
            timeline = Timeline(data, self.name)
            overlap = timeline if timeline.has_overlap() else None
        return Dependence(groups, overlap)


def strata(data: Batch, *, stratified: bool = True) -> np.ndarray:
    """Each row's class, counted from 0. With nothing to stratify by, all rows are of one."""
    if stratified and data.y is not None and data.y.ndim == 1:
        return encode(data.y)[1]
    return np.zeros(len(data), dtype=np.intp)


def leave_each_out(rows: np.ndarray, parts: np.ndarray) -> Splits:
    """A fold for each part that tests on its ``rows`` and trains on the others."""
    return ((rows[parts != part], rows[parts == part]) for part in np.unique(parts))
