"""Settings against the best, paired by split, by subject or by data set."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Hashable, Mapping, Sequence
from hashlib import sha256
from statistics import fmean
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ..data import Batch
from ..data.labels import encode
from ..data.levels import natural_order
from . import paired, wording
from .chance import scored
from .findings import Comparison, Standing
from .labels import labels_of_settings
from .scores import metric_of_each_split, split_scores

if TYPE_CHECKING:
    from ..chain.evaluation import Evaluation

#: More subjects than this are the rows of a table rather than those of a study.
_MOST_SUBJECTS = 500
#: Scores that differ by less than this share of their size differ only by rounding.
_TOLERANCE = 1e-12

#: A setting's score for each split, subject or data set.
Scores = Mapping[Any, float]


class Entrant(NamedTuple):
    """An evaluation, the metric that it is judged by, and its score over all splits."""

    evaluation: Evaluation
    metric: str
    score: float

    @property
    def setting(self) -> dict[str, str]:
        return {str(name): str(value) for name, value in self.evaluation.setting.items()}


def comparisons(entrants: Sequence[Entrant]) -> list[Comparison]:
    """One for each data set that has several settings or subjects, and then one over them all."""
    by_metric: dict[str, dict[str, list[Entrant]]] = defaultdict(lambda: defaultdict(list))
    for entrant in entrants:
        by_metric[entrant.metric][entrant.evaluation.dataset].append(entrant)
    found = []
    for by_dataset in by_metric.values():
        found += [_over_subjects(own) or _over_splits(own) for own in by_dataset.values()]
        found.append(_over_datasets(by_dataset))
    return [comparison for comparison in found if comparison is not None]


def _over_subjects(entrants: Sequence[Entrant]) -> Comparison | None:
    scores = []
    for evaluation, metric, _ in entrants:
        scores.append(_by_subject(evaluation, metric))
        if len(scores[-1]) < 2 or scores[-1].keys() != scores[0].keys():
            return None
    comparison = _comparison(entrants, entrants[0].metric, "subject", scores)
    comparison.differs_from_splits = any(
        wording.score(fmean(own.values())) != wording.score(entrant.score)
        for entrant, own in zip(entrants, scores, strict=True)
    )
    return comparison


def _by_subject(evaluation: Evaluation, metric: str) -> Scores:
    """Empty unless each subject has a score, which one with a single class may lack."""
    if (subjects := evaluation.data.subjects) is None or len(set(subjects)) > _MOST_SUBJECTS:
        return {}
    parts: dict[Any, list[Batch]] = defaultdict(list)
    for test in evaluation.outputs():
        if test.subjects is None:
            return {}
        names, codes = encode(test.subjects, "subjects")
        for code, name in enumerate(names.tolist()):
            parts[name].append(test.take(np.flatnonzero(codes == code)))
    scores = {}
    for name in sorted(parts, key=natural_order):
        scores[name] = scored(evaluation.sink, metric, parts[name])[0]
        if not math.isfinite(scores[name]):
            return {}
    return scores


def _over_splits(entrants: Sequence[Entrant]) -> Comparison | None:
    evaluations = [entrant.evaluation for entrant in entrants]
    if len(entrants) < 2 or not (metric := metric_of_each_split(evaluations, entrants[0].metric)):
        return None
    folds = [fold for each in evaluations for fold in each.folding.folds]
    ratio = sum(len(fold.test) for fold in folds) / sum(len(fold.train) for fold in folds)
    return _comparison(
        entrants, metric, "split", [_by_split(e, metric) for e in evaluations], ratio
    )


def _by_split(evaluation: Evaluation, metric: str) -> Scores:
    """Splits are known by their test samples, so those that recur count once."""
    scores, tested = defaultdict(list), evaluation.tested_rows().values()
    for rows, score in zip(tested, split_scores(evaluation, metric), strict=True):
        scores[sha256(np.sort(rows).astype(np.int64).tobytes()).digest()].append(score)
    return {test: fmean(own) for test, own in scores.items()}


def _over_datasets(by_dataset: Mapping[str, Sequence[Entrant]]) -> Comparison | None:
    """Only the settings that have a score on every data set take part."""
    by_setting: dict[Hashable, dict[str, Entrant]] = defaultdict(dict)
    for name, entrants in by_dataset.items():
        seen: Counter[Hashable] = Counter()  # hide_parameters can leave several settings alike
        for entrant in entrants:
            seen[setting := tuple(entrant.setting.items())] += 1
            by_setting[setting, seen[setting]][name] = entrant
    complete = [own for own in by_setting.values() if len(own) == len(by_dataset)]
    if len(by_dataset) < 2 or len(complete) < 2:
        return None
    firsts = [next(iter(own.values())) for own in complete]
    scores = [{name: entrant.score for name, entrant in own.items()} for own in complete]
    return _comparison(firsts, firsts[0].metric, "data set", scores)


def _comparison(
    entrants: Sequence[Entrant],
    metric: str,
    unit: Any,
    scores: Sequence[Scores],
    test_to_train: float = 0.0,
) -> Comparison:
    first = entrants[0].evaluation
    is_loss, means = first.sink.is_loss(metric), [fmean(own.values()) for own in scores]
    order = sorted(range(len(means)), key=means.__getitem__, reverse=not is_loss)
    best, labels = order[0], _labels(entrants, is_loss)
    names = [] if unit == "split" else list(scores[best])
    standings = [
        Standing(
            entrants[index].setting,
            labels[index],
            means[index],
            means[index] - means[best],
            scores=[scores[index][name] for name in names],
        )
        for index in order
    ]
    dataset = None if unit == "data set" else first.dataset
    comparison = Comparison(
        dataset, metric, is_loss, unit, len(scores[best]), standings, list(map(str, names))
    )
    add_tests(comparison, [scores[index] for index in order], test_to_train)
    return comparison


def _labels(entrants: Sequence[Entrant], is_loss: bool) -> dict[int, str]:
    """Settings that look alike are numbered as in the ranking, whose order can be another."""
    ranking = sorted(range(len(entrants)), key=lambda i: entrants[i].score, reverse=not is_loss)
    labels = labels_of_settings([entrants[index].setting for index in ranking])
    return dict(zip(ranking, labels, strict=True))


def add_tests(comparison: Comparison, scores: Sequence[Scores], test_to_train: float) -> None:
    """Give an interval and a p-value to each setting whose scores pair with those of the best."""
    best, tested, p_values = np.array(list(scores[0].values())), [], []
    for standing, own in zip(comparison.standings[1:], scores[1:], strict=True):
        if len(own) < 2 or own.keys() != scores[0].keys():
            continue
        differences = np.array([own[unit] for unit in scores[0]]) - best
        differences[np.abs(differences) <= _TOLERANCE * np.abs(best)] = 0
        standing.low, standing.high = paired.interval(
            differences, test_to_train, comparison.n_tests
        )
        tested.append(standing)
        p_values.append(
            paired.corrected_t_test(differences, test_to_train)
            if comparison.unit == "split"
            else paired.signed_rank_test(differences)
        )
    corrected = paired.holm(np.array(p_values), comparison.n_tests)
    for standing, p_value in zip(tested, corrected.tolist(), strict=True):
        standing.p_value = p_value
