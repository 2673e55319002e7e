"""One optimizer seen across the outer splits: what won, how firmly, and at what cost."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property
from statistics import fmean
from typing import NamedTuple

from ..engine.savings import Savings
from . import wording
from .facts import Candidate, EvaluationFacts, SearchFacts
from .labels import distinct_labels
from .variable import Variable

#: The characters that the winners' values may take as columns of a table.
_COLUMNS_WIDTH = 60


class Entry(NamedTuple):
    """A search, with the outer split that it served."""

    label: str
    search: SearchFacts
    #: The leading metric of that split's held-out part.
    held_out: float | None = None


class Model(NamedTuple):
    """An alternative of the space, across the searches."""

    label: str
    #: The mean inner score of its best candidates; ``None`` if none was completed.
    score: float | None
    #: How far they were behind the best of all, on average.
    behind: float | None
    wins: int
    #: The searches in which it has a complete candidate.
    n_searches: int


class Tuning:
    """The searches of one optimizer. All of their scores are inner scores."""

    def __init__(self, entries: Sequence[Entry]) -> None:
        self.entries = entries
        self.searches = [entry.search for entry in entries]
        self.first = first = self.searches[0]
        keys = dict.fromkeys(key for search in self.searches for key in search.ranges)
        self.variables = [Variable(key, self.searches) for key in keys]
        self.candidates = [each for search in self.searches for each in search.candidates]
        self.counts = Counter(candidate.status for candidate in self.candidates)
        self.title = wording.one_line(first.strategy) + " (nested)" * first.is_nested
        self.objective = wording.one_line(first.metric)
        if weight := first.sign * first.std_weight:
            self.objective += f" {'-' if weight > 0 else '+'} {abs(weight):g} sd"
        self.score_name = f"inner {self.objective}"

    @property
    def is_unanimous(self) -> bool:
        winners = [search.winner.params for search in self.searches if search.winner]
        return all(params == winners[0] for params in winners)

    @property
    def has_columns(self) -> bool:
        """Whether the winners are best compared in a column for each variable."""
        n, variables = len(self.searches), self.variables
        widths = (max(map(len, [v.name, *(v.labels[won] for won in v.wins)])) for v in variables)
        is_full = all(variable.wins.total() == n for variable in variables)
        return n > 1 and is_full and sum(widths) <= _COLUMNS_WIDTH

    @cached_property
    def models(self) -> list[Model]:
        """The alternatives that were compared, the best first."""
        texts = dict.fromkeys(text for search in self.searches for text in search.leaders)
        models = [self._model(*pair) for pair in distinct_labels(texts).items()]
        return sorted(models, key=lambda each: math.inf if each.behind is None else each.behind)

    def _model(self, text: str, label: str) -> Model:
        scores, gaps, wins = [], [], 0
        for search in self.searches:
            if (number := search.leaders.get(text)) is not None:
                leader = search.candidates[number]
                scores.append(search.score(leader))
                gaps.append(max(each.objective for each in search.complete) - leader.objective)
                wins += number == search.best_trial
        if not scores:
            return Model(label, None, None, 0, 0)
        return Model(label, fmean(scores), fmean(gaps), wins, len(scores))

    def standing(self, model: Model) -> str:
        """How often the model won, and where it could not be compared."""
        n = len(self.searches)
        if not model.n_searches:
            return "no candidate was completed"
        won = f"won {model.wins} of {n}" if n > 1 else "won" * model.wins
        return won + f", completed in only {model.n_searches}" * (model.n_searches < n)

    @property
    def n_fits(self) -> int:
        return sum(candidate.n_folds_used for candidate in self.candidates)

    @property
    def n_fits_skipped(self) -> int:
        """The fold fits that pruned candidates did without."""
        return sum(
            search.n_folds - candidate.n_folds_used
            for search in self.searches
            for candidate in search.candidates
            if candidate.status == "pruned"
        )

    @cached_property
    def savings(self) -> Savings:
        return Savings.total(Savings(**search.savings) for search in self.searches)

    @property
    def seconds_unshared(self) -> float:
        """An estimate. A fit that failed has no time of its own, but took as long either way."""
        return max(sum(each.runtime for each in self.candidates), self.savings.seconds_spent)

    def labelled(self, params: dict[str, str]) -> dict[str, str]:
        """A candidate's values as labels, by the names of their variables."""
        return {v.name: v.labels[params[v.key]] for v in self.variables if v.key in params}

    def slowest(self, limit: int) -> list[tuple[dict[str, str], float]]:
        """The candidates whose fits take longest alone, with their seconds per fit."""
        alike: dict[tuple[tuple[str, str], ...], list[Candidate]] = {}
        for candidate in self.candidates:
            if candidate.status != "failed":
                alike.setdefault(tuple(candidate.params.items()), []).append(candidate)
        timed = [(same[0].params, _seconds_per_fit(same)) for same in alike.values()]
        return sorted(timed, key=lambda entry: -entry[1])[:limit]


def causes(candidates: Iterable[Candidate], status: str) -> list[tuple[str, int]]:
    """Why candidates were ``pruned`` or ``failed``, the most frequent cause first."""
    reasons = Counter(each.reason for each in candidates if each.status == status)
    return [(wording.both_ends(reason, 1000), times) for reason, times in reasons.most_common()]


def _seconds_per_fit(candidates: Iterable[Candidate]) -> float:
    seconds, fits = zip(*((each.runtime, each.n_folds_used) for each in candidates), strict=True)
    return sum(seconds) / max(sum(fits), 1)


def split_labels(evaluation: EvaluationFacts) -> list[str]:
    """A name for each split, with what it held out: ``Split 3 (sub-01: ses-02)``."""
    has_runs = len({split.run for split in evaluation.splits}) > 1
    labels = []
    for split in evaluation.splits:
        label = f"Run {split.run}, split {split.fold}" if has_runs else f"Split {split.fold}"
        tested = ": ".join(filter(None, [split.within, split.held_out]))
        labels.append(f"{label} ({wording.one_line(tested, 60)})" if tested else label)
    return labels


def tunings_of(evaluation: EvaluationFacts) -> list[Tuning]:
    """The chain's optimizers in order. Which are nested in a winner may differ between splits."""
    found: dict[tuple[object, ...], list[Entry]] = {}
    scores = evaluation.scores[0].by_split
    for label, split, score in zip(
        split_labels(evaluation), evaluation.splits, scores, strict=True
    ):
        for number, search in enumerate(split.searches):
            key = (number, search.strategy, search.metric, search.sign, search.is_nested)
            if search.candidates:  # a user's strategy may choose without trying any
                found.setdefault(key, []).append(Entry(label, search, score))
    return [Tuning(entries) for entries in found.values()]


def scope(evaluation: EvaluationFacts) -> str:
    """How the leading score comes about."""
    score, splits = evaluation.scores[0], wording.count(len(evaluation.splits), "split")
    if score.value is None:
        has_data = any(split.n_test for split in evaluation.splits)
        return "not defined on these splits" if has_data else "the splitter holds no data out"
    if len(evaluation.splits) == 1:
        return f"one split with {wording.count(evaluation.splits[0].n_test, 'test sample')}"
    if score.is_pooled:
        undefined = score.by_split.count(None)
        return f"pooled over {splits}" + f", since {undefined} have no score alone" * bool(
            undefined
        )
    return f"mean ± standard deviation over {splits}"
