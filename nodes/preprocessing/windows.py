"""Scaling and shaping each window over time."""

import re
from collections.abc import Callable, Sequence

import numpy as np

from flowopt._utils.parameters import require
from flowopt.data import TimeSeries
from flowopt.data.amplitude import FLAT
from flowopt.errors import InputError, SpecError, listing

from ..signals import RateNodeBase, SignalNodeBase

#: Each takes the position in the window, from 0 up to but without 1.
_TAPERS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "rectangle": np.ones_like,
    "standard": np.ones_like,
    "hanning": lambda x: (1 - np.cos(2 * np.pi * x)) / 2,
    "hamming": lambda x: 0.54 - 0.46 * np.cos(2 * np.pi * x),
    "cosine": lambda x: np.sin(np.pi * x),
    "bartlett": lambda x: 1 - np.abs(2 * x - 1),
    "BBCILRP": lambda x: (1 - np.cos(np.pi * x)) / 2,
}
_STEP = re.compile(r"([tw])(\d{3})")


class LocalStandardizationNode(SignalNodeBase):
    """Give each channel of each window mean 0 and deviation 1. A flat channel becomes 0.

    Examples
    --------
    .. code-block:: yaml

        - node: Standardization
    """

    aliases = ("Standardization",)

    def _process(self, data: TimeSeries) -> TimeSeries:
        X = data.numeric()
        mean = X.mean(axis=2, keepdims=True)
        X = X - mean
        deviation = np.sqrt(np.vecdot(X, X) / X.shape[2])[..., None]
        level = np.maximum(deviation.max(axis=1, keepdims=True), np.abs(mean))
        X /= np.where(deviation > FLAT * level, deviation, np.inf)
        return data.replace(X=X)


class BaselineCorrectionNode(RateNodeBase):
    """Subtract from each channel of each window its mean over a stretch of time.

    Parameters
    ----------
    interval : [start, end], default=[None, 0]
        In ms from the event, without the end. ``None`` stands for the edge of the window: the
        default takes all that lies before the event, and ``[None, None]`` the whole window.
    sfreq : float, optional
        The sampling rate, for data that does not give it. A plain array starts at 0 ms.

    Examples
    --------
    .. code-block:: yaml

        - node: Baseline_Correction
          parameters: {interval: [0, 100]}
    """

    interval: Sequence[float | None] = (None, 0)

    aliases = ("Baseline_Correction",)

    def validate(self) -> None:
        super().validate()
        require(len(self.interval) == 2, "interval", self.interval, "[start, end] in ms")

    def _process(self, data: TimeSeries) -> TimeSeries:
        X, what = data.numeric(), f"The baseline interval {list(self.interval)}"
        span = _samples_between(data, self._rate(data), self.interval, what)
        return data.replace(X=X - X[..., span].mean(axis=2, keepdims=True))


class CropNode(RateNodeBase):
    """Keep a part of each window, by its time from the event.

    Parameters
    ----------
    start_ms : float, optional
        The time of the first sample that may be kept. By default the window's start.
    end_ms : float, optional
        The samples before this time are kept. By default the window's end.
    sfreq : float, optional
        The sampling rate, for data that does not give it. A plain array starts at 0 ms.

    Examples
    --------
    .. code-block:: yaml

        - node: Crop
          parameters: {start_ms: 100, end_ms: 400}
    """

    start_ms: float | None = None
    end_ms: float | None = None

    def validate(self) -> None:
        super().validate()
        if self.start_ms is not None and self.end_ms is not None:
            require(self.start_ms < self.end_ms, "end_ms", self.end_ms, "after start_ms")

    def _process(self, data: TimeSeries) -> TimeSeries:
        sfreq, limits = self._rate(data), [self.start_ms, self.end_ms]
        step, first = 1000 / sfreq, data.first_sample_ms
        end = first + step * data.shape[2]
        # A lower rate may have moved the window's edges by up to a sample.
        if not all(limit is None or first - step < limit < end + step for limit in limits):
            raise InputError(
                f"{self.name} cannot keep {limits} ms of windows from {first:g} to {end:g} ms."
            )
        span = _samples_between(data, sfreq, limits, f"{self.name}'s interval {limits}")
        X = np.ascontiguousarray(data.numeric()[..., span])
        return data.replace(X=X, first_sample_ms=first + step * span.start)


def _samples_between(
    data: TimeSeries, sfreq: float, interval: Sequence[float | None], what: str
) -> slice:
    """The samples from the interval's start up to its end. ``None`` is the edge of the window."""
    start, end = interval
    times = np.round(data.first_sample_ms + 1000 * np.arange(data.shape[2]) / sfreq, 6)
    first = 0 if start is None else int(np.searchsorted(times, start))
    last = len(times) if end is None else int(np.searchsorted(times, end))
    if first >= last:
        raise InputError(
            f"{what} holds no sample: the windows run from {times[0]:g} to {times[-1]:g} ms."
        )
    return slice(first, last)


class WindowFuncNode(SignalNodeBase):
    """Multiply each window by a taper, or keep only its beginning or its end.

    Parameters
    ----------
    window_function_str : str
        ``hanning``, ``hamming``, ``cosine``, ``bartlett``, ``BBCILRP`` (a rising half cosine),
        ``rectangle`` or ``standard``. With any three digits, ``w400`` keeps the first 40.0% of the
        window and ``t800`` what follows the first 80.0%.
    reduce_window : bool, default=False
        Cut off the ends where the taper is 0.

    Examples
    --------
    .. code-block:: yaml

        - node: Windowing
          parameters: {window_function_str: t800, reduce_window: True}
    """

    window_function_str: str
    reduce_window: bool = False

    aliases = ("Windowing",)

    def validate(self) -> None:
        super().validate()
        self._taper(1)

    def _taper(self, samples: int) -> np.ndarray:
        name, position = self.window_function_str, np.arange(samples) / samples
        if name in _TAPERS:
            return _TAPERS[name](position)
        if step := _STEP.fullmatch(name):
            edge = int(step[2]) / 1000
            return 1.0 * (position >= edge if step[1] == "t" else position <= edge)
        problem = "Python text, which a spec cannot run" if "lambda" in name else "unknown"
        raise SpecError(
            f"window_function_str {name!r} is {problem}. Choose from {listing(_TAPERS)}, or a "
            "step such as t800 or w400.",
            "window_function_str",
        )

    def _process(self, data: TimeSeries) -> TimeSeries:
        X, taper = data.numeric(), self._taper(data.shape[2])
        kept = np.flatnonzero(taper)
        if not kept.size:
            raise InputError(f"{self.window_function_str} keeps none of {len(taper)} samples.")
        if not self.reduce_window:
            return data.replace(X=X * taper)
        span = slice(kept[0], kept[-1] + 1)
        skipped_ms = 1000 * int(kept[0]) / data.sfreq if data.sfreq else 0
        return data.replace(
            X=X[..., span] * taper[span], first_sample_ms=data.first_sample_ms + skipped_ms
        )
