"""Filters as a row of stages, each of which filters and then keeps every so many samples."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Literal

import numpy as np

from flowopt._utils.parameters import require
from flowopt.data import TimeSeries
from flowopt.errors import InputError

from ..signals import apply_linear
from .filters import TemporalNodeBase

TimeShift = Literal["middle", "end", "normal", "stream"]
#: The time shifts with which a filter uses past samples only.
CAUSAL_SHIFTS = ("normal", "stream")
#: A window as SciPy names it: ``hamming``, or with its parameters, ``[kaiser, 0.5]``.
Window = str | Sequence[Any]

#: From this many taps for each sample that is kept, a convolution is quicker through the FFT.
_FFT_TAPS = 48


@dataclass(frozen=True)
class FIRStage:
    """A convolution, for which the signal counts as 0 beyond its ends."""

    kernel: tuple[float, ...]
    time_shift: TimeShift
    step: int = 1

    def apply(self, X: np.ndarray) -> np.ndarray:
        from scipy.signal import oaconvolve, upfirdn

        taps, samples, step = len(self.kernel), X.shape[-1], self.step
        start = {"middle": (taps - 1) // 2, "end": taps - 1}.get(self.time_shift, 0)
        if X.size and taps >= _FFT_TAPS * step:
            full = oaconvolve(X, np.array(self.kernel, ndmin=X.ndim), axes=-1)
            return full[..., start : start + samples : step]
        # Leading zeros put the start on a sample that is kept.
        lead = -start % step
        first, count = (start + lead) // step, math.ceil(samples / step)
        return upfirdn(np.pad(self.kernel, (lead, 0)), X, down=step)[..., first : first + count]

    def resume(self, X: np.ndarray, state: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
        """Every sample of the causal output, and the state with which the filter goes on."""
        from scipy.signal import lfilter

        if state is None:
            state = np.zeros((*X.shape[:-1], len(self.kernel) - 1))
        return lfilter(self.kernel, 1, X, zi=state)


@dataclass(frozen=True)
class IIRStage:
    """Second-order sections that start from rest. With ``mirror`` they run in both directions."""

    sections: tuple[tuple[float, ...], ...]
    mirror: bool
    step: int = 1

    def apply(self, X: np.ndarray) -> np.ndarray:
        samples = X.shape[-1]
        if self.mirror:
            forwards, _ = self.resume(mirrored(X), None)
            X = forwards[..., ::-1]
        return self.resume(X, None)[0][..., : samples : self.step]

    def resume(self, X: np.ndarray, state: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
        """Every sample of the causal output, and the state with which the filter goes on."""
        from scipy.signal import sosfilt

        if state is None:
            state = np.zeros((len(self.sections), *X.shape[:-1], 2))
        return sosfilt(self.sections, X, zi=state)


Stage = FIRStage | IIRStage


class StagedFilterBase(TemporalNodeBase):
    """A subclass designs the stages for a sampling rate, and says whether they are causal."""

    def _stages(self, sfreq: float) -> list[Stage]:
        raise NotImplementedError

    def _is_causal(self) -> bool:
        raise NotImplementedError

    def _output(self, data: TimeSeries, X: np.ndarray, step: int) -> TimeSeries:
        return self._filtered(data, X, sfreq=self._rate(data) / step)

    def _process(self, data: TimeSeries) -> TimeSeries:
        if not (stages := self._stages(self._rate(data))):
            return data
        X = apply_linear(through_stages, data.numeric(), *stages)
        return self._output(data, X, math.prod(stage.step for stage in stages))

    def streamed(self) -> Callable[[TimeSeries], TimeSeries] | None:
        if not self._is_causal():
            return None
        #: For each stage that has begun, its state and the number of samples that it has seen.
        progress: dict[int, tuple[np.ndarray | None, int]] = {}

        def process(chunk: TimeSeries) -> TimeSeries:
            X, stages = chunk.numeric(), self._stages(self._rate(chunk))
            for index, stage in enumerate(stages):
                if not X.size:  # an earlier stage that lowers the rate may leave nothing
                    break
                state, n_seen = progress.get(index, (None, 0))
                X, state = stage.resume(X, state)
                progress[index] = (state, n_seen + X.shape[-1])
                X = X[..., -n_seen % stage.step :: stage.step]
            return self._output(chunk, X, math.prod(stage.step for stage in stages))

        return process


def through_stages(X: np.ndarray, *stages: Stage) -> np.ndarray:
    """The output of the last stage, each being given that of the one before."""
    for stage in stages:
        X = stage.apply(X)
    return X


def mirrored(X: np.ndarray) -> np.ndarray:
    """Each signal followed by itself in reverse, so that it ends as it began."""
    return np.concatenate([X, X[..., ::-1]], axis=-1)


def scipy_window(window: Window) -> Any:
    """SciPy takes a list for the window's values, and only a tuple for a name with parameters."""
    if window == "hanning":  # the name in pySPACE's day, which SciPy has dropped since
        return "hann"
    return window if isinstance(window, str) else tuple(window)


def check_window(window: Window) -> None:
    """Raise ``SpecError`` unless SciPy knows this window."""
    from scipy.signal import get_window

    try:
        get_window(scipy_window(window), 8)
    except (ValueError, TypeError, IndexError):
        require(False, "window", window, "a window of SciPy's, such as [kaiser, 5] or hann")


@lru_cache(maxsize=256)
def low_pass_kernel(
    taps: int, cutoff: float, sfreq: float, width: float | None = None, window: Any = "hamming"
) -> tuple[float, ...]:
    """A ``width``, as a share of half the sampling rate, replaces the window by Kaiser's."""
    from scipy.signal import firwin

    return tuple(firwin(taps, 2 * cutoff / sfreq, width=width, window=window).tolist())


@lru_cache(maxsize=256)
def iir_sections(
    band: tuple[float, ...],
    sfreq: float,
    loss: float = 0.5,
    attenuation: float = 60.0,
    ftype: str = "ellip",
) -> tuple[tuple[float, ...], ...]:
    """The least filter that goes from passing to stopping within the tenth below each edge."""
    from scipy.signal import iirdesign

    passed, stopped = [*band[:-1], 0.9 * band[-1]], [*np.multiply(0.9, band[:-1]), band[-1]]
    try:
        with np.errstate(over="raise", invalid="raise"):
            sections = iirdesign(
                passed, stopped, loss, attenuation, ftype=ftype, output="sos", fs=sfreq
            )
    except (ValueError, ArithmeticError) as error:
        raise InputError(
            f"There is no {ftype} filter for {list(band)} Hz at a rate of {sfreq:g} Hz ({error}). "
            "Use Butterworth_Filter, which takes an order."
        ) from None
    return tuple(map(tuple, sections.tolist()))
