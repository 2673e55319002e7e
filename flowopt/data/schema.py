"""What was decided about each column of a table."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any, Literal, Self

import numpy as np

from ..errors import InputError, listing

#: What a user may say about a column. The first three make it a feature of that type.
ROLES = ("text", "number", "date", "id", "label", "group", "time", "ignore")

Role = Literal["feature", "label", "group", "time", "id", "ignore"]
Type = Literal["number", "flag", "text", "prose", "date", ""]

_FORMAT_NAMES = {".": "decimal point", ",": "decimal comma"}
_UNSPACED = re.compile("[\\u3040-\\u9fff]")
_PROSE_NAME = re.compile(
    r"\b(text|review|message|description|headline|title|sentence|tweet|summary|query)\b"
)


@dataclass(frozen=True)
class Column:
    """One column of a :class:`Schema`.

    Parameters
    ----------
    name : str
    role : {"feature", "label", "group", "time", "id", "ignore"}
    type : {"number", "flag", "text", "prose", "date", ""}
        A flag is a number that was only ever 0 or 1. The type is empty if the column is not read.
    unit : str
        What stands beside the numbers in the cells, such as ``%``, ``$`` or ``kg``.
    header_unit : str
        What a row of units below the header says.
    format : str
        The decimal mark of numbers, or ``day first`` or ``month first`` for dates. It is empty if
        the table does not show it.
    categories : tuple of str
        The distinct values of text.
    reason : str
        Why the column has its role.
    largest : float, optional
        The size of the largest number. It tells whether a later ``10.000`` may be ten thousand.
    """

    name: str
    role: Role = "feature"
    type: Type = ""
    unit: str = ""
    header_unit: str = ""
    format: str = ""
    categories: tuple[str, ...] = ()
    reason: str = ""
    largest: float | None = None

    @property
    def holds_numbers(self) -> bool:
        return self.type in ("number", "flag")

    def may_reach(self, size: float) -> bool:
        """Whether a number of this size would be at home in the column."""
        return self.largest is not None and size <= 10 * self.largest


@dataclass(frozen=True)
class Schema:
    """How a table was read. A trained chain keeps it, and new tables are read by it.

    Parameters
    ----------
    columns : tuple of Column
        All columns, in the table's order.
    has_header : bool
        Without a header, the columns of new tables are matched by position.
    """

    columns: tuple[Column, ...]
    has_header: bool = True

    @property
    def features(self) -> list[Column]:
        return [column for column in self.columns if column.role == "feature"]

    def require_units_of(self, trained: Self) -> None:
        """Refuse a table that was read on its own and has other units than the model's."""
        units = {column.name: column.unit for column in trained.features if column.holds_numbers}
        for column in self.features:
            if units.get(column.name, column.unit) != column.unit:
                raise InputError(
                    f"Column {column.name!r} is in another unit than the training data. Read the "
                    "table with load_input(path, schema=chain.schema_, needs_labels=False)."
                )

    def rows(self) -> list[dict[str, str]]:
        """A row of text for each column, to show to the user."""
        return [
            {
                "column": column.name,
                "role": column.role,
                "type": column.type,
                "unit": column.unit or column.header_unit,
                "format": _FORMAT_NAMES.get(column.format, column.format),
                "categories": listing(column.categories, 12),
                "note": column.reason,
            }
            for column in self.columns
        ]

    def to_plain(self) -> dict[str, Any]:
        """The schema as lists and dicts, as a saved model holds it. Defaults are left out."""
        defaults = {field.name: field.default for field in fields(Column)}
        columns = [
            {key: value for key, value in vars(column).items() if value != defaults[key]}
            for column in self.columns
        ]
        return {"columns": columns, "has_header": self.has_header}

    @classmethod
    def from_plain(cls, plain: Mapping[str, Any]) -> Self:
        return cls(tuple(Column(**column) for column in plain["columns"]), plain["has_header"])


def number_column(name: str, values: np.ndarray, unit: str = "", mark: str = "") -> Column:
    is_flag = not unit and ((values == 0) | (values == 1) | np.isnan(values)).all()
    largest = float(np.abs(values).max(initial=0, where=np.isfinite(values)))
    return Column(
        name, type="flag" if is_flag else "number", unit=unit, format=mark, largest=largest
    )


def text_column(name: str, values: np.ndarray) -> Column:
    words = (value for value in set(values.tolist()) if isinstance(value, str))
    return Column(name, type="text", categories=tuple(sorted(words)))


def is_prose(name: str, texts: np.ndarray) -> bool:
    """Whether text is written freely, for a vectorizer, rather than chosen from categories."""
    counts = Counter(texts[:200].tolist())
    distinct = [text for text in counts if isinstance(text, str)]
    if 4 * len(distinct) <= sum(counts[text] for text in distinct):
        return False
    words = str(name).casefold().replace("_", " ")
    if _PROSE_NAME.search(words) and 2 * len(distinct) > min(len(texts), 200):
        return True
    # Chinese and Japanese set no spaces, and need about two characters for a word.
    gaps = sum(text.count(" ") + len(_UNSPACED.findall(text[:40])) // 2 for text in distinct)
    # Unlike the names of people and places, short phrases go on in lower case.
    phrases = sum(bool(re.search(r" [a-z]{2}", text)) for text in distinct)
    are_phrases = 2 * phrases > len(distinct) > 0.9 * sum(counts[text] for text in distinct)
    return (gaps >= 3 * len(distinct) or are_phrases) and "name" not in words.split()
