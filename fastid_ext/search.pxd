from fastid_ext.mahalanobis cimport Mahalanobis
from fastid_ext.query cimport Hit
from fastid_ext.records cimport Cells
from fastid_ext.segment cimport Segments


cdef Py_ssize_t search_one(Mahalanobis metric, Segments segments, const Cells* queries, Py_ssize_t row,
                           Py_ssize_t k, double radius, Hit* hits) noexcept nogil
