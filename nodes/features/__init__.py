from .band_power import BandPowerNode
from .dates import DateFeaturesNode
from .encoding import OneHotEncodingNode
from .normalization import (
    EuclideanFeatureNormalizationNode,
    GaussianFeatureNormalizationNode,
    OutlierFeatureNormalizationNode,
)
from .signal import LocalStraightLineFeatureNode, LogVarianceFeaturesNode, TimeDomainFeaturesNode

__all__ = [
    "BandPowerNode",
    "DateFeaturesNode",
    "EuclideanFeatureNormalizationNode",
    "GaussianFeatureNormalizationNode",
    "LocalStraightLineFeatureNode",
    "LogVarianceFeaturesNode",
    "OneHotEncodingNode",
    "OutlierFeatureNormalizationNode",
    "TimeDomainFeaturesNode",
]
