"""From a search's trials to scikit-learn's ``cv_results_`` and ``best_`` attributes."""

import warnings
from collections.abc import Iterator, Sequence
from statistics import fmean
from typing import Any

import numpy as np
from scipy.stats import rankdata
from sklearn.exceptions import FitFailedWarning

from .._compat import scorers
from .._compat import search as compat
from ..errors import SearchError
from ..search.record import SearchRecord
from ..search.trial import Trial
from ..search.winner import causes, no_winner


class _WrongTypeError(SearchError, TypeError):
    """Every candidate raised a TypeError, and callers may be waiting for one."""


def keep_results(search: Any, record: SearchRecord, scorer: Any) -> Trial | None:
    """Set the search estimator's attributes, and return the winner if there is to be one."""
    trials = record.listing
    example = _example_score(trials)
    _warn_of_failures(trials)
    search.multimetric_ = isinstance(example, dict)
    if callable(search.scoring) and search.multimetric_:
        compat.check_refit_metric(search, example)
    search.scorer_ = scorers.by_name(scorer) or scorer
    with warnings.catch_warnings():
        if any(trial.status == "pruned" for trial in trials):  # skipped folds are NaN
            warnings.filterwarnings("ignore", "One or more of the .* scores are non-finite")
        fits = list(_fit_results(trials, record.n_folds, example, search.error_score))
        search.cv_results_ = compat.format_results(search, [dict(t.params) for t in trials], fits)
    _rank_failures_last(search.cv_results_, trials, example)
    if search.multimetric_ and not search.refit:
        return None
    if callable(search.refit):
        search.best_index_ = compat.index_chosen_by_refit(search)
        _check_choice(trials[search.best_index_])
    elif record.best is None:
        raise _nothing_scored(trials)
    else:
        search.best_index_ = _index_of(record.best, trials)
        metric = search.refit if search.multimetric_ else "score"
        search.best_score_ = search.cv_results_[f"mean_test_{metric}"][search.best_index_]
    search.best_params_ = search.cv_results_["params"][search.best_index_]
    return trials[search.best_index_]


def _index_of(winner: Trial, trials: Sequence[Trial]) -> np.intp:
    if winner not in trials:
        raise SearchError(f"The strategy chose {dict(winner.params)} without evaluating it.")
    return np.intp(trials.index(winner))


def _check_choice(trial: Trial) -> None:
    """Of several metrics, ``refit`` may go by another than the one that guided the search."""
    scores = [outcome.details and outcome.details.test for outcome in trial.outcomes.values()]
    has_other_metrics = all(isinstance(each, dict) for each in scores) and not trial.prune_reason
    if not (trial.is_complete or has_other_metrics):
        raise SearchError(
            f"refit chose {dict(trial.params)}, a {trial.status} candidate. Only one with a score "
            "on every fold can win: leave error_score at NaN, and skip the NaN in cv_results_ as "
            "numpy.nanargmax does."
        )


def _rank_failures_last(results: dict[str, Any], trials: Sequence[Trial], example: Any) -> None:
    """Neither ``error_score`` nor an infinite score may lift a candidate above those that work."""
    for metric in example if isinstance(example, dict) else ["score"]:
        means = results[f"mean_test_{metric}"]
        means[[trial.status == "pruned" for trial in trials]] = np.nan  # some have every fold
        has_failed = ~np.isfinite(means) | [_lacks_a_score(trial, metric) for trial in trials]
        if has_failed.any():
            ranks = rankdata(np.where(has_failed, np.inf, -means), method="min")
            results[f"rank_test_{metric}"] = ranks.astype(np.int32)


def _lacks_a_score(trial: Trial, metric: str) -> bool:
    scores = (o.details and o.details.test for o in trial.outcomes.values() if o.error)
    return any((each[metric] if isinstance(each, dict) else each) is None for each in scores)


def _nothing_scored(trials: Sequence[Trial]) -> SearchError:
    error = no_winner(trials)
    is_type_error = trials and all(str(t.error).startswith("TypeError") for t in trials)
    return _WrongTypeError(*error.args) if is_type_error else error


def _example_score(trials: Sequence[Trial]) -> Any:
    """What the scorer returns, a number or a mapping, from the first fit that worked."""
    scores = [o.details.test for trial in trials for o in trial.outcomes.values() if o.details]
    if not scores:
        raise _nothing_scored(trials)
    return next((each for each in scores if each is not None), None)


def _warn_of_failures(trials: Sequence[Trial]) -> None:
    if failed := [t for t in trials if any(o.error and not o.details for o in t.outcomes.values())]:
        message = f"{len(failed)} of {len(trials)} candidates failed:\n{causes(failed)}"
        warnings.warn(message, FitFailedWarning, stacklevel=4)
    unscored = [o.error for t in trials for o in t.outcomes.values() if o.error and o.details]
    if unscored:
        message = f"Scoring failed for {len(unscored)} fits, which get error_score. {unscored[0]}"
        warnings.warn(message, stacklevel=4)


def _fit_results(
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
