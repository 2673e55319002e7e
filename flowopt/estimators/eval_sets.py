"""Validation sets that users give to a booster themselves, among the parameters of ``fit``."""

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np

from ..boosters.stopping import is_told_to_stop, own_name
from ..data.features import as_pandas
from ..data.row_hashes import band_hashes
from ..search.space import Space


def warn_of_overlap(estimator: Any, space: Space, X: Any, fit_params: Mapping[str, Any]) -> None:
    """Warn if the rows that decide when to stop are rows that the folds test on."""
    names = [name for name in fit_params if own_name(name) in ("eval_set", "eval_X")]
    for name in names:
        stops = any(is_told_to_stop(estimator, {**each, **fit_params}) for each in space.examples())
        if stops and _is_part_of(_last_table(fit_params[name]), X):
            warnings.warn(
                f"The rows of {name} are also in X, so each fit stops by rows that it is then "
                f"scored on, and the scores are too good. Leave {name} out: each fit then "
                "validates on a part of its own training rows.",
                stacklevel=3,
            )


def _last_table(value: Any) -> Any:
    """The features of the set that decides: the last of a list of pairs, or of a list of tables."""
    if isinstance(value, list) and value:
        value = value[-1]
    if isinstance(value, tuple):
        return next((each for each in value[::-1] if np.shape(each)[1:] not in ((), (1,))), None)
    return value


def _is_part_of(rows: Any, X: Any) -> bool:
    rows, X = as_pandas(rows), as_pandas(X)
    are_tables = all(hasattr(each, "ndim") and each.ndim == 2 for each in (rows, X))
    if not are_tables or rows.shape[1] != X.shape[1] or not rows.shape[0]:
        return False
    own, known = (band_hashes(each).sum(axis=1) for each in (rows, X))
    # Where rows repeat within X, those of another table will be found there by chance as well.
    by_chance = 1 - np.sum(np.unique(known, return_counts=True)[1] == 1) / len(known)
    return bool(np.isin(own, known).mean() > by_chance + 0.25)
