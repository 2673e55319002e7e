"""Nodes of pySPACE's chains that leave ordinary numbers as they are."""

from collections.abc import Sequence

import numpy as np

from flowopt.data import Batch
from flowopt.errors import InputError
from flowopt.node.base import BaseNode
from flowopt.spec import advise


class Int2FloatNode(BaseNode):
    """Cast windows or features to floating point.

    Parameters
    ----------
    type : str, default="float64"
        ``float64``, or ``float128`` for the widest type that the machine has. As in pySPACE,
        anything else means ``float32``.

    Examples
    --------
    .. code-block:: yaml

        - node: Int2Float
    """

    type: str = "float64"

    input_types = ("FeatureVector", "TimeSeries")
    row_wise = True

    def _execute(self, data: Batch) -> Batch:
        dtype = {"float64": np.float64, "float128": np.longdouble}.get(self.type, np.float32)
        return data.replace(X=_as_floats(data, dtype, self.name))


class NaN2NumberNode(BaseNode):
    """Replace a missing value by 0, and an infinity by the largest number of its sign.

    Parameters
    ----------
    homogenous : bool, default=True
        For pySPACE's specs, which need it to let such values in. It has no effect.

    Examples
    --------
    .. code-block:: yaml

        - node: NaN2Number
    """

    homogenous: bool = True

    input_types = ("FeatureVector", "TimeSeries")
    row_wise = True

    def _execute(self, data: Batch) -> Batch:
        is_single = getattr(data.X, "dtype", None) == np.float32
        X = _as_floats(data, np.float32 if is_single else np.float64, self.name)
        np.nan_to_num(X.data if hasattr(X, "tocsr") else X, copy=False)
        return data.replace(X=X)


class TimeSeriesPlotNode(BaseNode):
    """Pass windows on unchanged, so that pySPACE's chains with this node run. Nothing is drawn.

    Parameters
    ----------
    channel_names, channel_name : optional
    averaging, class_difference, class_conditioned : bool, optional
    title : str, optional
        None of these has an effect.

    Examples
    --------
    .. code-block:: yaml

        - node: Time_Series_Plot
    """

    channel_names: Sequence[str] | None = None
    channel_name: str | None = None
    averaging: bool = True
    class_difference: bool = False
    class_conditioned: bool = True
    title: str | None = None

    aliases = ("Time_Series_Plot",)
    input_types = ("TimeSeries",)
    row_wise = True

    def validate(self) -> None:
        super().validate()
        advise(f"{self.name} draws nothing in flowopt. It passes the windows on unchanged.")


def _as_floats(data: Batch, dtype: type, needed_by: str) -> np.ndarray:
    """A copy of ``X`` in which missing values are kept. A sparse matrix stays sparse."""
    try:
        if hasattr(data.X, "tocsr"):
            return data.X.tocsr().astype(dtype)
        if hasattr(data.X, "iloc"):
            return data.X.to_numpy(dtype, copy=True, na_value=np.nan)
        return np.array(data.X, dtype=dtype)
    except (TypeError, ValueError) as error:
        raise InputError(f"{needed_by} takes numbers: {error}.") from None
