"""The ``class_labels`` parameter that classifiers and the nodes after them share."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .._utils.parameters import require
from ..data.labels import REST, encode, find_label
from ..errors import InputError, listing


def check_class_labels(class_labels: Sequence[Any] | None, parameter: str = "class_labels") -> None:
    if class_labels is not None:
        is_valid = len(set(map(str, class_labels))) == len(class_labels) >= 2
        require(is_valid, parameter, class_labels, "two or more different labels")


def check_discrete(labels: np.ndarray) -> None:
    if labels.dtype.kind == "f" and (labels % 1).any():
        raise InputError("The labels are continuous numbers. Use a regressor, not a classifier.")


def code_labels(y: np.ndarray, class_labels: Sequence[Any] | None) -> tuple[np.ndarray, np.ndarray]:
    """Each sample's index into the classes, and the classes that occur, as the data spells them."""
    if y.ndim != 1:
        raise InputError(f"There must be one label per sample, but y has shape {y.shape}.")
    labels, codes = encode(y)
    check_discrete(labels)
    if class_labels is None:
        return codes, labels
    entries = [find_label(label, class_labels) for label in labels.tolist()]
    if None not in entries:
        order = np.argsort(np.array(entries, dtype=np.intp))
        return order.argsort()[codes], labels[order]
    rest = find_label(REST, class_labels)
    if rest is None:
        raise InputError(
            f"The data has the label {str(labels[entries.index(None)])!r}, but class_labels lists "
            f"only {listing(class_labels)}. Add it, or let the entry {REST} collect other labels."
        )
    used, places = np.unique([rest if e is None else e for e in entries], return_inverse=True)
    return places[codes], np.array([str(class_labels[entry]) for entry in used])
