"""A few numbers that change if a fitted chain computes anything else.

A check compares them beside the score, because a coarse metric such as accuracy often stays the
same when the code has changed. Unlike a hash, they are hardly moved by rounding.
"""

import math
import zlib
from numbers import Real
from typing import Any

import numpy as np
from scipy.sparse import issparse

from ...data import ModelPrediction
from ...data.batch import take_rows
from ..problem import Stage

#: So many rows stand for the features that the last step was trained on.
_SAMPLE = 64


def checksums(stage: Stage) -> tuple[float, ...]:
    """Of the last step's input, and of the answers that it has given to the scorer."""
    try:
        features = stage.train.inputs if isinstance(stage.train, ModelPrediction) else stage.train
        rows = np.arange(0, len(features), max(1, len(features) // _SAMPLE))
        sums = _sums(take_rows(features.X, rows))
        if isinstance(stage.test, ModelPrediction):
            for answers in stage.test.responses.values():
                sums += _sums(answers)
    except Exception:  # a user's step may put out any object; the score still counts
        return ()
    return sums


def _sums(array: Any) -> tuple[float, ...]:
    """Of the positive and of the negative values, which would cancel, weighted by their place."""
    values = (array.tocsr().data if issparse(array) else np.asarray(array)).ravel()
    if values.dtype.kind not in "biuf":
        values = np.array([_number(value) for value in values.tolist()])
    weights, size = np.arange(len(values), 2.0 * len(values)), max(1, len(values))
    above, below = np.maximum(values, 0).dot(weights), np.minimum(values, 0).dot(weights)
    if not math.isfinite(above - below) and not (is_finite := np.isfinite(values)).all():
        return _sums(np.where(is_finite, values, 0))
    return float(above) / size, float(below) / size


def _number(value: Any) -> float:
    if isinstance(value, str):
        return zlib.crc32(value.encode(errors="replace")) / 2**32
    return float(value) if isinstance(value, Real) else 0.0
