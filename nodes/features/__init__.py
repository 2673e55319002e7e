from .signal import LocalStraightLineFeatureNode, LogVarianceFeaturesNode, TimeDomainFeaturesNode

__all__ = [
    "LocalStraightLineFeatureNode",
    "LogVarianceFeaturesNode",
    "TimeDomainFeaturesNode",
]
