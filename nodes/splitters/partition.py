"""Ways to divide rows into parts. Labels, groups and parts are all codes that count from 0."""

import math
from collections.abc import Callable
from random import Random

import numpy as np

from flowopt.data.timeline import in_order_of_appearance

#: More groups than this are bundled, so that placing them one by one stays quick.
_MOST_BUNDLES = 1000


def permutation(n: int, seed: int) -> np.ndarray:
    """Python 2's shuffle of ``range(n)``. Python 3 draws the same numbers but swaps others."""
    order, draw = list(range(n)), Random(int(seed)).random
    for i in range(n - 1, 0, -1):
        j = int(draw() * (i + 1))
        order[i], order[j] = order[j], order[i]
    return np.array(order, dtype=np.intp)


def cut(n: int, parts: int) -> np.ndarray:
    """The part of each of ``n`` items that are cut into equal stretches."""
    edges = (2 * n * np.arange(parts + 1) + parts) // (2 * parts)
    return np.repeat(np.arange(parts), np.diff(edges))


def per_class(labels: np.ndarray, divide: Callable[[int], np.ndarray]) -> np.ndarray:
    """Each row's part, if ``divide(n)`` gives the parts of a class's ``n`` rows."""
    parts = np.empty(len(labels), dtype=np.intp)
    parts[np.argsort(labels, kind="stable")] = np.concatenate(
        [divide(size) for size in np.bincount(labels)]
    )
    return parts


def blocks(labels: np.ndarray, divide: Callable[[int], np.ndarray]) -> np.ndarray:
    """``divide`` all rows at once, or each class by itself if a part would else lack a class."""
    parts = divide(len(labels))
    return parts if _class_counts(parts, labels).all() else per_class(labels, divide)


def group_folds(
    groups: np.ndarray, labels: np.ndarray, splits: int, seed: int | None
) -> np.ndarray:
    """Each row's fold. With no more groups than splits, each group is a fold."""
    if groups.max() < splits:
        return groups
    return share_out(groups, labels, np.full(splits, 1 / splits), seed)


def share_out(
    groups: np.ndarray, labels: np.ndarray, shares: np.ndarray, seed: int | None
) -> np.ndarray:
    """Each row's part: groups stay whole, and a part gets about its share of every class."""
    rng = None if seed is None else np.random.default_rng(seed)
    bundles = _bundled(groups, labels, max(_MOST_BUNDLES, len(shares)), rng)
    holds = _class_counts(bundles, labels) / np.bincount(labels)
    # The hardest to place go first. Blurring their sizes lets runs differ.
    sizes = holds.sum(axis=1) * (1 if rng is None else rng.uniform(0.5, 1.5, len(holds)))
    filled = np.zeros((len(shares), holds.shape[1]))
    parts = np.empty(len(holds), dtype=np.intp)
    for bundle in np.lexsort((-sizes, -np.count_nonzero(holds, axis=1))):
        held = holds[bundle]
        classes_gained = (filled[:, held > 0] == 0).sum(axis=1)
        imbalance = (2 * filled + held) @ held / shares
        parts[bundle] = np.lexsort((filled.sum(axis=1), imbalance, -classes_gained))[0]
        filled[parts[bundle]] += held
    return parts[bundles]


def leading_groups(groups: np.ndarray, size: int) -> np.ndarray:
    """Which rows belong to the first groups, as many (but not all) as come nearest to ``size``."""
    groups = in_order_of_appearance(groups)
    totals = np.bincount(groups).cumsum()[:-1]
    return groups <= np.abs(totals - size).argmin()


def fewest_groups_of_a_class(groups: np.ndarray, labels: np.ndarray) -> int:
    """The most folds that can each hold every class while groups stay whole."""
    n_classes = labels.max() + 1
    return int(np.bincount(np.unique(groups * n_classes + labels) % n_classes).min())


def _bundled(
    groups: np.ndarray, labels: np.ndarray, most: int, rng: np.random.Generator | None
) -> np.ndarray:
    """Deal the groups into bundles, so that those with a rare class land in different ones."""
    rarest = np.full(groups.max() + 1, len(labels))
    np.minimum.at(rarest, groups, np.bincount(labels)[labels])
    ties = np.arange(len(rarest)) if rng is None else rng.permutation(len(rarest))
    return (np.lexsort((ties, rarest)).argsort() % most)[groups]


def _class_counts(parts: np.ndarray, labels: np.ndarray) -> np.ndarray:
    shape = (parts.max() + 1, labels.max() + 1)
    return np.bincount(parts * shape[1] + labels, minlength=math.prod(shape)).reshape(shape)
