"""Kernel matrices with libsvm's own rounding.

Its solver stops at a tolerance, so a last digit can send it down another path to other scores.
Each entry is therefore one BLAS dot product, as in libsvm, not part of a faster matrix product.

Matrices are filled in blocks of rows, so that temporary arrays stay small beside them.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import issparse
from scipy.special import inv_boxcox

#: Numbers in a block of rows that stays in the processor's cache.
BLOCK = 2**15


class Kernel(NamedTuple):
    """The fields are arguments of libsvm."""

    kernel: str
    gamma: float = 0.0
    degree: int = 0
    coef0: float = 0.0

    def of(self, pairs: np.ndarray) -> np.ndarray:
        """The kernel for squared distances if it is ``rbf``, and otherwise for products."""
        if self.kernel == "linear":
            return pairs
        if self.kernel == "rbf":  # it needs no temporary array
            return self._of_block(pairs)
        matrix = np.empty_like(pairs)
        for rows in slices(len(pairs), max(1, BLOCK // pairs.shape[1])):
            matrix[rows] = self._of_block(pairs[rows])
        return matrix

    def _of_block(self, pairs: np.ndarray) -> np.ndarray:
        if self.kernel == "rbf":
            exponents = pairs * -self.gamma
            return inv_boxcox(exponents, 0.0, out=exponents)  # C's exp; NumPy's rounds otherwise
        return self.power(self.gamma * pairs + self.coef0)

    def power(self, base: np.ndarray) -> np.ndarray:
        """``base ** degree`` by repeated squaring, in libsvm's order."""
        power = None
        for place, bit in enumerate(reversed(f"{self.degree:b}")):
            base = base * base if place else base
            if bit == "1":
                power = base if power is None else power * base
        return np.ones_like(base) if power is None else power

    def of_training(self, pairs: np.ndarray) -> np.ndarray:
        """``of`` for all pairs of training rows. Distances are symmetric, so half of them do."""
        if self.kernel != "rbf":
            return self.of(pairs)
        matrix = np.empty_like(pairs)
        for rows in slices(len(pairs), 64):
            block = self._of_block(pairs[rows, : rows.stop])
            matrix[rows, : rows.stop], matrix[: rows.stop, rows] = block, block.T
        return matrix


def training_pairs(X: Any, *, distances: bool) -> np.ndarray:
    """The products of all rows, or their squared distances."""
    if issparse(X) or has_exact_products(X):
        return held_out_pairs(X, X, distances=distances)
    pairs, squares = np.empty((len(X), len(X))), np.vecdot(X, X)
    for rows in slices(len(X), int(np.clip(BLOCK // X.shape[1], 8, 64))):
        block = np.vecdot(X[: rows.stop, None], X[rows])
        if distances:
            block = squares[: rows.stop, None] + squares[rows] - 2 * block
        pairs[: rows.stop, rows], pairs[rows, : rows.stop] = block, block.T
    return pairs


def held_out_pairs(new: Any, X: Any, *, distances: bool) -> np.ndarray:
    """As ``training_pairs``; but when it predicts, libsvm takes distances from differences."""
    if issparse(X):
        return _sparse_products(new.sorted_indices(), X.T.tocsr())
    if has_exact_products(new) and has_exact_products(X):
        pairs = new @ X.T
        if distances:
            pairs *= -2
            pairs += np.vecdot(X, X)
            pairs += np.vecdot(new, new)[:, None]
        return pairs
    pairs = np.empty((len(new), len(X)))
    n_columns = max(1, min(len(X), BLOCK // X.shape[1] // 8))
    for columns in slices(len(X), n_columns):
        for rows in slices(len(new), max(1, BLOCK // X.shape[1] // n_columns)):
            left, right = new[rows, None], X[columns]
            if distances:
                left = right = left - right
            pairs[rows, columns] = np.vecdot(left, right)
    return pairs


def has_exact_products(X: Any) -> bool:
    """Whether it holds small whole numbers, such as pixels, whose sums of products never round."""
    if type(X) is not np.ndarray or not (X.round() == X).all():
        return False
    return 4 * X.shape[1] * max(float(X.max()), -float(X.min())) ** 2 < 2**53


def _sparse_products(left: Any, right: Any) -> np.ndarray:
    products = np.empty((left.shape[0], right.shape[1]))
    for rows in slices(len(products), 128):
        (left[rows] @ right).toarray(out=products[rows])
    return products


def slices(size: int, step: int) -> list[slice]:
    return [slice(start, min(start + step, size)) for start in range(0, size, step)]
