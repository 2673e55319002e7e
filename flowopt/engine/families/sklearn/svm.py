"""Support vector machines: one kernel matrix for every C and weight, and a faster solver."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy.sparse import issparse
from sklearn.svm import SVC, SVR, LinearSVC, LinearSVR, NuSVC, NuSVR

from ...._compat.libsvm import one_vs_rest
from ....data.predictions import defensive_copy
from .. import StepAside, Training
from ..contract import real_estimator
from ..kernels import Kernel
from ..liblinear import fit_liblinear
from ..linear import Linear, LinearClassifier, class_weights
from ..smo.choice import compiled_machine, fit_machine
from ..solvers import warn_unless_converged, with_seed
from . import ScikitLearnFamily, SolverRule

_PARAMETERS = """C nu epsilon kernel gamma degree coef0 shrinking tol cache_size class_weight
    decision_function_shape probability random_state max_iter"""
_LINEAR_PARAMETERS = """C penalty loss dual epsilon tol fit_intercept intercept_scaling class_weight
    random_state max_iter"""
_READ_BY_KERNEL = {"rbf": "gamma", "sigmoid": "gamma coef0", "poly": "gamma coef0 degree"}
_NEEDS_PROBABILITIES = "the scorer asks for probabilities"


class SupportVectorRule(SolverRule):
    classes = (SVC, NuSVC, SVR, NuSVR)
    parameters = f"{_PARAMETERS} break_ties verbose"
    merges = "gamma degree coef0 cache_size verbose random_state"
    limits = "max_iter C"

    def effect(self, svm: Any, data: Training) -> Any:
        read = "" if callable(svm.kernel) else _READ_BY_KERNEL.get(svm.kernel, "")
        seed = svm.random_state if _has_probabilities(svm) else None
        return [seed, *(getattr(svm, name) for name in read.split())]

    def needed(self, svm: Any, model: Any, data: Training) -> Mapping[str, float]:
        if _has_probabilities(svm):  # they come from further fits, of which nothing is recorded
            return {}
        # The final coefficients would not tell whether one of them reached C on the way.
        return {**super().needed(svm, model, data), "C": getattr(model, "least_C", np.nan)}


class SupportVectorFamily(ScikitLearnFamily):
    classes = (SVC, NuSVC, SVR, NuSVR)
    parameters = _PARAMETERS

    def fit(self, svm: Any, data: Training) -> "_Machine":
        if svm.kernel not in ("linear", "poly", "rbf", "sigmoid"):
            raise StepAside("a callable or precomputed kernel")
        data = data.with_flat_targets()
        if type(svm) in (SVR, NuSVR):
            return _Machine(svm, data, data.targets().astype(np.float64), np.empty(0))
        if not _has_probabilities(svm):
            return _Classifier(svm, data)
        if data.any_fold().memo(_NEEDS_PROBABILITIES, bool):
            raise StepAside(_NEEDS_PROBABILITIES)
        return _ProbabilityClassifier(svm, data)


class LinearRule(SolverRule):
    classes = (LinearSVC, LinearSVR)
    parameters = f"{_LINEAR_PARAMETERS} multi_class verbose"
    merges = "intercept_scaling verbose"

    def effect(self, svm: Any, data: Training) -> Any:
        return svm.intercept_scaling if svm.fit_intercept else None


class LinearFamily(ScikitLearnFamily):
    classes = (LinearSVC, LinearSVR)
    parameters = _LINEAR_PARAMETERS

    def fit(self, svm: Any, data: Training) -> Linear:
        data = data.with_flat_targets()
        X, weights = _array(data, data.X), data.positive_weights()
        options = (
            (svm.loss, getattr(svm, "penalty", "l2"), svm.dual),
            svm.C,
            svm.intercept_scaling,
        )
        if type(svm) is LinearSVR:
            coef, *others = fit_liblinear(svm, X, data.targets(), weights, np.empty(0), *options)
            return Linear(data, coef.ravel(), *others)
        codes, by_class = data.labels()[1], class_weights(svm, data, weights)
        return LinearClassifier(data, *fit_liblinear(svm, X, codes, weights, by_class, *options))


def _array(data: Training, X: Any) -> Any:
    return data.array(X, np.float64, order="C", accept_sparse="csr", accept_large_sparse=False)


def _has_probabilities(svm: Any) -> bool:
    return getattr(svm, "probability", False) not in (False, "deprecated")


class _Machine:
    def __init__(self, svm: Any, data: Training, y: np.ndarray, class_weight: np.ndarray) -> None:
        self._svm, self._data = svm, data
        X = _array(data, data.X)
        self._is_sparse = issparse(X)
        self._machine = machine = fit_machine(svm, data, X, y, class_weight, _kernel(svm, data, X))
        if not machine.is_finite:
            raise StepAside("coefficients that are not finite")
        warn_unless_converged(machine.has_converged, "Solver terminated early", svm)
        self.n_iter_, self.least_C = machine.n_iterations, machine.least_C

    def _ask(self, method: str, X: Any) -> np.ndarray:
        new = _array(self._data, X)
        if issparse(new) != self._is_sparse:
            raise StepAside("sparse data in only one part of a fold")
        return getattr(self._machine, method)(X, new)

    def predict(self, X: Any) -> np.ndarray:
        return self._ask("predict", X)


class _Classifier(_Machine):
    def __init__(self, svm: Any, data: Training) -> None:
        self.classes_, codes = data.labels()
        super().__init__(svm, data, codes.astype(np.float64), class_weights(svm, data))

    def predict(self, X: Any) -> np.ndarray:
        return self.classes_[super().predict(X).astype(np.intp)]

    def decision_function(self, X: Any) -> np.ndarray:
        pair_scores = self._ask("decision_function", X)
        if len(self.classes_) == 2:
            return -pair_scores.ravel()
        if self._svm.decision_function_shape == "ovo":
            return pair_scores
        return one_vs_rest(pair_scores, len(self.classes_))


class _ProbabilityClassifier(_Classifier):
    """Probabilities take five more fits, and change no other answer. So they wait to be asked."""

    def __init__(self, svm: Any, data: Training) -> None:
        super().__init__(with_seed(svm), data)
        self._plain = None

    def predict_proba(self, X: Any) -> np.ndarray:
        svm, data = self._svm, self._data
        may_stop_early = svm.max_iter >= 0  # any of the five fits may then have to warn
        if hasattr(self._machine, "predict_proba") and not may_stop_early:
            return self._ask("predict_proba", X)
        if self._plain is None:
            self._plain, seconds = data.measure(lambda: data.fitted(svm))
            data.charge(seconds)
            if may_stop_early or not compiled_machine(svm, data, len(self.classes_), seconds):
                data.any_fold().keep(_NEEDS_PROBABILITIES, True)
        with real_estimator():
            return self._plain.predict_proba(defensive_copy(X, self._plain))


def _kernel(svm: Any, data: Training, X: Any) -> Kernel:
    if svm.kernel == "linear":
        return Kernel("linear")
    gamma = svm.gamma
    if gamma == "auto":
        gamma = 1.0 / X.shape[1]
    elif gamma == "scale":
        variance = data.memo("variance", lambda: _variance(X))
        gamma = 1.0 / (X.shape[1] * variance) if variance else 1.0
    if svm.kernel == "rbf":
        return Kernel("rbf", float(gamma))
    return Kernel(svm.kernel, float(gamma), int(svm.degree), float(svm.coef0))


def _variance(X: Any) -> float:
    return X.multiply(X).mean() - X.mean() ** 2 if issparse(X) else X.var()
