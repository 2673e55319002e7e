"""What all search estimators have in common."""

import math
from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import KW_ONLY, dataclass, fields
from numbers import Integral
from pathlib import Path
from time import perf_counter
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from sklearn import get_config
from sklearn.base import clone, is_classifier
from sklearn.model_selection import (
    GroupKFold,
    StratifiedGroupKFold,
    StratifiedKFold,
    TimeSeriesSplit,
    check_cv,
)
from sklearn.utils import indexable
from sklearn.utils.validation import check_is_fitted

from .._compat import search as compat
from .._compat.fit_inputs import has_a_value_per_sample
from .._utils.parameters import check_fields, require
from ..boosters import boosters_in
from ..boosters.stopping import fit_stopping_early, needs_validation_rows
from ..boosters.validation import DEFAULT_FRACTION, check_fraction
from ..data import Batch, Fold
from ..data.times import frame_times
from ..engine.families.refitting import quick_refit
from ..engine.journal.store import Codec
from ..engine.run_search import run_search, sharing_table
from ..engine.tracking import as_one_run
from ..report.progress import progress_for
from ..search.space import Space
from ..search.strategies.base import Strategy
from ..search.trial import Objective
from ..spec.default_ranges import auto_space, is_auto
from .eval_sets import warn_of_overlap
from .problem import EstimatorProblem, Scores, reads_only_responses, upper_bound
from .results import keep_results
from .steps import PerRow, StepMaker

if TYPE_CHECKING:
    import pandas as pd

    from ..report.page import Report


@dataclass(eq=False, repr=False)
class SearchEstimator(compat.BaseSearchCV):
    """scikit-learn's search interface, for any strategy.

    A subclass says where its space comes from. It inherits from its strategy's class too, which
    makes each option of the strategy a parameter of the estimator.
    """

    estimator: Any
    _: KW_ONLY
    scoring: Any = None
    n_jobs: Any = None
    refit: Any = True
    cv: Any = None
    verbose: Any = 0
    pre_dispatch: Any = "2*n_jobs"
    error_score: Any = np.nan
    return_train_score: Any = False
    std_weight: float = 0.0
    journal: str | Path | None = None
    validation_fraction: float = DEFAULT_FRACTION

    strategy_type: ClassVar[type[Strategy]]

    def _space(self) -> Space:
        raise NotImplementedError

    def _or_default_ranges(self, space: Any) -> Any:
        """The user's space, or for ``"auto"`` the estimator's default ranges."""
        if not is_auto(space):
            return space
        return auto_space(self.estimator, as_grid=self._strategy().is_exhaustive)

    def _strategy(self) -> Strategy:
        options = fields(self.strategy_type)
        return self.strategy_type(**{each.name: getattr(self, each.name) for each in options})

    def fit(self, X: Any, y: Any = None, **params: Any) -> Self:
        """Search, and refit the winner. ``params`` are ``groups`` and those of the estimator."""
        compat.check_arguments(self)
        check_fields(self)
        require(math.isfinite(self.std_weight), "std_weight", self.std_weight, "finite")
        check_fraction(self.validation_fraction)
        strategy, space = self._strategy(), self._space()
        strategy.check(space)
        strategy = self._seeded(strategy, space)
        X, y = indexable(X, y)
        routed, scorer = compat.route_params(self, X, params), compat.scorer_of(self)
        split_params = self._split_params(X, y, routed.splitter.split)
        folds = self._draw_folds(X, y, split_params)
        self.n_splits_ = len(folds)
        data, has_booster = Batch(X).replace(y=y), self._may_hold_booster(space)
        if has_booster:
            data = self._with_groups_and_times(data, split_params.get("groups"))
            warn_of_overlap(self.estimator, space, X, routed.estimator.fit)
        problem, steps = self._problem(data, folds, scorer, routed, has_booster=has_booster)
        callbacks = compat.Callbacks(self, X, y, routed)
        with as_one_run(self), callbacks.searching():
            with progress_for(self.verbose):
                record = run_search(
                    strategy,
                    space,
                    problem,
                    steps,
                    Objective(1, self.std_weight, upper_bound(scorer, self.estimator, self.refit)),
                    title=type(self).__name__,
                    metric=next((n for n in (self.scoring, self.refit) if type(n) is str), "score"),
                    n_jobs=self.n_jobs,
                    journal=None if self.journal is None else Path(self.journal),
                    codec=Codec(unpack=lambda plain, _: Scores(*plain)),
                )
            record.best = keep_results(self, record, scorer)
            self.record_ = record
            self._keep_details(record.details[0])
            if self.refit:
                self._refit(data, routed.estimator.fit, callbacks)
        return self

    @property
    def sharing_(self) -> "pd.DataFrame":
        """For each estimator, how many of its fits were shared, and why the others were not."""
        check_is_fitted(self, "record_")
        return sharing_table(self.record_)

    def report(self) -> "Report":
        """How the search went: a page for a notebook, with its figures."""
        from ..report.page import Report

        check_is_fitted(self, "record_")
        return Report.of_searches(type(self).__name__, [self.record_])

    def get_metadata_routing(self) -> Any:
        router = super().get_metadata_routing()
        if self._has_integer_cv():  # then groups are welcome
            compat.replace_routed_splitter(router, GroupKFold())
        return router

    def _seeded(self, strategy: Strategy, space: Space) -> Strategy:
        """The strategy, with its random numbers set aside before the folds draw theirs."""
        return strategy

    def _keep_details(self, details: Any) -> None:
        """Turn what the strategy left beside the trials into attributes."""

    def _has_integer_cv(self) -> bool:
        return self.cv is None or isinstance(self.cv, Integral)

    def _splitter(self, y: Any) -> Any:
        """The splitter for data without groups."""
        return check_cv(self.cv, y, classifier=is_classifier(self.estimator))

    def _split_params(self, X: Any, y: Any, given: Mapping[str, Any]) -> Mapping[str, Any]:
        """What the splitter gets beside the data, such as ``groups``."""
        return given

    def _draw_folds(self, X: Any, y: Any, split_params: Mapping[str, Any]) -> list[Fold]:
        """Folds are drawn once, so that all candidates see the same ones."""
        splitter, groups = self._splitter(y), split_params.get("groups")
        if groups is not None and self._has_integer_cv():
            n_splits = min(splitter.n_splits, len(np.unique(groups)))
            kind = StratifiedGroupKFold if isinstance(splitter, StratifiedKFold) else GroupKFold
            shuffling = {"shuffle": splitter.shuffle, "random_state": splitter.random_state}
            if n_splits > 1:
                splitter = kind(n_splits, **shuffling)
            else:
                split_params = {}
        rows = np.arange(compat.n_samples(X))
        splits = splitter.split(X, y, **split_params)
        folds = [Fold(rows[train], rows[test]) for train, test in splits]
        if not folds:
            raise ValueError(
                "No fits were performed. Was the CV iterator empty? Were there no candidates?"
            )
        if len(folds) != (promised := splitter.get_n_splits(X, y, **split_params)):
            raise ValueError(
                "cv.split and cv.get_n_splits return inconsistent results. "
                f"Expected {promised} splits, got {len(folds)}."
            )
        return folds

    def _may_hold_booster(self, space: Space) -> bool:
        axes = [values for each in space.alternatives for values in each.values()]
        return any(boosters_in([self.estimator, *axes]))

    def _with_groups_and_times(self, data: Batch, groups: Any) -> Batch:
        """Early stopping keeps them apart when it chooses its validation rows."""
        times = frame_times(data.X)
        if times is None and isinstance(self.cv, TimeSeriesSplit):
            times = np.arange(len(data))
        return data.annotate(groups=groups, times=times)

    def _problem(
        self, data: Batch, folds: list[Fold], scorer: Any, routed: Any, *, has_booster: bool
    ) -> tuple[EstimatorProblem, StepMaker]:
        """The data and its scoring as the engine takes them, and what makes a candidate's steps."""
        extras: dict[str, Any] = {}

        def with_markers(purpose: str, params: Mapping[str, Any]) -> dict[str, Any]:
            """Values per sample move into the batch, where they are split along with it."""
            markers = {
                name: PerRow(f"{purpose} {name}")
                for name, value in params.items()
                if has_a_value_per_sample(name, value, data.X)
            }
            extras.update({marker.name: params[name] for name, marker in markers.items()})
            return {**params, **markers}

        fit_params = with_markers("fit", routed.estimator.fit)
        score_params = with_markers("score", routed.scorer.score)
        problem = EstimatorProblem(
            data.replace(extras=extras),
            folds,
            scorer,
            score_params,
            metric=self.refit if isinstance(self.refit, str) else None,
            return_train_score=self.return_train_score,
            raises=self.error_score == "raise",
        )
        is_routed = get_config()["enable_metadata_routing"] and bool(fit_params or score_params)
        outlined = not reads_only_responses(scorer)
        fraction = self.validation_fraction if has_booster else None
        return problem, StepMaker(
            self.estimator,
            fit_params,
            whole=is_routed,
            outlined=outlined,
            validation_fraction=fraction,
        )

    def _refit(
        self, data: Batch, fit_params: Mapping[str, Any], callbacks: compat.Callbacks
    ) -> None:
        started = perf_counter()
        winner = clone(self.estimator).set_params(**clone(self.best_params_, safe=False))
        with callbacks.refitting(winner):
            if needs_validation_rows(winner, fit_params):
                fit_stopping_early(winner, data, fit_params, self.validation_fraction)
            else:
                with quick_refit(winner) if self._strategy().share else nullcontext():
                    winner.fit(*((data.X,) if data.y is None else (data.X, data.y)), **fit_params)
            self.best_estimator_, self.refit_time_ = winner, perf_counter() - started
        if hasattr(winner, "feature_names_in_"):
            self.feature_names_in_ = winner.feature_names_in_
