"""What all optimizer nodes have in common."""

import math
import sys
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import asdict, replace
from time import perf_counter
from typing import Any

import numpy as np

from ..._utils.keys import freeze
from ...context import current_context
from ...data import Batch
from ...engine.engine import Engine
from ...errors import InputError, SpecError
from ...search.loop import no_winner
from ...search.record import SearchRecord
from ...search.strategies.grid import check_axes, cross_product
from ...search.trial import Objective, Outcome, Point, level, smallest_values
from ...spec.sequence import final_estimator_type
from ...spec.variables import fill
from ..chain import NodeChain
from ..evaluation import draw_folds
from ..flow import merged_columns
from .parameters import OptimizerParameters
from .subflow import SubflowProblem


class ParameterOptimizationBase(OptimizerParameters):
    """Find the best values for the variables of a subflow, then behave as that subflow.

    The node splits its training data, scores candidates through a sink, and trains the best on
    all of that data. A subclass implements ``get_best_parametrization``, in which it calls
    ``evaluate_parametrizations``.

    Parameters
    ----------
    nodes : list
        The subflow, with ``~~VARIABLES~~``. It ends in a classifier or a regressor.
    optimization : mapping
        The strategy's own settings.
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

    Attributes
    ----------
    best_params_ : dict
    best_score_ : float
        The winner's objective on the inner folds. It is no estimate of held-out performance.
    record_ : SearchRecord
        Every trial.
    """

    # What a subclass implements, and what it calls

    def get_best_parametrization(self) -> tuple[dict[str, Any], float]:
        """Run the strategy, and return the best values with their objective."""
        raise NotImplementedError(f"{self.name} must implement get_best_parametrization.")

    def re_init(self) -> None:
        """Forget an earlier search. Called before each, as is ``prepare_optimization``."""

    def prepare_optimization(self) -> None:
        """Set up a search. Candidates can be evaluated from here on."""

    def evaluate_parametrizations(self, points: Sequence[dict[str, Any]]) -> list[float]:
        """The objective of each candidate; minus infinity for one that failed or was pruned."""
        if vars(self).get("search") is None:
            raise SpecError("candidates are evaluated during fit, in get_best_parametrization.")
        trials = self.search.evaluate([dict(point) for point in points])
        objectives = {freeze(t.params): t.objective for t in trials if t.is_complete}
        return [objectives.get(freeze(point), -math.inf) for point in points]

    def _ranges(self) -> Mapping[str, Any]:
        """Each variable's values or ``Bounds``, by which the report knows an edge."""
        return {}

    def expected_fits(self, n_folds: int) -> int | None:
        """The most fold fits that one search takes, if that is known."""
        return None

    def get_best_dict_entry(self, performance_dict: Mapping[Any, float]) -> tuple[dict, float]:
        """The best of ``{p2key(parameters): objective}``. Ties go to the smallest values."""
        trials = self.search.trials if vars(self).get("search") is not None else []
        given = {self.p2key(trial.params): trial.params for trial in trials}
        return _best_of([(dict(given.get(k, k)), value) for k, value in performance_dict.items()])

    @staticmethod
    def p2key(parameters: Mapping[str, Any]) -> tuple[tuple[str, Hashable], ...]:
        """Parameters as a key: their (name, value) pairs sorted by name, all as tuples."""
        return tuple((name, _hashable(parameters[name])) for name in sorted(parameters))

    @staticmethod
    def search_grid(parameter_ranges: Mapping[str, Sequence[Any]]) -> list[dict[str, Any]]:
        """Every combination of the values in ``parameter_ranges``."""
        ranges = fill(parameter_ranges, {})
        check_axes(ranges, "ranges")
        return cross_product(ranges)

    # Training

    def _train(self, data: Batch) -> None:
        self._training_data = data

    def _stop_training(self) -> None:
        data = self._training_data
        del self._training_data
        try:
            self.best_params_, self.best_score_ = self._optimize(data)
        finally:
            self.search: Any = None  # it holds the data and the cache
        final = self._subflow(self.final_training_parameter_settings)
        self._train_nodes(final.nodes(self.best_params_), data)

    def _optimize(self, data: Batch) -> tuple[dict[str, Any], float]:
        started, options = perf_counter(), self.options()
        problem, objective, engine = self._set_up(data, options)
        combinations = cross_product(self._nominal_axes())
        fits = self.expected_fits(engine.n_folds)
        winners, trials, fits_before = [], [], 0
        with engine.running(self.name, fits and fits * len(combinations)):
            if not current_context().nested:
                current_context().progress.aim(problem.metric, objective.sign)
            for nominal in combinations:
                evaluator = _WithValues(engine, nominal)
                self.search = options.new_search(evaluator, objective, tie_key=smallest_values)
                self.re_init()
                self.prepare_optimization()
                params, value = self.get_best_parametrization()
                winners.append(({**params, **nominal}, value))
                for trial in self.search.trials:
                    trial.params = {**trial.params, **nominal}
                    trial.fits_so_far += fits_before
                trials += self.search.trials
                fits_before += self.search.n_fits
        params, value = _best_of(winners)
        best = next((trial for trial in trials if freeze(trial.params) == freeze(params)), None)
        seconds, savings = perf_counter() - started, asdict(engine.savings)
        self.record_ = SearchRecord(
            self.name, problem.metric, objective, engine.n_folds, trials, best, seconds, savings
        )
        self.record_.grids = [self._ranges(), self._nominal_axes()]
        self.record_.nominal = list(self._nominal_axes())
        if self.debug:
            for trial in trials:
                outcome = trial.error or trial.prune_reason or f"{trial.objective:.6g}"
                print(f"{self.name} {dict(trial.params)}: {outcome}", file=sys.stderr)
        if not math.isfinite(value):
            raise no_winner(trials)
        self.n_evaluations_ = len(trials)
        return params, value

    def _set_up(self, data: Batch, options: Any) -> tuple[SubflowProblem, Objective, Engine]:
        validation, scoring, parallelization = self._sections()
        subflow = self._subflow(self.validation_parameter_settings)
        is_regression = final_estimator_type(subflow.typical_nodes()) == "regressor"
        splitter, runs = subflow.splitter(validation.splitter()), validation.run_numbers()
        folds = draw_folds(splitter, data, runs, is_regression=is_regression)
        if not all(len(fold.test) for fold in folds):
            raise InputError(f"{splitter.name} leaves {self.name} no data to validate on.")
        sink = scoring.sink().for_data(data, is_regression=is_regression)
        problem = SubflowProblem(data, folds, sink, scoring.metric or sink.default_metric())
        sink.check_folds(problem.metric, data, folds)
        engine = Engine(
            problem,
            lambda point: subflow.steps(point, splitter),
            n_jobs=getattr(options, "n_jobs", None) or parallelization.n_jobs(),
            use_cluster=parallelization.uses_cluster(),
            fit_timeout=options.fit_timeout,
            cache_mb=options.cache_mb,
        )
        return problem, scoring.objective(sink, problem.metric), engine

    def best_found(self) -> tuple[dict[str, Any], float]:
        """The best candidate of the running search, as ``get_best_parametrization`` returns it."""
        best = self.search.best
        return ({}, -math.inf) if best is None else (dict(best.params), best.objective)

    # The trained node

    def _get_flow(self) -> NodeChain:
        """The trained subflow."""
        flow = NodeChain([node.fresh() for node in self.nodes_])
        flow.nodes_, flow._is_trained = self.nodes_, True
        return flow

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


class _WithValues:
    """The engine, as one search of ``nominal_ranges`` sees it: with some variables fixed."""

    def __init__(self, engine: Engine, values: Mapping[str, Any]) -> None:
        self.n_folds = engine.n_folds
        self._engine, self._values = engine, values

    def __call__(
        self, jobs: Sequence[tuple[Point, int]], deadline: float = math.inf
    ) -> Sequence[Outcome | None]:
        if self._values:
            whole = {id(point): {**point, **self._values} for point, _ in jobs}
            jobs = [(whole[id(point)], fold) for point, fold in jobs]
        return self._engine(jobs, deadline)


def _best_of(scored: Sequence[tuple[dict[str, Any], float]]) -> tuple[dict[str, Any], float]:
    return min(scored, key=lambda entry: (-level(entry[1]), smallest_values(entry[0])))


def _hashable(value: Any) -> Any:
    if isinstance(value, Mapping):
        return _hashable(sorted(value.items(), key=repr))
    return tuple(map(_hashable, value)) if isinstance(value, list | tuple | np.ndarray) else value
