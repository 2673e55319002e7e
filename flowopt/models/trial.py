"""Trying a loaded model on a few training rows, which stay in memory and go into no file."""

from typing import Any

import numpy as np
from scipy import sparse

from ..data import Batch, PredictionVector, Recordings
from ..errors import InputError, describe

_ROWS = 32


class TrialRows:
    """A few rows from all over the training data. A pickle or a deep copy of this holds none."""

    def __init__(self, data: Batch | None = None) -> None:
        self.rows: Batch | None = None
        if data is not None:
            count = 1 if isinstance(data, Recordings) else min(len(data), _ROWS)
            self.rows = data.take(np.linspace(0, len(data) - 1, count, dtype=int))

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return TrialRows, ()


def check_predicts_the_same(chain: Any, loaded: Any) -> None:
    """Raise ``InputError`` unless the loaded chain gives what the trained one does."""
    rows = vars(chain).get("_trial_rows", TrialRows()).rows
    if rows is None:  # the chain was itself loaded, and so has passed this check
        return
    expected = _outputs(chain, rows, "it cannot predict even its training data")
    found = _outputs(loaded, rows, "once loaded, it would not predict")
    # An estimator that draws anew on each call does not agree with itself either.
    if not _agree(expected, found) and _agree(expected, _outputs(chain, rows, "it fails")):
        raise InputError("once loaded, it would predict differently.")


def _outputs(chain: Any, rows: Batch, complaint: str) -> list[Any]:
    try:
        output = chain._execute(rows)  # not execute, which would queue the rows for present_label
        if isinstance(output, PredictionVector):
            return [output.predicted, output.X, output.probabilities]
        return [output.X]
    except Exception as error:
        raise InputError(f"{complaint}. {describe(error)}") from error


def _agree(one: Any, other: Any) -> bool:
    if isinstance(one, list):
        return len(one) == len(other) and all(map(_agree, one, other))
    if sparse.issparse(one):
        return _agree([one.data, *one.nonzero()], [other.data, *other.nonzero()])
    one, other = np.asarray(one), np.asarray(other)
    if one.shape != other.shape:
        return False
    if one.dtype.kind != "f":
        return np.array_equal(one.astype(str), other.astype(str))
    # Threads may add up in another order, which shows in the last digits.
    tolerance = np.sqrt(np.finfo(one.dtype).eps)
    scale = np.abs(one[np.isfinite(one)]).max(initial=0)
    return np.allclose(one, other, tolerance, tolerance * scale, equal_nan=True)
