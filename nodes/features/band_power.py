"""The power of a window in frequency bands."""

import math
from collections.abc import Sequence

import numpy as np

from flowopt._utils.parameters import require
from flowopt.data import FeatureVector, TimeSeries
from flowopt.errors import InputError

from ..signals import RateNodeBase, channel_names, floored, to_samples


class BandPowerNode(RateNodeBase):
    """Take each channel's power in some frequency bands, by Welch's method.

    The features are ordered by channel, then band. A band includes its lower edge but not its
    upper one, so bands that meet count no frequency twice.

    Parameters
    ----------
    bands : list of [low, high], default=theta, alpha and beta
        Edges in Hz. The default is ``[[4, 8], [8, 13], [13, 30]]``.
    segment_ms : float, default=1000
        The length of the half-overlapping segments whose spectra are averaged, at most that of a
        window. Segments of one second resolve steps of 1 Hz.
    relative : bool, default=False
        Divide by the channel's power in all the bands together.
    log : bool, default=True
        Take the natural logarithm. A flat channel then gets a very low, but finite value.
    sfreq : float, optional
        The sampling rate, for data that does not give it.

    Examples
    --------
    .. code-block:: yaml

        - node: Band_Power
          parameters: {bands: [[8, 12], [18, 26]]}
    """

    bands: Sequence[Sequence[float]] = ((4, 8), (8, 13), (13, 30))
    segment_ms: float = 1000
    relative: bool = False
    log: bool = True

    aliases = ("Band_Power",)
    output_type = "FeatureVector"

    def validate(self) -> None:
        super().validate()
        are_rising = all(len(band) == 2 and 0 <= band[0] < band[1] for band in self.bands)
        require(len(self.bands) and are_rising, "bands", self.bands, "a list of [low, high] in Hz")
        require(0 < self.segment_ms < math.inf, "segment_ms", self.segment_ms, "positive")

    def _process(self, data: TimeSeries) -> FeatureVector:
        sfreq = self._rate(data)
        length = int(np.clip(to_samples(self.segment_ms, sfreq), 1, data.shape[2]))
        hertz = np.fft.rfftfreq(length, 1 / sfreq)
        in_band = np.array([(low <= hertz) & (hertz < high) for low, high in self.bands])
        for band in np.array(self.bands)[~in_band.any(axis=1)][:1]:
            raise InputError(
                f"The band {band.tolist()} holds no frequency: {length} samples at {sfreq:g} Hz "
                f"resolve steps of {sfreq / length:.3g} Hz, up to {sfreq / 2:g} Hz."
            )
        power = floored(_spectra(data.numeric(), length) @ in_band.T)
        if self.relative:
            power /= power.sum(axis=2, keepdims=True)
        bands = [f"{low:g}-{high:g}Hz" for low, high in self.bands]
        names = [f"Power_{channel}_{band}" for channel in channel_names(data) for band in bands]
        X = (np.log(power) if self.log else power).reshape(len(power), len(names))
        return data.derive(FeatureVector, X=X, feature_names=names)


def _spectra(X: np.ndarray, length: int) -> np.ndarray:
    """The power at each frequency. With a rate of ``length``, the steps are 1 wide and add up."""
    from scipy.signal import welch

    return welch(X, fs=length, nperseg=length)[1]
