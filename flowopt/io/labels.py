"""Reading the columns in which no value may be missing: the labels and the groups."""

import re

import numpy as np

from ..data.labels import LONGEST_FIXED_TEXT
from ..errors import InputError, listing
from .categories import TRUTHS, are_codes, read_categories
from .cells import Cells, Numbers, find_numbers, read_numbers
from .table import Table


def read_labels(table: Table, name: str, given_type: str | None) -> Numbers | np.ndarray:
    """Numbers if that loses nothing of how the labels are typed, else text."""
    cells = table.column(name)
    if given_type == "number":
        numbers: Numbers | None = read_numbers(cells, table.decimal)
    elif given_type == "text" or name in table.nominal or _are_names(cells):
        numbers = None
    else:
        numbers = find_numbers(cells, table.decimal)
    if numbers is None:
        is_declared = given_type == "text" or name in table.nominal
        text = cells.text() if is_declared else read_categories(cells, table.notes)
        if not is_declared and "NA" in cells.words and not _has_other_codes(cells):
            advice = f" If NA is a class, add --column '{name}=text'."
            _require_all(cells, text == "NA", advice)
        return _complete_text(cells, text)
    values = numbers.values
    _require_all(cells, np.isnan(values))
    if np.isinf(values).any():
        raise InputError(f"column {name!r} is infinite in row {cells.rows[np.isinf(values)][0]}.")
    are_whole = (values == values.round()).all() and np.abs(values).max() < 2**53
    return numbers._replace(values=values.astype(np.int64)) if are_whole else numbers


def read_groups(table: Table, name: str) -> np.ndarray:
    """Ids that differ only in case are taken for one individual, which cannot leak."""
    cells = table.column(name)
    return _complete_text(cells, read_categories(cells, table.notes, rare_only=False))


def _are_names(cells: Cells) -> bool:
    """Whether labels are more than their numbers: "1 star", "010", or "1.10" beside "1.2"."""
    lines = "\n".join(cells.words)
    if not re.search(r"(?m)[\d%€]$", lines) or re.search(r"(?m)^(0[0-9]+|[0-9]{16,})$", lines):
        return True
    if are_codes(cells):
        return True
    if 2 * len(cells.words) > len(cells.codes) or not re.fullmatch(r"(\d+(\.\d+)?(\n|$))++", lines):
        return False
    # A program that pads measurements with zeros gives all of them as many decimals.
    decimals = [word.partition(".")[2] for word in cells.words if "." in word]
    return len(set(map(len, decimals))) > 1 and any(d[-1] == "0" and int(d) for d in decimals)


def _has_other_codes(cells: Cells) -> bool:
    """NA is R's missing value, but beside EU and APAC it is North America."""
    others = [word for word in cells.words if word != "NA" and word.lower() not in TRUTHS]
    return any(re.fullmatch(r"[A-Z]{2,5}", word) for word in others)


def _complete_text(cells: Cells, text: np.ndarray) -> np.ndarray:
    _require_all(cells, text != text)
    return text.astype(str) if max(map(len, cells.words)) <= LONGEST_FIXED_TEXT else text


def _require_all(cells: Cells, is_missing: np.ndarray, advice: str = "") -> None:
    if is_missing.any():
        raise InputError(
            f"column {cells.name!r} has no value in row {listing(cells.rows[is_missing], 10)}. "
            f"Fill that in, or delete the row.{advice}"
        )
