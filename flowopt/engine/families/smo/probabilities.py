"""The compiled arithmetic that turns scores into probabilities, rounded as libsvm rounds it.

A sigmoid is fitted to each pair of classes as in Lin, Lin and Weng (2007), "A note on Platt's
probabilistic outputs for support vector machines". The pairs are coupled by the second method of
Wu, Lin and Weng (2004), "Probability estimates for multi-class classification by pairwise
coupling".
"""

import math

from .steps import Array, compiled, entry_point

_MOST_ITERATIONS = 100
#: No class of a pair gets a lower probability.
_LEAST = 1e-7


@entry_point
def fit_sigmoid(scores: Array, n_first: int) -> tuple[float, float]:
    """The slope and offset, by Newton's method. The samples of the first class come first."""
    n_second = len(scores) - n_first
    targets = ((n_first + 1.0) / (n_first + 2.0), 1 / (n_second + 2.0))
    slope, offset = 0.0, math.log((n_second + 1.0) / (n_first + 1.0))
    loss = _loss(scores, n_first, targets, slope, offset)
    for _ in range(_MOST_ITERATIONS):
        by_slope, by_offset, mixed = 0.0, 0.0, 0.0
        twice_by_slope = twice_by_offset = 1e-12
        for index, score in enumerate(scores):
            first, second = _shares(score * slope + offset)
            curvature, residual = first * second, targets[int(index >= n_first)] - first
            by_slope, by_offset = by_slope + score * residual, by_offset + residual
            twice_by_slope += score * score * curvature
            twice_by_offset += curvature
            mixed += score * curvature
        if abs(by_slope) < 1e-5 and abs(by_offset) < 1e-5:
            break
        determinant = twice_by_slope * twice_by_offset - mixed * mixed
        slope_step = (mixed * by_offset - twice_by_offset * by_slope) / determinant
        offset_step = (mixed * by_slope - twice_by_slope * by_offset) / determinant
        descent, length = by_slope * slope_step + by_offset * offset_step, 1.0
        while True:
            point = (slope + length * slope_step, offset + length * offset_step)
            new_loss = _loss(scores, n_first, targets, *point)
            if new_loss < loss + 0.0001 * length * descent:
                break
            if (length := length / 2) < 1e-10:
                return slope, offset
        (slope, offset), loss = point, new_loss
    return slope, offset


@compiled
def _shares(exponent: float) -> tuple[float, float]:
    """``1 / (1 + exp(exponent))`` and what is left of 1, without cancellation."""
    small = math.exp(-abs(exponent))
    lesser, greater = small / (1 + small), 1 / (1 + small)
    return (lesser, greater) if exponent >= 0 else (greater, lesser)


@compiled
def _loss(
    scores: Array, n_first: int, targets: tuple[float, float], slope: float, offset: float
) -> float:
    total = 0.0
    for index, score in enumerate(scores):
        exponent, target = score * slope + offset, targets[int(index >= n_first)]
        factor = target if exponent >= 0 else target - 1
        total += factor * exponent + math.log(1 + math.exp(-abs(exponent)))
    return total


@entry_point
def couple(exponents: Array, room: Array, out: Array) -> None:
    """Fill ``out`` from each sample's exponents for the pairs of classes.

    ``room`` has a column for each class, and a row for each and one more.
    """
    n_classes = out.shape[1]
    matrix, gradient = room[:n_classes], room[n_classes]
    for sample in range(len(out)):
        matrix[:], pair = 0, 0
        for i in range(n_classes):
            for j in range(i + 1, n_classes):
                first = min(max(_shares(exponents[sample, pair])[0], _LEAST), 1 - _LEAST)
                second, pair = 1 - first, pair + 1
                matrix[i, i] += second * second
                matrix[j, j] += first * first
                matrix[i, j] = matrix[j, i] = -second * first
        _minimize(matrix, gradient, out[sample])


@compiled
def _minimize(matrix: Array, gradient: Array, shares: Array) -> None:
    """Find the shares with the least ``shares @ matrix @ shares``, moving one at a time."""
    size = len(shares)
    shares[:] = 1 / size
    for _ in range(max(_MOST_ITERATIONS, size)):
        value, farthest = 0.0, 0.0
        for i in range(size):
            gradient[i] = 0
            for j in range(size):
                gradient[i] += matrix[i, j] * shares[j]
            value += shares[i] * gradient[i]
        for i in range(size):
            farthest = max(farthest, abs(gradient[i] - value))
        if farthest < 0.005 / size:
            return
        for i in range(size):
            step = (value - gradient[i]) / matrix[i, i]
            shares[i] += step
            total = 1 + step
            value = (value + step * (step * matrix[i, i] + 2 * gradient[i])) / total / total
            for j in range(size):
                gradient[j] = (gradient[j] + step * matrix[i, j]) / total
                shares[j] /= total
