"""Estimators of optional libraries, which specs name by their class names alone."""

from importlib import import_module
from typing import NamedTuple

from ..errors import UnknownNameError


class OptionalModule(NamedTuple):
    module: str
    #: The name under which pip installs it.
    package: str
    #: They are listed here so that a name is known, and can be suggested, without the library.
    class_names: str


_MODULES = (
    OptionalModule(
        "xgboost", "xgboost", "XGBClassifier XGBRegressor XGBRFClassifier XGBRFRegressor"
    ),
    OptionalModule("lightgbm", "lightgbm", "LGBMClassifier LGBMRegressor"),
    OptionalModule("catboost", "catboost", "CatBoostClassifier CatBoostRegressor"),
    OptionalModule(
        "imblearn.over_sampling",
        "imbalanced-learn",
        "ADASYN BorderlineSMOTE KMeansSMOTE RandomOverSampler SMOTE SMOTEN SMOTENC SVMSMOTE",
    ),
    OptionalModule(
        "imblearn.under_sampling",
        "imbalanced-learn",
        "AllKNN ClusterCentroids CondensedNearestNeighbour EditedNearestNeighbours "
        "InstanceHardnessThreshold NearMiss NeighbourhoodCleaningRule OneSidedSelection "
        "RandomUnderSampler RepeatedEditedNearestNeighbours TomekLinks",
    ),
    OptionalModule("imblearn.combine", "imbalanced-learn", "SMOTEENN SMOTETomek"),
    OptionalModule(
        "imblearn.ensemble",
        "imbalanced-learn",
        "BalancedBaggingClassifier BalancedRandomForestClassifier EasyEnsembleClassifier "
        "RUSBoostClassifier",
    ),
)
#: The module of each optional estimator, by the name of its class.
OPTIONAL_CLASSES = {name: each for each in _MODULES for name in each.class_names.split()}


def import_optional(name: str) -> type:
    """One of ``OPTIONAL_CLASSES``, or an error that says how to install it."""
    module, package, _ = OPTIONAL_CLASSES[name]
    try:
        return getattr(import_module(module), name)
    except ImportError as error:
        raise UnknownNameError(
            f"{name} needs an optional library ({error}). Run: pip install {package}",
            "node",
        ) from None
