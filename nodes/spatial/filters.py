"""Spatial filters that are learnt from labelled windows."""

from collections.abc import Hashable, Mapping
from typing import Any, NamedTuple

import numpy as np

from flowopt._utils.parameters import require
from flowopt.context import shared
from flowopt.data import TimeSeries
from flowopt.data.amplitude import FLAT
from flowopt.data.labels import label_index
from flowopt.data.transformation import Transformation
from flowopt.errors import InputError, listing
from flowopt.node.base import BaseNode, type_name

from ..signals import channel_names

#: Directions with less than this share of the strongest one's variance are not in the data.
RANK_TOLERANCE = 1e-11


class Components(NamedTuple):
    """All filters of a decomposition as columns, the most useful first."""

    filters: np.ndarray
    patterns: np.ndarray
    names: list[str]
    #: They come in rounds of this many, one for each class.
    per_round: int = 1


class SpatialFilterBase(BaseNode):
    """Mixes the channels into a few components. A subclass implements ``_decompose``."""

    retained_channels: int | None = None

    input_types = ("TimeSeries",)

    def _decompose(self, data: TimeSeries) -> Components:
        raise NotImplementedError

    def _decomposition_key(self) -> Hashable:
        return self.name

    def _count(self, found: Components) -> int:
        """Whole rounds, and at least one, as far as the data's rank allows."""
        available = len(found.names)
        rounds = max(min(self.retained_channels or available, available) // found.per_round, 1)
        return min(rounds * found.per_round, available)

    def validate(self) -> None:
        super().validate()
        count = self.retained_channels
        require(count is None or count > 0, "retained_channels", count, "positive")

    def ignores_labels(self) -> bool:
        return not self.is_supervised()

    def _train(self, data: Any) -> None:
        self.get_output_type(type_name(data))
        found = shared(self._decomposition_key(), lambda: self._decompose(data))
        count = self._count(found)
        self.filters_ = found.filters[:, :count].copy()
        self.patterns_ = found.patterns[:, :count].copy()
        self.component_names_ = found.names[:count]
        self.channel_names_ = list(channel_names(data))

    def _execute(self, data: TimeSeries) -> TimeSeries:
        return data.mixed(self.filters_, self.component_names_)

    def _state(self) -> Mapping[str, Any]:
        names = {"channel_names": self.channel_names_, "component_names": self.component_names_}
        return {**names, **super()._state()}

    def get_own_transformation(self) -> Transformation:
        offset = np.zeros(self.filters_.shape[1])
        return Transformation(self.filters_, offset, self.channel_names_, "spatial filter")

    def get_sensor_ranking(self) -> list[tuple[str, float]]:
        return self.get_own_transformation().sensor_ranking()


class SupervisedFilterBase(SpatialFilterBase):
    """A spatial filter that learns from the labels."""

    center: bool = False
    visualize_pattern: bool = False

    def _decomposition_key(self) -> Hashable:
        return (self.name, self.center)

    def is_supervised(self) -> bool:
        return True


class XDAWNNode(SupervisedFilterBase):
    """Find the mixtures of channels in which an evoked response stands out most.

    The filters maximize the power of one class's mean window over the power of all windows
    (xDAWN, after Rivet and others, 2009). The outputs are ``xDAWN000``, ``xDAWN001`` and so on.

    Parameters
    ----------
    retained_channels : int, optional
        How many components to keep. By default, and at most, as many as the data's rank.
    erp_class_label : label, default="Target"
        The class that holds the response.
    center : bool, default=False
        Remove each channel's mean first, as a covariance does. pySPACE does not.
    visualize_pattern : bool, default=False
        For pySPACE's specs; nothing is drawn. ``store`` writes the filters and the patterns.

    Examples
    --------
    .. code-block:: yaml

        - node: xDAWN
          parameters: {erp_class_label: Target, retained_channels: 2}
    """

    erp_class_label: str | float | bool = "Target"

    aliases = ("xDAWN",)
    is_trained_once = True  # pySPACE's reference chains need this to give pySPACE's results

    def _decomposition_key(self) -> Hashable:
        return (super()._decomposition_key(), repr(self.erp_class_label))

    def _decompose(self, data: TimeSeries) -> Components:
        classes = np.unique(data.y)
        target = classes[label_index(self.erp_class_label, classes, "erp_class_label")]
        response = TimeSeries(data.numeric()[data.y == target].mean(axis=0, keepdims=True))
        total = data.scatter(center=self.center)
        filters = _generalized_eigenvectors(response.scatter(center=self.center), total)
        names = [f"xDAWN{index:03}" for index in range(filters.shape[1])]
        return Components(filters, total @ filters, names)


class CSPNode(SupervisedFilterBase):
    """Find the mixtures of channels whose power differs most between the classes.

    These are the common spatial patterns. The outputs are signals, strong in the first class and
    in the second by turns; ``Log_Variance_Features`` usually follows. With more than two
    classes, each is set against the rest, and the classes take turns to give the filter in which
    their power is furthest from the others', be it higher or lower.

    Parameters
    ----------
    retained_channels : int, optional
        How many components to keep. The number is rounded down to an equal share for each class,
        but each gets at least one. By default, and at most, as many as the data's rank.
    center : bool, default=False
        Remove each channel's mean first, as a covariance does. pySPACE does not.
    visualize_pattern : bool, default=False
        For pySPACE's specs; nothing is drawn. ``store`` writes the filters and the patterns.

    Examples
    --------
    .. code-block:: yaml

        - node: CSP
          parameters: {retained_channels: 2}
    """

    #: Asks the engine for windows that keep their covariances for all searches on the data.
    reads_covariances = True

    def validate(self) -> None:
        super().validate()
        count = self.retained_channels
        require(count != 1, "retained_channels", count, "at least 2, one for each class")

    def _decompose(self, data: TimeSeries) -> Components:
        classes = np.unique(data.y)
        if not 2 <= len(classes) <= max(len(data) // 2, 2):
            raise InputError(
                f"CSP needs two or more classes with several windows each, but the labels of its "
                f"{len(data)} windows are: {listing(classes)}."
            )
        parts = [data.take(np.flatnonzero(data.y == label)) for label in classes]
        powers = [part.scatter(center=self.center) / len(part) for part in parts]
        total = np.sum(powers, axis=0)
        if len(classes) == 2:
            filters = _generalized_eigenvectors(powers[0], total)
            falling = np.arange(filters.shape[1])
            order = np.column_stack([falling, falling[::-1]]).ravel()[: len(falling)]
            filters = filters[:, order]
        else:
            ranked = [_against_the_rest(own, total, len(classes)) for own in powers]
            order = np.arange(ranked[0].shape[1])
            filters = np.stack(ranked, axis=2).reshape(len(total), -1)[:, order]
        return Components(filters, total @ filters, [f"csp{i:03}" for i in order], len(classes))


def _against_the_rest(own: np.ndarray, total: np.ndarray, n_classes: int) -> np.ndarray:
    """Filters, ordered by how far one class's power is from the others' mean, as a ratio."""
    filters = _generalized_eigenvectors(own, total)
    power = (filters * (own @ filters)).sum(axis=0)
    others = (1 - power) / (n_classes - 1)
    return filters[:, np.argsort(-np.abs(power - others) / (power + others), kind="stable")]


def _generalized_eigenvectors(part: np.ndarray, total: np.ndarray) -> np.ndarray:
    """Columns u by falling uᵀ part u, with uᵀ total u = 1, as many as the rank of ``total``."""
    amplitudes = np.sqrt(np.diag(total))
    if not amplitudes.any():
        raise InputError("Every channel is flat, so there is no spatial filter to find.")
    # Channels are brought to one scale, so that their units play no part in the rank.
    scale = 1 / np.where(amplitudes > FLAT * amplitudes.max(), amplitudes, np.inf)
    variances, directions = np.linalg.eigh(total * np.outer(scale, scale))
    present = variances > RANK_TOLERANCE * variances[-1]
    whitening = scale[:, None] * directions[:, present] / np.sqrt(variances[present])
    filters = whitening @ np.linalg.eigh(whitening.T @ part @ whitening).eigenvectors[:, ::-1]
    return with_fixed_signs(filters)


def with_fixed_signs(filters: np.ndarray) -> np.ndarray:
    """A solver's signs are arbitrary, so make each filter's largest weight positive."""
    return filters * np.sign(filters[np.abs(filters).argmax(axis=0), np.arange(filters.shape[1])])
