"""Trying a loaded or exported model on a few training rows, which go into no file."""

import warnings
from typing import Any

import numpy as np
from scipy import sparse

from ..data import Batch, FeatureVector, PredictionVector, Recordings
from ..errors import InputError, describe

_ROWS = 32
#: How much of a recording is tried, and the sampling rate to assume if it does not give one.
_SECONDS, _USUAL_RATE = 120, 500


class TrialRows:
    """A few rows from all over the training data. A pickle or a deep copy of this holds none."""

    def __init__(self, data: Batch | None = None) -> None:
        self.rows: Batch | None = None
        if isinstance(data, Recordings):
            self.rows = _excerpt(data[:1])
        elif data is not None:
            self.rows = data.take(np.linspace(0, len(data) - 1, min(len(data), _ROWS), dtype=int))

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return TrialRows, ()


def _excerpt(recording: Recordings) -> Recordings:
    """The stretch around the middle marker. All of a long recording would be slow to filter."""
    [markers], length = recording.markers, int(_SECONDS * (recording.sfreq or _USUAL_RATE))
    middle = np.sort(markers.positions)[len(markers.positions) // 2] if len(markers.names) else 0
    start = max(min(int(middle) - length // 2, recording.X[0].shape[1] - length), 0)

    def cut(signal: Any) -> Any:
        return None if signal is None else signal[..., start : start + length].copy()

    excerpt = recording.map(lambda whole: whole.replace(X=cut(whole.X), spare=cut(whole.spare)))
    return excerpt.with_markers([markers.counted_from(start)])


def rows_to_try(chain: Any) -> Batch | None:
    """Rows that the chain can predict. A loaded one has no training rows, so they are made up."""
    if (rows := _training_rows(chain)) is not None:
        return rows
    layout = vars(chain).get("_input_layout", {})
    if len(shape := layout.get("sample_shape", ())) != 1:
        return None
    X: Any = np.random.default_rng(0).exponential(size=(_ROWS, *shape))
    if layout["is_frame"]:
        import pandas as pd

        X = pd.DataFrame(X, columns=layout["feature_names"])
        X[layout["text_columns"]] = "some text"
    rows = FeatureVector(X, feature_names=layout["feature_names"])
    try:
        outputs(chain, rows)
    except InputError:  # an encoder may refuse unknown categories, for one
        return None
    return rows


def _training_rows(chain: Any) -> Batch | None:
    return vars(chain).get("_trial_rows", TrialRows()).rows


def check_predicts_the_same(chain: Any, loaded: Any) -> None:
    """Raise ``InputError`` unless the loaded chain gives what the trained one does."""
    if (rows := _training_rows(chain)) is None:
        return  # the chain was itself loaded, and so has passed this check
    try:
        expected = outputs(chain, rows, "it cannot predict even its training data")
    except InputError:
        if isinstance(rows, Recordings):  # this one may have no window, as a run of rest has none
            return
        raise
    found = outputs(loaded, rows, "once loaded, it would not predict")
    # An estimator that draws anew on each call does not agree with itself either.
    if not agree(expected, found) and agree(expected, outputs(chain, rows)):
        raise InputError("once loaded, it would predict differently.")


def outputs(chain: Any, rows: Batch, complaint: str = "it fails") -> list[Any]:
    """All that the chain gives for the rows. A failure is an ``InputError`` with the complaint."""
    try:
        with warnings.catch_warnings(action="ignore"):  # training has given them, for all rows
            output = chain._execute(rows)  # execute would queue the rows for present_label
            if isinstance(output, PredictionVector):
                return [output.predicted, output.X, output.probabilities]
            return [output.X]
    except Exception as error:
        raise InputError(f"{complaint}. {describe(error)}") from error


def agree(one: Any, other: Any) -> bool:
    """Whether two outputs are the same, but for rounding."""
    if isinstance(one, list):
        return len(one) == len(other) and all(map(agree, one, other))
    if sparse.issparse(one):
        return agree([one.data, *one.nonzero()], [other.data, *other.nonzero()])
    one, other = np.asarray(one), np.asarray(other)
    if one.shape != other.shape:
        return False
    if one.dtype.kind != "f":
        return np.array_equal(one.astype(str), other.astype(str))
    # Threads may add up in another order, which shows in the last digits.
    tolerance = np.sqrt(np.finfo(one.dtype).eps)
    scale = np.abs(one[np.isfinite(one)]).max(initial=0)
    return np.allclose(one, other, tolerance, tolerance * scale, equal_nan=True)
