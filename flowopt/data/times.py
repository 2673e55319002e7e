"""Reading dates, and finding out whether the rows of a table are in order of time."""

from __future__ import annotations

import re
import warnings
from datetime import date
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ..errors import InputError
from .features import as_pandas
from .individuals import name_words

if TYPE_CHECKING:
    import pandas as pd

DAY_FIRST, MONTH_FIRST = "day first", "month first"

_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
_DATE = re.compile(
    r"((mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
    r"(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](\d\d){1,2}"
    rf"|\d\d?(\.|st|nd|rd|th)?[- /]?{_MONTH}[- /,]*(\d\d){{1,2}}|\d{{4}}[- /]{_MONTH}[- /]\d\d?"
    rf"|\d\d?\.?[- ][^\W\d]{{3,9}}\.?[- ]\d{{4}}|{_MONTH}[- ]\d\d?(st|nd|rd|th)?,?[- ]\d{{4}})"
    r"((,? +|T)\d\d?[:.]\d\d.{0,20})?"
    rf"|(19|20)\d\d([-/](0[1-9]|1[0-2])|-?q[1-4])|(0?[1-9]|1[0-2])/(19|20)\d\d|{_MONTH}[- ]\d{{4}}",
    re.IGNORECASE,
)
_NO_DATE = ("", "?", "-", "na", "n/a", "#n/a", "nan", "nat", "null", "none")
_YEAR_LAST = r"^(\d\d?)[-/.](\d\d?)[-/.](\d{4}|\d\d)(?!\d),?(.*)"
#: Numbers under such a name count time: 20240131, a spreadsheet's days, or Unix seconds.
_TIME_NAME = re.compile(r"(.* )?(date|datum|date ?time|time ?stamp|unix time)( utc| m?s)?")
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


def find_time_order(frame: pd.DataFrame) -> TimeOrder | None:
    """The index or the column by whose dates the rows are sorted. The finest one is taken."""
    import pandas as pd

    levels = [frame.index.get_level_values(level) for level in range(frame.index.nlevels)]
    sources = [(None, level.to_series()) for level in levels if holds_dates(level.to_numpy())]
    top = frame.head(20).to_numpy(object).T
    for position, (name, first) in enumerate(zip(frame.columns, top, strict=True)):
        is_named = _TIME_NAME.fullmatch(words := name_words(name))
        if (is_named or holds_dates(first)) and not _BIRTH_NAME.fullmatch(words):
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
        if _is_in_order(times)
    ]
    return max(orders, key=lambda order: len(pd.unique(order.times)), default=None)


def holds_dates(values: np.ndarray) -> bool:
    """Whether a column holds dates, as objects or as text. Its first values decide."""
    import pandas as pd

    if values.dtype != object:
        return values.dtype.kind == "M"
    dates = others = 0
    for value in values[:100]:
        if isinstance(value, str) and _DATE.fullmatch(value.strip()):
            dates += 1
        elif isinstance(value, date | pd.Period):
            dates += value is not pd.NaT
        elif isinstance(value, str) and value.strip().lower() not in _NO_DATE:
            others += 1
            if others > 2:
                return False
    return dates > 2 * others


def read_dates(cells: pd.Series, order: str = "") -> tuple[np.ndarray, str]:
    """A column's dates, and whether the day or the month comes first in them.

    ``order`` settles that only where the column itself does not show it.
    """
    cells = cells.mask(cells.astype(str).str.lower().isin(_NO_DATE))
    readings = _readings(cells)
    if len(readings) > 1:
        in_order = [key for key, dates in readings.items() if _is_in_order(dates)]
        if not order and len(in_order) != 1:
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


def _possible_times(cells: pd.Series) -> list[pd.Series]:
    import pandas as pd

    if holds_dates(cells.head(100).to_numpy()):
        return list(_readings(cells).values())
    return [pd.to_numeric(cells, errors="coerce").astype(float)]


def _is_in_order(times: pd.Series) -> bool:
    known = times.dropna().to_numpy()
    rises, falls = (known[1:] > known[:-1]).sum(), (known[1:] < known[:-1]).sum()
    are_enough = 2 * len(known) > len(times) and rises + falls >= _FEWEST_TIMES - 1
    return bool(are_enough and min(rises, falls) <= _STRAY_STEPS * (rises + falls))


def _readings(cells: pd.Series) -> dict[str, pd.Series]:
    """The column as dates: once, or twice if 01/02/2024 and its like can be read either way."""
    import pandas as pd

    if cells.dtype.kind == "M":
        dates = cells if cells.dt.tz is None else cells.dt.tz_convert(None)
        return {"": dates.astype("datetime64[us]")}
    codes, distinct = pd.factorize(cells)
    texts = pd.Series([str(value).strip().removesuffix(".0") for value in distinct], dtype=object)

    def parsed(texts: pd.Series) -> pd.Series:
        dates = pd.to_datetime(texts, format="ISO8601", errors="coerce", utc=True)
        dates = dates.dt.tz_convert(None).astype("datetime64[us]")
        if (rest := dates.isna() & texts.map(_DATE.fullmatch, "ignore").notna()).any():
            with warnings.catch_warnings(action="ignore"):  # about names of time zones
                others = pd.to_datetime(texts[rest], format="mixed", errors="coerce", utc=True)
            dates[rest] = others.dt.tz_convert(None).astype("datetime64[us]")
        return pd.Series(np.append(dates.to_numpy(), np.datetime64("NaT"))[codes], cells.index)

    first, second, year, clock = (part for _, part in texts.str.extract(_YEAR_LAST).items())
    if first.isna().all():
        return {"": parsed(texts)}
    year = year.map(lambda y: y if len(y) > 2 else ("20" if y < "69" else "19") + y, "ignore")
    clock = clock.str.replace(r"(?<=\d)\.(?=\d\d\b)", ":", regex=True)
    readings = {}
    for order, day, month in ((DAY_FIRST, first, second), (MONTH_FIRST, second, first)):
        iso = (year + "-" + month.str.zfill(2) + "-" + day.str.zfill(2) + clock).astype(object)
        readings[order] = parsed(iso.where(month.astype(float) <= 12).where(first.notna(), texts))
    most = max(dates.count() for dates in readings.values())
    readings = {order: dates for order, dates in readings.items() if dates.count() == most}
    if len(readings) == 2 and texts.str.match(r"\d\d?\.").any():
        del readings[MONTH_FIRST]  # nobody who writes dates with periods puts the month first
    if len(readings) == 2 and readings[DAY_FIRST].equals(readings[MONTH_FIRST]):
        return {"": readings[DAY_FIRST]}
    return readings
