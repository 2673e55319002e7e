"""The groups that the ``metadata`` of MNE's ``Epochs`` give."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..errors import InputError
from .batch import Batch
from .individuals import individual_column, name_words
from .series import TimeSeries

_ADVICE = (
    "It is in the metadata of the epochs: pass groups=epochs.metadata['{name}'] to keep its epochs "
    "together. Or keep a single id in the metadata, as subject, or none if it names no individual."
)


def with_individuals(windows: TimeSeries, objects: Sequence[Any]) -> TimeSeries:
    """The windows of these objects, with a repeating id of an individual as their groups."""
    import pandas as pd

    if all(each.metadata is None for each in objects):
        return windows
    frames = [
        pd.DataFrame(index=range(len(each))) if each.metadata is None else each.metadata
        for each in objects
    ]
    metadata = pd.concat(frames, ignore_index=True)
    # In a table a subject may be maths or history. Here it is a person.
    spelt_out = {name: "subject_id" for name in metadata if name_words(name) == "subject"}
    if len(spelt_out) == 1 and "subject_id" not in metadata:
        metadata = metadata.rename(columns=spelt_out)
    try:
        column = individual_column(metadata, _ADVICE)
    except InputError as error:  # it matters only if the windows are to be split
        return windows.replace(doubt_about_groups=str(error))
    if column is None:
        return windows
    ids = metadata[column]
    groups = ids.to_numpy()
    if ids.hasnans or groups.dtype == object:  # epochs without an id stay with their object
        groups = np.where(ids.isna(), windows.groups, [str(id_).removesuffix(".0") for id_ in ids])
    return windows.annotate(groups=groups, recordings=_recordings(windows, groups, objects))


def require_groups(data: Batch) -> None:
    """Before a split: refuse epochs whose metadata left the groups in doubt, if none were given."""
    doubt = getattr(data, "doubt_about_groups", None)
    if doubt and np.array_equal(data.groups, data.recordings):
        raise InputError(doubt)


def _recordings(windows: TimeSeries, groups: np.ndarray, objects: Sequence[Any]) -> np.ndarray:
    """Where an object's events do not run in order, each individual has a clock of its own."""
    has_one_clock = [bool(np.all(np.diff(each.events[:, 0]) > 0)) for each in objects]
    own = [f"{name}, {group}" for name, group in zip(windows.recordings, groups, strict=True)]
    return np.where(np.repeat(has_one_clock, list(map(len, objects))), windows.recordings, own)
