"""What the nodes that work on signals have in common."""

import math
from collections.abc import Callable, Hashable, Sequence
from dataclasses import KW_ONLY
from functools import lru_cache
from typing import Any, ClassVar

import numpy as np

from flowopt._utils.parameters import require
from flowopt.data import Recordings, TimeSeries
from flowopt.data.amplitude import FLAT
from flowopt.data.batch import positions_by_name
from flowopt.errors import InputError
from flowopt.node.base import BaseNode, type_name
from flowopt.node.rates import known_rate, pass_rate_on

#: Up to this window length a filter is quicker as one matrix product than sample by sample.
_MATRIX_SAMPLES = 512
#: A filter makes several copies of its input, so it is given about this many values at a time.
_BLOCK_VALUES = 2**18


class SignalNodeBase(BaseNode):
    """A node that treats each window alone. A subclass implements ``_process``.

    If ``input_types`` lists ``"Recordings"``, each recording is given to it as one long window.
    """

    input_types: ClassVar[tuple[str, ...]] = ("TimeSeries",)
    row_wise = True
    #: Whether the output at one time depends only on the input at that time.
    is_instantaneous: ClassVar[bool] = False

    def streamed(self) -> Callable[[TimeSeries], TimeSeries] | None:
        """A function that processes the chunks of a live signal in turn, as if they were one.

        It is ``None`` if the node needs later samples.
        """
        return self._execute if self.is_instantaneous else None

    def _process(self, data: TimeSeries) -> Any:
        raise NotImplementedError

    def _execute(self, data: TimeSeries | Recordings) -> Any:
        self.get_output_type(type_name(data))
        if isinstance(data, Recordings):
            return data.map(self._process)
        may_wait = self.output_type is None and self.is_row_wise()
        if may_wait and (deferred := data.deferred(self)) is not None:
            return deferred
        output = self._process(data if data.sfreq else data.replace(sfreq=known_rate(data)))
        pass_rate_on(output)
        return output


class RateNodeBase(SignalNodeBase):
    """A signal node with parameters in Hz or milliseconds: it needs the sampling rate."""

    _: KW_ONLY
    sfreq: float | None = None

    def validate(self) -> None:
        super().validate()
        require(self.sfreq is None or 0 < self.sfreq < math.inf, "sfreq", self.sfreq, "positive")

    def _rate(self, data: TimeSeries | Recordings) -> float:
        self.get_output_type(type_name(data))
        rate = known_rate(data) or self.sfreq
        if rate is None:
            raise InputError(
                f"{self.name} needs the sampling rate, which the data does not give. Set the "
                "node's parameter sfreq, or pass TimeSeries(X, sfreq=...)."
            )
        if self.sfreq and not math.isclose(rate, self.sfreq, rel_tol=1e-4):
            raise InputError(
                f"{self.name} has sfreq {self.sfreq:g}, but its input has {rate:g} Hz."
            )
        return float(rate)

    def _execute(self, data: TimeSeries | Recordings) -> Any:
        return super()._execute(data.replace(sfreq=self._rate(data)))


def apply_linear(
    process: Callable[..., np.ndarray], X: np.ndarray, *design: Hashable
) -> np.ndarray:
    """``process(X, *design)``, for a function that is linear along the last axis."""
    samples = X.shape[-1]
    signals = X.reshape(-1, samples)
    if samples > _MATRIX_SAMPLES:
        output = _in_blocks(process, signals, design)
    else:
        output = signals @ _as_matrix(process, samples, design)
    return output.reshape(*X.shape[:-1], output.shape[1])


def _in_blocks(
    process: Callable[..., np.ndarray], signals: np.ndarray, design: tuple
) -> np.ndarray:
    size = max(_BLOCK_VALUES // signals.shape[1], 1)
    first = process(signals[:size], *design)
    output = np.empty((len(signals), first.shape[1]), first.dtype)
    output[:size] = first
    for start in range(size, len(signals), size):
        output[start : start + size] = process(signals[start : start + size], *design)
    return output


@lru_cache(maxsize=32)
def _as_matrix(process: Callable[..., np.ndarray], samples: int, design: tuple) -> np.ndarray:
    return np.ascontiguousarray(process(np.eye(samples), *design))


def channel_names(data: TimeSeries) -> tuple[str, ...]:
    """The channels' names, or else their numbers."""
    return tuple(data.channel_names or map(str, range(data.shape[1])))


def is_selected(data: TimeSeries, selected: Sequence[str | int] | None) -> np.ndarray:
    """For each channel, whether it is among those named. ``None`` names them all."""
    names = channel_names(data)
    if selected is None:
        return np.ones(len(names), dtype=bool)
    positions = positions_by_name([str(name) for name in selected], names, "channel")
    return np.isin(np.arange(len(names)), positions)


def sample_positions(data: TimeSeries, points: Sequence[int], parameter: str) -> tuple[int, ...]:
    """These samples of a window counted from its start; negative ones count from its end."""
    samples = data.shape[2]
    if not -samples <= min(points) <= max(points) < samples:
        raise InputError(
            f"{parameter} must lie from {-samples} to {samples - 1}, since the windows have "
            f"{samples} samples here."
        )
    return tuple(point % samples for point in points)


def floored(power: np.ndarray) -> np.ndarray:
    """Powers with a finite logarithm: a flat channel's lies far below its window's strongest."""
    strongest = power.max(axis=tuple(range(1, power.ndim)), keepdims=True)
    return np.maximum(power, FLAT**2 * strongest + np.finfo(float).tiny)


def to_samples(milliseconds: Any, sfreq: float) -> Any:
    """The nearest whole number of samples."""
    return nearest(np.multiply(milliseconds, sfreq) / 1000)


def nearest(value: Any) -> Any:
    """Round as pySPACE does, halves away from zero."""
    return np.trunc(value + np.copysign(0.5, value)).astype(int)
