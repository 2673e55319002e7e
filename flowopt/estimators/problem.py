"""Scoring a trained pipeline as scikit-learn's searches do."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Number
from typing import Any, NamedTuple

from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.metrics import get_scorer
from sklearn.pipeline import Pipeline

from .._compat import scorers
from ..context import SharedWork
from ..data import Batch, Fold, ModelPrediction
from ..data.predictions import defensive_copy
from ..engine.problem import PartlyScored, Problem, Stage
from ..errors import describe
from ..node.base import BaseNode
from ..node.scoring import score, score_range
from .steps import reassembled, resolved

_DEFAULT_SCORERS = {
    ClassifierMixin.score: get_scorer("accuracy"),
    RegressorMixin.score: get_scorer("r2"),
}


class Scores(NamedTuple):
    """A number each, or a mapping from the metrics' names to numbers; ``None`` if it failed."""

    test: Any
    train: Any = None


@dataclass
class EstimatorProblem(Problem):
    scorer: Any
    score_params: Mapping[str, Any]
    #: With several metrics, the one that guides the search; ``None`` for the first.
    metric: str | None
    return_train_score: bool
    raises: bool

    def allows_stand_ins(self) -> bool:
        return reads_only_responses(self.scorer)

    def raises_failures(self) -> bool:
        return self.raises

    def parts(self, data: Batch, fold: Fold) -> tuple[Batch, Batch]:
        if not self.allows_stand_ins():  # the scorer itself takes its rows through the steps
            return data.take(fold.train), Batch(())
        train, test = super().parts(data, fold)
        return train, test.replace(training=train) if self.return_train_score else test

    def train(
        self, stage: Stage, node: BaseNode, fold: int | None, work: SharedWork | None
    ) -> Batch:
        """As in a ``Pipeline``, a step learns from whatever the one before has put out."""
        return node.train_and_execute(stage.train, work)

    def judge(self, stage: Stage, fold: Fold) -> tuple[float, Scores]:
        causes: list[str] = []
        scores = Scores(*[self._scores(self.scorer, p, causes) for p in self._asked(stage, fold)])
        guide = scores.test
        if isinstance(guide, dict):
            guide = guide.get(self.metric, next(iter(guide.values())))
        guide = math.nan if guide is None else float(guide)
        if causes:
            raise PartlyScored(causes[0], guide, scores)
        return guide, scores

    def _asked(self, stage: Stage, fold: Fold) -> list[Any]:
        """The predictions for the held-out rows and, if they are wanted, the training rows."""
        if not self.allows_stand_ins():
            parts = [fold.test, fold.train] if self.return_train_score else [fold.test]
            return [reassembled(stage.fitted, self.data.take(rows)) for rows in parts]
        test: Any = stage.test
        if not self.return_train_score:
            return [test]
        return [test, stage.train if len(stage.fitted) == 1 else test.training]

    def _scores(self, scorer: Any, predictions: ModelPrediction, causes: list[str]) -> Any:
        """Each metric fails alone, and adds to ``causes``."""
        params = resolved(self.score_params, predictions)
        several = scorers.by_name(scorer)
        if several and not params and self.allows_stand_ins():
            return {name: self._scores(each, predictions, causes) for name, each in several.items()}
        try:
            result = _called(scorer, predictions, params)
        except Exception as error:
            if self.raises:
                raise
            causes.append(describe(error))
            return None
        if not isinstance(result, dict):
            return _number(result)
        if not several:
            return {name: _number(value) for name, value in result.items()}
        tracebacks = {name: value for name, value in result.items() if isinstance(value, str)}
        causes += tracebacks.values()
        return {name: None if name in tracebacks else _number(v) for name, v in result.items()}


def _called(scorer: Any, predictions: ModelPrediction, params: Mapping[str, Any]) -> Any:
    model = predictions.model
    estimator = getattr(model, "stands_for", model)
    if scorers.calls_own_score(scorer):
        scorer = default_scorer(estimator) or scorer
    if scorers.is_metric_scorer(scorer):
        try:
            return score(scorer, predictions, **params)
        except AttributeError:
            scorers.check_model_responds(estimator, scorer)  # its error names the estimator
            raise
    data = [predictions.inputs.X] + ([] if predictions.y is None else [predictions.y])
    return scorer(model, *(defensive_copy(each, model) for each in data), **params)


def _number(result: Any) -> Any:
    number = result.item() if hasattr(result, "item") else result
    if not isinstance(number, Number):
        raise ValueError(f"scoring must return a number, not {result!r}.")
    return number


def default_scorer(estimator: Any) -> Any | None:
    """The scorer that equals the estimator's own ``score``, if that is one of the usual two."""
    if isinstance(estimator, Pipeline):
        return default_scorer(estimator.steps[-1][1])
    if type(estimator).__module__ == "sklearn.neighbors._classification":
        return _DEFAULT_SCORERS[ClassifierMixin.score]  # theirs only allows X=None as well
    return _DEFAULT_SCORERS.get(getattr(type(estimator), "score", None))


def reads_only_responses(scorer: Any) -> bool:
    """Whether the scorer needs only the last step's answers, rather than the whole estimator."""
    if several := scorers.by_name(scorer):
        return all(map(reads_only_responses, several.values()))
    return scorers.is_metric_scorer(scorer) or scorers.calls_own_score(scorer)


def upper_bound(scorer: Any, estimator: Any, refit: Any) -> float:
    """The most that the metric which guides the search can be; infinite if that is not known."""
    if several := scorers.by_name(scorer):
        scorer = several[refit] if isinstance(refit, str) else next(iter(several.values()))
    elif scorers.calls_own_score(scorer):
        scorer = default_scorer(estimator)
    return score_range(scorer)[1]
