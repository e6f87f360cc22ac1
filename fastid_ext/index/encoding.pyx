"""Encodes a column as a Dictionary, in which a value and those near it can be found at once."""

from libc.stdint cimport uint8_t, uint32_t, uint64_t
from libc.string cimport memchr, memcpy

from fastid_ext.compare.comparison cimport BIT_WORDS, MAX_KEYS, Comparison, Filer, spread_bits, values_of
from fastid_ext.compare.weighed cimport SEARCHED_WORDS, Word, read_words
from fastid_ext.index.dictionary cimport whole_key
from fastid_ext.index.sketch cimport prefetch
from fastid_ext.text.records cimport Records, Text, cell, hash_bytes, same_text
from fastid_ext.text.values cimport MAX_LISTED_WORDS, MAX_VALUES, is_among, listed_words

import numpy as np

cdef enum:
    AHEAD = 16  # how many steps early a random access is announced to the cache


def encode(Records records not None, Py_ssize_t column, Comparison comparison=None):
    """One column's code for each row, and the arrays of its Dictionary by name.

    A row stands in the list of each value of its cell, and in that of each word under `by_words` or
    `weighed`. If those are not just the cell itself, `several` pairs the cell's code with each of theirs.
    """
    codes, offsets, data = distinct(records, column)
    rows = np.flatnonzero(codes).astype(np.uint32)
    listed, arrays = codes[rows], {}
    cells = Records(offsets[1:].astype(np.int64), data, 1)
    owners, parts = ([], []) if comparison is None else _parts(cells, comparison)
    if owners:
        part_codes, offsets, data = distinct(Records.concatenate([cells, Records.from_cells(parts, 1)]), 0)
        arrays["several"] = np.array([owners, part_codes[len(cells):]], np.uint32)
        which, listed = listed_under(listed, arrays["several"])
        rows = rows[which]
    if comparison is not None and comparison.comparer.spread:
        arrays["bits"] = _spread(Records(offsets.astype(np.int64), data, 1), comparison)
    arrays["starts"], arrays["rows"] = _group(listed, rows, len(offsets) - 1)
    arrays["buckets"], arrays["entries"] = _file_values(offsets, data, comparison)
    return codes, {"offsets": offsets, "data": data, **arrays}


def listed_under(codes, several):
    """For each list that the cells with these codes stand in: which of the cells, and the list's code."""
    first, last = np.searchsorted(several[0], codes), np.searchsorted(several[0], codes, "right")
    sizes = np.maximum(last - first, 1)
    which = np.repeat(np.arange(len(codes)), sizes)
    at = first[which] + np.arange(len(which)) - (np.cumsum(sizes) - sizes)[which]
    return which, np.where((last > first)[which], several[1].take(at, mode="clip"), codes[which])


cdef int weighed_words(const Text* values, int n_values, Text* texts) noexcept nogil:
    cdef Word words[SEARCHED_WORDS]
    cdef int i, n = read_words(values[0], words, SEARCHED_WORDS) if n_values else 0
    for i in range(n):
        texts[i] = words[i].text
    return n


cdef tuple _parts(Records cells, Comparison comparison):
    cdef Text texts[MAX_VALUES + MAX_LISTED_WORDS + SEARCHED_WORDS]
    cdef Text text
    cdef Py_ssize_t row
    cdef int i, n
    owners, parts = [], []
    for row in range(cells.cells.n_rows):
        text = cell(&cells.cells, row, 0)
        n = values_of(&comparison.comparer, text, texts)
        n += weighed_words(texts, n, texts + n) if comparison.weighed else 0
        if n != 1 or texts[0].size != text.size or (comparison.by_words and memchr(text.data, 32, text.size)):
            n += listed_words(text, texts + n) if comparison.by_words else 0
            for i in range(n):
                if not is_among(texts[i], texts, i):
                    owners.append(row + 1)
                    parts.append(texts[i].data[:texts[i].size])
    return owners, parts


cdef _spread(Records cells, Comparison comparison):
    cdef uint64_t[:, ::1] bits = np.zeros((len(cells), BIT_WORDS), np.uint64)
    cdef Text values[MAX_VALUES]
    cdef Py_ssize_t code
    with nogil:
        for code in range(cells.cells.n_rows):
            if values_of(&comparison.comparer, cell(&cells.cells, code, 0), values) == 1:
                spread_bits(&comparison.comparer, values[0], &bits[code, 0])
    return np.asarray(bits)


def distinct(Records records not None, Py_ssize_t column):
    """Each row's code, and the offsets and the bytes of the distinct cells. Code 0 is the empty one."""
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
    return codes, offsets[:n_values + 1].copy(), data[:ends[n_values]].copy()


def _file_values(const uint32_t[::1] offsets, const uint8_t[::1] data, Comparison comparison):
    cdef uint32_t code, n_values = offsets.shape[0] - 1
    cdef int code_bits = int(n_values).bit_length()
    cdef uint32_t marks[1 + MAX_KEYS]
    cdef Filer file_under = NULL if comparison is None else comparison.comparer.file_under
    cdef Py_ssize_t n_entries = 0
    cdef Py_ssize_t most = <Py_ssize_t>n_values * (1 + (comparison.comparer.n_keys if file_under else 0))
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


def row_hashes(Records records not None, Py_ssize_t start, Py_ssize_t stop):
    """For each row, a hash of its cells in these columns. It is the same on every machine."""
    if not 0 <= start <= stop <= records.cells.width:
        raise IndexError("no such columns")
    result = np.zeros(len(records), np.uint64)
    cdef uint64_t[::1] hashes = result
    cdef Py_ssize_t row, column
    cdef Text text
    with nogil:
        for row in range(records.cells.n_rows):
            for column in range(start, stop):
                text = cell(&records.cells, row, column)
                hashes[row] = hash_bytes(hashes[row] + 1, text.data, text.size)
    return result
