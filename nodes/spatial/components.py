"""Spatial filters that are learnt without labels. Each time of each window is one observation."""

from collections.abc import Hashable
from typing import Any

import numpy as np

from flowopt.context import current_context
from flowopt.data import TimeSeries
from flowopt.data.transformation import Transformation
from flowopt.errors import InputError

from .filters import RANK_TOLERANCE, Components, SpatialFilterBase, with_fixed_signs


class CentredFilterBase(SpatialFilterBase):
    """Subtracts each channel's mean in training before it mixes the channels."""

    def _train(self, data: Any) -> None:
        super()._train(data)
        self.means_ = data.numeric().mean(axis=(0, 2))

    def _execute(self, data: TimeSeries) -> TimeSeries:
        centred = data.replace(X=data.numeric() - self.means_[:, None])
        return super()._execute(centred)

    def get_own_transformation(self) -> Transformation:
        offset = -self.means_ @ self.filters_
        return Transformation(self.filters_, offset, self.channel_names_, "spatial filter")


class PCAWrapperNode(CentredFilterBase):
    """Turn the channels into their principal components, by falling variance and not whitened.

    The outputs are ``pca000``, ``pca001`` and so on. The name ``PCA`` means this node if it has one
    of the parameters below, or has none and is given windows. Otherwise it is scikit-learn's.

    Parameters
    ----------
    retained_channels : int, optional
        How many components to keep. By default, and at most, one for each channel.
    svd, reduce : bool, default=False
        For pySPACE's specs, where they choose a solver. They have no effect.

    Examples
    --------
    .. code-block:: yaml

        - node: Channel_PCA
          parameters: {retained_channels: 2}
    """

    svd: bool = False
    reduce: bool = False

    aliases = ("Channel_PCA",)

    def _decompose(self, data: TimeSeries) -> Components:
        axes = _principal_axes(data)[1]
        return Components(axes, axes, [f"pca{index:03}" for index in range(len(axes))])


class ICAWrapperNode(CentredFilterBase):
    """Unmix the channels into independent components of variance 1.

    It is scikit-learn's ``FastICA``, by deflation with the cubic nonlinearity, and seeded with the
    run number. The outputs are ``ica000``, ``ica001`` and so on, the strongest in the data first.

    Parameters
    ----------
    retained_channels : int, optional
        How many components to find, in as many leading principal components. By default, and at
        most, as many as the data's rank.

    Examples
    --------
    .. code-block:: yaml

        - node: ICA
          parameters: {retained_channels: 3}
    """

    aliases = ("ICA",)

    def _decomposition_key(self) -> Hashable:
        return (self.name, self.retained_channels, current_context().run)

    def _decompose(self, data: TimeSeries) -> Components:
        from sklearn.decomposition import FastICA

        variances, axes = _principal_axes(data)
        kept = np.flatnonzero(variances > RANK_TOLERANCE * variances[0])[: self.retained_channels]
        if not len(kept):
            raise InputError("Every channel is flat, so there is no component to find.")
        spreads, axes = np.sqrt(variances[kept]), axes[:, kept]
        white = np.tensordot(axes / spreads, data.numeric(), (0, 1)).reshape(len(kept), -1)
        white -= white.mean(axis=1, keepdims=True)
        seed = current_context().run
        # With pySPACE's tolerance of 0.001 it can stop halfway between two sources.
        ica = FastICA(algorithm="deflation", fun=_cube, whiten=False, tol=1e-7, random_state=seed)
        rotation = ica.fit(white.T).components_.T
        strength = np.linalg.norm(spreads[:, None] * rotation, axis=0)
        filters = with_fixed_signs(axes / spreads @ rotation[:, np.argsort(-strength)])
        patterns = axes * spreads**2 @ axes.T @ filters
        return Components(filters, patterns, [f"ica{index:03}" for index in range(len(kept))])


def _principal_axes(data: TimeSeries) -> tuple[np.ndarray, np.ndarray]:
    """The falling eigenvalues of the channels' covariance, and its eigenvectors as columns."""
    variances, axes = np.linalg.eigh(data.scatter(center=True) / (len(data) * data.shape[2]))
    return variances[::-1], with_fixed_signs(axes[:, ::-1])


def _cube(x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """FastICA's ``"cube"`` and its mean slope, by products, which are much faster than powers."""
    square = x * x
    return square * x, 3 * square.mean(axis=-1)
