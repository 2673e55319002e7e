"""The heap of nodes from which a tree with ``max_leaf_nodes`` takes the next one to split.

Which of two equal gains comes first depends on the heap's moves. These are those of GNU's C++
library, with which scikit-learn is built on Linux.
"""

import numpy as np

from .primitives import compiled


@compiled
def push(heap: np.ndarray, place: int, node: int, offers: np.ndarray) -> None:
    """Put the node at this free place, and let it rise above those with less gain."""
    while place > 0 and offers[heap[(place - 1) // 2]].gain < offers[node].gain:
        heap[place], place = heap[(place - 1) // 2], (place - 1) // 2
    heap[place] = node


@compiled
def pop(heap: np.ndarray, size: int, offers: np.ndarray) -> int:
    """Take the top. Its free place sinks to the bottom, and the last node rises from there."""
    top, place, last = heap[0], 0, size - 1
    while 2 * place + 1 < last:
        child = 2 * place + 1
        if child + 1 < last and not offers[heap[child + 1]].gain < offers[heap[child]].gain:
            child += 1
        heap[place], place = heap[child], child
    push(heap, place, heap[last], offers)
    return top
