"""Puts a node's rows in the order of one feature, by their ranks wherever that is exact."""

import numpy as np

from .primitives import compiled, copy, count_bits, inlined
from .records import Buffers, Columns, SparseColumns
from .sorting import SHORT, introsort, pack, sort_stably


@inlined
def order_dense(
    rows: np.ndarray, columns: Columns, feature: int, any_order: bool, buffers: Buffers
) -> int:
    """Fill the buffers' rows and values, with missing values last. Returns how many are present."""
    column, n = columns.values[feature], len(rows)
    if columns.has_gaps[feature]:
        n = _move_gaps_last(rows, column)
        copy(rows[n:], buffers.rows[n:])
    present, ordered, n_words = rows[:n], buffers.rows[:n], len(buffers.bits)
    if n <= SHORT or (any_order and n * n < 8 * n_words):
        pack(present, column, buffers.items)
        sort_stably(buffers.items, ordered)
    else:
        ties_are_unlikely = columns.tie_rates[feature] * n * n < 2
        is_done = n_words < 32 * n and (any_order or ties_are_unlikely)
        if is_done:
            ranks, bits, before = columns.ranks[feature], buffers.bits, buffers.bits_before
            mark_ranks(present, ranks, bits, before)
            for index in range(n):
                ordered[place_of(ranks[present[index]], bits, before)] = present[index]
        if not is_done or not (any_order or _are_distinct(ordered, column)):
            pack(present, column, buffers.items)
            introsort(buffers.items, ordered, buffers.stretches)
    for index in range(len(rows)):
        buffers.values[index] = column[buffers.rows[index]]
    return n


@inlined
def mark_ranks(rows: np.ndarray, ranks: np.ndarray, bits: np.ndarray, before: np.ndarray) -> None:
    """Each row sets the bit at its rank."""
    one = np.uint64(1)
    for word in range(len(bits)):
        bits[word] = 0
    for index in range(len(rows)):
        rank = ranks[rows[index]]
        bits[np.uint32(rank >> 6)] |= one << np.uint64(rank & 63)
    count = 0
    for word in range(len(bits)):
        before[word] = count
        count += count_bits(bits[word])


@inlined
def place_of(rank: int, bits: np.ndarray, before: np.ndarray) -> np.uint32:
    """A marked row's place in the order is the number of bits that are set below its own."""
    word, lower = np.uint32(rank >> 6), (np.uint64(1) << np.uint64(rank & 63)) - np.uint64(1)
    return np.uint32(before[word] + count_bits(bits[word] & lower))


@inlined
def _are_distinct(ordered: np.ndarray, column: np.ndarray) -> bool:
    n_ties = 0
    for index in range(len(ordered) - 1):
        n_ties += column[ordered[index]] == column[ordered[index + 1]]
    return n_ties == 0


@compiled
def _move_gaps_last(rows: np.ndarray, column: np.ndarray) -> int:
    """Each gap changes places with the last value that is present. Returns the number of those."""
    index, end = 0, len(rows)
    while index < end:
        if np.isnan(column[rows[end - 1]]):
            end -= 1
            continue
        if np.isnan(column[rows[index]]):
            end -= 1
            rows[index], rows[end] = rows[end], rows[index]
        index += 1
    return end


@inlined
def move_gaps_first(n_rows: int, n_present: int, column: np.ndarray, buffers: Buffers) -> None:
    """Rotate the buffers' rows and values, so that the missing values come first."""
    n_missing, rotated = n_rows - n_present, buffers.items
    copy(buffers.rows[n_present:n_rows], rotated)
    copy(buffers.rows[:n_present], rotated[n_missing:])
    for index in range(n_rows):
        buffers.rows[index] = rotated[index]
        buffers.values[index] = column[buffers.rows[index]]


@inlined
def is_absent(node: int, columns: SparseColumns, feature: int, owners: np.ndarray) -> bool:
    """Whether a sparse feature has no entry in the node, as holds for most words of a text."""
    for entry in range(columns.starts[feature], columns.starts[feature + 1]):
        if owners[columns.rows[np.uint64(entry)]] == node:
            return False
    return True


@inlined
def order_sparse(
    node: int, n_rows: int, columns: SparseColumns, feature: int, buffers: Buffers
) -> tuple[int, int]:
    """Fill the buffers from both ends with the node's negative and positive entries.

    Returns where the zeros between them begin and end. Their rows are not listed, and only the
    first and the last of their values are written.
    """
    start, end = columns.starts[feature], columns.starts[feature + 1]
    rows, values = columns.rows[start:end], columns.values[start:end]
    zeros_begin, zeros_end, n_negative = 0, n_rows, 0
    while n_negative < len(rows) and values[n_negative] < 0:
        if buffers.owners[rows[n_negative]] == node:
            buffers.rows[zeros_begin] = rows[n_negative]
            buffers.values[zeros_begin] = values[n_negative]
            zeros_begin += 1
        n_negative += 1
    for index in range(len(rows) - 1, n_negative - 1, -1):
        if zeros_begin == zeros_end:
            break
        # Every entry is written, and those of other nodes are overwritten: that takes no jump.
        entry, place = np.uint64(index), np.uint64(zeros_end - 1)
        buffers.rows[place], buffers.values[place] = rows[entry], values[entry]
        zeros_end -= buffers.owners[rows[entry]] == node
    if zeros_begin < zeros_end:
        buffers.values[zeros_begin] = buffers.values[zeros_end - 1] = 0
    return zeros_begin, zeros_end


@inlined
def write_out(rows: np.ndarray, columns: SparseColumns, feature: int, column: np.ndarray) -> None:
    """Make ``column`` hold the values that a sparse feature has in these rows."""
    for index in range(len(rows)):
        column[rows[index]] = 0
    for entry in range(columns.starts[feature], columns.starts[feature + 1]):
        column[columns.rows[entry]] = columns.values[entry]
