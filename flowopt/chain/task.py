"""Whether labels are classes or amounts, which the placeholder ``__TASK__`` tells a spec."""

import warnings
from collections.abc import Sequence

import numpy as np

from ..data import Batch
from ..node.base import BaseNode
from ..spec.sequence import final_estimator_type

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


def warn_of_amounts_as_classes(data: Batch, nodes: Sequence[BaseNode]) -> None:
    """A classifier takes counts or prices for hundreds of classes, and trains for minutes.

    Classes may be numbered too, but then each of them has several samples as a rule.
    """
    if data.y is None or data.y.dtype.kind not in "iuf":
        return
    counts = np.unique(data.y, return_counts=True)[1]
    look_like_amounts = len(counts) > _MOST_CLASSES and counts.min() == 1
    if look_like_amounts and final_estimator_type(nodes) == "classifier":
        warnings.warn(
            f"The labels look like amounts, but the classifier takes their {len(counts):,} "
            "different numbers for as many classes. To predict amounts, end the chain in a "
            "regressor such as Ridge.",
            stacklevel=2,
        )
