"""Reading tables as people save them: delimited text, workbooks and ARFF."""

from __future__ import annotations

import csv
import io
import re
import unicodedata
import zipfile
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from .._utils.files import explaining
from .._utils.text import read_text
from ..data.batch import plain_name
from ..errors import InputError, describe, listing
from .cells import NO_NUMBER, as_text, as_values, decimal_mark, marks_that_fit
from .layout import Sample, find_separator, first_rows

if TYPE_CHECKING:
    import pandas as pd

MAX_WORKBOOK_BYTES = 2**31
_NO_NUMBER = {case(word) for word in NO_NUMBER for case in (str, str.upper, str.title)} | {"NaN"}
_TOTAL = re.compile(
    r"((grand |sub)?totals?|sum|summe|gesamt|totale|totaal|average|avg|mean|median|mittelwert)"
    r"( ?\(.*\))?:?",
    re.IGNORECASE,
)
_ATTRIBUTE = re.compile(r"""\s*@attribute\s+('.*?'|".*?"|[^\s{]+)\s*(.*)""", re.IGNORECASE)


@dataclass
class Table:
    """A table's cells under their column names. The index holds the file's own row numbers."""

    cells: pd.DataFrame
    #: ``None`` if the file does not show its decimal mark.
    decimal: str | None = "."
    has_header: bool = True
    #: Columns that the header gives no name.
    unnamed: Collection[str] = ()
    #: Columns that the file declares to be categories.
    nominal: Collection[str] = ()
    notes: list[str] = field(default_factory=list)

    @property
    def names(self) -> list[str]:
        return list(self.cells.columns)

    @cached_property
    def numbers(self) -> dict[str, np.ndarray]:
        """The columns that are plain numbers as they stand. pandas is slow one by one."""
        plain = self.cells.select_dtypes("number")
        return dict(zip(plain.columns, plain.to_numpy(float).T, strict=True))

    def text(self, name: str) -> pd.Series:
        return as_text(self.cells[name])

    def values(self, name: str) -> pd.Series:
        """A column as floats, or else as text. A stray word among numbers is an error."""
        if name in self.nominal:
            return self.text(name)
        return as_values(self.cells[name], self.decimal)


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Say which file a message is about."""
    try:
        yield
    except InputError as error:
        raise error if str(path) in str(error) else InputError(f"{path}: {error}") from None


def open_table(
    path: Path, text_columns: Sequence[str] = (), has_header: bool | None = None
) -> Table:
    """A table of any format. ``text_columns``, names or numbers from 1, stay as typed."""
    typed = {plain_name(name) for name in text_columns}
    suffix = path.suffix.lower()
    if suffix in (".xls", ".ods", ".numbers"):
        raise InputError(f"{suffix} files are not read. Save the sheet as .xlsx or as CSV.")
    if suffix in (".xlsx", ".xlsm"):
        return _parse_workbook(path, typed, has_header)
    text = read_text(path)
    if re.search(r"[\x01-\x08]", text[:10_000]):
        raise InputError("it is not a text file. Save the table as CSV or .xlsx.")
    if suffix == ".arff":
        return parse_arff(text, typed)
    return parse_delimited(text, typed, has_header=has_header)


def parse_delimited(
    text: str,
    typed: Collection[str],
    separator: str | None = None,
    decimal: str | None = None,
    has_header: bool | None = None,
) -> Table:
    """The table in a text. What is not given is found out."""
    text = text.replace("\0", "")
    if declared := re.match(r'"?sep=([\t,;|:^~ ])"?.*', text):  # a line for Excel
        separator, text = declared[1], text[declared.end() :]
    if separator is None or separator not in text:
        separator = find_separator(text)
    sample = Sample(rows := first_rows(text, separator))
    header, start = sample.find_header(typed, has_header)
    body = rows[start if header is None else header :]
    width = max(map(len, body))
    given = [f"feature_{i}" for i in range(width)] if header is None else _names(rows, header)
    while not any(any(row[len(given) - 1 :]) for row in body):  # separators at the end of rows
        given.pop()
    names = [name or f"column {index + 1}" for index, name in enumerate(given)]

    decimal = decimal or decimal_mark(cell for row in rows[start:] for cell in row[:500])
    if separator == ";" and decimal == "." and any(map(_has_comma, rows[start:])):
        decimal = None  # no locale has both semicolons and commas for thousands
    numeric = sample.numeric - _positions(names, typed)
    if decimal is None and separator == ";" and re.search(r"\.\d{3}", text):
        numeric = set()  # 1.234 may be a thousand here: keep it for a look
    cells = _read_cells(text, start, width, numeric, sep=separator, decimal=decimal or ".")
    if len(overlong := cells.iloc[:, len(names) :].dropna(how="all")):
        raise _too_many_cells(overlong.index[0])
    cells = cells.iloc[:, : len(names)].set_axis(names, axis=1)
    unnamed = [name for name, written in zip(names, given, strict=True) if not written]
    table = Table(cells, decimal, header is not None, unnamed)
    skipped = [i + 1 for i, row in enumerate(rows[:start]) if any(row) and i != header]
    return _tidied(table, skipped)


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


def _positions(names: Sequence[str], typed: Collection[str]) -> set[int]:
    return {
        index
        for index, name in enumerate(names)
        if any(key in typed for key in (plain_name(name), str(index + 1), str(index - len(names))))
    }


def _read_cells(
    text: str, start: int, width: int, numeric: Collection[int], **dialect: Any
) -> pd.DataFrame:
    """The ``numeric`` columns become numbers here, if they are clean. The rest stay as typed."""
    import pandas as pd

    top = text[: 2**20]
    missing = [word for word in _NO_NUMBER if word in top]  # each costs time for each column
    try:
        cells = pd.read_csv(
            io.BytesIO(text.encode()),
            header=None,
            names=range(width),
            skiprows=start,
            dtype={index: object for index in range(width) if index not in numeric},
            keep_default_na=False,
            na_values={index: missing if index in numeric else [""] for index in range(width)},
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
    # A copy joins the columns of one type into one array, which makes wide tables quick.
    return cells.copy().set_axis(pd.RangeIndex(start + 1, start + 1 + len(cells)))


def _too_many_cells(row: int) -> InputError:
    return InputError(
        f"row {row} has more cells than the header. If a value holds the separator, as a "
        "decimal comma may, put it in quotation marks."
    )


def _tidied(table: Table, skipped: list[int]) -> Table:
    """The table without blank rows, remarks, repeated headers and totals."""
    if repeated := [name for name, count in Counter(table.names).items() if count > 1]:
        raise InputError(f"several columns are called {repeated[0]!r}. Give each its own name.")
    cells = table.cells.dropna(how="all")
    if len(cells) and cells.iloc[:, 0].dtype.kind not in "biuf":
        first, is_alone = cells.iloc[:, 0].astype("str"), cells.iloc[:, 1:].isna().all(axis=1)
        cells = cells[~(is_alone & first.str.isspace())]
        is_remark = is_alone & first.str.match("#|```") & (cells.shape[1] > 1)
        alike = cells[(first[cells.index] == table.names[0]) & table.has_header]
        is_header = (alike.to_numpy(str) == table.names).all(axis=1)
        skipped += [*first.index[is_remark], *alike.index[is_header]]
        cells = cells.drop(index=skipped, errors="ignore")
    while len(cells) > 1 and _is_footer(cells):
        skipped.append(cells.index[-1])
        cells = cells.iloc[:-1]
    if cells.empty:
        raise InputError("it has a header, but no rows of data.")
    if skipped:
        table.notes.append(f"Left out as no data: row {listing(sorted(skipped))}.")
    table.cells = cells
    return table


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


def _parse_workbook(path: Path, typed: Collection[str], has_header: bool | None) -> Table:
    sheets = _sheets_as_text(path)

    def has_expected_column(title: str) -> bool:
        top = first_rows(sheets[title], ",")[:30]
        return any(plain_name(cell) in typed and not cell.isdigit() for row in top for cell in row)

    title = max(sheets, key=has_expected_column, default="")
    table = parse_delimited(sheets.get(title, ""), typed, ",", ".", has_header)
    if len(sheets) > 1:
        table.notes.append(f"Of the sheets {listing(sheets)}, only {title!r} is read.")
    return table


def _sheets_as_text(path: Path) -> dict[str, str]:
    """Each visible sheet that is not empty, as CSV, so that one reader serves both formats."""
    from openpyxl import load_workbook

    with explaining("read", path):
        content = io.BytesIO(path.read_bytes())
    sheets = {}
    try:
        if sum(item.file_size for item in zipfile.ZipFile(content).filelist) > MAX_WORKBOOK_BYTES:
            raise InputError(f"it unpacks to more than the limit of {MAX_WORKBOOK_BYTES:,} bytes.")
        for sheet in load_workbook(content, read_only=True, data_only=True).worksheets:
            if sheet.sheet_state == "visible":
                sheet.reset_dimensions()  # some programs state them wrongly
                csv.writer(text := io.StringIO(), lineterminator="\n").writerows(sheet.values)
                sheets[sheet.title] = unicodedata.normalize("NFC", text.getvalue())
    except Exception as error:  # a damaged workbook fails in many ways
        raise InputError(f"cannot read it as a workbook: {describe(error)}") from None
    return {title: text for title, text in sheets.items() if text.strip(',\n"')}


def parse_arff(text: str, typed: Collection[str]) -> Table:
    """The table in Weka's format. SciPy's reader takes neither strings nor accents."""
    text = re.sub(r"(?m)^[ \t]*%.*", "", text)
    data = re.search(r"(?im)^[ \t]*@data[ \t]*$", text)
    head = text[: data.start()].split("\n") if data else []
    attributes = [match for line in head if (match := _ATTRIBUTE.match(line))]
    if not data or not attributes:
        raise InputError("an ARFF file needs @attribute lines and then @data.")
    body = text[data.end() :]
    if body.lstrip().startswith("{"):
        raise InputError("sparse ARFF is not read. Convert it with Weka's SparseToNonSparse.")
    names = [match[1].strip("'\"") for match in attributes]
    nominal = [i for i, match in enumerate(attributes) if match[2].startswith("{")]
    numeric = {i for i, match in enumerate(attributes) if re.match("(?i)num|real|int", match[2])}
    quote = '"' if re.search(r'[\n,] *"', body) else "'"
    top = next((row for row in first_rows(body.replace(quote, '"'), ",") if any(row)), [])
    if len(top) > len(names):
        raise InputError(f"it declares {len(names)} attributes, but rows have {len(top)} cells.")
    cells = _read_cells(
        "\n" * (len(head) - 1) + body,
        len(head),
        len(names),
        numeric - _positions(names, typed),
        quotechar=quote,
        escapechar="\\",
    )
    return _tidied(Table(cells.set_axis(names, axis=1), nominal=[names[i] for i in nominal]), [])
