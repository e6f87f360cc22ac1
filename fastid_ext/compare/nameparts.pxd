from libc.stdint cimport uint8_t

from fastid_ext.compare.comparison cimport Measures, Nicknames, Comparer
from fastid_ext.text.records cimport Text


cdef struct NameParts:
    # What was found of the given, the middle and the family name.
    uint8_t outcomes[3]
    Measures measures[3]
    bint moved[3]  # The query's words there came from another part.
    bint swapped


cdef void describe_parts(const Comparer* comparer, Nicknames nicknames, const double* tables,
                         const Text* ours, const Text* theirs, NameParts* out) noexcept nogil
