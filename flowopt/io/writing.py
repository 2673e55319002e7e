"""Writing tables that are safe to open in a spreadsheet."""

from __future__ import annotations

import re
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .._utils.files import atomic_write
from .cells import marks_that_fit

if TYPE_CHECKING:
    import pandas as pd

# A spreadsheet that splits at semicolons or tabs starts a cell after those too.
_FORMULA = re.compile(r"""(^|(?<=[;\t\r\n]))(?=[ "]*[=+\-@＝＋－＠])|^(?=[\t\r])""")  # noqa: RUF001


def write_csv(frame: pd.DataFrame, path: str | Path) -> None:
    """Replace ``path`` in one step. Text that would be a formula gets an apostrophe before it."""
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
    header = [inert(name) for name in frame.columns]
    text = safe.to_csv(index=False, header=header, lineterminator="\n")
    # Without a byte-order mark Excel garbles accents. ASCII needs none.
    atomic_write(path, text.encode("utf-8" if text.isascii() else "utf-8-sig", "replace"))


def inert(value: Any) -> str:
    """A value as the text of a cell that no spreadsheet takes for a formula."""
    text = str(value).replace("\r\n", "\n").replace("\r", "\n")
    return _FORMULA.sub("'", text) if _FORMULA.search(text) and not marks_that_fit(text) else text
