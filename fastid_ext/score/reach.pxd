from libc.stdint cimport int64_t, uint8_t

from fastid_ext.compare.mahalanobis cimport Form


cdef class Radii:
    cdef const double[::1] surprises, shares
    cdef double usual

    cdef bint is_sparse(self, const uint8_t* filled) noexcept nogil
    cdef double radius(self, const Form* form, const uint8_t* filled, const int64_t* counts,
                       double n_records) noexcept nogil
