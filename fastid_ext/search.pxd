from fastid_ext.mahalanobis cimport Mahalanobis
from fastid_ext.query cimport Hit, Query
from fastid_ext.records cimport Cells
from fastid_ext.scan cimport Progress
from fastid_ext.segment cimport Rows, Segments


cdef enum:
    POLL_ROWS = 1_000_000  # filtered between two looks for Ctrl-C; a distance counts as eight


cdef void run_query(Query* query, const Rows* segments, Py_ssize_t n_segments, int engine,
                    Progress* progress) noexcept nogil
cdef Py_ssize_t search_one(Mahalanobis metric, Segments segments, const Cells* queries, Py_ssize_t row,
                           Py_ssize_t k, double radius, Hit* hits) noexcept nogil
cdef tuple tabulate(Segments segments, const Hit* hits, Py_ssize_t n_hits)
