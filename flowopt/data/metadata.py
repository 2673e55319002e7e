"""The subjects, sessions and groups that the ``metadata`` of MNE's ``Epochs`` give."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ..errors import InputError
from .batch import Batch
from .individuals import individual_column, name_words
from .levels import LEVELS
from .series import TimeSeries
from .study import as_names, study_columns, with_columns

_ADVICE = (
    "It is in the metadata of the epochs: give the splitter by: {name}, or pass "
    "groups=epochs.metadata['{name}'], to keep its epochs together. Or keep a single id in the "
    "metadata, as subject, or none if it names no individual."
)
#: The ids of what an experiment presents. They repeat, and are plainly not those of people.
_PRESENTED = re.compile(r"(word|sentence|item|image|picture|face|sound|video|target|cue) ?id")


def with_metadata(windows: TimeSeries, objects: Sequence[Any]) -> TimeSeries:
    """The windows of these objects, with the levels and the columns that their metadata has."""
    import pandas as pd

    if all(each.metadata is None for each in objects):
        return windows
    frames = [
        pd.DataFrame(index=range(len(each))) if each.metadata is None else each.metadata
        for each in objects
    ]
    metadata = pd.concat(frames, ignore_index=True)
    names = study_columns(metadata, asked=["session", "recording"])
    # In a table a subject may be maths or history. Here it is a person.
    for name in metadata:
        if name_words(name) == "subject":
            names["subject"] = name
    levels = {level: as_names(metadata[name]) for level, name in names.items()}
    if "subject" in levels:
        levels["subject"] = _filled(levels["subject"], windows)
        windows = windows.annotate(groups=levels["subject"])
    presented = [name for name in metadata if _PRESENTED.fullmatch(name_words(name))]
    ids = metadata.drop(columns=[*names.values(), *presented])
    if "subject" in levels:
        ids["subject_id"] = metadata[names["subject"]]
    try:
        if (column := individual_column(ids, _ADVICE)) is not None:
            windows = windows.annotate(groups=_filled(as_names(ids[column]), windows))
            if windows.subjects is None:
                levels.setdefault("subject", windows.groups)
    except InputError as error:  # it matters only if the windows are to be split
        windows = windows.replace(doubt_about_groups=str(error))
    levels["recording"] = _recordings(windows, levels, objects)
    return with_columns(windows, _columns(metadata) | levels)


def require_groups(data: Batch, split_columns: Sequence[str]) -> None:
    """Before a split: refuse epochs whose metadata left the groups in doubt, unless the user has
    given groups, or has named what the splitters go by."""
    doubt = getattr(data, "doubt_about_groups", None)
    if doubt and not data.has_chosen_groups and not split_columns:
        raise InputError(doubt)


def _columns(metadata: Any) -> dict[str, np.ndarray]:
    """The columns that a splitter could go by. One of lists or arrays cannot be compared."""
    from pandas.api.types import is_scalar

    return {
        str(name): as_names(cells)
        for name, cells in metadata.items()
        if name not in LEVELS and all(map(is_scalar, cells)) and not cells.is_unique
    }


def _filled(ids: np.ndarray, windows: TimeSeries) -> np.ndarray:
    """Epochs without an id stay with the subject that their file names, or with their object."""
    if ids.dtype.kind != "U":
        return ids
    others = windows.recordings if windows.subjects is None else windows.subjects
    return np.where(ids == "", others, ids)


def _recordings(
    windows: TimeSeries, levels: Mapping[str, np.ndarray], objects: Sequence[Any]
) -> np.ndarray:
    """An object is one recording, unless it names several or its events do not run in order.

    Each subject and session then has a clock of its own.
    """
    has_one_clock = [bool(np.all(np.diff(each.events[:, 0]) > 0)) for each in objects]
    parts = [windows.recordings] * (len(objects) > 1)
    parts += [levels[level] for level in LEVELS if level in levels]
    if not parts:
        return windows.recordings
    own = np.array(["/".join(filter(None, map(str, each))) for each in zip(*parts, strict=True)])
    if "recording" in levels:
        return own
    return np.where(np.repeat(has_one_clock, list(map(len, objects))), windows.recordings, own)
