"""What chains and the engine know of a node whose branches all get the same input."""

from collections.abc import Sequence
from typing import NamedTuple

from ..data import Batch
from .base import BaseNode, executed
from .label_free import named


class TrainedBranch(NamedTuple):
    nodes: Sequence[BaseNode]
    #: What the last of them gives for the rows that it was trained on.
    output: Batch


class BranchingNode(BaseNode):
    """Runs several lists of nodes side by side, and joins their outputs.

    It does not train them itself. A chain, or the engine, trains each as if it followed the
    earlier nodes directly, and then hands it over in ``adopt``.
    """

    def planned_branches(self) -> list[list[BaseNode]]:
        """The untrained nodes of each branch. Train copies of them."""
        raise NotImplementedError

    def join(self, outputs: Sequence[Batch]) -> Batch:
        """One batch from what each branch gives for the same samples."""
        raise NotImplementedError

    def joined(self, outputs: Sequence[Batch]) -> Batch:
        """``join``, with a result that permutations share if they share all the outputs."""
        return named(self.join(outputs), outputs, self)

    def adopt(self, branches: Sequence[TrainedBranch], data: Batch) -> Batch:
        """Keep branches that were trained on ``data``, and give what the next node trains on."""
        self.branches_ = [list(branch.nodes) for branch in branches]
        self._is_trained = True
        # A sampler gives each branch rows of its own, but only the real rows can be joined.
        return self.joined(
            [
                executed(nodes, data) if any(node.resamples() for node in nodes) else output
                for nodes, output in branches
            ]
        )

    def _branches(self) -> list[list[BaseNode]]:
        """The trained branches, if there are any."""
        return vars(self).get("branches_") or self.planned_branches()

    def _execute(self, data: Batch) -> Batch:
        return self.joined([executed(branch, data) for branch in self._branches()])

    def _forget(self) -> None:
        super()._forget()
        self.__dict__.pop("branches_", None)
