from libc.stdint cimport int64_t, uint8_t

from fastid_ext.compare.comparison cimport Measures
from fastid_ext.compare.mahalanobis cimport MAX_FIELDS, Form, Mahalanobis
from fastid_ext.compare.names cimport NAME_WORDS
from fastid_ext.compare.weighed cimport COUNTED_WORDS, MOST_WEIGHED
from fastid_ext.index.segment cimport Segments
from fastid_ext.score.features cimport PairDescriber
from fastid_ext.score.reach cimport Radii
from fastid_ext.score.scoring cimport PairScorer
from fastid_ext.search.query cimport Hit
from fastid_ext.text.records cimport Cells, Text

cdef enum:
    MAX_COUNTS = MAX_FIELDS + NAME_WORDS + MOST_WEIGHED * COUNTED_WORDS
    MAX_EXTRAS = 256


cdef struct Case:
    # One query on its way.
    Text cells[MAX_FIELDS]
    Text hidden[MAX_FIELDS]  # its own record, if that is left out
    bint hides
    uint8_t* filled
    int64_t* counts
    bint sparse


cdef struct Sheet:
    # Where the evidence and the odds of a query's candidates go.
    uint8_t* outcomes
    Measures* measures
    uint8_t* swapped
    float* extras
    uint8_t* borrowed
    double* odds
    double* claims  # the odds that each has against the others, who may be copies of it


cdef class Weigher:
    cdef Mahalanobis metric
    cdef Segments segments
    cdef PairDescriber describer
    cdef PairScorer scorer
    cdef Radii reach
    cdef const Form* form
    cdef double count_scale, copy_odds

    cdef void open(self, Case* case, const Cells* queries, const Cells* hidden, Py_ssize_t row) noexcept nogil
    cdef void look_over(self, Case* case) noexcept nogil
    cdef void discount(self, const Case* case, const Text* cells, int64_t* counts) noexcept nogil
    cdef void count(self, Case* case) noexcept nogil
    cdef double distance(self, const Text* query, const Text* cells) noexcept nogil
    cdef double log_odds(self, const Case* case, const Hit* hit, Sheet sheet, Py_ssize_t i) noexcept nogil
    cdef double weigh(self, const Case* case, const Text* cells, const int64_t* counts, double distance,
                      Sheet sheet, Py_ssize_t i) noexcept nogil
    cdef double as_copy(self, const Case* case, const Hit** fellows, int n_fellows) noexcept nogil
    cdef void count_copies_once(self, const Hit* hits, Py_ssize_t n_hits, const double* odds,
                                double* claims) noexcept nogil
