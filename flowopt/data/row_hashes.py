"""Hashes of the values in each row, for any form of ``X``. Zero and a missing value hash to 0."""

from typing import Any

import numpy as np

#: Wider data is hashed in this many bands of neighbouring columns.
MOST_BANDS = 32
#: Rows are hashed in chunks of about this many values, so that memory stays small.
_CHUNK = 100_000


def band_hashes(X: Any) -> np.ndarray:
    """An array of rows x bands. Two rows have the same hash in a band if they are equal there."""
    n_rows, width = X.shape[0], int(np.prod(X.shape[1:]))
    n_bands = min(width, MOST_BANDS)
    bands = np.arange(width) * n_bands // max(width, 1)
    hashes = np.zeros((n_rows, n_bands), np.uint64)
    if hasattr(X, "tocoo"):
        cells = X.tocoo()
        np.add.at(hashes, (cells.row, bands[cells.col]), _hashed(cells.data, cells.col))
    elif hasattr(X, "iloc") or X.dtype.kind not in "biuf":
        for position, column in enumerate(columns_of(X)):
            hashes[:, bands[position]] += _hashed(_as_numbers(column), np.array([position]))
    else:
        starts, step = bands.searchsorted(np.arange(n_bands)), _CHUNK // max(width, 1) + 1
        for first in range(0, n_rows if width else 0, step):
            values = _hashed(X[first : first + step].reshape(-1, width), np.arange(width))
            hashes[first : first + step] = np.add.reduceat(values, starts, axis=1)
    return hashes


def columns_of(X: Any) -> list[np.ndarray]:
    """The columns of a dense table. A list of texts is one column."""
    if hasattr(X, "columns"):
        return [column.to_numpy() for _, column in X.items()]
    return list(np.asarray(X).reshape(len(X), -1).T)


def value_codes(column: np.ndarray) -> np.ndarray:
    """Each value's number, counted from 1 as the values first occur; 0 where it is missing."""
    import pandas as pd

    try:
        return pd.factorize(column)[0] + 1
    except TypeError:  # cells such as lists and dicts have no hash
        return value_codes(np.array([repr(cell) for cell in column], dtype=object))


def _as_numbers(column: np.ndarray) -> np.ndarray:
    return column if column.dtype.kind in "biuf" else value_codes(column)


def _hashed(values: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """Scramble each value with its position, so that a sum of the results is a hash too."""
    if values.dtype.kind == "f":
        floats = np.add(values, 0.0, dtype=np.float64)  # this copy also turns -0.0 into 0.0
        floats[np.isnan(floats)] = 0.0
        bits = floats.view(np.uint64)
    else:
        bits = values.astype(np.uint64)
    # Odd factors and shifts are reversible, so two values of one column never collide.
    for factor in (0x9E3779B97F4A7C15, 2 * positions.astype(np.uint64) + 1, 0xD6E8FEB86659FD93):
        bits ^= bits >> 32
        bits *= factor
    return bits ^ (bits >> 32)
