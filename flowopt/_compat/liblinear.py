"""scikit-learn's binding of liblinear."""

from functools import lru_cache
from typing import Any

import numpy as np
from scipy.sparse import issparse
from sklearn.svm import _liblinear
from sklearn.svm._base import _get_liblinear_solver_type
from sklearn.svm._classes import _validate_dual_parameter
from sklearn.utils import check_random_state


def solver_number(X: Any, loss: str, penalty: str, dual: bool | str) -> int | None:
    """liblinear's number for its solver of this problem; ``None`` if it has none."""
    try:
        dual = _validate_dual_parameter(dual, loss, penalty, "ovr", X)
        return _get_liblinear_solver_type("ovr", penalty, loss, dual)
    except ValueError:
        return None


def train(
    model: Any,
    solver: int,
    X: Any,
    y: np.ndarray,
    weights: np.ndarray,
    class_weight: np.ndarray,
    C: float,
    bias: float,
) -> tuple[np.ndarray, int]:
    """A row of coefficients for each class, or one in all, and the most iterations for any.

    ``bias`` is the value of a further, last feature, unless it is negative.
    """
    _liblinear.set_verbosity_wrap(0)
    seed = (_draw if model.random_state is None else _first_draw)(model.random_state)
    limits = (model.max_iter, seed, getattr(model, "epsilon", 0.1))
    coef, iterations = _liblinear.train_wrap(
        X, y, issparse(X), solver, model.tol, bias, C, class_weight, *limits, weights
    )
    return coef, iterations.max()


def _draw(seed: int | None) -> int:
    return check_random_state(seed).randint(np.iinfo(np.intc).max)


#: Making a generator takes as long as a small fit.
_first_draw = lru_cache(maxsize=256)(_draw)
