"""Choosing and re-referencing channels."""

from collections.abc import Sequence

from flowopt._utils.parameters import require
from flowopt.data import TimeSeries
from flowopt.data.batch import plain_name, positions_by_name
from flowopt.errors import InputError

from ..signals import SignalNodeBase, channel_names

#: Stands for all the channels that the reader kept.
_BRAIN = "brain"


class ChannelNameSelectorNode(SignalNodeBase):
    """Keep the channels named, in the order given, or drop them.

    As the first node of a chain it can also ask for channels that were set aside as no brain
    channels, as in ``[brain, EOG horizontal]``.

    Parameters
    ----------
    selected_channels : list
        Names, in any letter case. Channels without names are numbered from 0. ``brain`` stands
        for all the channels that were not set aside.
    inverse : bool, default=False
        Keep all other channels instead. An empty list then keeps every channel.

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
    is_instantaneous = True

    def validate(self) -> None:
        super().validate()
        chosen = self.selected_channels
        require(len(chosen) == len(set(chosen)), "selected_channels", chosen, "distinct names")
        rule = "at least one name, unless inverse is true"
        require(len(chosen) or self.inverse, "selected_channels", chosen, rule)

    def _process(self, data: TimeSeries) -> TimeSeries:
        names = channel_names(data)
        chosen: list[str] = []
        for name in map(str, self.selected_channels):
            is_all = plain_name(name) == _BRAIN and _BRAIN not in map(plain_name, names)
            chosen += names if is_all else [name]
        if not self.inverse:
            return data.with_channels(list(dict.fromkeys(chosen))).replace(spare=None)
        present = [name for name in chosen if not data.is_set_aside(name)]
        dropped = positions_by_name(present, names, "channel")
        if not (kept := [index for index in range(len(names)) if index not in dropped]):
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
    is_instantaneous = True

    def _process(self, data: TimeSeries) -> TimeSeries:
        X = data.numeric()
        return data.replace(X=X - X.mean(axis=1, keepdims=True))
