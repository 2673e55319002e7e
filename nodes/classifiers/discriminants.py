"""The three discriminants of pySPACE, each of which tells two classes apart."""

from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np

from flowopt._utils.parameters import require
from flowopt.context import SharedWork, offering
from flowopt.data import Batch, PredictionVector
from flowopt.errors import InputError, listing

from .base import ClassifierBase

#: Directions with less than this share of the widest one's spread are not in the data.
_RANK_TOLERANCE = 1e-7


class DiscriminantBase(ClassifierBase):
    """A subclass implements ``_discriminant``, whose decision function is then the score."""

    # As in pySPACE, PSF and Threshold_Optimization learn from the scores of the training rows.
    passes_training_scores = True
    #: The score as a multiple of the estimator's decision function.
    _score_scale: ClassVar[float] = 1.0

    def _discriminant(self, X: np.ndarray, is_second: np.ndarray, data: Batch) -> Any:
        """A scikit-learn classifier that holds the learnt rule, so that it can be exported."""
        raise NotImplementedError

    def validate(self) -> None:
        super().validate()
        labels = self.class_labels
        require(labels is None or len(labels) == 2, "class_labels", labels, "two labels")

    def _inputs(self, data: Batch) -> Batch:
        if hasattr(data.X, "tocsr"):
            raise InputError(f"{self.name} takes no sparse features. Put TruncatedSVD before it.")
        return super()._inputs(data)

    def _learn(self, data: Batch, work: SharedWork | None) -> None:
        inputs = self._inputs(data)
        with offering(work):
            codes, classes = self._targets(data)
        if classes is None or len(classes) != 2:
            raise InputError(
                f"{self.name} takes two classes, but the data has {listing(np.unique(data.y))}. "
                "Use Shrinkage_LDA or QuadraticDiscriminantAnalysis, or class_labels with REST."
            )
        self._coded_classes, self._feature_names = classes, getattr(inputs, "feature_names", None)
        self.estimator_ = self._discriminant(inputs.X, codes == 1, data)
        self.estimator_.classes_, self.estimator_.n_features_in_ = np.arange(2), inputs.shape[1]

    def _execute(self, data: Batch) -> Batch:
        from scipy.special import expit

        decision = self.estimator_.decision_function(self._inputs(data).X)
        classes: Any = self._coded_classes
        return data.derive(
            PredictionVector,
            X=self._score_scale * decision,
            predicted=classes[(decision >= 0).astype(np.intp)],
            classes=classes,
            probabilities=expit(np.outer(decision, [-1, 1]))
            if self.gives_probabilities()
            else None,
        )


class _WithPriors(DiscriminantBase):
    prior_probability: Sequence[float] = (1, 1)

    def validate(self) -> None:
        super().validate()
        priors = self.prior_probability
        is_pair = len(priors) == 2 and np.isfinite(priors).all()
        require(is_pair, "prior_probability", priors, "a number for each of the two classes")
        self._check_per_class("prior_probability", priors)

    def _priors(self, data: Batch) -> np.ndarray:
        priors = np.array(self._per_class(self.prior_probability, data))
        return priors / priors.sum()


class LinearDiscriminantAnalysisClassifierNode(_WithPriors):
    """pySPACE's linear discriminant for two classes, without shrinkage.

    With m and T the mean and the covariance of all training samples, the score is
    (m₂ - m₁)ᵀ T⁻¹ (x - m) + ln(p₂ / p₁), and 0 or more predicts the second class. That is not
    scikit-learn's LDA: the boundary passes through the overall mean, and the score is no log-odds.
    Constant and redundant features do no harm, but with many features ``Shrinkage_LDA`` predicts
    better. Sample weights play no part in training.

    Parameters
    ----------
    prior_probability : list of two floats, default=[1, 1]
        p₁ and p₂, in the order of ``class_labels``. Only their ratio counts.
    class_labels : list of two labels, optional
        As in ``LibSVM_Classifier``.

    Examples
    --------
    .. code-block:: yaml

        - node: LDA
          parameters: {class_labels: [Standard, Target], prior_probability: [1, 2]}
    """

    aliases = ("LDA",)

    def gives_probabilities(self) -> bool:
        return False

    def _discriminant(self, X: np.ndarray, is_second: np.ndarray, data: Batch) -> Any:
        # The covariance of the features with these targets is m₂ - m₁, so least squares give
        # T⁻¹ (m₂ - m₁), also where T has no inverse.
        mean, scale = X.mean(axis=0), _inverse_spread(X)
        standardized, targets = (X - mean) * scale, _balanced_targets(is_second)
        weights = scale * np.linalg.lstsq(standardized, targets, rcond=_RANK_TOLERANCE)[0]
        first, second = self._priors(data)
        return _linear_rule(weights, np.log(second / first) - weights @ mean)


class QuadraticDiscriminantAnalysisClassifierNode(_WithPriors):
    """pySPACE's quadratic discriminant: a Gaussian for each of two classes.

    The score is twice the log-odds of the second class, and 0 or more predicts that class. Each
    class needs more samples than there are features. Sample weights play no part in training.

    Parameters
    ----------
    prior_probability : list of two floats, default=[1, 1]
        How likely each of ``class_labels`` is beforehand. Only their ratio counts.
    class_labels : list of two labels, optional
        As in ``LibSVM_Classifier``.

    Examples
    --------
    .. code-block:: yaml

        - node: QDA
          parameters: {class_labels: [Standard, Target]}
    """

    aliases = ("QDA",)
    _score_scale = 2.0

    def gives_probabilities(self) -> bool:
        return True

    def _discriminant(self, X: np.ndarray, is_second: np.ndarray, data: Batch) -> Any:
        from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis

        # scikit-learn's own fit judges the rank in the features' units, and so refuses volts.
        scale = _inverse_spread(X)
        _, spreads, axes = np.linalg.svd((X - X.mean(axis=0)) * scale, full_matrices=False)
        least = _RANK_TOLERANCE * spreads[0]
        basis = scale[:, None] * axes[spreads > least].T
        model = QuadraticDiscriminantAnalysis()
        model.priors_, model.rotations_, model.scalings_ = self._priors(data), [], []
        parts = (X[~is_second], X[is_second])
        model.means_ = np.array([part.mean(axis=0) for part in parts])
        for part, mean in zip(parts, model.means_, strict=True):
            _, spreads, axes = np.linalg.svd((part - mean) @ basis, full_matrices=False)
            if not basis.size or len(part) <= basis.shape[1] or spreads[-1] <= least:
                raise InputError(
                    f"{self.name} needs each class to vary in every direction, but one with "
                    f"{len(part)} samples of {X.shape[1]} features does not. Give it fewer "
                    "features, or use Shrinkage_LDA."
                )
            model.rotations_.append(basis @ axes.T)
            model.scalings_.append(spreads**2 / len(part))
        return model


class BayesianLinearDiscriminantAnalysisClassifierNode(DiscriminantBase):
    """A linear discriminant for two classes that chooses its own regularization (Bayesian LDA).

    It is scikit-learn's ``BayesianRidge`` on the targets -N/N₁ and N/N₂, where N counts samples.
    A score of 0 or more predicts the second class. Sample weights play no part in training.

    Parameters
    ----------
    class_labels : list of two labels, optional
        As in ``LibSVM_Classifier``.

    Examples
    --------
    .. code-block:: yaml

        - node: BLDA_Classifier
          parameters: {class_labels: [Standard, Target]}
    """

    aliases = ("BLDA_Classifier", "BLDA")

    def gives_probabilities(self) -> bool:
        return False

    def _discriminant(self, X: np.ndarray, is_second: np.ndarray, data: Batch) -> Any:
        from sklearn.linear_model import BayesianRidge

        # BayesianRidge starts from weights of about 1, and on volts it would never leave them.
        mean = X.mean(axis=0)
        scale = 1 / (np.sqrt(X.var(axis=0).mean()) or 1.0)
        features, basis = (X - mean) * scale, None
        if X.shape[1] > len(X):  # It keeps a matrix of features x features, so use fewer axes.
            basis, coordinates = np.linalg.qr(features.T)
            features = coordinates.T
        found = BayesianRidge().fit(features, _balanced_targets(is_second)).coef_
        weights = scale * (found if basis is None else basis @ found)
        return _linear_rule(weights, -weights @ mean)


def _balanced_targets(is_second: np.ndarray) -> np.ndarray:
    """-N/N₁ for the first class and N/N₂ for the second, whose mean is 0."""
    share = is_second.mean()
    return np.where(is_second, 1 / share, -1 / (1 - share))


def _inverse_spread(X: np.ndarray) -> np.ndarray:
    """One over each feature's deviation; 0 for a feature that varies only by rounding."""
    spread = X.std(axis=0)
    return 1 / np.where(spread > 1e-12 * np.abs(X[0]), spread, np.inf)


def _linear_rule(weights: np.ndarray, offset: float) -> Any:
    from sklearn.svm import LinearSVC

    rule = LinearSVC()
    rule.coef_, rule.intercept_ = weights[None], np.array([offset])
    return rule
