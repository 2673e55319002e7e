from .eeg import Stream2TimeSeriesSourceNode
from .plain import ExternalGeneratorSourceNode, FeatureVectorSourceNode, TimeSeriesSourceNode
from .synthetic import SyntheticEEGSourceNode

__all__ = [
    "ExternalGeneratorSourceNode",
    "FeatureVectorSourceNode",
    "Stream2TimeSeriesSourceNode",
    "SyntheticEEGSourceNode",
    "TimeSeriesSourceNode",
]
