"""Copies out each query's hits while they are still in the processor's cache."""

from libc.stdint cimport int64_t
from libc.stdlib cimport free, realloc
from libc.string cimport memcpy

from fastid_ext.index.segment cimport stored
from fastid_ext.search.query cimport fetch_hits
from fastid_ext.text.records cimport Records, Text

import numpy as np

cdef enum:
    POLL_ROWS = 1_000_000  # filtered between two looks for Ctrl-C; a distance counts as eight


cdef class Buffer:
    """An array that grows at its end, without the GIL."""

    def __dealloc__(self):
        free(self.data)

    cdef void* claim(self, Py_ssize_t n_bytes) except NULL nogil:
        # The place is good until the next claim.
        cdef void* grown
        if self.size + n_bytes >= self.room:
            grown = realloc(self.data, 2 * (self.size + n_bytes) + 1024)
            if not grown:
                with gil:
                    raise MemoryError
            self.data, self.room = <uint8_t*>grown, 2 * (self.size + n_bytes) + 1024
        self.size += n_bytes
        return self.data + self.size - n_bytes

    cdef array(self, dtype):
        cdef uint8_t[::1] copy = np.empty(self.size, np.uint8)
        if self.size:
            memcpy(&copy[0], self.data, self.size)
        return copy.base.view(dtype)


cdef class Findings:
    """`poll` is called now and then, and may raise to stop the search. `copies` keeps the records."""

    def __init__(self, Segments segments not None, poll, bint copies):
        self.segments, self.poll, self.copies = segments, poll, copies
        self.starts, self.distances, self.places = Buffer(), Buffer(), Buffer()
        self.offsets, self.texts = Buffer(), Buffer()
        (<int64_t*>self.starts.claim(8))[0] = (<int64_t*>self.offsets.claim(8))[0] = 0

    cdef int add_hit(self, const Hit* hit) except -1 nogil:
        cdef int64_t* place = <int64_t*>self.places.claim(16)
        cdef Py_ssize_t column, width = self.segments.width * self.copies
        cdef int64_t* ends = <int64_t*>self.offsets.claim(8 * width)
        cdef Text text
        (<double*>self.distances.claim(8))[0] = hit.distance
        place[0], place[1] = hit.segment - self.segments.each, hit.row
        for column in range(width):
            text = stored(hit.segment, hit.row, column) if column < width - 1 else hit.entity
            memcpy(self.texts.claim(text.size), text.data, text.size)
            ends[column] = self.texts.size
        return 0

    cdef int add(self, const Query* query) except -1 nogil:
        cdef Py_ssize_t i
        fetch_hits(query.hits, query.n_hits * self.copies)
        for i in range(query.n_hits):
            self.add_hit(query.hits + i)
        self.n_hits += query.n_hits
        (<int64_t*>self.starts.claim(8))[0] = self.n_hits
        if query.n_visited + 8 * query.n_compared > self.polled_at + POLL_ROWS:
            self.polled_at = query.n_visited + 8 * query.n_compared
            with gil:
                if self.poll is not None:
                    self.poll()
        return 0

    cdef tuple parts(self, const Query* query):
        # Those of `Candidates`.
        cdef Records records = Records.__new__(Records)
        records.adopt(self.offsets.array(np.int64), self.texts.array(np.uint8), self.segments.width)
        return (self.starts.array(np.int64), self.distances.array(np.float64),
                self.places.array(np.int64).reshape(-1, 2), records, query.n_visited, query.n_compared)
