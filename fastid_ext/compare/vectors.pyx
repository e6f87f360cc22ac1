"""Packed float32, by Euclidean distance. No list or signature bounds it."""

from libc.math cimport sqrt
from libc.stdint cimport uint32_t
from libc.string cimport memcpy

from fastid_ext.compare.comparison cimport TOP_LEVEL, Comparison, Measures, Nicknames, Outcome
from fastid_ext.compare.numbers cimport compare_quantities
from fastid_ext.text.records cimport Text


cdef inline double euclid(Text a, Text b) noexcept nogil:
    # Eight running sums in a fixed order: the compiler vectorises them, and every processor agrees.
    cdef float x[8]
    cdef float y[8]
    cdef double sums[8]
    cdef double gap, total = 0
    cdef Py_ssize_t i, j, n = min(a.size, b.size) // 4
    for j in range(8):
        sums[j] = 0
    for i in range(n // 8):
        memcpy(x, a.data + 32 * i, 32)
        memcpy(y, b.data + 32 * i, 32)
        for j in range(8):
            gap = <double>x[j] - y[j]
            sums[j] += gap * gap
    for i in range(n - n % 8, n):
        memcpy(x, a.data + 4 * i, 4)
        memcpy(y, b.data + 4 * i, 4)
        gap = <double>x[0] - y[0]
        total += gap * gap
    for j in range(8):
        total += sums[j]
    return sqrt(total)


cdef double level(Text a, Text b, int cap) noexcept nogil:
    cdef double length = euclid(a, b)
    return length if length < TOP_LEVEL else TOP_LEVEL


cdef uint32_t signature(Text text) noexcept nogil:
    return 1


cdef Outcome describe(Text a, Text b, Nicknames known, Measures* out) noexcept nogil:
    return compare_quantities(euclid(a, b), out)


cdef Comparison vectors = Comparison(depth=0, is_metric=True, graded=True, has_axes=True)
VECTORS = vectors.using(level, signature, describe)
