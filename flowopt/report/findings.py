"""What a run concludes, as plain values that a results folder can hold."""

import statistics
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Self

#: A figure of lines, in the form that ``SinkNode.curves`` gives.
Curve = dict[str, Any]


@dataclass
class Confusion:
    labels: list[str]
    #: A row for each true class and a column for each predicted one. Sample weights count.
    counts: list[list[float]]


@dataclass
class Standing:
    """One setting beside the best. What could not be tested is ``None``."""

    setting: dict[str, str]
    label: str
    mean: float
    #: Its mean minus that of the best, and the ends of the interval of that.
    difference: float
    low: float | None = None
    high: float | None = None
    p_value: float | None = None
    #: Its score for each subject or data set.
    scores: list[float] = field(default_factory=list)

    @property
    def spread(self) -> float:
        return statistics.stdev(self.scores)


@dataclass
class Comparison:
    """Settings against the best of them, which comes first."""

    #: ``None`` if the comparison is over several data sets.
    dataset: str | None
    metric: str
    is_loss: bool
    #: What a pair of scores comes from.
    unit: Literal["split", "subject", "data set"]
    n_units: int
    standings: list[Standing]
    #: The subjects or data sets. Splits have no names here.
    names: list[str] = field(default_factory=list)
    #: Whether some mean over subjects differs from that setting's mean over splits.
    differs_from_splits: bool = False

    @classmethod
    def from_plain(cls, stored: dict[str, Any]) -> Self:
        return replace(cls(**stored), standings=[Standing(**each) for each in stored["standings"]])

    @property
    def n_tests(self) -> int:
        """Any setting might have come first, so each pair of settings counts as a test."""
        return len(self.standings) * (len(self.standings) - 1) // 2

    def table(self) -> dict[str, list[Any]]:
        """The columns of ``comparison.csv``."""
        keys = dict.fromkeys(key for each in self.standings for key in each.setting)
        columns = {key: [each.setting.get(key) for each in self.standings] for key in keys}
        numbers = ("mean", "difference", "low", "high", "p_value")
        return columns | {name: [getattr(s, name) for s in self.standings] for name in numbers}

    def score_table(self) -> dict[str, list[Any]]:
        """A column for each setting: its scores, and then their mean and standard deviation."""
        columns = {s.label or self.metric: [*s.scores, s.mean, s.spread] for s in self.standings}
        return {self.unit: [*self.names, "Mean", "SD"], **columns}

    def best_on(self, position: int) -> float:
        """The best score that any setting has for one subject or data set."""
        return (min if self.is_loss else max)(each.scores[position] for each in self.standings)


@dataclass
class PermutationTest:
    metric: str
    score: float
    #: The score under each permutation of the labels; ``None`` if the chain had none.
    scores: list[float | None]
    p_value: float
    #: How the labels were permuted, in words.
    scheme: str
    #: The p-value allows for picking the best of this many settings.
    n_settings: int = 1


@dataclass
class Importance:
    """By how much the held-out score worsens when a feature is shuffled, the largest first."""

    metric: str
    features: list[str]
    means: list[float]
    #: The standard deviations over the splits.
    spreads: list[float | None]

    def table(self) -> dict[str, list[Any]]:
        return {"feature": self.features, "importance": self.means, "std": self.spreads}


@dataclass
class LearningCurve:
    metric: str
    #: The mean number of training samples at each point.
    sizes: list[float]
    held_out: list[float]
    training: list[float | None]

    def table(self) -> dict[str, list[Any]]:
        return {"n_train": self.sizes, "held_out": self.held_out, "training": self.training}


@dataclass
class Pattern:
    """How strongly one component of a spatial filter shows in each channel."""

    title: str
    channels: list[str]
    weights: list[float]


@dataclass
class FollowUps:
    """The analyses of one evaluation that are made only on request."""

    permutation_test: PermutationTest | None = None
    importance: Importance | None = None
    learning_curve: LearningCurve | None = None

    @classmethod
    def from_plain(cls, stored: dict[str, Any]) -> Self:
        kinds = {
            "permutation_test": PermutationTest,
            "importance": Importance,
            "learning_curve": LearningCurve,
        }
        return cls(**{name: kinds[name](**each) for name, each in stored.items() if each})
