"""Columns of categories: finding them in a table, and matching new values with known ones."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..errors import InputError
from .batch import Batch, plain_name

#: The category of a gap.
MISSING = "(missing)"


def as_table(data: Batch) -> Any:
    """The batch's ``X`` as a DataFrame."""
    import pandas as pd

    X = data.X.toarray() if hasattr(data.X, "toarray") else data.X
    return pd.DataFrame(X, copy=False)


def names_of(data: Batch) -> list[str]:
    """The names of the batch's columns, made up if it has none."""
    default = [f"feature_{index}" for index in range(data.shape[1])]
    return list(getattr(data, "feature_names", None) or default)


def category_columns(table: Any, names: Sequence[str], chosen: Sequence[int]) -> list[int]:
    """The positions of the columns that hold no numbers, and of the ``chosen`` ones."""
    kinds = [dtype.kind for dtype in table.infer_objects().dtypes]
    if dated := [i for i, kind in enumerate(kinds) if kind in "mM" and i not in chosen]:
        raise InputError(
            f"Column {names[dated[0]]!r} holds dates or times. Drop it, or put Date_Features first."
        )
    # Text that these samples happen to lack looks like missing numbers.
    is_blank = ((table.dtypes == np.dtype(object)) & table.isna().all()).to_numpy()
    is_category = is_blank | ~np.isin(kinds, list("biuf"))
    is_category[list(chosen)] = True
    return np.flatnonzero(is_category).tolist()


def as_numbers(table: Any) -> np.ndarray:
    """Columns that held numbers in training, as floats.

    Beside a gap, pandas keeps ``True`` or a number as an object.
    """
    others = table.select_dtypes(exclude=["number", "bool"])
    for name, column in others.items():
        if len(known := column.dropna().infer_objects()) and known.dtype.kind not in "biuf":
            raise InputError(f"Column {name!r} holds text, but held numbers in training.")
    return (table if others.empty else table.fillna(np.nan)).to_numpy(np.float64, na_value=np.nan)


def distinct_words(column: Any, known: Sequence[str] = ()) -> tuple[list[str], np.ndarray]:
    """A column's distinct values as text, and each row's index among them.

    They are spelt as the ``known`` categories are. The last is ``MISSING``, with the index -1.
    """
    import pandas as pd

    codes, distinct = pd.factorize(column)
    words, exact = [_word(value) for value in distinct], set(known)
    if exact and not exact.issuperset(words):
        spellings = {_key(category): category for category in known}
        words = [word if word in exact else spellings.get(_key(word), word) for word in words]
    return [*words, MISSING], codes


def _word(value: Any) -> str:
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)


def _key(word: str) -> str:
    """New data may have "paris" for "Paris", or the number 2 for the code "02"."""
    return word.lstrip("0") if word.isdigit() else plain_name(word)
