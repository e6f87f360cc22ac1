from fastid_ext.query cimport Query
from fastid_ext.segment cimport Rows


cdef enum:
    MAX_PROTOTYPES = 1024


cdef bint filter_by_prototypes(Query* query, const Rows* segment) noexcept nogil
