"""Turns the evidence on a pair into the log-odds that it is one person."""

from libc.string cimport memcpy

from fastid_ext.compare.comparison cimport MISSING
from fastid_ext.compare.mahalanobis cimport MAX_FIELDS
from fastid_ext.compare.wholenames cimport Extras
from fastid_ext.score.constraints cimport in_conflict

import numpy as np

cdef enum:
    N_MEASURES = 5
    N_FIRST = 4  # of a forest's inputs, which are of the whole pair
    MAX_EXTRAS = 256
    STATES = 4
    MOST_COUPLED = 16

cdef double hopeless = -9.0  # No forest rescues a pair whose weights sum to less, so it is not asked.
cdef double most_in_conflict = -2.5  # Such a pair is unlikely, but a clerk may still be shown it.

cdef Measures no_measures
cdef Extras no_extras

HOPELESS, N_STATES, COUPLED_FIELDS = hopeless, STATES, MOST_COUPLED
MEASURES, EXTRAS = tuple(<dict>no_measures), tuple(<dict>no_extras)  # their names, in order


cdef class Pairs:
    # An `Evidence`, checked against a scorer.
    cdef const uint8_t[:, ::1] outcomes
    cdef const float[:, :, ::1] measures
    cdef const uint8_t[::1] swapped, sparse
    cdef const float[:, ::1] extras
    cdef const double[::1] distances
    cdef Py_ssize_t size

    def __init__(self, evidence, int n_fields, int n_extras):
        self.outcomes = np.ascontiguousarray(evidence.outcomes, np.uint8)
        self.measures = np.ascontiguousarray(evidence.measures, np.float32)
        self.swapped = np.ascontiguousarray(evidence.swapped, np.uint8)
        self.sparse = np.ascontiguousarray(evidence.sparse, np.uint8)
        self.distances = np.ascontiguousarray(evidence.distances, np.float64)
        self.extras = np.ascontiguousarray(evidence.extras, np.float32)
        self.size = n = len(evidence.outcomes)
        if not (evidence.outcomes.shape == (n, n_fields)
                and evidence.measures.shape == (n, n_fields, N_MEASURES)
                and len(evidence.swapped) == len(evidence.distances) == len(evidence.sparse) == n
                and len(evidence.extras) == n and evidence.extras.shape[1] >= n_extras):
            raise ValueError("the evidence is not of the scorer's fields")

    cdef Described at(self, Py_ssize_t i) noexcept nogil:
        cdef const float* extras = NULL
        if self.extras.shape[1]:
            extras = &self.extras[i, 0]
        return Described(&self.outcomes[i, 0], <const Measures*>&self.measures[i, 0, 0], extras,
                         self.swapped[i] != 0, self.distances[i], self.sparse[i] != 0)


cdef class Sum:
    """The arrays of `Weights`, and the state of each outcome."""

    def __init__(self, levels, slopes, couples, constants, extras, states):
        self.arguments = levels, slopes, couples, constants, extras, states
        self.levels, self.slopes, self.couples, self.constants, self.extras = [
            np.ascontiguousarray(array, np.float64) for array in (levels, slopes, couples, constants, extras)]
        self.states, self.n_fields, self.n_extras = np.array(states, np.uint8), len(levels), len(extras)
        n_coupled = min(len(levels), MOST_COUPLED)
        if not (levels.shape + (4,) == slopes.shape == (len(levels), len(states), 4) and len(constants) == 2
                and couples.shape == (n_coupled * (n_coupled - 1) // 2, STATES * STATES)
                and max(states) < STATES and self.n_fields <= MAX_FIELDS and self.n_extras <= MAX_EXTRAS):
            raise ValueError("the weights do not agree in shape")

    def __reduce__(self):
        return Sum, self.arguments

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

    def sums(self, evidence):
        """Each pair's total, and its weights by field."""
        cdef Pairs pairs = Pairs(evidence, self.n_fields, self.n_extras)
        cdef double[::1] totals = np.empty(pairs.size)
        cdef double[:, ::1] by_field = np.empty((pairs.size, self.n_fields))
        cdef Described pair
        cdef Py_ssize_t i
        with nogil:
            for i in range(pairs.size):
                pair = pairs.at(i)
                totals[i] = self.weigh(&pair, &by_field[i, 0])
        return totals.base, by_field.base

    cdef void write_inputs(self, const Described* pair, double total, const double* by_field,
                           float* out) noexcept nogil:
        # In the order of `forest_inputs`.
        cdef int field
        out[0], out[1], out[2], out[3] = <float>total, <float>pair.distance, pair.swapped, pair.sparse
        for field in range(self.n_fields):
            out[N_FIRST + field] = <float>by_field[field]
        memcpy(out + N_FIRST + self.n_fields, pair.measures, self.n_fields * sizeof(Measures))
        if self.n_extras:
            memcpy(out + N_FIRST + self.n_fields * (1 + N_MEASURES), pair.extras,
                   self.n_extras * sizeof(float))

    def inputs(self, evidence, const double[:] totals):
        """What a forest sees of each pair, were these the sums of its weights."""
        cdef Pairs pairs = Pairs(evidence, self.n_fields, self.n_extras)
        cdef double by_field[MAX_FIELDS]
        cdef Described pair
        cdef Py_ssize_t i
        if totals.shape[0] != pairs.size:
            raise ValueError("each pair needs a total")
        cdef float[:, ::1] out = np.empty((pairs.size, _n_inputs(self)), np.float32)
        with nogil:
            for i in range(pairs.size):
                pair = pairs.at(i)
                self.weigh(&pair, by_field)
                self.write_inputs(&pair, totals[i], by_field, &out[i, 0])
        return out.base


cdef int _n_inputs(Sum weights):
    return N_FIRST + weights.n_fields * (1 + N_MEASURES) + weights.n_extras


def forest_inputs(n_fields, extras):
    """The name of each, given those of the extras. A number is that of a field."""
    weights = [f"weight {field}" for field in range(n_fields)]
    measures = [f"{measure} {field}" for field in range(n_fields) for measure in MEASURES]
    return ["total", "distance", "swapped", "sparse", *weights, *measures, *extras]


cdef class PairScorer:
    """The kernel of `Scorer`. Immutable, so any number of threads may share one."""

    def __init__(self, Sum weights not None, Trees trees, blend, confirming, few=None):
        self.arguments = weights, trees, blend, confirming, few
        shape = weights.n_fields, weights.states.shape[0]
        self.few = np.zeros((0, *shape)) if few is None else np.array(few, np.float64)
        if (self.few.shape[1], self.few.shape[2]) != shape:
            raise ValueError("the offsets are not of these fields")
        self.weights, self.trees, self.confirming = weights, trees, np.array(confirming, np.uint8)
        self.constant, self.by_distance, self.by_total, self.by_rank = blend
        n_inputs = _n_inputs(weights)
        if len(confirming) != weights.n_fields or (trees is not None and trees.n_features != n_inputs):
            raise ValueError("every part must be of the same fields")

    def __reduce__(self):
        return type(self), self.arguments

    cdef double offset(self, const Described* pair) noexcept nogil:
        cdef int field, outcome, n_compared = 0
        cdef double total = 0
        for field in range(self.weights.n_fields if pair.sparse else 0):
            n_compared += pair.outcomes[field] != MISSING
        for field in range(self.weights.n_fields if 0 < n_compared <= self.few.shape[0] else 0):
            outcome = min(pair.outcomes[field], self.weights.states.shape[0] - 1)
            if outcome != MISSING:
                total += self.few[n_compared - 1, field, outcome]
        return total

    cdef double blend(self, const Described* pair) noexcept nogil:
        cdef double by_field[MAX_FIELDS]
        cdef float inputs[N_FIRST + MAX_FIELDS * (1 + N_MEASURES) + MAX_EXTRAS]
        cdef double total = self.weights.weigh(pair, by_field)
        cdef double linear = self.constant + self.by_distance * pair.distance + self.by_total * total
        if self.trees is None:
            return total if pair.sparse else linear
        if not total > hopeless:
            return total
        self.weights.write_inputs(pair, total, by_field, inputs)
        return linear + self.by_rank * self.trees.mean_leaf(inputs) + self.offset(pair)

    cdef double score(self, const Described* pair) noexcept nogil:
        if in_conflict(pair.outcomes, &self.confirming[0], self.weights.n_fields):
            return min(self.blend(pair), most_in_conflict)
        return self.blend(pair)

    cdef double strength(self, const Described* copy, const uint8_t* filled) noexcept nogil:
        # How much a query could prove, from the evidence on it and a perfect copy. The forest is not
        # asked, as it scores all sure pairs alike.
        cdef double by_field[MAX_FIELDS]
        return self.weights.weigh(copy, by_field)

    def conflicts(self, const uint8_t[:, ::1] outcomes):
        """Whether the outcomes of each pair break a constraint."""
        cdef Py_ssize_t i
        if outcomes.shape[1] != self.weights.n_fields:
            raise ValueError("the outcomes are not of the scorer's fields")
        cdef uint8_t[::1] out = np.empty(outcomes.shape[0], np.uint8)
        for i in range(outcomes.shape[0]):
            out[i] = in_conflict(&outcomes[i, 0], &self.confirming[0], self.weights.n_fields)
        return out.base.view(np.bool_)

    def log_odds(self, evidence):
        cdef Pairs pairs = Pairs(evidence, self.weights.n_fields, self.weights.n_extras)
        cdef double[::1] out = np.empty(pairs.size)
        cdef Described pair
        cdef Py_ssize_t i
        with nogil:
            for i in range(pairs.size):
                pair = pairs.at(i)
                out[i] = self.score(&pair)
        return out.base
