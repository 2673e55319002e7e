"""The ranges that ``"auto"`` stands for: for each common estimator, what is worth tuning.

They assume standardized features for the linear models, the SVMs and the neighbours. The parameters
of each estimator are listed in order of how much they usually matter.
"""

from collections.abc import Mapping
from typing import Any

from ..engine.families.contract import is_default
from ..errors import SpecError, listing
from ..search.ranges import Integer, Real
from ..search.space import spread_over

AUTO = "auto"
#: An exhaustive search gets the three most important parameters, with so many values each.
_GRID_STEPS = (5, 4, 3)

_C = Real(1e-3, 1e3, log=True)
_RBF = {"C": Real(1e-2, 1e3, log=True), "gamma": Real(1e-5, 3, log=True), "degree": Integer(2, 4)}
_ALPHA = Real(1e-5, 10, log=True)
_RATE, _SIZE = Real(0.01, 0.3, log=True), Integer(20, 600, log=True)
_ROWS, _COLUMNS = Real(0.5, 1), Real(0.3, 1)
_LEAF, _L2 = Integer(1, 50, log=True), Real(1e-2, 100, log=True)

_BY_NAMES: dict[str, dict[str, Any]] = {
    "LogisticRegression LinearSVC LinearSVR": {"C": _C},
    "Ridge RidgeClassifier": {"alpha": Real(1e-3, 1e4, log=True)},
    "Lasso": {"alpha": _ALPHA},
    "ElasticNet": {"alpha": _ALPHA, "l1_ratio": Real(0.05, 1)},
    "SGDClassifier SGDRegressor": {"alpha": Real(1e-6, 0.1, log=True)},
    "SVC": _RBF,
    "SVR": {**_RBF, "epsilon": Real(1e-3, 1, log=True)},
    "LibSVMClassifierNode": {"complexity": _C},
    "KNeighborsClassifier KNeighborsRegressor": {
        "n_neighbors": Integer(1, 50, log=True),
        "weights": ["uniform", "distance"],
        "p": [1, 2],
    },
    "DecisionTreeClassifier DecisionTreeRegressor": {
        "max_depth": Integer(2, 30, log=True),
        "min_samples_leaf": _LEAF,
    },
    # More trees never hurt a forest, so their number is left to the user.
    "RandomForestClassifier RandomForestRegressor ExtraTreesClassifier ExtraTreesRegressor": {
        "max_features": Real(0.05, 1),
        "min_samples_leaf": Integer(1, 30, log=True),
    },
    "GradientBoostingClassifier GradientBoostingRegressor": {
        "learning_rate": _RATE,
        "max_depth": Integer(2, 8),
        "n_estimators": _SIZE,
        "subsample": _ROWS,
        "min_samples_leaf": _LEAF,
    },
    "HistGradientBoostingClassifier HistGradientBoostingRegressor": {
        # On small tables a tree takes several times as long as LightGBM's.
        "learning_rate": Real(0.03, 0.3, log=True),
        "max_leaf_nodes": Integer(4, 64, log=True),
        "max_iter": Integer(20, 200, log=True),
        "min_samples_leaf": Integer(2, 100, log=True),
        "l2_regularization": _L2,
    },
    "XGBClassifier XGBRegressor": {
        "learning_rate": _RATE,
        "max_depth": Integer(2, 10),
        "n_estimators": _SIZE,
        "min_child_weight": Real(0.1, 30, log=True),
        "subsample": _ROWS,
        "colsample_bytree": _COLUMNS,
        "reg_lambda": _L2,
    },
    "LGBMClassifier LGBMRegressor": {
        "learning_rate": _RATE,
        "num_leaves": Integer(4, 128, log=True),
        "n_estimators": _SIZE,
        "min_child_samples": Integer(2, 100, log=True),
        "colsample_bytree": _COLUMNS,
        "reg_lambda": _L2,
    },
    "CatBoostClassifier CatBoostRegressor": {
        "learning_rate": _RATE,
        "depth": Integer(3, 8),
        "iterations": _SIZE,
        "l2_leaf_reg": Real(1, 30, log=True),
    },
}
_RANGES = {name: ranges for names, ranges in _BY_NAMES.items() for name in names.split()}

#: The boosters accept several names for one parameter.
_SYNONYMS = [
    {"iterations", "n_estimators", "num_boost_round", "num_trees", "num_iterations"},
    {"depth", "max_depth"},
    {"learning_rate", "eta"},
    {"l2_leaf_reg", "reg_lambda", "lambda_l2", "lambda"},
    {"min_child_samples", "min_data_in_leaf"},
    {"colsample_bytree", "feature_fraction"},
]

#: What the boosters do where their constructors say ``None``, or -1 for no limit, or nothing.
_REAL_DEFAULTS: dict[str, dict[str, Any]] = {
    "XGBClassifier XGBRegressor": {
        "n_estimators": 100,
        "learning_rate": 0.3,
        "max_depth": 6,
        "max_bin": 256,
        **dict.fromkeys(["gamma", "reg_alpha", "max_delta_step"], 0),
        **dict.fromkeys(["min_child_weight", "reg_lambda", "scale_pos_weight", "subsample"], 1),
        **dict.fromkeys(["colsample_bytree", "colsample_bylevel", "colsample_bynode"], 1),
    },
    "LGBMClassifier LGBMRegressor": {"max_depth": None},
    "CatBoostClassifier CatBoostRegressor": {
        "learning_rate": 0.03,
        **dict.fromkeys(["iterations", "n_estimators"], 1000),
        **dict.fromkeys(["depth", "max_depth"], 6),
        **dict.fromkeys(["l2_leaf_reg", "reg_lambda"], 3),
    },
}


def with_real_defaults(kind: type, given: Mapping[str, Any]) -> dict[str, Any]:
    """The parameters, with the values in effect for those that a booster leaves to its library.

    A search starts near them, and would take ``None`` to mean the top of a range.
    """
    bases = {base.__name__ for base in kind.__mro__}
    real = next((v for names, v in _REAL_DEFAULTS.items() if bases & set(names.split())), {})
    unset = [n for n in real if (v := given.get(n)) is None or (type(v) is int and v == -1)]
    return {**given, **{name: real[name] for name in unset}}


def untuned_parameters(estimator: Any) -> dict[str, Any]:
    """The values in effect in an estimator and in those inside it, under ``set_params``' names."""
    found = estimator.get_params()
    for prefix, part in _parts(estimator).items():
        own = with_real_defaults(type(part), part.get_params(deep=False))
        found |= {prefix + name: value for name, value in own.items()}
    return found


def _parts(estimator: Any) -> dict[str, Any]:
    """The estimator and those inside it that have default ranges, by their parameters' prefix."""
    inner = {f"{name}__": part for name, part in estimator.get_params().items()}
    parts = {"": estimator, **inner}.items()
    return {p: part for p, part in parts if hasattr(part, "get_params") and all_ranges(type(part))}


def is_auto(space: Any) -> bool:
    return isinstance(space, str) and space == AUTO


def all_ranges(kind: type) -> Mapping[str, Any]:
    """The default range of each parameter that has one. A subclass has those of its base."""
    return next((_RANGES[base.__name__] for base in kind.__mro__ if base.__name__ in _RANGES), {})


def open_ranges(kind: type, given: Mapping[str, Any], *, as_grid: bool) -> dict[str, Any]:
    """The ranges of the parameters that the user has not set, and that have an effect."""
    settled = set(given).union(*(names for names in _SYNONYMS if not names.isdisjoint(given)))
    kernel = given.get("kernel", "rbf")
    if kernel != "poly":
        settled.add("degree")
    if kernel in ("linear", "precomputed"):
        settled.add("gamma")
    ranges = {name: values for name, values in all_ranges(kind).items() if name not in settled}
    return as_lists(ranges) if as_grid else ranges


def as_lists(ranges: Mapping[str, Any]) -> dict[str, Any]:
    """A grid that is small enough for an exhaustive search."""
    pairs = zip(ranges.items(), _GRID_STEPS, strict=False)
    return {name: spread_over(values, steps) for (name, values), steps in pairs}


def changed_parameters(estimator: Any) -> dict[str, Any]:
    """Those that are not at their defaults."""
    given = estimator.get_params(deep=False)
    return {name: v for name, v in given.items() if not is_default(type(estimator), name, v)}


def auto_space(estimator: Any, *, as_grid: bool) -> dict[str, Any]:
    """The ranges of an estimator and of those inside it, under the names of ``set_params``."""
    space = {
        prefix + name: values
        for prefix, part in _parts(estimator).items()
        for name, values in open_ranges(
            type(part), changed_parameters(part), as_grid=as_grid
        ).items()
    }
    if not space:
        raise nothing_to_tune()
    return space


def nothing_to_tune() -> SpecError:
    estimators = listing((name for name in _RANGES if not name.endswith("Node")), len(_RANGES))
    return SpecError(
        f'"{AUTO}" finds nothing to tune, so give the ranges yourself. It tunes the parameters '
        f"that are not set of: {estimators}.",
        "ranges",
    )
