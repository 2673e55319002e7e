"""A DataFrame that is given to a chain gets its groups and times as a table file does."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from ..data import Batch, FeatureVector
from ..data.dates import holds_dates
from ..data.features import column_names
from ..data.individuals import id_kind, individual_column
from ..data.levels import default_grouping
from ..data.schema import Column, Schema, is_prose, number_column, text_column
from ..data.study import SPLIT_REASON, as_names, study_columns, with_columns
from ..data.times import find_time_order
from ..data.unnamed_ids import refuse_unnamed_ids
from ..errors import InputError, SpecError
from ..node.base import BaseNode
from ..node.registry import find_class
from ..node.roles import SplitterNode

_ADVICE = (
    "To keep its rows together, take it out of X and pass it as groups. To use it as a feature, "
    "pass FeatureVector(X), which takes the frame as it is."
)
_TIME_ADVICE = (
    "To test on the later rows, make the dates the frame's index. Otherwise drop the column, or "
    "pass FeatureVector(X), which takes the frame as it is."
)
_KNOWN_PACKAGES = ("flowopt", "flowopt_nodes", "sklearn")


def with_groups_and_times(data: Batch, nodes: Sequence[BaseNode], *, is_split: bool) -> Batch:
    """A frame's batch with the groups and times that its columns show, and with its schema.

    Those columns, and other dates, are no features unless the nodes may pick columns themselves.
    ``is_split`` says whether the rows will be split, without which no doubt is worth an error.
    """
    frame, parts = data.X, list(parts_of(nodes))
    data, unused = _with_groups(data, nodes, _ADVICE, is_split=is_split)
    order = find_time_order(
        frame,
        has_groups=data.groups is not None,
        individuals=data.subjects,
        advice=_TIME_ADVICE if is_split else None,
    )
    data = data.annotate(times=order and order.times)
    if not _has_names(frame):
        return data
    left_out = {}
    if not any(map(_picks_columns, parts)):
        if not takes_dates(nodes):
            unused = [*_date_columns(frame), *unused]
            if order and order.column is not None:
                unused.append(Column(order.column, "time", reason=order.reason))
        named = _named_columns(frame, parts)
        left_out = {column.name: column for column in unused if column.name not in named}
    if len(left_out) == frame.shape[1]:
        raise InputError("no column is left to be a feature.")
    columns = [left_out.get(name) or _described(name, cells) for name, cells in frame.items()]
    X = frame.drop(columns=list(left_out)) if left_out else frame
    return data.replace(X=X, feature_names=list(X.columns), schema=Schema(tuple(columns)))


def frame_groups(X: Any, y: Any, estimator: Any, advice: str) -> np.ndarray | None:
    """The group of each row that a chain of this estimator would hold out, if ``X`` is a frame.

    ``advice`` ends the error about an id in doubt.
    """
    if column_names(X) is None:
        return None
    data = FeatureVector(X, y)
    grouping = default_grouping(_with_groups(data, [estimator], advice, is_split=True).data)
    return None if grouping is None else grouping.codes


class _Grouped(NamedTuple):
    data: Batch
    #: The columns that gave the groups, subjects, sessions and recordings.
    columns: list[Column]


def _with_groups(data: Batch, nodes: Sequence[Any], advice: str, *, is_split: bool) -> _Grouped:
    frame = data.X
    if not _has_names(frame):
        return _Grouped(data, [])
    named = _named_columns(frame, parts_of(nodes))
    study = _study_columns(frame, named, split_columns(nodes), data.groups is not None)
    data = with_columns(data, {key: as_names(frame[name]) for key, name in study.items()})
    columns = [Column(name, "id", reason=SPLIT_REASON) for name in study.values()]
    if data.groups is not None:
        return _Grouped(data, columns)
    settled = [name for name in study.values() if id_kind(frame, name) != "individual"]
    group = _group_column(frame.drop(columns=settled), named - {*settled}, advice, is_split)
    if group is not None:
        columns.append(Column(group, "group", reason="it is an id that repeats"))
        if not frame[group].hasnans:
            data = data.annotate(groups=frame[group].to_numpy())
            data = data.annotate(subjects=data.groups if data.subjects is None else None)
            data = data.replace(has_chosen_groups=False)
    elif is_split and not study:
        others = frame.drop(columns=list(named)).items()
        unclear = ((name, cells.to_numpy()) for name, cells in others)
        refuse_unnamed_ids(unclear, frame, data.y, advice)
    return _Grouped(data, columns)


def _has_names(frame: Any) -> bool:
    return column_names(frame) is not None and frame.columns.is_unique


def _named_columns(frame: Any, parts: Iterable[type | str]) -> set[str]:
    return {part for part in parts if type(part) is str}.intersection(frame.columns)


def takes_dates(nodes: Sequence[BaseNode]) -> bool:
    """Whether one of the nodes, at any depth, makes features of dates."""
    return any(getattr(part, "takes_dates", False) for part in parts_of(nodes))


def split_columns(nodes: Sequence[Any]) -> list[str]:
    """The levels and columns that the splitters among these nodes go by, at any depth."""
    return [str(part) for part in parts_of(nodes) if isinstance(part, _SplitBy)]


class _SplitBy(str):
    """The value of a splitter's ``by`` or ``within``, which names no feature."""


def _study_columns(
    frame: Any, named: set[str], asked: list[str], has_groups: bool
) -> dict[str, Any]:
    """Unless a splitter asks, none is looked for beside the user's groups, or in named features."""
    if has_groups and not asked:
        return {}
    study = study_columns(frame if asked else frame.drop(columns=list(named)), asked)
    for name in study.values():
        if frame[name].hasnans:
            raise InputError(f"the splits go by column {name!r}, but it has gaps. Fill them in.")
    return study


def _group_column(frame: Any, named: set[str], advice: str, is_split: bool) -> str | None:
    """An unclear id that a node names is meant as a feature."""
    features = [name for name in named if id_kind(frame, name) != "individual"]
    group = individual_column(frame.drop(columns=features), advice, stop_in_doubt=is_split)
    if group is not None and is_split and frame[group].hasnans:
        raise InputError(f"column {group!r} gives the groups, but has gaps. Fill them in.")
    return group


def _date_columns(frame: Any) -> Iterator[Column]:
    for name, cells in frame.head(100).items():
        if holds_dates(cells.to_numpy()):
            yield Column(name, "ignore", "date", reason="it holds dates")


def _described(name: str, cells: Any) -> Column:
    if cells.dtype.kind in "biuf":
        return number_column(name, cells.to_numpy(float, na_value=np.nan), mark=".")
    values = cells.to_numpy()
    if cells.dtype.kind == "M" or (holds_dates(values) and not isinstance(values[0], str)):
        return Column(name, type="date")
    if not all(isinstance(value, str) for value in cells.dropna().head(100).tolist()):
        return Column(name)  # other objects: a file's cells are read as they look
    return Column(name, type="prose") if is_prose(name, values) else text_column(name, values)


def parts_of(value: Any) -> Iterator[type | str]:
    """The classes and the words in nodes and their parameters, at any depth."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, Mapping):
        if isinstance(name := value.get("node"), str):
            with suppress(SpecError):  # it may be a variable
                yield (kind := find_class(name))
                if isinstance(kind, type) and issubclass(kind, SplitterNode):
                    value = _marked(value.get("parameters"))
        yield from parts_of(list(value.values()))
    elif isinstance(value, list | tuple):
        for item in value:
            yield from parts_of(item)
    elif hasattr(value, "fit") and not isinstance(value, type):
        yield type(value)
        parameters = value.get_params(deep=False) if hasattr(value, "get_params") else ()
        yield from parts_of(_marked(parameters) if isinstance(value, SplitterNode) else parameters)


def _marked(parameters: Any) -> dict[str, Any]:
    """A splitter's parameters, with those that name a level or a column marked as such."""
    given = parameters.items() if isinstance(parameters, Mapping) else ()
    return {k: _SplitBy(v) if k in ("by", "within") and isinstance(v, str) else v for k, v in given}


def _picks_columns(part: type | str) -> bool:
    """Whether a step may look for any column, by name or position, as the user's own code may."""
    if isinstance(part, str):
        return False
    is_foreign = part.__module__.partition(".")[0] not in _KNOWN_PACKAGES
    is_general = part.__name__ in ("ColumnTransformer", "FunctionTransformer", "RowWise")
    return is_general or (is_foreign and hasattr(part, "transform"))
