"""Continuous signals with their markers: what windows are cut from."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from ..errors import InputError
from .batch import Batch
from .series import TimeSeries


class Markers(NamedTuple):
    """The events of one recording. Positions count samples from 0, and may lie between two."""

    names: Sequence[Any] | np.ndarray = ()
    positions: Sequence[float] | np.ndarray = ()
    #: The (start, end) positions of the stretches that no window may touch.
    bad_spans: Sequence[Sequence[float]] | np.ndarray = ()

    def decimated(self, step: int) -> "Markers":
        return Markers(self.names, np.divide(self.positions, step), np.divide(self.bad_spans, step))


class Recordings(Batch):
    """Continuous recordings with the same channels and sampling rate. Each is one sample.

    Parameters
    ----------
    X : list of arrays of shape (n_channels, n_samples)
        The recordings may differ in length.
    markers : list of Markers
        For each recording, the names of its events and their positions in samples.
    sfreq : float, optional
    channel_names : list of str, optional
    recordings : list of str, optional
        A name for each recording.
    groups : array-like, optional
        By default each recording is a group. Give subjects here to hold out whole subjects.
    """

    markers: np.ndarray
    sfreq: float | None = None
    channel_names: Sequence[str] | None = None

    per_sample = (*Batch.per_sample, "markers")

    def __init__(
        self,
        X: Sequence[Any],
        markers: Sequence[Markers],
        *,
        sfreq: float | None = None,
        channel_names: Sequence[str] | None = None,
        recordings: Any = None,
        groups: Any = None,
    ) -> None:
        signals = [np.asarray(signal) for signal in X]
        shapes = [signal.shape for signal in signals]
        if {len(shape) for shape in shapes} != {2} or len({shape[0] for shape in shapes}) > 1:
            raise InputError(f"Recordings are channels x samples, with equal channels: {shapes}.")
        events = [Markers(*each) for each in markers]
        if len(events) != len(signals) or any(len(m.names) != len(m.positions) for m in events):
            raise InputError("Each recording needs its Markers, with a position for each name.")
        names = np.arange(len(signals)) if recordings is None else recordings
        super().__init__(
            _objects(signals), recordings=names, groups=names if groups is None else groups
        )
        self.markers = _objects(events)
        first = TimeSeries(signals[0][None], sfreq=sfreq, channel_names=channel_names)
        self.sfreq, self.channel_names = first.sfreq, first.channel_names

    def as_window(self, index: int) -> TimeSeries:
        """One recording as a single long window."""
        return self[index].derive(
            _WholeRecording,
            X=self.X[index][None],
            sfreq=self.sfreq,
            channel_names=self.channel_names,
        )

    def map(self, process: Callable[[TimeSeries], TimeSeries]) -> Self:
        """Process each recording as one long window. Markers follow a change of the rate."""
        done = [process(self.as_window(index)) for index in range(len(self))]
        sfreq, markers = done[0].sfreq, self.markers
        if self.sfreq and sfreq and (step := round(self.sfreq / sfreq)) > 1:
            markers = _objects([each.decimated(step) for each in markers])
        return self.replace(
            X=_objects([each.X[0] for each in done]),
            markers=markers,
            sfreq=sfreq,
            channel_names=done[0].channel_names,
        )

    def numeric(self) -> np.ndarray:
        raise InputError("Recordings are continuous. Cut them into windows with EEG_Source first.")

    def require_labels(self, needed_by: str) -> np.ndarray:
        raise InputError(
            f"{needed_by} needs labelled windows, but is given continuous recordings. Put "
            "EEG_Source before it, and before the splitter."
        )

    def layout(self) -> dict[str, Any]:
        n_channels = len(self.X[0])
        return {"channel_names": self.channel_names, "sfreq": self.sfreq, "n_channels": n_channels}

    def conform(self, layout: Mapping[str, Any]) -> Self:
        without_length = {name: layout.get(name) for name in self.layout()}
        return self.map(lambda whole: whole.conform(without_length))


class _WholeRecording(TimeSeries):
    def _describe_place(self, place: tuple[int, ...]) -> str:
        channel = self.channel_names[place[1]] if self.channel_names else place[1]
        return f"recording {self.recordings[0]}, channel {channel}, sample {place[2]}"


def join_recordings(parts: Sequence[Recordings], names: Sequence[str]) -> Recordings:
    """Single recordings as one batch, with the channels and the rate of the first."""
    matched = matched_to_first(parts, names)
    return Recordings(
        [part.X[0] for part in matched],
        [part.markers[0] for part in matched],
        sfreq=matched[0].sfreq,
        channel_names=matched[0].channel_names,
        recordings=names,
    )


def matched_to_first(parts: Sequence[Any], names: Sequence[str]) -> list[Any]:
    """Each batch with the layout of the first; a misfit is an error that names both."""
    matched, first = [], parts[0]
    for part, name in zip(parts, names, strict=True):
        try:
            matched.append(part.conform(first.layout()))
        except InputError as error:
            cause = str(error).replace("in training", f"in {names[0]}")
            raise InputError(f"{name} does not match {names[0]}. {cause}") from None
    return matched


def _objects(items: Sequence[Any]) -> np.ndarray:
    return np.fromiter(items, dtype=object, count=len(items))
