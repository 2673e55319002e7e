"""What takes the place of a fitted estimator in a chain."""

from collections.abc import Callable, Iterator
from copy import deepcopy
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.utils import get_tags

from ..._compat.fit_inputs import feature_names
from ...data.predictions import defensive_copy
from ..savings import SHARED
from .contract import EstimatorFailed, StepAside
from .training import Training

#: The methods that answer questions about samples.
RESPONSES = ("predict", "predict_proba", "decision_function", "transform")
#: These take samples, whose columns have to be those of the training data.
QUESTIONS = (*RESPONSES, "score")

OTHER_COLUMNS = "held-out columns with other names"


class StandIn:
    """Answers with a family's model. Whatever that cannot answer, the real estimator is fitted for.

    Without a ``model`` the real estimator answers everything. ``on_fault`` hears of an unexpected
    exception in the model once the real estimator has succeeded, and returns the reason to count.
    ``plain`` is the real estimator, if it has been fitted already.
    """

    #: The real estimator gets its own copy of any input, and no family writes to it.
    keeps_input_intact = True

    def __init__(
        self,
        estimator: Any,
        data: Training,
        model: Any,
        on_fault: Callable[[Exception], str],
        plain: Any = None,
    ) -> None:
        self.stands_for, self.model, self._data, self._on_fault = estimator, model, data, on_fault
        #: Why the real estimator was fitted, if it was.
        self.reason = SHARED
        self._plain = plain
        #: Stands for this fit in the cache, if its answers are kept for other candidates.
        self._answers_key: object | None = None
        #: For an ensemble that grows, the family's models of the sizes to come.
        self.larger: Iterator[Any] | None = None
        self.training_output = getattr(model, "training_output", None)

    def fit_plain(self) -> Any:
        """The real estimator, which is fitted as usual on the first call."""
        if self._plain is not None:
            return self._plain
        plain = clone(self.stands_for)
        is_transformer = hasattr(plain, "fit_transform") and not hasattr(plain, "predict")
        try:
            output = self._data.fit_in_place(plain, "fit_transform" if is_transformer else "fit")
        except EstimatorFailed as failure:
            raise failure.error from failure.error.__cause__
        if is_transformer and self.model is None:
            self.training_output = output
        self._plain = plain
        return plain

    def grow(self) -> bool:
        """Answer with the model of the next size from now on. False if there is none."""
        # A fit of the real estimator may have moved the random numbers of the growing one.
        if self.larger is None or self.reason:
            return False
        try:
            self.model = next(self.larger)
        except (StepAside, EstimatorFailed):
            return False
        except Exception as fault:
            self._on_fault(fault)
            return False
        return True

    def share_answers(self) -> None:
        """From now on each answer is computed once, for all candidates that take this fit."""
        self._answers_key = object()

    def __sklearn_tags__(self) -> Any:
        return get_tags(self.stands_for)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name == "stands_for":
            raise AttributeError(name)
        if name.endswith("_"):
            return self._fitted_attribute(name)
        if not callable(value := getattr(self._described_by(name), name)):
            return value
        if name in QUESTIONS:
            response = partial(self._respond, name)
            response.__name__ = name  # type: ignore[attr-defined]  # a scorer goes by this name
            return response
        return getattr(self.model, name, None) or partial(self._ask_plain, name)

    def _described_by(self, name: str) -> Any:
        """A stack with the default final estimator has its methods only once it is fitted."""
        if hasattr(self.stands_for, name):
            return self.stands_for
        real = (each for each in (self._plain, self.model) if type(each) is type(self.stands_for))
        return next(real, self.stands_for)

    def _fitted_attribute(self, name: str) -> Any:
        # Regressors are asked for classes too, and must not be fitted only to say they have none.
        if self.model is not None and (name == "classes_" or hasattr(self.model, name)):
            return getattr(self.model, name)
        return getattr(self._plain_for(name), name)

    def _respond(self, method: str, X: Any, *args: Any, **kwargs: Any) -> Any:
        if self._answers_key is None or args or kwargs:
            return self._answer(method, X, *args, **kwargs)
        answer = self._data.about(X, (self._answers_key, method), lambda: self._answer(method, X))
        # A metric may write to it. A deep copy of labels that are text would visit each of them.
        return answer.copy(order="K") if type(answer) is np.ndarray else deepcopy(answer)

    def _answer(self, method: str, X: Any, *args: Any, **kwargs: Any) -> Any:
        if (respond := getattr(self.model, method, None)) is None:
            return self._ask_plain(method, X, *args, **kwargs)
        fault = None
        try:
            if X is not self._data.held_out and feature_names(X) != training_names(self._data):
                raise StepAside(OTHER_COLUMNS)
            return respond(X, *args, **kwargs)
        except EstimatorFailed as failure:
            raise failure.error from failure.error.__cause__
        except StepAside as aside:
            self.reason = str(aside)
        except Exception as error:
            fault = error
        answer = self._ask_plain(method, X, *args, **kwargs)
        if fault is not None:
            self.reason = self._on_fault(fault)
        return answer

    def _ask_plain(self, method: str, *args: Any, **kwargs: Any) -> Any:
        plain = self._plain_for(method)
        return getattr(plain, method)(*(defensive_copy(each, plain) for each in args), **kwargs)

    def _plain_for(self, name: str) -> Any:
        self.reason = self.reason or f"{name} is needed"
        return self.fit_plain()


def training_names(data: Training) -> tuple[str, ...] | None:
    return data.memo("feature names", lambda: feature_names(data.X))
