"""Scoring a trained pipeline as scikit-learn's searches do."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, cast

from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.metrics import get_scorer
from sklearn.metrics._scorer import _MultimetricScorer, _PassthroughScorer, _Scorer
from sklearn.pipeline import Pipeline

from ..data import Batch, Fold, ModelPrediction
from ..engine import Problem, Stage
from ..scoring import score
from .steps import reassembled, resolved

_DEFAULT_SCORERS = {
    ClassifierMixin.score: get_scorer("accuracy"),
    RegressorMixin.score: get_scorer("r2"),
}


class Scores(NamedTuple):
    """A number each, or with several metrics a mapping from their names to numbers."""

    test: Any
    train: Any = None


@dataclass
class EstimatorProblem(Problem):
    scorer: Any
    score_params: Mapping[str, Any]
    #: With several metrics, the one that guides the search; ``None`` for the first.
    metric: str | None
    return_train_score: bool
    is_pairwise: bool
    raises: bool

    def allows_stand_ins(self) -> bool:
        return reads_only_responses(self.scorer)

    def raises_failures(self) -> bool:
        return self.raises

    def parts(self, data: Batch, fold: Fold) -> tuple[Batch, Batch]:
        train, test = super().parts(data, fold)
        if not self.is_pairwise:
            return train, test
        return train.replace(X=train.X[:, fold.train]), test.replace(X=test.X[:, fold.train])

    def judge(self, stage: Stage, fold: Fold) -> tuple[float, Scores]:
        test = self._scores(self.scorer, self._predictions(stage, fold, held_out=True))
        train = None
        if self.return_train_score:
            train = self._scores(self.scorer, self._predictions(stage, fold, held_out=False))
        guide = test.get(self.metric, next(iter(test.values()))) if isinstance(test, dict) else test
        return float(guide), Scores(test, train)

    def _predictions(self, stage: Stage, fold: Fold, *, held_out: bool) -> ModelPrediction:
        last = cast(ModelPrediction, stage.test if held_out else stage.train)
        if not self.allows_stand_ins():  # the scorer is given the whole estimator, and its input
            return last.replace(
                model=reassembled(stage.fitted), inputs=self.parts(self.data, fold)[held_out]
            )
        if held_out or len(stage.fitted) == 1:
            return last
        # From transform, not from the fit_transform that the next step was trained on.
        data = self.parts(self.data, fold)[0]
        for node in stage.fitted:
            data = node._execute(data)
        return cast(ModelPrediction, data)

    def _scores(self, scorer: Any, predictions: ModelPrediction) -> Any:
        params = resolved(self.score_params, predictions)
        if isinstance(scorer, _MultimetricScorer) and not params and self.allows_stand_ins():
            return {name: self._scores(each, predictions) for name, each in scorer._scorers.items()}
        if isinstance(scorer, _PassthroughScorer):
            model = predictions.model
            scorer = default_scorer(getattr(model, "stands_for", model)) or scorer
        if type(scorer) is _Scorer:
            return score(scorer, predictions, **params)
        arguments = [predictions.inputs.X] + ([] if predictions.y is None else [predictions.y])
        return scorer(predictions.model, *arguments, **params)


def default_scorer(estimator: Any) -> Any | None:
    """The scorer that equals the estimator's own ``score``, if that is one of the usual two."""
    if isinstance(estimator, Pipeline):
        return default_scorer(estimator.steps[-1][1])
    return _DEFAULT_SCORERS.get(getattr(type(estimator), "score", None))


def reads_only_responses(scorer: Any) -> bool:
    """Whether the scorer needs only the last step's answers, rather than the whole estimator."""
    if isinstance(scorer, _MultimetricScorer):
        return all(map(reads_only_responses, scorer._scorers.values()))
    return type(scorer) in (_Scorer, _PassthroughScorer)
