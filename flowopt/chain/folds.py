"""The folds of an evaluation or a search, and what there is to say about them."""

import inspect
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from hashlib import sha256
from typing import Any, NamedTuple, Self

import numpy as np

from ..data import Batch, Fold
from ..data.levels import GROUP, LEVELS, Grouping, default_grouping
from ..errors import InputError, listing
from ..node.guards import GUARDS, Dependence, SplitError
from ..node.roles import SplitterNode, Stratum

#: ``__Held_Out__`` names no more groups than this, so that it fits a spreadsheet's cell.
_MOST_NAMED = 500


class HeldOut(NamedTuple):
    """What the test part of a split consists of."""

    #: Its groups and its period, as text; empty if the split respects neither.
    name: str = ""
    #: The value of the splitter's ``within``, if it has one.
    within: Any = None
    #: The subjects that it has samples of, in natural order; empty if the data names none.
    subjects: tuple[Any, ...] = ()


@dataclass
class Folding:
    """The folds of all runs, run by run."""

    folds: list[Fold]
    #: The ties between the samples. With ``within``, only the groups of all strata together.
    dependence: Dependence = field(default_factory=Dependence)
    #: How many training samples each guard dropped, over all folds.
    dropped: Counter[str] = field(default_factory=Counter)
    #: Sentences on the kind of folds.
    remarks: list[str] = field(default_factory=list)
    #: What each fold tests on. The folds of a search, and stored ones, do not say.
    tested: list[HeldOut] = field(default_factory=list)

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
        runs = list(runs)
        drawn: dict[int, list[tuple[Fold, HeldOut]]] = {run: [] for run in runs}
        dropped: Counter[str] = Counter()
        strata = []
        for stratum in splitter.strata(data):
            dependence = replace(stratum.dependence, for_search=for_search)
            samples = stratum.data.replace(y=None) if is_regression else stratum.data
            for run in runs:
                with splitter.naming(stratum.name):
                    proposed = splitter.propose(samples, run, dependence)
                    guarded = dependence.guard(proposed, run, splitter.name)
                for fold, counts in guarded:
                    tested = HeldOut() if for_search else _held_out(stratum, fold)
                    drawn[run].append((stratum.in_whole(fold), tested))
                    dropped.update(counts)
            strata.append(stratum._replace(data=Batch(())))  # its copy of the samples can go
        pairs = [pair for run in runs for pair in drawn[run]]
        return cls(
            [fold for fold, _ in pairs],
            _joint_dependence(strata, len(data)),
            dropped,
            [] if for_search else _remarks(splitter, data, strata, dropped),
            [] if for_search else [tested for _, tested in pairs],
        )

    @property
    def n_runs(self) -> int:
        return len({fold.run for fold in self.folds})

    def held_out(self) -> dict[tuple[int, int], HeldOut]:
        """What each split tests on, by its run and its number."""
        tested = self.tested or [HeldOut()] * len(self.folds)
        return dict(zip(self.keys(), tested, strict=True))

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
        if self.n_runs < 2:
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

    def without_repeats(self) -> "Folding":
        """The bare folds of those runs that repeat no earlier one."""
        repeating = {run for run, _ in self.repeats()}
        return Folding([fold for fold in self.folds if fold.run not in repeating])

    def notes(self) -> list[str]:
        """Sentences on the kind of folds, and on what the guards dropped."""
        if not any(len(fold.test) for fold in self.folds):
            return []
        notes = list(self.remarks)
        planned = sum(len(fold.train) for fold in self.folds) + self.dropped.total()
        for guard, count in self.dropped.items():
            notes.append(
                f"A training sample is dropped if it {GUARDS[guard][0]}: "
                f"{count:,} of {planned:,} over all splits."
            )
        return notes


def _held_out(stratum: Stratum, fold: Fold) -> HeldOut:
    data, ties, parts = stratum.data, stratum.dependence, []
    if ties.grouping is not None:
        parts.append(listing(ties.grouping.names_of(fold.test), _MOST_NAMED))
    if ties.times is not None and len(fold.test):
        ends = np.asarray(fold.test)[ties.times[fold.test].argsort()[[0, -1]]]
        parts.append(" to ".join(dict.fromkeys(map(_time_as_text, data.times[ends]))))
    subjects = []
    if data.subjects is not None:
        subjects = Grouping.of(data.subjects[fold.test], "subject").names_of(slice(None))
    return HeldOut("; ".join(parts), stratum.name, tuple(subjects))


def _joint_dependence(strata: Sequence[Stratum], n_samples: int) -> Dependence:
    """A stratum without groups is one group, as are all the samples that were left out."""
    if strata[0].rows is None:
        return strata[0].dependence
    groups, count = np.full(n_samples, -1), 0
    for stratum in strata:
        own = stratum.dependence.groups
        groups[stratum.rows] = count + (0 if own is None else own)
        count += 1 if own is None else own.max() + 1
    return Dependence(groups=np.where(groups < 0, count, groups))


def _remarks(
    splitter: SplitterNode, data: Batch, strata: Sequence[Stratum], dropped: Counter[str]
) -> list[str]:
    ties, remarks = [stratum.dependence for stratum in strata], []
    if splitter.by_time is False and data.times is not None:
        remarks.append("The folds ignore the order of time (by_time: False).")
    if not splitter.by_group and (data.groups is not None or default_grouping(data)):
        remarks.append("The folds ignore the groups (by_group: False).")
    if splitter.within is not None:
        remarks.append(
            f"Each {splitter.within} is trained and tested by itself: {len(strata):,} in all."
        )
    if any(each.times is not None for each in ties):
        remarks.append("Forward folds: each split trains on the past and tests on what follows.")
    if groupings := [each.grouping for each in ties if each.grouping is not None]:
        count = sum(len(grouping.names) for grouping in groupings)
        remarks.append(f"None of the {count:,} groups is on both sides of a split.")
        if (levels := dict.fromkeys(each.level for each in groupings)).keys() != {GROUP}:
            kinds = [
                level if level in (*LEVELS, GROUP) else f"value of {level}" for level in levels
            ]
            remarks[-1] += f" A group is a {' or a '.join(kinds)}."
    if any(each.markers is not None for each in ties):
        remarks.append("No marker has windows on both sides of a split.")
    if any(each.copies is not None for each in ties) and "copies" not in dropped:
        remarks.append("The data holds copies, but none is on both sides of a split.")
    return remarks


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


def _time_as_text(time: Any) -> str:
    if isinstance(time, np.datetime64):
        return str(np.datetime_as_string(time, unit="auto"))
    return f"{time:.15g}" if isinstance(time, float) else str(time)
