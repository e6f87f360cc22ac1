"""Turns the evidence on a pair into the log-odds that it is one person."""

from libc.math cimport INFINITY, fabs, log1p
from libc.string cimport memcpy

from fastid_ext.compare.comparison cimport OTHER_BIRTH_ORDER, OTHER_GENERATION, SAME
from fastid_ext.compare.mahalanobis cimport MAX_FIELDS
from fastid_ext.score.forest cimport Trees

import numpy as np

cdef enum:
    N_MEASURES = 5
    MAX_EXTRAS = 64
    STATES = 4
    MOST_COUPLED = 16

cdef double hopeless = -9.0  # No forest rescues a pair whose weights sum to less, so it is not asked.
cdef double MOST_IN_CONFLICT = -2.5

HOPELESS, N_STATES, COUPLED_FIELDS = hopeless, STATES, MOST_COUPLED


cdef class Pairs:
    # An `Evidence`, checked against a scorer.
    cdef const uint8_t[:, ::1] outcomes
    cdef const float[:, :, ::1] measures
    cdef const uint8_t[::1] swapped
    cdef const float[:, ::1] extras
    cdef const double[::1] distances
    cdef Py_ssize_t size

    def __init__(self, evidence, int n_fields, int n_extras):
        self.outcomes = np.ascontiguousarray(evidence.outcomes, np.uint8)
        self.measures = np.ascontiguousarray(evidence.measures, np.float32)
        self.swapped = np.ascontiguousarray(evidence.swapped, np.uint8)
        self.distances = np.ascontiguousarray(evidence.distances, np.float64)
        self.extras = np.ascontiguousarray(evidence.extras, np.float32)
        self.size = n = len(evidence.outcomes)
        if not (evidence.outcomes.shape == (n, n_fields)
                and evidence.measures.shape == (n, n_fields, N_MEASURES)
                and len(evidence.swapped) == len(evidence.distances) == len(evidence.extras) == n
                and evidence.extras.shape[1] >= n_extras):
            raise ValueError("the evidence is not of the scorer's fields")

    cdef Described at(self, Py_ssize_t i) noexcept nogil:
        cdef const float* extras = NULL
        if self.extras.shape[1]:
            extras = &self.extras[i, 0]
        return Described(&self.outcomes[i, 0], <const Measures*>&self.measures[i, 0, 0], extras,
                         self.swapped[i] != 0, self.distances[i])


cdef class PairScorer:
    """Immutable, so any number of threads may share one. It reads a pair's first `n_extras` extras."""

    def __cinit__(self, *arguments):
        self.arguments = arguments

    def __reduce__(self):
        return type(self), self.arguments

    cdef double score(self, const Described* pair) noexcept nogil:
        return 0

    def log_odds(self, evidence):
        cdef Pairs pairs = Pairs(evidence, self.n_fields, self.n_extras)
        cdef Described pair
        cdef Py_ssize_t i
        result = np.empty(pairs.size)
        cdef double[::1] out = result
        with nogil:
            for i in range(pairs.size):
                pair = pairs.at(i)
                out[i] = self.score(&pair)
        return result


cdef class Sum(PairScorer):
    """The arrays of `Weights`, and the state of each outcome."""

    cdef const double[:, ::1] levels, couples
    cdef const double[:, :, ::1] slopes
    cdef const double[::1] constants, extras
    cdef const uint8_t[::1] states

    def __init__(self, levels, slopes, couples, constants, extras, states):
        self.levels, self.slopes, self.couples, self.constants, self.extras = [
            np.ascontiguousarray(array, np.float64) for array in (levels, slopes, couples, constants, extras)]
        self.states, self.n_fields, self.n_extras = np.array(states, np.uint8), len(levels), len(extras)
        n_coupled = min(len(levels), MOST_COUPLED)
        if not (levels.shape + (4,) == slopes.shape == (len(levels), len(states), 4) and len(constants) == 2
                and couples.shape == (n_coupled * (n_coupled - 1) // 2, STATES * STATES)
                and max(states) < STATES and self.n_fields <= MAX_FIELDS and self.n_extras <= MAX_EXTRAS):
            raise ValueError("the weights do not agree in shape")

    cdef double weigh(self, const Described* pair, double* by_field) noexcept nogil:
        cdef int field, other, outcome, n_coupled = min(self.n_fields, <int>MOST_COUPLED), couple = 0
        cdef uint8_t states[MAX_FIELDS]
        cdef const double* slope
        cdef const Measures* m
        cdef double total = 0, coupled = 0
        for field in range(self.n_fields):
            outcome = min(pair.outcomes[field], self.states.shape[0] - 1)
            states[field], slope = self.states[outcome], &self.slopes[field, outcome, 0]
            m = pair.measures + field
            by_field[field] = (self.levels[field, outcome] + (slope[0] * m.likeness + slope[1] * m.overlap)
                               + (slope[2] * m.common + slope[3] * m.rare))
            total += by_field[field]
        for field in range(n_coupled):
            for other in range(field + 1, n_coupled):
                coupled += self.couples[couple, states[field] * STATES + states[other]]
                couple += 1
        total += coupled + self.constants[pair.swapped]
        for field in range(self.n_extras):
            total += self.extras[field] * pair.extras[field]
        return total

    cdef double score(self, const Described* pair) noexcept nogil:
        cdef double by_field[MAX_FIELDS]
        return self.weigh(pair, by_field)

    def by_field(self, evidence):
        cdef Pairs pairs = Pairs(evidence, self.n_fields, self.n_extras)
        cdef Described pair
        cdef Py_ssize_t i
        result = np.empty((pairs.size, self.n_fields))
        cdef double[:, ::1] out = result
        with nogil:
            for i in range(pairs.size):
                pair = pairs.at(i)
                self.weigh(&pair, &out[i, 0])
        return result

    cdef void write_features(self, const Described* pair, int n_extras, double total, const double* by_field,
                             float* out) noexcept nogil:
        cdef int field
        out[0], out[1], out[2] = <float>total, <float>pair.distance, pair.swapped
        for field in range(self.n_fields):
            out[3 + field] = <float>by_field[field]
        memcpy(out + 3 + self.n_fields, pair.measures, self.n_fields * sizeof(Measures))
        if n_extras:
            memcpy(out + 3 + self.n_fields * (1 + N_MEASURES), pair.extras, n_extras * sizeof(float))

    def forest_features(self, evidence, const double[:] totals):
        """What a forest sees of each pair, were these the sums of its weights."""
        cdef Pairs pairs = Pairs(evidence, self.n_fields, self.n_extras)
        cdef double by_field[MAX_FIELDS]
        cdef Described pair
        cdef Py_ssize_t i
        if totals.shape[0] != pairs.size:
            raise ValueError("each pair needs a total")
        result = np.empty((pairs.size, n_forest_features(self.n_fields, pairs.extras.shape[1])), np.float32)
        cdef float[:, ::1] out = result
        with nogil:
            for i in range(pairs.size):
                pair = pairs.at(i)
                self.weigh(&pair, by_field)
                self.write_features(&pair, pairs.extras.shape[1], totals[i], by_field, &out[i, 0])
        return result


def n_forest_features(n_fields, n_extras):
    return 3 + n_fields * (1 + N_MEASURES) + n_extras


cdef class Blend(PairScorer):
    """Weighs a constant, the distance, the summed weights and the forest. With no trees, the first two."""

    cdef Sum weights
    cdef Trees trees
    cdef double constant, by_distance, by_total, by_rank

    def __init__(self, Sum weights not None, Trees trees, blend):
        self.weights, self.trees, self.n_fields = weights, trees, weights.n_fields
        self.constant, self.by_distance, self.by_total, self.by_rank = blend
        if trees is not None:
            self.n_extras = trees.n_features - n_forest_features(self.n_fields, 0)
            if not weights.n_extras <= self.n_extras <= MAX_EXTRAS:
                raise ValueError("the forest is not of the weights' fields")

    cdef double score(self, const Described* pair) noexcept nogil:
        if self.trees is None:
            return self.constant + self.by_distance * pair.distance
        cdef double by_field[MAX_FIELDS]
        cdef float features[3 + MAX_FIELDS * (1 + N_MEASURES) + MAX_EXTRAS]
        cdef double total = self.weights.weigh(pair, by_field)
        if not total > hopeless:
            return total
        self.weights.write_features(pair, self.n_extras, total, by_field, features)
        return self.constant + self.by_total * total + self.by_rank * self.trees.mean_leaf(features)


cdef class Either(PairScorer):
    """Sums the odds against a pair under two scorers."""

    cdef PairScorer first, second

    def __init__(self, PairScorer first not None, PairScorer second not None):
        if first.n_fields != second.n_fields:
            raise ValueError("the scorers must have the same fields")
        self.first, self.second = first, second
        self.n_fields, self.n_extras = first.n_fields, max(first.n_extras, second.n_extras)

    cdef double score(self, const Described* pair) noexcept nogil:
        cdef double a = self.first.score(pair), b = self.second.score(pair)
        return min(a, b) - log1p(exp(-fabs(a - b)))


cdef class HeldDown(PairScorer):
    """Caps the odds of a pair with a mark that exists to tell relatives apart, such as Jr against Sr.

    A shared home cannot outweigh it, and training sees too few such pairs to learn that. Where a field that
    is `confirming` agrees, as a birth date may, another generation is a clerk's mistake.
    """

    cdef PairScorer inner
    cdef const uint8_t[::1] confirming

    def __init__(self, PairScorer inner not None, confirming):
        if len(confirming) != inner.n_fields:
            raise ValueError("each field needs a flag")
        self.inner, self.confirming = inner, np.array(confirming, np.uint8)
        self.n_fields, self.n_extras = inner.n_fields, inner.n_extras

    cdef double score(self, const Described* pair) noexcept nogil:
        cdef bint twin = False, junior = False, confirmed = False
        cdef int field
        for field in range(self.n_fields):
            twin |= pair.outcomes[field] == OTHER_BIRTH_ORDER
            junior |= pair.outcomes[field] == OTHER_GENERATION
            confirmed |= pair.outcomes[field] == SAME and self.confirming[field] != 0
        return min(self.inner.score(pair), MOST_IN_CONFLICT if twin or junior and not confirmed else INFINITY)
