"""What saved models need to know about the inner parts of other libraries' estimators."""

from collections.abc import Mapping
from functools import cache
from inspect import Parameter, signature
from typing import Any

import numpy as np
import sklearn

TREE = "sklearn.tree._tree.Tree"
#: Compiled types that skops rebuilds for us, beside those that it trusts by itself.
COMPILED_TYPES = (
    "numpy.dtype",
    *(f"sklearn.neighbors.{tree}" for tree in ("_kd_tree.KDTree", "_ball_tree.BallTree")),
    *(
        f"sklearn.metrics._dist_metrics.{metric}Distance64"
        for metric in (
            *("Euclidean", "SEuclidean", "Manhattan", "Chebyshev", "Minkowski", "Mahalanobis"),
            *("Hamming", "Canberra", "BrayCurtis", "Jaccard", "Dice", "Haversine"),
        )
    ),
)
#: Modules of compiled losses, which skops trusts by itself.
LOSS_MODULES = ("_loss", "sklearn._loss._loss", "sklearn.linear_model._sgd_fast")
#: Modules whose classes are parts of estimators, and do nothing but compute.
PART_MODULES = (
    "sklearn._loss.link",
    "sklearn._loss.loss",
    "sklearn.calibration",
    "sklearn.compose._column_transformer",
    "sklearn.ensemble._hist_gradient_boosting.predictor",
    "sklearn.gaussian_process.kernels",
    "sklearn.impute._iterative",
    "sklearn.metrics._scorer",
    "sklearn.model_selection._split",
    "sklearn.neural_network._stochastic_optimizers",
)
#: Attributes that only training uses, or that loading derives anew. The last three are MNE's.
DERIVED_ATTRIBUTES = (
    *("scorer_", "_curve_scorer", "_sklearn_version"),
    *("cov_callable", "mod_ged_callable", "R_func"),
)
#: Estimators whose fitted state is functions or linked objects, each with one to use instead.
UNSAVEABLE = {"sklearn.cluster.Birch": "KMeans", "sklearn.cluster.BisectingKMeans": "KMeans"}
_RELEASE = tuple(map(int, sklearn.__version__.split(".")[:2]))
#: Classes that 1.10 removed, each with the class that now does its work.
SUCCESSORS = {
    f"sklearn.linear_model.PassiveAggressive{task}": f"sklearn.linear_model.SGD{task}"
    for task in ("Classifier", "Regressor")
    if _RELEASE >= (1, 10)
}
_LEAF, _NUMERIC_SPLIT, _NO_CATEGORIES = -1, 0, -1


def trusted_by_skops() -> list[str]:
    """``COMPILED_TYPES`` and the compiled losses, whose module has had two names."""
    from sklearn._loss import _loss

    losses = [f"sklearn._loss._loss.{name}" for name in vars(_loss) if name.startswith("Cy")]
    return [*COMPILED_TYPES, *losses]


def restore_estimator(estimator: Any, attributes: Mapping[str, Any]) -> None:
    """Give a blank estimator of scikit-learn the state that this or an older release saved."""
    kind: Any = type(estimator)
    state = dict(attributes)
    for name, default in _defaults(kind).items():  # for parameters that are newer than the file
        state.setdefault(name, default)
    if _RELEASE >= (1, 10):
        _upgrade_to_1_10(kind, state)
    # The version is compared once, for the whole file, and not for each estimator in it.
    estimator.__setstate__({**state, "_sklearn_version": sklearn.__version__})
    if "best_threshold_" in state:  # TunedThresholdClassifierCV asks it for the positive class
        estimator._curve_scorer = estimator._get_curve_scorer()


@cache
def _defaults(kind: type) -> dict[str, Any]:
    parameters = signature(kind).parameters.values()
    return {each.name: each.default for each in parameters if each.default is not Parameter.empty}


def _upgrade_to_1_10(kind: type, state: dict[str, Any]) -> None:
    """Add what 1.10 expects, with the values under which the estimator behaves as it did."""
    if "tree_" in state:
        state.setdefault("is_categorical_", None)
    if "bsplines_" in state:
        state.setdefault("_unique_knot_mask", np.zeros(len(state["bsplines_"]), bool))
    if kind.__name__.startswith("SGD") and "C" in state:  # once a PassiveAggressive estimator
        loss = state["loss"].removeprefix("squared_")
        rule = "pa1" if loss == state["loss"] else "pa2"
        state.update(eta0=state.pop("C"), learning_rate=rule, loss=loss)


def tree_parts(tree: Any) -> tuple[tuple[Any, ...], dict[str, Any]]:
    """The arguments and the state of a compiled tree, from which :func:`build_tree` makes it."""
    return tree.__reduce__()[1:]


def build_tree(arguments: tuple[Any, ...], state: Mapping[str, Any]) -> Any:
    """A compiled tree for the installed scikit-learn, whose nodes may have other fields.

    Since 1.10 a tree can split on categories, and each node says what kind of split it is.
    """
    from sklearn.tree._tree import NODE_DTYPE, Tree

    saved = state["nodes"]
    nodes = np.zeros(len(saved), NODE_DTYPE)
    for field in set(saved.dtype.names) & set(NODE_DTYPE.names):
        nodes[field] = saved[field]
    could_split_categories = "split_kind" in saved.dtype.names
    if "split_kind" in NODE_DTYPE.names and not could_split_categories:
        nodes["split_kind"] = np.where(saved["left_child"] < 0, _LEAF, _NUMERIC_SPLIT)
        arguments = (*arguments, np.full(arguments[0], _NO_CATEGORIES, np.intp))
    elif "split_kind" not in NODE_DTYPE.names and could_split_categories:
        if (saved["split_kind"] > _NUMERIC_SPLIT).any():
            raise ValueError("trees that split on categories need scikit-learn 1.10")
        arguments = arguments[:-1]
    tree = Tree(*arguments)
    tree.__setstate__({**state, "nodes": nodes})
    return tree
