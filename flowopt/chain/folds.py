"""The folds of an evaluation or a search, and what there is to say about them."""

import inspect
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from hashlib import sha256
from typing import Any, Self

import numpy as np

from ..data import Batch, Fold
from ..data.labels import encode
from ..errors import InputError, listing
from ..node.guards import GUARDS, Dependence, SplitError
from ..node.roles import SplitterNode

#: ``__Held_Out__`` names no more groups than this, so that it fits a spreadsheet's cell.
_MOST_NAMED = 500


@dataclass
class Folding:
    """The folds of all runs, run by run."""

    folds: list[Fold]
    dependence: Dependence = field(default_factory=Dependence)
    #: How many training samples each guard dropped, over all folds.
    dropped: Counter[str] = field(default_factory=Counter)
    #: What the data has, but the splitter was told to ignore.
    ignored: list[str] = field(default_factory=list)

    @classmethod
    def draw(
        cls,
        splitter: SplitterNode,
        data: Batch,
        runs: Iterable[int],
        *,
        is_regression: bool,
        for_search: bool = False,
    ) -> Self:
        """The splitter's folds, after the guards."""
        data = data.replace(y=None) if is_regression else data
        dependence = replace(splitter.dependence(data), for_search=for_search)
        folding = cls([], dependence)
        if splitter.by_time is False and data.times is not None:
            folding.ignored.append("the order of time (by_time: False)")
        if not splitter.by_group and data.groups is not None:
            folding.ignored.append("the groups (by_group: False)")
        for run in runs:
            proposed = splitter.propose(data, run, dependence)
            for fold, dropped in dependence.guard(proposed, run, splitter.name):
                folding.folds.append(fold)
                folding.dropped.update(dropped)
        return folding

    def keys(self) -> list[tuple[int, int]]:
        """The run of each fold, and its number there, counted from 1."""
        seen: Counter[int] = Counter()
        keys = []
        for fold in self.folds:
            seen[fold.run] += 1
            keys.append((fold.run, seen[fold.run]))
        return keys

    def repeats(self) -> dict[tuple[int, int], tuple[int, int]]:
        """For the runs that have the very folds of an earlier run: each fold's original."""
        if len({fold.run for fold in self.folds}) < 2:
            return {}
        by_run: dict[int, list[tuple[bytes, tuple[int, int]]]] = {}
        for key, fold in zip(self.keys(), self.folds, strict=True):
            by_run.setdefault(fold.run, []).append((_digest(fold), key))
        originals: dict[tuple[bytes, ...], tuple[tuple[int, int], ...]] = {}
        repeats: dict[tuple[int, int], tuple[int, int]] = {}
        for folds in by_run.values():
            digests, keys = zip(*sorted(folds), strict=True)
            if originals.setdefault(digests, keys) != keys:
                repeats.update(zip(keys, originals[digests], strict=True))
        return repeats

    def held_out(self, data: Batch, fold: Fold) -> str:
        """The groups and the period that a fold tests on; empty if it respects neither."""
        parts = []
        if self.dependence.groups is not None:
            names = encode(data.groups[fold.test], "groups")[0].tolist()
            parts.append(listing(sorted(names, key=_natural_order), _MOST_NAMED))
        if self.dependence.times is not None and len(fold.test):
            ends = np.asarray(fold.test)[self.dependence.times[fold.test].argsort()[[0, -1]]]
            parts.append(" to ".join(dict.fromkeys(map(_time_as_text, data.times[ends]))))
        return "; ".join(parts)

    def notes(self) -> list[str]:
        """Sentences on the kind of folds, and on what the guards dropped."""
        if not any(len(fold.test) for fold in self.folds):
            return []
        notes = [f"The folds ignore {what}." for what in self.ignored]
        if self.dependence.times is not None:
            notes.append("Forward folds: each split trains on the past and tests on what follows.")
        if (groups := self.dependence.groups) is not None:
            notes.append(f"None of the {groups.max() + 1:,} groups is on both sides of a split.")
        if self.dependence.markers is not None:
            notes.append("No marker has windows on both sides of a split.")
        if self.dependence.copies is not None and "copies" not in self.dropped:
            notes.append("The data holds copies, but none is on both sides of a split.")
        planned = sum(len(fold.train) for fold in self.folds) + self.dropped.total()
        for guard, count in self.dropped.items():
            notes.append(
                f"A training sample is dropped if it {GUARDS[guard][0]}: "
                f"{count:,} of {planned:,} over all splits."
            )
        return notes


def about_inner_splitter(error: InputError, splitter: SplitterNode, data: Batch) -> InputError:
    """An error of an optimizer's splitter, with its advice as the optimizer's spec needs it."""
    message = f"The optimizer's validation_set cannot split its {len(data)} training samples. "
    if not isinstance(error, SplitError) or not error.remedy:
        return InputError(f"{message}{error} The splitter is its split_node.")
    defaults = inspect.signature(type(splitter)).parameters
    given = splitter.get_params(deep=False).items()
    parameters = {name: v for name, v in given if repr(v) != repr(defaults[name].default)}
    entry = {"node": splitter.name, "parameters": parameters | error.remedy}
    settings = f"validation_set: {_inline({'split_node': entry})}"
    if "stratified" in error.remedy:  # folds then lack a class, which most metrics need
        settings += " and evaluation: {metric: Accuracy}"
    return InputError(
        f"{message}{error.problem} Give the optimizer {settings}. If its split_node is Noop, "
        "give those parameters to the splitter in its nodes."
    )


def _inline(value: Any) -> str:
    """A value as YAML in one line."""
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{key}: {_inline(each)}" for key, each in value.items()) + "}"
    return str(list(value) if isinstance(value, tuple) else value)


def _digest(fold: Fold) -> bytes:
    """Equal for folds with the same samples on each side, in whatever order."""
    rows = np.concatenate([np.sort(fold.train), [-1], np.sort(fold.test)])
    return sha256(rows.astype(np.int64).tobytes()).digest()


def _natural_order(name: Any) -> Any:
    """Puts S2 before S10."""
    if not isinstance(name, str):
        return name
    parts = re.split(r"([0-9]+)", name)
    return [int(part) if index % 2 else part for index, part in enumerate(parts)]


def _time_as_text(time: Any) -> str:
    if isinstance(time, np.datetime64):
        return str(np.datetime_as_string(time, unit="auto"))
    return f"{time:.15g}" if isinstance(time, float) else str(time)
