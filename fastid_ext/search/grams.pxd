from libc.stdint cimport uint8_t

from fastid_ext.index.segment cimport Rows
from fastid_ext.search.query cimport Query


cdef int texts_to_read(const Query* query, const Rows* segment, int* fields) noexcept nogil
cdef bint prove_by_grams(Query* query, const Rows* segment, const uint8_t* depths) noexcept nogil
