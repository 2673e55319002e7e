"""From a column's text to numbers, however they are spelt."""

from __future__ import annotations

import re
from collections.abc import Iterable
from contextlib import suppress
from typing import TYPE_CHECKING

import numpy as np

from ..errors import InputError

if TYPE_CHECKING:
    import pandas as pd

#: Missing in any column. All of these words are compared in lower case.
BLANKS = ("", "?", "nan", "n/a", "#n/a", "<na>")
#: Missing among numbers. Among words, "None" or "NA" may well be a category.
NO_NUMBER = (
    *BLANKS,
    *("na", "n.a.", "null", "none", "nil", "missing", ".", "-", "--", "\N{EN DASH}", "\N{EM DASH}"),
    *("#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"),
)
_AMBIGUOUS = "may have decimals or thousands. Use one decimal mark, and no thousands marks."
_STRAY = "is not a number, unlike the rest. Mend or empty the cell, or give --ignore-column."
_TRUTH = {"true": 1.0, "false": 0.0}
_CURRENCIES = "$€£¥"
_SIGNS = str.maketrans(
    {"\N{MINUS SIGN}": "-", "\N{EN DASH}": "-", "\N{RIGHT SINGLE QUOTATION MARK}": "'"}
    | dict.fromkeys(_CURRENCIES)
)
_MARKS = {".": ",", ",": "."}
#: A number, by its decimal mark. Thousands are set off by the other mark, a space or a tick.
_NUMBER = {
    mark: rf"[-+]?(([0-9]+|[1-9][0-9]{{0,2}}([{other} '][0-9]{{3}})+)([{mark}][0-9]*)?"
    rf"|[{mark}][0-9]+)(e[-+]?[0-9]+)?|[-+]?inf(inity)?"
    for mark, other in _MARKS.items()
}
_PATTERNS = {mark: re.compile(pattern, re.IGNORECASE) for mark, pattern in _NUMBER.items()}


def marks_that_fit(cell: str) -> str:
    """The decimal marks with which a cell is a plain number: none, one or both."""
    return "".join([mark for mark, pattern in _PATTERNS.items() if pattern.fullmatch(cell)])


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The mark of the cells that can be read in one way only, if there are some and they agree."""
    marks = set(map(marks_that_fit, cells)).intersection(_MARKS)
    return marks.pop() if len(marks) == 1 else None


def as_text(cells: pd.Series) -> pd.Series:
    """The cells without surrounding spaces, blank ones as missing."""
    import pandas as pd

    codes, distinct = pd.factorize(cells.to_numpy(object))
    words = [str(cell).strip() for cell in distinct]
    known = [np.nan if word.lower() in BLANKS else word for word in words]
    return pd.Series(np.array([*known, np.nan], object)[codes], cells.index, object, cells.name)


def as_values(cells: pd.Series, decimal: str | None) -> pd.Series:
    """A column as floats, or else as text. ``decimal`` is the file's mark, if that is known."""
    import pandas as pd

    if cells.dtype.kind in "biuf":
        return cells.astype(float)
    if decimal == ".":
        with suppress(ValueError):
            return pd.to_numeric(cells).astype(float)
    text = as_text(cells)
    codes, distinct = pd.factorize(text.to_numpy())
    if len(distinct) > 1000 and not any(re.match(r"\W*\d", word) for word in distinct[:1000]):
        return text
    words = pd.Series(distinct, dtype="str").str.normalize("NFKC").str.lower()
    counts = np.bincount(codes + 1)[1:]
    is_missing = words.isin(NO_NUMBER).to_numpy()
    if words[~is_missing].isin(_TRUTH).all():
        numbers = other = words.map(_TRUTH).to_numpy(float)
    else:
        readings = _readings(_without_unit(words, is_missing), first=decimal or ".")
        numbers, other = sorted(readings, key=lambda values: counts[np.isnan(values)].sum())

    def refuse(wrong: np.ndarray, problem: str) -> InputError:
        row = np.isin(codes, np.flatnonzero(wrong)).argmax()
        place = f"row {text.index[row]}, column {text.name!r}"
        return InputError(f"{text.iloc[row]!r} in {place} {problem}")

    is_number = ~np.isnan(numbers)
    if (is_word := ~is_number & ~is_missing).any():
        if not _are_strays(counts[is_word], counts[is_number]):
            return text
        raise refuse(is_word, _STRAY)
    if (is_odd := _in_another_unit(words, numbers)).any():
        raise refuse(is_odd, "is in another unit than the rest. Use one throughout.")
    differs = is_number & (numbers != other)
    if decimal is None and differs.any() and not np.isnan(other[is_number]).any():
        raise refuse(differs, _AMBIGUOUS)
    return pd.Series(np.append(numbers, np.nan)[codes], text.index, name=text.name)


def _without_unit(words: pd.Series, is_missing: np.ndarray) -> pd.Series:
    """The numbers in "5.1 cm" and so on, if all have the same unit."""
    first = re.fullmatch(r".*[0-9]( [^\d\s]\S{0,9})", words[~is_missing].iloc[0])
    if first and words[~is_missing].str.endswith(first[1]).all():
        return words.str.removesuffix(first[1])
    return words


def _in_another_unit(words: pd.Series, numbers: np.ndarray) -> np.ndarray:
    """Where a second currency stands, or among percentages a 7, which is 7% or 700%."""
    signs = words.str.extract(f"([{_CURRENCIES}%])", expand=False).fillna("").to_numpy(str)
    usual = next(filter(None, signs), "")
    return (signs != usual) & ((signs != "") | (usual == "%") & (np.abs(numbers) > 1))


def _readings(words: pd.Series, first: str) -> list[np.ndarray]:
    """The words as numbers, or NaN, with the decimal mark ``first`` and with the other one."""
    words = words.str.translate(_SIGNS).str.strip()
    words = words.str.replace(r"^\((.*)\)$|^(.*)-$", r"-\1\2", regex=True)  # accountants' minus
    divisor = np.where(words.str.endswith("%"), 100, 1)
    words = words.str.removesuffix("%").str.strip()
    readings = []
    for mark in (first, _MARKS[first]):
        numbers = words.where(words.str.fullmatch(_NUMBER[mark]), "nan")
        plain = numbers.str.replace(f"[{_MARKS[mark]} ']", "", regex=True).str.replace(mark, ".")
        readings.append(plain.to_numpy(object).astype(float) / divisor)
    return readings


def _are_strays(word_counts: np.ndarray, number_counts: np.ndarray) -> bool:
    """Whether the words are slips among numbers, as opposed to categories like 2, 4, "more"."""
    if len(number_counts) <= 10 and word_counts.min() > 2:
        return False
    n_words, n_numbers = word_counts.sum(), number_counts.sum()
    are_few = n_words <= max(1, n_numbers / 20) or 4 * len(word_counts) <= len(number_counts)
    return bool(are_few and (n_words < n_numbers or len(number_counts) > 20))
