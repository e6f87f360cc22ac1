# Levenshtein's distance, with two neighbours swapped as a level of its own.

from libc.stdint cimport uint32_t, uint64_t

from fastid_ext.compare.comparison cimport TOP_LEVEL, TRANSPOSED, Comparison, Describer, Outcome
from fastid_ext.index.dictionary cimport Dictionary
from fastid_ext.text.levenshtein cimport levenshtein_bytes
from fastid_ext.text.records cimport Text


cdef enum:
    MAX_WINDOWS = 4


cdef inline Py_ssize_t common_prefix(Text a, Text b) noexcept nogil:
    cdef Py_ssize_t n = 0, most = min(a.size, b.size)
    while n < most and a.data[n] == b.data[n]:
        n += 1
    return n


cdef inline Py_ssize_t common_suffix(Text a, Text b, Py_ssize_t most) noexcept nogil:
    cdef Py_ssize_t n = 0
    while n < most and a.data[a.size - 1 - n] == b.data[b.size - 1 - n]:
        n += 1
    return n


cdef inline int edit_level(Text a, Text b, int cap) noexcept nogil:
    cdef Py_ssize_t start = common_prefix(a, b)
    cdef Py_ssize_t end = common_suffix(a, b, min(a.size, b.size) - start)
    cdef Py_ssize_t n = a.size - start - end, m = b.size - start - end
    if n <= 1 and m <= 1:
        return <int>max(n, m)
    if n == 2 and m == 2 and a.data[start] == b.data[start + 1] and a.data[start + 1] == b.data[start]:
        return TRANSPOSED
    if cap <= 2:
        return 2
    return <int>levenshtein_bytes(a.data + start, n, b.data + start, m, cap - 1)


cdef inline bint one_slip(Text a, Text b) noexcept nogil:
    cdef int level = edit_level(a, b, 2)
    return level == 1 or level == TRANSPOSED


cdef inline int edits_between(Text a, Text b) noexcept nogil:
    cdef int level = edit_level(a, b, TOP_LEVEL)
    return 1 if level == TRANSPOSED else level


cdef inline Outcome slip_kind(Text a, Text b) noexcept nogil:
    return Outcome.NEIGHBOURS_SWAPPED if edit_level(a, b, 2) == TRANSPOSED else Outcome.SLIP


cdef int window_keys(Text text, int code_bits, uint64_t* keys, uint32_t* marks) noexcept nogil
cdef Py_ssize_t find_slips(const Dictionary* column, Text text, Py_ssize_t spread, uint32_t* codes,
                           Py_ssize_t room) noexcept nogil
cdef Comparison by_edits(Describer describe, bint by_words=*)
