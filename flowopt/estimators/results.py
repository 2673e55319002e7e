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
    scores = [o.details.test for trial in trials for o in trial.outcomes.values() if o.details]
    if not scores:
        raise nothing_scored(trials)
    return next((each for each in scores if each is not None), None)


def warn_of_failures(trials: Sequence[Trial]) -> None:
    if failed := [t for t in trials if any(o.error and not o.details for o in t.outcomes.values())]:
        message = f"{len(failed)} of {len(trials)} candidates failed:\n{causes(failed)}"
        warnings.warn(message, FitFailedWarning, stacklevel=5)
    unscored = [o.error for t in trials for o in t.outcomes.values() if o.error and o.details]
    if unscored:
        message = f"Scoring failed for {len(unscored)} fits, which get error_score. {unscored[0]}"
        warnings.warn(message, stacklevel=5)


def fit_results(
    trials: Sequence[Trial], n_folds: int, example: Any, error_score: Any
) -> Iterator[dict[str, Any]]:
    """An entry per candidate and fold. A skipped fold has no score, and the others' mean time."""

    def filled(scores: Any, value: Any) -> Any:
        if not isinstance(example, dict):
            return value if scores is None else scores
        scores = scores or dict.fromkeys(example)
        return {name: value if each is None else each for name, each in scores.items()}

    error_score = np.nan if error_score == "raise" else error_score
    for trial in trials:
        for fold in range(n_folds):
            if (outcome := trial.outcomes.get(fold)) is not None:
                test, train = (filled(s, error_score) for s in outcome.details or (None, None))
                fit_time, score_time = outcome.fit_time, outcome.score_time
            else:
                test = train = filled(None, np.nan)
                fit_time = fmean(each.fit_time for each in trial.outcomes.values())
                score_time = fmean(each.score_time for each in trial.outcomes.values())
            yield {
                "test_scores": test,
                "train_scores": train,
                "fit_time": fit_time,
                "score_time": score_time,
            }
