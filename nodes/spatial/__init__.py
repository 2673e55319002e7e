from .channels import AverageReferenceNode, ChannelNameSelectorNode
from .components import ICAWrapperNode, PCAWrapperNode
from .filters import CSPNode, XDAWNNode
from .laplacian import LaplacianReferenceNode
from .selection import SensorSelectionRankingNode

__all__ = [
    "AverageReferenceNode",
    "CSPNode",
    "ChannelNameSelectorNode",
    "ICAWrapperNode",
    "LaplacianReferenceNode",
    "PCAWrapperNode",
    "SensorSelectionRankingNode",
    "XDAWNNode",
]
