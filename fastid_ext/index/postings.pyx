"""Lists the rows of a column of texts under each of their grams. No answer depends on these lists."""

from libc.stdint cimport uint16_t, uint32_t, uint64_t

from fastid_ext.compare.bags cimport Bag, fill_bag
from fastid_ext.text.records cimport Records, Text, cell
from fastid_ext.text.values cimport MAX_VALUES, split_values

import numpy as np

cdef enum:
    LEAST_ROWS = 32  # Fewer are as soon compared.


def make_postings(Records records not None, Py_ssize_t column):
    """The arrays by name: see `Shortcuts`. Grams may share a list, which only loosens a bound."""
    cdef Py_ssize_t n_rows = len(records)
    if not 0 <= column < records.width:
        raise IndexError("no such column")
    if n_rows < LEAST_ROWS:
        return {}
    n_lists = min(16 * n_rows, 1 << 21)
    starts, masses = np.zeros(n_lists + 2, np.uint32), np.zeros(n_rows, np.uint16)
    _visit(records, column, starts[2:], masses, None)
    if starts.sum(dtype=np.int64) >= 1 << 32:
        raise OverflowError("too much data for one segment")
    np.cumsum(starts, out=starts)
    rows = np.empty(starts[n_lists + 1], np.uint32)
    _visit(records, column, starts[1:n_lists + 1], masses, rows)
    return {"gram_starts": starts[:n_lists + 1], "gram_rows": rows, "masses": masses,
            "lacking": np.flatnonzero(masses == 0).astype(np.uint32)}


cdef void _visit(Records records, Py_ssize_t column, uint32_t[::1] cursors, uint16_t[::1] masses,
                 uint32_t[::1] rows):
    # Moves each list's cursor on for each of its rows, and writes them there if `rows` is given.
    cdef uint32_t[::1] last = np.zeros(cursors.shape[0], np.uint32)
    cdef bint writes = rows is not None
    cdef Text values[MAX_VALUES]
    cdef Py_ssize_t row, at
    cdef int value, i
    cdef Bag bag
    with nogil:
        for row in range(masses.shape[0]):
            for value in range(split_values(cell(&records.cells, row, column), values)):
                fill_bag(values[value], &bag)
                masses[row] = min(masses[row], bag.total) if value else bag.total
                for i in range(bag.size):
                    at = <uint64_t>bag.keys[i] * cursors.shape[0] >> 32
                    if last[at] != row + 1:
                        if writes:
                            rows[cursors[at]] = row
                        last[at], cursors[at] = row + 1, cursors[at] + 1
