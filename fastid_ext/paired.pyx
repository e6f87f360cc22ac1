"""Levenshtein distances of aligned pairs."""

from libc.stdint cimport INT32_MAX, int32_t, uint32_t
from libc.stdlib cimport free, malloc

from fastid_ext.codepoints cimport CodePoints, edits_between
from fastid_ext.levenshtein cimport levenshtein_wide


cdef extern from "Python.h":
    Py_UCS4* PyUnicode_AsUCS4(object value, Py_UCS4* out, Py_ssize_t room, int terminate) except NULL
    Py_ssize_t PyUnicode_GetLength(object value) except -1


def edits_of_pairs(
    CodePoints a not None, CodePoints b not None, Py_ssize_t first, int32_t max_edits, int32_t[::1] out
):
    """Write min(distance, max_edits + 1) to `out`, for the pairs from `first` on."""
    cdef Py_ssize_t i
    if not (0 <= first <= min(a.size, b.size) - out.shape[0] and 0 <= max_edits < INT32_MAX):
        raise ValueError("out needs a pair for each slot, and max_edits + 1 must be a positive int32")
    if max(a.highest, b.highest) > 255:
        a.widen()
        b.widen()
    with nogil:
        for i in range(out.shape[0]):
            out[i] = <int32_t>edits_between(a, first + i, b, first + i, max_edits)


def edits_of_pair(a, b, Py_ssize_t max_edits):
    """min(distance, max_edits + 1) of two strings, without the cost of making arrays."""
    cdef Py_ssize_t n = PyUnicode_GetLength(a), m = PyUnicode_GetLength(b), edits = -1
    if max_edits < 0:
        raise ValueError("max_edits must not be negative")
    cdef uint32_t* points = <uint32_t*>malloc((n + m + 1) * sizeof(uint32_t))
    if points != NULL:
        try:
            PyUnicode_AsUCS4(a, <Py_UCS4*>points, n, 0)
            PyUnicode_AsUCS4(b, <Py_UCS4*>points + n, m, 0)
            with nogil:
                edits = levenshtein_wide(points, n, points + n, m, max_edits)
        finally:
            free(points)
    if edits < 0:
        raise MemoryError()
    return edits
