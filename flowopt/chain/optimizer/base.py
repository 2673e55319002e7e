"""What all optimizer nodes have in common."""

import math
import sys
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ..._utils.keys import freeze
from ...data import Batch, Fold
from ...engine.families.refitting import RefitWork
from ...engine.run_search import run_search, sharing_table
from ...engine.tracking import as_one_run
from ...errors import InputError, SpecError
from ...node.base import BaseNode
from ...node.chaining import Upstream
from ...search.loop import Search
from ...search.record import SearchRecord
from ...search.space import Space
from ...search.strategies.base import Strategy
from ...search.trial import Trial
from ...search.winner import best_of, no_winner
from ...spec.variables import fill
from ..chain import NodeChain
from ..covariances import with_shared_windows
from ..evaluation import draw_folds
from ..flow import merged_columns
from ..trials import as_trials
from .parameters import OptimizerParameters, Settings, untuned_values
from .subflow import SubflowProblem

if TYPE_CHECKING:
    import pandas as pd
    from sklearn.pipeline import Pipeline


class _Running(NamedTuple):
    """What the hooks of an optimizer work on while it searches."""

    strategy: Strategy
    search: Search
    space: Space


class ParameterOptimizationBase(OptimizerParameters):
    """Find the best values for the variables of a subflow, then behave as that subflow.

    The node splits its training data, scores candidates through a sink, and trains the best on
    all of that data. Earlier nodes that learn from labels are trained again on each of its folds,
    so that they have not seen the rows that it validates on. As in pySPACE, ``xDAWN`` is not.

    A subclass implements ``get_best_parametrization``, in which it calls
    ``evaluate_parametrizations``.

    Parameters
    ----------
    nodes : list
        The subflow, with ``~~VARIABLES~~``. It ends in a classifier or a regressor, or else is
        scored through the nodes that follow the optimizer. It may begin
        with filters and ``EEG_Source``: recordings are then split by their markers.
    optimization : mapping
        ``ranges`` maps each variable to its values. It can also be a list of such mappings, which
        are alternatives: a parameter whose variable an alternative lacks keeps its default. The
        other keys are the options of the strategy, under the same names as in its estimator:
        ``max_time``, ``fit_timeout``, ``pruning_strategy``, ``share`` and so on.
    validation_set : mapping, optional
        ``splits`` (5) of the default ``CV_Splitter``; or ``split_node``, another splitter, or
        ``Noop`` to use the one in ``nodes``. ``runs`` (1) repeats the splitting with the seeds
        10 * outer run + inner run.
    evaluation : mapping, optional
        ``metric`` (``Balanced_accuracy``; ``R2`` for a regression) and ``ir_class``, or a
        ``performance_sink_node``. ``inverse_metric`` minimizes, as is the default for a loss.
        ``std_weight`` (0) times the standard deviation is taken off the mean.
    parallelization : mapping, optional
        ``processing_modality``: ``serial``, ``local`` (``pool_size`` processes, 2 by default) or
        ``backend`` (a Dask cluster if there is one, else local processes). Without it the node
        uses the workers that the run was given.
    variables : list of str, optional
        The variables to optimize, where ``optimization`` does not name them.
    nominal_ranges : mapping, optional
        Further variables with their values. Each combination gets a whole search.
    validation_parameter_settings, final_training_parameter_settings : mapping, optional
        Variables with one value during the search, and another in the final training.
    debug : bool, default=False
        Print each candidate's score.
    scored_by : list, optional
        If ``nodes`` only transform: the nodes that follow them in the search, and end in a
        classifier or a regressor. By default those that follow the optimizer.

    Attributes
    ----------
    best_params_ : dict
    best_score_ : float
        The winner's objective on the inner folds. It is no estimate of held-out performance.
    best_estimator_ : Pipeline
        The trained winner as plain scikit-learn steps, as ``NodeChain.to_sklearn`` gives them.
    sharing_ : DataFrame
        For each estimator, how many of its fits were shared, and why the others were not.
    record_ : SearchRecord
        Every trial.

    Examples
    --------
    >>> from sklearn.svm import SVC
    >>> from flowopt import ParameterOptimizationBase
    >>> from flowopt.testing import sample_features
    >>> class EitherNode(ParameterOptimizationBase):
    ...     def get_best_parametrization(self):
    ...         points = [{"~~GAMMA~~": 0.1}, {"~~GAMMA~~": 100}]
    ...         scores = self.evaluate_parametrizations(points)
    ...         return points[scores.index(max(scores))], max(scores)
    >>> EitherNode([SVC(gamma="~~GAMMA~~")]).fit(sample_features()).best_params_
    {'~~GAMMA~~': 0.1}
    """

    # What a subclass implements, and what it calls

    def get_best_parametrization(self) -> tuple[dict[str, Any], float]:
        """Run the strategy, and return the best values with their objective."""
        if self._strategy_class() is None:
            raise NotImplementedError(f"{self.name} must implement get_best_parametrization.")
        strategy, search, space = self._running
        strategy.explore(search, space)
        winner = search.winner()
        return ({}, -math.inf) if winner is None else (dict(winner.params), winner.objective)

    def re_init(self) -> None:
        """Forget an earlier search. Called before each, as is ``prepare_optimization``."""

    def prepare_optimization(self) -> None:
        """Set up a search. Candidates can be evaluated from here on."""

    def evaluate_parametrizations(self, points: Sequence[dict[str, Any]]) -> list[float]:
        """The objective of each candidate; minus infinity for one that failed or was pruned."""
        if "_running" not in vars(self):
            raise SpecError("candidates are evaluated during fit, in get_best_parametrization.")
        trials = self._running.search.evaluate([dict(point) for point in points])
        objectives = {freeze(t.params): t.objective for t in trials if t.is_complete}
        return [objectives.get(freeze(point), -math.inf) for point in points]

    def get_best_dict_entry(self, performance_dict: Mapping[Any, float]) -> tuple[dict, float]:
        """The best of ``{p2key(parameters): objective}``. Ties go to the smallest values."""
        trials = self._running.search.trials if "_running" in vars(self) else []
        given = {self.p2key(trial.params): trial.params for trial in trials}
        entries = [
            Trial(dict(given.get(key, key)), objective=value)
            for key, value in performance_dict.items()
        ]
        best = best_of(entries, "smallest") or entries[0]
        return dict(best.params), best.objective

    @staticmethod
    def p2key(parameters: Mapping[str, Any]) -> tuple[tuple[str, Hashable], ...]:
        """Parameters as a key: their (name, value) pairs sorted by name, all as tuples."""
        return tuple((name, _hashable(parameters[name])) for name in sorted(parameters))

    @staticmethod
    def search_grid(parameter_ranges: Mapping[str, Sequence[Any]]) -> list[dict[str, Any]]:
        """Every combination of the values in ``parameter_ranges``."""
        return Space(fill(parameter_ranges, {}), "ranges").points()

    # Training

    def _train(self, data: Batch) -> None:
        self._training_data = data

    def _stop_training(self) -> None:
        data = self._training_data
        del self._training_data
        with as_one_run(self):
            self._search_and_train(data)

    def _search_and_train(self, data: Batch) -> None:
        settings = self._settings()
        upstream = getattr(data, "upstream", None) or Upstream([], as_trials(data, [self]))
        earlier = [step.fresh() for step in upstream.steps]
        self.record_ = record = self._search(earlier, upstream.data, settings)
        if self.debug:
            for trial in record.trials:
                outcome = trial.error or trial.prune_reason or f"{trial.objective:.6g}"
                print(f"{self.name} {dict(trial.params)}: {outcome}", file=sys.stderr)
        if record.best is None:
            raise no_winner(record.trials)
        self.best_params_, self.best_score_ = dict(record.best.params), record.best.objective
        self.n_evaluations_ = len(record.trials)
        self._keep_details(record.details)
        final = self._subflow(settings, self.final_training_parameter_settings)
        work = RefitWork() if settings.strategy.share else None
        self._train_nodes(final.nodes(self.best_params_), data, work)

    def _search(self, earlier: list[BaseNode], data: Batch, settings: Settings) -> SearchRecord:
        """Each candidate is trained on ``data`` behind the ``earlier`` steps."""
        strategy, validation, scoring = settings.strategy, settings.validation, settings.scoring
        data.require_labels(self.name)
        subflow = self._subflow(settings, self.validation_parameter_settings)
        is_regression = subflow.estimator_type() == "regressor"
        splitter, runs = subflow.splitter(validation.splitter()), validation.run_numbers()
        draw = partial(draw_folds, data=data, runs=runs, is_regression=is_regression)
        folds = draw(splitter)
        if not all(len(fold.test) for fold in folds):
            raise InputError(f"{splitter.name} leaves {self.name} no data to validate on.")
        sink = scoring.sink().for_data(data, is_regression=is_regression)
        metric = scoring.metric or sink.default_metric()
        check = partial(sink.check_folds, metric, data)
        folds = _first_usable(folds, map(draw, validation.splitters_with_fewer_splits()), check)
        return run_search(
            strategy,
            settings.space.with_defaults(dict(untuned_values(settings.entries))),
            SubflowProblem(
                with_shared_windows(data, [*earlier, self], strategy.cache_mb), folds, sink, metric
            ),
            lambda point: [*earlier, *subflow.steps(point, splitter)],
            scoring.objective(sink, metric),
            title=self.name,
            metric=metric,
            nominal=settings.nominal,
            explore=partial(self._explore, strategy),
            n_jobs=settings.n_jobs or settings.parallelization.n_jobs(),
            use_cluster=settings.parallelization.uses_cluster(),
        )

    def _explore(self, strategy: Strategy, search: Search, space: Space) -> None:
        """Run one search through the hooks that a subclass may override."""
        self._running = _Running(strategy, search, space)
        try:
            self.re_init()
            self.prepare_optimization()
            search.choose(*self.get_best_parametrization())
        finally:
            del self._running  # it holds the data and the cache

    def _keep_details(self, details: Sequence[Any]) -> None:
        """Turn what the strategy left beside the trials into attributes."""

    # The trained node

    @property
    def sharing_(self) -> "pd.DataFrame":
        return sharing_table(self.record_)

    @property
    def best_estimator_(self) -> "Pipeline":
        from ...models.export import to_sklearn

        return to_sklearn(self)

    def _get_flow(self) -> NodeChain:
        """The trained subflow."""
        return NodeChain.of_trained(self.nodes_)

    def result_columns(self) -> dict[str, Any]:
        own = {"~~Pon_value~~": self.best_score_, "~~Pon_Iterations~~": self.n_evaluations_}
        return merged_columns([self.best_params_, own, super().result_columns()])

    def search_records(self) -> list[SearchRecord]:
        own = [self.record_] if "record_" in vars(self) else []
        return [*own, *(replace(record, is_nested=True) for record in super().search_records())]

    def _state(self) -> Mapping[str, Any]:
        trials = [row for record in self.search_records()[:1] for row in record.rows()]
        return {
            "best_parameters": self.best_params_,
            "objective": self.best_score_,
            "trials": trials,
        }


def _first_usable(
    folds: list[Fold], others: Iterable[list[Fold]], check: Callable[[list[Fold]], None]
) -> list[Fold]:
    """``folds``, or else the first of the others to pass the check. Its first error is raised."""
    try:
        check(folds)
        return folds
    except InputError:
        for other in others:
            with suppress(InputError):
                check(other)
                return other
        raise


def _hashable(value: Any) -> Any:
    if isinstance(value, Mapping):
        return _hashable(sorted(value.items(), key=repr))
    return tuple(map(_hashable, value)) if isinstance(value, list | tuple | np.ndarray) else value
