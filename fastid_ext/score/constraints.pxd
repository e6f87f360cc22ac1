# The constraints that a query and a record can break: marks that exist to tell relatives apart.
# A shared home must not outweigh one, and training sees too few such pairs to learn that.

from libc.stdint cimport uint8_t

from fastid_ext.compare.comparison cimport OTHER_BIRTH_ORDER, OTHER_GENERATION, OTHER_NUMBER, SAME


cdef inline bint in_conflict(const uint8_t* outcomes, const uint8_t* confirming, int n_fields) noexcept nogil:
    # Where a `confirming` field agrees, as a birth date may, Jr against Sr is a clerk's mistake.
    # So is Fund II against Fund III, where the tax number agrees.
    cdef bint twin = False, junior = False, confirmed = False
    cdef int field
    for field in range(n_fields):
        twin |= outcomes[field] == OTHER_BIRTH_ORDER
        junior |= outcomes[field] == OTHER_GENERATION or outcomes[field] == OTHER_NUMBER
        confirmed |= outcomes[field] == SAME and confirming[field] != 0
    return twin or junior and not confirmed
