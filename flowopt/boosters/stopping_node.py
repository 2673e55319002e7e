"""Nodes that choose the validation rows of an estimator that stops early."""

from contextlib import suppress
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.utils.validation import has_fit_parameter

from ..context import SharedWork
from ..data import Batch, Fold
from ..node.adapter import SklearnNode
from .stopping import fit_stopping_early, last_step
from .validation import NoValidationRows, validation_fold

#: With ``early_stopping="auto"``, scikit-learn stops early on more samples than this.
_MOST_WITHOUT_STOPPING = 10_000


class StoppingNodeBase(SklearnNode):
    """A subclass says whether to set rows aside, and how many."""

    def _validation_share(self, data: Batch) -> float | None:
        """The share of this training data to validate on; ``None`` for an ordinary fit."""
        raise NotImplementedError

    def validation_fold(self, data: Batch) -> Fold | None:
        if (share := self._validation_share(data)) is None:
            return None
        return validation_fold(data, share, has_classes=is_classifier(last_step(self.estimator)))

    def _fit(self, data: Batch, work: SharedWork | None, *, transform: bool) -> Any:
        # After a sampler the chain has set the rows aside already, and says from which data.
        aside = getattr(data, "set_aside", None)
        if (share := self._validation_share(data if aside is None else aside.source)) is None:
            return super()._fit(data, work, transform=transform)
        inputs = self._inputs(data)
        estimator = self._stopping_estimator(inputs)
        y, self._coded_classes = self._targets(data)
        self._feature_names = getattr(inputs, "feature_names", None)
        with self._explaining(inputs):
            self.estimator_ = fit_stopping_early(
                estimator,
                inputs.replace(y=y),
                self._fit_params(estimator, data),
                share,
                validation=None if aside is None else self._like_training(aside.rows),
                work=work,
                scope=None if self._coded_classes is None else tuple(self._coded_classes),
            )
        return None

    def _stopping_estimator(self, data: Batch) -> Any:
        return self.as_estimator(data)

    def _like_training(self, rows: Batch) -> Batch:
        """Rows with the columns and the codes of labels that the estimator is trained on."""
        classes = self._coded_classes
        y = rows.y if classes is None else np.searchsorted(classes, rows.y)
        return self._inputs(rows).replace(y=y)


class HistogramBoostingNode(StoppingNodeBase):
    """scikit-learn's histogram boosting, whose validation rows keep groups and times apart.

    Chains wrap these estimators in it by themselves. The estimator draws its own rows if the
    samples are independent or cannot be divided, or if this scikit-learn takes none from outside.

    Parameters
    ----------
    estimator : HistGradientBoostingClassifier or HistGradientBoostingRegressor
        Or a ``Pipeline`` that ends in one.
    role : None
        Not used.

    Examples
    --------
    .. code-block:: yaml

        - node: HistGradientBoostingClassifier
          parameters: {early_stopping: True, max_iter: 20}
    """

    def _validation_share(self, data: Batch) -> float | None:
        model = last_step(self.estimator)
        is_auto = model.early_stopping == "auto"
        stops = len(data) > _MOST_WITHOUT_STOPPING if is_auto else model.early_stopping
        ties = (
            data.groups,
            data.subjects,
            data.sessions,
            data.recordings,
            data.times,
            data.start_ms,
            data.marker_ms,
        )
        if not stops or all(each is None for each in ties) or not has_fit_parameter(model, "X_val"):
            return None
        size = model.validation_fraction
        return int(size) / len(data) if isinstance(size, Integral) else size

    def validation_fold(self, data: Batch) -> Fold | None:
        with suppress(NoValidationRows):
            return super().validation_fold(data)
        return None

    def _fit(self, data: Batch, work: SharedWork | None, *, transform: bool) -> Any:
        with suppress(NoValidationRows):  # The user may never have asked for early stopping.
            return super()._fit(data, work, transform=transform)
        return SklearnNode._fit(self, data, work, transform=transform)

    def _stopping_estimator(self, data: Batch) -> Any:
        estimator = self.as_estimator(data)
        # "auto" would count only the rows that are left to train on.
        last_step(estimator).set_params(early_stopping=True)
        return estimator


def is_histogram_boosting(estimator: Any) -> bool:
    """Whether it is, or ends in, that estimator. The name spares an import of the ensembles."""
    kind = type(last_step(estimator))
    is_own = kind.__module__.startswith("sklearn.")
    return is_own and kind.__name__.startswith("HistGradientBoosting")
