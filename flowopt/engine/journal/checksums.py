"""A few numbers that change if a fitted chain computes anything else.

A check compares them beside the score, because a coarse metric such as accuracy often stays the
same when the code has changed. Unlike a hash, they are hardly moved by rounding.
"""

import zlib
from numbers import Real
from typing import Any

import numpy as np
from scipy.sparse import issparse

from ...data import ModelPrediction
from ..problem import Stage

#: So many rows stand for the features that the last step was trained on.
_SAMPLE = 64


def checksums(stage: Stage) -> tuple[float, ...]:
    """Of the last step's input, and of the answers that it has given to the scorer."""
    try:
        features = stage.train.inputs if isinstance(stage.train, ModelPrediction) else stage.train
        rows = np.arange(0, len(features), max(1, len(features) // _SAMPLE))
        arrays = [features.take(rows).X]
        if isinstance(stage.test, ModelPrediction):
            arrays += stage.test.responses.values()
        return tuple(total for array in arrays for total in _sums(array))
    except Exception:  # a user's step may put out any object; the score still counts
        return ()


def _sums(array: Any) -> list[float]:
    """Of the positive and of the negative values, which would cancel, weighted by their place."""
    values = np.ravel(array.tocsr().data if issparse(array) else np.asarray(array))
    if values.dtype.kind not in "biuf":
        values = np.array([_number(value) for value in values.tolist()])
    weighted = np.nan_to_num(values, posinf=0, neginf=0) * np.linspace(1, 2, len(values))
    return [float(weighted.clip(min=0).sum()), float(weighted.clip(max=0).sum())]


def _number(value: Any) -> float:
    if isinstance(value, str):
        return zlib.crc32(value.encode(errors="replace")) / 2**32
    return float(value) if isinstance(value, Real) else 0.0
