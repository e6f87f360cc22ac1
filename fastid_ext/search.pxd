from fastid_ext.mahalanobis cimport Mahalanobis
from fastid_ext.segment cimport Rows


cdef class Searcher:
    cdef Mahalanobis metric
    cdef tuple views
    cdef Rows* segments
    cdef Py_ssize_t n_segments
    cdef Py_ssize_t n_rows
