"""scikit-learn's voting and stacking, with chains that work on windows as their members."""

from typing import Any

from sklearn.pipeline import Pipeline

from ..context import current_context
from ..data import Batch, TimeSeries
from .adapter import SklearnNode
from .base import BaseNode
from .rates import holds_nodes
from .registry import find_class

_ENSEMBLES = ("VotingClassifier", "VotingRegressor", "StackingClassifier", "StackingRegressor")


def is_ensemble(estimator: Any) -> bool:
    kind = type(estimator)
    return kind.__name__ in _ENSEMBLES and kind.__module__.startswith("sklearn.")


class EnsembleNode(SklearnNode):
    """Gives the members the windows themselves, with their rate, channel names and groups.

    A table reaches the ensemble as it reaches any estimator.
    """

    def predicts(self) -> bool:
        return self.role != "transform"  # unfitted, stacking may not know yet that it predicts

    def get_output_type(self, input_type: str) -> str:
        if input_type != "TimeSeries":
            return super().get_output_type(input_type)
        for member in self._members():
            _as_chain(member).get_output_type(input_type)
        return "PredictionVector" if self.predicts() else "FeatureVector"

    def _members(self) -> list[Any]:
        return [member for _, member in self.estimator.estimators if member != "drop"]

    def _inputs(self, data: Batch) -> Batch:
        # scikit-learn hands X on unread, and can take rows of a batch as of an array.
        if isinstance(data, TimeSeries) and any(map(holds_nodes, self._members())):
            return data.derive(Batch, X=data.replace(y=None, weights=None))
        return super()._inputs(data)

    def as_estimator(self, data: Batch) -> Any:
        ensemble = super().as_estimator(data)
        if not isinstance(windows := data.X, TimeSeries):
            return ensemble
        ensemble.estimators = [
            (name, member if member == "drop" else _as_chain(member))
            for name, member in ensemble.estimators
        ]
        ties = (windows.groups, windows.subjects, windows.sessions, windows.start_ms)
        has_ties = any(each is not None for each in ties)
        if has_ties and hasattr(ensemble, "cv") and isinstance(ensemble.cv, int | None):
            ensemble.cv = self._guarded_folds(windows, data.y, ensemble.cv or 5)
        return ensemble

    def _guarded_folds(self, windows: Batch, y: Any, splits: int) -> list[tuple[Any, Any]]:
        """Stacking learns from out-of-fold scores, so its folds keep groups and overlaps apart."""
        # It needs a score for every window, which forward folds would not give.
        splitter = find_class("CV_Splitter")(splits=splits, by_time=False)
        labelled = windows.replace(y=y if self.estimator_type() == "classifier" else None)
        return [(each.train, each.test) for each in splitter.split(labelled, current_context().run)]


def _as_chain(member: Any) -> BaseNode:
    """As nodes of a chain, the steps of a Pipeline get the rate and the names too."""
    if isinstance(member, BaseNode):
        return member
    steps = [step for _, step in member.steps] if isinstance(member, Pipeline) else [member]
    return find_class("Flow_Node")([step for step in steps if hasattr(step, "fit")])
