"""Choosing and re-referencing channels."""

from collections.abc import Sequence

import numpy as np

from flowopt._utils.parameters import require
from flowopt.data import TimeSeries
from flowopt.data.batch import positions_by_name
from flowopt.errors import InputError

from ..signals import SignalNodeBase, channel_names


class ChannelNameSelectorNode(SignalNodeBase):
    """Keep the channels named, in the order given, or drop them.

    Parameters
    ----------
    selected_channels : list
        Names, in any letter case. Channels without names are numbered from 0.
    inverse : bool, default=False
        Keep all other channels instead.

    Examples
    --------
    .. code-block:: yaml

        - node: Channel_Selection
          parameters: {selected_channels: [C3, C4]}
    """

    selected_channels: Sequence[str | int]
    inverse: bool = False

    aliases = ("Channel_Selection", "CNS")
    input_types = ("TimeSeries", "Recordings")

    def validate(self) -> None:
        super().validate()
        chosen = self.selected_channels
        require(0 < len(chosen) == len(set(chosen)), "selected_channels", chosen, "distinct names")

    def _process(self, data: TimeSeries) -> TimeSeries:
        names = channel_names(data)
        kept = positions_by_name([str(name) for name in self.selected_channels], names, "channel")
        if self.inverse:
            kept = np.delete(np.arange(len(names)), kept).tolist()
        if not kept:
            raise InputError(f"{self.name} drops every channel.")
        return data.replace(X=data.X[:, kept], channel_names=[names[index] for index in kept])


class AverageReferenceNode(SignalNodeBase):
    """Subtract the mean of all channels from each of them.

    Examples
    --------
    .. code-block:: yaml

        - node: Average_Reference
    """

    aliases = ("Average_Reference",)
    input_types = ("TimeSeries", "Recordings")

    def _process(self, data: TimeSeries) -> TimeSeries:
        X = data.numeric()
        return data.replace(X=X - X.mean(axis=1, keepdims=True))
