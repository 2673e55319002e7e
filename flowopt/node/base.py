"""The base class of every node. Each of its parents, in a file of its own, does one job."""

from typing import ClassVar

from .core import UNKNOWN_TYPE, type_name
from .estimator_api import EstimatorApi
from .inspection import Inspection

__all__ = ["UNKNOWN_TYPE", "BaseNode", "type_name"]


class BaseNode(EstimatorApi, Inspection):
    """Pass data on unchanged. Every other node derives from this one.

    A subclass lists its parameters as annotated class attributes and implements ``_execute``,
    and ``_train`` if it learns. It never changes the batch that it is given.

    Parameters
    ----------
    store : bool, default=False
        Write what the node has learnt into the results folder.
    retrain : bool, default=False
        In an evaluation, learn each test sample after predicting it.
    buffering : bool, default=False
        Queue the samples that pass through, for ``present_label`` to learn from.

    Examples
    --------
    .. code-block:: yaml

        - node: Noop
    """

    aliases: ClassVar[tuple[str, ...]] = ("Noop",)

    def flat_steps(self) -> "list[BaseNode]":
        """The nodes that do the work, in turn: this one, or those of a chain or a winner."""
        return [self]

    def is_row_wise(self) -> bool:
        return type(self) is BaseNode or super().is_row_wise()
