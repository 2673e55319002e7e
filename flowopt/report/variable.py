"""One tuned parameter across the outer splits: its values, its axis and its winners."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property

from . import wording
from .edges import Edge, edge_of
from .facts import Candidate, SearchFacts
from .labels import distinct_labels


class Variable:
    """A parameter's values in order: the numbers rising, then the others as listed."""

    def __init__(self, key: str, searches: Sequence[SearchFacts]) -> None:
        self.key, self.name = key, wording.name(key)
        self._searches = [search for search in searches if key in search.ranges]
        listed = [text for search in self._searches for text in search.ranges[key]]
        tried = [each for search in self._searches for each in self.having(search.candidates)]
        texts = dict.fromkeys([*listed, *(each.params[key] for each in tried)])
        numbers = {text: n for text in texts if (n := wording.as_number(text)) is not None}
        self._numbers = dict(sorted(numbers.items(), key=lambda entry: entry[1]))
        #: The values that are no numbers.
        self.words = [text for text in texts if text not in numbers]
        self.values = [*self._numbers, *self.words]
        bounds = [end for search in self._searches for end in search.bounds.get(key, {}).values()]
        #: Whether values stand at their own size on an axis, rather than evenly spaced.
        self.is_continuous = not self.words and len(texts) > max(len(set(listed)), 2 * (not bounds))
        #: Whether there is a range with an inside.
        self.is_ordered = self.is_continuous or len(numbers) > 2
        low, high = min(numbers.values(), default=0), max(numbers.values(), default=0)
        is_declared = all(key in search.logarithmic for search in self._searches)
        self.is_logarithmic = self.is_continuous and low > 0 and (is_declared or 100 * low <= high)
        self._bounds = [end for end in bounds if math.isfinite(self._scaled(end))]
        self.positions = (
            self._numbers if self.is_continuous else {v: i for i, v in enumerate(self.values)}
        )
        #: How often each value won, the most frequent first.
        self.wins = Counter(won for s in self._searches if (won := self.chosen(s)) is not None)
        #: The values with which every candidate failed.
        self.failing = {each.params[key] for each in tried} - {
            each.params[key] for each in tried if each.status != "failed"
        }

    def chosen(self, search: SearchFacts) -> str | None:
        return None if search.winner is None else search.winner.params.get(self.key)

    @cached_property
    def labels(self) -> dict[str, str]:
        """Each value in few characters, but enough to tell the listed ones apart."""
        if self.is_continuous:
            return {text: wording.value(text) for text in self.values}
        return distinct_labels(self.values)

    @property
    def abridged(self) -> dict[str, str]:
        """The values that their labels do not show whole, by those labels."""
        pairs = ((self.labels[text], wording.whole_value(text)) for text in self.words)
        return {label: whole for label, whole in pairs if label != whole}

    def _scaled(self, position: float) -> float:
        """The place of a position on the axis. On a logarithmic one, 0 is infinitely far away."""
        if not self.is_logarithmic:
            return position
        return math.log(position) if position > 0 else -math.inf

    @cached_property
    def ends(self) -> dict[float, str]:
        """The positions and labels of the range's ends: its bounds or its outermost values."""
        labels = {self.positions[text]: self.labels[text] for text in self.values}
        if self.is_continuous:
            labels |= {bound: wording.value(str(bound)) for bound in self._bounds}
        return {position: labels[position] for position in (min(labels), max(labels))}

    def share(self, text: str) -> float:
        """Where a value lies in the range, from 0 to 1."""
        low, here, high = map(self._scaled, (min(self.ends), self.positions[text], max(self.ends)))
        return (here - low) / (high - low) if high > low else 0.5

    @cached_property
    def edges(self) -> Counter[Edge]:
        """In how many searches the winner lies at each edge."""
        found = (edge_of(self.key, search, self._scaled) for search in self._searches)
        return Counter(filter(None, found))

    @property
    def won_at_an_end(self) -> bool:
        return any(self.positions[text] in self.ends for text in self.wins)

    @property
    def edge_remark(self) -> str:
        n = len(self._searches)
        return "; ".join(
            edge.remark(f" in {times} of {n} splits" * (n > 1))
            for edge, times in self.edges.items()
        )

    @property
    def agreement(self) -> str:
        """Whether the outer splits chose alike, of those whose winner has this variable."""
        if (n := self.wins.total()) < 2:
            return ""
        [(text, times)] = self.wins.most_common(1)
        if times > n / 2:
            where = "every split" if times == n else f"{times} of {n} splits"
            is_optional = n < len(self._searches)
            return f"is {self.labels[text]} in {where}" + " whose winner has it" * is_optional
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
    candidates = sorted(search.candidates, key=search.rank)
    for variable in variables:
        candidates = variable.having(candidates)
    places = zip(*(variable.places(candidates) for variable in variables), strict=True)
    best = dict(zip(places, candidates, strict=True))
    return [best[place] for place in sorted(best)]
