"""Features from the spectrogram of a window: its power by frequency and time."""

import ast
import math
from collections.abc import Callable, Sequence
from itertools import count, product
from typing import Literal

import numpy as np

from flowopt._utils.parameters import matches_type, require
from flowopt.data import FeatureVector, TimeSeries
from flowopt.errors import InputError

from ..signals import RateNodeBase, channel_names, floored, nearest

#: A Hann taper of fewer samples is 0 throughout, or nearly.
_LEAST_BLOCK = 4
#: Overlapping blocks take many times the signal's memory, so about this many values go at a time.
_VALUES_AT_ONCE = 2**17
_CRITERIA: dict[str, Callable[..., np.ndarray]] = {
    "max": np.max,
    "min": np.min,
    "median": np.median,
    "max_change": np.ptp,
}


class STFTFeaturesNode(RateNodeBase):
    """Take each channel's power density in dB, at each frequency, in adjoining blocks of time.

    The blocks have a Hann taper, and an incomplete last one is dropped. The features are ordered
    by channel, then frequency, then block.

    Parameters
    ----------
    frequency_resolution : float
        The step between frequencies in Hz. A block lasts its inverse, rounded to an even number of
        samples. A window that is shorter than that is padded with zeros.
    frequency_band : [low, high], optional
        The frequencies to keep, in Hz, with both ends. By default all.
    sfreq : float, optional
        The sampling rate, for data that does not give it.

    Examples
    --------
    .. code-block:: yaml

        - node: STFT_Features
          parameters: {frequency_resolution: 4, frequency_band: [8, 30]}
    """

    frequency_resolution: float
    frequency_band: Sequence[float] | None = None

    aliases = ("STFT_Features",)
    output_type = "FeatureVector"

    def validate(self) -> None:
        super().validate()
        step, band = self.frequency_resolution, self.frequency_band
        require(0 < step < math.inf, "frequency_resolution", step, "positive")
        require(band is None or _is_band(band), "frequency_band", band, "[low, high] in Hz")

    def _process(self, data: TimeSeries) -> FeatureVector:
        sfreq, X = self._rate(data), data.numeric()
        length = 2 * int(nearest(sfreq / (2 * self.frequency_resolution)))
        if length < _LEAST_BLOCK:
            raise InputError(
                f"At a rate of {sfreq:g} Hz, frequency_resolution can be {sfreq / 3:.3g} at most."
            )
        if (missing := length - X.shape[2]) > 0:
            X = np.pad(X, [(0, 0), (0, 0), (0, missing)])
        band = (0, math.inf) if self.frequency_band is None else self.frequency_band
        kept = _bins_in(band, length, sfreq)
        power, seconds = _spectrogram(X, sfreq, length, 0, kept)
        hertz = np.fft.rfftfreq(length, 1 / sfreq)[kept]
        parts = [_labels(hertz, 2, "Hz"), _labels(seconds, 3, "sec")]
        return _in_decibels(data, power, "STFT", parts)


class FrequencyBandFeatureNode(RateNodeBase):
    """Take each channel's power in some frequency bands, in dB, from blocks that slide over time.

    A block is half the window long, has a Hann taper and overlaps the next by 90%. A band's power
    is the sum of the power densities at its frequencies. The features are ordered by channel, then
    band, then block.

    Parameters
    ----------
    frequency_bands : list of [low, high]
        In Hz, with both ends. pySPACE's text, ``"[(8, 12), (13, 30)]"``, works too.
    criterion : {"max", "min", "median", "max_change", "all"}, default="max"
        How the blocks become one value. ``max_change`` is the largest power minus the smallest,
        and ``all`` keeps each block.
    sfreq : float, optional
        The sampling rate, for data that does not give it.

    Examples
    --------
    .. code-block:: yaml

        - node: Frequency_Band_Features
          parameters: {frequency_bands: [[8, 12], [13, 30]], criterion: median}
    """

    frequency_bands: Sequence[Sequence[float]] | str
    criterion: Literal["max", "min", "median", "max_change", "all"] = "max"

    aliases = ("Frequency_Band_Features",)
    output_type = "FeatureVector"

    def validate(self) -> None:
        super().validate()
        bands = self._bands()
        is_list = matches_type(bands, Sequence[Sequence[float]]) and len(bands)
        rule = "a list of [low, high] in Hz"
        are_bands = is_list and all(map(_is_band, bands))
        require(are_bands, "frequency_bands", self.frequency_bands, rule)

    def _bands(self) -> Sequence[Sequence[float]]:
        if not isinstance(self.frequency_bands, str):
            return self.frequency_bands
        try:
            return ast.literal_eval(self.frequency_bands)
        except (SyntaxError, ValueError, TypeError):
            return []

    def _process(self, data: TimeSeries) -> FeatureVector:
        sfreq, bands, samples = self._rate(data), self._bands(), data.shape[2]
        if (length := 2 * (samples // 4)) < _LEAST_BLOCK:
            raise InputError(f"{self.name} needs {2 * _LEAST_BLOCK} samples, but has {samples}.")
        in_band = np.array([_bins_in(band, length, sfreq) for band in bands])
        kept = np.logical_or.reduce(in_band)
        density, seconds = _spectrogram(data.numeric(), sfreq, length, 9 * length // 10, kept)
        power = in_band[:, kept].astype(float) @ density
        parts = [[f"{low:.2f}Hz_{high:.2f}Hz_{self.criterion}" for low, high in bands]]
        if self.criterion == "all":
            return _in_decibels(data, power, "BP", [*parts, _labels(seconds, 2, "sec")])
        return _in_decibels(data, _CRITERIA[self.criterion](power, axis=3), "BP", parts)


def _is_band(band: Sequence[float]) -> bool:
    return len(band) == 2 and 0 <= band[0] <= band[1]


def _bins_in(band: Sequence[float], length: int, sfreq: float) -> np.ndarray:
    """For each frequency of a block, whether it is in the band, or a rounding error outside."""
    hertz = np.fft.rfftfreq(length, 1 / sfreq)
    inside = (band[0] - 1e-9 <= hertz) & (hertz <= band[1] + 1e-9)
    if not inside.any():
        raise InputError(
            f"The band {list(band)} holds no frequency: blocks of {length} samples at {sfreq:g} Hz "
            f"resolve steps of {sfreq / length:.3g} Hz, up to {sfreq / 2:g} Hz."
        )
    return inside


def _spectrogram(
    X: np.ndarray, sfreq: float, length: int, overlap: int, kept: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The density as windows x channels x kept frequencies x blocks, and the blocks' times."""
    from scipy.signal import spectrogram

    centres = np.arange(0, X.shape[2] - length + 1, length - overlap) + length / 2
    density = np.empty((*X.shape[:2], kept.sum(), len(centres)))
    size, taper = max(_VALUES_AT_ONCE // math.prod(X.shape[1:]), 1), np.hanning(length)
    for start in range(0, len(X), size):
        rows = slice(start, start + size)
        *_, all_bins = spectrogram(X[rows], sfreq, taper, length, overlap, detrend=False)
        density[rows] = all_bins[:, :, kept]
    return density, centres / sfreq


def _labels(values: np.ndarray, least_digits: int, unit: str) -> list[str]:
    """The values as text, with more digits only where they would not differ otherwise."""
    attempts = ([f"{value:.{n}f}{unit}" for value in values] for n in count(least_digits))
    return next(labels for labels in attempts if len(set(labels)) == len(labels))


def _in_decibels(
    data: TimeSeries, power: np.ndarray, prefix: str, parts: list[list[str]]
) -> FeatureVector:
    """``parts`` has the labels along each axis of ``power`` after the channels."""
    names = ["_".join(each) for each in product([prefix], channel_names(data), *parts)]
    X = 10 * np.log10(floored(power)).reshape(len(power), len(names))
    return data.derive(FeatureVector, X=X, feature_names=names)
