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
        X, (start, end) = data.numeric(), self.interval
        times = np.round(data.first_sample_ms + 1000 * np.arange(X.shape[2]) / self._rate(data), 6)
        first = 0 if start is None else np.searchsorted(times, start)
        last = len(times) if end is None else np.searchsorted(times, end)
        if first >= last:
            raise InputError(
                f"The baseline interval {list(self.interval)} holds no sample: the windows run "
                f"from {times[0]:g} to {times[-1]:g} ms."
            )
        return data.replace(X=X - X[..., first:last].mean(axis=2, keepdims=True))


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
