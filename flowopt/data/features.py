"""Tables of features."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np

from ..errors import InputError
from .batch import Batch, positions_by_name
from .schema import Schema


class FeatureVector(Batch):
    """Samples as rows of features: an array, a DataFrame, a sparse matrix or a list of texts.

    Parameters
    ----------
    X : array-like of shape (n_samples, n_features)
    y : array-like, optional
    feature_names : list of str, optional
        A DataFrame brings its own.
    schema : Schema, optional
        How the table was read.
    **annotations
        ``groups``, ``weights`` and the other per-sample values of a batch.

    Examples
    --------
    >>> import pandas as pd
    >>> from flowopt import FeatureVector
    >>> table = pd.DataFrame({"age": [31, 58], "dose": [2.5, 5.0]})
    >>> FeatureVector(table, ["stable", "relapse"]).feature_names
    ['age', 'dose']
    """

    feature_names: Sequence[str] | None = None
    schema: Schema | None = None

    def __init__(
        self,
        X: Any,
        y: Any = None,
        *,
        feature_names: Sequence[str] | None = None,
        schema: Schema | None = None,
        **annotations: Any,
    ) -> None:
        X = as_pandas(X)
        super().__init__(X, y, **annotations)
        names = column_names(X) if feature_names is None else list(feature_names)
        if names is not None and self.shape[1:] != (len(names),):
            raise InputError(f"There are {len(names)} feature names for X of shape {self.shape}.")
        self.feature_names = names
        if schema is not None:
            self.schema = schema

    def numeric(self) -> np.ndarray:
        if hasattr(self.X, "toarray"):
            return self.replace(X=self.X.toarray()).numeric()
        if hasattr(self.X, "select_dtypes"):
            others = self.X.infer_objects().select_dtypes(exclude=["number", "bool"])
            for name, dtype in others.dtypes[:1].items():
                node = "Date_Features" if dtype.kind == "M" else "One_Hot_Encoding"
                raise InputError(
                    f"Column {name!r} does not hold numbers. Put the node {node} first "
                    "among the nodes that learn, or leave the column out."
                )
            return self.replace(X=self.X.to_numpy(dtype=np.float64, na_value=np.nan)).numeric()
        return super().numeric()

    def _describe_place(self, place: tuple[int, ...]) -> str:
        column = place[-1]
        name = repr(self.feature_names[column]) if self.feature_names else column
        return f"{super()._describe_place(place)}, column {name}"

    def layout(self) -> dict[str, Any]:
        types = self.X.dtypes.items() if hasattr(self.X, "columns") else ()
        return {
            "feature_names": self.feature_names,
            "sample_shape": list(self.shape[1:]),
            "is_frame": column_names(self.X) is not None,
            "text_columns": [str(name) for name, dtype in types if _holds_text(dtype)],
            "schema": self.schema and self.schema.to_plain(),
        }

    def conform(self, layout: Mapping[str, Any]) -> Self:
        """Also as an array or a DataFrame: scikit-learn warns if that differs from training."""
        if self.schema and layout.get("schema"):
            self.schema.require_units_of(Schema.from_plain(layout["schema"]))
        data = self._with_columns_of(layout)
        if layout.get("is_frame") and isinstance(data.X, np.ndarray):
            import pandas as pd

            return data.replace(X=pd.DataFrame(data.X, columns=data.feature_names))
        if layout.get("is_frame") is False and layout["feature_names"] and column_names(data.X):
            return data.replace(X=data.X.to_numpy())
        return data

    def _with_columns_of(self, layout: Mapping[str, Any]) -> Self:
        wanted, shape = layout.get("feature_names"), layout.get("sample_shape")
        if wanted and self.feature_names and list(wanted) != list(self.feature_names):
            columns = positions_by_name(wanted, self.feature_names, "column")
            if hasattr(self.X, "iloc"):
                X = self.X.iloc[:, columns].set_axis(list(wanted), axis=1)
            else:
                X = self.X[:, columns]
            return self.replace(X=X, feature_names=wanted)
        if shape is not None and list(self.shape[1:]) != shape:
            raise InputError(
                f"X has shape {self.shape}, but each sample had shape {tuple(shape)} in training."
            )
        return self if self.feature_names else self.replace(feature_names=wanted)


def as_pandas(X: Any) -> Any:
    """A polars frame as a pandas one, which is what nodes take. Anything else stays as it is."""
    if not type(X).__module__.startswith("polars.") or not hasattr(X, "collect_schema"):
        return X
    import pandas as pd

    # Column by column, because to_pandas needs pyarrow.
    columns = {}
    for column in X.lazy().collect():
        values = (column.cast(float) if column.dtype.is_decimal() else column).to_numpy()
        is_category = column.dtype.base_type().__name__ in ("Categorical", "Enum")
        columns[column.name] = pd.Categorical(values) if is_category else values
    return pd.DataFrame(columns)


def _holds_text(dtype: Any) -> bool:
    return (dtype.categories.dtype if hasattr(dtype, "categories") else dtype).kind == "O"


def column_names(X: Any) -> list[str] | None:
    """The names of a DataFrame's columns, unless they are just numbers."""
    columns = list(getattr(X, "columns", ()))
    return columns if columns and all(isinstance(name, str) for name in columns) else None
