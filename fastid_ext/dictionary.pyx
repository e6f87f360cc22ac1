"""Encodes a column so that a value, and every value one slip from it, can be found at once.

A slip is one edit, or two neighbours swapped. Each value is covered by up to four windows that overlap by one
symbol, so any slip falls inside one of them. The value is filed under what lies outside each window: the
slip leaves at least one of these keys intact. Each such entry carries a print of the inside of its window.
"""

from libc.string cimport memcpy, memset

from fastid_ext.levels cimport DATE, EDITS, GAP, bins_apart, common_prefix, common_suffix, leading_integer
from fastid_ext.likeness cimport one_slip
from fastid_ext.records cimport Records, cell
from fastid_ext.sketch cimport prefetch

import numpy as np

cdef enum:
    MAX_WINDOWS = 4
    BATCH = 256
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


cdef inline uint32_t print_of(const uint8_t* symbols, Py_ssize_t n) noexcept nogil:
    # Three bits a symbol, the first lowest.
    cdef uint32_t bits = 0
    cdef Py_ssize_t i
    for i in range(n):
        bits |= ((symbols[i] ^ symbols[i] >> 3) & 7) << 3 * i
    return bits


cdef inline Py_ssize_t print_size(Py_ssize_t size, Window window, int code_bits) noexcept nogil:
    return min(size - window.head - window.tail, (32 - code_bits) // 3, 9)


cdef inline uint32_t nonzero_symbols(uint32_t bits) noexcept nogil:
    return (((bits & 0o3333333333) + 0o3333333333) | bits) & 0o4444444444


cdef inline bint may_be_slip(uint32_t longer, uint32_t shorter, bint same_size) noexcept nogil:
    # True of the prints of any two windows that are one slip apart. No branch depends on them.
    cdef uint32_t change = longer ^ shorter, wrong = nonzero_symbols(change), first = wrong & (0u - wrong)
    if same_size:
        return (wrong == first) | ((wrong == first * 9) & ((change ^ change >> 3) & (first >> 2) * 7 == 0))
    # What follows the first difference must agree once it has moved up by one.
    return nonzero_symbols(longer >> 3 ^ shorter) <= first - 1


cdef inline Py_ssize_t plausible(const Dictionary* column, Span entries, Text text, Py_ssize_t size,
                                 int place, uint32_t* codes) noexcept nogil:
    # The codes of the entries whose print allows a slip. Their values are slow to fetch, and most are spared.
    cdef Window window = window_at(size, place)
    cdef uint32_t theirs, ours = print_of(
        text.data + window.head, print_size(size, window, column.code_bits) + text.size - size)
    cdef Py_ssize_t i, n = 0
    for i in range(entries.size):
        codes[n], theirs = entries.items[i] & column.code_mask, entries.items[i] >> column.code_bits
        n += (may_be_slip(ours, theirs, False) if text.size > size
              else may_be_slip(theirs, ours, text.size == size))
    return n


cdef inline Py_ssize_t keep_slips(const Dictionary* column, Text text, uint32_t* codes, const uint8_t* places,
                                  Py_ssize_t n_codes) noexcept nogil:
    # A value is filed under several windows, and counts under the first that holds its slip.
    cdef Py_ssize_t i, n = 0
    cdef Text value
    for i in range(n_codes):
        prefetch(column.offsets + codes[i])
    for i in range(n_codes):
        prefetch(value_of(column, codes[i]).data)
    for i in range(n_codes):
        value = value_of(column, codes[i])
        if value.size and one_slip(text, value) and first_window(text, value) == places[i]:
            prefetch(column.starts + codes[i])
            codes[n] = codes[i]
            n += 1
    return n


cdef Py_ssize_t near_bins(const Dictionary* column, Text text, uint32_t* codes,
                          Py_ssize_t room) noexcept nogil:
    cdef Py_ssize_t i, n_found = 0
    cdef uint64_t key
    cdef uint32_t code
    cdef Span bucket
    cdef int step
    for step in range(-1, 2):
        key = bin_key(leading_integer(text) + step)
        bucket = bucket_of(column, key)
        for i in range(bucket.size):
            code = code_under(column, bucket.items[i], key)
            if code and bins_apart(text, value_of(column, code)) == 1:
                if n_found == room:
                    return -1
                codes[n_found] = code
                n_found += 1
    return n_found


cdef Py_ssize_t near_codes(const Dictionary* column, int comparison, Text text, uint32_t* codes,
                           Py_ssize_t room) noexcept nogil:
    # Writes the code of every value at level 1 or TRANSPOSED from `text`. -1 if they exceed `room`.
    if comparison == GAP:
        return near_bins(column, text, codes, room)
    cdef uint64_t keys[3 * MAX_WINDOWS]
    cdef int places[3 * MAX_WINDOWS]
    cdef Py_ssize_t sizes[3 * MAX_WINDOWS]
    cdef Span buckets[3 * MAX_WINDOWS]
    cdef uint8_t crossed[8]
    cdef uint8_t kept_places[2 * BATCH]
    cdef Py_ssize_t size, n, n_kept = 0, n_found = 0, spread = comparison == EDITS
    cdef int i, probe, place, n_probes = 0
    cdef Span rest
    cdef Text value
    for size in range(max(text.size - spread, 1), text.size + spread + 1):
        for place in range(window_count(size)):
            keys[n_probes], sizes[n_probes], places[n_probes] = window_key(text, size, place), size, place
            prefetch(bucket_bounds(column, keys[n_probes]))
            n_probes += 1
    for probe in range(n_probes):
        buckets[probe] = bucket_of(column, keys[probe])
        for i in range((min(buckets[probe].size, BATCH) + 30) // 16):
            prefetch(buckets[probe].items + 16 * i)

    for probe in range(n_probes):
        rest = buckets[probe]
        while rest.size:
            if n_found + 2 * BATCH > room:
                return -1
            size = min(rest.size, BATCH)
            n = plausible(
                column, Span(rest.items, size), text, sizes[probe], places[probe], codes + n_found + n_kept)
            memset(kept_places + n_kept, places[probe], n)
            n_kept, rest = n_kept + n, Span(rest.items + size, rest.size - size)
            if n_kept >= BATCH:
                n_found, n_kept = n_found + keep_slips(column, text, codes + n_found, kept_places, n_kept), 0
    n_found += keep_slips(column, text, codes + n_found, kept_places, n_kept)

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
    cdef uint32_t code, n_values = offsets.shape[0] - 1
    cdef int code_bits = int(n_values).bit_length()
    cdef uint32_t marks[1 + MAX_WINDOWS]
    cdef Window window
    cdef bint windowed = comparison == EDITS or comparison == DATE
    cdef Py_ssize_t n_entries = 0
    cdef Py_ssize_t most = <Py_ssize_t>n_values * (1 + MAX_WINDOWS * windowed + (comparison == GAP))
    cdef uint64_t n_buckets = most // 4 + 1
    cdef uint32_t[::1] buckets = np.empty(most, np.uint32), entries = np.empty(most, np.uint32)
    cdef uint64_t keys[1 + MAX_WINDOWS]
    cdef int place, n_keys
    cdef Text text
    with nogil:
        for code in range(1, n_values):
            text = Text(&data[offsets[code]], offsets[code + 1] - offsets[code])
            keys[0], n_keys = whole_key(text), 1
            marks[0] = <uint32_t>keys[0] >> code_bits
            if comparison == GAP:
                keys[1], n_keys = bin_key(leading_integer(text)), 2
                marks[1] = <uint32_t>keys[1] >> code_bits
            elif windowed:
                n_keys += window_count(text.size)
                for place in range(n_keys - 1):
                    keys[1 + place], window = window_key(text, text.size, place), window_at(text.size, place)
                    marks[1 + place] = print_of(
                        text.data + window.head, print_size(text.size, window, code_bits))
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
