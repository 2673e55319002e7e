"""Changes of the sampling rate."""

import math
from dataclasses import KW_ONLY
from fractions import Fraction
from typing import Any, Literal

import numpy as np

from flowopt._utils.parameters import require
from flowopt.data import Recordings, TimeSeries
from flowopt.errors import InputError

from ..signals import apply_linear, nearest
from .filters import TemporalNodeBase, reduction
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
    mirrored,
    scipy_window,
    through_stages,
)

#: A decimation by more than this factor takes two stages.
_MOST_IN_ONE_STAGE = 10


class ResamplingBase(TemporalNodeBase):
    """A node that is asked for a sampling rate."""

    target_frequency: float

    def validate(self) -> None:
        super().validate()
        target = self.target_frequency
        require(0 < target < math.inf, "target_frequency", target, "positive")

    def _ratio(self, sfreq: float) -> Fraction:
        """The target rate over the input's, both rounded to 0.01 Hz as in pySPACE."""
        hundredths = nearest(100 * np.array([self.target_frequency, sfreq]))
        return Fraction(*np.maximum(hundredths, 1).tolist())

    def _whole_step(self, sfreq: float, advice: str) -> int:
        if (ratio := self._ratio(sfreq)).numerator != 1:
            raise InputError(
                f"{self.name} cannot go from {sfreq:g} to {self.target_frequency:g} Hz by keeping "
                f"every so many samples. {advice}"
            )
        return ratio.denominator


class SubsamplingNode(ResamplingBase):
    """Change the sampling rate to any other, behind a low-pass filter.

    If the old rate is a multiple of the new one, the filter has 31 taps and its edge at 0.45 times
    the new rate. Otherwise this is ``scipy.signal.resample_poly``. Either way the signal counts as
    0 beyond its ends, so remove its offset first, with ``Detrending`` or a high-pass.

    Parameters
    ----------
    target_frequency : float
        The rate of the output in Hz. Before ``EEG_Source`` it must divide the recordings' rate.
    sfreq : float, optional
        The sampling rate, for data that does not give it.

    Examples
    --------
    .. code-block:: yaml

        - node: Subsampling
          parameters: {target_frequency: 25}
    """

    def _execute(self, data: TimeSeries | Recordings) -> TimeSeries | Recordings:
        if isinstance(data, Recordings):
            self._whole_step(self._rate(data), "For any other rate, move it behind EEG_Source.")
        return super()._execute(data)

    def _process(self, data: TimeSeries) -> TimeSeries:
        sfreq, target = self._rate(data), float(self.target_frequency)
        up, down = self._ratio(sfreq).as_integer_ratio()
        if up == 1:
            stage = FIRStage(low_pass_kernel(31, 0.45 * target, sfreq), "middle", down)
            X = apply_linear(through_stages, data.numeric(), stage)
        else:
            X = apply_linear(_resample_poly, data.numeric(), up, down)
        return self._filtered(data, X, sfreq=target)


def _resample_poly(X: np.ndarray, up: int, down: int) -> np.ndarray:
    from scipy.signal import resample_poly

    return resample_poly(X, up, down, axis=-1)


class DownsamplingNode(ResamplingBase, StagedFilterBase):
    """Keep every so many samples, without a filter.

    Remove all that lies above half the new rate first, or it folds into the lower frequencies.

    Parameters
    ----------
    target_frequency : float
        The rate of the output in Hz. It must divide the input's.
    sfreq : float, optional
        The sampling rate, for data that does not give it.

    Examples
    --------
    .. code-block:: yaml

        - node: Downsampling
          parameters: {target_frequency: 32}
    """

    def _is_causal(self) -> bool:
        return True

    def _stages(self, sfreq: float) -> list[Stage]:
        step = self._whole_step(sfreq, "Choose a rate that divides it, or use Subsampling.")
        return [FIRStage((1.0,), "normal", step)]

    def _output(self, data: TimeSeries, X: np.ndarray, step: int) -> TimeSeries:
        return self._filtered(data, X, sfreq=float(self.target_frequency))

    def _process(self, data: TimeSeries) -> TimeSeries:
        [stage] = self._stages(self._rate(data))
        X = np.ascontiguousarray(data.numeric()[..., :: stage.step])
        return self._output(data, X, stage.step)


class FFTResamplingNode(ResamplingBase):
    """Change the sampling rate of each window through its Fourier transform.

    This is ``scipy.signal.resample``, which takes the window for one period of a periodic signal.

    Parameters
    ----------
    target_frequency : float
        The rate of the output in Hz. The window's length is rounded to whole samples.
    window : str or list, optional
        A taper for the spectrum, such as ``hann`` or ``[kaiser, 5]``.
    mirror : bool, default=False
        Append the reversed window first, so that unequal ends do not ring.
    sfreq : float, optional
        The sampling rate, for data that does not give it.

    Examples
    --------
    .. code-block:: yaml

        - node: FFT_Resampling
          parameters: {target_frequency: 25, mirror: True}
    """

    window: Window | None = None
    mirror: bool = False

    aliases = ("FFT_Resampling", "Resampling")
    input_types = ("TimeSeries",)

    def validate(self) -> None:
        super().validate()
        if self.window is not None:
            check_window(self.window)

    def _process(self, data: TimeSeries) -> TimeSeries:
        sfreq, target, samples = self._rate(data), float(self.target_frequency), data.shape[2]
        if not (length := int(nearest(samples * target / sfreq))):
            raise InputError(f"At {target:g} Hz, nothing is left of {samples / sfreq:g} s.")
        window = None if self.window is None else scipy_window(self.window)
        X = apply_linear(_resample, data.numeric(), length, window, self.mirror)
        return self._filtered(data, X, sfreq=target)


def _resample(X: np.ndarray, length: int, window: Any, mirror: bool) -> np.ndarray:
    from scipy.signal import resample

    if mirror:
        return resample(mirrored(X), 2 * length, axis=-1, window=window)[..., :length]
    return resample(X, length, axis=-1, window=window)


class DecimationBase(ResamplingBase, StagedFilterBase):
    """Lowers the rate by a whole factor, in one stage or two. A subclass makes each stage."""

    _: KW_ONLY
    filter_frequency: float | None = None
    norm_cutoff_freq: float = 1 / 3
    norm_trans_region_width: float = 1 / 6
    multi_step: bool = True

    def _stage(self, cutoff: float, width: float, sfreq: float, step: int) -> Stage:
        raise NotImplementedError

    def validate(self) -> None:
        super().validate()
        edge, cutoff = self.filter_frequency, self.norm_cutoff_freq
        require(edge is None or edge > 0, "filter_frequency", edge, "positive")
        require(0 < cutoff <= 0.5, "norm_cutoff_freq", cutoff, "above 0 and at most 0.5")
        width, rule = self.norm_trans_region_width, "above 0 and at most norm_cutoff_freq"
        require(0 < width <= cutoff, "norm_trans_region_width", width, rule)

    def _stages(self, sfreq: float) -> list[Stage]:
        plan, stages = self._steps_and_widths(reduction(sfreq, self.target_frequency)), []
        for number, (step, width) in enumerate(plan, start=1):
            cutoff = self.norm_cutoff_freq * sfreq / step
            if number == len(plan):
                cutoff = self.filter_frequency or cutoff
            self._check_edge(cutoff, sfreq)
            stages.append(self._stage(cutoff, width, sfreq, step))
            sfreq /= step
        return stages

    def _steps_and_widths(self, factor: int) -> list[tuple[int, float]]:
        cutoff, width = self.norm_cutoff_freq, self.norm_trans_region_width
        if factor <= _MOST_IN_ONE_STAGE:
            return [(factor, width)] if factor > 1 else []
        # pySPACE's ideal first factor, in a form that never divides by 0.
        edge = cutoff - width
        ideal = 2 * factor / (2 - edge + math.sqrt(factor * edge * (2 - edge)))
        divisor = max(d for d in range(1, math.ceil(round(ideal, 9))) if factor % d == 0)
        second, first = sorted((divisor, factor // divisor))
        return [(first, cutoff - (1 - cutoff - width) / first), (second, width)]


class DecimationFIRNode(DecimationBase):
    """Lower the sampling rate by a whole factor, behind a low-pass filter of 33 taps.

    Factors above 10 take two stages. The signal counts as 0 beyond its ends, so remove its
    offset first, with ``Standardization`` or a high-pass.

    Parameters
    ----------
    target_frequency : float
        The least rate of the output, in Hz: 256 Hz asked for 25 gives 25.6.
    time_shift : {"middle", "end", "normal", "stream"}, default="middle"
        As in ``FIR_Filter``. ``middle`` delays nothing; ``normal`` and ``stream`` use past samples
        only.
    filter_frequency : float, optional
        The edge of the last stage's filter in Hz, in place of ``norm_cutoff_freq``.
    norm_cutoff_freq : float, default=1/3
        The edge of each stage's filter, as a share of the rate that the stage gives.
    norm_trans_region_width : float, default=1/6
        The ``width`` of the last stage's filter, as in ``FIR_Filter``.
    comp_type : {"normal", "parallel"}, default="normal"
        For pySPACE's specs. Both compute the same.
    skipping, multi_step : bool
        For pySPACE's specs; they have no effect.
    sfreq : float, optional
        The sampling rate, for data that does not give it.

    Examples
    --------
    .. code-block:: yaml

        - node: Decimation
          parameters: {target_frequency: 25}
    """

    time_shift: TimeShift = "middle"
    comp_type: Literal["normal", "parallel"] = "normal"
    skipping: bool = False

    aliases = ("Decimation",)

    def _is_causal(self) -> bool:
        return self.time_shift in CAUSAL_SHIFTS

    def _stage(self, cutoff: float, width: float, sfreq: float, step: int) -> Stage:
        return FIRStage(low_pass_kernel(33, cutoff, sfreq, width), self.time_shift, step)


class DecimationIIRNode(DecimationBase):
    """Lower the sampling rate by a whole factor, behind the default low-pass of ``IIR_Filter``.

    Factors above 10 take two stages.

    Parameters
    ----------
    target_frequency : float
        The least rate of the output, in Hz: 256 Hz asked for 25 gives 25.6.
    comp_type : {"normal", "mirror"}, default="normal"
        As in ``IIR_Filter``. ``normal`` uses past samples only; ``mirror`` delays nothing.
    filter_frequency : float, optional
        The edge of the last stage's filter in Hz, in place of ``norm_cutoff_freq``.
    norm_cutoff_freq : float, default=1/3
        The edge of each stage's filter, as a share of the rate that the stage gives.
    norm_trans_region_width : float, default=1/6
        It only affects how a factor is divided between two stages.
    multi_step : bool
        For pySPACE's specs; it has no effect.
    sfreq : float, optional
        The sampling rate, for data that does not give it.

    Examples
    --------
    .. code-block:: yaml

        - node: Decimation_IIR
          parameters: {target_frequency: 32}
    """

    comp_type: Literal["normal", "mirror"] = "normal"

    aliases = ("Decimation_IIR",)

    def _is_causal(self) -> bool:
        return self.comp_type == "normal"

    def _stage(self, cutoff: float, width: float, sfreq: float, step: int) -> Stage:
        return IIRStage(iir_sections((cutoff,), sfreq), self.comp_type == "mirror", step)
