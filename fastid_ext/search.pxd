from fastid_ext.mahalanobis cimport Mahalanobis
from fastid_ext.query cimport Hit, Query
from fastid_ext.records cimport Cells
from fastid_ext.scan cimport Progress
from fastid_ext.segment cimport Rows, Segments


cdef void run_query(Query* query, const Rows* segments, Py_ssize_t n_segments, int engine,
                    Progress* progress) noexcept nogil
cdef Py_ssize_t search_one(Mahalanobis metric, Segments segments, const Cells* queries, Py_ssize_t row,
                           Py_ssize_t k, double radius, Hit* hits) noexcept nogil
