"""A table as the boosters take it: numbers, and text as categories of pandas."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from ..data import Batch
from ..data.batch import positions_by_name
from ..data.categories import (
    MISSING,
    as_numbers,
    as_table,
    category_columns,
    distinct_words,
    names_of,
)
from ..node import plain
from .library import Library

#: XGBoost or LightGBM refuses each of these in a column's name.
_FORBIDDEN = re.compile(r'[][<{}":,]')


class Columns(NamedTuple):
    """What training saw of a table, so that later tables get the same codes."""

    #: The names under which the booster knows the columns.
    names: list[str]
    categories: dict[str, list[str]]
    #: Columns of text that the library reads itself.
    prose: list[str]
    #: Whether a gap, or a category that training did not see, is the category ``MISSING``.
    fills_gaps: bool

    @classmethod
    def learn(cls, data: Batch, library: Library, parameters: Mapping[str, Any]) -> Self:
        table, given = as_table(data), names_of(data)
        names, fills_gaps = _acceptable(given), not library.allows_missing_categories
        chosen = [i for key in library.category_names for i in _listed(parameters.get(key), given)]
        prose = _listed(parameters.get(library.prose_name or ""), given)
        categories = {}
        for index in category_columns(table, given, chosen):
            if index not in prose:
                known = sorted(set(distinct_words(table.iloc[:, index])[0]) - {MISSING})
                categories[names[index]] = known + [MISSING] * (fills_gaps or not known)
        return cls(names, categories, [names[index] for index in prose], fills_gaps)

    def convert(self, data: Batch) -> Any:
        import pandas as pd

        table = as_table(data).set_axis(self.names, axis=1)
        numeric = self._numeric()
        columns = dict(zip(numeric, as_numbers(table[numeric]).T, strict=True))
        for name in self.prose:
            columns[name] = table[name].astype("string").fillna("").to_numpy(object)
        for name, known in self.categories.items():
            words, rows = distinct_words(table[name], known)
            codes = pd.Index(known).get_indexer(words)
            if self.fills_gaps:
                codes = np.where(codes < 0, len(known) - 1, codes)
            columns[name] = pd.Categorical.from_codes(codes[rows], known)
        return pd.DataFrame({name: columns[name] for name in self.names})

    def renamed(self, parameters: Mapping[str, Any], given: Sequence[str]) -> dict[str, Any]:
        """The parameters, with the ``given`` names of columns as the booster knows them."""
        changes = {old: new for old, new in zip(given, self.names, strict=True) if old != new}

        def rename(value: Any) -> Any:
            if isinstance(value, Mapping):
                return {rename(key): item for key, item in value.items()}
            if type(value) in (list, tuple):
                return type(value)(map(rename, value))
            return changes.get(value, value) if isinstance(value, str) else value

        return {name: rename(value) if changes else value for name, value in parameters.items()}

    def sklearn_steps(self) -> list[Any]:
        """Steps that do what :meth:`convert` does."""
        import pandas as pd

        types = dict.fromkeys(self._numeric(), "float64") | dict.fromkeys(self.prose, "string")
        steps = [*plain.to_frame(self.names), plain.calling("astype", types)]
        gaps = dict.fromkeys(self.prose, "")
        if self.categories:
            dtypes = {name: pd.CategoricalDtype(known) for name, known in self.categories.items()}
            steps.append(plain.spelling(self.categories, dtypes))
            gaps |= dict.fromkeys(self.categories, MISSING) if self.fills_gaps else {}
        return [*steps, plain.calling("fillna", gaps)] if gaps else steps

    def _numeric(self) -> list[str]:
        return [
            name for name in self.names if name not in self.categories and name not in self.prose
        ]


def _acceptable(names: Sequence[str]) -> list[str]:
    names = [_FORBIDDEN.sub("_", name) for name in names]
    # LightGBM writes a space as an underscore, and then refuses two columns of one name.
    are_distinct = len({name.replace(" ", "_") for name in names}) == len(names)
    return names if are_distinct else [f"{name}_{index}" for index, name in enumerate(names)]


def _listed(columns: Any, names: Sequence[str]) -> list[int]:
    """The positions of columns that a parameter gives by position or name, also as "0,1"."""
    if isinstance(columns, str):
        parts = [] if columns == "auto" else columns.removeprefix("name:").split(",")
        columns = [int(part) if part.isdigit() else part for part in parts]
    return [
        positions_by_name([each], names, "column")[0] if isinstance(each, str) else int(each)
        for each in (() if columns is None else columns)
    ]
