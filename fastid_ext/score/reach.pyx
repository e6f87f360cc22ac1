"""Which queries are sparse, and how far they are searched."""

from libc.math cimport log

from fastid_ext.compare.comparison cimport N_LEVELS, NO_LEVEL
from fastid_ext.compare.mahalanobis cimport MAX_FIELDS, Mahalanobis, combine, table_value

import numpy as np

cdef enum:
    STEPS = 10  # of sparseness, each with a reach of its own
    MOST_LOOK_ALIKES = 300

N_STEPS = STEPS


cdef int span(const Form* form, const uint8_t* filled, double* least, double* most) noexcept nogil:
    cdef double parts[2][MAX_FIELDS]
    cdef int field, level
    for field in range(form.n_fields):
        parts[0][field] = parts[1][field] = 0 if filled[field] else table_value(form, field, NO_LEVEL)
        for level in range(N_LEVELS if filled[field] else 0):
            parts[1][field] = max(parts[1][field], table_value(form, field, level))
    least[0] = combine(form.matrix, parts[0], form.n_fields)
    most[0] = combine(form.matrix, parts[1], form.n_fields)
    return min(<int>(least[0] * STEPS / max(most[0], 1e-300)), STEPS - 1)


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
        # 0 if hundreds of records would fit as well as any, as they do a lone sex or city.
        cdef double least, most, share = self.shares[span(form, filled, &least, &most)]
        cdef double size = log(n_records + 1), log_look_alikes = size
        cdef int field, n_filled = 0
        for field in range(form.n_fields):
            if filled[field]:
                log_look_alikes, n_filled = log_look_alikes + log(max(counts[field], 1)) - size, n_filled + 1
        if share > 0 and n_filled and log_look_alikes <= log(MOST_LOOK_ALIKES):
            return least + share * (most - least)
        return 0

    def are_sparse(self, filled):
        cdef const uint8_t[:, ::1] flags = flags_of(filled, self.surprises.shape[0])
        cdef Py_ssize_t i
        cdef uint8_t[::1] sparse = np.empty(flags.shape[0], np.uint8)
        for i in range(flags.shape[0]):
            sparse[i] = self.is_sparse(&flags[i, 0])
        return sparse.base.view(np.bool_)
