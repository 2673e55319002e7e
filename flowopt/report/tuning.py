"""One optimizer seen across the outer splits: what won, how firmly, and at what cost."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property
from statistics import fmean
from typing import NamedTuple, cast

from ..engine.savings import Savings
from . import wording
from .facts import Candidate, EvaluationFacts, SearchFacts
from .labels import distinct_labels

#: The characters that a value gets in a table, and on an axis.
_LABEL_WIDTH, TICK_WIDTH = 60, 24
#: The usual names of parameters that count something, and of those that are a share of the whole.
_COUNT = re.compile(r"(^|_)(k|n|depth|components|features|neighbors|leaf)(_|$)", re.IGNORECASE)
_SHARE = re.compile(r"ratio|fraction|subsample|colsample|max_(features|samples)", re.IGNORECASE)


class Variable:
    """A parameter's values in order: the numbers rising, then the others as listed."""

    def __init__(self, key: str, searches: Sequence[SearchFacts]) -> None:
        self.key, self.name = key, wording.name(key)
        self._searches = [search for search in searches if key in search.ranges]
        listed = [text for search in self._searches for text in search.ranges[key]]
        tried = [text for search in self._searches for text in self._tried(search)]
        texts = dict.fromkeys([*listed, *tried])
        numbers = {text: n for text in texts if (n := wording.as_number(text)) is not None}
        self._numbers = dict(sorted(numbers.items(), key=lambda entry: entry[1]))
        self.values = [*self._numbers, *(text for text in texts if text not in numbers)]
        #: Whether there is a range with an inside.
        self.is_ordered = len(numbers) > 2
        #: Whether values stand at their own size on an axis, rather than evenly spaced.
        self.is_continuous = len(numbers) == len(texts) > max(len(set(listed)), 2)
        low, high = min(numbers.values(), default=0), max(numbers.values(), default=0)
        self.is_logarithmic = self.is_continuous and 0 < 100 * low <= high
        self.positions = (
            self._numbers if self.is_continuous else {v: i for i, v in enumerate(self.values)}
        )
        #: How often each value won, the most frequent first.
        self.wins = Counter(won for s in self._searches if (won := self.chosen(s)) is not None)

    def _tried(self, search: SearchFacts) -> list[str]:
        return [candidate.params[self.key] for candidate in self.having(search.candidates)]

    def chosen(self, search: SearchFacts) -> str | None:
        return None if search.winner is None else search.winner.params.get(self.key)

    @cached_property
    def labels(self) -> dict[str, str]:
        return self.labels_within(_LABEL_WIDTH)

    def labels_within(self, width: int) -> dict[str, str]:
        """Each value in few characters, but enough to tell the listed ones apart."""
        if self.is_continuous:
            return {text: wording.value(text) for text in self.values}
        return distinct_labels(self.values, width)

    @property
    def abridged(self) -> dict[str, str]:
        """The values that a figure cannot show whole, by their labels there."""
        words = (text for text in self.values if text not in self._numbers)
        labels = self.labels_within(TICK_WIDTH)
        pairs = ((labels[text], wording.whole_value(text)) for text in words)
        return {label: whole for label, whole in pairs if label != whole}

    def share(self, text: str) -> float:
        """Where a value lies in the range, from 0 to 1."""
        scale = math.log if self.is_logarithmic else float
        low, here, high = (
            scale(self.positions[v]) for v in (self.values[0], text, self.values[-1])
        )
        return (here - low) / (high - low) if high > low else 0.5

    @cached_property
    def edges(self) -> dict[str, int]:
        """In how many searches the ``lowest`` and the ``highest`` value won."""
        return dict(Counter(side for search in self._searches if (side := self._edge(search))))

    def _edge(self, search: SearchFacts) -> str | None:
        """The end of the range at which the winner lies, if better values may lie beyond it.

        Two values have no inside, and ``None`` among numbers means that there is no limit.
        """
        won = self._numbers.get(self.chosen(search) or "")
        texts = search.winning_grid.get(self.key) or [
            *search.ranges[self.key],
            *self._tried(search),
        ]
        listed = {self._numbers[text] for text in texts if text in self._numbers}
        bounds = search.bounds.get(self.key, {})
        if won is None or len(listed) < (2 if bounds else 3):
            return None
        numbers = sorted(listed - self._always_failing(search))
        if len(numbers) < 2 or self._is_tied(search, listed):
            return None
        for side, ordered in (("lowest", numbers), ("highest", numbers[::-1])):
            end, inner, other_end = ordered[0], ordered[1], ordered[-1]
            # A walk that stops far from its bound was not held back by it.
            is_near = self._is_near(bounds.get(side, end), end, inner, other_end)
            is_open = side == "highest" and not {"None", "inf"}.isdisjoint(texts)
            if won == end and is_near and not is_open and not self._is_limit(side, end, search):
                return side
        return None

    def _is_near(self, bound: float, end: float, inner: float, other_end: float) -> bool:
        """Whether the gap to the bound is small beside the last step and all that was tried."""
        scale = math.log if self.is_logarithmic and min(bound, end, other_end) > 0 else float
        gap, step, span = (abs(scale(x) - scale(end)) for x in (bound, inner, other_end))
        return gap <= min(2 * step, span / 4)

    def _always_failing(self, search: SearchFacts) -> set[float | None]:
        failed: set[float | None] = set()
        working: set[float | None] = set()
        for candidate in self.having(search.candidates):
            number = self._numbers.get(candidate.params[self.key])
            (failed if candidate.status == "failed" else working).add(number)
        return failed - working

    def _is_tied(self, search: SearchFacts, listed: set[float]) -> bool:
        """Whether another value scores exactly as well, so that the order of the list chose."""
        return any(
            candidate.objective == cast(Candidate, search.winner).objective
            and candidate.params[self.key] != self.chosen(search)
            and self._numbers.get(candidate.params[self.key]) in listed
            for candidate in self.having(search.complete)
        )

    def _is_limit(self, side: str, end: float, search: SearchFacts) -> bool:
        """Whether the range cannot go further, as far as the value and the name can tell."""
        is_count = bool(_COUNT.search(self.name))
        if side == "lowest":
            return end == 0 or (end == 1 and is_count)
        return (end == search.n_features and is_count) or (
            end == 1 and bool(_SHARE.search(self.name))
        )

    @property
    def edge_remark(self) -> str:
        n, tried = len(self._searches), " tried" * self.is_continuous
        bounds = self._searches[0].bounds.get(self.key, {})
        return "; ".join(
            f"its {side} value{tried} won"
            + f" in {times} of {n} splits" * (n > 1)
            + (f", near the bound {bounds[side]:g}" if side in bounds else "")
            for side, times in self.edges.items()
        )

    @property
    def agreement(self) -> str:
        """Whether the outer splits chose alike."""
        n = len(self._searches)
        if not self.wins or n == 1:
            return ""
        [(text, times)] = self.wins.most_common(1)
        if times > n / 2:
            where = "every split" if times == n else f"{times} of {n} splits"
            return f"{self.labels[text]} in {where}"
        won = [text for text in self.values if text in self.wins]
        if all(text in self._numbers for text in won):
            return f"varies from {self.labels[won[0]]} to {self.labels[won[-1]]}"
        return f"varies among {len(won)} values"

    def having(self, candidates: Iterable[Candidate]) -> list[Candidate]:
        """Those with this variable: in a list of grids, some lack it."""
        return [candidate for candidate in candidates if self.key in candidate.params]

    def places(self, candidates: Iterable[Candidate]) -> list[float]:
        """Where the candidates stand on this variable's axis."""
        return [self.positions[candidate.params[self.key]] for candidate in candidates]


def best_by(variables: Sequence[Variable], search: SearchFacts) -> list[Candidate]:
    """For each combination of values in order, its best candidate: a complete one if any is."""

    def rank(candidate: Candidate) -> tuple[int, float]:
        if candidate.status == "failed":
            return 0, 0
        return 1 + (candidate.status == "complete"), search.sign * search.score(candidate)

    candidates = sorted(search.candidates, key=rank)
    for variable in variables:
        candidates = variable.having(candidates)
    places = zip(*(variable.places(candidates) for variable in variables), strict=True)
    best = dict(zip(places, candidates, strict=True))
    return [best[place] for place in sorted(best)]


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

    @cached_property
    def models(self) -> list[Model]:
        """The alternatives that were compared, the best first."""
        texts = dict.fromkeys(text for search in self.searches for text in search.leaders)
        models = [self._model(*pair) for pair in distinct_labels(texts, _LABEL_WIDTH).items()]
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
