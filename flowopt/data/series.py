"""Windows of a multichannel signal."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np

from ..errors import InputError
from .batch import Batch, positions_by_name


class TimeSeries(Batch):
    """Windows of equal length from a multichannel signal.

    Parameters
    ----------
    X : array of shape (n_windows, n_channels, n_samples)
    y : array-like, optional
    sfreq : float, optional
        Sampling rate in Hz. Nodes that work in Hz or milliseconds need it.
    channel_names : list of str, optional
    first_sample_ms : float, default=0
        Time of each window's first sample, counted from its event.
    **annotations
        ``groups``, ``recordings``, ``start_ms``, ``end_ms`` and the other per-sample values.
    """

    sfreq: float | None = None
    channel_names: Sequence[str] | None = None
    first_sample_ms: float = 0.0

    def __init__(
        self,
        X: Any,
        y: Any = None,
        *,
        sfreq: float | None = None,
        channel_names: Sequence[str] | None = None,
        first_sample_ms: float = 0.0,
        **annotations: Any,
    ) -> None:
        X = np.asarray(X)
        if X.ndim != 3:
            raise InputError(f"A TimeSeries is windows x channels x samples, not shape {X.shape}.")
        if channel_names is not None and len(channel_names) != X.shape[1]:
            raise InputError(f"There are {len(channel_names)} channel names for shape {X.shape}.")
        if sfreq is not None and not 0 < sfreq < math.inf:
            raise InputError(f"sfreq must be a positive number of Hz, not {sfreq}.")
        super().__init__(X, y, **annotations)
        self.sfreq = None if sfreq is None else float(sfreq)
        self.channel_names = None if channel_names is None else [str(n) for n in channel_names]
        self.first_sample_ms = float(first_sample_ms)

    def _describe_place(self, place: tuple[int, ...]) -> str:
        channel = self.channel_names[place[1]] if self.channel_names else place[1]
        return f"{super()._describe_place(place)}, channel {channel}"

    def layout(self) -> dict[str, Any]:
        return {
            "channel_names": self.channel_names,
            "sfreq": self.sfreq,
            "first_sample_ms": self.first_sample_ms,
            "sample_shape": list(self.shape[1:]),
        }

    def conform(self, layout: Mapping[str, Any]) -> Self:
        sfreq, wanted = layout.get("sfreq"), layout.get("channel_names")
        if sfreq and self.sfreq and not math.isclose(sfreq, self.sfreq, rel_tol=1e-4):
            raise InputError(
                f"The sampling rate is {self.sfreq:g} Hz, but it was {sfreq:g} Hz in training."
            )
        start = layout.get("first_sample_ms")  # 0 also stands for a start that is not known
        if sfreq and start and abs((self.first_sample_ms or start) - start) > 1000 / sfreq:
            raise InputError(
                f"The windows start at {self.first_sample_ms:g} ms, but at {start:g} in training."
            )
        X = self.X
        if wanted and self.channel_names and list(wanted) != list(self.channel_names):
            X = X[:, positions_by_name(wanted, self.channel_names, "channel")]
        count = len(wanted) if wanted else layout.get("n_channels")
        if count and count != X.shape[1]:
            raise InputError(f"X has {X.shape[1]} channels, but had {count} channels in training.")
        shape = layout.get("sample_shape")
        if shape is not None and list(X.shape[1:]) != shape:
            raise InputError(
                f"X has shape {X.shape}, but each sample had shape {tuple(shape)} in training."
            )
        return self.replace(
            X=X,
            sfreq=sfreq or self.sfreq,
            channel_names=wanted or self.channel_names,
            first_sample_ms=layout.get("first_sample_ms", self.first_sample_ms),
        )
