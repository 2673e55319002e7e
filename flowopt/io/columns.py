"""Deciding which columns of a table are the labels, the groups, the times and the features."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from ..data import FeatureVector
from ..data.batch import plain_name
from ..data.dates import clock_seconds, holds_dates
from ..data.individuals import id_kind, individual_column, name_words
from ..data.schema import Column, Schema, is_prose, number_column, text_column
from ..data.study import SPLIT_REASON, study_columns, with_columns
from ..data.times import find_time_order, read_dates
from ..data.unnamed_ids import FEWEST_IDS, refuse_unnamed_ids
from ..errors import InputError
from .categories import are_codes, read_categories
from .cells import Cells, Numbers, find_numbers, read_numbers
from .labels import read_groups, read_labels
from .roles import Columns
from .table import Table

_GIVEN = "as given"
_ADVICE = (
    "Give --column '{name}=group' to keep its rows together, '{name}=text' or '{name}=number' to "
    "use it as a feature, or '{name}=id' to leave it out. In a spec, the key columns says the same."
)
_TIME_ADVICE = (
    "Give --column '{name}=time' to test on the later rows, '{name}=date' to use it as a feature, "
    "or '{name}=ignore' to leave it out."
)
#: With fewer rows, values may all differ or count up by chance.
_ENOUGH_ROWS = 10
#: Up to this many distinct values are categories, however long they are.
_FEWEST_TEXTS = 3


def to_features(table: Table, columns: Columns, *, is_joined: bool = False) -> FeatureVector:
    """The samples of a table, with its schema. What is decided goes into the table's notes too.

    A table that ``is_joined`` from several files has those as its groups, if it has no others.
    """
    return _Reader(table, columns).read(is_joined)


def feature_vector(features: Mapping[str, np.ndarray], **attributes: Any) -> FeatureVector:
    """An array of floats if all columns are numbers, else a DataFrame."""
    import pandas as pd

    if not features:
        raise InputError("no column is left to be a feature.")
    blocks: dict[np.dtype, dict[str, np.ndarray]] = {}
    for name, values in features.items():
        blocks.setdefault(values.dtype, {})[name] = values
    if list(blocks) == [np.dtype(float)]:
        X = np.column_stack(list(features.values()))
    else:  # with one array for each type, pandas takes the rows of a wide table quickly
        frames = [
            pd.DataFrame(np.column_stack(list(block.values())), columns=list(block), dtype=dtype)
            for dtype, block in blocks.items()
        ]
        X = pd.concat(frames, axis=1)[list(features)]
    return FeatureVector(X, feature_names=list(features), **attributes)


class _Reader:
    """Takes the columns one role after another. Those that are left are the features."""

    def __init__(self, table: Table, columns: Columns) -> None:
        self.table, self.columns = table, columns
        self.roles = columns.roles_in(table)
        self.decided: dict[str, Column] = {
            name: Column(name, "id" if use == "id" else "ignore", reason=_GIVEN)
            for name, use in self.roles.uses.items()
        }

    def read(self, is_joined: bool) -> FeatureVector:
        table = self.table
        study = self.study()
        groups = self.groups()
        has_chosen_groups = self.roles.column_of("group") is not None
        if groups is not None and not has_chosen_groups:
            study.setdefault("subject", groups)
        has_groups = groups is not None or bool(study)
        times = self.times(study.get("subject"), has_groups)
        names = [name for name in table.names if name not in self.decided]
        read = {name: self.feature(name, is_only=len(names) == 1) for name in names}
        y = self.labels()
        for name, unit in table.units.items():
            self.decided[name] = replace(self.decided[name], header_unit=unit)
        features = {name: values for name, values in read.items() if values is not None}
        data = feature_vector(
            features,
            schema=Schema(tuple(self.decided[name] for name in table.names), table.has_header),
            row_numbers=table.cells.index,
            y=y,
            groups=groups,
            times=times,
        )
        if self.columns.needs_labels and not (has_groups or is_joined or self.columns.is_storage):
            unclear = (item for item in features.items() if self.may_be_id(item[0]))
            refuse_unnamed_ids(unclear, data.X, y, _ADVICE)
        return with_columns(data, study).replace(has_chosen_groups=has_chosen_groups)

    def may_be_id(self, name: str) -> bool:
        column = self.decided[name]
        has_many_values = column.type == "number" or len(column.categories) >= FEWEST_IDS
        return has_many_values and not column.unit and name not in self.roles.types

    def study(self) -> dict[str, np.ndarray]:
        """The subjects, sessions and recordings, and the other columns that a splitter goes by."""
        table, asked = self.table, self.columns.split_columns
        if not self.columns.needs_labels or (self.columns.is_storage and not asked):
            return {}
        closed = [name for name, use in self.roles.uses.items() if use not in ("group", "id")]
        cells = table.cells.drop(columns=[*closed, *self.roles.types])
        found = study_columns(cells, asked)
        for name in dict.fromkeys(found.values()):
            if name not in self.decided and id_kind(cells, name) != "individual":
                self.decided[name] = Column(name, "id", reason=SPLIT_REASON)
                table.notes.append(
                    f"Column {name!r} is not used as a feature: {SPLIT_REASON}. To use it, give "
                    "it the role text or number."
                )
        return {key: read_groups(table, name) for key, name in found.items()}

    def open_columns(self, *types: str) -> Any:
        """The cells of the columns that have no role yet, or just one of these types."""
        typed = [name for name, given in self.roles.types.items() if given not in types]
        return self.table.cells.drop(columns=[*self.decided, *typed])

    def labels(self) -> np.ndarray | None:
        if (name := self.roles.column_of("label")) is None:
            return None
        given_type = self.roles.types.get(name, "text" if self.columns.is_storage else None)
        try:
            labels = read_labels(self.table, name, given_type)
        except InputError:
            if self.columns.needs_labels:
                raise
            return None
        if isinstance(labels, Numbers):
            self.decided[name] = Column(name, "label", "number", labels.unit, format=labels.mark)
            return labels.values
        self.decided[name] = Column(name, "label", "text", categories=_distinct(labels))
        return labels

    def groups(self) -> np.ndarray | None:
        name, reason = self.roles.column_of("group"), _GIVEN
        if name is None:
            is_training = self.columns.needs_labels
            name = individual_column(self.open_columns(), _ADVICE, stop_in_doubt=is_training)
            if name is None:
                return None
            reason = "it is an id that repeats"
            self.table.notes.append(
                f"Column {name!r} is an id that repeats: its rows are kept in one fold."
            )
        self.decided[name] = Column(name, "group", "text", reason=reason)
        return read_groups(self.table, name)

    def times(self, individuals: np.ndarray | None, has_groups: bool) -> np.ndarray | None:
        if (name := self.roles.column_of("time")) is not None:
            return self.given_times(name)
        if self.columns.is_storage:
            return None
        order = find_time_order(
            self.open_columns("date"),
            has_groups=has_groups,
            individuals=individuals,
            features=self.roles.types,
            advice=_TIME_ADVICE if self.columns.needs_labels else None,
        )
        if order is None:
            return None
        name = order.column
        if order.is_sorted:
            self.table.notes.append(f"The rows are in order of time, by {order.source}.")
        else:
            self.table.notes.append(
                f"The rows are dated by {order.source}. If that is not when they were observed, "
                "give the splitter by_time: False."
            )
        if name is not None and not self.is_date_feature(name):
            kind: Any = "date" if order.times.dtype.kind == "M" else "number"
            self.decided[name] = Column(name, "time", kind, reason=order.reason)
        return order.times

    def given_times(self, name: str) -> np.ndarray:
        cells = self.table.column(name)
        if holds_dates(cells.text()):
            times, order = read_dates(self.table.text(name), for_sorting=True)
            self.decided[name] = Column(name, "time", "date", format=order, reason=_GIVEN)
        elif cells.words and clock_seconds(cells.words[0]) >= 0:
            times = cells.per_row([clock_seconds(word) for word in cells.words]).astype(float)
            self.decided[name] = Column(name, "time", "number", "s", reason=_GIVEN)
        else:
            times, unit, mark = read_numbers(cells, self.table.decimal)
            self.decided[name] = Column(name, "time", "number", unit, format=mark, reason=_GIVEN)
        if (is_missing := times != times).any():
            raise InputError(f"column {name!r} has no time in row {cells.rows[is_missing][0]}.")
        return times

    def is_date_feature(self, name: str) -> bool:
        if name in self.roles.types or not self.columns.keeps_dates:
            return self.roles.types.get(name) == "date"
        return name not in self.table.numbers and holds_dates(self.table.column(name).text())

    def feature(self, name: str, is_only: bool) -> np.ndarray | None:
        """A column's values, or ``None`` if it is no feature after all."""
        table, given = self.table, self.roles.types.get(name)
        if self.is_date_feature(name):
            values, order = read_dates(table.text(name))
            reason = _GIVEN if given else ""
            self.decided[name] = Column(name, type="date", format=order, reason=reason)
            return values
        if given is not None:
            column, values = self.typed_feature(name, given)
            self.decided[name] = replace(column, reason=_GIVEN)
            return values
        left_out = _reason_in_name(table, name)
        if left_out is None:
            column, values = self.typed_feature(name, None)
            left_out = _reason_in_values(column, values, is_only)
            if left_out is None:
                self.decided[name] = column
                if name_words(name).rpartition(" ")[2] in ("no", "nr"):
                    table.notes.append(
                        f"Column {name!r} repeats, so it is used as a feature. If it identifies "
                        f"individuals, give --column '{name}=group'."
                    )
                return values
        self.decided[name] = left_out
        if name not in table.unnamed or table.cells[name].notna().any():
            table.notes.append(f"Column {name!r} is not used as a feature: {left_out.reason}.")
        return None

    def typed_feature(self, name: str, given: str | None) -> tuple[Column, np.ndarray]:
        table = self.table
        values = None if given == "text" else table.numbers.get(name)
        if values is not None and (given or not _are_long_codes(table, name)):
            # Whole numbers do not tell how a later 10.000 is meant, unless the file is German.
            is_whole = table.decimal != "," and not (values > np.floor(values)).any()
            return number_column(name, values, "", "" if is_whole else table.decimal or "."), values
        cells = table.column(name)
        if given is None and name not in table.nominal and holds_dates(cells.distinct):
            return Column(name, type="date"), cells.text()
        if values is None and (numbers := self.numbers_in(cells, given)):
            return number_column(name, *numbers), numbers.values
        is_declared = given == "text" or name in table.nominal
        if len(cells.words) > _FEWEST_TEXTS and is_prose(name, cells.text()):
            return Column(name, type="prose"), cells.as_typed()
        text = cells.text() if is_declared else read_categories(cells, table.notes)
        return text_column(name, text), text

    def numbers_in(self, cells: Cells, given: str | None) -> Numbers | None:
        if given == "number":
            return read_numbers(cells, self.table.decimal)
        if given == "text" or cells.name in self.table.nominal or are_codes(cells):
            return None
        return find_numbers(cells, self.table.decimal)


def _are_long_codes(table: Table, name: str) -> bool:
    """Whether a column's whole numbers have more digits than a float can tell apart."""
    return bool((table.numbers[name] >= 2**53).any() and table.cells[name].dtype.kind in "iu")


def _reason_in_name(table: Table, name: str) -> Column | None:
    """The column's entry in the schema, if its name rules it out as a feature."""
    if name in table.unnamed:
        return Column(name, "ignore", reason="it has no name")
    if re.fullmatch(r"(.* )?time ?stamp|unix time", name_words(name)):
        return Column(name, "ignore", "date", reason="it holds dates")
    return Column(name, "id", reason="it is an id") if id_kind(table.cells, name) else None


def _reason_in_values(column: Column, values: np.ndarray, is_only: bool) -> Column | None:
    name = column.name
    if column.type == "date":
        return Column(name, "ignore", "date", reason="it holds dates")
    if column.type == "prose":
        return None
    if not column.categories and (values != values).all():
        return Column(name, "ignore", reason="it is empty")
    if is_only:
        return None
    if column.holds_numbers:
        return Column(name, "id", reason="it numbers the rows") if _counts_rows(values) else None
    if plain_name(name).removesuffix("s") in ("remark", "comment", "note"):
        is_wordy = sum(text.count(" ") for text in column.categories) >= 3 * len(column.categories)
        return None if is_wordy else Column(name, "ignore", reason="it holds remarks")
    n_distinct = len(column.categories)
    if n_distinct >= _ENOUGH_ROWS and all_differ(n_distinct, (values == values).sum()):
        return Column(name, "id", reason="its text differs from row to row")
    return None


def all_differ(n_distinct: int, n_filled: int) -> bool:
    """Whether short text names the rows, rather than sorting them into categories."""
    return n_filled >= _ENOUGH_ROWS and n_distinct > 0.95 * n_filled


def _counts_rows(values: np.ndarray) -> bool:
    first, count = values.min(), len(values)
    # A short run from another start is more likely years or doses.
    may_count = count >= (_ENOUGH_ROWS if first in (0, 1) else 200)
    return bool(
        may_count and values.max() - first == count - 1 and (np.diff(np.sort(values)) == 1).all()
    )


def _distinct(text: np.ndarray) -> tuple[str, ...]:
    return tuple(sorted(set(text.tolist())))
