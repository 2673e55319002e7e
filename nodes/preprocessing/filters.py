"""What all filters along time share, and the Butterworth and Fourier filters."""

import math
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any, ClassVar

import numpy as np

from flowopt._utils.parameters import require
from flowopt.data import Recordings, TimeSeries
from flowopt.errors import InputError

from ..signals import RateNodeBase, apply_linear, nearest

Band = tuple[float | None, float | None]


class TemporalNodeBase(RateNodeBase):
    """A node whose output at one time depends on the input at others."""

    input_types: ClassVar[tuple[str, ...]] = ("TimeSeries", "Recordings")

    def _execute(self, data: TimeSeries | Recordings) -> TimeSeries | Recordings:
        if isinstance(data, Recordings):
            return data.replace(sfreq=self._rate(data)).map_segments(self._process)
        return super()._execute(data)

    def _filtered(self, data: TimeSeries, X: np.ndarray, **changes: Any) -> TimeSeries:
        # The mark tells a source further on that these are not the windows it would have cut.
        return data.replace(X=X, filtered_by=self.name, **changes)

    def _check_edge(self, edge: float, sfreq: float) -> None:
        if edge >= sfreq / 2:
            raise InputError(
                f"{self.name} has an edge at {edge:g} Hz, but a signal sampled at {sfreq:g} Hz "
                f"holds only frequencies below {sfreq / 2:g} Hz."
            )


def reduction(sfreq: float, target: float) -> int:
    """The largest whole factor that leaves at least the target rate."""
    return max(math.floor(round(sfreq / target, 9)), 1)


class ButterworthFilterNode(TemporalNodeBase):
    """Band-pass, low-pass, high-pass or notch filter each channel.

    Before ``EEG_Source`` it filters the continuous recording; after it, each window alone.

    Parameters
    ----------
    pass_band : [low, high], optional
        Edges in Hz. A low edge of 0 or ``None`` makes a low-pass, a high edge of ``None`` a
        high-pass.
    notch : float or list of float, optional
        Frequencies to remove, such as 50 or ``[60, 120]``.
    notch_width : float, default=2
        Width of each notch in Hz.
    order : int, default=4
        As in ``scipy.signal.butter``.
    zero_phase : bool, default=True
        Filter forwards and backwards, which delays nothing. ``False`` uses past samples only.
    target_frequency : float, optional
        Then keep every q-th sample, for the largest q that leaves at least this rate in Hz. It
        must be above twice the band's high edge. On windows this makes the filter q times quicker.
    sfreq : float, optional
        The sampling rate, for data that does not give it.

    Examples
    --------
    .. code-block:: yaml

        - node: Butterworth_Filter
          parameters: {pass_band: [1, 30], notch: 50, target_frequency: 64}
    """

    pass_band: Sequence[float | None] | None = None
    notch: float | Sequence[float] | None = None
    notch_width: float = 2.0
    order: int = 4
    zero_phase: bool = True
    target_frequency: float | None = None

    aliases = ("Butterworth_Filter",)

    def validate(self) -> None:
        super().validate()
        if self.pass_band is not None:
            _check_band(self.pass_band)
        stop_bands = self._stop_bands()
        rule = "a band with at least one edge, unless notch is given"
        require(any(self._band()) or stop_bands, "pass_band", self.pass_band, rule)
        require(self.notch_width > 0, "notch_width", self.notch_width, "positive")
        require(all(low > 0 for low, _ in stop_bands), "notch", self.notch, "above notch_width / 2")
        require(1 <= self.order <= 32, "order", self.order, "from 1 to 32")
        if (target := self.target_frequency) is not None:
            rule = "positive, and needs a pass_band with a high edge"
            require(target > 0 and self._band()[1], "target_frequency", target, rule)

    def _band(self) -> Band:
        low, high = (None, None) if self.pass_band is None else self.pass_band
        return (low or None, high)

    def _stop_bands(self) -> tuple[tuple[float, float], ...]:
        centres = [] if self.notch is None else np.ravel(self.notch).tolist()
        return tuple((hz - self.notch_width / 2, hz + self.notch_width / 2) for hz in centres)

    def streamed(self) -> Callable[[TimeSeries], TimeSeries] | None:
        if self.zero_phase:
            return None
        state, n_seen = None, 0

        def process(chunk: TimeSeries) -> TimeSeries:
            nonlocal state, n_seen
            design, step = self._design(chunk)
            X = chunk.numeric()
            if X.size:  # an earlier filter that lowers the rate may leave nothing of a chunk
                X, state = _causal(_sections(*design), X, state)
            first, n_seen = -n_seen % step, n_seen + X.shape[-1]
            return chunk.replace(X=X[..., first::step], sfreq=self._rate(chunk) / step)

        return process

    def _process(self, data: TimeSeries) -> TimeSeries:
        design, step = self._design(data)
        X = apply_linear(_butterworth, data.numeric(), design, self.zero_phase, step)
        return self._filtered(data, X, sfreq=self._rate(data) / step)

    def _design(self, data: TimeSeries) -> tuple[tuple, int]:
        """The arguments of ``_sections``, and the step between the samples that are kept."""
        sfreq, band, stop_bands = self._rate(data), self._band(), self._stop_bands()
        step = reduction(sfreq, self.target_frequency or sfreq)
        edges = [edge for each in (band, *stop_bands) for edge in each if edge]
        self._check_edge(max(edges), sfreq)
        self._check_edge(band[1] or 0, sfreq / step)
        return (self.order, band, stop_bands, sfreq), step


def _butterworth(X: np.ndarray, design: tuple, zero_phase: bool, step: int) -> np.ndarray:
    from scipy.signal import sosfiltfilt

    sections, samples = _sections(*design), X.shape[-1]
    if zero_phase:
        has_room_for_padding = samples > 3 * (2 * len(sections) + 1)
        X = sosfiltfilt(sections, X, padlen=None if has_room_for_padding else samples - 1)
    else:
        X, _ = _causal(sections, X, None)
    return X[..., ::step]


def _causal(sections: np.ndarray, X: np.ndarray, state: Any) -> tuple[np.ndarray, np.ndarray]:
    """The filtered signal, and the state with which the filter goes on."""
    from scipy.signal import sosfilt, sosfilt_zi

    if state is None:
        # Start as if the first value had always been there, so that an offset does not ring.
        state = np.moveaxis(np.multiply.outer(X[..., 0], sosfilt_zi(sections)), -2, 0)
    return sosfilt(sections, X, zi=state)


@lru_cache(maxsize=256)
def _sections(order: int, band: Band, stop_bands: tuple[Band, ...], sfreq: float) -> np.ndarray:
    from scipy.signal import butter

    low, high = band
    designs: list[tuple[Any, str]] = [(edges, "bandstop") for edges in stop_bands]
    if low and high:
        designs.append((band, "bandpass"))
    elif low or high:
        designs.append((low, "highpass") if low else (high, "lowpass"))
    return np.vstack([butter(order, hz, kind, fs=sfreq, output="sos") for hz, kind in designs])


class FFTBandPassFilterNode(TemporalNodeBase):
    """Keep a band of frequencies by zeroing the others in the Fourier transform.

    The edges are rounded to the nearest frequency bin, which passes at half gain.

    Parameters
    ----------
    pass_band : [low, high]
        Edges in Hz.
    sfreq : float, optional
        The sampling rate, for data that does not give it.

    Examples
    --------
    .. code-block:: yaml

        - node: FFT_Band_Pass_Filter
          parameters: {pass_band: [0.0, 4.0]}
    """

    pass_band: Sequence[float]

    aliases = ("FFT_Band_Pass_Filter",)

    def validate(self) -> None:
        super().validate()
        _check_band(self.pass_band)

    def _process(self, data: TimeSeries) -> TimeSeries:
        samples, sfreq = data.shape[2], self._rate(data)
        low, high = nearest(np.minimum(self.pass_band, sfreq) * samples / sfreq).tolist()
        if low >= min(high, samples // 2):
            raise InputError(
                f"pass_band {list(self.pass_band)} lets nothing through: {samples} samples at "
                f"{sfreq:g} Hz resolve steps of {sfreq / samples:.3g} Hz, up to {sfreq / 2:g} Hz."
            )
        return self._filtered(data, apply_linear(_keep_bins, data.numeric(), low, high))


def _keep_bins(X: np.ndarray, low: int, high: int) -> np.ndarray:
    samples = X.shape[-1]
    kept = np.ones(samples)
    kept[:low] = kept[high : samples // 2] = 0
    kept *= kept[::-1]  # pySPACE's mirror, one bin off; taking the real part evens it out
    gain = (kept + np.roll(kept[::-1], 1)) / 2
    return np.fft.irfft(np.fft.rfft(X) * gain[: samples // 2 + 1], samples)


def _check_band(band: Sequence[float | None]) -> None:
    is_rising = len(band) == 2 and 0 <= (band[0] or 0) < (math.inf if band[1] is None else band[1])
    require(is_rising, "pass_band", band, "[low, high] in Hz, with 0 <= low < high")
