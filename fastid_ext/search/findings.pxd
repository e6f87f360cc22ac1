from libc.stdint cimport uint8_t

from fastid_ext.index.segment cimport Segments
from fastid_ext.search.query cimport Hit, Query


cdef class Buffer:
    cdef uint8_t* data
    cdef Py_ssize_t size, room

    cdef void* claim(self, Py_ssize_t n_bytes) except NULL nogil
    cdef array(self, dtype)


cdef class Findings:
    cdef Segments segments
    cdef Buffer starts, distances, places, offsets, texts
    cdef Py_ssize_t n_hits, polled_at
    cdef object poll
    cdef bint copies

    cdef int add_hit(self, const Hit* hit) except -1 nogil
    cdef int add(self, const Query* query) except -1 nogil
    cdef tuple parts(self, const Query* query)
