"""Sorts rows so that those with equal values end up where scikit-learn's sort leaves them.

The order of such rows decides how their sums are rounded, and thereby which of two equally good
splits wins. scikit-learn uses Musser's introsort: quicksort with the median of three as pivot and
Dijkstra's three-way partition, heapsort where that recurses too deeply, and a stable sort for
short stretches. This one makes the same moves, but without jumps that depend on the data.

An item is a 64-bit integer with a key in its upper half and the number of a row in its lower half.
"""

import math

import numpy as np

from .primitives import choose, compiled, count_bits, inlined, lanes_below
from .records import LANES

#: Stretches up to this length are sorted stably.
SHORT = 15
ROW_BITS = 2**32 - 1


@inlined
def pack(rows: np.ndarray, column: np.ndarray, items: np.ndarray) -> None:
    """Make an item for each row, with a key that is ordered as its value is."""
    for index in range(len(rows)):
        row = rows[index]
        bits = np.int64(np.float32(column[row] + np.float32(0)).view(np.int32))  # -0 becomes 0
        key = bits ^ ((bits >> 31) & 0x7FFFFFFF)
        items[index] = (key << 32) | row


@inlined
def unpack(items: np.ndarray, rows: np.ndarray) -> None:
    for index in range(len(rows)):
        rows[index] = items[index] & ROW_BITS


@inlined
def sort_stably(items: np.ndarray, rows: np.ndarray) -> None:
    """Fill ``rows`` from as many items, by counting for each one those that come before it."""
    n = len(rows)
    for index in range(n):
        item, place = items[index], 0
        lowest_equal = item & ~ROW_BITS
        for start in range(0, n, LANES):
            present = (1 << min(n - start, LANES)) - 1
            earlier = (1 << max(0, min(index - start, LANES))) - 1
            smaller = lanes_below(items, start, lowest_equal)
            not_larger = lanes_below(items, start, lowest_equal + ROW_BITS)
            place += count_bits((smaller & present) | (not_larger & earlier))
        rows[np.uint32(place)] = item & ROW_BITS


@compiled
def partition(items: np.ndarray, n: int, key: int) -> tuple[int, int]:
    """Put the first ``n`` items into three groups. Returns where those with this key begin and end.

    The next item is read from both ends before it is known which one is needed.
    """
    lowest_equal = key << 32
    highest_equal = lowest_equal | ROW_BITS
    begin, index, end, item = 0, 0, n, items[0]
    while index < end:
        following, last = items[np.uint64(index + 1)], items[np.uint64(end - 1)]
        is_smaller, is_larger = item < lowest_equal, item > highest_equal
        place = np.uint64(choose(is_larger, end - 1, choose(is_smaller, begin, index)))
        items[np.uint64(index)] = items[place]
        items[place] = item
        item = choose(is_larger, last, following)
        begin += is_smaller
        end -= is_larger
        index += not is_larger
    return begin, end


@compiled
def introsort(items: np.ndarray, rows: np.ndarray, stretches: np.ndarray) -> None:
    """Fill ``rows`` from as many items."""
    start, end, n_waiting = 0, len(rows), 0
    levels_left = 2 * int(math.log2(end))
    while True:
        own, n = items[start:], end - start
        if n > SHORT and levels_left > 0:
            first, middle, last = own[0] >> 32, own[n // 2] >> 32, own[n - 1] >> 32
            median = max(min(first, middle), min(max(first, middle), last))
            equal_begin, equal_end = partition(own, n, median)
            unpack(own[equal_begin:], rows[start + equal_begin : start + equal_end])
            levels_left -= 1
            larger = stretches[n_waiting]
            larger[0], larger[1], larger[2] = start + equal_end, end, levels_left
            n_waiting += 1
            end = start + equal_begin
            continue
        if n > SHORT:
            _heapsort(own, n)
            unpack(own, rows[start:end])
        else:
            sort_stably(own, rows[start:end])
        if n_waiting == 0:
            return
        n_waiting -= 1
        stretch = stretches[n_waiting]
        start, end, levels_left = stretch[0], stretch[1], stretch[2]


@compiled
def _heapsort(items: np.ndarray, n: int) -> None:
    for parent in range(n // 2 - 1, -1, -1):
        _sink(items, parent, n)
    for size in range(n - 1, 0, -1):
        items[0], items[size] = items[size], items[0]
        _sink(items, np.int64(0), size)


@compiled
def _sink(heap: np.ndarray, parent: int, size: int) -> None:
    while 2 * parent + 1 < size:
        child = 2 * parent + 1
        if child + 1 < size and heap[child + 1] >> 32 > heap[child] >> 32:
            child += 1
        if heap[child] >> 32 <= heap[parent] >> 32:
            return
        heap[parent], heap[child] = heap[child], heap[parent]
        parent = child
