"""Analyses that train a chain again: a test against chance, importance and a learning curve."""

import math
import warnings
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

import numpy as np

from .._utils.keys import freeze
from .._utils.parameters import matches_type, require
from ..context import Progress, current_context, use_context
from ..data import Batch, Fold, TimeSeries
from ..data.labels import encode
from ..engine.cache import Cache
from ..engine.problem import Stage
from ..engine.windows import CACHE_MB, SharedWindows
from ..errors import InputError
from ..node.base import BaseNode
from ..node.guards import Dependence
from ..node.label_free import LabelFreeWork
from ..report.chance import scored
from ..report.findings import LearningCurve, PermutationTest
from ..report.scores import leading_metric, metric_of_each_split, tuned_metrics
from ..search.trial import Outcome
from .evaluation import Evaluation, HeldOutProblem, SplitResult, run_chains
from .folds import Folding
from .importance import ImportanceProblem, check_features, importance_of
from .relabelling import Relabelling

_MOST_PERMUTATIONS = 100_000
#: The points of a learning curve, as shares of each training part.
_SHARES = (0.1, 0.25, 0.5, 0.75, 1.0)


@dataclass(frozen=True)
class Requests:
    """Which of the analyses are wanted."""

    permutations: int = 0
    importance: bool = False
    learning_curve: bool = False

    def __post_init__(self) -> None:
        count = self.permutations
        is_valid = matches_type(count, int) and 0 <= count <= _MOST_PERMUTATIONS
        require(is_valid, "permutations", count, f"a whole number from 0 to {_MOST_PERMUTATIONS:,}")
        for name in ("importance", "learning_curve"):
            require(matches_type(value := getattr(self, name), bool), name, value, "True or False")


def follow_up(evaluations: Sequence[Evaluation], requests: Requests) -> None:
    """Fill in the ``follow_ups`` of the evaluations of one data set."""
    if requests == Requests():
        return
    finished = [evaluation for evaluation in evaluations if not evaluation.failures]
    tuned, by_metric = tuned_metrics(finished), defaultdict(list)
    for evaluation in finished:
        if (metric := leading_metric(evaluation, tuned)) is None:
            warnings.warn("There is no held-out score to analyse further.", stacklevel=1)
        else:
            by_metric[metric].append(evaluation)
    for metric, rivals in by_metric.items():
        alike = defaultdict(list)
        for evaluation in rivals:
            alike[id(evaluation.folding)].append(evaluation)
        tests: dict[int, tuple[str, np.ndarray]] = {}
        for peers in (_Peers(members, metric) for members in alike.values()):
            if requests.importance:
                peers.add_importance()
            # The real fits have warned already. These would do so about data that nobody gave.
            with warnings.catch_warnings(action="ignore"):
                if requests.learning_curve:
                    peers.add_learning_curve()
                if requests.permutations:
                    tests |= peers.permuted_scores(requests.permutations)
        if tests:
            _add_permutation_tests(rivals, metric, [tests[id(each)] for each in rivals])


@dataclass
class _ScoringProblem(HeldOutProblem):
    """Keeps the predictions, and spends no time on the sink's table of metrics."""

    #: The metric to compute on the training part, if any.
    train_metric: str | None = None

    def judge(self, stage: Stage, fold: Fold) -> tuple[float, SplitResult]:
        metrics = {}
        if (name := self.train_metric) is not None:
            metrics[name] = self.sink.metric(name, self.training_output(stage, fold))
        return 0.0, SplitResult(metrics, {}, stage.test[:], [], ())


class _Peers:
    """Evaluations with the same data, folds and sink, whose chains can share their work."""

    def __init__(self, members: Sequence[Evaluation], metric: str) -> None:
        self.members, self.first, self.metric = members, members[0], metric
        self.runs = sorted({run for each in members for run, _ in each.splits})
        self.folds = [fold for fold in self.first.folding.folds if fold.run in self.runs]
        self.sink, self.nodes = self.first.sink, [each.nodes for each in members]
        self.data, self.chains = _after_common_start(self.first.data, self.nodes)

    def add_importance(self) -> None:
        metric = metric_of_each_split(self.members, self.metric) or self.metric
        try:
            check_features(self.first.data)
        except InputError as error:  # the scores are there, and must not be lost to this
            warnings.warn(str(error), stacklevel=1)
            return
        problem = ImportanceProblem(self.first.data, self.folds, self.sink, metric)
        outcomes = run_chains(problem, self.nodes, "Importance")
        for evaluation, own in zip(self.members, outcomes, strict=True):
            evaluation.follow_ups.importance = importance_of(metric, own)

    def add_learning_curve(self) -> None:
        """A size is left out if the chain cannot be trained with so few samples."""
        curves = [LearningCurve(self.metric, [], [], []) for _ in self.members]
        for share in _SHARES:
            folds = [fold._replace(train=self._part_of(fold, share)) for fold in self.folds]
            problem = _ScoringProblem(self.data, folds, self.sink, self.metric)
            outcomes = run_chains(problem, self.chains, f"Learning curve, {share:.0%}")
            for curve, own in zip(curves, outcomes, strict=True):
                if math.isfinite(score := self._score(own)):
                    training = fmean(outcome.details.metrics[self.metric] for outcome in own)
                    curve.sizes.append(fmean(len(fold.train) for fold in folds))
                    curve.held_out.append(score)
                    curve.training.append(training if math.isfinite(training) else None)
        for evaluation, curve in zip(self.members, curves, strict=True):
            evaluation.follow_ups.learning_curve = curve

    def _part_of(self, fold: Fold, share: float) -> np.ndarray:
        """The latest training rows, or else a share of each class. It includes any smaller part."""
        train, times = np.asarray(fold.train), self.first.folding.dependence.times
        if times is not None:
            return train[np.argsort(np.argsort(-times[train], kind="stable")) < share * len(train)]
        has_classes = not self.first.is_regression and self.data.y.ndim == 1
        classes = encode(self.data.y[train])[1] if has_classes else np.zeros(len(train), int)
        order = np.lexsort((np.random.default_rng(fold.run).random(len(train)), classes))
        sizes = np.bincount(classes)
        places = np.argsort(order) - (sizes.cumsum() - sizes)[classes]
        return train[places < share * sizes[classes]]

    def permuted_scores(self, count: int) -> dict[int, tuple[str, np.ndarray]]:
        """By the id of each member: how the labels were permuted, and its scores with them."""
        relabelling = Relabelling.of(self.first.data, self._dependence())
        within_folds = relabelling.within(self.folds, self.first.data)
        keeps_folds = self.first.splitter is None or within_folds is not None
        relabelling = within_folds or relabelling
        progress, rows, cache = current_context().progress, [], Cache(CACHE_MB * 2**20)
        shared = LabelFreeWork(cache.get)
        progress.begin("Permutations", count)
        try:
            with use_context(progress=Progress()):
                for number in range(count):
                    labels = relabelling.draw(self.first.data, (self.runs[0], number))
                    rows.append(self._scores_with(labels, shared, keeps_folds=keeps_folds))
                    progress.advance(1)
        finally:
            cache.clear()  # its results refer to it, so it would wait for the garbage collector
            progress.end()
        columns = zip(self.members, np.transpose(rows), strict=True)
        return {id(member): (relabelling.scheme, scores) for member, scores in columns}

    def _dependence(self) -> Dependence:
        """Stored folds cannot be drawn again, so each test part keeps its labels, like a group."""
        if self.first.splitter is not None:
            return self.first.folding.dependence
        parts = np.zeros(len(self.first.data), int)
        for number, fold in enumerate(self.folds, 1):
            if fold.run == self.runs[0]:
                parts[fold.test] = number
        return Dependence(groups=parts)

    def _scores_with(
        self, labels: dict[str, Any], shared: LabelFreeWork, *, keeps_folds: bool
    ) -> list[float]:
        """Each chain's score with other labels; NaN if it has none.

        If labels move between the folds, these are drawn again. Stratified by the real labels, they
        would be unbalanced in the permuted ones, which lowers these scores and flatters the real.
        """
        first, folds = self.first, self.folds
        if first.splitter is not None and not keeps_folds:
            data, is_regression = first.data.replace(**labels), first.is_regression
            try:
                folding = Folding.draw(first.splitter, data, self.runs, is_regression=is_regression)
            except InputError:
                return [math.nan] * len(self.chains)
            folds = folding.folds
        permuted = shared.named(self.data.replace(**labels), "data")
        problem = _ScoringProblem(permuted, folds, self.sink)
        return list(map(self._score, run_chains(problem, self.chains, "")))

    def _score(self, outcomes: Sequence[Outcome]) -> float:
        if any(outcome.error for outcome in outcomes):
            return math.nan
        return scored(self.sink, self.metric, [each.details.predictions for each in outcomes])[0]


def _after_common_start(
    data: Batch, chains: list[list[BaseNode]]
) -> tuple[Batch, list[list[BaseNode]]]:
    """Do once what no label and no fold can change: the row-wise nodes that all chains begin with.

    Windows also keep what later filters make of them, in branches and in searches too.
    """
    while all(nodes[1:] and nodes[0].is_row_wise() for nodes in chains):
        if len({freeze(nodes[0]) for nodes in chains}) > 1:
            break
        given = data.take(np.arange(len(data)))  # a copy, since the node may write to its input
        try:
            output = chains[0][0].fresh().train_and_execute(given)
        except Exception:  # It has worked on each fold, so it fails on rows that no fold has.
            break
        if output.y is not given.y or output.weights is not given.weights:
            break  # It reworks them, and so has to get the permuted ones.
        data, chains = output, [nodes[1:] for nodes in chains]
    return SharedWindows.of(data, CACHE_MB) if type(data) is TimeSeries else data, chains


def _add_permutation_tests(
    rivals: Sequence[Evaluation], metric: str, permuted: Sequence[tuple[str, np.ndarray]]
) -> None:
    """Each real score is set against the best that any setting reaches under a permutation.

    So the p-value of the top setting allows for its having been picked (Westfall and Young, 1993).
    A permutation under which a setting has no score counts as beating the real scores.
    """
    sign = -1 if rivals[0].sink.is_loss(metric) else 1
    best = np.max([sign * scores for _, scores in permuted], axis=0)
    for evaluation, (scheme, scores) in zip(rivals, permuted, strict=True):
        score = scored(evaluation.sink, metric, evaluation.outputs())[0]
        n_worse = int(np.count_nonzero(best < sign * score - 1e-12 * abs(score)))
        evaluation.follow_ups.permutation_test = PermutationTest(
            metric,
            score,
            [each if math.isfinite(each) else None for each in scores.tolist()],
            (1 + len(best) - n_worse) / (1 + len(best)),
            scheme,
            len(rivals),
        )
