"""Scoring chains on held-out data."""

import math
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from operator import itemgetter
from pathlib import Path
from time import perf_counter
from typing import TYPE_CHECKING, Any, NamedTuple

from .._utils.keys import freeze
from ..context import current_context
from ..data import Batch, Dataset, Fold
from ..engine.base import BaseEngine
from ..engine.engine import Engine
from ..engine.outer import OuterEngine
from ..engine.problem import Problem, Stage
from ..errors import InputError, SearchError, SpecError
from ..node.base import BaseNode, type_name
from ..node.chaining import executed
from ..node.registry import find_class
from ..node.roles import SinkNode, SourceNode, SplitterNode
from ..report.findings import FollowUps
from ..search.trial import Outcome
from ..spec.sequence import Parts, final_estimator_type, take_apart
from .covariances import with_shared_windows
from .flow import merged_columns, store_states
from .folds import Folding, about_inner_splitter
from .patterns import spatial_patterns
from .split_result import SPLIT_CODEC, TIME_METRICS, SplitResult
from .trials import as_trials

if TYPE_CHECKING:
    import pandas as pd

DEFAULT_SINK = "Classification_Performance_Sink"


class Variant(NamedTuple):
    """A chain under one setting of an operation's parameters."""

    setting: Mapping[str, Any]
    nodes: list[BaseNode]


@dataclass
class Evaluation:
    """One variant on one data set, over all runs and splits."""

    dataset: str
    setting: Mapping[str, Any]
    sink: SinkNode
    #: By run, counted from 0, and fold, counted from 1. A failed split has no entry.
    splits: dict[tuple[int, int], SplitResult]
    #: The cause for each split that failed.
    failures: dict[tuple[int, int], str]
    #: What the splitter was given, and what it made of that.
    data: Batch
    folding: Folding
    #: The splits of runs that have the very folds of an earlier run, each with its original.
    repeats: dict[tuple[int, int], tuple[int, int]] = field(default_factory=dict)
    #: What made the folds, unless they were stored with the data; and the nodes after it.
    splitter: SplitterNode | None = None
    nodes: list[BaseNode] = field(default_factory=list)
    follow_ups: FollowUps = field(default_factory=FollowUps)

    def __post_init__(self) -> None:
        """Forget each run that repeats both the folds and the results of an earlier one.

        If a seed gives other results on the same folds, the run stays.
        """
        if not self.repeats or self.failures:
            return
        rows: dict[int, set[Hashable]] = defaultdict(set)
        for key, split in self.splits.items():
            metrics = split.repeatable_metrics()
            rows[key[0]].add(freeze([self.repeats.get(key, key), metrics, split.columns]))
        first_runs = {frozenset(own): run for run, own in reversed(rows.items())}.values()
        self.splits = {key: split for key, split in self.splits.items() if key[0] in first_runs}

    @property
    def is_regression(self) -> bool:
        return final_estimator_type(self.nodes) == "regressor"

    def outputs(self) -> list[Batch]:
        """What the chain gave for the test part of each split."""
        return [split.predictions for split in self.splits.values()]

    def tested_rows(self) -> dict[tuple[int, int], Any]:
        """The rows of ``data`` that each of the ``splits`` held out."""
        folds = dict(zip(self.folding.keys(), self.folding.folds, strict=True))
        return {key: folds[key].test for key in self.splits}

    def distinct_splits(self) -> dict[tuple[int, int], list[SplitResult]]:
        """The results on each split: several, if runs with other seeds repeated it."""
        results = defaultdict(list)
        for key, split in self.splits.items():
            results[self.repeats.get(key, key)].append(split)
        return results

    def notes(self) -> list[str]:
        """Sentences on how the data was split."""
        if not self.repeats:
            return self.folding.notes()
        repeating = len({run for run, _ in self.repeats})
        total = self.folding.n_runs
        note = f"The same folds recur in {repeating} of {total} runs, which add no splits."
        if self.repeats.keys() & self.splits.keys():
            note += " A split's score is the mean over their seeds."
        return [*self.folding.notes(), note]

    def keys(self, run: int, fold: int) -> dict[str, Any]:
        return {
            "__Dataset__": self.dataset,
            **self.setting,
            "__Key_Run__": run,
            "__Key_Fold__": fold,
        }

    def summary(self, run: int | None = None) -> dict[str, float]:
        """Each metric over the splits of all runs, or of one."""
        splits = [split for key, split in self.splits.items() if run in (None, key[0])]
        return self.sink.summary([s.metrics for s in splits], [s.predictions for s in splits])

    def rows(self) -> Iterator[dict[str, Any]]:
        """The rows of ``results.csv``."""
        if self.sink.sum_up_splits:
            for run in dict.fromkeys(run for run, _ in self.splits):
                yield {**self.keys(run, 1), "__Run__": f"Run_{run}", **self.summary(run)}
            return
        held_out = self.folding.held_out()
        has_names = any(each.name for each in held_out.values())
        for (run, fold), split in self.splits.items():
            names = {"__Run__": f"Run_{run}", "__Split__": f"__Split_{fold}"}
            if held_out[run, fold].within is not None:
                names["__Within__"] = held_out[run, fold].within
            if has_names:
                names["__Held_Out__"] = held_out[run, fold].name
            yield {**self.keys(run, fold), **names, **split.columns, **split.metrics}

    def store_states(self, folder: Path) -> None:
        for (run, fold), split in self.splits.items():
            store_states(split.fitted, folder / f"run{run}", fold - 1)

    def failure_message(self) -> str:
        (run, fold), cause = next(iter(self.failures.items()))
        setting = [f"{name}={value}" for name, value in self.setting.items()]
        return describe_failure([self.dataset, *setting], run, fold, cause)

    def require_complete(self) -> None:
        if self.failures:
            raise SearchError(self.failure_message())


def describe_failure(names: Sequence[str], run: int, split: int, cause: str) -> str:
    """``names`` are those of the data set and of the setting."""
    where = ", ".join(filter(None, [*names, f"run {run}", f"split {split}"]))
    return f"The chain failed on {where}: {cause}"


def results_table(evaluations: Iterable[Evaluation]) -> "pd.DataFrame":
    """A row per data set, setting, run and split. A failed split is an error, never a gap."""
    import pandas as pd

    rows: list[dict[str, Any]] = []
    for evaluation in evaluations:
        evaluation.require_complete()
        rows += evaluation.rows()
    return pd.DataFrame(rows)


def generated_data(nodes: Sequence[BaseNode]) -> Batch:
    """The data of a source that makes its own."""
    for node in nodes:
        if isinstance(node, SourceNode) and (data := node.generate()) is not None:
            return data
    raise InputError("There is no input: pass X in Python, or --input or input_path in a run.")


def draw_folds(
    splitter: SplitterNode, data: Batch, runs: Iterable[int], *, is_regression: bool
) -> list[Fold]:
    """The guarded folds of an optimizer. A run that repeats the folds of another adds none."""
    try:
        folding = Folding.draw(splitter, data, runs, is_regression=is_regression, for_search=True)
    except InputError as error:
        raise about_inner_splitter(error, splitter, data) from None
    return folding.without_repeats().folds


def evaluate(
    variants: Sequence[Variant], dataset: Dataset, runs: Sequence[int]
) -> list[Evaluation]:
    """Evaluate each variant. Those that split and score alike share work as candidates do."""
    parts = [take_apart(variant.nodes) for variant in variants]
    alike: dict[Hashable, list[int]] = defaultdict(list)
    for index, (before, splitter, after, sink) in enumerate(parts):
        alike[freeze([before, splitter, sink, final_estimator_type(after)])].append(index)

    results: dict[int, Evaluation] = {}
    prepared = Preparation(dataset.data)
    for members in alike.values():
        first = parts[members[0]]
        own_data = dataset._replace(data=prepared.by(first.before))
        problem, folding = _held_out_problem(first, own_data, runs)
        repeats = folding.repeats()
        outcomes = run_chains(problem, [parts[index].after for index in members], dataset.name)
        for index, own in zip(members, outcomes, strict=True):
            by_split = dict(zip(folding.keys(), own, strict=True))
            results[index] = Evaluation(
                dataset.name,
                dataset.setting_with(variants[index].setting),
                problem.sink,
                {key: o.details for key, o in by_split.items() if not o.error},
                {key: outcome.error for key, outcome in by_split.items() if outcome.error},
                problem.data,
                folding,
                repeats,
                first.splitter,
                parts[index].after,
            )
    return [results[index] for index in range(len(variants))]


class Preparation:
    """Runs the nodes before the splitter, reusing what they share with the previous chain's."""

    def __init__(self, data: Batch) -> None:
        self._path: list[tuple[Hashable, Batch]] = [(None, data)]

    def by(self, nodes: Sequence[BaseNode]) -> Batch:
        for depth, node in enumerate(nodes, start=1):
            if len(self._path) <= depth or self._path[depth][0] != freeze(node):
                data = self._path[depth - 1][1]
                node.get_output_type(type_name(data))
                self._path[depth:] = [(freeze(node), node.fresh().train_and_execute(data))]
        return self._path[len(nodes)][1]


@dataclass
class HeldOutProblem(Problem):
    sink: SinkNode
    is_search = False

    def judge(self, stage: Stage, fold: Fold) -> tuple[float, SplitResult]:
        started = perf_counter()
        test = stage.test[:] if len(stage.test) else stage.train[:0]  # this makes the predictions
        per_sample = (perf_counter() - started) / (len(test) or math.nan)
        times = dict(zip(TIME_METRICS, (stage.seconds, per_sample), strict=True))
        train = self.training_output(stage, fold) if self.sink.calc_train else None
        return 0.0, SplitResult(
            self.sink.metrics(test, train) | (times if self.sink.measure_times else {}),
            merged_columns(node.result_columns() for node in stage.fitted),
            test,
            [record for node in stage.fitted for record in node.search_records()],
            stage.fitted if any(node.stores() for node in stage.fitted) else (),
            spatial_patterns(stage.fitted) if fold is self.folds[0] else (),
        )

    def training_output(self, stage: Stage, fold: Fold) -> Batch:
        """The chain's output for the real training rows, not for those that a sampler made."""
        if any(node.resamples() for node in stage.fitted):
            return executed(stage.fitted, self.data.take(fold.train))
        return stage.train


def _held_out_problem(
    parts: Parts, dataset: Dataset, runs: Sequence[int]
) -> tuple[HeldOutProblem, Folding]:
    sink = _sink_of(parts)
    dataset = dataset._replace(data=checked_input(parts, dataset.data, sink))
    is_regression = final_estimator_type(parts.after) == "regressor"
    data, folding = split_dataset(parts.splitter, dataset, runs, is_regression=is_regression)
    sink = sink.for_data(data, is_regression=is_regression)
    return HeldOutProblem(data, folding.folds, sink), folding


def _sink_of(parts: Parts) -> SinkNode:
    return parts.sink or find_class(DEFAULT_SINK)()


def check_suits(nodes: Sequence[BaseNode], prepared: Preparation) -> None:
    """Raise what an evaluation would about the data's type and labels. Nothing is trained."""
    parts = take_apart(nodes)
    data = prepared.by(parts.before)
    if (kind := final_estimator_type(parts.after)) in ("classifier", "regressor"):
        sink = _sink_of(parts)
        sink.for_data(checked_input(parts, data, sink), is_regression=kind == "regressor")


def checked_input(parts: Parts, data: Batch, sink: SinkNode) -> Batch:
    """The samples that are to be split, if the nodes after the splitter and the sink take them."""
    data_type = type_name(data)
    for node in parts.after:
        data_type = node.get_output_type(data_type)
    data = as_trials(data, parts.after)
    data.require_labels("An evaluation")
    sink.get_output_type(data_type)
    return data


def split_dataset(
    splitter: SplitterNode | None, dataset: Dataset, runs: Sequence[int], *, is_regression: bool
) -> tuple[Batch, Folding]:
    """The data for the nodes after the splitter, and its folds: the stored ones, or new ones."""
    if dataset.folds is not None:
        if splitter is not None:
            raise SpecError(f"{dataset.name} is split already. Remove {splitter.name}.")
        stored = list(dataset.folds.values())
        folds = [fold._replace(run=run) for run in runs for fold in stored[run % len(stored)]]
        return dataset.data, Folding(folds)
    if splitter is None:
        raise SpecError(
            "the chain has no splitter, so there is no held-out data to score. Put CV_Splitter "
            "or TrainTestSplitter before the first node that learns."
        )
    data = splitter.handed_on(dataset.data)
    return data, Folding.draw(splitter, data, runs, is_regression=is_regression)


def run_chains(problem: Problem, chains: list[list[BaseNode]], title: str) -> list[list[Outcome]]:
    """The outcomes of each chain on each fold."""
    problem = replace(problem, data=with_shared_windows(problem.data, chains))
    n_jobs, nodes_for = current_context().n_jobs, itemgetter("nodes")
    if any(node.runs_searches() for nodes in chains for node in nodes):
        engine: BaseEngine = OuterEngine(problem, nodes_for, n_jobs=n_jobs)
    else:
        engine = Engine(problem, nodes_for, n_jobs=n_jobs, use_cluster=True, codec=SPLIT_CODEC)
    points, n_folds = [{"nodes": nodes} for nodes in chains], len(problem.folds)
    with engine.running(title or "Splits", len(points) * n_folds):
        outcomes = engine([(point, fold) for point in points for fold in range(n_folds)])
    finished = [outcome for outcome in outcomes if outcome is not None]
    return [finished[start : start + n_folds] for start in range(0, len(finished), n_folds)]
