"""Which queries are sparse, and how far they are searched."""

from fastid_ext.compare.comparison cimport N_LEVELS, NO_LEVEL
from fastid_ext.compare.mahalanobis cimport MAX_FIELDS, Mahalanobis, combine, table_value

import numpy as np

cdef enum:
    STEPS = 10  # of sparseness, each with a reach of its own
    MOST_LOOK_ALIKES = 300

N_STEPS = STEPS


cdef double furthest(const Form* form, int field, bint is_filled) noexcept nogil:
    cdef double most = table_value(form, field, NO_LEVEL)
    cdef int level
    for level in range(N_LEVELS if is_filled else 0):
        most = max(most, table_value(form, field, level))
    return most


cdef int span(const Form* form, const uint8_t* filled, double* least, double* most) noexcept nogil:
    cdef double parts[2][MAX_FIELDS]
    cdef int field
    for field in range(form.n_fields):
        parts[0][field] = 0 if filled[field] else table_value(form, field, NO_LEVEL)
        parts[1][field] = furthest(form, field, filled[field])
    least[0] = combine(form.matrix, parts[0], form.n_fields)
    most[0] = combine(form.matrix, parts[1], form.n_fields)
    return min(<int>(least[0] * STEPS / max(most[0], 1e-300)), STEPS - 1)


cdef double distance_of_crowd(const Form* form, const uint8_t* filled, const int64_t* counts,
                              double n_records) noexcept nogil:
    # Hundreds of records share the query's commonest few values by chance, and none is further than this.
    cdef double parts[MAX_FIELDS]
    cdef uint8_t left[MAX_FIELDS]
    cdef double crowd = n_records + 1
    cdef int field, commonest
    for field in range(form.n_fields):
        parts[field], left[field] = furthest(form, field, filled[field]), filled[field]
    while True:
        commonest = -1
        for field in range(form.n_fields):
            if left[field] and (commonest < 0 or counts[field] > counts[commonest]):
                commonest = field
        if commonest < 0 or crowd * counts[commonest] <= MOST_LOOK_ALIKES * (n_records + 1):
            return combine(form.matrix, parts, form.n_fields)
        crowd *= counts[commonest] / (n_records + 1)
        parts[commonest], left[commonest] = 0, False


cdef const uint8_t[:, ::1] flags_of(filled, Py_ssize_t n_fields):
    if filled.shape[1] != n_fields:
        raise ValueError("each field needs a flag")
    return np.ascontiguousarray(filled, np.uint8)


def spans_of(Mahalanobis metric not None, filled):
    """For queries with these fields: the least distance of any record, the greatest, and their step."""
    cdef const uint8_t[:, ::1] flags = flags_of(filled, metric.form.n_fields)
    cdef double[:, ::1] ends = np.empty((2, len(filled)))
    cdef Py_ssize_t i
    steps = [span(&metric.form, &flags[i, 0], &ends[0, i], &ends[1, i]) for i in range(flags.shape[0])]
    return *ends.base, np.array(steps, np.int64)


cdef class Radii:
    """The kernel of `Reach`."""

    def __init__(self, surprises, usual, shares):
        self.surprises, self.usual, self.shares = np.array(surprises, float), usual, np.array(shares, float)
        if len(shares) != STEPS:
            raise ValueError("each step needs a share")

    cdef bint is_sparse(self, const uint8_t* filled) noexcept nogil:
        cdef double surprise = 0
        cdef Py_ssize_t field
        for field in range(self.surprises.shape[0]):
            surprise += 0 if filled[field] else self.surprises[field]
        return surprise > self.usual

    cdef double radius(self, const Form* form, const uint8_t* filled, const int64_t* counts,
                       double n_records) noexcept nogil:
        # It stops short of any crowd that fits the query alike, as those of its sex and city do.
        cdef double least, most, share = self.shares[span(form, filled, &least, &most)]
        if not share > 0:
            return 0
        return min(least + share * (most - least), distance_of_crowd(form, filled, counts, n_records) - 1e-9)

    def are_sparse(self, filled):
        cdef const uint8_t[:, ::1] flags = flags_of(filled, self.surprises.shape[0])
        cdef Py_ssize_t i
        cdef uint8_t[::1] sparse = np.empty(flags.shape[0], np.uint8)
        for i in range(flags.shape[0]):
            sparse[i] = self.is_sparse(&flags[i, 0])
        return sparse.base.view(np.bool_)
