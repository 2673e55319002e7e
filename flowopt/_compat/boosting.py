"""Lets scikit-learn's boosters grow their trees with a builder, and without repeated checks."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from types import SimpleNamespace
from typing import Any

import numpy as np
from sklearn._loss.loss import ExponentialLoss, HalfBinomialLoss, HalfMultinomialLoss, HuberLoss
from sklearn.base import ClassifierMixin
from sklearn.ensemble._gb import _update_terminal_regions, set_huber_delta
from sklearn.tree import DecisionTreeRegressor
from sklearn.utils import check_array

from .cloning import changed, parameter_names
from .ensembles import replaced
from .trees import LARGEST_SEED, TreeBuilder, splitter_seed
from .versions import SKLEARN_RELEASE

#: Makes a builder from a tree with the parameters, the samples as float32 and the count of classes.
NewBuilder = Callable[[Any, np.ndarray, int | None], TreeBuilder]


def quick_stages(
    model: Any, new_builder: NewBuilder, is_bare: bool
) -> AbstractContextManager[None]:
    """Within this block, gradient boosting's ``fit`` is quicker and sets the same attributes.

    If it ``is_bare``, the stages keep only what predictions need: the first one checks their input.
    """
    usual_stage = model._fit_stage
    tools: list[Any] = []  # the first stage makes them, since only it is given the checked data

    def stage(
        i: int, X: Any, y: Any, scores: Any, weights: Any, bag: Any, rng: Any, **sparse: Any
    ) -> Any:
        if type(X) is not np.ndarray:
            return usual_stage(i, X, y, scores, weights, bag, rng, **sparse)
        if not tools:
            template = _stage_template(model, X, rng)
            tools.extend([template, new_builder(template, X, None)])
        (template, builder), loss = tools, model._loss
        if isinstance(loss, HuberLoss):
            set_huber_delta(loss, y, scores, weights)
        if model.subsample < 1:
            weights = weights * bag.astype(np.float64)
        residuals = -loss.gradient(y, scores).reshape(scores.shape)
        is_slow = _has_slow_newton_steps(loss, weights)
        set_leaves = _newton_steps if is_slow else _update_terminal_regions
        for k, own in enumerate(residuals.T):
            tree = builder.pruned(builder.build(own, weights, splitter_seed(rng)))
            truth = (y == k).astype(np.float64) if loss.is_multiclass else y
            set_leaves(loss, tree, X, truth, own, scores, weights, bag, model.learning_rate, k)
            make = SimpleNamespace if is_bare and i else partial(changed, template)
            model.estimators_[i, k] = make(tree_=tree)
        return scores

    return replaced(model, "_fit_stage", stage)


def _stage_template(model: Any, X: np.ndarray, rng: np.random.RandomState) -> Any:
    """A tree with the attributes that those of all stages have in common."""
    names = parameter_names(DecisionTreeRegressor)
    parameters = {name: value for name, value in vars(model).items() if name in names}
    parameters["random_state"] = 0
    if SKLEARN_RELEASE >= (1, 9):
        parameters["criterion"] = "squared_error"
    tree = DecisionTreeRegressor(**parameters).fit(X[:1], np.zeros(1), check_input=False)
    return changed(tree, random_state=rng)


def _has_slow_newton_steps(loss: Any, weights: np.ndarray) -> bool:
    """scikit-learn 1.9 loops over the leaves in Python, which takes longer than growing them."""
    is_newton = isinstance(loss, HalfBinomialLoss | HalfMultinomialLoss | ExponentialLoss)
    return SKLEARN_RELEASE == (1, 9) and is_newton and weights.dtype == np.float64


def _newton_steps(
    loss: Any,
    tree: Any,
    X: np.ndarray,
    y: np.ndarray,
    residuals: np.ndarray,
    scores: np.ndarray,
    weights: np.ndarray,
    bag: np.ndarray,
    learning_rate: float,
    k: int,
) -> None:
    """Give each leaf its mean residual over its mean curvature, and add the tree to ``scores``."""
    if isinstance(loss, ExponentialLoss):
        curvatures = np.where(y == 0, -residuals, residuals)
    else:
        probabilities = y - residuals
        curvatures = probabilities * (1 - probabilities)
    ends, leaves = tree.apply(X), (tree.children_left < 0).nonzero()[0]
    terms = np.array([weights, residuals * weights, curvatures * weights])
    totals, numerators, denominators = _sums_by_leaf(
        terms, np.where(bag, ends, tree.node_count), leaves
    )
    numerators, denominators = numerators / totals, denominators / totals
    if loss.is_multiclass:
        numerators *= (loss.n_classes - 1) / loss.n_classes
    values, is_flat = tree.value[:, 0, 0], abs(denominators) < 1e-150
    values[leaves] = np.divide(numerators, denominators, np.zeros(len(leaves)), where=~is_flat)
    scores[:, k] += learning_rate * values.take(ends)


def _sums_by_leaf(terms: np.ndarray, ends: np.ndarray, leaves: np.ndarray) -> np.ndarray:
    """Each row of ``terms`` summed over each leaf's samples, rounded as ``numpy.sum`` rounds.

    That adds a pairwise sum to zero, while ``reduceat`` adds one to the first number. So each
    leaf's samples follow a zero. Samples whose end is beyond the last leaf are left out.
    """
    markers = np.append(leaves, leaves[-1] + 1)
    keys = np.concatenate([markers, ends]).astype(np.min_scalar_type(markers[-1]))
    order = keys.argsort(kind="stable")
    padded = np.concatenate([np.zeros((len(terms), len(markers))), terms], axis=1)
    starts = (order < len(markers)).nonzero()[0]
    return np.add.reduceat(padded.take(order, axis=1), starts, axis=1)[:, :-1]


@contextmanager
def bare_trees(model: Any, new_builder: NewBuilder) -> Iterator[None]:
    """Within this block, AdaBoost on dense data grows bare trees in place of decision trees."""
    shared = _AdaBoostData(new_builder)

    def make_estimator(random_state: np.random.RandomState) -> _BareTree:
        model.estimators_.append(_BareTree(model.estimator_, shared, random_state))
        return model.estimators_[-1]

    with replaced(model, "_make_estimator", make_estimator):
        yield
    shared.release()


class _AdaBoostData:
    """What the trees of one model have in common. Most are given the very same arrays."""

    def __init__(self, new_builder: NewBuilder) -> None:
        self._new_builder, self.rng = new_builder, np.random.RandomState(0)
        self.release()

    def release(self) -> None:
        self._samples: tuple[Any, Any] = (None, None)
        self._training: tuple[Any, ...] = (None,)

    def samples(self, X: np.ndarray) -> np.ndarray:
        if X is not self._samples[0]:
            self._samples = (X, check_array(X, dtype=np.float32))
        return self._samples[1]

    def training(self, tree: Any, X: np.ndarray, y: np.ndarray) -> tuple[Any, ...]:
        """A builder, the targets as it takes them, and the classes if there are any."""
        if X is not self._training[0]:
            is_classifier = isinstance(tree, ClassifierMixin)
            classes, y = np.unique(y, return_inverse=True) if is_classifier else (None, y)
            n_classes = None if classes is None else len(classes)
            builder = self._new_builder(tree, X.astype(np.float32), n_classes)
            self._training = (X, builder, y, classes)
        return self._training[1:]


class _BareTree:
    """As much of a decision tree as AdaBoost uses."""

    def __init__(self, tree: Any, shared: _AdaBoostData, rng: np.random.RandomState) -> None:
        self._unfitted, self._shared = tree, shared
        shared.rng.seed(rng.randint(LARGEST_SEED))
        self._seed = splitter_seed(shared.rng)

    def fit(self, X: np.ndarray, y: np.ndarray, sample_weight: np.ndarray | None = None) -> None:
        builder, y, self.classes_ = self._shared.training(self._unfitted, X, y)
        self.tree_ = builder.pruned(builder.build(y, sample_weight, self._seed))

    def predict(self, X: np.ndarray) -> np.ndarray:
        values = self.tree_.value[:, 0]
        by_node = values[:, 0] if self.classes_ is None else self.classes_[values.argmax(axis=1)]
        return by_node.take(self.tree_.apply(self._shared.samples(X)))
