"""From text columns to numbers."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.pipeline import FeatureUnion, make_pipeline

from flowopt._utils.parameters import require
from flowopt.data import Batch, FeatureVector
from flowopt.data.batch import positions_by_name
from flowopt.data.categories import (
    as_numbers,
    as_table,
    category_columns,
    distinct_words,
    names_of,
)
from flowopt.node import plain
from flowopt.node.base import BaseNode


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
        table, names = as_table(data), names_of(data)
        chosen = positions_by_name(self.columns, names, "column")
        self.encoded_ = category_columns(table, names, chosen)
        self.kept_ = sorted(set(range(len(names))) - set(self.encoded_))
        self.feature_names_ = [names[i] for i in self.kept_]
        if self.encoded_:
            self.encoder_ = OneHotEncoder(
                handle_unknown="infrequent_if_exist",
                max_categories=self.max_categories,
                min_frequency=self.min_frequency,
                sparse_output=False,
            ).fit(self._words_to_learn(table))
            made = self.encoder_.get_feature_names_out([names[i] for i in self.encoded_])
            self.feature_names_ += [name.removesuffix("_sklearn") for name in made]

    def _words_to_learn(self, table: Any) -> np.ndarray:
        """The encoder counts cells slowly. If no category can be rare, each is needed only once."""
        columns = [distinct_words(column) for column in self._texts(table)]
        most = max(len(words) for words, _ in columns)
        if self.min_frequency == 1 and most < (self.max_categories or math.inf):
            columns = [(words, np.resize(np.unique(codes), most)) for words, codes in columns]
        return np.column_stack([np.array(words, object)[codes] for words, codes in columns])

    def _execute(self, data: Batch) -> Batch:
        if not self.encoded_ and not hasattr(data.X, "iloc"):
            return data
        table = as_table(data)
        X, start = np.zeros((len(table), len(self.feature_names_))), len(self.kept_)
        X[:, :start] = as_numbers(table.iloc[:, self.kept_])
        if self.encoded_:
            # The encoder's own transform would look up every cell, not only the distinct ones.
            known = self.encoder_.categories_, self.encoder_.infrequent_categories_
            for column, categories, rare in zip(self._texts(table), *known, strict=True):
                positions, width = _positions(column, categories, rare)
                rows = np.flatnonzero(positions < width)
                X[rows, start + positions[rows]] = 1
                start += width
        return data.derive(FeatureVector, X=X, feature_names=self.feature_names_)

    def _texts(self, table: Any) -> np.ndarray:
        """The columns to encode, taken out at once, since pandas is slow column by column."""
        return table.iloc[:, self.encoded_].to_numpy(object).T

    def sklearn_steps(self) -> list[Any]:
        if not self.encoded_:
            return [plain.to_floats(accept_sparse=True, allow_gaps=True)]
        names = [f"x{index}" for index in range(len(self.kept_) + len(self.encoded_))]
        texts = [names[index] for index in self.encoded_]
        categories = dict(zip(texts, map(list, self.encoder_.categories_), strict=True))
        spelling = plain.spelling(categories, dict.fromkeys(texts, object))
        as_objects = plain.calling("to_numpy", object)
        parts = [
            ("text", make_pipeline(spelling, plain.selecting(texts), as_objects, self.encoder_))
        ]
        if self.kept_:
            numbers = plain.selecting([names[index] for index in self.kept_])
            as_floats = plain.calling("astype", "float64"), plain.calling("to_numpy")
            parts.insert(0, ("numbers", make_pipeline(numbers, *as_floats)))
        return [*plain.to_frame(names), FeatureUnion(parts)]


def _positions(column: np.ndarray, categories: Any, rare: Any) -> tuple[np.ndarray, int]:
    """Which of a column's features is 1 in each row, and how many features there are.

    Rare and unseen categories come after the frequent ones, which is past the end if none is rare.
    """
    shared = set(() if rare is None else rare)
    frequent = [category for category in categories if category not in shared]
    places = {category: place for place, category in enumerate(frequent)}
    words, codes = distinct_words(column, categories)
    positions = np.array([places.get(word, len(frequent)) for word in words])[codes]
    return positions, len(frequent) + bool(shared)
