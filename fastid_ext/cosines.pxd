from libc.stdint cimport uint8_t

from fastid_ext.query cimport Query
from fastid_ext.segment cimport Rows


cdef bint prove_by_bits(Query* query, const Rows* segment, const uint8_t* depths) noexcept nogil
