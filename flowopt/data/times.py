"""Finding out whether the rows of a table are in order of time."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ..errors import InputError
from .dates import DAY_FIRST, MONTH_FIRST, clock_seconds, date_readings, holds_dates, is_blank
from .features import as_pandas
from .individuals import name_words

if TYPE_CHECKING:
    import pandas as pd

#: Numbers under such a name count time: 20240131, a spreadsheet's days, or Unix seconds.
_TIME_NAME = re.compile(r"(.* )?(date|datum|date ?time|time ?stamp|unix time)( utc| m?s| key)?")
#: Under these, only clock times and very large numbers do, since "time" is often a duration.
_VAGUE_TIME_NAME = re.compile(r"time|day|ts|dt|epoch|created|(.* )?at")
#: A number such as 20240131 is a date under any name.
_COMPACT_DATE = re.compile(r"(19|20)\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])(\.0)?")
_BIRTH_NAME = re.compile(r".*(birth|born|\bdob\b).*")
#: The share of steps that may go against the order: late entries, or the end of summer time.
_STRAY_STEPS = 0.02
#: Fewer distinct times are batches rather than a course of time, and are in order by chance.
_FEWEST_TIMES = 4


class TimeOrder(NamedTuple):
    #: The column that holds the times, or ``None`` if it is the index or several columns.
    column: str | None
    times: np.ndarray


def times_in_order(X: Any) -> np.ndarray | None:
    """Each row's time, if ``X`` is a pandas or polars frame in order of time, either way."""
    frame = as_pandas(X)
    order = find_time_order(frame) if hasattr(frame, "columns") else None
    return None if order is None else order.times


def find_time_order(frame: pd.DataFrame, *, has_groups: bool = False) -> TimeOrder | None:
    """The index or the column by whose dates the rows are sorted. The finest one is taken.

    With groups no step may go against the order, since the dates may start anew for each group.
    """
    import pandas as pd

    if len(frame) < _FEWEST_TIMES:
        return None
    levels = [frame.index.get_level_values(level) for level in range(frame.index.nlevels)]
    sources = [(None, level.to_series()) for level in levels if holds_dates(level.to_numpy())]
    top = frame.head(20).to_numpy(object).T
    for position, (name, first) in enumerate(zip(frame.columns, top, strict=True)):
        if _tells_time(name_words(name), first):
            sources.append((name, frame.iloc[:, position]))
    parts = {str(name).casefold(): name for name in frame.columns.drop_duplicates(keep=False)}
    if {"year", "month", "day"} <= set(parts):
        numbers = {part: frame[parts[part]] for part in ("year", "month", "day")}
        calendar = (
            pd.DataFrame(numbers).reset_index(drop=True).apply(pd.to_numeric, errors="coerce")
        )
        sources.append((None, calendar @ [10_000, 100, 1]))
    orders = [
        TimeOrder(name, times.ffill().bfill().to_numpy())
        for name, cells in sources
        for times in _possible_times(cells)
        if _is_in_order(times, 0 if has_groups else _STRAY_STEPS)
    ]
    return max(orders, key=lambda order: len(pd.unique(order.times)), default=None)


def read_dates(
    cells: pd.Series, order: str = "", *, for_sorting: bool = False
) -> tuple[np.ndarray, str]:
    """A column's dates, and whether the day or the month comes first in them.

    ``order`` settles that only where the column itself does not show it. ``for_sorting``
    accepts either reading if the rows are in order by it.
    """
    cells = cells.mask(is_blank(cells))
    readings = date_readings(cells)
    if len(readings) > 1:
        in_order = [key for key, dates in readings.items() if for_sorting and _is_in_order(dates)]
        if not order and not in_order:
            differs = readings[DAY_FIRST].ne(readings[MONTH_FIRST]) & cells.notna()
            raise _refusal(cells, differs, "may have the day or the month first")
        order = order or in_order[0]
    else:
        [order] = readings
    if (is_unread := readings[order].isna() & cells.notna()).any():
        raise _refusal(cells, is_unread, "is no date")
    return readings[order].to_numpy(), order


def _refusal(cells: pd.Series, is_wrong: pd.Series, problem: str) -> InputError:
    row = int(is_wrong.to_numpy().argmax())
    return InputError(
        f"{str(cells.iloc[row])!r} in row {cells.index[row]}, column {cells.name!r} {problem}. "
        "Write the dates like 2024-01-31."
    )


def _tells_time(words: str, first_cells: np.ndarray) -> bool:
    if _VAGUE_TIME_NAME.fullmatch(words):
        first = str(first_cells[0])
        if clock_seconds(first) >= 0 or re.fullmatch(r"(19|20)\d{6}|1\d{9,12}(\.\d*)?", first):
            return True
    are_compact = all(_COMPACT_DATE.fullmatch(str(cell)) for cell in first_cells)
    is_time = _TIME_NAME.fullmatch(words) or are_compact or holds_dates(first_cells)
    return bool(is_time) and not _BIRTH_NAME.fullmatch(words)


def _possible_times(cells: pd.Series) -> list[pd.Series]:
    import pandas as pd

    if holds_dates(cells.head(100).to_numpy()):
        return list(date_readings(cells).values())
    if clock_seconds(cells.iloc[0]) >= 0:
        return [cells.map(clock_seconds).astype(float)]
    return [pd.to_numeric(cells, errors="coerce").astype(float)]


def _is_in_order(times: pd.Series, stray_share: float = _STRAY_STEPS) -> bool:
    known = times.dropna().to_numpy()
    rises, falls = (known[1:] > known[:-1]).sum(), (known[1:] < known[:-1]).sum()
    are_enough = 2 * len(known) > len(times) and rises + falls >= _FEWEST_TIMES - 1
    return bool(are_enough and min(rises, falls) <= stray_share * (rises + falls))
