"""Sources for data that needs no cutting."""

from flowopt.node.roles import SourceNode


class FeatureVectorSourceNode(SourceNode):
    """Start a chain that takes a table of features.

    Examples
    --------
    .. code-block:: yaml

        - node: Feature_Vector_Source
    """

    aliases = ("Feature_Vector_Source", "Labeled_Feature_Vector_Source")
    input_types = ("FeatureVector",)
    output_type = "FeatureVector"
    row_wise = True


class TimeSeriesSourceNode(SourceNode):
    """Start a chain that takes windows which are already cut.

    Examples
    --------
    .. code-block:: yaml

        - node: Time_Series_Source
    """

    aliases = ("Time_Series_Source", "BCI_Competition_Source")
    input_types = ("TimeSeries",)
    output_type = "TimeSeries"
    row_wise = True


class ExternalGeneratorSourceNode(SourceNode):
    """Start a chain that a program feeds, with windows, features or predictions.

    Examples
    --------
    .. code-block:: yaml

        - node: External_Generator_Source_Node
    """

    aliases = ("External_Generator_Source",)
    row_wise = True
