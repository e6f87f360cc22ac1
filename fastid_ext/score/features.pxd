from libc.stdint cimport int64_t, uint8_t, uint32_t

from fastid_ext.compare.comparison cimport Measures, Nicknames, Comparer, Outcome
from fastid_ext.compare.weighed cimport MOST_WEIGHED
from fastid_ext.text.records cimport Text


cdef struct Pair:
    # Each side's cells, and how many of the registry's records hold them: see Segments.count.
    const Text* ours
    const Text* theirs
    const int64_t* our_counts
    const int64_t* their_counts


cdef class PairDescriber:
    cdef bytearray packed_comparers
    cdef const Comparer* comparers
    cdef const uint8_t[::1] is_name
    cdef const uint32_t[::1] keys
    cdef const double[:, :, ::1] letters
    cdef Nicknames known
    cdef int whole
    cdef int parts[3]
    cdef int weighed[MOST_WEIGHED]
    cdef int n_weighed, first_count, first_extra  # of the weighed texts, which follow all else
    cdef readonly int n_fields, n_counts, n_extras

    cdef bint elsewhere(self, Text name, int field, const Text* other) noexcept nogil
    cdef double fit_of_names(self, const int64_t* counts, int n_own) noexcept nogil
    cdef Outcome describe_text(self, Pair pair, int text, double count_scale, Measures* measures,
                               float* extras) noexcept nogil
    cdef bint describe_pair(self, Pair pair, double count_scale, uint8_t* outcomes, Measures* measures,
                            float* extras) noexcept nogil
    cdef void discount(self, const Text* holder, const Text* record, int64_t* counts) noexcept nogil
