"""A table's cells as a file gives them, before its columns have roles."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from ..data.batch import plain_name
from .cells import Cells, find_numbers

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Expected:
    """What is known about a table before it is read."""

    #: Columns, by name or by number from 1, that stay as typed even if they look like numbers.
    typed: Collection[str] = ()
    has_header: bool | None = None
    #: For a table that is to be predicted, the model's columns. No row is then left out as a total.
    features: Collection[str] = ()
    #: Those of them that need no look at their spelling. All other columns stay as typed.
    plain_numbers: Collection[str] = ()
    #: Those in which 10.000 may be ten thousand. They need a look if no decimal mark is shown.
    large_numbers: Collection[str] = ()

    @cached_property
    def names(self) -> set[str]:
        """What the header probably holds."""
        return {plain_name(name) for name in (*self.typed, *self.features)}

    def typed_positions(self, names: Sequence[str], decimal: str | None = ".") -> set[int]:
        keys = [plain_name(name) for name in names]
        if self.features:
            unclear = () if decimal else self.large_numbers
            plain = {plain_name(name) for name in set(self.plain_numbers).difference(unclear)}
            return {index for index, key in enumerate(keys) if key not in plain}
        return {
            index
            for index, key in enumerate(keys)
            if not self.names.isdisjoint((key, str(index + 1), str(index - len(keys))))
        }


@dataclass
class Table:
    """A table's cells under their column names. The index holds the file's own row numbers."""

    cells: pd.DataFrame
    #: ``None`` if the file does not show its decimal mark.
    decimal: str | None = "."
    has_header: bool = True
    #: Columns that the header gives no name.
    unnamed: Collection[str] = ()
    #: Columns that the file declares to be categories.
    nominal: Collection[str] = ()
    #: What a row of units below the header says about the columns.
    units: Mapping[str, str] = field(default_factory=dict)
    #: Whether the kind of file settles the decimal mark, as a workbook does and CSV does not.
    has_fixed_decimal: bool = True
    notes: list[str] = field(default_factory=list)

    @property
    def names(self) -> list[str]:
        return self.cells.columns.tolist()

    # pandas is slow column by column, so all columns of a kind are taken out at once.
    @cached_property
    def numbers(self) -> dict[str, np.ndarray]:
        """The columns that are plain numbers as they stand."""
        plain = self.cells.select_dtypes("number")
        return dict(zip(plain.columns, plain.to_numpy(float).T, strict=True))

    @cached_property
    def _others(self) -> dict[str, np.ndarray]:
        others = self.cells.select_dtypes(exclude="number")
        return dict(zip(others.columns, others.to_numpy(object).T, strict=True))

    def column(self, name: str) -> Cells:
        values = self._others[name] if name in self._others else self.cells[name].to_numpy()
        return Cells(name, values, self.cells.index)

    def text(self, name: str) -> pd.Series:
        """A column without surrounding spaces, and with blank cells as missing."""
        return self._series(name, self.column(name).text())

    def values(self, name: str) -> pd.Series:
        """A column as floats, or else as text. A stray word among numbers is an error."""
        if name in self.numbers:
            return self._series(name, self.numbers[name])
        numbers = None if name in self.nominal else find_numbers(self.column(name), self.decimal)
        return self.text(name) if numbers is None else self._series(name, numbers.values)

    def _series(self, name: str, values: np.ndarray) -> pd.Series:
        import pandas as pd

        return pd.Series(values, self.cells.index, values.dtype, name)
