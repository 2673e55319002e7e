"""Features that alone give away the label, as one derived from it or recorded after it does."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from scipy.stats import rankdata

from ..data import Batch, FeatureVector
from ..data.labels import encode
from ..data.row_hashes import columns_of, value_codes
from .wording import one_line

#: The share of the way from chance to a perfect score that counts as giving the label away. The
#: best feature of iris, whose classes separate unusually well, gets to about 0.94.
_GIVEAWAY = 0.96
_MOST_ROWS, _N_FOLDS = 3000, 5
#: Rarer classes cannot be learnt in every fold, and more classes than this are not tried.
_SMALLEST_CLASS, _MOST_CLASSES = 5, 200
#: Of more numeric features than this, a quick look at a few rows picks those to try.
_MOST_TRIED, _ROWS_OF_A_LOOK = 30, 300
_MOST_NAMED = 5


def giveaway_warnings(data: Batch, groups: np.ndarray | None, *, is_regression: bool) -> list[str]:
    """A sentence for each such feature. Rows of one of ``groups`` may not vouch for each other."""
    if not isinstance(data, FeatureVector) or data.y.ndim != 1:
        return []
    rows, target = _ranks(data.y) if is_regression else _indicators(data.y)
    if not _rules_out_luck(target, int(np.prod(data.shape[1:]))):
        return []
    folds = (np.arange(len(rows)) if groups is None else value_codes(groups[rows])) % _N_FOLDS
    if not np.ptp(folds):
        return []
    scores = {
        position: _best_score(column, target, folds)
        for position, column in _candidates(data.take(rows).X, target)
    }
    found = sorted((each for each in scores if scores[each] >= _GIVEAWAY), key=lambda p: -scores[p])
    names = dict(enumerate(data.feature_names or getattr(data.X, "columns", [])))
    warnings = [
        f"The feature {one_line(names.get(position, position), 80)!r} alone gives away the label. "
        "If it is not known at the time of a prediction, the score is too good: leave it out."
        for position in found[:_MOST_NAMED]
    ]
    return warnings + ["Further features do so too."] * (len(found) > _MOST_NAMED)


def _ranks(y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Some rows in random order, and their targets' ranks, which no outlier dominates."""
    rows = np.random.default_rng(0).permutation(len(y))[:_MOST_ROWS]
    return rows, rankdata(y[rows])[:, None]


def _indicators(y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Some rows of each class in random order, and a column for each class that marks its rows."""
    rng, labels = np.random.default_rng(0), encode(y)[1]
    sizes = np.bincount(labels)
    classes = np.argsort(-sizes, kind="stable")[:_MOST_CLASSES]
    classes = classes[sizes[classes] >= _SMALLEST_CLASS]
    odds = np.zeros(len(sizes))
    odds[classes] = _MOST_ROWS / max(len(classes), 1) / sizes[classes]
    rows = rng.permutation(np.flatnonzero(rng.random(len(y)) < odds[labels]))
    return rows, labels[rows, None] == classes


def _rules_out_luck(target: np.ndarray, n_features: int) -> bool:
    """Whether the labels hold too much information for any of the features to match by chance."""
    if len(target) < 20:
        return False
    sizes = target.sum(axis=0) if target.dtype == bool else np.unique(target, return_counts=True)[1]
    return bool(sizes @ np.log(len(target) / sizes) > np.log(10_000 * max(n_features, 1)))


def _candidates(X: Any, target: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    """The position and the values of each column that is worth a try."""
    if hasattr(X, "tocsc"):
        X = X.tocsc()
        fullest = np.argsort(-np.diff(X.indptr), kind="stable")[:1000]
        columns = dict(zip(fullest.tolist(), X[:, fullest].toarray().T, strict=True))
    else:
        columns = dict(enumerate(columns_of(X)))
    numeric = {}
    for position, column in columns.items():
        try:
            numeric[position] = column.astype(float)
        except (TypeError, ValueError):
            yield position, value_codes(column)
    positions = list(numeric)
    if len(positions) > _MOST_TRIED:
        positions.sort(key=lambda position: _roughness(numeric[position][:_ROWS_OF_A_LOOK], target))
    yield from ((position, numeric[position]) for position in positions[:_MOST_TRIED])


def _roughness(values: np.ndarray, target: np.ndarray) -> float:
    """How much the target differs between rows that are neighbours in this feature."""
    ordered = target[np.argsort(values, kind="stable")]
    return float(np.abs(np.diff(ordered.astype(float), axis=0)).sum())


def _best_score(column: np.ndarray, target: np.ndarray, folds: np.ndarray) -> float:
    """The score of a column as categories or as amounts. Integers stand for text."""
    distinct, ranks, sizes = np.unique(column, return_inverse=True, return_counts=True)
    is_text, scores = column.dtype.kind == "i", [0.0]
    if is_text or len(distinct) <= len(column) / 10:
        # Values that occur once are one category: that a remark exists at all may tell.
        categories = np.where(sizes[ranks] > 1, ranks, len(distinct))
        scores.append(_held_out_score(_by_category, categories, target, folds))
    # A tree is worth its time only if sorting by the column roughly sorts the target.
    unsorted = _roughness(np.arange(len(ranks)), target)
    if not is_text and _roughness(ranks, target) < unsorted / 2:
        scores.append(_held_out_score(_by_tree, ranks, target, folds))
    return max(scores)


def _held_out_score(
    predict: Callable[..., np.ndarray], codes: np.ndarray, target: np.ndarray, folds: np.ndarray
) -> float:
    """0 for chance and 1 for perfect predictions."""
    is_class = target.dtype == bool
    weights = target @ (1 / target.sum(axis=0)) if is_class else np.ones(len(target))
    predicted = np.zeros(target.shape)
    for fold in np.unique(folds):
        train, test = folds != fold, folds == fold
        predicted[test] = predict(codes[train], target[train], weights[train], codes[test])
    if not is_class:
        return float(1 - np.mean((predicted - target) ** 2) / target.var())
    is_right = target[np.arange(len(target)), predicted.argmax(axis=1)]
    return float((weights @ is_right - 1) / (target.shape[1] - 1))


def _by_tree(ranks: np.ndarray, target: np.ndarray, weights: np.ndarray, asked: np.ndarray) -> Any:
    """What a tree predicts that has too few leaves to learn rows by heart."""
    from sklearn.tree import DecisionTreeRegressor

    leaves = 2 * target.shape[1] if target.dtype == bool else 32
    tree = DecisionTreeRegressor(max_leaf_nodes=leaves, random_state=0)
    tree.fit(ranks[:, None], target, weights)
    return tree.predict(asked[:, None]).reshape(len(asked), -1)


def _by_category(
    codes: np.ndarray, target: np.ndarray, weights: np.ndarray, asked: np.ndarray
) -> Any:
    """The mean target of each category that is asked for; the overall mean for a new one."""
    size = max(codes.max(), asked.max()) + 1
    totals = np.bincount(codes, weights, size)[asked, None]
    sums = np.column_stack([np.bincount(codes, weights * each, size)[asked] for each in target.T])
    overall = np.average(target, axis=0, weights=weights)
    return np.where(totals > 0, sums / np.where(totals > 0, totals, 1), overall)
