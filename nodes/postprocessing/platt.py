"""From scores to probabilities."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.special import expit

from flowopt._utils.parameters import require
from flowopt.data import Batch

from ..features.normalization import is_flat
from .base import ScoreNodeBase


class PlattsSigmoidFitNode(ScoreNodeBase):
    """Turn scores into probabilities, p = 1 / (1 + exp(A score + B)), by Platt's method.

    A probability above 0.5 predicts the second class.

    It learns from out-of-fold scores, except after pySPACE's own SVMs and discriminants, where it
    takes the scores of the training samples as pySPACE does.

    Parameters
    ----------
    class_labels : list of two labels, optional
        By default the classifier's.
    priors : list of two float, optional
        The class sizes from which Platt's targets are computed, if not those of the data.
    oversampling : bool, default=False
        Weight the smaller class up to the size of the larger.
    splits : int, default=5
        The number of folds on which the nodes before it are trained again.
    out_of_fold : bool, default=True
        ``False`` takes the scores of the training samples, for data that cannot be split.

    Examples
    --------
    .. code-block:: yaml

        - node: PSF
          parameters: {class_labels: [Standard, Target]}
    """

    priors: Sequence[float] | None = None
    oversampling: bool = False

    aliases = ("PSF",)

    def validate(self) -> None:
        super().validate()
        is_valid = self.priors is None or (len(self.priors) == 2 and min(self.priors) > 0)
        require(is_valid, "priors", self.priors, "two positive numbers")

    def gives_probabilities(self) -> bool:
        return True

    def _train(self, data: Batch) -> None:
        self._learn_classes(data)
        scores, is_second, weights = self._examples(data)
        codes = is_second.astype(np.intp)
        sizes = np.bincount(codes, weights, 2)
        if self.oversampling and sizes.all():
            weights, sizes = weights * (sizes.max() / sizes)[codes], np.full(2, sizes.max())
        first, second = sizes if self.priors is None else self.priors
        targets = np.where(codes, (second + 1) / (second + 2), 1 / (first + 2))
        mean, spread = scores.mean(), scores.std()
        spread = np.inf if is_flat(spread, mean) else spread
        slope, bias = _logistic_fit((scores - mean) / spread, targets, weights / weights.sum())
        self.A_, self.B_ = float(-slope / spread), float(slope * mean / spread - bias)

    def sklearn_classifier(self, *, is_probability: bool) -> Any:
        from sklearn.linear_model import LogisticRegression

        line = (-self.A_, -self.B_)
        return self._sklearn_rule(LogisticRegression(), *line, is_probability=is_probability)

    def _execute(self, data: Batch) -> Batch:
        probabilities = expit(-(self.A_ * self._scores(data) + self.B_))
        return self._output(data, probabilities, probabilities > 0.5, is_probability=True)


def _logistic_fit(x: np.ndarray, targets: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The slope and bias with the least cross-entropy, by Newton's method with halved steps."""
    design, line = np.array([x, np.ones(len(x))]), np.zeros(2)

    def loss(line: np.ndarray) -> float:
        logits = line @ design
        return float(weights @ (np.logaddexp(0, logits) - targets * logits))

    for _ in range(100):
        fitted = expit(line @ design)
        curvature = (design * (weights * fitted * (1 - fitted))) @ design.T + 1e-12 * np.eye(2)
        step = np.linalg.solve(curvature, design @ (weights * (targets - fitted)))
        current = loss(line)
        while np.abs(step).max() > 1e-7 and loss(line + step) > current:
            step /= 2
        line = line + step
        if np.abs(step).max() <= 1e-7:
            break
    return line
