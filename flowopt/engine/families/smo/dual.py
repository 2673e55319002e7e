"""Solves one dual problem: that of a pair of classes, or of a regression."""

from typing import Any, NamedTuple

import numpy as np

from . import layout, steps
from .layout import ALPHA, BOUND, FALL, RISE, SAMPLE, SIGN, SLOPE
from .matrices import TrainingKernel

#: The compiled loop returns after about this much work, so that Ctrl-C can stop it.
_VISITS_PER_CALL = 2**27
#: So many entries of the kernel stay in the processor's cache, in the order of the variables.
_RECENT_SIZE = 2**17


class Dual(NamedTuple):
    #: Each variable's value times its sign.
    coefficients: np.ndarray
    intercept: float
    n_iterations: int
    has_converged: bool
    #: The largest share of its bound that any variable has ever had.
    peak: float


def solve(
    svm: Any,
    kernel: TrainingKernel,
    samples: np.ndarray,
    signs: np.ndarray,
    slopes: np.ndarray,
    bounds: np.ndarray,
) -> Dual:
    """The arrays have an entry per variable, as ``layout`` describes them. All start at zero."""
    size = len(samples)
    table = np.zeros((layout.TABLE_ROWS, size))
    table[BOUND], table[SIGN], table[layout.DIAGONAL] = bounds, signs, kernel.diagonal[samples]
    table[SLOPE] = table[layout.FIRST_SLOPE] = slopes
    table[RISE][signs < 0] = table[FALL][signs > 0] = -np.inf
    indices = np.zeros((layout.RECENT_END + 1, size), dtype=np.uint32)
    indices[SAMPLE], indices[layout.ORIGIN] = samples, np.arange(size)
    progress = np.zeros(layout.PHASE + 1, dtype=np.int64)
    progress[layout.ACTIVE], progress[layout.UNTIL_SHRINKING] = size, min(size, 1000) + 1
    arrays = (table, indices, progress, kernel.stored, kernel.places)
    room = (np.empty(size, np.int64), np.empty(max(_RECENT_SIZE, 2 * size), np.float32))
    limit = np.inf if svm.max_iter < 0 else int(svm.max_iter)
    while True:
        pause = min(limit, int(progress[layout.ITERATIONS]) + _VISITS_PER_CALL // size)
        status = steps.advance(*arrays, *room, float(svm.tol), bool(svm.shrinking), pause)
        if status >= 0:
            kernel.add(_wanted_rows(status, table, indices[SAMPLE], kernel))
        elif status == layout.CONVERGED or pause == limit:
            break
    coefficients = np.empty(size)
    coefficients[indices[layout.ORIGIN]] = table[ALPHA] * table[SIGN]
    return Dual(
        coefficients,
        _intercept(table[:, : progress[layout.ACTIVE]]),
        int(progress[layout.ITERATIONS]),
        status == layout.CONVERGED,
        (table[layout.PEAK] / table[BOUND]).max(),
    )


def _wanted_rows(
    missing: int, table: np.ndarray, samples: np.ndarray, kernel: TrainingKernel
) -> np.ndarray:
    """Rows are cheaper in batches, so those of the steepest variables come with the missing one."""
    lacking = np.flatnonzero(kernel.places[samples] < 0)
    if len(lacking) > kernel.batch_size:
        slopes, count = table[SLOPE, lacking], (kernel.batch_size - 1) // 2
        directions = (table[RISE, lacking] + slopes, table[FALL, lacking] - slopes)
        lacking = lacking[np.argpartition(directions, -count)[:, -count:].ravel()]
    is_wanted = np.zeros(len(kernel.places), bool)
    is_wanted[samples[lacking]] = is_wanted[missing] = True
    return np.flatnonzero(is_wanted)


def _intercept(table: np.ndarray) -> float:
    """The mean slope of the variables between their bounds, or else the middle of its range."""
    slopes, can_rise, can_fall = table[SLOPE], table[RISE] == 0, table[FALL] == 0
    if len(free := slopes[can_rise & can_fall]):
        return free.cumsum()[-1] / len(free)  # sum() would add them in another order
    return (slopes[can_rise].max(initial=-np.inf) + slopes[can_fall].min(initial=np.inf)) / 2
