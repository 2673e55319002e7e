"""Linear discriminant analysis."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

from flowopt._utils.parameters import require
from flowopt.data import Batch

from .base import ClassifierBase


class ShrinkageLDANode(ClassifierBase):
    """Linear discriminant analysis with a shrunk covariance, the usual choice for EEG features.

    It is scikit-learn's ``LinearDiscriminantAnalysis(solver="lsqr")``, which takes no sample
    weights. With ``retrain``, it is fitted again on everything that it has seen.

    Parameters
    ----------
    shrinkage : float or "auto", default="auto"
        From 0 (none) to 1 (a multiple of the identity). ``auto`` is the Ledoit-Wolf estimate.
    priors : list of float or "equal", optional
        The probability of each of ``class_labels``; by default its share of the training data.
        ``equal`` suits ``Balanced_accuracy`` on unbalanced classes.
    class_labels : list of labels, optional
        As in ``LibSVM_Classifier``.

    Examples
    --------
    .. code-block:: yaml

        - node: Shrinkage_LDA
          parameters: {shrinkage: auto, priors: equal}
    """

    shrinkage: float | Literal["auto"] = "auto"
    priors: Sequence[float] | Literal["equal"] | None = None

    aliases = ("Shrinkage_LDA",)

    def validate(self) -> None:
        super().validate()
        amount = self.shrinkage
        require(isinstance(amount, str) or 0 <= amount <= 1, "shrinkage", amount, "from 0 to 1")
        if self.priors is not None and not isinstance(self.priors, str):
            self._check_per_class("priors", self.priors)

    def gives_probabilities(self) -> bool:
        return True

    def as_estimator(self, data: Batch) -> Any:
        from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

        priors = None
        if isinstance(self.priors, str):
            priors = np.ones(len(self._coded(data)[1]))
        elif self.priors is not None:
            priors = np.array(self._per_class(self.priors, data))
        return LinearDiscriminantAnalysis(
            solver="lsqr",
            shrinkage=self.shrinkage,
            priors=None if priors is None else (priors / priors.sum()).tolist(),
        )
