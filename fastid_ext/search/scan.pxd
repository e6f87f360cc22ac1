from libc.stdint cimport uint8_t, uint32_t

from fastid_ext.compare.mahalanobis cimport MAX_FIELDS
from fastid_ext.index.segment cimport Rows
from fastid_ext.search.query cimport MAX_TERMS, Query


cdef enum:
    NEAR_ROOM = 8192


cdef struct Progress:
    # How far the search of one segment has come.
    uint32_t codes[MAX_TERMS]  # of the query's terms; 0 where the segment lacks one
    uint8_t depths[MAX_FIELDS]  # for each field: 0 nothing read, 1 its equal rows, 2 those one slip away too
    double costs[MAX_FIELDS]  # the rows that going one deeper would read
    double spent


cdef void fetch_entries(const Query* query, const Rows* segments, Py_ssize_t n_segments) noexcept nogil
cdef void seed(Query* query, const Rows* segment, Progress* progress) noexcept nogil
cdef void prove(Query* query, const Rows* segment, Progress* progress) noexcept nogil
