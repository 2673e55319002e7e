"""Noticing an id that neither its name nor its spelling gives away.

If each individual has one label, a model that recognizes individuals scores perfectly and has
learnt nothing. The sign of that is a column with many values, whose rows share their label.
A product code or a postcode may decide the label just so, and only its name tells it from an id.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np

from ..errors import InputError
from .dates import holds_dates
from .individuals import is_description
from .row_hashes import band_hashes, value_codes
from .schema import is_prose

#: A column with fewer values is taken for categories, whatever the labels do.
FEWEST_IDS = 20
#: No individual has more than this share of the rows, and at least this share repeats an id.
_SHARE = 0.2
#: Chance must give this many changes of label within the ids, and this many times more than occur.
_FEWEST_CHANGES = 15


def refuse_unnamed_ids(
    columns: Iterable[tuple[str, np.ndarray]], X: Any, y: np.ndarray | None, advice: str
) -> None:
    """Raise ``InputError`` if one of these columns of ``X`` may identify individuals.

    The message ends with ``advice``, in which ``{name}`` stands for the column.
    """
    if y is None or y.ndim != 1 or len(y) < FEWEST_IDS:
        return
    labels = _label_codes(y)
    for name, values in columns:
        if not _may_be_codes(values) or is_description(name) or not _decides_labels(values, labels):
            continue
        # Copies of a row share their label too, and have a guard of their own.
        rows = np.sort(np.unique(band_hashes(X).sum(axis=1), return_index=True)[1])
        is_other = holds_dates(values) or is_prose(name, values)
        if not is_other and _decides_labels(values[rows], labels[rows]):
            raise InputError(
                f"rows with the same value in column {name!r} have the same label. It may identify "
                "individuals, whose rows must stay in one fold, or it may hold categories. "
                + advice.replace("{name}", name)
            )


def _label_codes(y: np.ndarray) -> np.ndarray:
    """Labels that are numbers keep their order."""
    return np.unique(y, return_inverse=True)[1] if y.dtype.kind in "iuf" else value_codes(y)


def _may_be_codes(values: np.ndarray) -> bool:
    if values.dtype.kind == "f":
        return not (values[:100] > np.floor(values[:100])).any()
    return values.dtype.kind in "iuO"


def _decides_labels(values: np.ndarray, labels: np.ndarray) -> bool:
    codes = value_codes(values)
    if codes.max() < FEWEST_IDS:
        return False
    is_filled = codes > 0
    values, labels, codes = values[is_filled], labels[is_filled], codes[is_filled] - 1
    sizes = np.bincount(codes)
    n_repeats = len(codes) - len(sizes)
    if not sizes.max() <= _SHARE * len(codes) <= n_repeats:
        return False
    some_row = np.empty(len(sizes), np.intp)
    some_row[codes] = np.arange(len(codes))
    own = labels[some_row]
    by_chance = n_repeats * (1 - np.sum((np.bincount(labels) / len(labels)) ** 2))
    if by_chance < _FEWEST_CHANGES * max(int((labels != own[codes]).sum()), 1):
        return False
    if values.dtype.kind == "O":
        return True
    # An amount such as an age may decide the label too, but then similar amounts have like labels.
    steps = np.diff(own[values[some_row].argsort()])
    if (steps > 0).all() or (steps < 0).all():
        return False
    # Individuals that are listed and numbered class by class look like such an amount.
    are_listed = np.count_nonzero(np.diff(codes)) == len(sizes) - 1
    return bool(are_listed or np.mean(steps**2) > own.var())
