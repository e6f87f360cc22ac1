"""Finds every value one slip from another: one edit, or two neighbours swapped.

Each value is covered by up to four windows that overlap by one symbol, so any slip falls inside one of them.
The value is filed under what lies outside each window: the slip leaves at least one of these keys intact.
Each such entry carries a print of the inside of its window.
"""

from libc.stdint cimport uint8_t
from libc.string cimport memset

from fastid_ext.index.dictionary cimport Span, bucket_bounds, bucket_of, value_of
from fastid_ext.index.sketch cimport prefetch
from fastid_ext.text.records cimport hash_bytes, hash_step

cdef enum:
    BATCH = 256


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


cdef int window_keys(Text text, int code_bits, uint64_t* keys, uint32_t* marks) noexcept nogil:
    cdef Window window
    cdef int place
    for place in range(window_count(text.size)):
        keys[place], window = window_key(text, text.size, place), window_at(text.size, place)
        marks[place] = print_of(text.data + window.head, print_size(text.size, window, code_bits))
    return window_count(text.size)


cdef Py_ssize_t find_slips(const Dictionary* column, Text text, Py_ssize_t spread, uint32_t* codes,
                           Py_ssize_t room) noexcept nogil:
    # Among the values whose length differs by at most `spread`.
    cdef uint64_t keys[3 * MAX_WINDOWS]
    cdef int places[3 * MAX_WINDOWS]
    cdef Py_ssize_t sizes[3 * MAX_WINDOWS]
    cdef Span buckets[3 * MAX_WINDOWS]
    cdef uint8_t kept_places[2 * BATCH]
    cdef Py_ssize_t size, n, n_kept = 0, n_found = 0
    cdef int i, probe, place, n_probes = 0
    cdef Span rest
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
    return n_found + keep_slips(column, text, codes + n_found, kept_places, n_kept)


cdef Py_ssize_t find_near(const Dictionary* column, Text text, uint32_t* codes,
                          Py_ssize_t room) noexcept nogil:
    return find_slips(column, text, 1, codes, room)


cdef double level(Text a, Text b, int cap) noexcept nogil:
    return edit_level(a, b, cap)


cdef uint32_t signature(Text text) noexcept nogil:
    # The first three occurrences of each symbol: one edit removes at most one and adds at most one.
    cdef uint32_t bit, once = 0, twice = 0, thrice = 0
    cdef Py_ssize_t i
    for i in range(text.size):
        bit = 1u << ((text.data[i] - c"0" if text.data[i] <= c"9" else text.data[i] + 9) & 31)
        once, twice, thrice = once | bit, twice | once & bit, thrice | twice & bit
    return once | (twice << 10 | twice >> 22) | (thrice << 20 | thrice >> 12)


cdef Comparison by_edits(Describer describe, bint by_words=False):
    cdef Comparison edits = Comparison(depth=2, is_metric=not by_words, transposes=True, by_words=by_words)
    return edits.using(level, signature, describe, window_keys, find_near, MAX_WINDOWS)
