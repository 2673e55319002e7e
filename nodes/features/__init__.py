from .band_power import BandPowerNode
from .dates import DateFeaturesNode
from .encoding import OneHotEncodingNode
from .normalization import (
    EuclideanFeatureNormalizationNode,
    GaussianFeatureNormalizationNode,
    OutlierFeatureNormalizationNode,
)
from .signal import LocalStraightLineFeatureNode, LogVarianceFeaturesNode, TimeDomainFeaturesNode
from .spectrogram import FrequencyBandFeatureNode, STFTFeaturesNode

__all__ = [
    "BandPowerNode",
    "DateFeaturesNode",
    "EuclideanFeatureNormalizationNode",
    "FrequencyBandFeatureNode",
    "GaussianFeatureNormalizationNode",
    "LocalStraightLineFeatureNode",
    "LogVarianceFeaturesNode",
    "OneHotEncodingNode",
    "OutlierFeatureNormalizationNode",
    "STFTFeaturesNode",
    "TimeDomainFeaturesNode",
]
