"""From evaluations to facts: the held-out scores, and the chance level of each."""

from __future__ import annotations

import math
import statistics
from collections.abc import Hashable, Sequence
from contextlib import suppress
from itertools import islice
from typing import TYPE_CHECKING

from ..data import PredictionVector
from ..data.labels import CONFUSION_COUNTS
from ..errors import FlowoptError
from .chance import chance, scored
from .comparison import Entrant, comparisons
from .diagnostics import diagnose
from .facts import DatasetFacts, EvaluationFacts, RunFacts, Score, SearchFacts, SplitFacts
from .findings import Pattern
from .giveaways import giveaway_warnings
from .scores import shown_metrics, tuned_metrics

if TYPE_CHECKING:
    from ..chain.evaluation import Evaluation, SplitResult
    from ..chain.folds import HeldOut
    from ..data import Dataset

_MOST_METRICS = 60
_NOT_SHOWN = ("train_", "T:", CONFUSION_COUNTS)
#: Settings that share a sink share their splits, and so their chance levels.
_Chances = dict[Hashable, float | None]


def run_facts(
    title: str,
    seconds: float,
    evaluations: Sequence[Evaluation],
    datasets: Sequence[Dataset] = (),
    warnings: Sequence[str] = (),
) -> RunFacts:
    finished = [evaluation for evaluation in evaluations if not evaluation.failures]
    tuned = tuned_metrics(finished)
    chances: _Chances = {}
    facts = [_evaluation_facts(evaluation, tuned, chances) for evaluation in finished]
    giveaways: dict[int, list[str]] = {}  # settings mostly share their data
    for evaluation, own in zip(finished, facts, strict=True):
        if id(evaluation.data.X) not in giveaways:
            giveaways[id(evaluation.data.X)] = _giveaways(evaluation)
        own.giveaways = giveaways[id(evaluation.data.X)]
    failures = [evaluation.failure_message() for evaluation in evaluations if evaluation.failures]
    entrants = [
        Entrant(evaluation, lead.metric, lead.value)
        for evaluation, own in zip(finished, facts, strict=True)
        if (lead := own.scores[0]).value is not None
    ]
    described = list(map(_dataset_facts, datasets))
    return RunFacts(title, seconds, facts, failures, described, [*warnings], comparisons(entrants))


def _giveaways(evaluation: Evaluation) -> list[str]:
    ties = evaluation.folding.dependence
    test = next(iter(evaluation.splits.values())).predictions
    if not isinstance(test, PredictionVector):
        return []
    groups = ties.copies if ties.groups is None else ties.groups
    return giveaway_warnings(evaluation.data, groups, is_regression=test.classes is None)


def _dataset_facts(dataset: Dataset) -> DatasetFacts:
    schema = [] if dataset.schema is None else dataset.schema.rows()
    return DatasetFacts(dataset.name, list(dataset.notes), schema)


def _evaluation_facts(
    evaluation: Evaluation, tuned: list[str], chances: _Chances
) -> EvaluationFacts:
    sink, splits, summary = evaluation.sink, evaluation.splits, evaluation.summary()
    scores = []
    for metric in shown_metrics(evaluation, tuned):
        with suppress(FlowoptError, KeyError):  # an optimizer's sink may have other metrics
            scores.append(_score(evaluation, metric, summary, chances))
    held_out = evaluation.folding.held_out()
    others = [name for name in summary if not name.startswith(_NOT_SHOWN)][:_MOST_METRICS]
    confusion, curves = diagnose(evaluation.outputs(), sink)
    return EvaluationFacts(
        evaluation.dataset,
        {str(name): str(value) for name, value in evaluation.setting.items()},
        sorted(scores, key=lambda score: score.value is None),
        {name: _finite(summary[name]) for name in others},
        [
            _split_facts(key, split, held_out[key])
            for key, (split, *_) in evaluation.distinct_splits().items()
        ],
        sink.curves(evaluation.outputs()),
        _finite(summary.get("Training_time", math.nan) * len(splits)),
        evaluation.notes(),
        confusion=confusion,
        diagnostics=list(curves),
        patterns=[Pattern(*each) for each in next(iter(splits.values())).patterns],
        follow_ups=evaluation.follow_ups,
    )


def _split_facts(key: tuple[int, int], split: SplitResult, held_out: HeldOut) -> SplitFacts:
    return SplitFacts(
        *key,
        len(split.predictions),
        list(map(SearchFacts.of, split.searches)),
        held_out.name,
        "" if held_out.within is None else str(held_out.within),
        list(map(str, held_out.subjects)),
    )


def _score(
    evaluation: Evaluation, metric: str, summary: dict[str, float], chances: _Chances
) -> Score:
    sink, distinct = evaluation.sink, evaluation.distinct_splits().values()
    splits = [split for repeats in distinct for split in repeats]
    tests = [split.predictions for split in splits]
    if metric in summary:
        value, by_split = summary[metric], [split.metrics[metric] for split in splits]
    else:
        value, by_split = scored(sink, metric, tests)
    in_turn = iter(by_split)
    by_split = [statistics.fmean(islice(in_turn, len(repeats))) for repeats in distinct]
    key = (id(sink), metric, *((len(test), str(getattr(test, "classes", ""))) for test in tests))
    if key not in chances and math.isfinite(value):
        chances[key] = chance(sink, metric, tests)
    return Score(
        metric,
        sink.is_loss(metric),
        _finite(value),
        list(map(_finite, by_split)),
        chances.get(key),
        getattr(sink, "sum_up_splits", False) or any(map(math.isnan, by_split)),
    )


def _finite(number: float) -> float | None:
    return float(number) if math.isfinite(number) else None
