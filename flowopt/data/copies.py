"""Telling rows that were copied from rows that are equal by chance.

Where columns are coarse, unrelated cases are often equal, and a model will meet such cases in use
too. The sign of chance is that rows which are nearly equal are then even more common. So the rows
that are nearly equal predict how many should be equal, and only a large excess counts as copies.
"""

from typing import Any

import numpy as np
from scipy.special import gammaincinv

from .row_hashes import MOST_BANDS, band_hashes, columns_of

#: Data with fewer distinct rows than this is a list of categories, whatever its values.
_FEWEST_DISTINCT = 20
#: Repeats are copies if this many times the expected number would hardly ever give as many.
_EXCESS, _SIGNIFICANCE = 4, 1e-3
#: Chance makes some rows repeat and others not. If most occur equally often, this excess will do.
_EXCESS_IF_EVEN = 2
#: A rate of agreement is measured on no fewer pairs of rows than this.
_FEWEST_PAIRS = 20


def find_copies(X: Any) -> np.ndarray | None:
    """A number for each row, counted from 0, that it shares with its copies alone.

    ``None`` if no two rows are equal, or if chance explains those that are. Labels play no part:
    a copy with another label misleads a score too. Rows of only zeros and gaps are never copies.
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
    are_copies = _are_copies(X, firsts[filled], sizes[filled], bands[firsts[filled]])
    return codes if are_copies else None


def _are_copies(X: Any, rows: np.ndarray, sizes: np.ndarray, bands: np.ndarray) -> bool:
    """The verdict on the distinct ``rows`` of ``X``, which occur ``sizes`` times each."""
    if len(rows) < _FEWEST_DISTINCT:
        return False
    columns = [np.unique(band, return_inverse=True)[1] for band in bands.T]
    telling = [i for i, codes in enumerate(columns) if codes.max() + 1 >= 0.9 * len(rows)]
    if _any_is_fine(X, rows, telling):
        if _has_repeats(np.delete(bands, telling, axis=1).sum(axis=1)):
            return True
        # A fine column that follows from coarse ones, as a ratio does, is no finer than they are.
        columns = [codes for position, codes in enumerate(columns) if position not in telling]
    is_even = np.bincount(sizes)[2:].max() > 0.7 * len(rows)
    # Few rows that each occur many times are the cells of a design, not copies of cases.
    if len(rows) ** 2 < 10 * sizes.sum() and not is_even:
        return False
    n_repeated = int(np.count_nonzero(sizes > 1))
    least_mean = gammaincinv(n_repeated, _SIGNIFICANCE)  # of a Poisson count that is this high
    excess = _EXCESS_IF_EVEN if is_even else _EXCESS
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


def _any_is_fine(X: Any, rows: np.ndarray, positions: list[int]) -> bool:
    """Whether one of these columns holds prose, or a measurement with digits to spare."""
    if not positions or hasattr(X, "tocoo") or np.prod(X.shape[1:]) > MOST_BANDS:
        return False  # wide data has columns enough for the estimate
    columns = columns_of(X)
    return any(_is_fine(columns[position][rows]) for position in positions)


def _is_fine(values: np.ndarray) -> bool:
    if values.dtype.kind not in "iuf":
        return bool(np.median([len(str(text).split()) for text in values[:1000]]) >= 4)
    gaps = np.diff(np.unique(values[np.isfinite(values)]))
    return bool(np.median(gaps) >= 10 * gaps.min())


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
