"""The tally of what a search shared, and of why it fitted the rest from scratch."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ..search.trial import Outcome

#: The reason that is recorded for a fit that was shared.
SHARED = ""
#: The columns of :meth:`Savings.rows`.
COLUMNS = ("estimator", "fits", "shared", "not_shared", "reasons")


class StepFit(NamedTuple):
    """How one step of one candidate was fitted on one fold."""

    estimator: str
    #: Why it was fitted from scratch, or ``SHARED``.
    reason: str


class Work(NamedTuple):
    """An outcome, and what it really cost given all that was shared."""

    outcome: Outcome
    steps_trained: int = 0
    seconds: float = 0.0
    fits: tuple[StepFit, ...] = ()
    #: Whether the outcome may depend on NumPy's global generator.
    has_drawn: bool = False
    #: For the journal's checks, if the chain holds the user's own code.
    checksums: tuple[float, ...] = ()


@dataclass
class Savings:
    """What sharing saved. It is plain data: ``Savings(**asdict(savings))`` survives JSON."""

    steps_asked: int = 0
    steps_trained: int = 0
    #: Seconds spent on training and scoring, over all workers.
    seconds_spent: float = 0.0
    #: For each estimator, the number of its fits by their ``StepFit.reason``.
    fits: dict[str, dict[str, int]] = field(default_factory=dict)

    def add(self, work: Work) -> None:
        """Count one candidate on one fold."""
        self.steps_trained += work.steps_trained
        self.seconds_spent += work.seconds
        for estimator, reason in work.fits:
            self._count(estimator, reason, 1)

    @classmethod
    def total(cls, parts: Iterable["Savings"]) -> "Savings":
        """The sum over several searches."""
        total = cls()
        for part in parts:
            total.steps_asked += part.steps_asked
            total.steps_trained += part.steps_trained
            total.seconds_spent += part.seconds_spent
            for estimator, counts in part.fits.items():
                for reason, count in counts.items():
                    total._count(estimator, reason, count)
        return total

    def rows(self) -> list[dict[str, Any]]:
        """The table ``sharing_``: a row per estimator, with the keys in ``COLUMNS``."""
        return [_row(estimator, counts) for estimator, counts in self.fits.items()]

    def _count(self, estimator: str, reason: str, count: int) -> None:
        counts = self.fits.setdefault(estimator, {})
        counts[reason] = counts.get(reason, 0) + count


def _row(estimator: str, counts: dict[str, int]) -> dict[str, Any]:
    others = Counter(counts)
    shared = others.pop(SHARED, 0)
    # Ties go by the text, since workers report their fits in any order.
    ranked = sorted(others.items(), key=lambda entry: (-entry[1], entry[0]))
    reasons = "; ".join(f"{reason} ({count})" for reason, count in ranked)
    values = (estimator, shared + others.total(), shared, others.total(), reasons)
    return dict(zip(COLUMNS, values, strict=True))
