"""The part of stochastic gradient descent's ``fit`` that follows its checks of the data."""

from typing import Any

import numpy as np

from .cloning import changed
from .versions import SKLEARN_RELEASE

#: Before 1.8 there is an argument that only passive-aggressive models use.
_UNUSED = {"C": 1.0} if SKLEARN_RELEASE < (1, 8) else {}


def descend(sgd: Any, X: Any, y: np.ndarray, weights: np.ndarray, class_weight: Any = None) -> Any:
    """A fitted copy. For a classifier, ``y`` holds indices into ``class_weight``."""
    model = changed(sgd, t_=1.0, n_features_in_=X.shape[1])
    model._more_validate_params()
    n_classes = 1 if class_weight is None else len(class_weight)
    model._allocate_parameter_mem(n_classes, X.shape[1], X.dtype)
    arguments = {name: getattr(sgd, name) for name in ("alpha", "learning_rate", "max_iter")}
    arguments |= {"sample_weight": weights, **_UNUSED}
    if class_weight is None:
        model._fit_regressor(X, y, loss=sgd.loss, **arguments)
        return model
    model.classes_, model._expanded_class_weight = np.arange(n_classes), class_weight
    model._loss_function_ = model._get_loss_function(sgd.loss)
    (model._fit_binary if n_classes == 2 else model._fit_multiclass)(X, y, **arguments)
    return model
