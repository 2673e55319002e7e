from .channels import AverageReferenceNode, ChannelNameSelectorNode
from .filters import CSPNode, XDAWNNode

__all__ = ["AverageReferenceNode", "CSPNode", "ChannelNameSelectorNode", "XDAWNNode"]
