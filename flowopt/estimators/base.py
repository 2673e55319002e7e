"""What the three search estimators have in common."""

import math
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, asdict, dataclass
from numbers import Integral
from pathlib import Path
from time import perf_counter
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from sklearn import get_config
from sklearn.base import clone, is_classifier
from sklearn.model_selection import GroupKFold, StratifiedGroupKFold, StratifiedKFold, check_cv
from sklearn.utils import indexable
from sklearn.utils.validation import (
    _check_method_params,
    _is_arraylike,
    _num_samples,
    check_is_fitted,
)

from .._compat import search as compat
from ..context import current_context, use_context
from ..data import Batch, Fold
from ..engine.engine import Engine
from ..engine.journal.store import Codec
from ..node.scoring import score_range
from ..search.loop import Search
from ..search.options import SearchOptions
from ..search.record import SearchRecord
from ..search.trial import Objective, Trial
from .printing import PrintedProgress
from .problem import EstimatorProblem, Scores, default_scorer, reads_only_responses
from .results import example_score, fit_results, nothing_scored, warn_of_failures
from .steps import PerRow, StepMaker

if TYPE_CHECKING:
    from ..report.page import Report


@dataclass(eq=False, repr=False)
class SearchEstimator(SearchOptions, compat.BaseSearchCV):
    """scikit-learn's search interface on flowopt's engine. A subclass implements ``_explore``."""

    estimator: Any
    _: KW_ONLY
    scoring: Any = None
    n_jobs: Any = None
    refit: Any = True
    cv: Any = None
    verbose: Any = 0
    #: Accepted and unused: workers get the data once, not with each task.
    pre_dispatch: Any = "2*n_jobs"
    error_score: Any = np.nan
    return_train_score: Any = False
    #: A SQLite file of finished fold scores, from which an interrupted search resumes.
    journal: str | Path | None = None

    def _explore(self, search: Search) -> Sequence[Trial]:
        """Run the strategy, and return the trials in the order of ``cv_results_``."""
        raise NotImplementedError

    def _ranges(self) -> Any:
        """Each parameter's values or ``Bounds``: a mapping, or a list of them."""
        return {}

    def _expected_fits(self, n_folds: int) -> int | None:
        return None

    def fit(self, X: Any, y: Any = None, **params: Any) -> Self:
        """Search, and refit the winner. ``params`` are ``groups`` and those of the estimator."""
        started = perf_counter()
        self._validate_params()
        self.check_options()
        X, y = indexable(X, y)
        routed = self._get_routed_params_for_fit(_check_method_params(X, params=params))
        scorer, refit_metric = self._get_scorers()
        folds = self._draw_folds(X, y, routed.splitter.split)
        self.n_splits_ = len(folds)

        callbacks = compat.Callbacks(self, X, y)
        with callbacks.searching():
            progress = PrintedProgress(self.verbose) if self.verbose else current_context().progress
            with use_context(progress=progress):
                engine = self._engine(X, y, folds, scorer, routed)
                search = self.new_search(engine, Objective(upper_bound=self._upper_bound(scorer)))
                with engine.running(type(self).__name__, self._expected_fits(len(folds))):
                    trials = self._explore(search)
            best = self._keep_results(trials, scorer, refit_metric)
            self.record_ = SearchRecord(
                type(self).__name__,
                self._metric_name(),
                search.objective,
                len(folds),
                search.trials,
                best,
                perf_counter() - started,
                asdict(engine.savings),
            )
            grids = self._ranges()
            self.record_.grids = [grids] if isinstance(grids, Mapping) else grids
            if self.refit:
                self._refit(X, y, routed.estimator.fit, callbacks)
        return self

    def report(self) -> "Report":
        """How the search went: a page for a notebook, with its figures."""
        from ..report.page import Report

        check_is_fitted(self, "record_")
        return Report.of_searches(type(self).__name__, [self.record_])

    def _draw_folds(self, X: Any, y: Any, split_params: Mapping[str, Any]) -> list[Fold]:
        """Folds are drawn once, so that all candidates see the same ones."""
        splitter = self._splitter(y)
        groups = split_params.get("groups")
        if groups is not None and self._has_integer_cv():
            n_splits = min(splitter.n_splits, len(np.unique(groups)))
            kind = StratifiedGroupKFold if isinstance(splitter, StratifiedKFold) else GroupKFold
            shuffling = {"shuffle": splitter.shuffle, "random_state": splitter.random_state}
            if n_splits > 1:
                splitter = kind(n_splits, **shuffling)
            else:
                split_params = {}
        rows = np.arange(_num_samples(X))
        folds = [
            Fold(rows[train], rows[test]) for train, test in splitter.split(X, y, **split_params)
        ]
        if not folds:
            raise ValueError("No fits were performed: cv gave no splits.")
        return folds

    def _splitter(self, y: Any) -> Any:
        """The splitter for data without groups."""
        return check_cv(self.cv, y, classifier=is_classifier(self.estimator))

    def _has_integer_cv(self) -> bool:
        return self.cv is None or isinstance(self.cv, Integral)

    def get_metadata_routing(self) -> Any:
        router = super().get_metadata_routing()
        if self._has_integer_cv():  # then groups are welcome
            mapping = router._route_mappings["splitter"].mapping
            router.add(splitter=GroupKFold(), method_mapping=mapping)
        return router

    def _engine(self, X: Any, y: Any, folds: list[Fold], scorer: Any, routed: Any) -> Engine:
        extras: dict[str, Any] = {}

        def marked(purpose: str, params: Mapping[str, Any]) -> dict[str, Any]:
            per_row = {
                name: PerRow(f"{purpose} {name}") for name in params if is_per_row(params[name])
            }
            extras.update({marker.name: params[name] for name, marker in per_row.items()})
            return {**params, **per_row}

        def is_per_row(value: Any) -> bool:
            is_array = _is_arraylike(value) or hasattr(value, "tocsr")
            return is_array and _num_samples(value) == _num_samples(X)

        fit_params = marked("fit", routed.estimator.fit)
        score_params = marked("score", routed.scorer.score)
        problem = EstimatorProblem(
            Batch(X).replace(y=y, extras=extras),
            folds,
            scorer,
            score_params,
            metric=self.refit if isinstance(self.refit, str) else None,
            return_train_score=self.return_train_score,
            raises=self.error_score == "raise",
        )
        is_routed = get_config()["enable_metadata_routing"] and bool(fit_params or score_params)
        return Engine(
            problem,
            StepMaker(
                self.estimator,
                fit_params,
                whole=is_routed,
                outlined=not reads_only_responses(scorer),
            ),
            n_jobs=self.n_jobs,
            fit_timeout=self.fit_timeout,
            cache_mb=self.cache_mb,
            journal=None if self.journal is None else Path(self.journal),
            codec=Codec(unpack=lambda plain, _: Scores(*plain)),
        )

    def _upper_bound(self, scorer: Any) -> float:
        if hasattr(scorer, "_scorers"):
            scorer = scorer._scorers.get(self.refit, next(iter(scorer._scorers.values())))
        elif self.scoring is None:
            scorer = default_scorer(self.estimator)
        return score_range(scorer)[1] if reads_only_responses(scorer) else math.inf

    def _metric_name(self) -> str:
        return next((name for name in (self.scoring, self.refit) if isinstance(name, str)), "score")

    def _keep_results(
        self, trials: Sequence[Trial], scorer: Any, refit_metric: Any
    ) -> Trial | None:
        """Set the attributes, and return the winner if there is to be one."""
        scored = example_score(trials)
        warn_of_failures(trials)
        self.multimetric_ = isinstance(scored, dict)
        if callable(self.scoring) and self.multimetric_:
            self._check_refit_for_multimetric(scored)
            refit_metric = self.refit
        self.scorer_ = getattr(scorer, "_scorers", scorer)
        with warnings.catch_warnings():
            if any(trial.status == "pruned" for trial in trials):  # skipped folds are NaN
                warnings.filterwarnings("ignore", "One or more of the .* scores are non-finite")
            self.cv_results_ = results = self._format_results(
                [dict(trial.params) for trial in trials],
                self.n_splits_,
                list(fit_results(trials, self.n_splits_, scored, self.error_score)),
            )
        if self.refit or not self.multimetric_:
            if callable(self.refit):
                self.best_index_ = self._select_best_index(self.refit, refit_metric, results)
            else:
                means = results[f"mean_test_{refit_metric}"]
                if not np.isfinite(means).any():
                    raise nothing_scored(trials)
                self.best_index_ = np.where(np.isfinite(means), means, -np.inf).argmax()
                self.best_score_ = means[self.best_index_]
            self.best_params_ = results["params"][self.best_index_]
            return trials[self.best_index_]
        return None

    def _refit(self, X: Any, y: Any, fit_params: Mapping[str, Any], task: Any) -> None:
        started = perf_counter()
        winner = clone(self.estimator).set_params(**clone(self.best_params_, safe=False))
        with task.refitting(winner):
            winner.fit(*((X,) if y is None else (X, y)), **fit_params)
        self.best_estimator_, self.refit_time_ = winner, perf_counter() - started
        if hasattr(winner, "feature_names_in_"):
            self.feature_names_in_ = winner.feature_names_in_
