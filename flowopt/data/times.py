"""Finding out when the rows of a table were observed."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ..errors import InputError
from .dates import DAY_FIRST, MONTH_FIRST, clock_seconds, date_readings, holds_dates, is_blank
from .features import as_pandas
from .individuals import individual_column, name_words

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
#: are sorted by it, or if it changes between the rows of one individual.
_ATTRIBUTE_NAME = re.compile(
    r".*(death|hire|join|sign ?up|signed up|since|regist|enrol|subscri|expir|renew|cancel|terminat"
    r"|matur|deadline|found|establish|built|construct|manufactur|install|release|anniversar"
    r"|\b(dod|doj|due|valid|until|first|last|next|prev|previous|member|account|customer)\b).*"
)
#: Of several dates in no order, one with such a name is the time of the row itself.
_PLAIN_NAME = re.compile(r"date|datum|date ?time|time ?stamp|time|day|week|month|period|ds|dt|ts")
#: Such a date is that of the event in a row, however many decades the table covers.
_EVENT_NAME = re.compile(
    r"(.* )?(sale|sold|order|purchase|transaction|invoice|payment|trade|trading|claim|visit"
    r"|admi[st]|discharge|exam|measure|observ|sampl|collect|survey|interview|inspect|report|event"
    r"|incident|accident|crash|game|match|race|flight|election).*"
)
#: The share of steps that may go against the order: late entries, or the end of summer time.
_STRAY_STEPS = 0.02
#: In a panel of at least four years, no more of the steps go back to start the next entity.
_PANEL_STEPS = 0.25
#: Fewer distinct times are batches rather than a course of time, and are in order by chance.
_FEWEST_TIMES = 4
#: A date in no order that is missing more often is that of an event which need not happen, unless
#: its name is plain.
_MOST_GAPS, _MOST_GAPS_IF_PLAIN = 0.1, 0.5
#: Days, months or seconds of a calendar are larger numbers. Smaller ones may be a year of
#: manufacture, or a stopwatch that starts anew for each recording.
_LEAST_CALENDAR_NUMBER = 10_000
#: Whole days in no order that are spread over more time than this may be dates of birth.
_GENERATION = np.timedelta64(20 * 365, "D")
_CALENDAR_PARTS = ("year", "month", "day")


class TimeOrder(NamedTuple):
    #: The column that holds the times, or ``None`` if it is the index or the parts of a date.
    column: str | None
    times: np.ndarray
    #: Whether the rows stand in this order, either way.
    is_sorted: bool
    #: Where the times are from, in words.
    source: str
    #: Whether each individual has one time. ``None`` if no individual has several rows.
    is_fixed: bool | None = None
    #: Why the times cannot be trusted, as the start of an error message.
    doubt: str = ""

    @property
    def reason(self) -> str:
        """Why the column gives the times."""
        return "the rows are in its order" if self.is_sorted else "it dates the rows"


class _Source(NamedTuple):
    """Cells that may hold the times."""

    column: str | None
    cells: pd.Series
    description: str


def frame_times(X: Any, advice: str | None = None) -> np.ndarray | None:
    """Each row's time, if ``X`` is a pandas or polars frame that tells it."""
    if not hasattr(frame := as_pandas(X), "columns"):
        return None
    name = individual_column(frame, "", stop_in_doubt=False)
    individuals = None if name is None else frame[name].to_numpy()
    order = find_time_order(frame, individuals=individuals, advice=advice)
    return None if order is None else order.times


def find_time_order(
    frame: pd.DataFrame,
    *,
    has_groups: bool = False,
    individuals: np.ndarray | None = None,
    features: Collection[str] = (),
    advice: str | None = None,
) -> TimeOrder | None:
    """The index or the column that says when each row was observed.

    One by which the rows are sorted goes first, then one with a plain name, then one that changes
    between the rows of one of the ``individuals``, then the finest. With groups no step of sorted
    rows may go against the order, since dates may start anew for each.

    Where the times cannot be told, an ``InputError`` ends with ``advice``, in which ``{name}``
    stands for the column. Without advice, or for one of the ``features``, the answer is ``None``.
    """
    if len(frame) < _FEWEST_TIMES:
        return None
    stray_share = 0 if has_groups else _STRAY_STEPS
    orders = (_order_by(source, stray_share, individuals) for source in _sources(frame))
    order = max(filter(None, orders), key=_preference, default=None)
    if order is None or order.doubt:
        order = _order_by_year(frame) or order
    if order is None or not order.doubt:
        return order
    if advice is None or order.column in features:
        return None
    raise InputError(f"{order.doubt} {advice.replace('{name}', str(order.column))}")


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

    for name in frame.columns.drop_duplicates(keep=False).tolist():
        if str(name).casefold() == part:
            return pd.to_numeric(frame[name], errors="coerce").astype(float).rename(None)
    return None


def _order_by(
    source: _Source, stray_share: float, individuals: np.ndarray | None = None
) -> TimeOrder | None:
    column, cells, description = source
    readings = _possible_times(cells)
    times = min(readings, key=_disorder)
    if _is_in_order(times, stray_share):
        return TimeOrder(column, times.ffill().bfill().to_numpy(), True, description)
    words, is_fixed = name_words(cells.name), _is_fixed(times, individuals)
    is_attribute = _ATTRIBUTE_NAME.fullmatch(words) and is_fixed is not False
    if is_attribute or _BIRTH_NAME.fullmatch(words) or not _are_calendar_times(cells, times):
        return None
    doubt = ""
    is_of_event = is_fixed is False or _has_plain_name(column) or _EVENT_NAME.fullmatch(words)
    if not is_of_event and _may_be_births(times):
        if is_fixed:
            return None
        doubt = (
            f"the dates in {description} span decades, in no order. They may say when the rows "
            "were observed, or describe a person or thing, as dates of birth do."
        )
    elif not _agree_in_order(readings):
        doubt = (
            f"the dates in {description}, such as {_first_to_differ(cells, *readings)!r}, may have "
            "the day or the month first, which decides their order. Write them like 2024-01-31."
        )
    times = times.fillna(times.max())  # so an undated row is in the past of no other
    return TimeOrder(column, times.to_numpy(), False, description, is_fixed, doubt)


def _disorder(times: pd.Series) -> tuple[int, Any]:
    """Of two readings of day and month, the likelier sorts the rows, or has the smaller gaps."""
    stray_steps = min(_steps(times)) if _is_in_order(times) else len(times)
    return stray_steps, times.drop_duplicates().sort_values().diff().max()


def _agree_in_order(readings: Iterable[pd.Series]) -> bool:
    first, *others = (each.rank() for each in readings)
    return all(map(first.equals, others))


def _first_to_differ(cells: pd.Series, one: pd.Series, other: pd.Series) -> str:
    return str(cells.to_numpy()[(one.ne(other) & one.notna()).to_numpy().argmax()])


def _is_fixed(times: pd.Series, individuals: np.ndarray | None) -> bool | None:
    """Whether most of the individuals that have several rows have a single time."""
    if individuals is None:
        return None
    counts = times.groupby(individuals).agg(["count", "nunique"])
    repeated = counts[counts["count"] > 1]
    return bool((repeated["nunique"] == 1).mean() > 0.5) if len(repeated) else None


def _may_be_births(times: pd.Series) -> bool:
    if times.dtype.kind != "M" or (times.dt.normalize() < times).any():
        return False
    return bool(times.quantile(0.95) - times.quantile(0.05) > _GENERATION)


def _order_by_year(frame: pd.DataFrame) -> TimeOrder | None:
    """A calendar year, unlike a year at school, is the time of rows or panels that it sorts."""
    year = _calendar_part(frame, "year")
    if year is None or year.min() < 1000 or year.nunique() < _FEWEST_TIMES:
        return None
    return _order_by(_Source(None, year, "its year"), _PANEL_STEPS)


def _are_calendar_times(cells: pd.Series, times: pd.Series) -> bool:
    """Whether times that do not sort the rows can still say when each was observed."""
    most_gaps = _MOST_GAPS_IF_PLAIN if _has_plain_name(cells.name) else _MOST_GAPS
    if times.isna().mean() > most_gaps or times.nunique() < _FEWEST_TIMES:
        return False
    if times.dtype.kind == "M":
        return True
    is_clock = clock_seconds(cells.iloc[0]) >= 0
    return not is_clock and bool(times.min() >= _LEAST_CALENDAR_NUMBER)


def _has_plain_name(column: str | None) -> bool:
    return column is None or bool(_PLAIN_NAME.fullmatch(name_words(column)))


def _preference(order: TimeOrder) -> tuple[int, ...]:
    import pandas as pd

    is_plain = order.is_sorted or _has_plain_name(order.column)
    fineness = len(pd.unique(order.times))
    return order.is_sorted, is_plain, not order.is_fixed, not order.doubt, fineness


def read_dates(
    cells: pd.Series, order: str = "", *, for_sorting: bool = False
) -> tuple[np.ndarray, str]:
    """A column's dates, and whether the day or the month comes first in them.

    ``order`` settles that only where the column itself does not show it. ``for_sorting``
    accepts a reading if the rows are in order by it, or if the other gives the same order.
    """
    cells = cells.mask(is_blank(cells))
    readings = date_readings(cells)
    if len(readings) > 1:
        if for_sorting and not order:
            likelier = min(readings, key=lambda key: _disorder(readings[key]))
            if _is_in_order(readings[likelier]) or _agree_in_order(readings.values()):
                order = likelier
        if not order:
            differs = readings[DAY_FIRST].ne(readings[MONTH_FIRST]) & cells.notna()
            raise _refusal(cells, differs, "may have the day or the month first")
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
