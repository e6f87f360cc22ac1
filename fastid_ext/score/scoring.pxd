from libc.math cimport exp
from libc.stdint cimport uint8_t

from fastid_ext.compare.comparison cimport Measures
from fastid_ext.score.forest cimport Trees


cdef struct Described:
    # What is known of one pair: see `Evidence`.
    const uint8_t* outcomes
    const Measures* measures
    const float* extras
    bint swapped
    double distance
    bint sparse


cdef inline double odds_of(double log_odds) noexcept nogil:
    return exp(min(max(log_odds, -200.0), 200.0))


cdef class Sum:
    cdef const double[:, ::1] levels, couples
    cdef const double[:, :, ::1] slopes
    cdef const double[::1] constants, extras
    cdef const uint8_t[::1] states
    cdef tuple arguments
    cdef readonly int n_fields, n_extras

    cdef double weigh(self, const Described* pair, double* by_field) noexcept nogil
    cdef void write_inputs(self, const Described* pair, double total, const double* by_field,
                           float* out) noexcept nogil


cdef class PairScorer:
    cdef Sum weights
    cdef Trees trees
    cdef double constant, by_distance, by_total, by_rank
    cdef const uint8_t[::1] confirming
    cdef const double[:, :, ::1] few
    cdef tuple arguments

    cdef double offset(self, const Described* pair) noexcept nogil
    cdef double blend(self, const Described* pair) noexcept nogil
    cdef double score(self, const Described* pair) noexcept nogil
    cdef double strength(self, const Described* copy, const uint8_t* filled) noexcept nogil
