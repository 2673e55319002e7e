"""Matching the labels that a spec names with those that the data holds."""

import sys
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from ..errors import InputError, suggestion

#: The entry of ``class_labels`` that collects all labels which have no entry of their own.
REST = "REST"
#: NumPy gives every row the room of the longest text. Beyond this length, rows share objects.
LONGEST_FIXED_TEXT = 32
#: With many classes, the result that holds a table of how often each was taken for which.
CONFUSION_COUNTS = "Confusion_counts"


def find_label(label: Any, classes: Sequence[Any] | np.ndarray) -> int | None:
    """The index of ``label`` in ``classes``. YAML's ``1`` also matches a table's ``"1"``."""
    known = list(classes)
    for spelling in (lambda value: value, str, _number_or_truth):
        wanted = spelling(label)
        for index, candidate in enumerate(known):
            if spelling(candidate) == wanted:
                return index
    return None


def find_labels(labels: Iterable[Any], classes: Sequence[Any]) -> list[int | None]:
    """:func:`find_label` for each label, without a search through the classes for each."""
    exact = {label: index for index, label in reversed(list(enumerate(classes)))}
    return [exact[label] if label in exact else find_label(label, classes) for label in labels]


def label_index(label: Any, classes: Sequence[Any] | np.ndarray, parameter: str) -> int:
    """Like :func:`find_label`, but a label that is absent is an error naming ``parameter``."""
    index = find_label(label, classes)
    if index is None:
        raise InputError(
            f"{parameter} is {label!r}, which is not a label of the data. "
            + suggestion(label, classes)
        )
    return index


def encode(values: np.ndarray, what: str = "labels") -> tuple[np.ndarray, np.ndarray]:
    """The distinct values, sorted, and each value's index among them."""
    try:  # hashing finds the few distinct ones far sooner than sorting all
        distinct = np.unique(
            np.array(list(set(values)), object) if values.dtype == object else values
        )
    except TypeError:
        raise InputError(f"Some {what} are missing, or they mix text and numbers.") from None
    if (distinct != distinct).any():
        raise InputError(f"Some {what} are missing.")
    return distinct, distinct.searchsorted(values)


def compact(values: Any) -> Any:
    """An array of long text as objects, one for each distinct text. Others stay as they are."""
    is_text = isinstance(values, np.ndarray) and values.dtype.kind == "U"
    if not is_text or values.itemsize <= 4 * LONGEST_FIXED_TEXT:
        return values
    return np.array(list(map(sys.intern, values.ravel().tolist())), object).reshape(values.shape)


def is_long_text(values: Any) -> bool:
    """Whether this is one column of text in the form that :func:`compact` gives it."""
    is_objects = isinstance(values, np.ndarray) and values.dtype == object and values.ndim == 1
    return is_objects and all(isinstance(value, str) for value in values)


def spelt_as(labels: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """Further labels as ``classes`` spell them, so that ``"1"`` is no new class beside 1."""
    distinct, codes = encode(labels)
    entries = [find_label(label, classes) for label in distinct.tolist()]
    pairs = zip(distinct, entries, strict=True)
    return np.array([label if entry is None else classes[entry] for label, entry in pairs])[codes]


def _number_or_truth(value: Any) -> Any:
    try:
        return float(value)
    except (TypeError, ValueError):
        return {"true": 1.0, "false": 0.0}.get(str(value).casefold(), value)
