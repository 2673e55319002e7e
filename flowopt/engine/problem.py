"""What a front end gives the engine."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from typing import Any, ClassVar, NamedTuple

from ..context import SharedWork
from ..data import Batch, Fold
from ..node.base import BaseNode
from ..node.chaining import train_after


class Stage(NamedTuple):
    """One fold after some steps."""

    train: Batch
    test: Batch
    fitted: tuple[BaseNode, ...] = ()
    #: What training these steps would take if nothing were shared.
    seconds: float = 0.0
    #: Likewise, what it would take to pass the held-out rows through them.
    test_seconds: float = 0.0


class PartlyScored(Exception):
    """Some of a fit's metrics failed. A judge raises this to keep the others."""

    def __init__(self, cause: str, score: float, details: Any) -> None:
        super().__init__(cause)
        self.score, self.details = score, details


@dataclass
class Problem:
    """Data, its folds, and how a trained chain is scored. Workers get it once."""

    data: Batch
    folds: Sequence[Fold]
    #: If false, every candidate is fitted from scratch: no families, and no shared steps.
    share: bool = field(default=True, kw_only=True)

    #: Whether the outcomes are only scores of a search, rather than all results of a split.
    is_search: ClassVar[bool] = True

    def allows_stand_ins(self) -> bool:
        """Whether ``judge`` needs only outputs, so that a family may stand in for estimators."""
        return True

    def raises_failures(self) -> bool:
        """Whether a failed fit ends the search with its exception."""
        return False

    def judging(self) -> list[Any]:
        """All that an outcome depends on, beside the data, the fold and the chain."""
        common = {each.name for each in fields(Problem)}
        own = [getattr(self, each.name) for each in fields(self) if each.name not in common]
        # Whoever turns sharing off wants fresh fits, not the journal's record of shared ones.
        return [type(self), *own, *([] if self.share else ["from scratch"])]

    def parts(self, data: Batch, fold: Fold) -> tuple[Batch, Batch]:
        """The training and test part of the data, or of what row-wise steps made of it."""
        return data.take(fold.train), data.take(fold.test)

    def train(
        self, stage: Stage, node: BaseNode, fold: int | None, work: SharedWork | None
    ) -> Batch:
        """Train the node that follows a stage, and give its output for the training part."""

        def first_input() -> Batch:
            return self.data if fold is None else self.parts(self.data, self.folds[fold])[0]

        return train_after(stage.fitted, node, stage.train, first_input, work)

    def judge(self, stage: Stage, fold: Fold) -> tuple[float, Any]:
        """The score after a chain's last step, and any details to keep with it."""
        raise NotImplementedError
