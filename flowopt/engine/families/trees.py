"""What the families of decision trees and forests have in common."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import partial
from typing import Any

import numpy as np
from scipy.sparse import issparse
from sklearn.base import ClassifierMixin
from sklearn.utils.multiclass import type_of_target

from ..._compat.trees import Limits, TreeBuilder, features_with_gaps
from ..._compat.versions import untested_release
from ..seeding import Repeatability, repeatability
from .contract import StepAside, settings
from .training import Training
from .tree_builder import QuickBuilder, RankedData, can_find_leaves, find_leaves
from .tree_limits import GrownTree, limits_to_grow, n_trees

#: The parameters that a tree has in common with forests and gradient boosting.
GROWTH_PARAMETERS = """criterion max_depth min_samples_split min_samples_leaf max_features
    min_weight_fraction_leaf max_leaf_nodes min_impurity_decrease ccp_alpha random_state"""
#: These have no part in how a single tree is grown.
_AFTER_GROWTH = ("n_estimators", "ccp_alpha", "n_jobs", "oob_score", "warm_start", "verbose")


def ranked_data(X: Any, gaps: np.ndarray | None, data: Training) -> RankedData:
    """``X`` is the fold's training data as float32. Its ranks serve every kind of tree."""
    # Only sharing needs the ranks, so their time counts for no candidate.
    memo = partial(data.any_targets().memo, "ranks")
    return RankedData(X, gaps, lambda rank: data.measure(partial(memo, rank))[0])


def trees_ahead(model: Any, data: Training) -> int:
    """The trees of the round on one fold. Sharing lowers the work, and other folds raise it."""
    peers = data.peers(model, *vars(model))
    return sum(map(n_trees, peers[1:] or peers))


def repeatability_of(model: Any) -> Repeatability:
    """On an untested release the answers are compared with the plain estimator's."""
    if untested_release():
        return Repeatability.AS_SCIKIT_LEARN
    return repeatability(model)


class TreeData:
    """The checked data for the trees of a ``model``, which are of the kind of ``prototype``."""

    def __init__(self, model: Any, data: Training, prototype: Any) -> None:
        if prototype.criterion in ("poisson", "friedman_mse"):  # these have checks and warnings
            raise StepAside(f"the criterion {prototype.criterion}")
        data = data.with_flat_targets()
        self.model, self.data, self._prototype = model, data, prototype
        is_classifier = isinstance(prototype, ClassifierMixin)
        #: The classes of each target, or ``None`` for a regression.
        self.classes: list[np.ndarray] | None
        if len(getattr(data.y, "shape", ())) == 2:
            if getattr(model, "class_weight", None) is not None:
                raise StepAside("class weights for several targets")
            coded = partial(_several_targets, data.y, data.X, is_classifier)
            self.classes, self.y = data.memo(("several targets", is_classifier), coded)
        elif is_classifier:
            classes, self.y = data.labels()
            self.classes = [classes]
        else:
            self.classes, self.y = None, data.targets()
        key = ("tree input", type(prototype).__name__)
        self.X, self._gaps = data.any_targets().memo(key, self._input)
        self.limits = Limits.of(model, *self.X.shape)

    def _input(self) -> tuple[Any, np.ndarray | None]:
        X = self.array(self.data.X)
        if issparse(X) and not (X := X.tocsc()).has_canonical_format:
            raise StepAside("a sparse matrix with repeated entries")
        return X, features_with_gaps(self._prototype, X)

    def weights(self, dtype: Any = np.float64) -> np.ndarray | None:
        """The samples' own. Beside class weights none may be zero, or no weight might be left."""
        return self.data.positive_weights(dtype, or_zero=self.model.class_weight is None)

    def array(self, X: Any) -> Any:
        finite = True if issparse(X) else "allow-nan"
        return self.data.array(X, np.float32, accept_sparse="csr", ensure_all_finite=finite)

    def builders(self, limits: Limits, any_order: bool = False) -> Callable[[], TreeBuilder]:
        """Makes a builder for each thread."""
        ranked = ranked_data(self.X, self._gaps, self.data)
        sizes = list(map(len, self.classes)) if self.classes else [1] * self.y[0].size
        n_classes = max(sizes) if self.classes else None
        ahead = partial(trees_ahead, self.model, self.data)
        options = (n_classes, ahead, limits, any_order, sizes if len(sizes) > 1 else ())
        return partial(QuickBuilder, self.model, self._prototype, ranked, *options)


def _several_targets(table: Any, X: Any, are_classes: bool) -> tuple[Any, np.ndarray]:
    """The classes of each column if they are such, and the numbers that the trees are given."""
    y = np.asarray(table)
    if y.dtype.kind not in "biuf" or not y.size or len(y) != np.shape(X)[0]:
        raise StepAside("several targets that are not a table of numbers")
    if not np.isfinite(y).all() or (are_classes and type_of_target(y).startswith("continuous")):
        raise StepAside("several targets with missing or unusual values")
    if not are_classes:
        return None, y
    classes, codes = zip(*(np.unique(each, return_inverse=True) for each in y.T), strict=True)
    return list(classes), np.column_stack(codes)


#: Grows the trees with these numbers. Its first argument makes a builder.
Build = Callable[[Callable[[], TreeBuilder], list[int]], list[Any]]


class Trees:
    """The mean answer of a model's first ``count`` trees. Only new ones are left to ``build``."""

    def __init__(self, source: TreeData, count: int, build: Build) -> None:
        model, own = source.model, source.limits
        self._source, self._data = source, source.data
        if source.classes is not None:
            self.classes_ = source.classes if source.y.ndim == 2 else source.classes[0]
        demand = repeatability_of(model)
        limits = limits_to_grow(model, own, source.X.shape, self._data, demand)
        self._cut = None if limits == own else own
        self._builders = source.builders(limits, any_order=demand is Repeatability.NONE)
        others = settings(model, *_AFTER_GROWTH, *Limits._fields)
        self._key = (others, own.min_samples_leaf, own.max_features, limits.max_leaf_nodes)
        self._trees = self._first_trees(count, limits, build)
        self._data.charge(sum(each.seconds for each in self._trees))

    def _first_trees(self, count: int, limits: Limits, build: Build) -> list[GrownTree]:
        data, key = self._data, self._key
        known: list[GrownTree] = data.memo((key, limits), list)
        found = dict(enumerate(known[:count]))
        used_limits: list[Limits] = data.memo((key, "limits"), list)
        for other in used_limits:
            if other != limits and len(found) < count:
                theirs: list[GrownTree] = data.memo((key, other), list)
                for i, each in enumerate(theirs[:count]):
                    if i not in found and each.serves(limits):
                        found[i] = each
        if found:
            data.take_path("trees of another candidate")
        if missing := [i for i in range(count) if i not in found]:
            trees, seconds = data.measure(partial(build, self._builders, missing))
            for i, tree in zip(missing, trees, strict=True):
                found[i] = GrownTree(tree, limits, seconds / len(missing))
        first = [found[i] for i in range(count)]
        if missing:
            data.keep((key, limits), first)
            used_limits += [] if limits in used_limits else [limits]
        return first

    def predict_proba(self, X: Any) -> Any:
        means, classes = self._means(X), self._source.classes or []
        each = [np.ascontiguousarray(means[:, k, : len(own)]) for k, own in enumerate(classes)]
        return each if len(each) > 1 else each[0]

    def predict(self, X: Any) -> np.ndarray:
        means, classes = self._means(X), self._source.classes
        if classes is None:
            answers = means[:, :, 0]
        else:  # a class that a target lacks has the share 0, and so never wins
            answers = np.column_stack(
                [c[means[:, k].argmax(axis=1)] for k, c in enumerate(classes)]
            )
        return answers if self._source.y.ndim == 2 else answers[:, 0]

    def _means(self, X: Any) -> np.ndarray:
        """For each sample and target, the shares of the classes or the one prediction."""
        trees, samples = [each.tree for each in self._trees], self._source.array(X)
        if self._source.model.ccp_alpha:
            trees = list(map(self._builders().pruned, trees))
            leaves: Iterable[Any] = (tree.apply(samples) for tree in trees)
        else:
            leaves = self._leaves(X, samples)
        total = np.zeros((samples.shape[0], *trees[0].value.shape[1:]))
        for tree, own in zip(trees, leaves, strict=True):
            total += tree.value.take(own, axis=0)
        return total / len(trees)

    def _leaves(self, X: Any, samples: Any) -> Sequence[Any]:
        """For each tree, the node in which each sample ends."""
        trees, cut = self._trees, self._cut
        if can_find_leaves(samples):
            find = partial(find_leaves, X=samples, limits=self._source.limits)
            return self._per_tree(X, cut or "leaves", lambda i: find(trees[i].tree))
        leaves = self._per_tree(X, "leaves", lambda i: trees[i].tree.apply(samples))
        if cut is None:
            return leaves
        return self._per_tree(X, cut, lambda i: trees[i].leaves_after_cut(leaves[i], cut))

    def _per_tree(self, X: Any, what: Hashable, nodes: Callable[[int], Any]) -> Sequence[Any]:
        """What other candidates have not yet found out about these trees is asked of ``nodes``."""
        data, count = self._data, len(self._trees)
        is_fold = X is data.held_out or X is data.X
        if not is_fold or not data.has_room_for(8 * count * np.shape(X)[0]):
            return _OnDemand(nodes, count)
        names = [(i, each.identity) for i, each in enumerate(self._trees)]
        key = (self._key, what, X is data.X)
        return shared_parts(data, key, names, lambda name: np.asarray(nodes(name[0]), np.int32))


class _OnDemand(Sequence[np.ndarray]):
    """Computes each item when it is read, so that only one takes memory at a time."""

    def __init__(self, item: Callable[[int], np.ndarray], length: int) -> None:
        self._item, self._length = item, length

    def __len__(self) -> int:
        return self._length

    def __getitem__(self, index: Any) -> Any:
        return self._item(range(self._length)[index])


def shared_parts(
    data: Training, key: Hashable, names: Sequence[Hashable], compute: Callable[[Any], Any]
) -> list[Any]:
    """Like ``Training.memo`` for many small results, which share one entry of the cache."""
    known: dict[Hashable, tuple[Any, float]] = data.memo(key, dict)
    if missing := [name for name in names if name not in known]:
        parts, seconds = data.measure(lambda: [compute(name) for name in missing])
        known |= {n: (p, seconds / len(missing)) for n, p in zip(missing, parts, strict=True)}
        data.keep(key, known)
    found = [known[name] for name in names]
    data.charge(sum(seconds for _, seconds in found))
    return [part for part, _ in found]
