"""Applying a trained chain to a live signal, a chunk at a time."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from flowopt._utils.parameters import matches_type
from flowopt.data import Batch, Markers, Recordings, TimeSeries
from flowopt.data.batch import positions_by_name
from flowopt.errors import InputError, SpecError
from flowopt.node.base import BaseNode

from .eeg import Stream2TimeSeriesSourceNode
from .live_cutter import LiveCutter

#: The signal's unit is checked on so many of its first samples, or on all before the first window.
_SAMPLES_FOR_UNIT = 2048


class Stream:
    """What :meth:`flowopt.NodeChain.stream` returns. Its predictions equal the offline ones.

    Attributes
    ----------
    latest : PredictionVector or None
        The predictions of the last push that had any, with their scores and their ``start_ms``.
    """

    def __init__(self, chain: Any, channel_names: Sequence[str] | None = None) -> None:
        self._layout, self._steps = chain._input_layout, chain._steps()
        if not {"n_channels", "first_sample_ms"} & self._layout.keys():
            raise SpecError(f"{chain.name} was trained on a table, so it cannot stream a signal.")
        trained_on = self._layout["channel_names"]
        if channel_names is None or trained_on is None:
            self._picks: Any = slice(None)
            self._n_channels = self._layout.get("n_channels") or self._layout["sample_shape"][0]
        else:
            self._picks = positions_by_name(trained_on, channel_names, "channel")
            self._n_channels = len(channel_names)
        before, self._source, self._after = _around_source(self._steps)
        self._filters = [_streamed(node) for node in before]
        self._no_predictions = getattr(chain, "classes_", np.empty(0))[:0]
        self._cutter: LiveCutter | None = None
        self._n_pushed = 0
        self._first_chunks: list[np.ndarray] | None = []
        self.latest: Any = None

    def push(self, chunk: Any, markers: Any = ()) -> np.ndarray:
        """Add the next samples, and return the predictions of the windows that they complete.

        Parameters
        ----------
        chunk : array of shape (n_channels, n_samples)
        markers : list of (name, position), or Markers
            The events within the chunk. A position counts samples from the start of the chunk.
        """
        signal, events = self._checked(chunk, markers)
        if not signal.shape[1]:
            return self._no_predictions
        data = TimeSeries(
            signal[None], sfreq=self._layout["sfreq"], channel_names=self._layout["channel_names"]
        )
        data.numeric()  # a missing value would stay in the filters for good
        if self._first_chunks is not None and self._n_pushed < _SAMPLES_FOR_UNIT:
            self._first_chunks.append(signal.copy())
        for process in self._filters:
            data = process(data)
        self._cutter = self._cutter or self._new_cutter(data)
        positions = [(name, self._n_pushed + position) for name, position in events]
        self._n_pushed += signal.shape[1]
        if (windows := self._cutter.add(data, positions)) is None:
            return self._no_predictions
        self._check_unit()
        output: Batch = windows
        for node in self._after:
            output = node.execute(output)
        self.latest = output
        return self.latest.predicted

    def _checked(self, chunk: Any, markers: Any) -> tuple[np.ndarray, list[tuple[Any, float]]]:
        signal = np.asarray(chunk)
        if signal.ndim != 2 or len(signal) != self._n_channels:
            raise InputError(
                f"A chunk is {self._n_channels} channels x samples, not shape {signal.shape}."
            )
        events = list(zip(*markers[:2], strict=True) if isinstance(markers, Markers) else markers)
        for event in events:
            is_pair = isinstance(event, tuple | list | np.ndarray) and len(event) == 2
            if not (is_pair and matches_type(event[1], float) and 0 <= event[1] < signal.shape[1]):
                raise InputError(
                    f"A marker is (name, position), with the position counted from the start of "
                    f"its chunk of {signal.shape[1]} samples. This one is {event!r}."
                )
        return signal[self._picks], events

    def _new_cutter(self, data: TimeSeries) -> LiveCutter:
        if self._source is None:
            return LiveCutter.like_training_windows(self._layout)
        sfreq = self._source._rate(data)
        length, layout = self._source.window_layout(sfreq, data.channel_names)
        # If the data gave no rate, the first node that needs one has it as a parameter.
        rates = [self._layout["sfreq"], *(getattr(node, "sfreq", None) for node in self._steps)]
        step = next(filter(None, rates)) / sfreq
        null_ms = self._source.nullmarker_stride_ms
        return LiveCutter(self._source.definitions_, length, layout, round(step), null_ms)

    def _check_unit(self) -> None:
        """Once, before the first prediction: volts for microvolts would give nonsense."""
        if self._first_chunks is not None:
            start = Recordings([np.hstack(self._first_chunks)], [Markers()])
            start.conform({"amplitudes": self._layout.get("amplitudes")})
            self._first_chunks = None


def _around_source(steps: Sequence[BaseNode]) -> tuple[list[BaseNode], Any, list[BaseNode]]:
    """The nodes before ``EEG_Source``, that node, and those after it. It may be in an optimizer."""
    for index, node in enumerate(steps):
        if isinstance(node, Stream2TimeSeriesSourceNode):
            return list(steps[:index]), node, list(steps[index + 1 :])
        if any(isinstance(step, Stream2TimeSeriesSourceNode) for step in node.flat_steps()):
            return _around_source([*steps[:index], *node.flat_steps(), *steps[index + 1 :]])
    return [], None, list(steps)


def _streamed(node: BaseNode) -> Callable[[TimeSeries], TimeSeries]:
    if (process := getattr(node, "streamed", lambda: None)()) is None:
        raise SpecError(
            f"{node.name} stands before EEG_Source and needs samples that a live signal has yet to "
            "bring. Use Butterworth_Filter with zero_phase: False there, which can also lower the "
            f"rate, or move {node.name} behind the source. Then train the chain again."
        )
    return process
