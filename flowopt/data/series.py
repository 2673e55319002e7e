"""Windows of a multichannel signal."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np

from ..errors import InputError, listing
from .amplitude import amplitudes, check_scale
from .batch import Batch, plain_name, positions_by_name


class Signals(Batch):
    """What windows and continuous recordings have in common."""

    sfreq: float | None = None
    channel_names: Sequence[str] | None = None
    #: The channels that a reader set aside as no brain channels, laid out like ``X``. They can be
    #: asked for until ``X`` changes, and from then on only their names are known.
    spare: np.ndarray | None = None
    spare_names: Sequence[str] = ()

    per_sample = (*Batch.per_sample, "spare")

    def replace(self, **changes: Any) -> Self:
        if self.spare is not None and changes.get("X", self.X) is not self.X:
            changes.setdefault("spare", None)
        return super().replace(**changes)

    def is_set_aside(self, channel: str) -> bool:
        name = plain_name(channel)
        is_spare = name in map(plain_name, self.spare_names)
        return is_spare and name not in map(plain_name, self.channel_names or ())


class TimeSeries(Signals):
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

    Examples
    --------
    >>> import numpy as np
    >>> from flowopt import TimeSeries
    >>> TimeSeries(np.zeros((10, 2, 128)), sfreq=128, channel_names=["C3", "C4"])
    TimeSeries(shape=(10, 2, 128))
    """

    first_sample_ms: float = 0.0
    #: ``X`` as it was at an earlier node, and the attributes that described it there.
    history: np.ndarray | None = None
    history_layout: Mapping[str, Any] = {}

    per_sample = (*Signals.per_sample, "history")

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

    def with_channels(self, names: Sequence[str]) -> Self:
        """These channels in this order, spare ones among them. Unnamed channels count from 0."""
        X, present = self.X, list(self.channel_names or map(str, range(self.shape[1])))
        if spare := [name for name in names if self.is_set_aside(name)]:
            if self.spare is None:
                raise InputError(
                    f"{listing(spare)} was set aside as no brain channel. To use it, make "
                    "Channel_Selection the first node of the chain, before the source."
                )
            X, present = np.hstack([X, self.spare]), [*present, *self.spare_names]
        kept = positions_by_name(names, present, "channel")
        return self.replace(
            X=X[:, kept], channel_names=[present[index] for index in kept], spare=self.spare
        )

    def remembered(self) -> Self:
        """These windows, which :meth:`recalled` gives back after later nodes have changed them."""
        described = ("sfreq", "channel_names", "first_sample_ms")
        return self.replace(history=self.X, history_layout={n: getattr(self, n) for n in described})

    def recalled(self) -> Self:
        """The windows as they were last remembered."""
        return self.replace(X=self.history, **self.history_layout)

    # Windows that the engine shares answer the next four from what it has computed before.

    def deferred(self, node: Any) -> "TimeSeries | None":
        """The output of a row-wise node, if that can be computed later, when it is read."""
        return None

    def scatter(self, *, center: bool) -> np.ndarray:
        """The sum of x xᵀ over all windows and times, with ``center`` about the channels' means."""
        joined = self.numeric().transpose(1, 0, 2).reshape(self.shape[1], -1)
        if center:
            joined = joined - joined.mean(axis=1, keepdims=True)
        return joined @ joined.T

    def mixed(self, filters: np.ndarray, names: Sequence[str]) -> "TimeSeries":
        """A new channel for each column of ``filters``, which weighs the present ones."""
        return self.replace(X=filters.T @ self.numeric(), channel_names=names)

    def variances(self) -> np.ndarray:
        """Of each channel in each window."""
        return self.numeric().var(axis=2)

    def stretches(self) -> np.ndarray:
        """The windows in which the signal's amplitude is measured."""
        return self.X

    def layout(self) -> dict[str, Any]:
        return {
            "channel_names": self.channel_names,
            "sfreq": self.sfreq,
            "first_sample_ms": self.first_sample_ms,
            "sample_shape": list(self.shape[1:]),
            "amplitudes": amplitudes(self.stretches()),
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
        data = self
        if wanted and self.channel_names and list(wanted) != list(self.channel_names):
            data = self.with_channels(wanted)
        X = data.X
        count = len(wanted) if wanted else layout.get("n_channels")
        if count and count != X.shape[1]:
            raise InputError(f"X has {X.shape[1]} channels, but had {count} channels in training.")
        shape = layout.get("sample_shape")
        if shape is not None and list(X.shape[1:]) != shape:
            raise InputError(
                f"X has shape {X.shape}, but each sample had shape {tuple(shape)} in training."
            )
        if in_training := layout.get("amplitudes"):  # a model of format 1 has none
            check_scale(data.stretches(), in_training)
        return data.replace(
            sfreq=sfreq or self.sfreq,
            channel_names=wanted or self.channel_names,
            first_sample_ms=layout.get("first_sample_ms", self.first_sample_ms),
        )
