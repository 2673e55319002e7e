"""The compiled loops of the solver. ``layout`` explains its arrays.

A maximum is taken over integers that sort as the numbers do, since the compiler turns only that
into vector instructions without changing how anything rounds.
"""

import math
from typing import Any

import numpy as np
from numba import njit

from ...._compat.numba import WITHOUT_RUNTIME, WITHOUT_WRAPPERS
from .layout import (
    ACTIVE,
    ALPHA,
    BOUND,
    BOUNDED_SLOPE,
    CONFIRMING,
    CONVERGED,
    DIAGONAL,
    FALL,
    FIRST_SLOPE,
    ITERATIONS,
    PAUSED,
    PEAK,
    PHASE,
    PLACE,
    RECENT_END,
    RECENT_USED,
    RISE,
    SAMPLE,
    SELECTING,
    SIGN,
    SLOPE,
    STARTING,
    UNTIL_SHRINKING,
    WAS_WIDENED,
)

Array = np.ndarray
#: The values, columns and row starts of a CSR matrix with sorted columns.
Sparse = tuple[Array, Array, Array]
_OPTIONS: dict[str, Any] = {"error_model": "numpy", **WITHOUT_RUNTIME}
entry_point = njit(nogil=True, **_OPTIONS)
_INLINED: dict[str, Any] = {"forceinline": True, **WITHOUT_WRAPPERS}
compiled: Any = njit(**_OPTIONS, **_INLINED)

#: Takes the place of a curvature that is not positive.
_LEAST_CURVATURE = 1e-12
_LOWEST_RANK, _NO_COLUMN = -(2**63), 2**62


@entry_point
def advance(
    table: Array,
    indices: Array,
    progress: Array,
    kernel: Array,
    places: Array,
    ranks: Array,
    recent: Array,
    tol: float,
    shrinking: bool,
    last_iteration: int,
) -> int:
    """Iterate until a row of ``kernel`` is missing, or the result is ``CONVERGED`` or ``PAUSED``.

    ``ranks`` and ``recent`` are room to work in, for at least one and two entries per variable.
    """
    size, samples = table.shape[1], indices[SAMPLE]
    while True:
        if progress[PHASE] == STARTING:
            if progress[ITERATIONS] >= last_iteration:
                return PAUSED
            progress[UNTIL_SHRINKING] -= 1
            if progress[UNTIL_SHRINKING] == 0:
                progress[UNTIL_SHRINKING] = min(size, 1000)
                if shrinking:
                    _shrink(table, indices, progress, kernel, ranks, tol)
            progress[PHASE] = SELECTING
        active, j = progress[ACTIVE], -1
        if progress[RECENT_USED] + 2 * active > len(recent):
            _forget_recent(indices, progress)
        i, rise, fall = _steepest(table, active, ranks)
        if rise + fall >= tol:
            if places[samples[i]] < 0:
                return samples[i]
            indices[PLACE, i] = places[samples[i]]
            row_i = recent[_recall(i, indices, progress, kernel, recent) :][:active]
            j = _best_partner(table, active, i, row_i, ranks)
        if j < 0:
            if progress[PHASE] == CONFIRMING:
                return CONVERGED
            _widen(table, indices, progress, kernel)
            progress[PHASE] = CONFIRMING
            continue
        if places[samples[j]] < 0:
            return samples[j]
        indices[PLACE, j] = places[samples[j]]
        row_j = recent[_recall(j, indices, progress, kernel, recent) :][:active]
        new_i, new_j = _optimize_pair(table, i, j, row_i[j])
        change_i = _assign(table, i, new_i, row_i, kernel, indices)
        change_j = _assign(table, j, new_j, row_j, kernel, indices)
        slopes = table[SLOPE]
        for k in range(active):
            slopes[k] -= row_i[k] * change_i + row_j[k] * change_j
        if progress[PHASE] == CONFIRMING:
            progress[UNTIL_SHRINKING] = 1
        progress[ITERATIONS] += 1
        progress[PHASE] = STARTING


@compiled
def _flip(bits: int) -> int:
    """Turns the bits of a number into an integer that sorts as it does, and back."""
    return bits ^ ((bits >> 63) & (2**63 - 1))


@compiled
def _last_with(rank: Any, ranks: Array, active: int) -> int:
    last = -1
    for k in range(active):
        last = max(last, k if ranks[k] == rank else -1)
    return last


@compiled
def _steepest(table: Array, active: int, ranks: Array) -> tuple[int, float, float]:
    """The variable that gains most by rising, its slope, and the best slope for one that falls."""
    if active == 0:
        return -1, -np.inf, -np.inf
    slopes, can_rise, can_fall = table[SLOPE], table[RISE], table[FALL]
    rise = fall = _LOWEST_RANK
    for k in range(active):
        rank = _flip(np.float64(can_rise[k] + slopes[k]).view(np.int64))
        ranks[k], rise = rank, max(rise, rank)
        fall = max(fall, _flip(np.float64(can_fall[k] - slopes[k]).view(np.int64)))
    best_rise, best_fall = np.int64(_flip(rise)), np.int64(_flip(fall))
    return _last_with(rise, ranks, active), best_rise.view(np.float64), best_fall.view(np.float64)


@compiled
def _recall(i: int, indices: Array, progress: Array, kernel: Array, recent: Array) -> int:
    """Where its kernel with the active variables begins in ``recent``, now if not before."""
    samples, active, end = indices[SAMPLE], progress[ACTIVE], np.int64(indices[RECENT_END, i])
    if end == 0:
        indices[RECENT_END, i] = progress[RECENT_USED] = end = progress[RECENT_USED] + active
        row, out = kernel[indices[PLACE, i]], recent[end - active : end]
        for k in range(active):
            out[k] = row[samples[k]]
    return end - active


@compiled
def _forget_recent(indices: Array, progress: Array) -> None:
    progress[RECENT_USED] = 0
    for k in range(progress[ACTIVE]):
        indices[RECENT_END, k] = 0


@compiled
def _curvature(diagonal_i: float, diagonal_j: float, between: float) -> float:
    curvature = diagonal_i + diagonal_j - 2.0 * between
    return curvature if curvature > 0 else _LEAST_CURVATURE


@compiled
def _best_partner(table: Array, active: int, i: int, row_i: Array, ranks: Array) -> int:
    """The variable whose fall beside the rise of ``i`` gains most; -1 if none gains."""
    slopes, can_fall, diagonal = table[SLOPE], table[FALL], table[DIAGONAL]
    slope_i, diagonal_i, best = slopes[i], diagonal[i], np.int64(-1)
    for k in range(active):
        slope = slope_i - slopes[k] + can_fall[k]
        gain = slope * slope / _curvature(diagonal_i, diagonal[k], row_i[k])
        rank = np.float64(gain).view(np.int64) if slope > 0 else np.int64(-1)
        ranks[k], best = rank, max(best, rank)
    return -1 if best < 0 else _last_with(best, ranks, active)


@compiled
def _optimize_pair(table: Array, i: int, j: int, between: float) -> tuple[float, float]:
    """The best values for the two variables within their bounds."""
    sign_i, bound_i, old_i = table[SIGN, i], table[BOUND, i], table[ALPHA, i]
    sign_j, bound_j, old_j = table[SIGN, j], table[BOUND, j], table[ALPHA, j]
    curvature = _curvature(table[DIAGONAL, i], table[DIAGONAL, j], between)
    step = (table[SLOPE, i] - table[SLOPE, j]) / curvature
    new_i, new_j = old_i + sign_i * step, old_j - sign_j * step
    if sign_i != sign_j:  # their difference stays
        gap = old_i - old_j
        if (new_j if gap > 0 else new_i) < 0:
            new_i, new_j = max(gap, 0.0), max(-gap, 0.0)
        if gap > bound_i - bound_j:
            if new_i > bound_i:
                new_i, new_j = bound_i, bound_i - gap
        elif new_j > bound_j:
            new_i, new_j = bound_j + gap, bound_j
    else:
        new_i, new_j = _within(new_i, new_j, old_i + old_j, bound_i)
        new_j, new_i = _within(new_j, new_i, old_i + old_j, bound_j)
    return new_i, new_j


@compiled
def _within(value: float, other: float, total: float, bound: float) -> tuple[float, float]:
    """Two variables whose sum stays, with the first one no larger than it may be."""
    if total > bound:
        return (bound, total - bound) if value > bound else (value, other)
    return (total, 0.0) if other < 0 else (value, other)


@compiled
def _assign(table: Array, i: int, value: float, row: Array, kernel: Array, indices: Array) -> float:
    """``row`` is its kernel with the active variables. Returns its change times its sign."""
    old, bound, sign = table[ALPHA, i], table[BOUND, i], table[SIGN, i]
    was_bounded, is_bounded = old >= bound, value >= bound
    table[ALPHA, i], table[PEAK, i] = value, max(table[PEAK, i], value)
    table[RISE if sign > 0 else FALL, i] = -np.inf if is_bounded else 0.0
    table[FALL if sign > 0 else RISE, i] = -np.inf if value <= 0 else 0.0
    if is_bounded != was_bounded:
        slopes, factor = table[BOUNDED_SLOPE], sign * bound if is_bounded else -sign * bound
        for k in range(len(row)):
            slopes[k] -= factor * row[k]
        whole_row, inactive = kernel[indices[PLACE, i]], indices[SAMPLE][len(row) :]
        _subtract_row(slopes[len(row) :], factor, whole_row, inactive)
    return sign * (value - old)


@compiled
def _subtract_row(slopes: Array, factor: float, row: Array, samples: Array) -> None:
    for k in range(len(slopes)):
        slopes[k] -= factor * row[samples[k]]


@compiled
def _widen(table: Array, indices: Array, progress: Array, kernel: Array) -> None:
    """Make all variables active again, with the slopes that they have by now."""
    samples, active, size = indices[SAMPLE], progress[ACTIVE], table.shape[1]
    _forget_recent(indices, progress)
    for k in range(active, size):
        table[SLOPE, k] = table[BOUNDED_SLOPE, k] + table[FIRST_SLOPE, k]
    for i in range(active):
        if 0 < table[ALPHA, i] < table[BOUND, i]:
            factor = table[SIGN, i] * table[ALPHA, i]
            _subtract_row(
                table[SLOPE][active:], factor, kernel[indices[PLACE, i]], samples[active:]
            )
    progress[ACTIVE] = size


@compiled
def _shrink(
    table: Array, indices: Array, progress: Array, kernel: Array, ranks: Array, tol: float
) -> None:
    """Set aside the variables that will probably stay at their bounds."""
    _, rise, fall = _steepest(table, progress[ACTIVE], ranks)
    if not progress[WAS_WIDENED] and rise + fall <= tol * 10:
        progress[WAS_WIDENED] = 1
        _widen(table, indices, progress, kernel)
    _forget_recent(indices, progress)
    first, end = np.int64(0), progress[ACTIVE]
    while first < end:
        if _is_settled(table, end - 1, rise, fall):
            end -= 1
            continue
        if _is_settled(table, first, rise, fall):
            end -= 1
            for row in range(len(table)):
                table[row, first], table[row, end] = table[row, end], table[row, first]
            for row in range(len(indices)):
                indices[row, first], indices[row, end] = indices[row, end], indices[row, first]
        first += 1
    progress[ACTIVE] = end


@compiled
def _is_settled(table: Array, k: int, rise: float, fall: float) -> bool:
    if table[RISE, k] < 0:
        return table[SLOPE, k] > rise
    return table[FALL, k] < 0 and -table[SLOPE, k] > fall


@entry_point
def add_rows(totals: Array, factors: Array, matrix: Array, rows: Array) -> None:
    """Add these rows, times their factors, one after the other."""
    for k in range(len(rows)):
        row, factor = matrix[rows[k]], factors[k]
        for column in range(len(totals)):
            totals[column] += factor * row[column]


@entry_point
def tanh(values: Array) -> None:
    """C's function, in place on a vector. NumPy's rounds otherwise."""
    for k in range(len(values)):
        values[k] = math.tanh(values[k])


@entry_point
def sparse_distances(left: Sparse, right: Sparse, out: Array) -> None:
    """The squared distances between the rows of two matrices, summed in the order of columns."""
    (values, columns, starts), (other_values, other_columns, other_starts) = left, right
    for row in range(out.shape[0]):
        for other in range(out.shape[1]):
            a, b, total = starts[row], other_starts[other], 0.0
            while a < starts[row + 1] or b < other_starts[other + 1]:
                column = columns[a] if a < starts[row + 1] else _NO_COLUMN
                other_column = other_columns[b] if b < other_starts[other + 1] else _NO_COLUMN
                difference = 0.0
                if column <= other_column:
                    difference, a = values[a], a + 1
                if other_column <= column:
                    difference, b = difference - other_values[b], b + 1
                total += difference * difference
            out[row, other] = total
