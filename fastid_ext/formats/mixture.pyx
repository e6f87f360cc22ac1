"""How a model of format 2 scores a sparse query, and ranks any query for its bands."""

from libc.math cimport exp, fabs, log1p
from libc.stdint cimport uint8_t

from fastid_ext.compare.mahalanobis cimport MAX_FIELDS
from fastid_ext.score.scoring cimport Described, PairScorer, Sum

import numpy as np

# Its bands are cut by a rank, which for a weak query is this less its strength.
cdef double top_rank = 1006, strong = 5, strongest = 15

TOP_RANK = top_rank


cdef class Mixture(PairScorer):
    """Sums the odds against a sparse query's candidate over four `kinds` of stranger, or has one kind."""

    cdef Sum first, second, third, fourth
    cdef const double[::1] risks

    def __init__(self, weights, trees, blend, confirming, kinds, risks):
        super().__init__(weights, trees, blend, confirming)
        self.arguments += (kinds, risks)
        self.first, self.second, self.third, self.fourth = kinds if len(kinds) > 1 else [*kinds, *[None] * 3]
        self.risks = np.array(risks, float)
        if len(risks) != 2 + weights.n_fields or any(
                (kind.n_fields, kind.n_extras) != (weights.n_fields, weights.n_extras) for kind in kinds):
            raise ValueError("every part must be of the same fields")

    cdef double mixed(self, const Described* pair) noexcept nogil:
        cdef double by_field[MAX_FIELDS]
        cdef double total = self.first.weigh(pair, by_field)
        if self.second is None:
            return total
        total = either(total, self.second.weigh(pair, by_field))
        return either(either(total, self.third.weigh(pair, by_field)), self.fourth.weigh(pair, by_field))

    cdef double blend(self, const Described* pair) noexcept nogil:
        return self.mixed(pair) if pair.sparse else PairScorer.blend(self, pair)

    cdef double strength(self, const Described* copy, const uint8_t* filled) noexcept nogil:
        cdef double strength = self.mixed(copy)
        cdef double rank = self.risks[0] + self.risks[1] * (min(strength, strongest) - strongest)
        cdef int field
        for field in range(self.weights.n_fields):
            rank += 0 if filled[field] else self.risks[2 + field]
        return top_rank - rank if strength > strong else strength


cdef inline double either(double a, double b) noexcept nogil:
    return min(a, b) - log1p(exp(-fabs(a - b)))
