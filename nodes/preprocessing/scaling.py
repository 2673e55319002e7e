"""Removing each channel's offset, trend or scale."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

from flowopt._utils.parameters import require
from flowopt.data import TimeSeries
from flowopt.data.amplitude import FLAT
from flowopt.node.base import BaseNode, type_name

from ..signals import SignalNodeBase, is_selected, sample_positions


class DetrendingNode(SignalNodeBase):
    """Subtract from each channel of each window its mean, or its least-squares line.

    Parameters
    ----------
    detrend_method : {"detrend_mean", "detrend_linear", "detrend_none"}, default="detrend_mean"
        A spec may also have pySPACE's ``eval(__import__('pylab').detrend_mean)``.

    Examples
    --------
    .. code-block:: yaml

        - node: Detrending
          parameters: {detrend_method: detrend_linear}
    """

    detrend_method: Literal["detrend_mean", "detrend_linear", "detrend_none"] = "detrend_mean"

    def _process(self, data: TimeSeries) -> TimeSeries:
        X, samples = data.numeric(), data.shape[2]
        if self.detrend_method != "detrend_none":
            X = X - X.mean(axis=2, keepdims=True)
        if self.detrend_method == "detrend_linear" and samples > 1:
            # A ramp about the middle is orthogonal to the mean, so the two are fitted apart.
            ramp = np.linspace(-1, 1, samples)
            X -= (X @ ramp / (ramp @ ramp))[..., None] * ramp
        return data.replace(X=X)


class SubsetNormalizationNode(SignalNodeBase):
    """Subtract from each channel of each window the mean of some of its samples.

    ``Baseline_Correction`` does the same for an interval in milliseconds.

    Parameters
    ----------
    subset : list of int
        The samples, counted from 0; negative ones count from the end.

    Examples
    --------
    .. code-block:: yaml

        - node: Subset_Normalization
          parameters: {subset: [0, 1, 2, 3]}
    """

    subset: Sequence[int]

    aliases = ("Subset_Normalization",)

    def validate(self) -> None:
        super().validate()
        require(len(self.subset), "subset", self.subset, "at least one sample")

    def _process(self, data: TimeSeries) -> TimeSeries:
        X, points = data.numeric(), sample_positions(data, self.subset, "subset")
        return data.replace(X=X - X[..., points].mean(axis=2, keepdims=True))


class DevariancingNode(BaseNode):
    """Divide each channel by its deviation, or another statistic, over all training windows.

    The mean is not removed. A channel is left unchanged if it was flat in training, or if its
    statistic is 0.

    Parameters
    ----------
    devariance_method : {"std", "var", "ptp", "max", "min", "mean", "median"}
        NumPy's function of that name.
        A spec may also have pySPACE's ``eval(__import__('numpy').std)``.
    selected_channels : list, optional
        Scale only these, and leave the others unchanged.

    Attributes
    ----------
    scales_ : array of shape (n_channels,)
        What each channel is divided by.

    Examples
    --------
    .. code-block:: yaml

        - node: Devariancing
          parameters: {devariance_method: std}
    """

    devariance_method: Literal["std", "var", "ptp", "max", "min", "mean", "median"]
    selected_channels: Sequence[str | int] | None = None

    input_types = ("TimeSeries",)

    def _train(self, data: Any) -> None:
        self.get_output_type(type_name(data))
        X = data.numeric()
        deviations = X.std(axis=(0, 2))
        level = np.maximum(deviations.max(), np.abs(X.mean(axis=(0, 2))))
        method = self.devariance_method
        # The variance is judged by its root, which has the unit of the signal.
        sizes = deviations if method in ("std", "var") else getattr(np, method)(X, axis=(0, 2))
        is_scaled = np.minimum(deviations, np.abs(sizes)) > FLAT * level
        is_scaled &= is_selected(data, self.selected_channels)
        self.scales_ = np.where(is_scaled, sizes**2 if method == "var" else sizes, 1)

    def _execute(self, data: TimeSeries) -> TimeSeries:
        return data.replace(X=data.numeric() / self.scales_[:, None])
