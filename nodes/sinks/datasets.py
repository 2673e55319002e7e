"""Sinks that write a chain's output, for a later operation to read."""

from collections.abc import Sequence
from typing import Any

from flowopt.errors import SpecError
from flowopt.node.roles import DatasetSinkNode


class FeatureVectorSinkNode(DatasetSinkNode):
    """Write the features as a data set, with their labels, names, groups, times and splits.

    The operation's ``storage_format`` may ask for a copy as ``csv`` or ``arff``.

    Parameters
    ----------
    classes_names : list, default=()
        Begins the list of classes in ``metadata.yaml``. The labels that occur are added.
    num_features : int, optional
        Has no effect, as in pySPACE.

    Examples
    --------
    .. code-block:: yaml

        - node: Feature_Vector_Sink
    """

    classes_names: Sequence[Any] = ()
    num_features: int | None = None

    aliases = (
        "Feature_Vector_Sink",
        "Labeled_Feature_Vector_Sink",
        "Labeled_Feature_Vector_CV_Sink",
    )
    input_types = ("FeatureVector",)
    file_stem = "features"
    export_formats = ("csv", "arff")


class TimeSeriesSinkNode(DatasetSinkNode):
    """Write the windows as a data set, with their labels, names, groups, times and splits.

    The operation's ``storage_format`` may ask for a copy as ``csv`` or ``mat``.

    Parameters
    ----------
    merge : bool, default=False
        Must stay False: one joined window would have lost the labels and the times.
    sort_string : None
        Must stay None: in pySPACE it is Python code, which a spec cannot run here.

    Examples
    --------
    .. code-block:: yaml

        - node: Time_Series_Sink
    """

    merge: bool = False
    sort_string: str | None = None

    aliases = ("Time_Series_Sink",)
    input_types = ("TimeSeries",)
    file_stem = "time_series"
    export_formats = ("csv", "mat")

    def validate(self) -> None:
        super().validate()
        if self.merge:
            raise SpecError(
                "merge would lose the windows' labels and times. Remove it. For all windows one "
                "below the other, give the operation storage_format: csv.",
                "merge",
            )
        if self.sort_string is not None:
            raise SpecError(
                "sort_string is Python code, which a spec cannot run. Remove it: the windows keep "
                "their order and their times.",
                "sort_string",
            )


class NilSinkNode(DatasetSinkNode):
    """Run the chain and keep none of its output, only what its nodes ``store``.

    Examples
    --------
    .. code-block:: yaml

        - node: Nil_Sink
    """

    aliases = ("Nil_Sink",)
