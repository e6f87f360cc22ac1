from libc.math cimport sqrt
from libc.stdint cimport int32_t, uint32_t

from fastid_ext.compare.comparison cimport N_LEVELS, Rules, level_of
from fastid_ext.records cimport Text


cdef enum:
    MAX_FIELDS = 128
    N_LANES = 16


cdef struct Form:
    # D = sqrt(d'Md), where d holds each field's level looked up in its table.
    int n_fields
    int first_name  # a query is also tried with these two fields swapped; -1 if there is no such pair
    int last_name
    const Rules* rules
    const int32_t* caps  # the level from which a field's table is flat
    const double* tables
    const double* matrix
    const double* tangent  # tangent'd <= D for every d
    double lane_unit  # the tangent's terms for the first fields, in whole units, rounded down:
    uint32_t lane_costs[N_LANES]  # one byte for each of the levels 1 to 4
    uint32_t lane_missing[N_LANES]


cdef inline double table_value(const Form* form, int field, int level) noexcept nogil:
    return form.tables[field * N_LEVELS + level]


cdef inline double field_distance(const Form* form, int field, Text a, Text b) noexcept nogil:
    cdef double level = level_of(form.rules + field, a, b, form.caps[field])
    cdef int whole = <int>level
    cdef double low = table_value(form, field, whole)
    return low if level == whole else low + (level - whole) * (table_value(form, field, whole + 1) - low)


cdef inline double combine(const double* matrix, const double* distances, int n_fields) noexcept nogil:
    # With no negative entry, and one order of operations, the result rises with every distance even
    # after rounding. So lower bounds on the fields give a lower bound on D.
    cdef int i, j
    cdef double part, total = 0
    for i in range(n_fields):
        if distances[i] != 0:
            part = 0
            for j in range(n_fields):
                part += matrix[i * n_fields + j] * distances[j]
            total += distances[i] * part
    return sqrt(total) if not total < 0 else 0


cdef inline int variant_field(const Form* form, int field, bint swapped) noexcept nogil:
    # The query's field that a variant sets against the record's `field`.
    if swapped and field == form.first_name:
        return form.last_name
    if swapped and field == form.last_name:
        return form.first_name
    return field


cdef class Mahalanobis:
    cdef Form form
    cdef object arrays
