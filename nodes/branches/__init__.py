"""Nodes that hold other nodes, as alternatives or side by side."""

from .one_of import OneOfNode

__all__ = ["OneOfNode"]
