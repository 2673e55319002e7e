"""Finding the separator and the header in the first rows of a table."""

import csv
import re
from collections import Counter
from collections.abc import Collection, Sequence
from itertools import chain, islice, zip_longest

from ..data.batch import plain_name
from ..data.notation import NO_NUMBER
from ..errors import InputError
from .cells import marks_that_fit

Rows = Sequence[Sequence[str]]

#: In order of precedence: a file with semicolons is often full of decimal commas too.
_SEPARATORS = "\t;|,"
#: The first rows that are looked at: as many as hold 100,000 characters, within these limits.
_FEWEST_ROWS, _MOST_ROWS = 15, 200
#: How many full rows may stand above the header.
_CANDIDATES = 30


def first_rows(text: str, separator: str) -> list[list[str]]:
    lines = (line[0] for line in re.finditer(r"[^\n]*\n|[^\n]+", text))
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    n_rows = min(text.count("\n", 0, 100_000) + _FEWEST_ROWS, _MOST_ROWS)
    try:
        return [list(map(str.strip, row)) for row in islice(reader, n_rows)]
    except csv.Error:  # an endless cell: not this separator, or a quote is left open
        return []


def find_separator(text: str) -> str:
    """The separator that cuts most rows into equally many cells. Spaces are the last resort."""

    def regularity(separator: str) -> float:
        if separator not in text:
            return 0
        widths = [len(row) for row in first_rows(text, separator) if any(row)]
        counts = Counter(width for width in widths if width > 1)
        return max(counts.values(), default=0) / max(len(widths), 1)

    def has_decimal_commas(separator: str) -> bool:
        cells = chain.from_iterable(first_rows(text, separator))
        return any("," in cell and marks_that_fit(cell) for cell in cells)

    shares = {separator: regularity(separator) for separator in _SEPARATORS}
    best = max(shares, key=shares.__getitem__)
    if best == ",":  # decimal commas are regular too
        rivals = [other for other in "\t;" if shares[other] >= 0.9 * shares[","]]
        best = next(filter(has_decimal_commas, rivals), best)
    return " " if shares[best] < 0.5 < regularity(" ") else best


class Sample:
    """The first rows of a table, and what is usual in each of its columns."""

    def __init__(self, rows: Rows) -> None:
        self.rows = rows
        filled = [row for row in rows if any(row)]
        if not filled:
            raise InputError("it is empty, or a quotation mark near its top is never closed.")
        body = filled[len(filled) // 2 :]
        self.columns = [Counter(column) for column in zip_longest(*filled, fillvalue="")]
        self.usual_filling = sorted(sum(map(bool, row)) for row in body)[len(body) // 2]
        last_rows = zip_longest(*body[-max(3, 2000 // len(self.columns)) :], fillvalue="")
        self.numeric = {index for index, cells in enumerate(last_rows) if _mostly_numbers(cells)}

    def find_header(self, expected: Collection[str], exists: bool | None) -> tuple[int | None, int]:
        """The index of the header, if there is one, and of the first row of data.

        A row that holds one of the ``expected`` names is preferred. ``exists`` says whether there
        is a header, if that is known.
        """
        if exists is False:
            return None, next(index for index, row in enumerate(self.rows) if any(row))
        full = [i for i, row in enumerate(self.rows) if self._is_full(row)][:_CANDIDATES]

        def merit(index: int) -> tuple[bool, int]:
            names = {plain_name(cell) for cell in self.rows[index]}.difference(NO_NUMBER)
            return not names.isdisjoint(expected), len(names)

        headings = [i for i in full if i == full[0] or not self._is_data(self.rows[i])]
        header = max(headings, key=merit)
        if not exists and not self._can_be_header(self.rows[header], expected):
            above = enumerate(self.rows[: full[0]])
            gappy = (i for i, row in above if len(row) == len(self.columns) and self._is_data(row))
            return None, next(gappy, full[0])
        below = self.rows[header + 1] if len(full) > 2 and header + 1 < len(self.rows) else []
        return header, header + 1 + self._is_units(below)

    def _is_units(self, row: Sequence[str]) -> bool:
        """One word for a number, beside text where text is usual, is a slip in a row of data."""
        has_text = any(cell[:1].isalnum() for i, cell in enumerate(row) if i not in self.numeric)
        fits = len(self._words_for_numbers(row)) > has_text or set(row) - {""} == {"-"}
        return fits and not self._is_data(row)

    def _is_full(self, row: Sequence[str]) -> bool:
        return 2 * sum(map(bool, row)) > self.usual_filling

    def _is_data(self, row: Sequence[str]) -> bool:
        """Whether a row has a number where numbers are usual, or a word that others have too."""
        return any(
            marks_that_fit(cell.lstrip("<>=~≤≥ "))
            if index in self.numeric
            else self.columns[index][cell] > 1
            for index, cell in enumerate(row)
            if cell.lower() not in NO_NUMBER
        )

    def _words_for_numbers(self, row: Sequence[str]) -> list[str]:
        return [cell for index, cell in enumerate(row) if index in self.numeric and _is_word(cell)]

    def _can_be_header(self, row: Sequence[str], expected: Collection[str]) -> bool:
        """Names may be numbers, such as wavelengths, if one name at least is plainly no value."""
        counting = [str(index) for index in range(len(row))]
        if self._words_for_numbers(row) or (row == counting and row[2:]):
            return True
        copies = self.rows.count(row)  # joined files repeat their header
        own = [
            (cell, column)
            for cell, column in zip(row, self.columns, strict=False)
            if _is_word(cell) and column[cell] == copies
        ]
        if any(plain_name(cell) in expected for cell, _ in own):
            return copies == 1 or not self.numeric
        if not self.numeric:
            return 2 * len(own) > sum(map(bool, row))
        is_among_categories = any(len(column) <= 2 + column.total() / 2 for _, column in own)
        return copies == 1 and is_among_categories and _is_scale(row)


def _is_scale(row: Sequence[str]) -> bool:
    """Whether a row has three numbers or more, and they rise or fall throughout."""
    numbers = [float(cell.replace(",", ".")) for cell in row if re.fullmatch(r"\d+[.,]?\d*", cell)]
    return len(numbers) > 2 and sorted(set(numbers)) in (numbers, numbers[::-1])


def _is_word(cell: str) -> bool:
    return cell.lower() not in NO_NUMBER and not marks_that_fit(cell)


def _mostly_numbers(cells: Sequence[str]) -> bool:
    values = [cell for cell in cells if cell.lower() not in NO_NUMBER]
    return 2 * sum(map(bool, map(marks_that_fit, values))) > len(values)
