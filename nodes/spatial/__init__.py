from .channels import AverageReferenceNode, ChannelNameSelectorNode
from .components import ICAWrapperNode, PCAWrapperNode
from .filters import CSPNode, XDAWNNode
from .selection import SensorSelectionRankingNode

__all__ = [
    "AverageReferenceNode",
    "CSPNode",
    "ChannelNameSelectorNode",
    "ICAWrapperNode",
    "PCAWrapperNode",
    "SensorSelectionRankingNode",
    "XDAWNNode",
]
