"""From what users pass as ``X`` to a batch."""

from typing import Any

import numpy as np

from ..errors import InputError
from .batch import Batch
from .features import FeatureVector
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
    if X is None or isinstance(X, str):
        raise InputError(f"X must be an array, a DataFrame or a TimeSeries, not {X!r}.")
    if hasattr(X, "tocsr"):
        X = X.tocsr()
    elif not hasattr(X, "iloc"):
        is_text = isinstance(X, list | tuple) and all(isinstance(item, str) for item in X)
        X = np.asarray(X, dtype=object if is_text else None)
    return (TimeSeries if X.ndim == 3 else FeatureVector)(X, y, **annotations)
