"""pySPACE's FIR and IIR filters."""

import math
from collections.abc import Sequence
from dataclasses import KW_ONLY
from typing import Literal

import numpy as np

from flowopt._utils.parameters import require
from flowopt.data import TimeSeries

from ..signals import is_selected
from .stages import (
    CAUSAL_SHIFTS,
    FIRStage,
    IIRStage,
    Stage,
    StagedFilterBase,
    TimeShift,
    Window,
    check_window,
    iir_sections,
    low_pass_kernel,
    scipy_window,
)


class ChannelFilterBase(StagedFilterBase):
    """A filter that keeps the rate, and so can leave some channels as they are."""

    _: KW_ONLY
    selected_channels: Sequence[str | int] | None = None

    def _output(self, data: TimeSeries, X: np.ndarray, step: int) -> TimeSeries:
        if self.selected_channels is not None:
            X = np.where(is_selected(data, self.selected_channels)[:, None], X, data.numeric())
        return super()._output(data, X, step)


class FIRFilterNode(ChannelFilterBase):
    """Low-pass or band-pass each channel with a windowed FIR filter.

    The signal counts as 0 beyond its ends.

    Parameters
    ----------
    pass_band : [high] or [low, high]
        Edges in Hz. A band-pass is the difference of two low-pass filters.
    taps : int, default=33
        The length of the filter in samples.
    width : float, optional
        The width of the transition, as a share of half the sampling rate. It replaces ``window``
        by a Kaiser window.
    window : str or list, default="hamming"
        As in ``scipy.signal.firwin``, such as ``hann`` or ``[kaiser, 5]``.
    time_shift : {"middle", "end", "normal", "stream"}, default="middle"
        ``middle`` centres the filter, which delays nothing, and ``end`` uses only later samples.
        ``normal`` and ``stream`` use only past ones. Each window starts from rest, so to filter a
        continuous signal, put the node before ``EEG_Source``.
    skip : int, default=0
        For pySPACE's specs; it has no effect.
    comp_type : {"normal"}, default="normal"
        For pySPACE's specs.
    selected_channels : list, optional
        Filter only these, and leave the others unchanged.
    sfreq : float, optional
        The sampling rate, for data that does not give it.

    Examples
    --------
    .. code-block:: yaml

        - node: FIR_Filter
          parameters: {pass_band: [8, 30], taps: 65}
    """

    pass_band: Sequence[float]
    taps: int = 33
    width: float | None = None
    window: Window = "hamming"
    time_shift: TimeShift = "middle"
    skip: int = 0
    comp_type: Literal["normal"] = "normal"

    aliases = (
        "FIR_Filter",
        "LowPassFilter",
        "BandPassFilter",
        "FIRLowPassFilter",
        "FIRBandPassFilter",
    )

    def validate(self) -> None:
        super().validate()
        _check_edges(self.pass_band)
        _check_design(self.taps, self.width, self.window)

    def _is_causal(self) -> bool:
        return self.time_shift in CAUSAL_SHIFTS

    def _stages(self, sfreq: float) -> list[Stage]:
        self._check_edge(self.pass_band[-1], sfreq)
        *low, kernel = (
            low_pass_kernel(self.taps, edge, sfreq, self.width, scipy_window(self.window))
            for edge in self.pass_band
        )
        if low:
            kernel = tuple(np.subtract(kernel, low[0]).tolist())
        return [FIRStage(kernel, self.time_shift)]


class HighPassFilterNode(ChannelFilterBase):
    """High-pass each channel with an FIR filter that uses past samples only.

    The filter starts from rest, and its output lags by ``taps // 2`` samples.

    Parameters
    ----------
    cutoff_frequency : float
        The edge in Hz.
    taps : int
        The length of the filter in samples, best an odd number.
    width : float, optional
        The width of the transition, as a share of half the sampling rate. It replaces ``window``
        by a Kaiser window.
    window : str or list, default=[kaiser, 0.5]
        As in ``scipy.signal.firwin``.
    selected_channels : list, optional
        Filter only these, and leave the others unchanged.
    sfreq : float, optional
        The sampling rate, for data that does not give it.

    Examples
    --------
    .. code-block:: yaml

        - node: High_Pass_Filter
          parameters: {cutoff_frequency: 8, taps: 21}
    """

    cutoff_frequency: float
    taps: int
    width: float | None = None
    window: Window = ("kaiser", 0.5)

    aliases = ("High_Pass_Filter",)

    def validate(self) -> None:
        super().validate()
        require(self.cutoff_frequency > 0, "cutoff_frequency", self.cutoff_frequency, "positive")
        _check_design(self.taps, self.width, self.window)

    def _is_causal(self) -> bool:
        return True

    def _stages(self, sfreq: float) -> list[Stage]:
        edge, window = self.cutoff_frequency, scipy_window(self.window)
        self._check_edge(edge, sfreq)
        kernel = np.negative(low_pass_kernel(self.taps, edge, sfreq, self.width, window))
        kernel[self.taps // 2] += 1
        return [FIRStage(tuple(kernel.tolist()), "normal")]


class IIRFilterNode(ChannelFilterBase):
    """Low-pass or band-pass each channel with the least IIR filter that meets given limits.

    Parameters
    ----------
    pass_band : [high] or [low, high]
        In Hz. The filter passes from ``low`` to 0.9 ``high``, and stops below 0.9 ``low`` and
        above ``high``.
    pass_band_loss : float, default=0.5
        The most that the pass band may lose, in dB.
    stop_band_rifle : float, default=60
        The least that the stop band must lose, in dB. The spelling is pySPACE's.
    ftype : {"ellip", "butter", "cheby1", "cheby2"}, default="ellip"
        As in ``scipy.signal.iirdesign``.
    comp_type : {"normal", "mirror"}, default="normal"
        ``normal`` uses past samples only, and starts from rest. ``mirror`` appends the reversed
        signal and filters in both directions, which delays nothing.
    selected_channels : list, optional
        Filter only these, and leave the others unchanged.
    sfreq : float, optional
        The sampling rate, for data that does not give it.

    Examples
    --------
    .. code-block:: yaml

        - node: IIR_Filter
          parameters: {pass_band: [30], comp_type: mirror}
    """

    pass_band: Sequence[float]
    pass_band_loss: float = 0.5
    stop_band_rifle: float = 60.0
    ftype: Literal["ellip", "butter", "cheby1", "cheby2"] = "ellip"
    comp_type: Literal["normal", "mirror"] = "normal"

    aliases = ("IIR_Filter", "IIRLowPassFilter", "IIRBandPassFilter")

    def validate(self) -> None:
        super().validate()
        band, loss, stop = self.pass_band, self.pass_band_loss, self.stop_band_rifle
        _check_edges(band)
        rule = "wide enough that low is below 0.9 times high"
        require(len(band) == 1 or band[0] < 0.9 * band[1], "pass_band", band, rule)
        require(loss > 0, "pass_band_loss", loss, "positive")
        require(loss < stop < math.inf, "stop_band_rifle", stop, "above pass_band_loss")

    def _is_causal(self) -> bool:
        return self.comp_type == "normal"

    def _stages(self, sfreq: float) -> list[Stage]:
        self._check_edge(self.pass_band[-1], sfreq)
        sections = iir_sections(
            tuple(self.pass_band), sfreq, self.pass_band_loss, self.stop_band_rifle, self.ftype
        )
        return [IIRStage(sections, mirror=self.comp_type == "mirror")]


def _check_edges(band: Sequence[float]) -> None:
    is_rising = len(band) in (1, 2) and (np.diff([0, *band]) > 0).all()
    require(is_rising, "pass_band", band, "[high] or [low, high] in Hz, with 0 < low < high")


def _check_design(taps: int, width: float | None, window: Window) -> None:
    require(taps >= 2, "taps", taps, "at least 2")
    require(width is None or 0 < width < math.inf, "width", width, "positive")
    check_window(window)
