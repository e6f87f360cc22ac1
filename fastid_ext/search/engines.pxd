from fastid_ext.compare.mahalanobis cimport Mahalanobis
from fastid_ext.index.segment cimport Rows, Segments
from fastid_ext.search.query cimport Hit, Query
from fastid_ext.search.scan cimport Progress
from fastid_ext.text.records cimport Cells


cdef void run_query(Query* query, const Rows* segments, Py_ssize_t n_segments, int engine,
                    Progress* progress) noexcept nogil
cdef Py_ssize_t search_one(Mahalanobis metric, Segments segments, const Cells* queries, Py_ssize_t row,
                           Py_ssize_t k, double radius, Hit* hits) noexcept nogil
