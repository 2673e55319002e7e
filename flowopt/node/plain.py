"""Building blocks for exporting nodes as scikit-learn steps that need no flowopt.

A pickle names each function by its module. So these steps are made only of the functions and
methods of Python, NumPy, pandas and scikit-learn, and never of a function defined here.
"""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from operator import itemgetter, methodcaller
from typing import Any

import numpy as np
from sklearn.feature_selection import VarianceThreshold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.utils import check_array

from ..data.categories import MISSING
from ..errors import SpecError


class ExportError(SpecError, AttributeError):
    """A node has no plain counterpart. As an ``AttributeError`` it suits ``best_estimator_``."""

    def __init__(self, node_name: str, reason: str) -> None:
        super().__init__(
            f"The node {node_name} cannot be exported to scikit-learn: {reason}. Replace it by a "
            "scikit-learn estimator, or use the flowopt model itself."
        )


def calling(method: str, /, *arguments: Any, **keywords: Any) -> FunctionTransformer:
    """A step that calls a method of its input."""
    return FunctionTransformer(methodcaller(method, *arguments, **keywords))


def selecting(columns: str | list[str]) -> FunctionTransformer:
    return FunctionTransformer(itemgetter(columns))


def to_frame(names: Sequence[str]) -> list[FunctionTransformer]:
    """Steps that give a DataFrame whose columns have these names, by position."""
    import pandas as pd

    return [FunctionTransformer(pd.DataFrame), calling("set_axis", list(names), axis=1)]


def to_floats(*, accept_sparse: bool = False, allow_gaps: bool = False) -> FunctionTransformer:
    """A step that gives an array of floats, and refuses anything else."""
    options = {
        "dtype": np.float64,
        "accept_sparse": accept_sparse,
        "ensure_all_finite": not allow_gaps,
    }
    return FunctionTransformer(check_array, kw_args=options)


def scaling(centre: np.ndarray, width: np.ndarray) -> StandardScaler:
    """A fitted step that computes ``(X - centre) / width``."""
    scaler = StandardScaler().fit(centre[None])
    scaler.scale_, scaler.var_ = width, width**2
    return scaler


def keeping(selector: Any) -> VarianceThreshold:
    """A step that keeps the columns which a fitted selector keeps, without that one's model."""
    mask = VarianceThreshold()
    mask.variances_ = selector.get_support().astype(float)
    mask.n_features_in_ = len(mask.variances_)
    if hasattr(selector, "feature_names_in_"):
        mask.feature_names_in_ = selector.feature_names_in_
    return mask


def linear_rule(classifier: Any, slope: float, offset: float, labels: np.ndarray) -> Any:
    """A linear classifier that predicts ``labels[1]`` where ``slope * score + offset > 0``."""
    classifier.coef_, classifier.intercept_ = np.array([[slope]]), np.array([offset])
    classifier.classes_, classifier.n_features_in_ = labels.copy(), 1
    return classifier


def assigning(columns: Mapping[str, Sequence[Any]]) -> FunctionTransformer:
    """A step that sets columns of a DataFrame, each to what its own steps make of the frame."""
    made = {name: make_pipeline(*steps).transform for name, steps in columns.items()}
    return calling("assign", **made)


def spelling(categories: Mapping[str, Sequence[str]], dtypes: Mapping[str, Any]) -> Any:
    """A step that respells the named columns as their categories, and casts them to ``dtypes``.

    A gap counts as ``MISSING``. What is no category becomes a gap.
    """
    return assigning(
        {name: _respelling(name, known, dtypes[name]) for name, known in categories.items()}
    )


def _respelling(name: str, known: Sequence[str], dtype: Any) -> list[Any]:
    """From a table to one column. Padding and case count only if they tell categories apart."""
    steps = [selecting(name), calling("astype", "string"), calling("fillna", MISSING)]
    spellings = {category: category for category in known}
    simplifiers: tuple[Callable[[str], str], ...] = (str.strip, str.casefold)
    for simplify in simplifiers:
        simpler = {simplify(text): category for text, category in spellings.items()}
        if len(simpler) == len(spellings):
            spellings = simpler
            steps.append(calling("map", simplify))
    for category in known:
        with suppress(ValueError):  # pandas reads the code "02" as 2, or beside a gap as 2.0
            number = int(category) if category.isdigit() else float(category)
            for text in (str(number), f"{number}.0"):
                spellings.setdefault(text, category)
    return [*steps, calling("map", spellings), calling("astype", dtype)]
