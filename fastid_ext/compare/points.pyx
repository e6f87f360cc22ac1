"""Places on the globe, as "x y z" in whole metres from its centre.

The level rises with the logarithm of the straight line between two places: 1 up to 100 m, 2 at 300 m, 10 at
100 km. A concave transform of a metric is a metric.
"""

from libc.math cimport asin, floor, frexp, sqrt
from libc.stdint cimport int64_t, uint32_t, uint64_t

from fastid_ext.compare.comparison cimport CLOSE, DIFFERENT, FAINT, NEAR, TOP_LEVEL, Comparison, Measures
from fastid_ext.compare.comparison cimport Nicknames, Outcome
from fastid_ext.compare.numbers cimport leading_integer
from fastid_ext.index.dictionary cimport Dictionary, add_filed_under
from fastid_ext.text.records cimport Text, hash_step, same_text

cdef enum:
    RADIUS_M = 6371000
    UNIT_M = 100
    NEAR_M = 300  # level 2
    CUBE_M = 2 * NEAR_M  # so the near places lie in at most two cubes along each axis
    TURN_M = 4000

EARTH_RADIUS_M = RADIUS_M


cdef inline void read_axes(Text text, double* axes) noexcept nogil:
    cdef Py_ssize_t axis, at = 0
    for axis in range(3):
        axes[axis] = leading_integer(Text(text.data + at, text.size - at))
        while at < text.size and text.data[at] != c" ":
            at += 1
        at += at < text.size


cdef inline double chord_m(Text a, Text b) noexcept nogil:
    cdef double p[3]
    cdef double q[3]
    read_axes(a, p)
    read_axes(b, q)
    return sqrt((p[0] - q[0]) * (p[0] - q[0]) + (p[1] - q[1]) * (p[1] - q[1]) + (p[2] - q[2]) * (p[2] - q[2]))


cdef double level(Text a, Text b, int cap) noexcept nogil:
    # Straight between the powers of two, unlike log2, whose last bit differs between libraries.
    cdef int exponent
    cdef double fraction = frexp(1 + chord_m(a, b) / UNIT_M, &exponent)
    return 0 if same_text(a, b) else min(max(exponent - 2 + 2 * fraction, 1.0), TOP_LEVEL)


cdef uint32_t signature(Text text) noexcept nogil:
    # Half of a ring of eight, turned along one direction. Two turns take 2.3 km, which is beyond level 4.
    cdef double p[3]
    read_axes(text, p)
    return (0x0F0Fu >> (<int64_t>floor((p[0] + p[1] + p[2]) / TURN_M) & 7)) & 0xFF


cdef inline uint64_t cube_key(const double* axes, int corner, double reach_m) noexcept nogil:
    cdef uint64_t key = 4
    cdef int axis
    for axis in range(3):
        key = hash_step(key, <int64_t>floor((axes[axis] - reach_m) / CUBE_M) + (corner >> axis & 1))
    return hash_step(key, 0)


cdef int file_under(Text text, int code_bits, uint64_t* keys, uint32_t* marks) noexcept nogil:
    cdef double p[3]
    read_axes(text, p)
    keys[0] = cube_key(p, 0, 0)
    marks[0] = <uint32_t>keys[0] >> code_bits
    return 1


cdef Py_ssize_t find_near(const Dictionary* column, Text text, uint32_t* codes,
                          Py_ssize_t room) noexcept nogil:
    cdef double p[3]
    cdef Py_ssize_t n = 0
    cdef int corner
    read_axes(text, p)
    for corner in range(8):
        n = add_filed_under(column, cube_key(p, corner, NEAR_M), text, codes, n, room)
    return n


cdef Outcome describe(Text a, Text b, Nicknames known, Measures* out) noexcept nogil:
    cdef double km = 2e-3 * RADIUS_M * asin(min(chord_m(a, b) / (2.0 * RADIUS_M), 1.0))
    out.likeness, out.overlap = <float>(1 / (1 + km)), <float>(1 - level(a, b, TOP_LEVEL) / TOP_LEVEL)
    out.gap = <float>km
    return CLOSE if km <= 0.3 else NEAR if km <= 3 else FAINT if km <= 30 else DIFFERENT


cdef Comparison points = Comparison(depth=2, is_metric=True, graded=True)
POINTS = points.using(level, signature, describe, file_under, find_near, 1)
