from libc.stdint cimport int32_t


cdef struct Node:
    int32_t feature
    float threshold
    int32_t child[2]  # at most the threshold, above it; a leaf names itself twice


cdef class Trees:
    cdef const int32_t[:, ::1] nodes
    cdef const double[::1] values
    cdef const int32_t[::1] roots
    cdef readonly Py_ssize_t n_features

    cdef double mean_leaf(self, const float* features) noexcept nogil
