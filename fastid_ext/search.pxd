from fastid_ext.mahalanobis cimport Mahalanobis
from fastid_ext.nearest cimport Hit
from fastid_ext.records cimport Cells
from fastid_ext.segment cimport Rows


cdef class Searcher:
    cdef Mahalanobis metric
    cdef tuple views
    cdef Rows* segments
    cdef Py_ssize_t n_segments
    cdef Py_ssize_t n_rows

    cdef Py_ssize_t search_one(self, const Cells* queries, Py_ssize_t row, Py_ssize_t k, double radius,
                               Hit* hits) noexcept nogil
