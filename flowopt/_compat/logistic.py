"""Private parts of logistic regression, and how its parameters and arithmetic differ by release."""

import math
from collections.abc import Callable
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
from sklearn._loss import HalfBinomialLoss, HalfMultinomialLoss
from sklearn.linear_model import LogisticRegression
from sklearn.linear_model._glm._newton_solver import NewtonCholeskySolver
from sklearn.linear_model._linear_loss import LinearModelLoss
from sklearn.linear_model._sag import sag_solver
from sklearn.utils.optimize import _newton_cg

from .cloning import parameter_names
from .versions import SKLEARN_RELEASE

#: Before 1.9, L-BFGS converts single precision, and the other solvers mix it with double precision.
KEEPS_SINGLE_PRECISION = SKLEARN_RELEASE >= (1, 9)
_HAS_ALPHA = "alpha" in parameter_names(LogisticRegression)
#: From 1.10 on, which brought ``alpha``, the intercepts of several classes are made to sum to zero.
CENTRES_INTERCEPTS = _HAS_ALPHA
#: From then on, liblinear too gets the classes' weights as part of the samples' weights.
WEIGHS_SAMPLES_ONLY = _HAS_ALPHA
#: How the penalty runs through a table of features by classes. From 1.10 on it goes class by class.
PENALTY_ORDER: Any = "F" if _HAS_ALPHA else "C"

_MIXING_SOLVERS = ("saga", "auto", "newton-cd", "newton-cd-gram")


class Penalty(NamedTuple):
    """Its strength is given either as ``C`` or as ``alpha``, which round differently."""

    l1_ratio: float
    C: float | None
    alpha: float | None = None

    def strength(self, total_weight: float = 1.0) -> float:
        """Its factor beside the loss, if that is divided by ``total_weight``."""
        return self.alpha / total_weight if self.C is None else 1.0 / (self.C * total_weight)  # type: ignore[operator]


_NO_PENALTY = Penalty(0, math.inf)


def penalty_of(model: Any) -> Penalty | None:
    """The penalty, however it is spelt; ``None`` if the estimator refuses it.

    Releases up to 1.7 go by ``penalty``, the next two by that or by ``l1_ratio``, and later ones
    by ``l1_ratio`` alone. These also take ``alpha`` in place of ``C``.
    """
    name, C, ratio = getattr(model, "penalty", "deprecated"), model.C, model.l1_ratio
    alpha = getattr(model, "alpha", 1.0)
    if (C != "deprecated" and alpha != 1.0) or (name == "elasticnet" and ratio is None):
        return None
    if name == "deprecated":
        is_free = math.inf == C or not alpha
        name = None if is_free else {0: "l2", 1: "l1"}.get(ratio or 0, "elasticnet")
    is_liblinear = model.solver == "liblinear"
    takes = {None: not is_liblinear, "l2": True, "l1": is_liblinear, "elasticnet": False}[name]
    if not (takes or model.solver in _MIXING_SOLVERS):
        return None
    if is_dual(model) and not (is_liblinear and name == "l2"):
        return None
    if name is None:
        return _NO_PENALTY
    ratio = {"l2": 0, "l1": 1}.get(name, ratio)
    return Penalty(ratio, None, alpha) if C == "deprecated" else Penalty(ratio, C)


def is_dual(model: Any) -> bool:
    return model.dual not in (False, "deprecated")


def intercept_scaling(model: Any) -> float:
    return 1.0 if model.intercept_scaling == "deprecated" else model.intercept_scaling


@cache
def _base_loss(n_classes: int) -> Any:
    return HalfBinomialLoss() if n_classes == 2 else HalfMultinomialLoss(n_classes=n_classes)


def logistic_loss(n_classes: int) -> Callable[..., Any]:
    """The compiled function of ``(y, scores, weights, losses, slopes, n_threads)``."""
    return _base_loss(n_classes).closs.loss_gradient


def newton(
    model: Any, X: Any, y: np.ndarray, weights: Any, start: np.ndarray, strength: float
) -> tuple[np.ndarray, int]:
    """The point that one of the Newton solvers reaches, and its iterations.

    ``start`` is a table of features by classes, or a vector if there are two classes.
    """
    loss = LinearModelLoss(
        _base_loss(2 if start.ndim == 1 else start.shape[1]), model.fit_intercept
    )
    if model.solver == "newton-cholesky":
        limits = {"coef": start.ravel(), "tol": model.tol, "max_iter": model.max_iter}
        solver = NewtonCholeskySolver(linear_loss=loss, l2_reg_strength=strength, **limits)
        return solver.solve(X=X, y=y, sample_weight=weights), solver.iteration
    functions = (
        partial(function, X=X, y=y, sample_weight=weights, l2_reg_strength=strength)
        for function in (loss.gradient_hessian_product, loss.loss, loss.gradient)
    )
    return _newton_cg(*functions, start.ravel(), tol=model.tol, maxiter=model.max_iter)


def average_gradients(
    model: Any, X: Any, y: np.ndarray, weights: Any, start: np.ndarray, penalty: Penalty
) -> tuple[np.ndarray, int]:
    """As ``newton``, for the solvers ``sag`` and ``saga``."""
    coef, n_iterations, _ = sag_solver(
        X,
        y,
        weights,
        "log" if start.ndim == 1 else "multinomial",
        penalty.strength() * (1 - penalty.l1_ratio),
        penalty.strength() * penalty.l1_ratio,
        model.max_iter,
        model.tol,
        random_state=model.random_state,
        check_input=False,
        warm_start_mem={"coef": start.reshape(len(start), -1)},
        is_saga=model.solver == "saga",
    )
    return coef.T.ravel(), n_iterations
