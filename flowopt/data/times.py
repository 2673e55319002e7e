"""Finding out when the rows of a table were observed."""

from __future__ import annotations

import re
from collections.abc import Iterator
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
_BIRTH_NAME = re.compile(r".*(birth|born|\bdob\b|\bbday|geburt|naissance|nacimiento).*")
#: Such a date describes the person or thing in a row. It is the row's own time only if the rows
#: are sorted by it.
_ATTRIBUTE_NAME = re.compile(
    r".*(death|hire|join|sign ?up|signed up|since|regist|enrol|subscri|expir|renew|cancel|terminat"
    r"|matur|deadline|found|establish|built|construct|manufactur|install|release|anniversar"
    r"|\b(dod|doj|due|valid|until|first|last|next|prev|previous|member|account|customer)\b).*"
)
#: Of several dates in no order, one with such a name is the time of the row itself.
_PLAIN_NAME = re.compile(r"date|datum|date ?time|time ?stamp|time|day|week|month|period|ds|dt|ts")
#: The share of steps that may go against the order: late entries, or the end of summer time.
_STRAY_STEPS = 0.02
#: In a panel of at least four years, no more of the steps go back to start the next entity.
_PANEL_STEPS = 0.25
#: Fewer distinct times are batches rather than a course of time, and are in order by chance.
_FEWEST_TIMES = 4
#: A date in no order that is missing more often is that of an event which need not happen.
_MOST_GAPS = 0.1
#: Days, months or seconds of a calendar are larger numbers. Smaller ones may be a year of
#: manufacture, or a stopwatch that starts anew for each recording.
_LEAST_CALENDAR_NUMBER = 10_000
_CALENDAR_PARTS = ("year", "month", "day")


class TimeOrder(NamedTuple):
    #: The column that holds the times, or ``None`` if it is the index or the parts of a date.
    column: str | None
    times: np.ndarray
    #: Whether the rows stand in this order, either way.
    is_sorted: bool
    #: Where the times are from, in words.
    source: str

    @property
    def reason(self) -> str:
        """Why the column gives the times."""
        return "the rows are in its order" if self.is_sorted else "it dates the rows"


class _Source(NamedTuple):
    """Cells that may hold the times."""

    column: str | None
    cells: pd.Series
    description: str


def frame_times(X: Any) -> np.ndarray | None:
    """Each row's time, if ``X`` is a pandas or polars frame that tells it."""
    frame = as_pandas(X)
    order = find_time_order(frame) if hasattr(frame, "columns") else None
    return None if order is None else order.times


def find_time_order(frame: pd.DataFrame, *, has_groups: bool = False) -> TimeOrder | None:
    """The index or the column that says when each row was observed.

    One by which the rows are sorted goes first, then one with a plain name, then the finest. With
    groups no step of sorted rows may go against the order, since dates may start anew for each.
    """
    if len(frame) < _FEWEST_TIMES:
        return None
    stray_share = 0 if has_groups else _STRAY_STEPS
    orders = [order for source in _sources(frame) if (order := _order_by(source, stray_share))]
    return max(orders, key=_preference, default=None) or _order_by_year(frame)


def _sources(frame: pd.DataFrame) -> Iterator[_Source]:
    for level in map(frame.index.get_level_values, range(frame.index.nlevels)):
        if holds_dates(level.to_numpy()):
            yield _Source(None, level.to_series(), "its index")
    top = frame.head(20).to_numpy(object).T
    for position, (name, first) in enumerate(zip(frame.columns, top, strict=True)):
        if _tells_time(name_words(name), first):
            yield _Source(name, frame.iloc[:, position], f"column {name!r}")
    year, month, day = (_calendar_part(frame, part) for part in _CALENDAR_PARTS)
    if year is not None and month is not None:
        if day is not None:
            yield _Source(None, 10_000 * year + 100 * month + day, "its year, month and day")
        yield _Source(None, 100 * year + month, "its year and month")


def _calendar_part(frame: pd.DataFrame, part: str) -> pd.Series | None:
    import pandas as pd

    for name in frame.columns.drop_duplicates(keep=False):
        if str(name).casefold() == part:
            return pd.to_numeric(frame[name], errors="coerce").astype(float).rename(None)
    return None


def _order_by(source: _Source, stray_share: float) -> TimeOrder | None:
    # If the day or the month may come first, the reading that leaves the rows more in order holds.
    times = min(_possible_times(source.cells), key=lambda each: min(_steps(each)))
    if is_sorted := _is_in_order(times, stray_share):
        times = times.ffill().bfill()
    elif _dates_the_rows(source.cells, times):
        times = times.fillna(times.max())  # so an undated row is in the past of no other
    else:
        return None
    return TimeOrder(source.column, times.to_numpy(), is_sorted, source.description)


def _order_by_year(frame: pd.DataFrame) -> TimeOrder | None:
    """A calendar year, unlike a year at school, is the time of rows or panels that it sorts."""
    year = _calendar_part(frame, "year")
    if year is None or year.min() < 1000 or year.nunique() < _FEWEST_TIMES:
        return None
    return _order_by(_Source(None, year, "its year"), _PANEL_STEPS)


def _dates_the_rows(cells: pd.Series, times: pd.Series) -> bool:
    """Whether times that do not sort the rows still say when each was observed."""
    words = name_words(cells.name)
    if _ATTRIBUTE_NAME.fullmatch(words) or _BIRTH_NAME.fullmatch(words):
        return False
    if times.isna().mean() > _MOST_GAPS or times.nunique() < _FEWEST_TIMES:
        return False
    if times.dtype.kind == "M":
        return True
    is_clock = clock_seconds(cells.iloc[0]) >= 0
    return not is_clock and bool(times.min() >= _LEAST_CALENDAR_NUMBER)


def _preference(order: TimeOrder) -> tuple[bool, bool, int]:
    import pandas as pd

    is_plain = order.column is None or bool(_PLAIN_NAME.fullmatch(name_words(order.column)))
    return order.is_sorted, order.is_sorted or is_plain, len(pd.unique(order.times))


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


def _steps(times: pd.Series) -> tuple[int, int]:
    """How often the time rises from one row to the next, and how often it falls."""
    known = times.dropna().to_numpy()
    return int((known[1:] > known[:-1]).sum()), int((known[1:] < known[:-1]).sum())


def _is_in_order(times: pd.Series, stray_share: float = _STRAY_STEPS) -> bool:
    steps = _steps(times)
    are_enough = 2 * times.count() > len(times) and sum(steps) >= _FEWEST_TIMES - 1
    return bool(are_enough and min(steps) <= stray_share * sum(steps))
