"""Whether a winner lies at an end of its range, beyond which better values may be found."""

import re
from collections.abc import Callable, Iterable
from typing import NamedTuple

from . import wording
from .facts import Candidate, SearchFacts

#: The usual names of parameters that count features, that count anything, and that are shares.
_FEATURE_COUNT = re.compile(r"(^|_)(k|components|features)(_|$)", re.IGNORECASE)
_COUNT = re.compile(r"(^|_)(k|n|components|features|degree|depth|leaf|neighbou?rs)(_|$)", re.I)
_SHARE = re.compile(r"ratio|fraction|subsample|colsample|max_(features|samples)", re.IGNORECASE)
#: Among numbers, these values stand for no upper limit.
_UNLIMITED = {"None", "inf", "all"}


class Edge(NamedTuple):
    #: ``lowest`` or ``highest``.
    side: str
    #: Whether there were values beyond it, which all failed.
    borders_failures: bool
    #: The bound of a continuous range, if the search came near it but did not reach it.
    bound: float | None

    def remark(self, how_often: str) -> str:
        which = "that worked " * self.borders_failures
        if self.bound is None:
            return f"its {self.side} value {which}won{how_often}"
        near = f"near the bound {self.bound:g}"
        return f"its {self.side} value {which or 'tried '}won{how_often}, {near}"


def edge_of(key: str, search: SearchFacts, scaled: Callable[[float], float]) -> Edge | None:
    """Only the winner's own grid counts. ``scaled`` gives a number's place on the axis."""
    winner = search.winner
    if winner is None or (won := wording.as_number(winner.params.get(key, ""))) is None:
        return None
    rivals = [each for each in search.of_winning_grid if key in each.params]
    listed = search.winning_grid.get(key, []) if search.winning_grid else search.ranges[key]
    texts = {*listed, *(each.params[key] for each in rivals)}
    numbers, bounds = _numbers(texts), search.bounds.get(key, {})

    def numbers_of(chosen: Callable[[Candidate], bool]) -> set[float]:
        return _numbers({each.params[key] for each in rivals if chosen(each)})

    failing = numbers_of(lambda c: c.status == "failed") - numbers_of(
        lambda c: c.status != "failed"
    )
    working = sorted(numbers - failing)
    # Two listed values have no inside, and in an exact tie the order of the list chose.
    is_tied = len(numbers_of(lambda c: c.objective == winner.objective)) > 1
    if len(numbers) < (2 if bounds else 3) or len(working) < 2 or is_tied:
        return None
    if won == working[0]:
        side, outermost, inner, other_end = "lowest", min(numbers), working[1], working[-1]
    elif won == working[-1] and _UNLIMITED.isdisjoint(texts):
        side, outermost, inner, other_end = "highest", max(numbers), working[-2], working[0]
    else:
        return None
    bound = bounds.get(side, won)
    gap, step, span = (abs(scaled(x) - scaled(won)) for x in (bound, inner, other_end))
    # A walk that stops far from its bound was not held back by it.
    if gap > min(2 * step, span / 4) or _is_limit(wording.name(key), side, won, search.n_features):
        return None
    return Edge(side, won != outermost, bound if gap else None)


def _numbers(texts: Iterable[str]) -> set[float]:
    return {number for number in map(wording.as_number, texts) if number is not None}


def _is_limit(name: str, side: str, end: float, n_features: int | None) -> bool:
    """Whether the range cannot go further, as far as the value and the name can tell."""
    if side == "lowest":
        least = 2 if name.lower().endswith("min_samples_split") else 1 if _COUNT.search(name) else 0
        return end in (0, least)
    is_all_features = end == n_features and _FEATURE_COUNT.search(name)
    return bool(is_all_features or (end == 1 and _SHARE.search(name)))
