"""What the splitters have in common."""

from dataclasses import replace

import numpy as np

from flowopt.data import Batch, Fold
from flowopt.data.labels import encode
from flowopt.errors import InputError
from flowopt.node.guards import Dependence, Splits, starves_a_class
from flowopt.node.roles import SplitterNode


class GuardedSplitterBase(SplitterNode):
    """A splitter that plans its folds around the guards, so that they have little to drop."""

    def _divide(self, data: Batch, run: int, dependence: Dependence) -> Splits:
        raise NotImplementedError

    def split(self, data: Batch, run: int = 0) -> list[Fold]:
        folds = []
        for stratum in self.strata(data):
            with self.naming(stratum.name):
                planned = self._planned(stratum.data, run, stratum.dependence)
                guarded = stratum.dependence.guard(planned, run, self.name)
            folds += [stratum.in_whole(each.fold) for each in guarded]
        return folds

    def propose(self, data: Batch, run: int, dependence: Dependence) -> Splits:
        if type(self).split is not GuardedSplitterBase.split:  # a subclass has folds of its own
            return super().propose(data, run, dependence)
        return self._planned(data, run, dependence)

    def _planned(self, data: Batch, run: int, dependence: Dependence) -> Splits:
        splits = list(self._divide(data, run, dependence))
        if not all(len(train) for train, _ in splits):
            raise InputError(f"{self.name} leaves none of the {len(data)} samples to train on.")
        copies = dependence.loose_copies
        if copies is not None and starves_a_class(splits, strata(data), copies):
            return self._divide(data, run, replace(dependence, units=copies))
        return splits


def strata(data: Batch, *, stratified: bool = True) -> np.ndarray:
    """Each row's class, counted from 0. With nothing to stratify by, all rows are of one."""
    if stratified and data.y is not None and data.y.ndim == 1:
        return encode(data.y)[1]
    return np.zeros(len(data), dtype=np.intp)


def leave_each_out(rows: np.ndarray, parts: np.ndarray) -> Splits:
    """A fold for each part that tests on its ``rows`` and trains on the others."""
    return ((rows[parts != part], rows[parts == part]) for part in np.unique(parts))
