"""Encodes a column as a Dictionary, in which a value and those near it can be found at once."""

from libc.stdint cimport uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy

from fastid_ext.compare.comparison cimport MAX_KEYS, Comparison, Filer
from fastid_ext.dictionary cimport whole_key
from fastid_ext.records cimport Records, Text, cell, same_text
from fastid_ext.sketch cimport prefetch

import numpy as np

cdef enum:
    AHEAD = 16  # how many steps early a random access is announced to the cache


def encode(Records records not None, Py_ssize_t column, Comparison comparison=None):
    """One column's code for each row, and the arrays of its Dictionary in the order of the struct."""
    cdef Py_ssize_t n_rows = len(records), row, slot, n_bytes = 0
    if not 0 <= column < records.width:
        raise IndexError("no such column")
    cdef uint64_t[::1] keys = np.empty(n_rows, np.uint64)
    cdef Text text
    with nogil:
        for row in range(n_rows):
            text = cell(&records.cells, row, column)
            keys[row] = whole_key(text)
            n_bytes += text.size
    if n_bytes >= 1 << 32 or n_rows >= 1 << 28:
        raise OverflowError("too much data for one segment")

    cdef Py_ssize_t mask = (1 << int(2 * n_rows).bit_length()) - 1
    cdef uint32_t[::1] table = np.zeros(mask + 1, np.uint32)
    codes, offsets = np.zeros(n_rows, np.uint32), np.zeros(n_rows + 2, np.uint32)
    data = np.empty(n_bytes + 1, np.uint8)
    cdef uint32_t[::1] code_of = codes, ends = offsets
    cdef uint8_t[::1] pool = data
    cdef uint32_t code, n_values = 1
    with nogil:
        for row in range(n_rows):
            if row + AHEAD < n_rows:
                prefetch(&table[keys[row + AHEAD] >> 32 & mask])
            text = cell(&records.cells, row, column)
            if text.size == 0:
                continue
            slot = keys[row] >> 32 & mask
            code = table[slot]
            while code and not same_text(text, Text(&pool[ends[code]], ends[code + 1] - ends[code])):
                slot = (slot + 1) & mask
                code = table[slot]
            if not code:
                code = table[slot] = n_values
                n_values += 1
                memcpy(&pool[ends[code]], text.data, text.size)
                ends[code + 1] = ends[code] + <uint32_t>text.size
            code_of[row] = code
    offsets, data = offsets[:n_values + 1].copy(), data[:ends[n_values]].copy()
    present = np.flatnonzero(codes).astype(np.uint32)
    starts, rows = _group(codes[present], present, n_values)
    return codes, (offsets, data, starts, rows, *_file_values(offsets, data, comparison))


def _file_values(const uint32_t[::1] offsets, const uint8_t[::1] data, Comparison comparison):
    cdef uint32_t code, n_values = offsets.shape[0] - 1
    cdef int code_bits = int(n_values).bit_length()
    cdef uint32_t marks[1 + MAX_KEYS]
    cdef Filer file_under = NULL if comparison is None else comparison.rules.file_under
    cdef Py_ssize_t n_entries = 0
    cdef Py_ssize_t most = <Py_ssize_t>n_values * (1 + (comparison.rules.n_keys if file_under else 0))
    cdef uint64_t n_buckets = most // 4 + 1
    cdef uint32_t[::1] buckets = np.empty(most, np.uint32), entries = np.empty(most, np.uint32)
    cdef uint64_t keys[1 + MAX_KEYS]
    cdef int place, n_keys
    cdef Text text
    with nogil:
        for code in range(1, n_values):
            text = Text(&data[offsets[code]], offsets[code + 1] - offsets[code])
            keys[0], n_keys = whole_key(text), 1
            marks[0] = <uint32_t>keys[0] >> code_bits
            if file_under:
                n_keys += file_under(text, code_bits, keys + 1, marks + 1)
            for place in range(n_keys):
                buckets[n_entries] = (keys[place] >> 32) * n_buckets >> 32
                entries[n_entries] = marks[place] << code_bits | code
                n_entries += 1
    return _group(buckets[:n_entries], entries[:n_entries], n_buckets)


def _group(const uint32_t[::1] groups, const uint32_t[::1] items, Py_ssize_t n_groups):
    """A stable counting sort: where each group starts, and the items by group."""
    cdef Py_ssize_t i, n = groups.shape[0]
    starts, grouped = np.zeros(n_groups + 2, np.uint32), np.empty(n, np.uint32)
    cdef uint32_t[::1] cursor = starts, out = grouped
    with nogil:
        for i in range(n):
            cursor[groups[i] + 2] += 1
        for i in range(n_groups):
            cursor[i + 2] += cursor[i + 1]
        for i in range(n):
            if i + AHEAD < n:
                prefetch(&cursor[groups[i + AHEAD] + 1])
                prefetch(&out[0] + cursor[groups[i + AHEAD // 2] + 1])
            out[cursor[groups[i] + 1]] = items[i]
            cursor[groups[i] + 1] += 1
    return starts[:n_groups + 1], grouped
