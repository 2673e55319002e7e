"""From trials to what scikit-learn tabulates as ``cv_results_``."""

import warnings
from collections.abc import Iterator, Sequence
from statistics import fmean
from typing import Any

import numpy as np
from sklearn.exceptions import FitFailedWarning

from ..errors import SearchError
from ..search.loop import causes, no_winner
from ..search.trial import Trial


class _WrongTypeError(SearchError, TypeError):
    """Every candidate raised a TypeError, and callers may be waiting for one."""


def nothing_scored(trials: Sequence[Trial]) -> SearchError:
    error = no_winner(trials)
    is_type_error = trials and all(str(t.error).startswith("TypeError") for t in trials)
    return _WrongTypeError(*error.args) if is_type_error else error


def example_score(trials: Sequence[Trial]) -> Any:
    """What the scorer returns, a number or a mapping, from the first fit that worked."""
    for trial in trials:
        for outcome in trial.outcomes.values():
            if not outcome.error:
                return outcome.details.test
    raise nothing_scored(trials)


def warn_of_failures(trials: Sequence[Trial]) -> None:
    if failed := [trial for trial in trials if any(o.error for o in trial.outcomes.values())]:
        message = f"{len(failed)} of {len(trials)} candidates failed:\n{causes(failed)}"
        warnings.warn(message, FitFailedWarning, stacklevel=4)


def fit_results(
    trials: Sequence[Trial], n_folds: int, example: Any, error_score: Any
) -> Iterator[dict[str, Any]]:
    """An entry per candidate and fold. A skipped fold has no score, and the others' mean time."""

    def filler(value: float) -> tuple[Any, Any]:
        scores = dict.fromkeys(example, value) if isinstance(example, dict) else value
        return scores, scores

    failed = filler(np.nan if error_score == "raise" else error_score)
    for trial in trials:
        for fold in range(n_folds):
            if (outcome := trial.outcomes.get(fold)) is not None:
                test, train = failed if outcome.error else outcome.details
                fit_time, score_time = outcome.fit_time, outcome.score_time
            else:
                test, train = filler(np.nan)
                fit_time = fmean(each.fit_time for each in trial.outcomes.values())
                score_time = fmean(each.score_time for each in trial.outcomes.values())
            yield {
                "test_scores": test,
                "train_scores": train,
                "fit_time": fit_time,
                "score_time": score_time,
            }
