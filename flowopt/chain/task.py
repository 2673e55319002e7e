"""The placeholder ``__TASK__``, through which one spec serves classification and regression."""

import numpy as np

from ..data import Batch

TASK = "__TASK__"
CLASSIFICATION, REGRESSION = "classification", "regression"
#: Whole numbers count as classes up to this many different ones, and as amounts beyond.
_MOST_CLASSES = 20


def task_of(data: Batch) -> str:
    """Text and a few whole numbers are classes. Other numbers are amounts."""
    if data.y is None or data.y.dtype.kind not in "iuf":
        return CLASSIFICATION
    values, counts = np.unique(data.y, return_counts=True)
    are_classes = len(values) <= _MOST_CLASSES and (values % 1 == 0).all() and counts.min() > 1
    return CLASSIFICATION if are_classes or len(values) <= 2 else REGRESSION
