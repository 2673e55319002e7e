"""Gates: one prediction from those of several branches."""

from functools import cached_property
from typing import Any, NamedTuple, Self, cast

import numpy as np

from flowopt.context import SharedWork
from flowopt.data import Batch, PredictionVector
from flowopt.data.labels import compact
from flowopt.data.votes import Votes
from flowopt.errors import InputError
from flowopt.node.base import BaseNode


class _Tally(NamedTuple):
    """Both arrays have a row per sample and a column per class."""

    #: How many members predict the class.
    counts: np.ndarray
    #: The sum of their distances from their boundaries.
    support: np.ndarray

    @classmethod
    def of(cls, votes: Votes) -> Self:
        chosen, margins = votes.predicted[..., None] == votes.classes, votes.margins()
        if margins.ndim == 2:
            distances = np.abs(margins)
        else:  # With more classes, the nearest boundary is that to the runner-up.
            ranked = np.sort(margins, axis=2)
            distances = ranked[..., -1] - ranked[..., -2]
        return cls(chosen.sum(axis=1), (chosen * distances[..., None]).sum(axis=1))


class _Verdict(PredictionVector):
    """Computed when it is read, so that no member is asked about its training rows in vain."""

    gate: "GateBase"
    votes: Votes

    def __len__(self) -> int:
        return len(self.votes)

    @cached_property
    def X(self) -> np.ndarray:
        return self.gate._scores(self.votes)

    @cached_property
    def predicted(self) -> np.ndarray:  # type: ignore[override]
        return compact(self.classes)[self.gate._winners(_Tally.of(self.votes))]

    def take(self, rows: np.ndarray) -> Self:
        return cast(Self, self.evaluated().take(rows))


class GateBase(BaseNode):
    """Follows a ``Same_Input_Layer`` of classifiers. It learns nothing."""

    input_types = ("PredictionVector",)
    output_type = "PredictionVector"
    takes_votes = True

    def _winners(self, tally: _Tally) -> np.ndarray:
        """For each sample, the index of its class."""
        raise NotImplementedError

    def _scores(self, votes: Votes) -> np.ndarray:
        raise NotImplementedError

    def _is_probability(self, votes: Votes) -> bool:
        return False

    def train(self, data: Any, work: SharedWork | None = None) -> None:
        super().train(data, work)
        self._gives_probabilities = self._is_probability(Votes.of([data]))

    def gives_probabilities(self) -> bool:
        return vars(self).get("_gives_probabilities", False)

    def _execute(self, data: PredictionVector) -> Batch:
        if data.classes is None:
            raise InputError(
                f"{self.name} votes among classes, but the branches predict numbers. Use "
                "scikit-learn's VotingRegressor."
            )
        votes = Votes.of([data])
        return data.derive(
            _Verdict,
            gate=self,
            votes=votes,
            classes=votes.classes,
            is_probability=self._is_probability(votes),
        )


class LabelVotingGatingNode(GateBase):
    """Predict the label that most branches predict.

    A tie goes to the label whose voters are furthest from their boundaries in sum. The score is
    the mean of all scores, and a probability if all of them are.

    Examples
    --------
    .. code-block:: yaml

        - node: Same_Input_Layer
          parameters:
            nodes: [{node: LogisticRegression}, {node: SVC}, {node: Shrinkage_LDA}]
        - node: Voting_Gating_Function
    """

    aliases = ("Voting_Gating_Function",)

    def _winners(self, tally: _Tally) -> np.ndarray:
        is_leading = tally.counts == tally.counts.max(axis=1, keepdims=True)
        return np.where(is_leading, tally.support, -np.inf).argmax(axis=1)

    def _scores(self, votes: Votes) -> np.ndarray:
        return (votes.X if self._is_probability(votes) else votes.margins()).mean(axis=1)

    def _is_probability(self, votes: Votes) -> bool:
        return all(member.is_probability for member in votes.members)


class ProbVotingGatingNode(GateBase):
    """Predict the label whose voters are furthest from their boundaries in sum.

    With two classes the score is the second label's sum minus the first's. With more, it is each
    label's sum. Put ``PSF`` into each branch if their scores are on different scales.

    Parameters
    ----------
    enforce_absolute_values : bool, default=False
        For pySPACE's specs. Distances are always taken as positive.

    Examples
    --------
    .. code-block:: yaml

        - node: Same_Input_Layer
          parameters:
            nodes: [{node: GaussianNB}, {node: RandomForestClassifier}]
        - node: Prob_Voting_Gating
    """

    enforce_absolute_values: bool = False

    aliases = ("Prob_Voting_Gating",)

    def _winners(self, tally: _Tally) -> np.ndarray:
        return np.where(tally.counts > 0, tally.support, -np.inf).argmax(axis=1)

    def _scores(self, votes: Votes) -> np.ndarray:
        support = _Tally.of(votes).support
        return support[:, 1] - support[:, 0] if votes.X.ndim == 2 else support
