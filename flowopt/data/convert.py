"""From what users pass as ``X`` to a batch."""

from reprlib import repr as shorten
from typing import Any

import numpy as np

from ..errors import InputError
from .batch import Batch
from .features import FeatureVector, as_pandas
from .from_mne import from_mne, is_mne
from .series import TimeSeries


def as_batch(X: Any, y: Any = None, **annotations: Any) -> Batch:
    """A batch as it is, a 3-D array as a TimeSeries, and a table as a FeatureVector.

    MNE's ``Epochs`` become a TimeSeries and ``Raw`` Recordings, alone or in a list.
    """
    objects = X if isinstance(X, list | tuple) else [X]
    if objects and is_mne(objects[0]):
        X = from_mne(objects)
    if isinstance(X, Batch):
        return X.annotate(y=y, **annotations)
    X = as_pandas(X)
    if hasattr(X, "tocsr"):
        X = X.tocsr()
    elif not hasattr(X, "iloc"):
        is_text = isinstance(X, list | tuple) and all(isinstance(item, str) for item in X)
        X = _array(X, object if is_text else None)
    return (TimeSeries if X.ndim == 3 else FeatureVector)(X, y, **annotations)


def _array(X: Any, dtype: Any) -> np.ndarray:
    try:
        array = np.asarray(X, dtype=dtype)
    except ValueError:
        raise InputError("The samples of X must all have one shape.") from None
    if not array.ndim:
        raise InputError(f"X must be an array, a DataFrame or a TimeSeries, not {shorten(X)}.")
    return array
