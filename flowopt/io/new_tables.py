"""Reading a new table by the schema of a trained model, so that nothing is guessed anew."""

import re
from collections.abc import Sequence
from contextlib import nullcontext, suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from ..data import FeatureVector
from ..data.batch import plain_name, positions_by_name
from ..data.dates import holds_dates
from ..data.individuals import id_kind
from ..data.notation import NO_NUMBER
from ..data.schema import Column, Role, Schema, is_prose
from ..data.times import read_dates
from ..errors import InputError
from .categories import TRUTHS, match_categories, read_categories
from .cells import Numbers, decimal_mark, read_numbers
from .columns import all_differ, feature_vector
from .labels import read_groups, read_labels
from .roles import LABEL_NAMES, Columns
from .table import Expected, Table
from .tables import open_table

_CODE = re.compile(r"[A-Za-z]+[-_]?\d[-\w]*")


def schema_of_names(names: Sequence[str], text_columns: Sequence[str]) -> Schema:
    """For a model that knows only the names of its columns, and which of them held text."""
    texts = set(text_columns)
    columns = tuple(Column(name, type="text" if name in texts else "") for name in names)
    return Schema(columns, has_header=not all(re.fullmatch(r"feature_\d+", name) for name in names))


def expected_by(schema: Schema) -> Expected:
    plain = [
        column.name
        for column in schema.features
        if not column.type or (column.format == "." and not column.unit and schema.has_header)
    ]
    large = [column.name for column in schema.features if column.may_reach(1000)]
    # A model's columns may be called 400, 410 and so on, which looks like a row of data.
    names = [column.name for column in schema.features]
    return Expected((), schema.has_header, names, plain, large)


def open_new_table(path: Path, schema: Schema) -> Table:
    """The table in a file, under the names that the model knows."""
    table = open_table(path, expected := expected_by(schema))
    if schema.has_header:
        return table
    first_row = [plain_name(cell) for cell in table.cells.iloc[0]]
    if not expected.names.isdisjoint(first_row):
        return open_table(path, replace(expected, has_header=True))
    takes_numbers = any(column.type not in ("text", "prose") for column in schema.features)
    has_words = not any(cell in NO_NUMBER or re.match(r"\W*\d", cell) for cell in first_row)
    if takes_numbers and has_words and len(table.cells) > 1:
        table = open_table(path, replace(expected, has_header=None))
        if table.has_header:
            table.notes.append("The model knows no header, so the columns are taken in order.")
    if names := _names_by_position(schema, len(table.names)):
        table.cells, table.unnamed, table.units = table.cells.set_axis(names, axis=1), (), {}
    return table


def _names_by_position(schema: Schema, width: int) -> list[str] | None:
    """Rows without a header are like those of training, or lack the label, or all but features."""
    if all(column.role != "label" for column in schema.columns):
        # An older model does not say where its label stood.
        names = [column.name for column in schema.features]
        return names if width == len(names) else None
    unlabelled = [column for column in schema.columns if column.role != "label"]
    for columns in (schema.columns, unlabelled, schema.features):
        if len(columns) == width:
            return [column.name for column in columns]
    raise InputError(
        f"it has {width} columns. The model is from a table without a header, so it needs the "
        f"same {len(schema.columns)} columns, or the {len(unlabelled)} without the label."
    )


def read_by_schema(table: Table, schema: Schema, columns: Columns) -> FeatureVector:
    """The model's features, and the labels and groups as far as the table has them."""
    found = positions_by_name([column.name for column in schema.features], table.names, "column")
    names = table.cells.columns[found].tolist()
    pairs = list(zip(schema.features, names, strict=True))
    shown = _decimal_shown(table, [name for column, name in pairs if column.holds_numbers])
    features = {column.name: _feature(table, name, column, shown) for column, name in pairs}
    others = {plain_name(name): name for name in set(table.names).difference(names)}
    known = {column.role: column for column in schema.columns}
    given = columns._replace(needs_labels=False).roles_in(table)

    def column_of(role: Role) -> str | None:
        trained = others.get(plain_name(known[role].name)) if role in known else None
        return trained or others.get(plain_name(given.column_of(role) or ""))

    annotations = {}
    with nullcontext() if columns.needs_labels else suppress(InputError):
        if name := column_of("label"):
            labels = read_labels(table, name, known["label"].type if "label" in known else None)
            annotations["y"] = labels.values if isinstance(labels, Numbers) else labels
        if name := column_of("group"):
            annotations["groups"] = read_groups(table, name)
    return feature_vector(features, schema=schema, row_numbers=table.cells.index, **annotations)


def id_columns(table: Table, schema: Schema) -> dict[str, np.ndarray]:
    """The columns that tell the rows apart, as typed, whether or not the model saw them."""
    roles = {plain_name(column.name): column.role for column in schema.columns}
    ids = {}
    for name in table.names:
        role = roles.get(plain_name(name))
        if role in ("feature", "label") or name in table.unnamed:
            continue
        if (
            role in ("id", "group")
            or id_kind(table.cells, name)
            or (not role and _names_rows(table, name))
        ):
            ids[name] = table.column(name).as_typed()
    return ids


def _names_rows(table: Table, name: str) -> bool:
    cells = table.column(name)
    text = cells.text()
    is_other = is_prose(name, text) or holds_dates(text) or plain_name(name) in LABEL_NAMES
    if is_other or decimal_mark(cells.words[:100]):
        return False
    # In a short table any values may differ by chance, so there they must look like A7 or TX-0042.
    are_codes = len(cells.words) == len(text) and all(map(_CODE.fullmatch, cells.words))
    return plain_name(name) == "name" or are_codes or all_differ(len(cells.words), len(text))


def _decimal_shown(table: Table, names: Sequence[str]) -> str | None:
    """The decimal mark that the model's columns show. Other columns may hold codes like 1.2."""
    if table.has_fixed_decimal:
        return table.decimal
    parsed = (table.numbers[name][:200] for name in names if name in table.numbers)
    if any((values > np.floor(values)).any() for values in parsed):
        return table.decimal or "."
    top = table.cells[[name for name in names if name not in table.numbers]].head(200)
    return decimal_mark(str(cell).strip() for cell in top.to_numpy().flat)


def _feature(table: Table, name: str, column: Column, decimal: str | None) -> np.ndarray:
    header_unit = table.units.get(name)
    if header_unit and column.header_unit and header_unit != column.header_unit:
        raise InputError(
            f"column {name!r} is in {header_unit}, but was in {column.header_unit} in training."
        )
    if not column.type:
        return table.values(name).to_numpy()
    if column.holds_numbers:
        return _numbers(table, name, column, decimal)
    if column.type == "date":
        return read_dates(table.text(name), column.format)[0]
    cells = table.column(name)
    if column.type == "prose":
        return cells.as_typed()
    if column.categories:
        return match_categories(cells, column.categories, table.notes)
    return read_categories(cells, table.notes, rare_only=False)


def _numbers(table: Table, name: str, column: Column, decimal: str | None) -> np.ndarray:
    if name in table.numbers and not column.unit:
        return table.numbers[name]
    cells = table.column(name)
    words = [word.lower() for word in cells.words]
    if column.type == "flag" and all(word in TRUTHS or word in NO_NUMBER for word in words):
        return cells.per_row([TRUTHS.get(word, np.nan) for word in words]).astype(float)
    return read_numbers(cells, decimal, column).values
