"""From text columns to numbers."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from flowopt._utils.parameters import require
from flowopt.data import Batch, FeatureVector
from flowopt.data.batch import plain_name, positions_by_name
from flowopt.errors import InputError
from flowopt.node.base import BaseNode

_MISSING = "(missing)"


class OneHotEncodingNode(BaseNode):
    """Replace each text column by a column of 0 and 1 per category.

    Numbers pass unchanged and come first, missing ones included, so an imputer may follow.
    Missing text is a category of its own. A category that training did not see counts as a rare
    one, or gives zeros if none was rare. The new features are named like ``city_Paris``.

    Parameters
    ----------
    max_categories : int or None, default=100
        The most features that one column becomes. The rarest categories share the last.
    min_frequency : int, default=1
        Categories with fewer training samples share one feature.
    columns : list of str, optional
        Columns of numbers that are categories too, such as postal codes.

    Examples
    --------
    .. code-block:: yaml

        - node: One_Hot_Encoding
          parameters: {max_categories: 20}
    """

    max_categories: int | None = 100
    min_frequency: int = 1
    columns: Sequence[str] = ()

    aliases = ("One_Hot_Encoding",)
    input_types = ("FeatureVector",)

    def validate(self) -> None:
        super().validate()
        most = self.max_categories
        require(most is None or most >= 2, "max_categories", most, "2 or more")
        require(self.min_frequency >= 1, "min_frequency", self.min_frequency, "1 or more")

    def _train(self, data: Batch) -> None:
        from sklearn.preprocessing import OneHotEncoder

        if hasattr(data.X, "tocsr") and not self.columns:
            # A sparse matrix holds only numbers, and as a table it might not fit into memory.
            self.encoded_: list[int] = []
            return
        table, names = _table(data), _names(data)
        chosen = positions_by_name(self.columns, names, "column")
        kinds = [dtype.kind for dtype in table.infer_objects().dtypes]
        if dated := [i for i, kind in enumerate(kinds) if kind in "mM" and i not in chosen]:
            raise InputError(
                f"Column {names[dated[0]]!r} holds dates or times. Drop it, or derive numbers."
            )
        # Text that these samples happen to lack looks like missing numbers.
        is_blank = ((table.dtypes == np.dtype(object)) & table.isna().all()).to_numpy()
        is_encoded = is_blank | ~np.isin(kinds, list("biuf"))
        is_encoded[chosen] = True
        self.encoded_ = np.flatnonzero(is_encoded).tolist()
        self.kept_ = np.flatnonzero(~is_encoded).tolist()
        self.feature_names_ = [names[i] for i in self.kept_]
        if self.encoded_:
            self.encoder_ = OneHotEncoder(
                handle_unknown="infrequent_if_exist",
                max_categories=self.max_categories,
                min_frequency=self.min_frequency,
                sparse_output=False,
            ).fit(np.column_stack([_words(table.iloc[:, i]) for i in self.encoded_]))
            made = self.encoder_.get_feature_names_out([names[i] for i in self.encoded_])
            self.feature_names_ += [name.removesuffix("_sklearn") for name in made]

    def _execute(self, data: Batch) -> Batch:
        if not self.encoded_ and not hasattr(data.X, "iloc"):
            return data
        table = _table(data)
        parts = [_numbers(table.iloc[:, self.kept_])]
        if self.encoded_:
            known = zip(self.encoded_, self.encoder_.categories_, strict=True)
            words = [_words(table.iloc[:, i], categories) for i, categories in known]
            parts.append(self.encoder_.transform(np.column_stack(words)))
        return data.derive(FeatureVector, X=np.hstack(parts), feature_names=self.feature_names_)


def _table(data: Batch) -> Any:
    import pandas as pd

    X = data.X.toarray() if hasattr(data.X, "toarray") else data.X
    return pd.DataFrame(X, copy=False)


def _numbers(table: Any) -> np.ndarray:
    """Beside a gap, pandas keeps ``True`` or a number as an object."""
    others = table.select_dtypes(exclude=["number", "bool"])
    for name, column in others.items():
        if len(known := column.dropna().infer_objects()) and known.dtype.kind not in "biuf":
            raise InputError(f"Column {name!r} holds text, but held numbers in training.")
    return (table if others.empty else table.fillna(np.nan)).to_numpy(np.float64, na_value=np.nan)


def _names(data: Batch) -> list[str]:
    default = [f"feature_{index}" for index in range(data.shape[1])]
    return list(getattr(data, "feature_names", None) or default)


def _words(column: Any, known: Sequence[str] = ()) -> np.ndarray:
    """A column as text, in the spelling of the ``known`` categories."""
    codes, distinct = column.factorize()
    spellings = {_key(category): category for category in known}
    exact = set(known)
    words = [_word(value) for value in distinct]
    words = [word if word in exact else spellings.get(_key(word), word) for word in words]
    return np.array([*words, _MISSING], object)[codes]


def _word(value: Any) -> str:
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)


def _key(word: str) -> str:
    """New data may have "paris" for "Paris", or the number 2 for the code "02"."""
    return word.lstrip("0") if word.isdigit() else plain_name(word)
