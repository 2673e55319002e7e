"""The base class of every node. Each of its parents, in a file of its own, does one job."""

from collections.abc import Sequence
from typing import ClassVar, Self

from ..data import Batch
from .core import UNKNOWN_TYPE, type_name
from .estimator_api import EstimatorApi
from .inspection import Inspection
from .label_free import output_of

__all__ = ["UNKNOWN_TYPE", "BaseNode", "executed", "type_name"]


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
    keep_in_history : bool, default=False
        Keep the windows that the node puts out, for an electrode selection that adds channels.

    Examples
    --------
    .. code-block:: yaml

        - node: Noop
    """

    aliases: ClassVar[tuple[str, ...]] = ("Noop",)
    #: Whether the parameter ``nodes`` lists nodes whose variables are those of the chain around.
    holds_nodes: ClassVar[bool] = False
    #: Whether it is a gate, which takes the predictions of several branches.
    takes_votes: ClassVar[bool] = False
    #: Whether a later optimizer searches on its output, as in pySPACE, though it reads labels.
    is_trained_once: ClassVar[bool] = False

    def flat_steps(self) -> "list[BaseNode]":
        """The nodes that do the work, in turn: this one, or those of a chain or a winner."""
        return [self]

    def is_row_wise(self) -> bool:
        return type(self) is BaseNode or super().is_row_wise()

    def ignores_labels(self) -> bool:
        """Whether it is certain that training reads no labels. Not being supervised is no proof."""
        return False

    def gives_votes(self) -> bool:
        """Whether the output is the predictions of several branches, side by side."""
        return False

    def needs_model(self) -> bool:
        """Whether it searches among steps that only transform, and has no model to score them."""
        return False

    def scored_through(self, model: "Sequence[BaseNode]") -> Self:
        """For a node that needs a model: a copy whose searches use these nodes for it."""
        return self


def executed(nodes: Sequence[BaseNode], data: Batch) -> Batch:
    """The output of trained nodes, none of which resamples, queues or learns anything."""
    for node in nodes:
        data = output_of(node, data)
    return data
