"""A column's cells, and the numbers in them, however they are spelt."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np

from ..data.notation import BLANKS, CONVERTIBLE_UNITS, CURRENCIES, NO_NUMBER, conversion_factor
from ..data.schema import Column
from ..errors import InputError

_AMBIGUOUS = (
    "may have decimals or thousands. Use one decimal mark, and no thousands marks. If it has three "
    "decimals, add a zero to it."
)
_SIGNS = str.maketrans(
    {"\N{MINUS SIGN}": "-", "\N{EN DASH}": "-", "\N{RIGHT SINGLE QUOTATION MARK}": "'"}
)
_MARKS = {".": ",", ",": "."}
#: A number, by its decimal mark. Thousands are set off by the other mark, a space or a tick.
_NUMBER = {
    mark: rf"[-+]?(([0-9]+|[1-9][0-9]{{0,2}}([{other} '][0-9]{{3}})+)([{mark}][0-9]*)?"
    rf"|[{mark}][0-9]+)(e[-+]?[0-9]+)?|[-+]?inf(inity)?"
    for mark, other in _MARKS.items()
}
_PATTERNS = {mark: re.compile(pattern, re.IGNORECASE) for mark, pattern in _NUMBER.items()}
_TO_PLAIN = {mark: str.maketrans(mark, ".", f"{other} '") for mark, other in _MARKS.items()}
_STARTS_AS_NUMBER = re.compile(r"\W*\d")
_TRUTHS = {"true": 1.0, "false": 0.0} | dict.fromkeys(NO_NUMBER, np.nan)
_CURRENCY = re.compile(f"[{CURRENCIES}]")
_ACCOUNTANTS_MINUS = re.compile(r"\((.*)\)|(.*)-")
_WITH_UNIT = re.compile(r"(.*[0-9])( *%| [^\d\s]\S{0,9})")
#: Among words, "10a" is a code. Where a number is expected, it has a unit.
_WITH_CLOSE_UNIT = re.compile(r"(.*?[0-9]) *([^\d\s.,']\S{0,9})")


class Cells:
    """A column as its distinct words, so that each of them is looked at only once."""

    def __init__(self, name: str, values: np.ndarray, rows: Any) -> None:
        self.name, self.rows, self._values = name, rows, values
        # Text without gaps mostly needs no codes, which cost a wide table more than all else.
        texts = dict.fromkeys(values.tolist()) if values.dtype == object else {}
        self._is_all_text = set(map(type, texts)) == {str}
        self.distinct = np.array([*texts], object) if self._is_all_text else self._factorized[1]
        suffix = ".0" if values.dtype.kind == "f" else ""
        self.words = [str(value).strip().removesuffix(suffix) for value in self.distinct]

    @cached_property
    def _factorized(self) -> tuple[np.ndarray, np.ndarray]:
        import pandas as pd

        return pd.factorize(self._values)

    @property
    def codes(self) -> np.ndarray:
        """Each row's index into ``words``, or -1 for an empty cell."""
        return self._factorized[0]

    @cached_property
    def counts(self) -> np.ndarray:
        return np.bincount(self.codes + 1, minlength=1)[1:]

    def per_row(self, per_word: Sequence[Any] | np.ndarray, empty: Any = np.nan) -> np.ndarray:
        """An object array that has each row's entry of ``per_word``."""
        return np.array([*per_word, empty], object)[self.codes]

    def text(self) -> np.ndarray:
        """The cells without surrounding spaces, blank ones as NaN."""
        words = [np.nan if word.lower() in BLANKS else word for word in self.words]
        is_unchanged = self._is_all_text and words == self.distinct.tolist()
        return self._values.copy() if is_unchanged else self.per_row(words)

    def as_typed(self) -> np.ndarray:
        """The cells with nothing changed, empty ones as empty text."""
        return self.per_row(self.distinct if self.distinct.dtype == object else self.words, "")

    def refusal(self, is_wrong: Sequence[bool] | np.ndarray, problem: str) -> InputError:
        """An error about the first of the words that are wrong."""
        word = int(np.argmax(is_wrong))
        row = self.rows[np.argmax(self.codes == word)]
        return InputError(f"{self.words[word]!r} in row {row}, column {self.name!r} {problem}")


class Numbers(NamedTuple):
    values: np.ndarray
    unit: str = ""
    #: The decimal mark with which they were read, or empty if nothing showed it.
    mark: str = ""


@lru_cache(maxsize=1024)  # the columns of a wide table mostly hold the same few words
def marks_that_fit(cell: str) -> str:
    """The decimal marks with which a cell is a plain number: none, one or both."""
    return "".join([mark for mark, pattern in _PATTERNS.items() if pattern.fullmatch(cell)])


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The mark of the cells that can be read in one way only, if there are some and they agree."""
    marks = set(map(marks_that_fit, set(cells))).intersection(_MARKS)
    return marks.pop() if len(marks) == 1 else None


def find_numbers(cells: Cells, decimal: str | None) -> Numbers | None:
    """A column's numbers, or ``None`` if it holds text. A stray word among numbers is an error.

    ``decimal`` is the file's decimal mark, if that is known.
    """
    if numbers := _plain_numbers(cells, decimal):
        return numbers
    if not any(map(_STARTS_AS_NUMBER.match, cells.words[:1000])):
        if not all(word.lower() in _TRUTHS for word in cells.words):
            return None
        return Numbers(cells.per_row([_TRUTHS[word.lower()] for word in cells.words]).astype(float))
    amounts = _Amounts(cells, decimal, _WITH_CLOSE_UNIT if _have_close_units(cells) else _WITH_UNIT)
    amounts.drop_unlike_units()
    if (is_word := amounts.is_word()).any():
        if not _are_strays(cells.counts[is_word], cells.counts[amounts.is_number()]):
            return None
        raise cells.refusal(
            is_word,
            "is not a number, unlike the rest. Mend or empty the cell, or give the column the "
            f"role text or ignore, as in --column '{cells.name}=text'.",
        )
    return amounts.in_usual_unit()


def _have_close_units(cells: Cells) -> bool:
    """Whether the cells are measurements such as 70.5kg. A few, such as 3g and 4g, may be codes."""
    words = [word for word in cells.words if word.lower() not in NO_NUMBER]
    units = (_split_unit(word, _WITH_CLOSE_UNIT)[1] for word in words)
    return len(words) > 10 and all(unit in CONVERTIBLE_UNITS for unit in units)


def read_numbers(cells: Cells, decimal: str | None, trained: Column | None = None) -> Numbers:
    """A column that must hold numbers. They are converted to a ``trained`` column's, or refused."""
    if not (trained and trained.unit) and (numbers := _plain_numbers(cells, decimal)):
        return numbers
    amounts = _Amounts(cells, decimal or _expected_mark(cells, trained), _WITH_CLOSE_UNIT)
    if (is_word := amounts.is_word()).any():
        raise cells.refusal(is_word, "is not a number. Mend or empty the cell.")
    if trained is None:
        return amounts.in_usual_unit()
    numbers = amounts.in_unit(trained.unit)
    if decimal is None and trained.largest is not None:
        amounts.require_sizes_of(trained)
    return numbers


def _expected_mark(cells: Cells, trained: Column | None) -> str | None:
    """The decimal mark of training. If it had only whole numbers, a mark sets off thousands."""
    if trained is None or trained.largest is None:
        return (trained and trained.format) or None
    return trained.format or ("," if any("." in word for word in cells.words) else ".")


def _plain_numbers(cells: Cells, decimal: str | None) -> Numbers | None:
    """The quick way, for numbers that are written as a program writes them."""
    import pandas as pd

    if cells.distinct.dtype.kind in "biuf":
        return Numbers(np.append(cells.distinct, np.nan)[cells.codes])
    if decimal == "." and cells.words and marks_that_fit(cells.words[0]):
        with suppress(ValueError):
            values = pd.to_numeric(cells.distinct).astype(float)
            return Numbers(np.append(values, np.nan)[cells.codes], mark=".")
    return None


class _Amounts:
    """Each distinct word of a column as a number and a unit."""

    def __init__(self, cells: Cells, decimal: str | None, with_unit: re.Pattern[str]) -> None:
        self.cells, self.decimal = cells, decimal
        self.is_missing = np.array([word.lower() in NO_NUMBER for word in cells.words], bool)
        parts = [_split_unit(word, with_unit) for word in cells.words]
        self.units = np.array([unit for _, unit in parts], object)
        readings = {
            mark: np.array([_number(digits, mark) for digits, _ in parts], float)
            for mark in (decimal or ".", _MARKS[decimal or "."])
        }
        # The file's mark holds, unless the other one makes numbers of more cells.
        self.mark = min(readings, key=lambda mark: cells.counts[np.isnan(readings[mark])].sum())
        self.values, self.other_reading = readings[self.mark], readings[_MARKS[self.mark]]

    def is_number(self) -> np.ndarray:
        return ~np.isnan(self.values)

    def is_word(self) -> np.ndarray:
        return ~self.is_number() & ~self.is_missing

    def shows_mark(self) -> bool:
        return bool(np.isnan(self.other_reading[self.is_number()]).any())

    def is_ambiguous(self) -> np.ndarray:
        """Which words, such as 10.000, would be other numbers with the other decimal mark."""
        return self.is_number() & (self.values != self.other_reading) & (not self.shows_mark())

    def usual_unit(self) -> str:
        return next(filter(None, self.units[self.is_number()]), "")

    def drop_unlike_units(self) -> None:
        """Words after numbers are units only if all numbers have one that measures the same."""
        units = set(self.units[~self.is_missing])
        if any(conversion_factor(unit, self.usual_unit()) is None for unit in units):
            is_sign = np.isin(self.units, ["", "%", *CURRENCIES])
            self.values = np.where(is_sign, self.values, np.nan)

    def in_usual_unit(self) -> Numbers:
        unit = self.usual_unit()
        # A spreadsheet may show some cells of a column as 6% and others as 0.06.
        is_share = (unit == "%") & (self.units == "") & (np.abs(self.values) <= 1)
        problem = "is in another unit than the rest. Use one throughout."
        return self._converted(unit, problem, is_share)

    def in_unit(self, unit: str) -> Numbers:
        then = f"were in {unit}" if unit else "had no unit"
        problem = f"is in another unit than the training data, whose values {then}. Write it alike."
        return self._converted(unit, problem, self.values == 0)

    def require_sizes_of(self, trained: Column) -> None:
        """The decimal mark of training holds for 10.000 only if the sizes of training agree."""
        if not (is_ambiguous := self.is_ambiguous()).any():
            return
        own, other = np.abs([self.values, self.other_reading]) * self._factors(trained.unit)
        as_thousands = np.maximum(own, other)[is_ambiguous].max() / self._divisors().max()
        if (is_odd := is_ambiguous & ((own > other) != trained.may_reach(as_thousands))).any():
            raise self.cells.refusal(is_odd, _AMBIGUOUS)

    def _factors(self, unit: str) -> np.ndarray:
        return np.array([conversion_factor(each, unit) for each in self.units], float)

    def _divisors(self) -> np.ndarray:
        return np.where(self.units == "%", 100, 1)

    def _converted(self, unit: str, problem: str, needs_no_unit: np.ndarray) -> Numbers:
        cells, factors = self.cells, np.where(needs_no_unit, 1, self._factors(unit))
        if (is_odd := self.is_number() & np.isnan(factors)).any():
            raise cells.refusal(is_odd, problem)
        if self.decimal is None and self.is_ambiguous().any():
            raise cells.refusal(self.is_ambiguous(), _AMBIGUOUS)
        values = self.values * factors / self._divisors()
        mark = self.mark if self.shows_mark() or self.decimal else ""
        return Numbers(np.append(values, np.nan)[cells.codes], unit, mark)


def _split_unit(word: str, with_unit: re.Pattern[str]) -> tuple[str, str]:
    """``("-5", "$")`` for ``($5)``, and ``("5.1", "cm")`` for ``5.1 cm``."""
    if not word.isascii():
        word = unicodedata.normalize("NFKC", word).translate(_SIGNS)
    unit = ""
    if currency := _CURRENCY.search(word):
        word, unit = word.replace(currency[0], "").strip(), currency[0]
    if negative := _ACCOUNTANTS_MINUS.fullmatch(word):
        word = "-" + (negative[1] or negative[2] or "").strip()
    if not unit and (parts := with_unit.fullmatch(word)) and not marks_that_fit(word):
        return parts[1], parts[2].strip()
    return word, unit


def _number(digits: str, mark: str) -> float:
    fits = _PATTERNS[mark].fullmatch(digits)
    return float(digits.translate(_TO_PLAIN[mark])) if fits else np.nan


def _are_strays(word_counts: np.ndarray, number_counts: np.ndarray) -> bool:
    """Whether the words are slips among numbers, as opposed to categories like 2, 4, "more"."""
    if len(number_counts) <= 10 and word_counts.min() > 2:
        return False
    n_words, n_numbers = word_counts.sum(), number_counts.sum()
    are_few = n_words <= max(1, n_numbers / 20) or 4 * len(word_counts) <= len(number_counts)
    return bool(are_few and (n_words < n_numbers or len(number_counts) > 20))
