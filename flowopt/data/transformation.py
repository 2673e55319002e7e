"""What trained linear nodes tell about themselves: their map, and the weight of each sensor."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

#: What ``Filter_Bank`` puts in front of a name.
_BAND = re.compile(r"^(?:[\d.]+-(?:[\d.]+|inf)Hz_)+")
#: The names that the signal feature nodes give, with the channel as the group. The numbers of
#: branches may come first.
_FEATURE_NAME = re.compile(
    r"(?:\d+_)*(?:TD|LSFOffset|LSFSlope|LogVar|Power)_(.+?)(?:_[\d.-]+(?:sec|smp|Hz))*"
)
#: The outputs of spatial filters, which are not sensors.
_COMPONENT_NAME = re.compile(r"(?:\d+_)*(?:xDAWN|csp|pca|ica)\d{3,}")


class Transformation(NamedTuple):
    """The map ``x @ matrix + offset``, over the features of a sample or the channels at one time.

    ``kind`` is ``"spatial filter"``, ``"feature normalization"``, ``"linear classifier"`` or
    ``"linear regressor"``.
    """

    matrix: np.ndarray
    offset: np.ndarray
    input_names: Sequence[str] | None
    kind: str

    def sensor_ranking(self) -> list[tuple[str, float]]:
        """The absolute weights summed for each sensor, the least first."""
        names = [_BAND.sub("", name) for name in self.input_names or ()]
        if self.kind != "spatial filter":
            names = [match[1] if (match := _FEATURE_NAME.fullmatch(n)) else "" for n in names]
            names = [_BAND.sub("", name) for name in names]
        if not names or any(not name or _COMPONENT_NAME.fullmatch(name) for name in names):
            raise NotImplementedError(f"The inputs of this {self.kind} are not those of sensors.")
        sensors, sensor_of_input = np.unique(names, return_inverse=True)
        weights = np.bincount(sensor_of_input, np.abs(self.matrix).sum(axis=1))
        return [(str(sensors[i]), float(weights[i])) for i in np.argsort(weights, kind="stable")]
