"""Opening a table of any format: delimited text, workbooks, ARFF, Parquet and Feather."""

from __future__ import annotations

import csv
import io
import re
import unicodedata
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path

from .._utils.files import explaining
from .._utils.text import read_text
from ..data.batch import plain_name
from ..data.dates import holds_dates
from ..errors import InputError, describe, listing
from .delimited import parse_delimited, read_cells, refuse_repeated, tidied
from .layout import first_rows
from .table import Expected, Table

MAX_WORKBOOK_BYTES = 2**31
_ATTRIBUTE = re.compile(r"""\s*@attribute\s+('.*?'|".*?"|[^\s{]+)\s*(.*)""", re.IGNORECASE)


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Say which file a message is about."""
    try:
        yield
    except InputError as error:
        raise error if str(path) in str(error) else InputError(f"{path}: {error}") from None


def open_table(path: Path, expected: Expected | None = None) -> Table:
    """A table of any format."""
    expected, suffix = expected or Expected(), path.suffix.lower()
    if suffix in (".xls", ".ods", ".numbers"):
        raise InputError(f"{suffix} files are not read. Save the sheet as .xlsx or as CSV.")
    if suffix in (".xlsx", ".xlsm"):
        return _parse_workbook(path, expected)
    if suffix in (".parquet", ".pq", ".feather", ".arrow"):
        return _read_arrow(path)
    text = read_text(path)
    if re.search(r"[\x01-\x08]", text[:10_000]):
        raise InputError("it is not a text file. Save the table as CSV, .xlsx or .parquet.")
    if suffix == ".arff":
        return parse_arff(text, expected)
    return parse_delimited(text, expected)


def _read_arrow(path: Path) -> Table:
    """Parquet and Feather state their types, so their text is never taken for numbers."""
    import pandas as pd

    if find_spec("pyarrow") is None:
        raise InputError("reading it needs pyarrow: pip install pyarrow")
    read = pd.read_parquet if path.suffix.lower() in (".parquet", ".pq") else pd.read_feather
    try:
        frame = read(path)
    except Exception as error:  # a damaged file fails in many ways
        raise InputError(f"cannot read it as {path.suffix}: {describe(error)}") from None
    if any(frame.index.names) or isinstance(frame.index, pd.DatetimeIndex | pd.PeriodIndex):
        frame = frame.reset_index(allow_duplicates=True)
    names = [str(name) for name in frame.columns]
    columns, nominal = [], []
    for name, (_, column) in zip(names, frame.items(), strict=True):
        kind = pd.api.types.infer_dtype(column)
        if kind == "decimal" or column.dtype.kind == "f":
            column = column.astype(float)
        elif column.dtype.kind != "M" and (kind != "integer" or column.hasnans):
            column = column.astype(object).map(str, "ignore").astype(object)
        if kind in ("string", "categorical") and not holds_dates(column.head(100).to_numpy()):
            nominal.append(name)
        columns.append(column)
    if frame.empty:
        raise InputError("it has no rows of data.")
    cells = pd.concat(columns, axis=1).set_axis(names, axis=1).set_axis(range(1, len(frame) + 1))
    refuse_repeated(names)
    return Table(cells, nominal=nominal)


def _parse_workbook(path: Path, expected: Expected) -> Table:
    sheets = _sheets_as_text(path)

    def has_expected_column(title: str) -> bool:
        top = first_rows(sheets[title], ",")[:30]
        words = {plain_name(cell) for row in top for cell in row if not cell.isdigit()}
        return not words.isdisjoint(expected.names)

    title = max(sheets, key=has_expected_column, default="")
    table = parse_delimited(sheets.get(title, ""), expected, ",", ".")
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


def parse_arff(text: str, expected: Expected) -> Table:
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
    quote = '"' if re.search(r'[\s,]"', re.sub(r"'[^'\n]*'", "", body)) else "'"
    body = _with_commas(body, quote, len(names))
    top = next((row for row in first_rows(body.replace(quote, '"'), ",") if any(row)), [])
    if len(top) > len(names):
        raise InputError(f"it declares {len(names)} attributes, but rows have {len(top)} cells.")
    cells = read_cells(
        "\n" * (len(head) - 1) + body,
        len(head),
        len(names),
        numeric - expected.typed_positions(names),
        quotechar=quote,
        escapechar="\\",
    )
    table = Table(cells.set_axis(names, axis=1), nominal=[names[i] for i in nominal])
    return tidied(table, [], expected)


def _with_commas(body: str, quote: str, width: int) -> str:
    """Weka also takes spaces and tabs between values, and a comma or a comment after a row."""
    quoted = rf"{quote}(?:[^{quote}\\\n]|\\.)*{quote}"
    if "%" in body:
        body = re.sub(rf"({quoted})|[ \t]+%.*", r"\1", body)
    in_quotes, gap = re.compile(quoted), re.compile(rf"({quoted})|(?<=[^\s,])[ \t]+(?=[^\s,])")

    def mended(row: str) -> str:
        row = row.rstrip(" \t").removesuffix(",")
        # In a row that has all its commas, a space is part of a value.
        if (in_quotes.sub("", row) if quote in row else row).count(",") >= width - 1:
            return row
        return gap.sub(lambda match: match[1] or ",", row)

    return "\n".join(map(mended, body.split("\n")))
