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
_ID_NAME = re.compile(
    r"(.* )?(id|uuid|guid)|id .*|index|idx|unnamed \d+|level 0"
    r"|(subject|participant|patient|person|user|customer|sample|row|record) ?(id|no|nr|number)?"
)
_PERSON_NAME = re.compile(
    r"id|(subject|participant|patient|person|user|customer) ?(id|no|nr|number)?"
)
_COUNTER_NAME = re.compile(r"(.* )?(no|nr)|number|key|case|obs|")
_DATE = re.compile(
    r"(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](\d\d){1,2}|\d\d?[- ][^\W\d]{3,9}[- ]\d{4})"
    r"([ T]\d\d?:\d\d.{0,20})?"
)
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
            name: (table.text if name in columns.text_features else table.values)(column)
            for name, column in zip(columns.features, table.cells.columns[found], strict=True)
        }
    return _feature_vector(
        {name: _one_spelling(values, table.notes) for name, values in features.items()},
        y=None if label is None else _labels(table, label, columns),
        groups=None if group is None else _complete(_one_spelling(table.text(group), table.notes)),
    )


def _feature_vector(features: dict[str, pd.Series], **annotations: Any) -> FeatureVector:
    """An array of floats if all columns are numbers, else a DataFrame."""
    import pandas as pd

    if not features:
        raise InputError("no column is left to be a feature.")
    arrays = {name: values.to_numpy() for name, values in features.items()}
    is_numeric = all(values.dtype == float for values in arrays.values())
    X = np.column_stack(list(arrays.values())) if is_numeric else pd.DataFrame(arrays)
    rows = next(iter(features.values())).index
    return FeatureVector(X, feature_names=list(features), row_numbers=rows, **annotations)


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
    return values.to_numpy(str if values.dtype == object else None)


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
            return _complete(_one_spelling(table.text(name), table.notes))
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
    if has_no_number or re.search(r"(?m)^0[0-9]+ *$", lines):
        values = table.text(name)
    else:
        values = table.values(name)
    if values.dtype == object:
        if not all(len(word) == 2 and word.isupper() for word in words):
            values = values.mask(values == "NA")  # R's missing value, unless one code among others
        return _complete(_one_spelling(values, table.notes))
    numbers = _complete(values)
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
        key = plain_name(word).removesuffix(".")
        if (len(key) > 2 or key in ("no", "ja", "ok")) and usual.setdefault(key, word) != word:
            slips[word] = usual[key]
    if not slips:
        return values
    changes = listing((f"{slip!r} as {word!r}" for slip, word in slips.items()), 5)
    notes.append(f"Column {values.name!r}: read {changes}.")
    return values.map(slips).astype(object).where(values.isin(slips), values)


def _features(table: Table, names: Sequence[str]) -> dict[str, pd.Series]:
    features = {}
    for name in names:
        reason = _named_reason(table, name)
        if reason is None:
            values = table.values(name)
            reason = _reason_in_values(values, is_only=len(names) == 1)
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
    if values.dtype == object:
        return None if is_only else _reason_in_text(values)
    numbers = values.to_numpy()
    if np.isnan(numbers).all():
        return "it is empty"
    first, count = numbers.min(), len(numbers)
    # A short run from another start is more likely years or doses.
    may_count = not is_only and count >= (_ENOUGH_ROWS if first in (0, 1) else 200)
    if may_count and numbers.max() - first == count - 1:
        return "it numbers the rows" if (np.diff(np.sort(numbers)) == 1).all() else None
    return None


def _reason_in_text(values: pd.Series) -> str | None:
    first = values.dropna().head(100).tolist()
    if all(map(_DATE.fullmatch, first)):
        return "it holds dates" if first else "it is empty"
    if sum(text.count(" ") for text in first) >= 3 * len(first):
        return None  # prose, for a vectorizer
    if plain_name(values.name).removesuffix("s") in ("remark", "comment", "note"):
        return "it holds remarks"
    is_name = len(values) >= _ENOUGH_ROWS and values.is_unique
    return "its text differs in every row" if is_name else None
