"""Deciding which columns of a table are the labels, the groups and the features."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ..data import FeatureVector
from ..data.batch import plain_name, positions_by_name
from ..errors import InputError, listing, suggestion
from .tables import Table

if TYPE_CHECKING:
    import pandas as pd

LABEL_NAMES = ("label", "class", "target")
_NO_LABELS = "no column is called label, class or target"
#: These match a name's words, in lower case and joined by spaces.
_PERSON_NAME = re.compile(
    r"id|(subj(ect)?|participant|patient|person|user|customer) ?(id|no|nr|number)?"
)
_ID_NAME = re.compile(
    rf"{_PERSON_NAME.pattern}|(?!has |is )(.* )?(id|uuid|guid)|id .*|index|idx|unnamed \d+|level 0"
    r"|(sample|row|record) ?(id|no|nr|number)?"
)
#: An id only if its values all differ.
_COUNTER_NAME = re.compile(
    r"(.* )?(no|nr)|number|key|case|obs|"
    r"|(p|case|order|cust|client|passenger|emp|employee|student|account|transaction|item|product)id"
)
_DATE = re.compile(
    r"(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?([-/.]\d\d?[-/.]|[- ][^\W\d]{3,9}[- ])(\d\d){1,2}"
    r"|[^\W\d]{3,9}\.? \d\d?, \d{4})([ T]\d\d?:\d\d.{0,20})?"
)
#: Codes in which case counts: Aa and AA, CM7 and Cm7, AaBb and AABB.
_CODE = re.compile(r"(?!(no|ja|ok)$)(.{0,2}|\D\D\d|(?:(.)\3++)+)")
#: With fewer rows, values may all differ or count up by chance.
_ENOUGH_ROWS = 10


class Columns(NamedTuple):
    """What the user says about the columns. Each is given by its name, or its number from 1."""

    label: str | None = None
    group: str | None = None
    ignored: Sequence[str] = ()
    needs_labels: bool = True
    #: The columns that a trained model takes.
    features: Sequence[str] | None = None
    #: Those of them that held text in training.
    text_features: Sequence[str] = ()
    #: Whether labels stay text even if they are all numbers.
    has_text_labels: bool = False

    @property
    def typed(self) -> list[str]:
        """The columns whose spelling matters."""
        labels = [self.label] if self.label else LABEL_NAMES
        return [*labels, *self.text_features, *([self.group] if self.group else [])]


def to_features(table: Table, columns: Columns) -> FeatureVector:
    """The samples of a table. What is decided on the way goes into its notes."""
    label = _label_column(table, columns)
    group = _find_column(table, columns.group) if columns.group else None
    if label is not None and label == group:
        raise InputError(f"the column {label!r} cannot hold both the labels and the groups.")
    if columns.features is None:
        taken = {label, group, *(_find_column(table, name) for name in columns.ignored)}
        others = [name for name in table.names if name not in taken]
        group = group or _person_column(table, others)
        features = _features(table, [name for name in others if name != group])
    else:
        found = positions_by_name(columns.features, table.names, "column")
        features = {
            name: _values(table, column, name in columns.text_features)
            for name, column in zip(columns.features, table.cells.columns[found], strict=True)
        }
    return _feature_vector(
        {name: _one_spelling(values, name, table) for name, values in features.items()},
        row_numbers=table.cells.index,
        y=None if label is None else _labels(table, label, columns),
        groups=None if group is None else _categories(table.text(group), table),
    )


def _values(table: Table, name: str, as_text: bool = False) -> np.ndarray:
    if as_text:
        return table.text(name).to_numpy()
    return table.numbers[name] if name in table.numbers else table.values(name).to_numpy()


def _feature_vector(features: dict[str, np.ndarray], **annotations: Any) -> FeatureVector:
    """An array of floats if all columns are numbers, else a DataFrame."""
    import pandas as pd

    if not features:
        raise InputError("no column is left to be a feature.")
    is_numeric = all(values.dtype == float for values in features.values())
    X = np.column_stack(list(features.values())) if is_numeric else pd.DataFrame(features)
    return FeatureVector(X, feature_names=list(features), **annotations)


def _find_column(table: Table, wanted: str) -> str:
    """The column with this name, whatever its case, or with this number; -1 is the last."""
    names = table.names
    if wanted in names:
        return wanted
    if alike := [name for name in names if plain_name(name) == plain_name(wanted)]:
        return alike[0]
    if re.fullmatch(r"-?[1-9][0-9]{0,8}", wanted) and abs(number := int(wanted)) <= len(names):
        return names[number - 1 if number > 0 else number]
    raise InputError(f"there is no column {wanted!r}. {suggestion(wanted, names)}")


def _person_column(table: Table, names: Sequence[str]) -> str | None:
    """Rows of one person on both sides of a split would leak, so their id makes the groups."""
    found = [
        name
        for name in names
        if _PERSON_NAME.fullmatch(_words(name))
        and _named_reason(table, name)
        and not table.cells[name].dropna().is_unique
    ]
    if len(found) > 1:
        raise InputError(
            f"the ids in {listing(found)} repeat. Name the one whose rows belong together with "
            "--group-column, or leave them out with --ignore-column."
        )
    for name in found:
        table.notes.append(f"Column {name!r} is an id that repeats: its rows are kept in one fold.")
    return found[0] if found else None


def _words(name: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))).casefold()


def _complete(values: pd.Series) -> np.ndarray:
    """Labels or groups, none of which may be missing."""
    if len(rows := values.index[values.isna()]):
        raise InputError(
            f"column {values.name!r} has no value in row {listing(rows, 10)}. "
            "Fill that in, or delete the row."
        )
    return values.to_numpy()


def _categories(text: pd.Series, table: Table) -> np.ndarray:
    return _one_spelling(_complete(text), text.name, table).astype(str)


def _label_column(table: Table, columns: Columns) -> str | None:
    if columns.label:
        return _find_column(table, columns.label)
    others = {plain_name(name) for name in (*(columns.features or ()), *columns.ignored)}
    found = [name for name in table.names if plain_name(name) in set(LABEL_NAMES) - others]
    found = [name for name in found if plain_name(name) != plain_name(columns.group or "")] or found
    if len(found) == 1 or not columns.needs_labels:
        return found[0] if len(found) == 1 else None
    if not table.has_header:
        raise InputError(
            "it has no header. Give the labels' column by its number, as in --label-column 1, "
            "or -1 for the last."
        )
    problem = "several columns may hold the labels" if found else _NO_LABELS
    raise InputError(f"{problem}. Name one with --label-column: {listing(found or table.names)}.")


def _labels(table: Table, name: str, columns: Columns) -> np.ndarray | None:
    try:
        if columns.has_text_labels:
            return _categories(table.text(name), table)
        return _typed_labels(table, name)
    except InputError:
        if columns.needs_labels:
            raise
        return None


def _typed_labels(table: Table, name: str) -> np.ndarray:
    """Numbers if that loses nothing of how the labels are typed, else text."""
    words = table.cells[name].dropna().unique()
    lines = "\n".join(map(str, words))
    has_no_number = not re.search(r"(?m)[\d%€] *$", lines)
    if has_no_number or re.search(r"(?m)^(0[0-9]+|[0-9]{16,}) *$", lines):
        values = table.text(name)
    else:
        values = table.values(name)
    if values.dtype == object:
        if not all(len(word) == 2 and word.isupper() for word in words):
            values = values.mask(values == "NA")  # R's missing value, unless one code among others
        return _categories(values, table)
    numbers = _complete(values)
    if np.isinf(numbers).any():
        raise InputError(f"column {name!r} is infinite in row {values.abs().idxmax()}.")
    are_whole = (numbers == numbers.round()).all() and np.abs(numbers).max() < 2**53
    return numbers.astype(np.int64) if are_whole else numbers


def _one_spelling(values: np.ndarray, name: str, table: Table) -> np.ndarray:
    """Read "yes" and "Yes." as the commoner "Yes"."""
    import pandas as pd

    if values.dtype != object:
        return values
    usual: dict[str, str] = {}
    slips = {}
    words = pd.Series(values, dtype=object)
    for word in words.value_counts().index:
        key = plain_name(word).removesuffix(".")
        if not _CODE.fullmatch(key) and usual.setdefault(key, word) != word:
            slips[word] = usual[key]
    if not slips:
        return values
    changes = listing((f"{slip!r} as {word!r}" for slip, word in slips.items()), 5)
    table.notes.append(f"Column {name!r}: read {changes}.")
    return np.where(words.isin(slips), words.map(slips), values)


def _features(table: Table, names: Sequence[str]) -> dict[str, np.ndarray]:
    features = {}
    for name in names:
        reason = _named_reason(table, name)
        if reason is None:
            values = _values(table, name)
            reason = _reason_in_values(values, name, is_only=len(names) == 1)
        if reason is None:
            features[name] = values
        elif name not in table.unnamed or table.cells[name].notna().any():
            table.notes.append(f"Column {name!r} is not used as a feature: {reason}.")
    return features


def _named_reason(table: Table, name: str) -> str | None:
    """Why a column's name rules it out as a feature."""
    if name in table.unnamed:
        return "it has no name"
    words = _words(name)
    if re.fullmatch(r"(.* )?time ?stamp|unix time", words):
        return "it holds dates"
    is_id = _ID_NAME.fullmatch(words)
    if not is_id and not _COUNTER_NAME.fullmatch(words):
        return None
    cells = table.cells[name].dropna()
    if cells.dtype.kind == "f" and (cells != cells.round()).any():
        return None
    if {plain_name(cell) for cell in cells.head(100)} in ({"yes", "no"}, {"true", "false"}):
        return None
    if cells.is_unique:
        return "it is an id"
    if is_id:
        return (
            f"it is an id; to keep rows with the same id in one fold, give --group-column {name!r}"
        )
    table.notes.append(
        f"Column {name!r} repeats, so it is used as a feature. Ignore it if it is an id."
    )
    return None


def _reason_in_values(values: np.ndarray, name: str, is_only: bool) -> str | None:
    if values.dtype == object:
        return None if is_only else _reason_in_text([v for v in values if isinstance(v, str)], name)
    if np.isnan(values).all():
        return "it is empty"
    first, count = values.min(), len(values)
    # A short run from another start is more likely years or doses.
    may_count = not is_only and count >= (_ENOUGH_ROWS if first in (0, 1) else 200)
    if may_count and values.max() - first == count - 1:
        return "it numbers the rows" if (np.diff(np.sort(values)) == 1).all() else None
    return None


def _reason_in_text(texts: list[str], name: str) -> str | None:
    first = texts[:100]
    if all(map(_DATE.fullmatch, first)):
        return "it holds dates" if first else "it is empty"
    is_wordy = sum(text.count(" ") for text in first) >= 3 * len(first)
    if is_wordy and "name" not in _words(name).split():
        return None  # prose, for a vectorizer
    if plain_name(name).removesuffix("s") in ("remark", "comment", "note"):
        return "it holds remarks"
    is_name = len(texts) >= _ENOUGH_ROWS and len(set(texts)) > 0.95 * len(texts)
    return "its text differs from row to row" if is_name else None
