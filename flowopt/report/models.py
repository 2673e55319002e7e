"""The alternatives of a search's space, seen as models that were compared."""

from collections import Counter

from ..search.record import SearchRecord
from ..search.space import Space, is_listed
from . import wording


def leaders_of(record: SearchRecord) -> dict[str, int | None]:
    """By each alternative's label, the number of its best complete trial, if it has one."""
    if not record.space.has_choices:
        return {}
    trials = record.trials
    complete = [number for number, trial in enumerate(trials) if trial.is_complete]
    best: dict[int | None, int] = {}
    # Of several that tie, the winner comes first.
    complete.sort(key=lambda number: (trials[number] is not record.best, -trials[number].objective))
    for number in complete:
        best.setdefault(record.space.alternative_of(trials[number].params), number)
    return {label: best.get(index) for index, label in enumerate(_labels(record.space))}


def _labels(space: Space) -> list[str]:
    """Each alternative is named by the fixed values that set it apart, or else by its number."""
    fixed = [
        [
            (name, wording.spelled(axis[0]))
            for name, axis in each.items()
            if is_listed(axis) and len(axis) == 1
        ]
        for each in space.alternatives
    ]
    counts = Counter(pair for pairs in fixed for pair in pairs)
    texts = [
        ", ".join(f"{wording.name(n)} = {v}" for n, v in pairs if counts[n, v] < len(fixed))
        for pairs in fixed
    ]
    return [
        text
        if text and texts.count(text) == 1
        else f"alternative {number}" + f": {text}" * bool(text)
        for number, text in enumerate(texts, 1)
    ]
