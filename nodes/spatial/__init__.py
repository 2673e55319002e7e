from .channels import AverageReferenceNode, ChannelNameSelectorNode
from .components import ICAWrapperNode, PCAWrapperNode
from .filters import CSPNode, XDAWNNode

__all__ = [
    "AverageReferenceNode",
    "CSPNode",
    "ChannelNameSelectorNode",
    "ICAWrapperNode",
    "PCAWrapperNode",
    "XDAWNNode",
]
