"""What the terminal and the page are made from: plain values that a results folder can hold.

Parameter values are kept as text, so that facts read from files equal those of the live run.
"""

import math
import statistics
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

from ..search.ranges import Range
from ..search.record import SearchRecord
from ..search.space import Alternative, is_listed
from .findings import Comparison, Confusion, Curve, FollowUps, Pattern
from .models import leaders_of
from .wording import as_number, spelled

#: Of a longer list of numbers only the ends are kept.
_MOST_LISTED = 500


class Candidate(NamedTuple):
    """A row of ``trials.csv``."""

    params: dict[str, str]
    status: str
    objective: float
    mean: float
    std: float
    n_folds_used: int
    fits_so_far: int
    runtime: float
    reason: str
    #: The climber that moved here and the step at which it did; NaN if none did.
    climber_id: float
    climber_step: float

    @classmethod
    def from_row(cls, params: dict[str, str], row: Mapping[str, Any]) -> Self:
        def number(column: str) -> float:
            return math.nan if row.get(column) in (None, "") else float(row[column])

        return cls(
            params,
            row["status"],
            number("objective"),
            number("mean"),
            number("std"),
            int(row["n_folds_used"]),
            int(row["fits_so_far"]),
            number("runtime"),
            row["reason"] or "",
            number("climber_id"),
            number("climber_step"),
        )


@dataclass
class SearchFacts:
    """One optimizer's search on one training set."""

    strategy: str
    metric: str
    sign: int
    std_weight: float
    n_folds: int
    seconds: float
    savings: dict[str, Any]
    #: Each variable with its values, but for numbers that the user did not list.
    ranges: dict[str, list[str]]
    nominal: list[str]
    is_nested: bool
    best_trial: int | None
    candidates: list[Candidate] = field(default_factory=list)
    #: The ``lowest`` and ``highest`` bound of each range in the winner's grid, where it has one.
    bounds: dict[str, dict[str, float]] = field(default_factory=dict)
    #: If several grids were searched, the values that the winner's grid lists: none for a range.
    winning_grid: dict[str, list[str]] = field(default_factory=dict)
    #: The number of columns of the search's input, where that is known.
    n_features: int | None = None
    #: If models were compared, the number of each one's best complete trial, by the model's label.
    leaders: dict[str, int | None] = field(default_factory=dict)
    #: The variables whose ranges were declared to be logarithmic.
    logarithmic: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, record: SearchRecord) -> Self:
        params = params_as_text(record)
        listed: dict[str, list[Any]] = {name: [] for each in params for name in each}
        ranges = {}
        for grid in record.space.alternatives:
            for name in listed.keys() & grid.keys():
                if is_listed(values := grid[name]):
                    listed[name].extend(values)
                elif isinstance(values, Range):
                    ranges[name] = values
        winning = _winning_grid(record)
        axes = {**ranges, **winning}
        for name, text in dict.fromkeys(item for each in params for item in each.items()):
            if as_number(text) is None:
                listed[name].append(text)
        return cls(
            record.strategy,
            record.metric,
            record.objective.sign,
            float(record.objective.std_weight),
            record.n_folds,
            record.seconds,
            dict(record.savings),
            {name: _abridged(values) for name, values in listed.items()},
            list(record.nominal),
            record.is_nested,
            None if record.best is None else record.trials.index(record.best),
            [
                Candidate.from_row(own, record.outcome_of(trial))
                for own, trial in zip(params, record.trials, strict=True)
            ],
            {name: _bounds(axis) for name, axis in axes.items() if isinstance(axis, Range)},
            {name: _abridged(axis if is_listed(axis) else []) for name, axis in winning.items()},
            record.n_features,
            leaders_of(record),
            sorted(name for name, axis in ranges.items() if axis.log),
        )

    @property
    def winner(self) -> Candidate | None:
        return None if self.best_trial is None else self.candidates[self.best_trial]

    @property
    def complete(self) -> list[Candidate]:
        return [candidate for candidate in self.candidates if candidate.status == "complete"]

    @property
    def of_winning_grid(self) -> list[Candidate]:
        """The candidates of the winner's alternative, which are all if there is only one."""
        if self.winner is None or not self.winning_grid:
            return self.candidates
        names = self.winner.params.keys()
        listed = {name: set(values) for name, values in self.winning_grid.items() if values}
        return [
            candidate
            for candidate in self.candidates
            if candidate.params.keys() == names
            and all(candidate.params[name] in values for name, values in listed.items())
        ]

    def rank(self, candidate: Candidate) -> tuple[int, float]:
        """Higher is better: failed, then pruned, then complete candidates, each by their score."""
        if candidate.status == "failed":
            return 0, 0
        return 1 + (candidate.status == "complete"), self.sign * self.score(candidate)

    def score(self, candidate: Candidate) -> float:
        """What the search compared, in the metric's own sign; if pruned, the mean so far."""
        return self.sign * candidate.objective if candidate.status == "complete" else candidate.mean

    @property
    def standard_error(self) -> float | None:
        """That of the winner's mean over the inner folds."""
        if self.winner is None or self.n_folds < 2:
            return None
        return self.winner.std / math.sqrt(self.n_folds - 1)

    @property
    def n_rivals(self) -> int | None:
        """How many other complete candidates are within one standard error of the winner."""
        if self.winner is None or self.standard_error is None:
            return None
        least = self.winner.objective - self.standard_error - 1e-12 * abs(self.winner.objective)
        return sum(candidate.objective >= least for candidate in self.complete) - 1


@dataclass
class Score:
    """One metric on held-out data. ``None`` stands for what is undefined."""

    metric: str
    is_loss: bool
    value: float | None
    by_split: list[float | None]
    #: The best that a model which ignores its input scores on the same splits.
    chance: float | None
    #: Whether ``value`` comes from the predictions of all splits together, not from their mean.
    is_pooled: bool

    @property
    def spread(self) -> float | None:
        """The standard deviation over the splits, if each of them has a score."""
        known = [each for each in self.by_split if each is not None]
        return statistics.stdev(known) if len(self.by_split) == len(known) > 1 else None

    @property
    def is_at_chance(self) -> bool:
        """Whether the chain is known to do no better than chance."""
        if self.value is None or self.chance is None:
            return False
        return math.isclose(self.value, self.chance) or (self.value > self.chance) == self.is_loss

    @property
    def merit(self) -> float:
        """Higher is better."""
        return -math.inf if self.value is None else -self.value if self.is_loss else self.value


@dataclass
class SplitFacts:
    run: int
    fold: int
    n_test: int
    searches: list[SearchFacts]
    #: The groups or the period that it tests on, and the value of ``within``. Both may be empty.
    held_out: str = ""
    within: str = ""
    #: The subjects that its test part has samples of.
    subjects: list[str] = field(default_factory=list)


@dataclass
class EvaluationFacts:
    """One chain under one setting on one data set."""

    dataset: str
    setting: dict[str, str]
    #: The leading metric comes first.
    scores: list[Score]
    #: The sink's other metrics over all splits.
    metrics: dict[str, float | None]
    splits: list[SplitFacts]
    curves: list[dict[str, Any]]
    #: What training the chain took over all splits, if the sink measures times.
    training_seconds: float | None
    #: Sentences on how the data was split, and on each feature that alone gives away the label.
    split_notes: list[str] = field(default_factory=list)
    giveaways: list[str] = field(default_factory=list)
    #: What the held-out predictions show, and what the chain learnt on its first split.
    confusion: Confusion | None = None
    diagnostics: list[Curve] = field(default_factory=list)
    patterns: list[Pattern] = field(default_factory=list)
    follow_ups: FollowUps = field(default_factory=FollowUps)

    @property
    def has_figures(self) -> bool:
        drawn = (self.follow_ups.permutation_test, self.follow_ups.learning_curve)
        return any([self.curves, self.diagnostics, self.patterns, *drawn])


@dataclass
class DatasetFacts:
    """How a data set was read."""

    name: str
    notes: list[str]
    #: The table schema, with a row for each column. It is empty if the data is no table.
    schema: list[dict[str, str]]

    @property
    def is_described(self) -> bool:
        return bool(self.notes or self.schema)

    @property
    def schema_fields(self) -> list[str]:
        """The fields of the schema that say something about at least one column."""
        return [name for name in self.schema[0] if any(row[name] for row in self.schema)]


@dataclass
class RunFacts:
    title: str
    seconds: float
    evaluations: list[EvaluationFacts]
    #: Why each setting that has no results failed.
    failures: list[str]
    #: The folders of the first release have none of these.
    datasets: list[DatasetFacts] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    comparisons: list[Comparison] = field(default_factory=list)

    def rankings(self) -> list[list[EvaluationFacts]]:
        """The evaluations that can be compared with each other, the best first."""
        comparable: dict[tuple[str, ...], list[EvaluationFacts]] = {}
        for each in self.evaluations:
            key = (each.dataset, *(score.metric for score in each.scores))
            comparable.setdefault(key, []).append(each)
        return [sorted(group, key=lambda e: -e.scores[0].merit) for group in comparable.values()]


def params_as_text(record: SearchRecord) -> list[dict[str, str]]:
    """Each trial's parameters. An object is spelled once, since an estimator takes long to."""
    distinct = {id(value): value for trial in record.trials for value in trial.params.values()}
    texts = {key: spelled(value) for key, value in distinct.items()}
    return [{name: texts[id(v)] for name, v in trial.params.items()} for trial in record.trials]


def _winning_grid(record: SearchRecord) -> Alternative:
    """Empty if there is only one, or for candidates listed one by one: those count together."""
    space = record.space
    if record.best is None or len(space.alternatives) < 2:
        return {}
    index = space.alternative_of(record.best.params)
    grid = {} if index is None else space.alternatives[index]
    return {} if all(is_listed(axis) and len(axis) == 1 for axis in grid.values()) else grid


def _bounds(axis: Range) -> dict[str, float]:
    ends = [("lowest", axis.low), ("highest", axis.high)]
    return {side: float(end) for side, end in ends if math.isfinite(end)}


def _abridged(values: Iterable[Any]) -> list[str]:
    texts = list(dict.fromkeys(map(spelled, values)))
    numbers = sorted((text for text in texts if as_number(text) is not None), key=float)
    if len(numbers) <= _MOST_LISTED:
        return texts
    return [numbers[0], numbers[-1], *(text for text in texts if as_number(text) is None)]
