"""Sinks that write a chain's output, for a later operation to read."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from flowopt._utils.parameters import require
from flowopt.data import Batch, TimeSeries
from flowopt.errors import InputError, SpecError
from flowopt.node.roles import DatasetSinkNode

#: The sort keys that are recognized, less their spaces, and the windows' attribute that each means.
#: pySPACE hands the function a pair of window and label, which Python 2 can unpack in place.
_SORT_KEYS = {
    r"lambda(\w+):\1\[0\]\.start_time|lambda\((\w+),\w+\):\2\.start_time": "start_ms",
    r"lambda(\w+):\1\[0\]\.end_time|lambda\((\w+),\w+\):\2\.end_time": "end_ms",
    r"lambda(\w+):\1\[1\]|lambda\(\w+,(\w+)\):\2": "y",
}


class FeatureVectorSinkNode(DatasetSinkNode):
    """Write the features as a data set, with their labels, names, groups, times and splits.

    The operation's ``storage_format`` may ask for a copy as ``csv`` or ``arff``.

    Parameters
    ----------
    classes_names : list, default=()
        Begins the list of classes in ``metadata.yaml``. The labels that occur are added.
    num_features : int, optional
        Has no effect, as in pySPACE.

    Examples
    --------
    .. code-block:: yaml

        - node: Feature_Vector_Sink
    """

    classes_names: Sequence[Any] = ()
    num_features: int | None = None

    aliases = (
        "Feature_Vector_Sink",
        "Labeled_Feature_Vector_Sink",
        "Labeled_Feature_Vector_CV_Sink",
    )
    input_types = ("FeatureVector",)
    file_stem = "features"
    export_formats = ("csv", "arff")


class TimeSeriesSinkNode(DatasetSinkNode):
    """Write the windows as a data set, with their labels, names, groups, times and splits.

    The operation's ``storage_format`` may ask for a copy as ``csv`` or ``mat``.

    Parameters
    ----------
    merge : bool, default=False
        Join all windows, in the order in which they arrive, into one with the label ``Window``. It
        has no groups or times, and the data must not be split.
    sort_string : str, optional
        The order of the windows in each file: ``"lambda x: x[0].start_time"``, the same with
        ``end_time``, or ``"lambda x: x[1]"`` for the label. Times are sorted within each recording.
        The text is only recognized, and no Python is run.

    Examples
    --------
    .. code-block:: yaml

        - node: Time_Series_Sink
    """

    merge: bool = False
    sort_string: str | None = None

    aliases = ("Time_Series_Sink",)
    input_types = ("TimeSeries",)
    file_stem = "time_series"
    export_formats = ("csv", "mat")

    def validate(self) -> None:
        super().validate()
        rule = '"lambda x: x[0].start_time", the same with end_time, or "lambda x: x[1]"'
        require(self.sort_string is None or self._sort_key(), "sort_string", self.sort_string, rule)

    def _sort_key(self) -> str | None:
        text = "".join((self.sort_string or "").split())
        return next((key for form, key in _SORT_KEYS.items() if re.fullmatch(form, text)), None)

    def as_written(self, parts: Mapping[str, Any]) -> Mapping[str, Batch]:
        if self.merge:
            if "train" in parts:
                raise SpecError(
                    "merge would join training and test windows. Remove it, or use it on data "
                    "that is not split.",
                    "merge",
                )
            return {"test": _merged(parts["test"])}
        if key := self._sort_key():
            return {side: _sorted(windows, key) for side, windows in parts.items()}
        return parts


def _merged(windows: TimeSeries) -> TimeSeries:
    return TimeSeries(
        windows.X.transpose(1, 0, 2).reshape(1, windows.shape[1], -1),
        ["Window"],
        sfreq=windows.sfreq,
        channel_names=windows.channel_names,
        first_sample_ms=windows.first_sample_ms,
    )


def _sorted(windows: TimeSeries, key: str) -> TimeSeries:
    if (values := getattr(windows, key)) is None:
        raise InputError(f"sort_string needs the windows' {key}, but they have none. Remove it.")
    order = np.argsort(values, kind="stable")
    if key != "y" and windows.recordings is not None:  # each recording has its own clock
        order = order[np.argsort(windows.recordings[order], kind="stable")]
    return windows.take(order)


class NilSinkNode(DatasetSinkNode):
    """Run the chain and keep none of its output, only what its nodes ``store``.

    Examples
    --------
    .. code-block:: yaml

        - node: Nil_Sink
    """

    aliases = ("Nil_Sink",)
