"""Referencing each electrode to its neighbours on the scalp."""

from collections.abc import Sequence
from functools import cache, lru_cache
from typing import Literal

import numpy as np

from flowopt.data import TimeSeries
from flowopt.data.batch import plain_name
from flowopt.errors import InputError, listing

from ..signals import SignalNodeBase, channel_names, is_selected

#: How many neighbours count, and how far away they may be, in multiples of the cap's spacing.
_NEIGHBOURHOODS = {"small": (4, 1.5), "big": (8, 2.0)}


class LaplacianReferenceNode(SignalNodeBase):
    """Replace each channel by the sum of its differences from its nearest electrodes.

    The positions are those of MNE's 10-05 montage, so the node needs the extra ``eeg``. The cap's
    spacing is the median distance from an electrode to the nearest other. A channel is dropped if
    it has no position, or too few neighbours, as at the edge of the cap.

    Parameters
    ----------
    l_type : {"small", "big"}, default="small"
        ``small`` takes the 4 nearest electrodes, which must lie within 1.5 times the spacing.
        ``big`` takes the 8 nearest, within twice the spacing.
    selected_channels : list, optional
        Replace only these, and leave the others unchanged. Any channel can be their neighbour.

    Examples
    --------
    .. code-block:: yaml

        - node: Laplacian_Reference
          parameters: {l_type: small}
    """

    l_type: Literal["small", "big"] = "small"
    selected_channels: Sequence[str | int] | None = None

    aliases = ("Laplacian_Reference",)
    input_types = ("TimeSeries", "Recordings")
    is_instantaneous = True

    def _process(self, data: TimeSeries) -> TimeSeries:
        names = channel_names(data)
        filters = _laplacians(names, self.l_type)
        kept = filters.any(axis=0)
        if self.selected_channels is None:
            if not kept.any():
                raise self._too_few_neighbours(names)
            return data.mixed(filters[:, kept], np.array(names)[kept].tolist())
        selected = is_selected(data, self.selected_channels)
        if lacking := np.array(names)[selected & ~kept].tolist():
            raise self._too_few_neighbours(lacking)
        return data.mixed(np.where(selected, filters, np.eye(len(names))), list(names))

    def _too_few_neighbours(self, names: Sequence[str]) -> InputError:
        return InputError(
            f"{self.name} finds no {_NEIGHBOURHOODS[self.l_type][0]} close neighbours for "
            f"{listing(names)}. It knows the names of the 10-05 system, such as C3 and FCz. With "
            "other or few electrodes, use Average_Reference."
        )


@lru_cache(maxsize=64)
def _laplacians(names: tuple[str, ...], l_type: str) -> np.ndarray:
    """A column of weights for each channel. It is 0 throughout if the channel lacks neighbours."""
    count, reach = _NEIGHBOURHOODS[l_type]
    montage, filters = _montage(), np.zeros((len(names), len(names)))
    # Some files pad the names with dots, as in "C3..".
    keys = [plain_name(name).removeprefix("eeg ").rstrip(".") for name in names]
    placed = np.flatnonzero([key in montage for key in keys])
    if len(placed) <= count:
        return filters
    positions = np.array([montage[keys[index]] for index in placed])
    distances = np.linalg.norm(positions[:, None] - positions, axis=2)
    np.fill_diagonal(distances, np.inf)
    limit = reach * np.median(distances.min(axis=1))
    for channel, to_others in zip(placed, distances, strict=True):
        neighbours = np.argsort(to_others, kind="stable")[:count]
        if to_others[neighbours[-1]] <= limit:
            filters[placed[neighbours], channel] = -1
            filters[channel, channel] = count
    return filters


@cache
def _montage() -> dict[str, np.ndarray]:
    try:
        from mne.channels import get_builtin_montages, make_standard_montage
    except ImportError:
        raise InputError(
            "Laplacian_Reference needs the package mne. In the flowopt checkout, run: "
            'pip install ".[eeg]"'
        ) from None
    # Later releases of MNE have renamed the montage.
    name = "colin27_1005" if "colin27_1005" in get_builtin_montages() else "standard_1005"
    positions = make_standard_montage(name).get_positions()["ch_pos"]
    return {plain_name(electrode): position for electrode, position in positions.items()}
