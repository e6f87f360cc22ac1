from libc.stdint cimport uint8_t

from fastid_ext.index.segment cimport Rows
from fastid_ext.search.query cimport Query


cdef bint prove_by_bits(Query* query, const Rows* segment, const uint8_t* depths) noexcept nogil
