"""Leaving windows with artefacts out of the training."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from flowopt._utils.parameters import require
from flowopt.context import SharedWork
from flowopt.data import Batch
from flowopt.errors import InputError, SpecError, listing
from flowopt.node.base import BaseNode


class AmplitudeRejectionNode(BaseNode):
    """Leave out the training windows in which a channel swings too much, or too little.

    Held-out and new windows all pass, so each gets a prediction and the score is that of real use.
    Amplitudes are in the data's unit, which is microvolts for MNE's formats.

    Parameters
    ----------
    max_peak_to_peak : float, optional
        The most that a channel's highest and lowest value in a window may differ.
    min_peak_to_peak : float, optional
        The least that they must differ. It finds electrodes that have come loose.
    channels : list of str, optional
        The channels that are looked at. By default all.

    Attributes
    ----------
    rejected_ : array of int
        The indices of the training windows that were left out. ``results.csv`` has their number
        as ``Rejected_windows``.

    Examples
    --------
    .. code-block:: yaml

        - node: Amplitude_Rejection
          parameters: {max_peak_to_peak: 150}
    """

    max_peak_to_peak: float | None = None
    min_peak_to_peak: float | None = None
    channels: Sequence[str] | None = None

    aliases = ("Amplitude_Rejection",)
    input_types = ("TimeSeries",)

    def validate(self) -> None:
        super().validate()
        least, most = self.min_peak_to_peak, self.max_peak_to_peak
        if least is None and most is None:
            raise SpecError(
                "it needs a limit in the data's unit, such as max_peak_to_peak: 150 for microvolts."
            )
        require(least is None or least > 0, "min_peak_to_peak", least, "positive")
        is_valid = most is None or most > (least or 0)
        require(is_valid, "max_peak_to_peak", most, "a positive number above min_peak_to_peak")

    def resamples(self) -> bool:
        return True

    def _train(self, data: Any) -> None:
        self.rejected_ = self._rejected(data)

    def train_and_execute(self, data: Batch, work: SharedWork | None = None) -> Batch:
        self.train(data, work)
        return data.take(np.delete(np.arange(len(data)), self.rejected_))

    def result_columns(self) -> dict[str, Any]:
        return {"Rejected_windows": len(self.rejected_)}

    def _rejected(self, data: Any) -> np.ndarray:
        watched = data if self.channels is None else data.with_channels(list(self.channels))
        swings = np.ptp(watched.numeric(), axis=2)
        is_kept = swings.max(axis=1) <= (self.max_peak_to_peak or np.inf)
        is_kept &= swings.min(axis=1) >= (self.min_peak_to_peak or 0)
        has_classes = data.y is not None and data.y.dtype.kind != "f"
        lost: Any = np.setdiff1d(data.y, data.y[is_kept]) if has_classes else []
        if not is_kept.any() or len(lost):
            which = f" of {listing(lost)}" if is_kept.any() else ""
            raise InputError(
                f"{self.name} rejects every training window{which}. In a typical window the "
                f"channels swing by {np.median(swings.min(axis=1)):.3g} to "
                f"{np.median(swings.max(axis=1)):.3g}: use that unit, or filter first."
            )
        return np.flatnonzero(~is_kept)
