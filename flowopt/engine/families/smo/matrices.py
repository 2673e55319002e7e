"""Kernel matrices whose rows are computed when a candidate first needs them."""

import math
from collections.abc import Callable
from time import perf_counter
from typing import Any

import numpy as np
from scipy.sparse import issparse

from ..contract import StepAside
from ..kernels import BLOCK, Kernel, has_exact_products, held_out_pairs, slices
from . import steps

#: Twice the largest relative error of one operation.
_EPSILON = np.finfo(float).eps
#: Far more than NumPy's ``exp`` and ``tanh`` differ from C's, relative to their value.
_FUNCTION_ERROR = 32 * _EPSILON


class LazyMatrix:
    """Rows are stored in the order in which they come, so the rest takes no real memory."""

    def __init__(
        self, shape: tuple[int, int], dtype: Any = np.float64, least_batch: int = 32
    ) -> None:
        self.stored = np.empty(shape, dtype)
        #: Where each row is in ``stored``, or -1.
        self.places = np.full(shape[0], -1, np.intp)
        self.batch_size = max(least_batch, 2 * BLOCK // shape[1])
        #: The time that its rows have taken so far.
        self.seconds = 0.0
        self._count = 0

    def fill(self, rows: np.ndarray, compute: Callable[[np.ndarray], np.ndarray]) -> None:
        """Store those of these distinct rows that it lacks."""
        started, lacking = perf_counter(), rows[self.places[rows] < 0]
        for batch in (lacking[part] for part in slices(len(lacking), self.batch_size)):
            start, stop = self._count, self._count + len(batch)
            self.stored[start:stop] = compute(batch)
            self.places[batch], self._count = np.arange(start, stop), stop
        self.seconds += perf_counter() - started

    def take(self, rows: np.ndarray) -> np.ndarray:
        return self.stored[self.places[rows]]

    def seconds_for(self, rows: np.ndarray) -> float:
        """About what these of its rows took."""
        return self.seconds * len(rows) / max(self._count, 1)


class Samples:
    """The training samples, with what all kernels need to know of them."""

    def __init__(self, X: Any) -> None:
        if issparse(X):
            self.X = X = X.sorted_indices()
            if not X.has_canonical_format:
                raise StepAside("sparse data with repeated entries")
            self.transposed, self.squares = X.T.tocsr(), X.multiply(X) @ np.ones(X.shape[1])
        else:
            self.X, self.squares = X, np.vecdot(X, X)
        #: How far two orders of summing a product can differ, relative to the samples' lengths.
        self.rounding = 0 if issparse(X) or has_exact_products(X) else (X.shape[1] + 8) * _EPSILON
        self.lengths = np.sqrt(self.squares)
        self.longest = self.lengths.max()

    def pairs_with(self, new: Any, rows: np.ndarray, *, distances: bool) -> np.ndarray:
        """The products or squared distances of these rows and new samples, as libsvm predicts."""
        if not (distances and issparse(new)):
            return held_out_pairs(self.X[rows], new, distances=distances)
        pairs = np.empty((len(rows), new.shape[0]))
        steps.sparse_distances(_sparse_parts(self.X[rows]), _sparse_parts(new), pairs)
        return pairs


def _sparse_parts(X: Any) -> steps.Sparse:
    X = X.sorted_indices()
    return X.data, X.indices.astype(np.int64), X.indptr.astype(np.int64)


def _exact_products(left: np.ndarray, right: np.ndarray, i: np.ndarray, j: np.ndarray) -> Any:
    """Those of the rows ``i`` on the left with the rows ``j`` on the right, as libsvm sums them."""
    if len(i) * left.shape[1] < len(left) * len(right):
        return np.vecdot(left[i], right[j])
    return held_out_pairs(left, right, distances=False)[i, j]  # this copies no rows


def exact_values(kernel: Kernel, pairs: np.ndarray) -> np.ndarray:
    """``Kernel.of`` for any kernel."""
    if kernel.kernel != "sigmoid":
        return kernel.of(pairs)
    values = np.ascontiguousarray(kernel.gamma * pairs + kernel.coef0)
    steps.tanh(values.reshape(-1))
    return values


class TrainingKernel(LazyMatrix):
    """The kernel of all training samples, in single precision as libsvm keeps it.

    That rounding hides nearly all the differences between libsvm's arithmetic and the much faster
    one of a matrix product. Only the entries for which it might not are computed in libsvm's way.
    """

    def __init__(self, samples: Samples, kernel: Kernel) -> None:
        size = len(samples.squares)
        # A large batch brings rows that are never used, but saves passes over wide samples.
        super().__init__((size, size), np.float32, 12 if samples.X.shape[1] < 100 else 32)
        self._samples, self._kernel = samples, kernel
        self.diagonal = self._exact(samples.squares, 2 * samples.squares)

    def add(self, rows: np.ndarray) -> None:
        self.fill(rows, self._compute)

    def _exact(self, products: np.ndarray, squares: np.ndarray) -> np.ndarray:
        """``squares`` has the sum of both samples' squared lengths for each product."""
        pairs = squares - 2 * products if self._kernel.kernel == "rbf" else products
        return exact_values(self._kernel, pairs[None])[0]

    def _compute(self, rows: np.ndarray) -> np.ndarray:
        """In blocks of columns, since each large temporary array would cost fresh memory."""
        X = self._samples.X
        left, rounded = X[rows], np.empty((len(rows), X.shape[0]), np.float32)
        sparse_products = (left @ self._samples.transposed).toarray() if issparse(X) else None
        for columns in slices(X.shape[0], max(1, BLOCK // len(rows))):
            exact = None if sparse_products is None else sparse_products[:, columns]
            products = left @ X[columns].T if exact is None else exact.copy()
            values, errors = self._estimate(products, rows, columns)
            block, highest = rounded[:, columns], np.empty(values.shape, np.float32)
            np.subtract(values, errors, out=block)
            np.add(values, errors, out=highest)
            if len(doubtful := np.flatnonzero(block != highest)):
                i, j = np.divmod(doubtful, block.shape[1])
                products = _exact_products(left, X[columns], i, j) if exact is None else exact[i, j]
                squares = self._samples.squares
                block[i, j] = self._exact(products, squares[rows[i]] + squares[columns][j])
        if not np.isfinite(rounded).all():
            raise StepAside("a kernel that is not finite")
        return rounded

    def _estimate(
        self, products: np.ndarray, rows: np.ndarray, columns: slice
    ) -> tuple[np.ndarray, Any]:
        """The kernel, and bounds on its distance from libsvm's. It may overwrite ``products``."""
        kernel, samples = self._kernel, self._samples
        largest = samples.lengths[rows, None] * samples.longest
        if kernel.kernel == "linear":
            return products, samples.rounding * largest
        if kernel.kernel == "rbf":
            products *= -2
            products += samples.squares[rows, None] + samples.squares[columns]
            products *= -kernel.gamma
            values = np.exp(products, out=products)
            # The exponents' error is the relative one of the values.
            error = 4 * kernel.gamma * samples.rounding * samples.longest**2 + _FUNCTION_ERROR
            return values, values * error if error < 1e-6 else math.inf
        products *= kernel.gamma
        products += kernel.coef0
        error = samples.rounding * (kernel.gamma * largest + abs(kernel.coef0))
        if kernel.kernel == "sigmoid":
            values = np.tanh(products, out=products)
            return values, error + _FUNCTION_ERROR * np.abs(values)
        highest = kernel.power(np.abs(products) + error) * (1 + kernel.degree * _FUNCTION_ERROR)
        values = kernel.power(products)
        return values, highest - np.abs(values)
