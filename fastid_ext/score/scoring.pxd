from libc.math cimport exp
from libc.stdint cimport uint8_t

from fastid_ext.compare.comparison cimport Measures


cdef struct Described:
    # What is known of one pair: see `Evidence`.
    const uint8_t* outcomes
    const Measures* measures
    const float* extras
    bint swapped
    double distance


cdef inline double odds_of(double log_odds) noexcept nogil:
    return exp(min(max(log_odds, -200.0), 200.0))


cdef class PairScorer:
    cdef tuple arguments
    cdef readonly int n_fields, n_extras

    cdef double score(self, const Described* pair) noexcept nogil
