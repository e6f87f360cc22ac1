"""The interface for other Cython modules. api.pxd is its contract, and shows none of the kernels' structs."""

from libc.stdlib cimport free, malloc

from fastid_ext.compare.mahalanobis cimport Mahalanobis
from fastid_ext.index.segment cimport Segments
from fastid_ext.search.engines cimport search_one
from fastid_ext.search.query cimport Hit
from fastid_ext.text.levenshtein cimport levenshtein_wide
from fastid_ext.text.records cimport Records


cdef class Queries:
    """Cleaned queries and the registry to search, from `fastid.prepare`."""


cdef class _Prepared(Queries):
    cdef Mahalanobis metric
    cdef Segments segments
    cdef Records records

    cdef Py_ssize_t search(self, Py_ssize_t position, Py_ssize_t k, double radius,
                           Neighbor* out) noexcept nogil:
        cdef Py_ssize_t i, n_hits, room = min(k, self.segments.n_rows + 1)
        cdef Hit* hits = <Hit*>malloc(room * sizeof(Hit))
        if not hits:
            return -1
        n_hits = search_one(self.metric, self.segments, &self.records.cells, position, room, radius, hits)
        for i in range(n_hits):
            out[i] = Neighbor(<const char*>hits[i].id.data, hits[i].id.size, hits[i].distance)
        free(hits)
        return n_hits


def _prepare(Mahalanobis metric not None, Segments segments not None, Records records not None):
    if not records.cells.width == segments.width == metric.form.n_fields + 2:
        raise ValueError("the queries need every field")
    cdef _Prepared queries = _Prepared()
    queries.metric, queries.segments, queries.records, queries.size = metric, segments, records, len(records)
    return queries


cdef int api_version() noexcept nogil:
    return API_VERSION


cdef Py_ssize_t levenshtein(
    const uint32_t* a, Py_ssize_t a_size, const uint32_t* b, Py_ssize_t b_size, Py_ssize_t max_edits
) except -1 nogil:
    if min(a_size, b_size, max_edits) < 0:
        raise ValueError("The sizes and max_edits must not be negative.")
    cdef Py_ssize_t edits = levenshtein_wide(a, a_size, b, b_size, max_edits)
    if edits < 0:
        raise MemoryError()
    return edits


cdef Py_ssize_t neighbors(
    Queries queries, Py_ssize_t position, Py_ssize_t k, double radius, Neighbor* out
) except -1 nogil:
    # Only _prepare gives a Queries a size, so this also proves the cast below.
    if queries is None or not 0 <= position < queries.size:
        raise IndexError("There is no query at that position.")
    if k < 1 or not radius >= 0:
        raise ValueError("Pass a k of 1 or more, and a radius from 0 up.")
    cdef Py_ssize_t n_hits = (<_Prepared>queries).search(position, k, radius, out)
    if n_hits < 0:
        raise MemoryError()
    return n_hits
