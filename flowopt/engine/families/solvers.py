"""What the families of iterative solvers have in common."""

import warnings
from numbers import Integral
from typing import Any

from sklearn.exceptions import ConvergenceWarning

from ..seeding import seeded
from .contract import StepAside, real_estimator


def with_seed(model: Any) -> Any:
    """What ``Family.is_random`` does, for an estimator of which only some settings are random."""
    if not isinstance(model.random_state, Integral | None):
        raise StepAside("a generator as random_state")
    return seeded(model)


def warn_unless_converged(has_converged: bool, first_words: str, estimator: Any) -> None:
    """The message begins as the estimator's own, since users' filters may go by that."""
    if has_converged:
        return
    advice = f"(max_iter={estimator.max_iter}). Scale the data, or allow more iterations."
    with real_estimator():  # the user may have turned the warning into an error
        warnings.warn(f"{first_words} {advice}", ConvergenceWarning, stacklevel=2)
