"""Continuous signals with their markers: what windows are cut from."""

from collections.abc import Callable, Mapping, Sequence
from itertools import pairwise
from typing import Any, NamedTuple, Self

import numpy as np

from ..errors import InputError
from .batch import positions_by_name
from .series import Signals, TimeSeries

#: The amplitude of a recording is measured in at least so many stretches, of at most this length.
_LEAST_STRETCHES, _STRETCH_SAMPLES = 8, 256


class Markers(NamedTuple):
    """The events of one recording. Positions count samples from 0, and may lie between two."""

    names: Sequence[Any] | np.ndarray = ()
    positions: Sequence[float] | np.ndarray = ()
    #: The (start, end) positions of the stretches that no window may touch.
    bad_spans: Sequence[Sequence[float]] | np.ndarray = ()
    #: Where the recording resumes after a pause or a cut: the first position of each new segment.
    splices: Sequence[float] | np.ndarray = ()
    #: A second name for each marker, or for none. A trigger's is ``channel/code``.
    aliases: Sequence[str] = ()

    def decimated(self, step: int) -> "Markers":
        return self._replace(
            positions=np.divide(self.positions, step),
            bad_spans=np.divide(self.bad_spans, step),
            splices=np.divide(self.splices, step),
        )

    def counted_from(self, start: int) -> "Markers":
        return self._replace(
            positions=np.subtract(self.positions, start),
            bad_spans=np.subtract(self.bad_spans, start),
            splices=np.subtract(self.splices, start),
        )

    def segment_edges(self, n_samples: int) -> np.ndarray:
        """The first sample of each stretch without a splice, and then the end of the last."""
        inner = np.clip(np.ceil(self.splices), 0, n_samples)
        return np.unique([0, *inner, n_samples]).astype(int)


class Recordings(Signals):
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
        By default each recording is a group.
    subjects, sessions : array-like, optional
        Those of each recording.

    Examples
    --------
    >>> import numpy as np
    >>> from flowopt import Recordings
    >>> markers = (["left", "right"], [100, 600])
    >>> len(Recordings([np.zeros((2, 1000))], [markers], sfreq=100, channel_names=["C3", "C4"]))
    1
    """

    markers: np.ndarray
    #: These recordings before MNE's projectors, which is how a model of format 1 knows them.
    unprojected: "Recordings | None" = None

    per_sample = (*Signals.per_sample, "markers")

    def __init__(
        self,
        X: Sequence[Any],
        markers: Sequence[Markers],
        *,
        sfreq: float | None = None,
        channel_names: Sequence[str] | None = None,
        recordings: Any = None,
        groups: Any = None,
        subjects: Any = None,
        sessions: Any = None,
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
            _objects(signals),
            recordings=names,
            groups=names if groups is None else groups,
            subjects=subjects,
            sessions=sessions,
        )
        self.has_chosen_groups = groups is not None
        self.markers = _objects(events)
        first = TimeSeries(signals[0][None], sfreq=sfreq, channel_names=channel_names)
        self.sfreq, self.channel_names = first.sfreq, first.channel_names

    @classmethod
    def of_window(cls, whole: TimeSeries, markers: Markers) -> Self:
        """The recording that a single long window holds."""
        return cls(whole.X, [markers])._with_signals([whole])

    def replace(self, **changes: Any) -> Self:
        if self.unprojected is not None and "X" in changes:
            changes.setdefault("unprojected", None)
        return super().replace(**changes)

    def with_markers(self, markers: Sequence[Markers]) -> Self:
        """These signals with other markers."""
        return self.replace(markers=_objects(markers))

    def as_window(self, index: int) -> TimeSeries:
        """One recording as a single long window."""
        return self[index].derive(
            _WholeRecording,
            X=self.X[index][None],
            sfreq=self.sfreq,
            channel_names=self.channel_names,
            spare=None if self.spare is None else self.spare[index][None],
            spare_names=self.spare_names,
        )

    def map(self, process: Callable[[TimeSeries], TimeSeries]) -> Self:
        """Process each recording as one long window. Markers follow a change of the rate."""
        return self._with_signals([process(self.as_window(index)) for index in range(len(self))])

    def map_segments(self, process: Callable[[TimeSeries], TimeSeries]) -> Self:
        """Like ``map``, but for a filter, which must carry nothing across a splice."""
        return self._with_signals(
            [_by_segment(process, self.as_window(i), self.markers[i]) for i in range(len(self))]
        )

    def _with_signals(self, wholes: Sequence[TimeSeries]) -> Self:
        first, markers = wholes[0], self.markers
        if (step := _step(self.sfreq, first.sfreq)) > 1:
            markers = _objects([each.decimated(step) for each in markers])
        spares = [each.spare[0] for each in wholes if each.spare is not None]
        return self.replace(
            X=_objects([each.X[0] for each in wholes]),
            markers=markers,
            sfreq=first.sfreq,
            channel_names=first.channel_names,
            spare=_objects(spares) if spares else None,
            spare_names=first.spare_names,
        )

    def numeric(self) -> np.ndarray:
        raise InputError("Recordings are continuous. Cut them into windows with EEG_Source first.")

    def require_labels(self, needed_by: str) -> np.ndarray:
        raise InputError(
            f"{needed_by} needs labelled windows, but is given continuous recordings. Put "
            "EEG_Source before it, and before the splitter."
        )

    def layout(self) -> dict[str, Any]:
        each = [self.as_window(index).layout()["amplitudes"] for index in range(len(self))]
        return {
            "channel_names": self.channel_names,
            "sfreq": self.sfreq,
            "n_channels": len(self.X[0]),
            "amplitudes": np.median(each, axis=0).tolist(),
        }

    def conform(self, layout: Mapping[str, Any]) -> Self:
        is_format_1 = "n_channels" in layout and "amplitudes" not in layout
        data = self._as_in_format_1() if is_format_1 else self
        keys = ("channel_names", "sfreq", "n_channels", "amplitudes")
        without_length = {key: layout.get(key) for key in keys}
        return data.map(lambda whole: whole.conform(without_length))

    def _as_in_format_1(self) -> Self:
        """Such a model was trained without projectors, and with filters that ran over splices.

        As bad spans of no length, the splices still give no window.
        """
        markers = []
        for each in self.markers:
            spans = np.append(each.bad_spans, np.repeat(each.splices, 2)).reshape(-1, 2)
            markers.append(each._replace(bad_spans=spans, splices=()))
        signals = self.unprojected or self
        return self.replace(X=signals.X, spare=signals.spare, markers=_objects(markers))


class _WholeRecording(TimeSeries):
    def stretches(self) -> np.ndarray:
        channels, samples = self.shape[1:]
        length = int(np.clip(samples // _LEAST_STRETCHES, 1, _STRETCH_SAMPLES))
        count = samples // length
        return self.X[0, :, : count * length].reshape(channels, count, length).transpose(1, 0, 2)

    def _describe_place(self, place: tuple[int, ...]) -> str:
        channel = self.channel_names[place[1]] if self.channel_names else place[1]
        return f"recording {self.recordings[0]}, channel {channel}, sample {place[2]}"


def _step(sfreq: float | None, lowered: float | None) -> int:
    return round(sfreq / lowered) if sfreq and lowered else 1


def _by_segment(
    process: Callable[[TimeSeries], TimeSeries], whole: TimeSeries, markers: Markers
) -> TimeSeries:
    edges = markers.segment_edges(whole.shape[2])
    if len(edges) <= 2:
        return process(whole)
    X = whole.numeric()

    def processed(start: int, end: int) -> TimeSeries:
        # A filter needs some signal to work on, so a brief segment is mirrored up to a second.
        missing = max(round(whole.sfreq or 0) - (end - start), 0)
        segment = np.pad(X[..., start:end], [(0, 0), (0, 0), (0, missing)], mode="reflect")
        return process(whole.replace(X=segment))

    first = processed(*edges[:2])
    step = _step(whole.sfreq, first.sfreq)
    # Each segment starts on a sample that a lower rate keeps, so the samples stay evenly spaced.
    kept_edges = -(-edges // step)
    parts = [first.X[..., : kept_edges[1]]]
    for (start, end), last in zip(pairwise(kept_edges[1:]), edges[2:], strict=True):
        if start < end:
            parts.append(processed(start * step, last).X[..., : end - start])
    return first.replace(X=np.concatenate(parts, axis=2))


def join_recordings(parts: Sequence[Recordings], names: Sequence[str]) -> Recordings:
    """Single recordings as one batch, with the channels and the rate of the first."""
    wholes = matched_to_first([part.as_window(0) for part in parts], names, parts[0].layout())
    markers = [part.markers[0] for part in parts]
    joined = Recordings([whole.X[0] for whole in wholes], markers, recordings=names)
    return joined._with_signals(wholes)


def matched_to_first(
    parts: Sequence[TimeSeries], names: Sequence[str], layout: Mapping[str, Any]
) -> list[TimeSeries]:
    """Each batch with the layout of the first; a misfit is an error that names both."""
    matched = []
    for part, name in zip(parts, names, strict=True):
        try:
            matched.append(part.conform(layout))
        except InputError as error:
            cause = str(error).replace("in training", f"in {names[0]}")
            raise InputError(f"{name} does not match {names[0]}. {cause}") from None
    common = [n for n in parts[0].spare_names if all(n in part.spare_names for part in parts)]
    return [_with_spare(part, common) for part in matched]


def _with_spare(part: TimeSeries, names: Sequence[str]) -> TimeSeries:
    if part.spare is None or list(part.spare_names) == names:
        return part
    kept = positions_by_name(names, part.spare_names, "channel")
    return part.replace(spare=part.spare[:, kept] if kept else None, spare_names=names)


def _objects(items: Sequence[Any]) -> np.ndarray:
    return np.fromiter(items, dtype=object, count=len(items))
