"""The levels at which a study's samples belong together: subject, session and recording."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple, Self

import numpy as np

from ..errors import InputError, close_match, listing
from .batch import Batch, plain_name
from .labels import encode

#: Each level, from the coarsest to the finest, and the annotation that holds it.
LEVELS = {"subject": "subjects", "session": "sessions", "recording": "recordings"}
#: The word for a batch's ``groups``, which belong to no fixed level.
GROUP = "group"


class Grouping(NamedTuple):
    """A division of the samples by one level or column."""

    level: str
    #: The name of each group.
    names: np.ndarray
    #: Each sample's index into ``names``.
    codes: np.ndarray

    @classmethod
    def of(cls, values: np.ndarray, level: str) -> Self:
        is_level = level in (*LEVELS, GROUP)
        return cls(level, *encode(values, f"{level}s" if is_level else f"values of {level!r}"))

    def divides(self) -> bool:
        return len(self.names) > 1

    def lies_within(self, outer: "Grouping") -> bool:
        """Whether each of these groups is part of a single group of ``outer``."""
        homes = np.empty(len(self.names), np.intp)
        homes[self.codes] = outer.codes
        return bool((homes[self.codes] == outer.codes).all())

    def divided_by(self, outer: "Grouping") -> "Grouping":
        """These groups, told apart by the outer group that they are in: ``sub-01/ses-02``."""
        pairs, codes = np.unique(outer.codes * len(self.names) + self.codes, return_inverse=True)
        outers, inners = np.divmod(pairs, len(self.names))
        parts = zip(outer.names[outers], self.names[inners], strict=True)
        names = ["/".join(filter(None, map(str, each))) for each in parts]
        return Grouping(self.level, np.array(names), codes)

    def names_of(self, rows: np.ndarray | slice) -> list[Any]:
        """The names of the groups that have these samples, in natural order."""
        return sorted(self.names[np.unique(self.codes[rows])].tolist(), key=natural_order)

    def ranks(self) -> np.ndarray:
        """The place of each sample's group in the natural order of the names."""
        names = self.names.tolist()
        order = sorted(range(len(names)), key=lambda index: natural_order(names[index]))
        return np.argsort(order)[self.codes]


def natural_order(name: Any) -> Any:
    """A key for sorting that puts S2 before S10."""
    if not isinstance(name, str):
        return name
    parts = re.split(r"([0-9]+)", name)
    return [int(part) if index % 2 else part for index, part in enumerate(parts)]


def default_grouping(data: Batch) -> Grouping | None:
    """What a splitter holds out unless it is told: the coarsest level that has several values.

    The batch's ``groups`` take its place if the user has chosen them, or if they are coarser, as
    families are. Groups that only cut across the subjects, such as the numbers of runs, do not.
    """
    groups = None if data.groups is None else Grouping.of(data.groups, GROUP)
    # A level that gives each sample a value of its own ties none to another.
    coarsest = next((each for each in _levels(data) if 1 < len(each.names) < len(data)), None)
    if groups is None or not groups.divides():
        return coarsest
    if coarsest is None:
        return groups
    is_finer, is_coarser = groups.lies_within(coarsest), coarsest.lies_within(groups)
    if is_finer and is_coarser:
        return coarsest
    if data.has_chosen_groups or is_coarser:
        return groups
    return coarsest if is_finer or coarsest.level == "subject" else groups


def grouping_by(data: Batch, name: str) -> Grouping:
    """The division by a level, by ``group``, or by a column of the table or the metadata."""
    key = plain_name(name)
    if level := next((each for each in _levels(data) if each.level == key), None):
        return level
    columns = {plain_name(column): column for column in _column_names(data)}
    if key in columns:
        return Grouping.of(_column(data, columns[key]), name)
    if key == GROUP and data.groups is not None:
        return Grouping.of(data.groups, GROUP)
    known = [each.level for each in _levels(data)] + [GROUP] * (data.groups is not None)
    known = list(dict.fromkeys([*known, *columns.values()]))
    sentences = [f"The data has no {key if key in LEVELS else f'column {name!r}'} to split by."]
    if known:
        sentences.append(close_match(name, known) or f"It has: {listing(known)}.")
    if key in LEVELS:
        sentences.append(
            "Subjects and sessions come from file names such as sub-01_ses-02, or from columns "
            f"and arrays called subject and session. In Python, a batch takes {LEVELS[key]}=."
        )
    raise InputError(" ".join(sentences))


def _levels(data: Batch) -> Iterator[Grouping]:
    """The levels that the data has. Those of one name in different subjects are different ones."""
    outer = None
    for level, annotation in LEVELS.items():
        if (values := getattr(data, annotation)) is None:
            continue
        own = Grouping.of(values, level)
        if outer is not None and outer.divides():
            is_clear = level == "recording" and own.lies_within(outer)  # as a file's name is
            own = own if is_clear else own.divided_by(outer)
        yield own
        outer = own


def _column_names(data: Batch) -> list[str]:
    return [*(getattr(data, "feature_names", None) or ()), *data.extras]


def _column(data: Any, name: str) -> np.ndarray:
    if name in data.extras:
        values = np.asarray(data.extras[name])
        if values.dtype.kind in "OU" and (values == "").any():
            raise InputError(f"Some values of {name!r} are missing.")
        return values
    position = list(data.feature_names).index(name)
    if hasattr(data.X, "iloc"):
        return data.X.iloc[:, position].to_numpy()
    return np.ravel(data.replace(X=data.X[:, [position]]).numeric())
