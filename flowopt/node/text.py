"""Text vectorizers on tables. By themselves they take a list of documents."""

import sys
from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn.pipeline import Pipeline

from ..context import SharedWork
from ..data import Batch
from ..errors import InputError
from . import plain
from .adapter import SklearnNode

if TYPE_CHECKING:
    import pandas as pd

#: The most features that a column of categories becomes, as in One_Hot_Encoding.
_MOST_CATEGORIES = 100
#: The number of texts from which a column is judged to be prose.
_SAMPLE_SIZE = 1000


def is_vectorizer(estimator: Any) -> bool:
    """Whether it is one of scikit-learn's text vectorizers, or a Pipeline that begins with one."""
    if isinstance(estimator, Pipeline) and isinstance(estimator.steps, list) and estimator.steps:
        return is_vectorizer(estimator.steps[0][-1])
    # If the module has not been imported, there is no vectorizer, and no need to wait for it.
    text = sys.modules.get("sklearn.feature_extraction.text")
    return text is not None and isinstance(estimator, text.CountVectorizer | text.HashingVectorizer)


class VectorizerNode(SklearnNode):
    """A text vectorizer that takes a table. Chains wrap vectorizers in this node by themselves.

    Each column of prose gets its own copy of the vectorizer. Other text columns are one-hot
    encoded, and numbers pass unchanged; the features come in this order. Missing text is empty.

    Parameters
    ----------
    estimator : CountVectorizer, TfidfVectorizer or HashingVectorizer
        Or a ``Pipeline`` that begins with one.
    role : {"predict", "transform"}, optional
        As in ``SklearnNode``.

    Attributes
    ----------
    prose_, categories_, numbers_ : list of str
        The columns of each kind. All are empty if the data was a list of documents.

    Examples
    --------
    >>> import pandas as pd
    >>> from sklearn.feature_extraction.text import CountVectorizer
    >>> from flowopt import VectorizerNode
    >>> table = pd.DataFrame({"review": ["good food", "bad food"], "stars": [5, 1]})
    >>> VectorizerNode(CountVectorizer()).fit_transform(table).toarray()
    array([[0., 1., 1., 5.],
           [1., 1., 0., 1.]])
    """

    def _fit(self, data: Batch, work: SharedWork | None, *, transform: bool) -> Any:
        self._sort_columns(data)
        return super()._fit(data, work, transform=transform)

    def _sort_columns(self, data: Batch) -> None:
        self.prose_: list[str] = []
        self.categories_: list[str] = []
        self.numbers_: list[str] = []
        if len(data.shape) == 1:
            return
        texts = {}
        for name, column in _table(data).infer_objects().items():
            if column.dtype.kind in "mM":
                raise InputError(
                    f"Column {name!r} holds dates. Put the node Date_Features before {self.name}, "
                    "or leave the column out."
                )
            if column.dtype.kind in "biuf":
                self.numbers_.append(name)
            else:
                texts[name] = column.dropna().iloc[:_SAMPLE_SIZE].astype(str)
        if not any(map(len, texts.values())):
            raise InputError(
                f"{self.name} needs a column of text, but is given only numbers. Put it before "
                "nodes such as One_Hot_Encoding, which turn text into numbers."
            )
        prose = [name for name, values in texts.items() if len(values) and _is_prose(values)]
        self.prose_ = prose or [max(texts, key=lambda name: _variety(texts[name]))]
        self.categories_ = [name for name in texts if name not in self.prose_]

    def _has_other_columns(self) -> bool:
        return len(self.prose_) + len(self.categories_) + len(self.numbers_) > 1

    def _inputs(self, data: Batch) -> Batch:
        import pandas as pd

        if not self.prose_:
            has_gaps = hasattr(data.X, "fillna")
            return data.replace(X=data.X.astype(object).fillna("")) if has_gaps else data
        table = _table(data)
        if not self._has_other_columns():
            # The bare vectorizer, unlike a ColumnTransformer, shares its tokens in a search.
            return data.replace(X=_as_text(table.iloc[:, 0]).to_numpy(object), feature_names=None)
        columns = {name: _as_text(table[name]) for name in (*self.prose_, *self.categories_)}
        columns |= {name: _as_numbers(table[name]) for name in self.numbers_}
        return data.replace(X=pd.DataFrame({name: columns[name] for name in table.columns}))

    def input_steps(self) -> list[Any]:
        """scikit-learn steps that prepare the data for the estimator, as this node does."""
        if not self.prose_:
            return []
        texts = [*self.prose_, *self.categories_]
        numbered = [f"x{index}" for index in range(len(texts) + len(self.numbers_))]
        names = (self._feature_names or numbered) if self._has_other_columns() else texts
        types = dict.fromkeys(texts, "string") | dict.fromkeys(self.numbers_, "float64")
        return [
            *plain.to_frame(names),
            plain.calling("astype", types),
            plain.calling("fillna", dict.fromkeys(texts, "")),
            plain.calling("astype", dict.fromkeys(texts, object)),
            *([] if self._has_other_columns() else [plain.selecting(texts[0])]),
        ]

    def as_estimator(self, data: Batch) -> Any:
        estimator = super().as_estimator(data)
        return self._for_table(estimator) if self._has_other_columns() else estimator

    def _for_table(self, estimator: Any) -> Any:
        from sklearn.compose import ColumnTransformer
        from sklearn.preprocessing import OneHotEncoder

        if isinstance(estimator, Pipeline):
            (name, first), *rest = estimator.steps
            return estimator.set_params(steps=[(name, self._for_table(first)), *rest])
        encoder = OneHotEncoder(
            handle_unknown="infrequent_if_exist", max_categories=_MOST_CATEGORIES
        )
        branches = [(f"prose{index}", estimator, name) for index, name in enumerate(self.prose_)]
        return ColumnTransformer(
            [
                *branches,
                ("categories", encoder, self.categories_),
                ("numbers", "passthrough", self.numbers_),
            ],
            sparse_threshold=1.0,
        )


def _table(data: Batch) -> "pd.DataFrame":
    """The data as a DataFrame whose columns have names. A sparse matrix holds no text."""
    import pandas as pd

    if hasattr(data.X, "tocsr") or len(data.shape) != 2:
        return pd.DataFrame()
    names = getattr(data, "feature_names", None) or [f"x{i}" for i in range(data.shape[1])]
    return pd.DataFrame(data.X).set_axis(list(names), axis=1)


def _as_text(column: "pd.Series") -> "pd.Series":
    return column.astype(object).where(column.notna(), "").astype(str).astype(object)


def _as_numbers(column: "pd.Series") -> np.ndarray:
    try:
        return column.to_numpy(np.float64, na_value=np.nan)
    except (TypeError, ValueError):
        raise InputError(
            f"Column {column.name!r} holds text, but held numbers in training."
        ) from None


def _is_prose(texts: "pd.Series") -> bool:
    """Whether these are sentences or titles, rather than the names of some categories."""
    words = texts.str.split().str.len().mean()
    mostly_differ = texts.nunique() > len(texts) / 2
    is_long = texts.str.len().mean() >= 20  # Some languages put no spaces between words.
    return bool(words >= 5 or (mostly_differ and (words >= 2 or is_long)))


def _variety(texts: "pd.Series") -> int:
    """The total length of the distinct texts."""
    return sum(map(len, texts.unique()))
