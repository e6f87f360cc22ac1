# fastid's interface for other Cython modules. Any thread may call it, with or without the GIL.
#
# Later versions only add to this file, so a module compiled against one runs with all that follow.
# To refuse an older fastid, check that api_version() >= API_VERSION.

from libc.stdint cimport uint32_t


cdef enum:
    API_VERSION = 1


cdef struct Neighbor:
    const char* id  # UTF-8 with no final zero, valid for as long as the Queries lives
    Py_ssize_t id_size
    double distance


cdef class Queries:
    # Cleaned queries and the registry to search, from fastid.prepare(index, queries).
    cdef readonly Py_ssize_t size


# The version of the fastid that is running.
cdef int api_version() noexcept nogil

# The edits between two strings of code points, or max_edits + 1 if there are more.
cdef Py_ssize_t levenshtein(
    const uint32_t* a, Py_ssize_t a_size, const uint32_t* b, Py_ssize_t b_size, Py_ssize_t max_edits
) except -1 nogil

# Writes what Index.neighbors gives for one query to `out`, which has room for k, and returns how many.
cdef Py_ssize_t neighbors(
    Queries queries, Py_ssize_t position, Py_ssize_t k, double radius, Neighbor* out
) except -1 nogil
