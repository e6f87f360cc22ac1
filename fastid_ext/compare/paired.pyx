"""Distances of aligned pairs."""

from libc.math cimport sqrt
from libc.stdint cimport INT32_MAX, int32_t, int64_t, uint32_t
from libc.stdlib cimport free, malloc

from fastid_ext.compare.mahalanobis cimport combine
from fastid_ext.text.codepoints cimport CodePoints, edits_between
from fastid_ext.text.levenshtein cimport levenshtein_wide
from fastid_ext.text.records cimport check_rows

import numpy as np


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


def euclid_of_pairs(const double[:, ::1] a, const int64_t[::1] a_rows, const double[:, ::1] b,
                    const int64_t[::1] b_rows):
    """The Euclidean distance of each pair of rows."""
    if a.shape[1] != b.shape[1] or a_rows.shape[0] != b_rows.shape[0]:
        raise ValueError("each pair needs two vectors of one length")
    check_rows(a_rows, a.shape[0])
    check_rows(b_rows, b.shape[0])
    result = np.empty(a_rows.shape[0])
    cdef double[::1] out = result
    cdef Py_ssize_t pair, i
    cdef double gap, total
    with nogil:
        for pair in range(out.shape[0]):
            total = 0
            for i in range(a.shape[1]):
                gap = a[a_rows[pair], i] - b[b_rows[pair], i]
                total += gap * gap
            out[pair] = sqrt(total)
    return result


def combine_pairs(const double[:, ::1] parts, const double[:, ::1] matrix):
    """sqrt(d'Md) for each row d of `parts`, rounded as the search rounds it."""
    if not 0 < parts.shape[1] == matrix.shape[0] == matrix.shape[1]:
        raise ValueError("the matrix needs one row and one column a field")
    result = np.empty(parts.shape[0])
    cdef double[::1] out = result
    cdef Py_ssize_t pair
    with nogil:
        for pair in range(out.shape[0]):
            out[pair] = combine(&matrix[0, 0], &parts[pair, 0], <int>parts.shape[1])
    return result
