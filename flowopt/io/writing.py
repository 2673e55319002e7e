"""Writing tables that are safe to open in a spreadsheet."""

from __future__ import annotations

import re
from codecs import BOM_UTF8
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from itertools import chain
from pathlib import Path
from shutil import copyfileobj
from tempfile import TemporaryFile
from typing import TYPE_CHECKING, Any

from .._utils.files import atomic_write, explaining
from .cells import marks_that_fit

if TYPE_CHECKING:
    import pandas as pd

# A spreadsheet that splits at semicolons or tabs starts a cell after those too.
_FORMULA = re.compile(r"""(^|(?<=[;\t\r\n]))(?=[ "]*[=+\-@＝＋－＠])|^(?=[\t\r])""")  # noqa: RUF001


def write_csv(frame: pd.DataFrame, path: str | Path) -> None:
    """Replace ``path`` in one step. Text that would be a formula gets an apostrophe before it."""
    text = _header(frame.columns) + _rows(frame)
    atomic_write(path, _mark(text.isascii()) + text.encode("utf-8", "replace"))


def write_csv_in_parts(parts: Sequence[Mapping[str, Any]], path: Path) -> None:
    """Write a new file from the columns of several tables, of which only one is text at a time."""
    import pandas as pd

    columns = list({name: None for part in parts for name in part})
    rows = (_rows(pd.DataFrame(part).reindex(columns=columns)) for part in parts)
    is_ascii = True
    with explaining("write", path), TemporaryFile(dir=path.parent) as body:
        for text in chain([_header(columns)], rows):
            is_ascii &= text.isascii()
            body.write(text.encode("utf-8", "replace"))
        body.seek(0)
        with path.open("xb") as file:
            file.write(_mark(is_ascii))
            copyfileobj(body, file)


def _mark(is_ascii: bool) -> bytes:
    """Without a byte-order mark Excel garbles accents. ASCII needs none."""
    return b"" if is_ascii else BOM_UTF8


def _header(names: Iterable[Any]) -> str:
    import pandas as pd

    return pd.DataFrame(columns=list(map(inert, names))).to_csv(index=False, lineterminator="\n")


def _rows(frame: pd.DataFrame) -> str:
    import pandas as pd

    safe = frame
    if texts := [index for index, dtype in enumerate(frame.dtypes) if dtype.kind not in "biufmM"]:
        # pandas is slow to handle a column, so all columns of text are treated as one array.
        cells = frame.iloc[:, texts].to_numpy(object, copy=True)
        is_known = pd.notna(cells)
        spelled = cache(inert)
        cells[is_known] = [spelled(str(cell)) for cell in cells[is_known]]
        numbered = frame.set_axis(range(frame.shape[1]), axis=1).reset_index(drop=True)
        parts = [numbered.drop(columns=texts), pd.DataFrame(cells, columns=texts, dtype=object)]
        safe = pd.concat(parts, axis=1).sort_index(axis=1)
    return safe.to_csv(index=False, header=False, lineterminator="\n")


def inert(value: Any) -> str:
    """A value as the text of a cell that no spreadsheet takes for a formula."""
    text = str(value).replace("\r\n", "\n").replace("\r", "\n")
    return _FORMULA.sub("'", text) if _FORMULA.search(text) and not marks_that_fit(text) else text
