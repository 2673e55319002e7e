"""Reading a table from text whose cells are set off by a separator."""

from __future__ import annotations

import io
import re
from collections import Counter
from collections.abc import Collection, Sequence
from itertools import chain
from typing import TYPE_CHECKING, Any

from ..data.batch import plain_name
from ..data.notation import NO_NUMBER
from ..errors import InputError, listing
from .categories import are_sections
from .cells import decimal_mark, marks_that_fit
from .layout import Sample, find_separator, first_rows
from .table import Expected, Table

if TYPE_CHECKING:
    import pandas as pd

#: What pandas may read as a missing number. "None" needs a look, since it may be an answer.
_NO_NUMBER = {"NaN"} | {
    case(word) for word in NO_NUMBER - {"none"} for case in (str, str.upper, str.title)
}
#: A control character that no text holds.
_NO_SEPARATOR = "\x1f"
_TOTAL = re.compile(
    r"((grand |sub)?totals?|sum|summe|gesamt|totale|totaal|average|avg|mean|median|mittelwert)"
    r"( ?\(.*\))?:?",
    re.IGNORECASE,
)


def parse_delimited(
    text: str, expected: Expected, separator: str | None = None, decimal: str | None = None
) -> Table:
    """The table in a text. What is not given is found out."""
    text = text.replace("\0", "")
    if declared := re.match(r'"?sep=([\t,;|:^~ ])"?.*', text):  # a line for Excel
        separator, text = declared[1], text[declared.end() :]
    if separator is None or separator not in text:
        separator = _NO_SEPARATOR if _is_one_column(text, expected) else find_separator(text)
    sample = Sample(rows := first_rows(text, separator))
    header, start = sample.find_header(expected.names, expected.has_header)
    if expected.features and header is not None and re.search(r"\d", "".join(rows[start - 1])):
        start = header + 1  # a row such as "10%" is to be predicted, and is no row of units
    body = rows[start if header is None else header :]
    width = max(map(len, body))
    given = [f"feature_{i}" for i in range(width)] if header is None else _names(rows, header)
    while not any(any(row[len(given) - 1 :]) for row in body):  # separators at the end of rows
        given.pop()
    names = [name or f"column {index + 1}" for index, name in enumerate(given)]

    has_fixed_decimal = decimal is not None
    decimal = decimal or decimal_mark(chain.from_iterable(row[:500] for row in rows[start:]))
    if separator == ";" and decimal == "." and any(map(_has_comma, rows[start:])):
        decimal = None  # no locale has both semicolons and commas for thousands
    numeric = sample.numeric - expected.typed_positions(names, decimal)
    numeric -= {index for index in numeric if are_sections(sample.columns[index])}
    if decimal is None and separator == ";" and re.search(r"\.\d{3}", text):
        numeric = set()  # 1.234 may be a thousand here: keep it for a look
    elif decimal is None:
        numeric -= {index for index in numeric if _may_have_thousands(sample.columns[index])}
    dialect = {"sep": separator, "decimal": decimal or "."}
    cells = read_cells(text, start, width, numeric, **dialect)
    if numeric and (codes := _zero_padded(text, start, cells, dialect)):
        cells = read_cells(text, start, width, numeric - codes, **dialect)
    if len(overlong := cells.iloc[:, len(names) :].dropna(how="all")):
        raise _too_many_cells(overlong.index[0])
    cells = cells.iloc[:, : len(names)].set_axis(names, axis=1)
    unnamed = [name for name, written in zip(names, given, strict=True) if not written]
    table = Table(cells, decimal, header is not None, unnamed, has_fixed_decimal=has_fixed_decimal)
    if header is not None and start > header + 1:
        units = zip(names, (unit.strip("[]() -") for unit in rows[header + 1]), strict=False)
        table.units = {name: unit for name, unit in units if unit}
    skipped = [i + 1 for i, row in enumerate(rows[:start]) if any(row) and i != header]
    return tidied(table, skipped, expected)


def _is_one_column(text: str, expected: Expected) -> bool:
    """A model may take a single column, whose commas or spaces then set nothing off."""
    first_line = text[:1000].lstrip().partition("\n")[0]
    return len(expected.features) == 1 and plain_name(first_line.strip('" ')) in expected.names


def _zero_padded(text: str, start: int, cells: pd.DataFrame, dialect: dict[str, Any]) -> set[int]:
    """The columns in which pandas has made numbers of codes such as 01234."""
    befores = (re.escape(dialect["sep"]), "\n", '"', " ")
    if not any(re.search(rf"{before}0\d+(?![\d./:-])", text) for before in befores):
        return set()
    numbers = cells.select_dtypes("number")
    whole = numbers.columns[((numbers == numbers.round()) | numbers.isna()).all()]
    if whole.empty:
        return set()
    typed = read_cells(text, start, cells.shape[1], set(cells).difference(whole), **dialect)
    words = zip(whole, typed[whole].fillna("").to_numpy(object).T, strict=True)
    return {index for index, column in words if re.search(r"(?m)^0\d+ *$", "\n".join(column))}


def _may_have_thousands(cells: Collection[str]) -> bool:
    """A program that writes 950 without decimals would not write 1.25 as 1.250.

    A small whole number that is at home among the decimals, such as 0 or a limit, shows nothing.
    """
    padded = [float(cell) for cell in cells if re.fullmatch(r"-?\d+\.\d\d0", cell)]
    if not padded:
        return False
    limit = min(2 * max(map(abs, padded)), 99)
    return any(cell.isdecimal() and float(cell) > limit for cell in cells)


def _has_comma(row: list[str]) -> bool:
    return any("," in cell and marks_that_fit(cell) == ".," for cell in row)


def _names(rows: list[list[str]], header: int) -> list[str]:
    names = [" ".join(name.split()) for name in rows[header]]
    if len(names) > 1:
        names[0] = names[0].removeprefix("# ")  # as numpy.savetxt writes it
    below = [row for row in rows[header + 1 :] if any(row)]
    is_shifted = all(len(row) == len(names) + 1 for row in below) and any(r[-1] for r in below)
    # R writes row names without a cell above them. Unquoted decimal commas also add a cell.
    first = [row[0] for row in below]
    are_counted = first == [str(number + 1) for number in range(len(first))]
    are_named = len(set(first)) == len(first) and not any(map(marks_that_fit, first))
    return ["", *names] if is_shifted and (are_counted or are_named) else names


def read_cells(
    text: str, start: int, width: int, numeric: Collection[int], **dialect: Any
) -> pd.DataFrame:
    """The ``numeric`` columns become numbers here, if they are clean. The rest stay as typed."""
    import pandas as pd

    dtype: Any = object  # one setting for all columns is quicker than one for each
    na_values: Any = [""]
    if numeric:
        top = text[: 2**20]
        missing = [word for word in _NO_NUMBER if word in top]  # each costs time for each column
        dtype = {index: object for index in range(width) if index not in numeric}
        na_values = {index: missing if index in numeric else [""] for index in range(width)}
    try:
        cells = pd.read_csv(
            io.BytesIO(text.encode()),
            header=None,
            names=range(width),
            skiprows=start,
            dtype=dtype,
            keep_default_na=False,
            na_values=na_values,
            skipinitialspace=True,
            skip_blank_lines=False,
            low_memory=False,
            **dialect,
        )
    except pd.errors.ParserError as error:
        if line := re.search(r"fields in line (\d+)", str(error)):
            raise _too_many_cells(int(line[1])) from None
        if line := re.search(r"inside string starting at row (\d+)", str(error)):
            raise InputError(f"a quotation mark in row {int(line[1]) + 1} is not closed.") from None
        raise InputError(f"it is not a table: {error}") from None
    # Both ways join the columns of one type into one array, which makes wide tables quick.
    cells = cells.copy() if numeric else pd.DataFrame(cells.to_numpy(), dtype=object, copy=False)
    return cells.set_axis(pd.RangeIndex(start + 1, start + 1 + len(cells)))


def _too_many_cells(row: int) -> InputError:
    return InputError(
        f"row {row} has more cells than the header. If a value holds the separator, as a "
        "decimal comma may, put it in quotation marks."
    )


def refuse_repeated(names: Sequence[str]) -> None:
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(f"several columns are called {repeated[0]!r}. Give each its own name.")


def tidied(table: Table, skipped: list[int], expected: Expected) -> Table:
    """The table without blank rows, remarks, repeated headers and totals."""
    refuse_repeated(table.names)
    # Only rows whose last cell is empty need a full look, which is slow in a wide table of text.
    gappy = table.cells[table.cells.iloc[:, -1].isna()].isna()
    cells = _without(table.cells, gappy.index[gappy.all(axis=1)])
    if len(cells) and cells.iloc[:, 0].dtype.kind not in "biuf":
        first = cells.iloc[:, 0].astype("str")
        is_alone = cells.index.isin(gappy.index[gappy.iloc[:, 1:].all(axis=1)]) | (
            cells.shape[1] == 1
        )
        cells = _without(cells, first.index[is_alone & first.str.isspace()])
        is_remark = is_alone & first.str.match("#|```") & (cells.shape[1] > 1)
        alike = cells[(first[cells.index] == table.names[0]) & table.has_header]
        is_header = (alike.to_numpy(str) == table.names).all(axis=1)
        skipped += [*first.index[is_remark], *alike.index[is_header]]
        cells = _without(cells, skipped)
    while len(cells) > 1 and _is_footer(cells):
        if expected.features:
            table.notes.append(f"Row {cells.index[-1]} may be a total, but is predicted too.")
            break
        skipped.append(cells.index[-1])
        cells = cells.iloc[:-1]
    if cells.empty:
        raise InputError("it has a header, but no rows of data.")
    if skipped:
        table.notes.append(f"Left out as no data: row {listing(sorted(skipped))}.")
    table.cells = cells
    return table


def _without(cells: pd.DataFrame, rows: Collection[int]) -> pd.DataFrame:
    """pandas would copy all cells even to drop no row."""
    return cells.drop(index=rows, errors="ignore") if len(rows) else cells


def _is_footer(cells: pd.DataFrame) -> bool:
    filled = cells.iloc[-1].dropna()
    first = filled.iloc[0]
    if not isinstance(first, str) or (cells[filled.index[0]] == first).sum() > 1:
        return False
    is_sentence = len(filled) == 1 < cells.shape[1] - 1 and bool(re.search(r": | \S+ +\S", first))
    if not _TOTAL.fullmatch(first.strip()):
        return is_sentence
    # A total belongs to no category, unlike the company that is called Total.
    return not any(
        isinstance(cell, str) and cell[:1].isalpha() and (cells[name] == cell).sum() > 1
        for name, cell in filled.items()
    )
