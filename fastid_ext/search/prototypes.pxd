from fastid_ext.index.segment cimport Rows
from fastid_ext.search.query cimport Query


cdef enum:
    MAX_PROTOTYPES = 1024


cdef bint filter_by_prototypes(Query* query, const Rows* segment) noexcept nogil
