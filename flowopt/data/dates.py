"""Reading dates, however they are spelt."""

from __future__ import annotations

import re
import warnings
from datetime import date
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    import pandas as pd

DAY_FIRST, MONTH_FIRST = "day first", "month first"

#: How each month's name begins in English, and in other languages of western Europe.
_MONTHS = {
    "jan": "jän|ene|gen",
    "feb": "fév|fev",
    "mar": "mär|mrz|maa|mrt",
    "apr": "avr|abr",
    "may": "mai|mag|mei|maj",
    "jun": "juin|giu",
    "jul": "juil|lug",
    "aug": "aoû|aou|ago",
    "sep": "set",
    "oct": "okt|ott|out",
    "nov": "nov",
    "dec": "dez|déc|dic",
}
_MONTH_NAME = re.compile(
    rf"(?<![^\W\d])(?:{'|'.join(f'(?P<{m}>{m}|{others})' for m, others in _MONTHS.items())})"
    r"[^\W\d]{0,7}\.?",
    re.IGNORECASE,
)
_MONTH = rf"({'|'.join([*_MONTHS, *_MONTHS.values()])})[^\W\d]{{0,7}}\.?"
_WEEKDAY = r"(mon|tue|wed|thu|fri|sat|sun)[a-z]*,? "
_DAY, _YEAR = r"\d\d?(\.|st|nd|rd|th)?", r"(\d\d){1,2}"
_DAYS = (
    r"\d{4}[-/.年]\d\d?[-/.月]\d\d?日?",
    rf"\d\d?[-/.]\d\d?[-/.]{_YEAR}",
    rf"{_DAY}[- /]?{_MONTH}[- /,]*{_YEAR}",
    rf"{_MONTH}[- ]+{_DAY},?[- ](\d\d:\d\d:\d\d ([A-Z]{{3,4}} |\+\d{{4}} )?)?{_YEAR}",
    rf"\d{{4}}[- /]{_MONTH}[- /]\d\d?",
)
_PERIODS = (
    r"(19|20)\d\d([-/](0[1-9]|1[0-2])|[- ]?q[1-4]|-?w[0-5]\d)",
    r"(0?[1-9]|1[0-2])/(19|20)\d\d",
    # With no day beside it, only an exact name tells Mar-19 from Marker-19.
    rf"({'|'.join(_MONTHS)})(uary|ruary|ch|il|e|y|ust|tember|t|ober|ember)?([- ](19|20)|-)\d\d",
)
_DATE = re.compile(
    rf"({_WEEKDAY})?({'|'.join(_DAYS)})((,? +|T)\d\d?[:.]\d\d.{{0,20}})?|{'|'.join(_PERIODS)}",
    re.IGNORECASE,
)
_YEAR_LAST = re.compile(r"(\d\d?)[-/.](\d\d?)[-/.](\d{4}|\d\d)(?!\d),?(.*)")
_NO_DATE = ("", "?", "-", "na", "n/a", "#n/a", "nan", "nat", "null", "none")
_CLOCK = re.compile(r"(\d\d?):(\d\d)(?::(\d\d(?:\.\d+)?))?")


def holds_dates(values: np.ndarray) -> bool:
    """Whether a column holds dates, as objects or as text. Its first values decide."""
    import pandas as pd

    if values.dtype != object:
        return values.dtype.kind == "M"
    dates = others = 0
    for value in values[:100]:
        if not isinstance(value, str):
            dates += isinstance(value, date | pd.Period) and value is not pd.NaT
        elif _DATE.fullmatch(value.strip()):
            dates += 1
        elif value.strip().lower() not in _NO_DATE:
            others += 1
            if others > 2:
                return False
    return dates > 2 * others


def is_blank(cells: pd.Series) -> pd.Series:
    """Which cells of a column of dates are missing."""
    if cells.dtype.kind != "O":
        return cells.isna()
    return cells.isna() | cells.astype(str).str.strip().str.lower().isin(_NO_DATE)


def clock_seconds(text: object) -> float:
    """The seconds since midnight of a time such as 14:05 or 14:05:30. Otherwise NaN."""
    if not isinstance(text, str) or not (clock := _CLOCK.fullmatch(text.strip())):
        return np.nan
    return 3600 * int(clock[1]) + 60 * int(clock[2]) + float(clock[3] or 0)


def date_readings(cells: pd.Series) -> dict[str, pd.Series]:
    """The column as dates in UTC: once, or twice if 01/02/2024 and its like fit either way.

    The keys are ``DAY_FIRST`` and ``MONTH_FIRST``, or empty if the spelling leaves no choice.
    """
    import pandas as pd

    if cells.dtype.kind == "M":
        return {"": _in_utc(cells)}
    codes, distinct = pd.factorize(cells)
    texts = [str(value).strip().removesuffix(".0") for value in distinct]

    def parsed(texts: list[str]) -> pd.Series:
        dates = _parse(pd.Series(texts, dtype=object)).to_numpy()
        return pd.Series(np.append(dates, np.datetime64("NaT", "us"))[codes], cells.index)

    matches = [_YEAR_LAST.fullmatch(text) for text in texts]
    if not any(matches):
        return {"": parsed(texts)}
    readings = {
        order: parsed(
            [_year_first(m, order) if m else t for m, t in zip(matches, texts, strict=True)]
        )
        for order in _possible_orders([match for match in matches if match])
    }
    if len(readings) == 2 and readings[DAY_FIRST].equals(readings[MONTH_FIRST]):
        return {"": readings[DAY_FIRST]}
    return readings


def _possible_orders(matches: list[re.Match[str]]) -> list[str]:
    day_first = sum(int(match[1]) > 12 for match in matches)
    month_first = sum(int(match[2]) > 12 for match in matches)
    if day_first != month_first:
        return [DAY_FIRST if day_first > month_first else MONTH_FIRST]
    # Those who write dates with periods put the day first.
    return [DAY_FIRST] if "." in matches[0][0][:3] else [DAY_FIRST, MONTH_FIRST]


def _year_first(match: re.Match[str], order: str) -> str:
    first, second, year, clock = match.groups()
    day, month = (first, second) if order == DAY_FIRST else (second, first)
    if int(month) > 12:
        return ""
    if len(year) == 2:
        year = ("20" if year < "69" else "19") + year  # as strptime does
    return f"{year}-{month:0>2}-{day:0>2}{clock if ':' in clock else clock.replace('.', ':')}"


def _parse(texts: pd.Series) -> pd.Series:
    """Dates from text that leaves no doubt about day and month, by the quickest way that works."""
    import pandas as pd
    from pandas.tseries.api import guess_datetime_format

    def parsed(texts: pd.Series, spelling: str) -> pd.Series:
        return _in_utc(pd.to_datetime(texts, format=spelling, errors="coerce", utc=True))

    dates = parsed(texts, "ISO8601")
    rest = texts[dates.isna()]
    rest = rest[[bool(_DATE.fullmatch(text)) for text in rest]].map(_in_english)
    if rest.empty:
        return dates
    with warnings.catch_warnings(action="ignore"):  # about the names of time zones
        for spelling in filter(None, ["%b-%y", guess_datetime_format(rest.iloc[0]), "mixed"]):
            dates[rest.index] = parsed(rest, spelling)
            rest = rest[dates[rest.index].isna()]
    return dates


def _in_english(text: str) -> str:
    if week := re.fullmatch(r"(\d{4})-?[wW](\d\d)", text):
        try:
            return date.fromisocalendar(int(week[1]), int(week[2]), 1).isoformat()
        except ValueError:
            return ""
    text = _MONTH_NAME.sub(lambda name: str(name.lastgroup).title(), text)
    return re.sub(r"(?<=\d{4}) (?=[qQ])|日", "", re.sub("[年月]", "-", text))


def _in_utc(dates: pd.Series) -> pd.Series:
    return (dates if dates.dt.tz is None else dates.dt.tz_convert(None)).astype("datetime64[us]")
