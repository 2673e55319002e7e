"""The predictions of several models for the same samples."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np

from ..errors import InputError, listing
from .predictions import PredictionVector


class Votes(PredictionVector):
    """``X`` and ``predicted`` have a second axis, for the members. They are computed when read.

    The scores of all members are in the order of ``classes``, which is that of the first.
    """

    members: Sequence[PredictionVector]

    @classmethod
    def of(cls, members: Sequence[PredictionVector]) -> Self:
        """The votes of these members. One that holds votes itself adds each of them."""
        members = [each for member in members for each in getattr(member, "members", [member])]
        first = members[0]
        for member in members[1:]:
            if set(_classes(member)) != set(_classes(first)):
                one, other = (listing(_classes(each)) or "numbers" for each in (first, member))
                raise InputError(
                    f"One branch predicts {one} and another {other}. They need the same classes."
                )
        return first.derive(cls, members=members, classes=first.classes)

    def __len__(self) -> int:
        return len(self.members[0])

    @cached_property
    def X(self) -> np.ndarray:
        return np.stack([self._scores(member) for member in self.members], axis=1)

    @cached_property
    def predicted(self) -> np.ndarray:  # type: ignore[override]
        return np.stack([member.predicted for member in self.members], axis=1)

    def margins(self) -> np.ndarray:
        """The scores, with probabilities shifted so that 0 means undecided for every member."""
        even = 1 / len(_classes(self))
        centres = np.array([even * member.is_probability for member in self.members])
        return self.X - (centres if self.X.ndim == 2 else centres[:, None])

    def _scores(self, member: PredictionVector) -> np.ndarray:
        own, wanted = _classes(member), _classes(self)
        if own == wanted:
            return member.X
        if member.X.ndim == 1:
            return 1 - member.X if member.is_probability else -member.X
        return member.X[:, [own.index(label) for label in wanted]]

    def take(self, rows: np.ndarray) -> Self:
        return self.of([member.take(rows) for member in self.members])


def _classes(predictions: PredictionVector) -> list[Any]:
    return [] if predictions.classes is None else predictions.classes.tolist()
