"""Deciding which columns of a table are the labels, the groups and the features."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ..data import FeatureVector
from ..data.batch import positions_by_name
from ..errors import InputError, listing, suggestion
from .layout import plain_name
from .tables import Table

if TYPE_CHECKING:
    import pandas as pd

LABEL_NAMES = ("label", "class", "target")
#: These match a name's words, in lower case and joined by spaces.
_ID_NAME = re.compile(
    r"(.* )?(id|uuid|guid)|id .*|index|idx|unnamed \d+|level 0"
    r"|(subject|participant|patient|user|customer|sample|row|record) ?(id|no|nr|number)?"
)
_COUNTER_NAME = re.compile(r"(.* )?(no|nr)|number|key|case|obs|")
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

    @property
    def typed(self) -> list[str]:
        """The columns whose spelling matters."""
        labels = [self.label] if self.label else LABEL_NAMES
        return [*labels, *([self.group] if self.group else [])]


def to_features(table: Table, columns: Columns) -> FeatureVector:
    """The samples of a table. What is decided on the way goes into its notes."""
    label = _label_column(table, columns)
    group = find_column(table, columns.group) if columns.group else None
    if label is not None and label == group:
        raise InputError(f"the column {label!r} cannot hold both the labels and the groups.")
    if columns.features is None:
        taken = {label, group, *(find_column(table, name) for name in columns.ignored)}
        features = _features(table, [name for name in table.names if name not in taken])
    else:
        found = positions_by_name(columns.features, table.names, "column")
        features = {
            name: table.values(table.cells.columns[index])
            for name, index in zip(columns.features, found, strict=True)
        }
    return feature_vector(
        {name: _one_spelling(values, table.notes) for name, values in features.items()},
        y=None if label is None else _labels(table, label, columns.needs_labels),
        groups=None if group is None else complete(_one_spelling(table.text(group), table.notes)),
    )


def feature_vector(features: dict[str, pd.Series], **annotations: Any) -> FeatureVector:
    """An array of floats if all columns are numbers, else a DataFrame."""
    import pandas as pd

    if not features:
        raise InputError("no column is left to be a feature.")
    frame = pd.DataFrame(features)
    is_numeric = all(values.dtype == float for values in features.values())
    X = np.ascontiguousarray(frame.to_numpy()) if is_numeric else frame.reset_index(drop=True)
    return FeatureVector(X, feature_names=list(features), row_numbers=frame.index, **annotations)


def find_column(table: Table, wanted: str) -> str:
    """The column with this name, whatever its case, or with this number; -1 is the last."""
    names = table.names
    if wanted in names:
        return wanted
    if alike := [name for name in names if plain_name(name) == plain_name(wanted)]:
        return alike[0]
    if re.fullmatch(r"-?[1-9][0-9]{0,8}", wanted) and abs(number := int(wanted)) <= len(names):
        return names[number - 1 if number > 0 else number]
    raise InputError(f"there is no column {wanted!r}. {suggestion(wanted, names)}")


def complete(values: pd.Series) -> np.ndarray:
    """Labels or groups, none of which may be missing."""
    if len(rows := values.index[values.isna()]):
        raise InputError(
            f"column {values.name!r} has no value in row {listing(rows, 10)}. "
            "Fill that in, or delete the row."
        )
    return values.to_numpy(str if values.dtype == object else None)


def _label_column(table: Table, columns: Columns) -> str | None:
    if columns.label:
        return find_column(table, columns.label)
    others = {
        plain_name(n) for n in (*(columns.features or ()), *columns.ignored, columns.group or "")
    }
    found = [name for name in table.names if plain_name(name) in set(LABEL_NAMES) - others]
    if len(found) == 1 or not columns.needs_labels:
        return found[0] if len(found) == 1 else None
    if not table.has_header:
        raise InputError(
            "it has no header. Give the labels' column by its number, as in --label-column 1, "
            "or -1 for the last."
        )
    problem = "several columns may hold the labels" if found else "no column is called label"
    raise InputError(
        f"{problem}{'' if found else ', class or target'}. "
        f"Name one with --label-column: {listing(found or table.names)}."
    )


def _labels(table: Table, name: str, are_needed: bool) -> np.ndarray | None:
    try:
        return _typed_labels(table, name)
    except InputError:
        if are_needed:
            raise
        return None


def _typed_labels(table: Table, name: str) -> np.ndarray:
    """Numbers if that loses nothing of how the labels are typed, else text."""
    text = table.text(name)
    words = set(text.dropna().unique())
    is_coded = any(re.fullmatch(r"0[0-9]+|(?i:true|false)", word) for word in words)
    values = text if is_coded else table.values(name)
    if values.dtype == object:
        if not all(len(word) == 2 and word.isupper() for word in words):
            text = text.mask(text == "NA")  # R's missing value, unless it is one code among others
        return complete(_one_spelling(text, table.notes))
    numbers = complete(values)
    if np.isinf(numbers).any():
        raise InputError(f"column {name!r} is infinite in row {values.abs().idxmax()}.")
    are_whole = (numbers == numbers.round()).all() and np.abs(numbers).max() < 2**53
    return numbers.astype(np.int64) if are_whole else numbers


def _one_spelling(values: pd.Series, notes: list[str]) -> pd.Series:
    """Read "yes" and "Yes." as the commoner "Yes". In short codes, as in Aa and AA, case counts."""
    if values.dtype != object:
        return values
    usual: dict[str, str] = {}
    slips = {}
    for word in values.value_counts().index:
        key = " ".join(unicodedata.normalize("NFKC", word).split()).removesuffix(".")
        if usual.setdefault(key := key.casefold() if _is_wordy(key) else key, word) != word:
            slips[word] = usual[key]
    if not slips:
        return values
    changes = listing((f"{slip!r} as {word!r}" for slip, word in slips.items()), 5)
    notes.append(f"Column {values.name!r}: read {changes}.")
    return values.map(slips).astype(object).where(values.isin(slips), values)


def _is_wordy(text: str) -> bool:
    return len(text) > 2 or text.casefold() in ("no", "ja", "ok")


def _features(table: Table, names: Sequence[str]) -> dict[str, pd.Series]:
    features = {}
    for name in names:
        reason = _named_reason(table, name)
        if reason is None:
            values = table.values(name)
            reason = _reason_in_values(values, is_only=len(names) == 1)
        if reason is None:
            features[name] = values
        else:
            table.notes.append(f"Column {name!r} is not used as a feature: {reason}.")
    return features


def _named_reason(table: Table, name: str) -> str | None:
    """Why a column's name rules it out as a feature."""
    if name in table.unnamed:
        return "it has no name"
    words = " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))).casefold()
    is_id = _ID_NAME.fullmatch(words)
    if not is_id and not _COUNTER_NAME.fullmatch(words):
        return None
    cells = table.cells[name].dropna()
    if cells.dtype.kind == "f" and (cells != cells.round()).any():
        return None
    if cells.is_unique:
        return "it is an id"
    hint = f"to keep rows with the same id in one fold, give --group-column {name!r}"
    return f"it is an id; {hint}" if is_id else None


def _reason_in_values(values: pd.Series, is_only: bool) -> str | None:
    if values.isna().all():
        return "it is empty"
    if is_only or len(values) < _ENOUGH_ROWS:
        return None
    if values.dtype == object:
        is_prose = values.head(100).str.count(" ").mean() >= 3
        return "its text differs in every row" if values.is_unique and not is_prose else None
    first = values.min()
    counts_rows = values.max() - first == len(values) - 1 and (values % 1 == 0).all()
    # A short run from another start is more likely years or doses.
    if counts_rows and values.is_unique and (first in (0, 1) or len(values) >= 200):
        return "it numbers the rows"
    return None
