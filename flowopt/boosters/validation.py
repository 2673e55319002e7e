"""Choosing the training rows on which a model decides when to stop."""

from dataclasses import replace

import numpy as np

from .._utils.parameters import require
from ..context import current_context
from ..data import Batch, Fold
from ..data.features import as_pandas
from ..data.labels import encode
from ..errors import InputError
from ..node.guards import Dependence, SplitError, apart_from
from ..node.registry import find_class

DEFAULT_FRACTION = 0.1


def check_fraction(fraction: float) -> None:
    require(0 < fraction < 1, "validation_fraction", fraction, "above 0 and below 1")


def validation_fold(data: Batch, fraction: float, *, has_classes: bool) -> Fold:
    """The rows to train on and, as ``test``, about ``fraction`` of the rows to validate on.

    They pass the guards as any split does. Rows in order of time are cut at one time; groups, the
    windows of a marker and copies stay whole; other rows are drawn class by class.
    """
    run, y = current_context().run, np.asarray(data.y)
    is_stratified = has_classes and y.size == len(y)
    labels = encode(y.ravel())[1] if is_stratified else np.zeros(len(y), np.intp)
    data = data.replace(X=as_pandas(data.X), y=labels)
    splitter = find_class("TrainTestSplitter")(train_ratio=1 - fraction)
    ties = splitter.dependence(data)
    if ties.loose_copies is not None:
        ties = replace(ties, units=ties.loose_copies)
    if all(each is None for each in (ties.times, ties.groups, ties.overlap, ties.units)):
        train, validation = _stratified(labels, fraction, run)
    else:
        try:
            [guarded] = ties.guard(splitter.propose(data, run, ties), run, "Early stopping")
        except SplitError as error:  # Its advice is about the parameters of a splitter.
            raise _refusal(len(data), fraction) from error
        train, validation = _training_on_all_classes(guarded.fold, labels, ties)
    if not len(validation):
        raise _refusal(len(data), fraction)
    return Fold(np.sort(train), np.sort(validation), run)


def _stratified(labels: np.ndarray, fraction: float, run: int) -> tuple[np.ndarray, np.ndarray]:
    """Every class with two rows or more is on both sides."""
    sizes = np.bincount(labels)
    counts = np.minimum(np.maximum(np.rint(fraction * sizes), 1), sizes - 1)
    shuffled = np.random.default_rng(run).permutation(len(labels))
    rows = shuffled[np.argsort(labels[shuffled], kind="stable")]
    is_set_aside = np.arange(len(rows)) < (sizes.cumsum() - sizes + counts)[labels[rows]]
    return rows[~is_set_aside], rows[is_set_aside]


def _training_on_all_classes(
    fold: Fold, labels: np.ndarray, ties: Dependence
) -> tuple[np.ndarray, np.ndarray]:
    """A class that the training rows lack could never be predicted, so its rows join them."""
    lacking = np.flatnonzero(~np.isin(labels, labels[fold.train]))
    if not len(lacking):
        return fold.train, fold.test
    validation = np.setdiff1d(fold.test, lacking)
    for codes in (ties.groups, ties.markers, ties.copies):
        if codes is not None:
            validation = apart_from(validation, lacking, codes)
    if ties.overlap is not None and len(validation):
        validation = ties.overlap.clear_of(validation, lacking)
    return np.append(fold.train, lacking), validation


def _refusal(n_rows: int, fraction: float) -> InputError:
    return InputError(
        f"Early stopping cannot set aside a share of {fraction:g} of its {n_rows:,} training "
        "samples so that groups and times stay apart and every class is still learnt. Give it more "
        "samples or groups, change validation_fraction, or turn early stopping off."
    )
