"""``keep_in_history``: a node's output travels on with the samples, for a later node to read."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from ..data import Batch, TimeSeries
from ..errors import SpecError
from .base import BaseNode


class HistoryNode(BaseNode):
    """Lets windows remember how they are now. Chains put it in by themselves."""

    row_wise = True

    def _execute(self, data: Batch) -> Batch:
        return data.remembered() if isinstance(data, TimeSeries) else data


def with_history(placed: Sequence[tuple[Any, BaseNode]]) -> list[tuple[Any, BaseNode]]:
    """These entries and nodes, with a ``HistoryNode`` after each output that is kept and read.

    Where nothing reads the history, ``keep_in_history`` thus costs neither time nor memory.
    """
    completed = []
    for index, (entry, node) in enumerate(placed):
        completed.append((entry, node))
        if node.keep_in_history and any(_reads_history(each) for _, each in placed[index + 1 :]):
            completed.append((entry, HistoryNode()))
    return completed


def _reads_history(node: BaseNode) -> bool:
    with suppress(SpecError):  # Checking the node will say what is wrong with it.
        return any(step.reads_history() for step in node.flat_steps())
    return False
