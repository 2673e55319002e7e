"""Permuting labels so that only their tie to the samples is lost.

A permutation test is valid if the real labels could as well have been any of the permuted ones.
So whatever else is true of them stays true: a group keeps its share of each class, samples that
always have one label keep having one, and labels that change slowly over time still do.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ..data import Batch, Fold
from ..data.labels import encode
from ..data.levels import GROUP, LEVELS, Grouping, grouping_by
from ..data.timeline import Timeline, marker_numbers
from ..node.guards import Dependence

#: Neighbours that agree by more standard errors than this above chance come in streaks.
_STREAK_ERRORS = 2
#: Labels stay in their part of the folds only if that leaves at least this share of their mixture.
_LEAST_MIXTURE = 0.85


@dataclass
class Relabelling:
    """Units are the sets of samples that have one label. They exchange labels within blocks."""

    #: The first row of each unit, block by block, and in a block in order of time.
    firsts: np.ndarray
    #: The block of each unit, and the unit of each row.
    blocks: np.ndarray
    units: np.ndarray
    #: Whether the labels of a block are rotated, which keeps their order, rather than shuffled.
    rotates: bool
    #: Whether the weights only depend on the labels, and so must move with them.
    moves_weights: bool
    #: What happens to the labels, in words.
    scheme: str

    @classmethod
    def of(cls, data: Batch, dependence: Dependence) -> Self:
        rows = np.arange(len(data))
        labels = _codes(data.y)
        groupings = list(_groupings(data, dependence))
        events = [  # one that spans several groups counts once in each
            _division(each.level, _codes(np.column_stack([g.codes for g in (each, *groupings)])))
            for each in _repetitions(data, dependence)
        ]
        candidates = [*groupings, *events, _division("sample", rows)]
        uniform = [each for each in candidates if each.lies_within(_division("", labels))]
        unit = min(uniform, key=lambda each: len(each.names))
        outer = [g for g in groupings if len(g.names) < len(unit.names) and unit.lies_within(g)]
        blocks = _codes(np.column_stack([0 * rows, *(each.codes for each in outer)]))

        in_order = np.lexsort((_time_ranks(data), blocks))
        firsts = in_order[np.sort(np.unique(unit.codes[in_order], return_index=True)[1])]
        rotates = _is_serial(data, firsts)
        scheme = "rotated in time" if rotates else "shuffled"
        if len(firsts) < len(data):
            scheme += f" among whole {unit.level}s"
        if outer:
            scheme += f" within each {max(outer, key=lambda each: len(each.names)).level}"
        weights = data.weights
        moves = weights is not None and _division("", labels).lies_within(
            _division("", _codes(weights))
        )
        units = np.argsort(unit.codes[firsts])[unit.codes]
        return cls(firsts, blocks[firsts], units, rotates, moves, scheme)

    def within(self, folds: Sequence[Fold], data: Batch) -> Self | None:
        """A way that keeps each label in its part of every fold, so that the folds can stay.

        Under the null hypothesis, the samples in such a part are as exchangeable as those of a
        block. There is no such way unless single samples are shuffled, and the parts mix classes.
        """
        if self.rotates or len(self.firsts) < len(data):
            return None
        parts = blocks = self.blocks[self.units]
        for fold in folds:
            roles = np.zeros(len(data), int)
            roles[fold.train], roles[fold.test] = 1, 2
            parts = _codes(3 * parts + roles)
        if parts.max() == blocks.max():
            return self
        labels = _codes(data.y)
        if _mixture(labels, parts) < _LEAST_MIXTURE * _mixture(labels, blocks):
            return None
        firsts = np.argsort(parts, kind="stable")
        scheme = self.scheme + (" and" if blocks.any() else " within each") + " test part"
        return replace(
            self, firsts=firsts, blocks=parts[firsts], units=np.argsort(firsts), scheme=scheme
        )

    def draw(self, data: Batch, seed: tuple[int, int]) -> dict[str, np.ndarray]:
        """Permuted labels for the data, as arguments of ``Batch.replace``."""
        rng = np.random.default_rng(seed)
        if self.rotates:
            sizes = np.bincount(self.blocks)
            starts = (sizes.cumsum() - sizes)[self.blocks]
            moved = np.arange(len(starts)) - starts + rng.integers(sizes)[self.blocks]
            donors = starts + moved % sizes[self.blocks]
        else:
            donors = np.lexsort((rng.random(len(self.blocks)), self.blocks))
        rows = self.firsts[donors][self.units]
        return {"y": data.y[rows]} | ({"weights": data.weights[rows]} if self.moves_weights else {})


def _codes(values: np.ndarray) -> np.ndarray:
    """Equal numbers for equal values, or for equal rows of a table."""
    if values.ndim == 1:
        return encode(values)[1]
    return np.unique(values, axis=0, return_inverse=True)[1].ravel()


def _mixture(labels: np.ndarray, blocks: np.ndarray) -> float:
    """The share of the labels that a shuffle within these blocks changes, on average."""
    pairs = _codes(blocks * (labels.max() + 1) + labels)
    return 1 - float(np.mean(np.bincount(pairs)[pairs] / np.bincount(blocks)[blocks]))


def _division(name: str, codes: np.ndarray) -> Grouping:
    return Grouping(name, *np.unique(codes, return_inverse=True))


def _groupings(data: Batch, dependence: Dependence) -> Iterator[Grouping]:
    """All that groups the samples, whether or not the splitter holds it out."""
    named = {**LEVELS, GROUP: "groups"}
    found = [grouping_by(data, name) for name, of in named.items() if getattr(data, of) is not None]
    if dependence.groups is not None:  # these also tell the values of `within` apart
        found.append(_division(GROUP, dependence.groups))
    return (each for each in found if each.divides())


def _repetitions(data: Batch, dependence: Dependence) -> Iterator[Grouping]:
    """The ways in which several samples may show one event."""
    if (markers := marker_numbers(data)) is not None:
        yield _division("marker", markers)
    if _has_spans(data):
        timeline = Timeline(data, "A permutation test")
        yield _division("trial", timeline.trials(timeline.order)[np.argsort(timeline.order)])
    if dependence.copies is not None:
        yield _division("duplicated sample", dependence.copies)


def _has_spans(data: Batch) -> bool:
    return data.start_ms is not None and data.end_ms is not None


def _time_ranks(data: Batch) -> np.ndarray:
    if data.times is not None:
        return encode(data.times, "times")[1]
    return (
        np.argsort(Timeline(data, "A permutation test").order)
        if _has_spans(data)
        else np.arange(len(data))
    )


def _is_serial(data: Batch, firsts: np.ndarray) -> bool:
    """Whether neighbours in time may have like labels, and be alike for other reasons too."""
    if data.times is not None:
        return True
    if not _has_spans(data):
        return False
    spans = data.derive(Batch, X=data.y).take(firsts)
    return Timeline(spans, "A permutation test").has_overlap() or _has_streaks(spans.y)


def _has_streaks(y: np.ndarray) -> bool:
    """Whether labels repeat more often than in a random order, as those of a block design do."""
    labels = _codes(y)
    if y.dtype.kind == "f" and labels.max() > np.sqrt(len(y)):  # amounts count as high or low
        labels = (labels > np.median(labels)).astype(int)
    expected, pairs = np.square(np.bincount(labels) / len(labels)).sum(), len(labels) - 1
    excess = np.count_nonzero(labels[1:] == labels[:-1]) - pairs * expected
    return bool(excess > _STREAK_ERRORS * np.sqrt(pairs * expected * (1 - expected)))
