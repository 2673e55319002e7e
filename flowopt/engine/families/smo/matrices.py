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
    """The system gives memory only to the rows that are written."""

    def __init__(self, shape: tuple[int, int], dtype: Any = np.float64) -> None:
        self.matrix, self.has_row = np.empty(shape, dtype), np.zeros(shape[0], bool)
        self.batch_size = max(32, 2 * BLOCK // shape[1])
        #: The time that its rows have taken so far.
        self.seconds = 0.0

    def fill(self, rows: np.ndarray, compute: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        """The whole matrix, of which at least these rows are valid."""
        started, lacking = perf_counter(), rows[~self.has_row[rows]]
        for block in slices(len(lacking), self.batch_size):
            self.matrix[lacking[block]] = compute(lacking[block])
        self.has_row[lacking] = True
        self.seconds += perf_counter() - started
        return self.matrix

    def seconds_for(self, rows: np.ndarray) -> float:
        """About what these of its rows took."""
        return self.seconds * len(rows) / max(int(np.count_nonzero(self.has_row)), 1)


class Samples:
    """The training samples, with what all kernels need to know of them."""

    def __init__(self, X: Any) -> None:
        if issparse(X):
            self.X = X = X.sorted_indices()
            if not X.has_canonical_format:
                raise StepAside("sparse data with repeated entries")
            self.transposed, self.squares = X.T.tocsr(), X.multiply(X) @ np.ones(X.shape[1])
        else:
            self.X, self.transposed, self.squares = X, X.T, np.vecdot(X, X)
        #: How far two orders of summing a product can differ, relative to the samples' lengths.
        self.rounding = 0 if issparse(X) or has_exact_products(X) else (X.shape[1] + 8) * _EPSILON
        self.lengths = np.sqrt(self.squares)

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
        super().__init__((size, size), np.float32)
        self._samples, self._kernel = samples, kernel
        self.diagonal = self._exact(samples.squares, 2 * samples.squares)

    def add(self, rows: np.ndarray) -> None:
        self.fill(rows, self._compute)

    def _exact(self, products: np.ndarray, squares: np.ndarray) -> np.ndarray:
        """``squares`` has the sum of both samples' squared lengths for each product."""
        pairs = squares - 2 * products if self._kernel.kernel == "rbf" else products
        return exact_values(self._kernel, pairs[None])[0]

    def _compute(self, rows: np.ndarray) -> np.ndarray:
        X, squares = self._samples.X, self._samples.squares
        products = X[rows] @ self._samples.transposed
        values, errors = self._estimate(products.toarray() if issparse(X) else products, rows)
        rounded, highest = np.empty((2, *values.shape), np.float32)
        np.subtract(values, errors, out=rounded)
        np.add(values, errors, out=highest)
        if len(doubtful := np.flatnonzero(rounded != highest)):
            places, columns = np.divmod(doubtful, len(squares))
            if issparse(X):
                exact = products.toarray()[places, columns]
            elif len(places) * X.shape[1] < rounded.size:
                exact = np.vecdot(X[rows[places]], X[columns])
            else:  # copying so many samples would take longer than all products
                exact = held_out_pairs(X[rows], X, distances=False)[places, columns]
            rounded[places, columns] = self._exact(exact, squares[rows[places]] + squares[columns])
        if not np.isfinite(rounded).all():
            raise StepAside("a kernel that is not finite")
        return rounded

    def _estimate(self, products: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, Any]:
        """The kernel, and bounds on its distance from libsvm's. It may overwrite ``products``."""
        kernel, samples = self._kernel, self._samples
        largest = samples.lengths[rows, None] * samples.lengths.max()
        if kernel.kernel == "linear":
            return products, samples.rounding * largest
        if kernel.kernel == "rbf":
            products *= -2
            products += samples.squares[rows, None] + samples.squares
            products *= -kernel.gamma
            values = np.exp(products, out=products)
            # The exponents' error is the relative one of the values.
            error = 4 * kernel.gamma * samples.rounding * samples.squares.max() + _FUNCTION_ERROR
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
