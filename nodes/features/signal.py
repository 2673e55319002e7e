"""From windows to features."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import Literal

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from flowopt._utils.parameters import require
from flowopt.data import FeatureVector, TimeSeries
from flowopt.errors import InputError

from ..signals import (
    RateNodeBase,
    SignalNodeBase,
    apply_linear,
    channel_names,
    floored,
    sample_positions,
    to_samples,
)


class TimeDomainFeaturesNode(SignalNodeBase):
    """Take the samples of a window as its features, channel after channel.

    Parameters
    ----------
    datapoints : list of int, optional
        The samples to take, counted from 0; negative ones count from the end. By default all.
    absolute : bool, default=False
        Take their absolute values.

    Examples
    --------
    .. code-block:: yaml

        - node: Time_Domain_Features
          parameters: {datapoints: [32, 64, -1]}
    """

    datapoints: Sequence[int] | None = None
    absolute: bool = False

    aliases = ("Time_Domain_Features", "TDF", "BBCI_Features")
    output_type = "FeatureVector"

    def validate(self) -> None:
        super().validate()
        points = self.datapoints
        require(points is None or len(points), "datapoints", points, "at least one sample")

    def _process(self, data: TimeSeries) -> FeatureVector:
        X, samples = data.numeric(), data.shape[2]
        points: Sequence[int] = range(samples)
        if self.datapoints is not None:
            points = sample_positions(data, self.datapoints, "datapoints")
            X = X[..., points]
        names = _sample_names(channel_names(data), points, data.sfreq)
        return _features(data, np.abs(X) if self.absolute else X, names)


@lru_cache(maxsize=64)
def _sample_names(channels: tuple[str, ...], points: Sequence[int], sfreq: float | None) -> list:
    # Above 1 kHz, milliseconds no longer tell the samples apart.
    times = [f"{p / sfreq:.3f}sec" if sfreq and sfreq <= 1000 else f"{p}smp" for p in points]
    return [f"TD_{channel}_{time}" for channel in channels for time in times]


class LocalStraightLineFeatureNode(RateNodeBase):
    """Fit a straight line to each of a row of segments, and take its offset and slope.

    The features are ordered by channel, then segment, then coefficient.

    Parameters
    ----------
    segment_width : float
        Length of a segment in ms, rounded to whole samples.
    stepsize : float
        From the start of one segment to the next, in ms, rounded likewise.
    coefficients_used : list of {0, 1}, default=[0, 1]
        0 is the line's value at the start of the segment, 1 its slope per sample.
    sfreq : float, optional
        The sampling rate, for data that does not give it.

    Examples
    --------
    .. code-block:: yaml

        - node: Local_Straightline_Features
          parameters: {segment_width: 400, stepsize: 120, coefficients_used: [1]}
    """

    segment_width: float
    stepsize: float
    coefficients_used: Sequence[Literal[0, 1]] = (0, 1)

    aliases = ("Local_Straightline_Features",)
    output_type = "FeatureVector"

    def validate(self) -> None:
        super().validate()
        for name in ("segment_width", "stepsize"):
            require(0 < getattr(self, name) < math.inf, name, getattr(self, name), "positive")
        used = self.coefficients_used
        require(0 < len(used) == len(set(used)), "coefficients_used", used, "[0], [1] or [0, 1]")

    def _process(self, data: TimeSeries) -> FeatureVector:
        sfreq, samples, used = self._rate(data), data.shape[2], tuple(self.coefficients_used)
        width, step = to_samples([self.segment_width, self.stepsize], sfreq).tolist()
        if not 2 <= width <= samples or step < 1:
            raise InputError(
                f"At {sfreq:g} Hz, segment_width is {width} samples and stepsize {step}. A segment "
                f"needs from 2 to the window's {samples} samples, and a step at least 1."
            )
        X = apply_linear(_fit_lines, data.numeric(), width, step, used)
        starts = range(0, samples - width + 1, step)
        return _features(data, X, _line_names(channel_names(data), starts, width, used, sfreq))


def _fit_lines(X: np.ndarray, width: int, step: int, used: tuple[int, ...]) -> np.ndarray:
    solver = np.linalg.pinv(np.vander(np.arange(width), 2, increasing=True))[list(used)]
    lines = sliding_window_view(X, width, axis=-1)[..., ::step, :] @ solver.T
    return lines.reshape(*X.shape[:-1], lines.shape[-2] * len(used))


@lru_cache(maxsize=64)
def _line_names(
    channels: tuple[str, ...], starts: range, width: int, used: tuple[int, ...], sfreq: float
) -> list[str]:
    def time(sample: int) -> str:
        return f"{int(1000 * sample / sfreq) / 1000:.3f}sec"

    return [
        f"LSF{('Offset', 'Slope')[coefficient]}_{channel}_{time(start)}_{time(start + width)}"
        for channel in channels
        for start in starts
        for coefficient in used
    ]


class LogVarianceFeaturesNode(SignalNodeBase):
    """Take the logarithm of each channel's variance: behind a band-pass, its log band power.

    A flat channel gets a finite value, far below that of the window's strongest channel.

    Examples
    --------
    .. code-block:: yaml

        - node: Log_Variance_Features
    """

    aliases = ("Log_Variance_Features",)
    output_type = "FeatureVector"

    def _process(self, data: TimeSeries) -> FeatureVector:
        names = [f"LogVar_{channel}" for channel in channel_names(data)]
        return _features(data, np.log(floored(data.variances())), names)


def _features(data: TimeSeries, X: np.ndarray, names: list[str]) -> FeatureVector:
    return data.derive(FeatureVector, X=X.reshape(len(X), len(names)), feature_names=list(names))
