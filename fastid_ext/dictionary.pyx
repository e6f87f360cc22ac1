"""Encodes a column so that a value, and every value one slip from it, can be found at once.

A slip is one edit, or two neighbours swapped. Each value is covered by up to four windows that overlap by one
symbol, so any slip falls inside one of them. The value is filed under what lies outside each window: the
slip leaves at least one of these keys intact.
"""

from libc.string cimport memcpy

from fastid_ext.levels cimport DATE, EDITS, GAP, TRANSPOSED, common_prefix, common_suffix, edit_level
from fastid_ext.levels cimport bins_apart, leading_integer
from fastid_ext.records cimport Records, cell
from fastid_ext.sketch cimport prefetch

import numpy as np

cdef enum:
    MAX_WINDOWS = 4
    AHEAD = 16  # how many steps early a random access is announced to the cache


cdef struct Window:
    Py_ssize_t head  # the symbols before it
    Py_ssize_t tail  # and after it


cdef inline int window_count(Py_ssize_t size) noexcept nogil:
    return <int>min(max(size - 1, 1), MAX_WINDOWS)


cdef inline Window window_at(Py_ssize_t size, int place) noexcept nogil:
    cdef int n = window_count(size)
    return Window(place * (size - 1) // n, size - 1 - (place + 1) * (size - 1) // n)


cdef inline uint64_t window_key(Text text, Py_ssize_t size, int place) noexcept nogil:
    # The key under which a value of `size` symbols is filed, if it equals `text` outside the window.
    cdef Window window = window_at(size, place)
    cdef uint64_t state = hash_bytes(hash_step(1, size * MAX_WINDOWS + place), text.data, window.head)
    return hash_bytes(state, text.data + text.size - window.tail, window.tail)


cdef inline uint64_t bin_key(int64_t bin_number) noexcept nogil:
    return hash_step(hash_step(2, <uint64_t>bin_number), 0)


cdef inline int first_window(Text text, Text value) noexcept nogil:
    cdef Py_ssize_t head = common_prefix(text, value)
    cdef Py_ssize_t tail = common_suffix(text, value, min(text.size, value.size))
    cdef Window window
    cdef int place
    for place in range(window_count(value.size)):
        window = window_at(value.size, place)
        if head >= window.head and tail >= window.tail:
            return place
    return -1


cdef Py_ssize_t near_codes(const Dictionary* column, int comparison, Text text, uint32_t* codes,
                           Py_ssize_t room) noexcept nogil:
    # Writes the code of every value at level 1 or TRANSPOSED from `text`. -1 if they exceed `room`.
    cdef uint64_t keys[3 * MAX_WINDOWS]
    cdef int places[3 * MAX_WINDOWS]
    cdef Py_ssize_t sizes[3 * MAX_WINDOWS]
    cdef Span buckets[3 * MAX_WINDOWS]
    cdef uint8_t crossed[8]
    cdef Py_ssize_t size, i, n_found = 0, spread = comparison == EDITS
    cdef int probe, place, level, n_probes = 0
    cdef uint32_t code
    cdef Text value
    if comparison == GAP:
        for probe in range(3):
            keys[probe] = bin_key(leading_integer(text) + probe - 1)
        n_probes = 3
    else:
        for size in range(max(text.size - spread, 1), text.size + spread + 1):
            for place in range(window_count(size)):
                keys[n_probes], sizes[n_probes], places[n_probes] = window_key(text, size, place), size, place
                prefetch(bucket_bounds(column, keys[n_probes]))
                n_probes += 1
    for probe in range(n_probes):
        buckets[probe] = bucket_of(column, keys[probe])
        prefetch(buckets[probe].items)

    for probe in range(n_probes):
        for i in range(buckets[probe].size):
            if i + AHEAD < buckets[probe].size:
                prefetch(column.offsets + code_under(column, buckets[probe].items[i + AHEAD], keys[probe]))
                prefetch(column.data + column.offsets[
                    code_under(column, buckets[probe].items[i + AHEAD // 2], keys[probe])])
            code = code_under(column, buckets[probe].items[i], keys[probe])
            if not code:
                continue
            value = value_of(column, code)
            if comparison == GAP:
                if bins_apart(text, value) != 1:
                    continue
            else:
                level = edit_level(text, value, 2)
                if (level != 1 and level != TRANSPOSED) or value.size != sizes[probe]:
                    continue
                if first_window(text, value) != places[probe]:
                    continue
            if n_found == room:
                return -1
            codes[n_found] = code
            n_found += 1

    if comparison == DATE and text.size == 8:
        if n_found == room:
            return -1
        for i in range(4):
            crossed[i], crossed[4 + i] = text.data[i], text.data[4 + (i ^ 2)]
        value = Text(&crossed[0], 8)
        codes[n_found] = find_code(column, value, whole_key(value))
        n_found += codes[n_found] != 0
    return n_found


def encode(Records records not None, Py_ssize_t column, int comparison):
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


def _file_values(const uint32_t[::1] offsets, const uint8_t[::1] data, int comparison):
    cdef uint32_t code, n_values = offsets.shape[0] - 1, code_mask = (1 << int(n_values).bit_length()) - 1
    cdef bint windowed = comparison == EDITS or comparison == DATE
    cdef Py_ssize_t n_entries = 0, most = <Py_ssize_t>n_values * (1 + MAX_WINDOWS * windowed + (comparison == GAP))
    cdef uint64_t n_buckets = most // 4 + 1
    cdef uint32_t[::1] buckets = np.empty(most, np.uint32), entries = np.empty(most, np.uint32)
    cdef uint64_t keys[1 + MAX_WINDOWS]
    cdef int place, n_keys
    cdef Text text
    with nogil:
        for code in range(1, n_values):
            text = Text(&data[offsets[code]], offsets[code + 1] - offsets[code])
            keys[0], n_keys = whole_key(text), 1
            if comparison == GAP:
                keys[1], n_keys = bin_key(leading_integer(text)), 2
            elif windowed:
                n_keys += window_count(text.size)
                for place in range(n_keys - 1):
                    keys[1 + place] = window_key(text, text.size, place)
            for place in range(n_keys):
                buckets[n_entries] = (keys[place] >> 32) * n_buckets >> 32
                entries[n_entries] = <uint32_t>keys[place] & ~code_mask | code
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
