"""The filter of Hamer & Dupont's equation 3, on a table of one byte a record and prototype.

A record p is skipped when |D(q, b) - D(b, p)| exceeds the radius for some prototype b.
"""

from libc.stdint cimport uint8_t

from fastid_ext.nearest cimport compare, variant_distance

PROTOTYPE_LIMIT = MAX_PROTOTYPES

cdef enum:
    BLOCK = 16


cdef inline int widest_gap(const uint8_t* a, const uint8_t* b, Py_ssize_t n) noexcept nogil:
    cdef uint8_t widest = 0, high, low
    cdef Py_ssize_t i
    for i in range(n):
        high, low = max(a[i], b[i]), min(a[i], b[i])
        widest = max(widest, <uint8_t>(high - low))
    return widest


cdef inline bint ruled_out(const uint8_t* query, const uint8_t* row, Py_ssize_t n, int limit) noexcept nogil:
    cdef Py_ssize_t block
    for block in range(n // BLOCK):
        if widest_gap(query + block * BLOCK, row + block * BLOCK, BLOCK) > limit:
            return True
    return widest_gap(query + n - n % BLOCK, row + n - n % BLOCK, n % BLOCK) > limit


cdef inline int gap_limit(double radius, double step) noexcept nogil:
    # Both distances were rounded down, so a gap of g steps proves more than g - 1 of them.
    return <int>min(radius / step + 1 + 1e-6, 255.0)


cdef void filter_by_prototypes(Query* query, const Rows* segment) noexcept nogil:
    cdef uint8_t steps[2][MAX_PROTOTYPES]
    cdef Py_ssize_t i, row, n = min(segment.n_prototypes, MAX_PROTOTYPES)
    cdef int variant, limit = gap_limit(query.radius, segment.prototype_step)
    cdef double distance
    for variant in range(query.n_variants):
        for i in range(n):
            distance = variant_distance(query, variant, segment, segment.prototypes[i])
            steps[variant][i] = <uint8_t>min(distance / segment.prototype_step, 255.0)
    query.n_compared += n
    query.n_visited += segment.n_rows
    for row in range(segment.n_rows):
        for variant in range(query.n_variants):
            if not ruled_out(steps[variant], segment.prototype_table + row * segment.n_prototypes, n, limit):
                compare(query, segment, row)
                limit = gap_limit(query.radius, segment.prototype_step)
                break
