"""Support vector machines."""

import warnings
from collections.abc import Sequence
from dataclasses import field
from typing import Any, Literal

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from flowopt._compat.libsvm import for_finite_input
from flowopt._utils.parameters import require
from flowopt.context import SharedWork, current_context, shared
from flowopt.data import Batch, PredictionVector
from flowopt.data.labels import find_label
from flowopt.errors import InputError, SpecError
from flowopt.node.class_labels import code_labels

from ..features.normalization import is_flat
from .base import ClassifierBase

#: Stands for "no limit" on SorSvm's passes, so that a fit on unscaled data still ends.
_MOST_PASSES = 100_000


class _Svm(ClassifierBase):
    complexity: float = 1.0
    weight: Sequence[float] | None = None
    ratio: float = 0.5
    kernel_type: Literal["LINEAR", "POLY", "RBF", "SIGMOID"] = "LINEAR"
    exponent: int = 2
    offset: float = 0.0
    gamma: float | None = None
    tolerance: float = 0.001
    max_iterations: float | None = None
    multinomial: bool = False
    svm_type: Literal["C-SVC", "one-class SVM", "epsilon-SVR", "nu-SVR"] = "C-SVC"
    debug: bool = field(default=False, kw_only=True)

    # As in pySPACE, PSF and Threshold_Optimization learn from the scores of the training rows.
    passes_training_scores = True

    def validate(self) -> None:
        super().validate()
        for name in ("complexity", "exponent", "gamma", "tolerance"):
            value = getattr(self, name)
            require(value is None or 0 < value < np.inf, name, value, "positive")
        require(0 < self.ratio < 1, "ratio", self.ratio, "between 0 and 1")
        if self.weight is not None:
            self._check_per_class("weight", self.weight)
        elif self.ratio != 0.5:
            self._check_per_class("ratio", self._weights())

    def _weights(self) -> Sequence[float]:
        return (self.ratio, 1 - self.ratio) if self.weight is None else self.weight

    def _penalties(self, data: Batch) -> dict[str, Any]:
        weights = self._weights()
        if len(set(weights)) == 1:
            return {"C": self.complexity * weights[0]}
        return {
            "C": self.complexity,
            "class_weight": dict(enumerate(self._per_class(weights, data))),
        }

    def _kernel(self, data: Batch) -> dict[str, Any]:
        if self.kernel_type == "LINEAR":
            return {"kernel": "linear"}
        if self.kernel_type == "RBF":
            gamma = self.gamma or shared("default gamma", lambda: _default_rbf_gamma(data.X))
            return {"kernel": "rbf", "gamma": gamma}
        return {
            "kernel": self.kernel_type.lower(),
            "gamma": self.gamma or 1 / data.shape[1],
            "degree": self.exponent,
            "coef0": self.offset,
        }


class LibSVMClassifierNode(_Svm):
    """A support vector machine: scikit-learn's ``SVC``, ``OneClassSVM``, ``SVR`` or ``NuSVR``.

    With ``retrain``, it is fitted again on everything that it has seen.

    Parameters
    ----------
    complexity : float, default=1
        The penalty C on errors.
    class_labels : list of labels, optional
        Every label, in order: a score above 0 predicts the second. The entry ``REST`` collects
        all labels that are not listed. By default the labels of the data, sorted.
    weight : list of float, optional
        Multiplies ``complexity`` for each of ``class_labels``. The default is ``ratio`` and
        1 - ``ratio``, so C is in effect half of ``complexity``.
    ratio : float, default=0.5
    kernel_type : {"LINEAR", "POLY", "RBF", "SIGMOID"}, default="LINEAR"
    exponent : int, default=2
        The degree of ``POLY``.
    offset : float, default=0
        The constant in ``POLY`` and ``SIGMOID``.
    gamma : float, optional
        For d features, by default 1/d; for ``RBF``, 0.5 / (d x the median feature variance).
    tolerance : float, default=0.001
        The solver stops at this precision.
    max_iterations : int, optional
        Has no effect, as in LIBSVM itself.
    debug : bool, default=False
        For pySPACE's specs. It has no effect.
    multinomial : bool, default=False
        Give calibrated probabilities. Several classes work with or without it.
    svm_type : {"C-SVC", "one-class SVM", "epsilon-SVR", "nu-SVR"}, default="C-SVC"
        The one-class SVM learns the first of two ``class_labels`` alone, and predicts the second
        for outliers. The last two are regressions.
    nu : float, default=0.5
        For the one-class SVM and nu-SVR: the least share of support vectors.
    epsilon : float, default=0.1
        For epsilon-SVR: errors up to this size cost nothing.

    Examples
    --------
    .. code-block:: yaml

        - node: LibSVM_Classifier
          parameters:
            complexity: 0.1
            class_labels: [Standard, Target]
            weight: [1, 2]
    """

    nu: float = 0.5
    epsilon: float = 0.1

    aliases = ("LibSVM_Classifier", "2SVM")

    def validate(self) -> None:
        super().validate()
        require(0 < self.nu <= 1, "nu", self.nu, "above 0 and at most 1")
        require(self.epsilon >= 0, "epsilon", self.epsilon, "at least 0")
        if self.svm_type == "one-class SVM" and len(self._listed()) != 2:
            raise SpecError("The one-class SVM needs class_labels: [usual, outlier].", "svm_type")

    def gives_probabilities(self) -> bool:
        return self.multinomial and self.svm_type == "C-SVC"

    def validates_internally(self) -> bool:
        return self.gives_probabilities()  # They are calibrated by cross-validation.

    def estimator_type(self) -> str:
        return "regressor" if self.svm_type.endswith("SVR") else "classifier"

    def as_estimator(self, data: Batch) -> Any:
        from sklearn import svm

        common = {"tol": self.tolerance, **self._kernel(data)}
        if self.svm_type == "epsilon-SVR":
            return svm.SVR(C=self.complexity, epsilon=self.epsilon, **common)
        if self.svm_type == "nu-SVR":
            return svm.NuSVR(C=self.complexity, nu=self.nu, **common)
        if self.svm_type == "one-class SVM":
            return svm.OneClassSVM(nu=self.nu, **common)
        classifier = svm.SVC(**self._penalties(data), **common)
        if not self.multinomial:
            return classifier
        from sklearn.calibration import CalibratedClassifierCV

        rarest = np.bincount(self._coded(data)[0]).min()
        return CalibratedClassifierCV(classifier, cv=int(np.clip(rarest, 2, 5)), ensemble=False)

    def _targets(self, data: Batch) -> tuple[Any, np.ndarray | None]:
        if self.svm_type == "one-class SVM":
            return None, self._usual_and_outlier
        return super()._targets(data) if self.svm_type == "C-SVC" else (data.y, None)

    def _fit(self, data: Batch, work: SharedWork | None, *, transform: bool) -> None:
        if self.svm_type != "one-class SVM":
            super()._fit(data, work, transform=transform)
            return
        codes, classes = code_labels(data.y, self.class_labels)
        usual, outlier = self._listed()
        if find_label(usual, classes) is None:
            raise InputError(f"The one-class SVM has no training sample of {usual!r}.")
        self._usual_and_outlier = classes if len(classes) == 2 else np.append(classes, outlier)
        # The shared work is for all rows, so it is of no use for those of one class.
        super()._fit(data.take(np.flatnonzero(codes == 0)), None, transform=transform)

    def _execute(self, data: Batch) -> Batch:
        if self.svm_type != "one-class SVM":
            output: Any = super()._execute(data)
            return output.replace(model=for_finite_input(output.model, output.inputs.X))
        X, classes = self._inputs(data).X, self._usual_and_outlier
        scores = -self.estimator_.decision_function(X) if len(data) else np.empty(0)
        predicted = classes[(scores > 0).astype(int)]
        return data.derive(PredictionVector, X=scores, predicted=predicted, classes=classes)


class SorSvmNode(_Svm):
    """A support vector machine whose offset is penalized like a weight: ``LinearSVC``.

    It is solved by coordinate descent on the dual, and suits many samples with a linear kernel.
    Other kernels are factorized first, which takes time cubic in the number of samples.

    Parameters
    ----------
    complexity, class_labels, weight, ratio, kernel_type, exponent, offset, gamma, tolerance
        As in ``LibSVM_Classifier``.
    max_iterations : int, optional
        Stop after this many passes over the data. By default, or with 0, it runs until it
        converges or has made 100,000.
    multinomial, svm_type
        Only their defaults are supported. Several classes are each set against the others.
    offset_factor : float, default=1
        Divides the penalty on the offset. With 0 there is no offset.
    squared_loss : bool, default=False
        Penalize the squares of the errors.
    omega : float, default=1
        Has no effect: relaxation changes the solver's path, not the solution.
    debug : bool, default=False
        For pySPACE's specs. It has no effect.

    Examples
    --------
    .. code-block:: yaml

        - node: SorSvm
          parameters: {complexity: 0.1, max_iterations: 100}
    """

    offset_factor: float = 1.0
    squared_loss: bool = False
    omega: float = 1.0

    aliases = ("SorSvm", "SOR")

    def validate(self) -> None:
        super().validate()
        passes = self.max_iterations
        require(not passes or passes >= 1, "max_iterations", passes, "at least 1")
        if self.multinomial or self.svm_type != "C-SVC":
            key = "multinomial" if self.multinomial else "svm_type"
            raise SpecError(f"SorSvm does not support this {key}. Use LibSVM_Classifier.", key)
        require(self.offset_factor >= 0, "offset_factor", self.offset_factor, "at least 0")
        require(0 < self.omega < 2, "omega", self.omega, "between 0 and 2")

    def as_estimator(self, data: Batch) -> Any:
        from sklearn.kernel_approximation import Nystroem
        from sklearn.pipeline import make_pipeline
        from sklearn.svm import LinearSVC

        classifier = LinearSVC(
            loss="squared_hinge" if self.squared_loss else "hinge",
            dual=True,
            tol=self.tolerance,
            max_iter=int(min(self.max_iterations or _MOST_PASSES, 2**31 - 1)),
            fit_intercept=self.offset_factor > 0,
            intercept_scaling=self.offset_factor**0.5 or 1.0,
            random_state=current_context().run,
            **self._penalties(data),
        )
        if self.kernel_type == "LINEAR":
            return classifier
        # With every sample as a component, the map reproduces the kernel exactly.
        features = Nystroem(n_components=len(data), random_state=0, **self._kernel(data))
        return make_pipeline(features, classifier)

    def _fit(self, data: Batch, work: SharedWork | None, *, transform: bool) -> None:
        with warnings.catch_warnings():
            if self.max_iterations:  # stopping early is what was asked for
                warnings.simplefilter("ignore", ConvergenceWarning)
            super()._fit(data, work, transform=transform)

    def result_columns(self) -> dict[str, Any]:
        solver = self.estimator_ if self.kernel_type == "LINEAR" else self.estimator_[-1]
        return {"~~Solver_Iterations~~": int(solver.n_iter_)}


def _default_rbf_gamma(X: Any) -> float:
    if hasattr(X, "tocsr"):
        from sklearn.utils.sparsefuncs import mean_variance_axis

        means, variances = mean_variance_axis(X.astype(float), axis=0)
    else:
        means, variances = X.mean(axis=0), X.var(axis=0)
    variances[is_flat(np.sqrt(variances), means)] = 0
    # If most features are constant, the median says nothing about the scale.
    return float(0.5 / (X.shape[1] * (np.median(variances) or variances.mean() or 1)))
