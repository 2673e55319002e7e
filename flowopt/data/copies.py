"""Telling rows that were copied from rows that are equal by chance.

Where columns are coarse, unrelated cases are often equal, and a model will meet such cases in use
too. The sign of chance is that rows which are nearly equal are then even more common. So the rows
that are nearly equal predict how many should be equal, and only a large excess counts as copies.
A small excess will do if equal rows also share their label more often than nearly equal ones.
"""

import math
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import numpy as np
from scipy.special import bdtr, gammaincinv

from .row_hashes import MOST_BANDS, band_hashes, columns_of, value_codes

#: Fewer distinct rows allow no estimate. They are cases only if several columns tell them apart.
_FEWEST_DISTINCT = 20
#: Repeats are copies if this many times the expected number would hardly ever give as many.
_EXCESS, _SIGNIFICANCE = 4, 1e-3
#: Chance makes some rows repeat and others not. If most occur equally often, this excess will do.
_EXCESS_IF_EVEN = 2
#: Any significant excess will do if the labels show copies too.
_EXCESS_WITH_LABELS = 1
#: They do if at least this share of the repeats must have been copied along with their label.
_LEAST_COPIED = 0.05
#: Some rows are equal by chance too. If their labels never differ, the columns simply decide them.
_LEAST_BY_CHANCE = 0.02
#: A rate of agreement is measured on no fewer pairs of rows than this.
_FEWEST_PAIRS = 20


def find_copies(X: Any, y: np.ndarray | None = None) -> np.ndarray | None:
    """A number for each row, counted from 0, that it shares with its copies alone.

    ``None`` if no two rows are equal, or if chance explains those that are. A copy with another
    label counts, since it misleads a score too. Rows of only zeros and gaps are never copies.
    """
    X = X if hasattr(X, "shape") else np.array(X, dtype=object)
    if (glimpse := _some_columns(X)) is not X and not _has_repeats(band_hashes(glimpse).sum(1)):
        return None
    bands = band_hashes(X)
    keys = bands.sum(axis=1)
    blank = np.flatnonzero(keys == 0)
    keys[blank] = blank
    if not _has_repeats(keys):
        return None
    _, firsts, codes, sizes = np.unique(
        keys, return_index=True, return_inverse=True, return_counts=True
    )
    filled = bands[firsts].any(axis=1)
    is_copied = np.zeros(len(firsts), bool)
    rows = firsts[filled]
    share_labels = partial(_share_labels, y, firsts[codes], rows, bands[rows])
    is_copied[filled] = _which_are_copied(X, rows, sizes[filled], bands[rows], share_labels)
    if not (sizes[is_copied] > 1).any():
        return None
    numbers = np.where(is_copied[codes], codes, len(codes) + np.arange(len(codes)))
    return np.unique(numbers, return_inverse=True)[1]


def _share_labels(
    y: np.ndarray | None, originals: np.ndarray, rows: np.ndarray, bands: np.ndarray
) -> bool:
    """Whether equal rows have one label more often than rows do that differ in a single column.

    The column that matters least to the label counts, since the others say little about chance.
    ``originals`` has the first row that equals each row. ``bands`` hash the distinct ``rows``.
    """
    if y is None or y.ndim != 1:
        return False
    labels, differ = value_codes(y), []
    for rest in bands.sum(axis=1) - bands.T:
        order = np.argsort(rest)
        is_near = np.diff(rest[order]) == 0
        differ.append(np.diff(labels[rows[order]])[is_near] != 0)
    measured = (near for near in (*differ, np.concatenate(differ)) if len(near) >= _FEWEST_PAIRS)
    by_chance = min(((near.sum() + 1) / (len(near) + 2) for near in measured), default=0)
    repeats = np.flatnonzero(originals != np.arange(len(originals)))
    # A row counts once however often it recurs, so that no single common row decides.
    repeats = repeats[np.unique(originals[repeats], return_index=True)[1]]
    n_differing = np.count_nonzero(labels[repeats] != labels[originals[repeats]])
    are_too_few = bdtr(n_differing, len(repeats), (1 - _LEAST_COPIED) * by_chance) < _SIGNIFICANCE
    return bool(are_too_few and n_differing >= _LEAST_BY_CHANCE * by_chance * len(repeats))


def _which_are_copied(
    X: Any, rows: np.ndarray, sizes: np.ndarray, bands: np.ndarray, share_labels: Callable[[], bool]
) -> np.ndarray:
    """For the distinct ``rows`` of ``X``, which occur ``sizes`` times: whose repeats are copies."""
    everything, nothing = np.ones(len(rows), bool), np.zeros(len(rows), bool)
    if not (sizes > 1).any():
        return nothing
    columns = _coded(bands.T)
    # How many of the distinct rows have each cell's value in their column.
    shared_by = np.array([np.bincount(codes)[codes] for codes in columns])
    if len(rows) < _FEWEST_DISTINCT:
        n_measurements = np.count_nonzero((shared_by == 1).all(axis=1))
        are_cases = n_measurements >= 3 and len(rows) ** 2 >= max(sizes.sum(), 25)
        return everything if are_cases else nothing

    def extended(certain: np.ndarray) -> np.ndarray:
        """All rows, unless the others repeat so much more often that chance must be at work."""
        return everything if np.mean(sizes > 1) <= 2 * np.mean(sizes[certain] > 1) else certain

    if fine := _fine_columns(X, rows, columns):
        # Anything follows from a column that numbers the rows, so that would prove nothing.
        is_numbered = (np.delete(shared_by, fine, axis=0) == 1).all(axis=1).any()
        if is_numbered or _has_repeats(np.delete(bands, fine, axis=1).sum(axis=1)):
            measured = (shared_by[fine] == 1).any(axis=0)
            if (sizes[measured] > 1).any():
                return extended(measured)
        else:  # A fine column that follows from coarse ones, as a ratio does, is no finer.
            columns = [codes for position, codes in enumerate(columns) if position not in fine]
    commonness = np.log(shared_by).sum(axis=0).round(6)
    if _is_design(columns, sizes, commonness):
        return nothing
    if np.gcd.reduce(sizes) > 1 or _repeat_too_often(columns, sizes):
        return everything
    if _repeat_too_often(columns, sizes, _EXCESS_WITH_LABELS) and share_labels():
        return everything
    # Common rows, such as those that are mostly zeros, repeat by chance and hide the others.
    rare = commonness <= np.median(commonness)
    are_copies = _repeat_too_often(_coded(codes[rare] for codes in columns), sizes[rare])
    return extended(rare) if are_copies else nothing


def _coded(columns: Iterable[np.ndarray]) -> list[np.ndarray]:
    return [np.unique(column, return_inverse=True)[1] for column in columns]


def _is_design(columns: list[np.ndarray], sizes: np.ndarray, commonness: np.ndarray) -> bool:
    """Whether the distinct rows are combinations of levels, as in a replicated experiment.

    They are if they occur many times, if they are most of the possible combinations, or if they
    use the levels so evenly that only a few kinds of rows can be told by their commonness.
    """
    n_levels = [int(codes.max()) + 1 for codes in columns]
    if len(sizes) ** 2 < 10 * sizes.sum() and not _is_even(sizes):
        return True
    is_balanced = len(np.unique(commonness)) <= 3 and 2 * max(n_levels) <= len(sizes)
    return is_balanced or math.prod(n_levels) <= 2 * len(sizes)


def _is_even(sizes: np.ndarray) -> bool:
    return bool(np.bincount(sizes)[2:].max(initial=0) > 0.7 * len(sizes))


def _repeat_too_often(
    columns: list[np.ndarray], sizes: np.ndarray, excess: float = _EXCESS
) -> bool:
    if not (n_repeated := int(np.count_nonzero(sizes > 1))):
        return False
    least_mean = gammaincinv(n_repeated, _SIGNIFICANCE)  # of a Poisson count that is this high
    excess = min(excess, _EXCESS_IF_EVEN) if _is_even(sizes) else excess
    return _expects_fewer(least_mean / excess, n_repeated, columns)


def _some_columns(X: Any) -> Any:
    """A few columns of wide data. Measurements differ in these already, which spares a pass."""
    if hasattr(X, "tocoo") or X.ndim < 2 or np.prod(X.shape[1:]) <= 8:
        return X
    places = np.linspace(0, np.prod(X.shape[1:]) - 1, 4, dtype=np.intp)
    if hasattr(X, "iloc"):
        return X.iloc[:, places]
    return X[:, *np.unravel_index(places, X.shape[1:])]


def _has_repeats(keys: np.ndarray) -> bool:
    ordered = np.sort(keys)
    return bool((ordered[1:] == ordered[:-1]).any())


def _fine_columns(X: Any, rows: np.ndarray, columns: list[np.ndarray]) -> list[int]:
    """The columns of prose or of measurements with digits to spare, whose values hardly recur."""
    if hasattr(X, "tocoo") or np.prod(X.shape[1:]) > MOST_BANDS:
        return []  # wide data has columns enough for the estimate
    cells, fine = columns_of(X), []
    for position, codes in enumerate(columns):
        # The most common value may stand for "none", however fine the others are.
        counts = np.sort(np.bincount(codes))[:-1]
        if len(counts) >= max(0.9 * counts.sum(), 10) and _is_fine(cells[position][rows]):
            fine.append(position)
    return fine


def _is_fine(values: np.ndarray) -> bool:
    if values.dtype.kind not in "iuf":
        return bool(np.median([len(str(text).split()) for text in values[:1000]]) >= 4)
    levels = np.unique(values[np.isfinite(values)]).astype(float)
    # The steps of a series of doses are even on a logarithmic scale.
    scales = [levels, np.log(levels[levels > 0])] if levels[0] >= 0 else [levels]
    return all(np.median(gaps) >= 10 * gaps.min() for gaps in map(np.diff, scales))


def _expects_fewer(limit: float, n_repeated: int, columns: list[np.ndarray]) -> bool:
    """Whether chance gives fewer equal pairs than ``limit``. ``columns`` code the distinct rows.

    The expected number is that of all pairs of rows, times each column's rate of agreement. Columns
    depend on each other, so a rate is measured among the pairs that agree in earlier columns, for
    as long as enough of those are left. Columns that come too late for this may still depend on
    each other, so they narrow down a second set of pairs, and the higher rate counts. A repeated
    row is one pair however often it occurs, so that no single common row decides.
    """
    enough = max(3 * n_repeated, _FEWEST_PAIRS)
    partitions = [np.zeros(len(columns[0]), np.intp)] * 2
    expected = float(_pairs(partitions[0]) + n_repeated)
    for column in sorted(columns, key=_pairs):
        refined = [_refined(partition, column) for partition in partitions]
        before, after = (np.array([*map(_pairs, each)]) for each in (partitions, refined))
        expected *= ((after + n_repeated) / (before + n_repeated)).max()
        if expected < limit:
            return True
        for index in np.flatnonzero(after >= enough)[:1]:
            partitions[index] = refined[index]
    return False


def _refined(partition: np.ndarray, column: np.ndarray) -> np.ndarray:
    """Codes that two rows share if they share both of the given ones."""
    codes = partition * (column.max() + 1) + column
    return codes if codes.max() < 4 * len(codes) else np.unique(codes, return_inverse=True)[1]


def _pairs(codes: np.ndarray) -> int:
    """How many pairs of rows share a code."""
    sizes = np.bincount(codes)
    return int(sizes @ (sizes - 1)) // 2
