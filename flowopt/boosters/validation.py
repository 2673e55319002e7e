"""Choosing the training rows on which a model decides when to stop."""

import warnings
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from .._utils.parameters import require
from ..context import current_context
from ..data import Batch, Fold
from ..data.features import as_pandas
from ..data.labels import encode
from ..errors import InputError
from ..node.guards import Dependence, apart_from
from ..node.registry import find_class
from ..node.roles import SplitterNode

DEFAULT_FRACTION = 0.1
#: The share grows up to this if that is what it takes to validate on two classes.
_LARGEST_FRACTION = 0.5


class NoValidationRows(InputError):
    """The training rows cannot be divided without a leak."""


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
    ties = _splitter(fraction).dependence(data)
    if ties.loose_copies is not None:
        ties = replace(ties, units=ties.loose_copies)
    # The latest rows may lack a rare class, and a metric such as AUC would then never improve.
    wanted, folds = min(labels.max() + 1, 2), []
    for share in _growing(fraction):
        folds.append(fold := _divide(data, share, ties, run))
        if len(np.unique(labels[fold.test])) >= wanted:
            return fold
    if not len(folds[0].test):
        raise NoValidationRows(
            f"Early stopping cannot set aside any of its {len(data):,} training samples so that "
            "groups and times stay apart and every class is still learnt. Give it more samples or "
            "groups, or turn early stopping off."
        )
    warnings.warn(
        "Early stopping validates on a single class, since the others occur in too few rows, "
        "groups or periods. It may stop too soon: consider turning it off.",
        stacklevel=1,
    )
    return folds[0]


def _growing(fraction: float) -> Iterator[float]:
    yield fraction
    while fraction < _LARGEST_FRACTION:
        yield (fraction := min(2 * fraction, _LARGEST_FRACTION))


def _splitter(fraction: float) -> SplitterNode:
    return find_class("TrainTestSplitter")(train_ratio=1 - fraction)


def _divide(data: Batch, fraction: float, ties: Dependence, run: int) -> Fold:
    """``data.y`` holds the codes of the classes. The fold's ``test`` may be empty."""
    if all(each is None for each in (ties.times, ties.groups, ties.overlap, ties.units)):
        train, validation = _stratified(data.y, fraction, run)
    else:
        try:
            proposed = _splitter(fraction).propose(data, run, ties)
            [guarded] = ties.guard(proposed, run, "Early stopping")
        except InputError:  # The guards leave nothing to train on.
            return Fold(np.arange(len(data)), np.arange(0), run)
        train, validation = _training_on_all_classes(guarded.fold, data.y, ties)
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
