"""Scores pairs with a forest stored as one flat graph of threshold tests."""

import numpy as np

cdef enum:
    LANES = 64  # trees walked side by side, so that their loads overlap


cdef inline double sum_leaves(
    const Node* nodes, const double* values, const int32_t* roots, Py_ssize_t n_trees, const float* pair
) noexcept nogil:
    cdef int32_t at[LANES]
    cdef int32_t step, moved = 1
    cdef const Node* node
    cdef Py_ssize_t tree
    cdef double total = 0
    for tree in range(n_trees):
        at[tree] = roots[tree]
    while moved:
        moved = 0
        for tree in range(n_trees):
            node = nodes + at[tree]
            step = node.child[pair[node.feature] > node.threshold]
            moved |= step ^ at[tree]
            at[tree] = step
    for tree in range(n_trees):
        total += values[at[tree]]
    return total


cdef class Trees:
    """The caller has checked that features and roots are in range and that no child precedes its parent."""

    def __init__(self, nodes, values, roots, n_features):
        self.nodes, self.values, self.roots, self.n_features = nodes, values, roots, n_features
        if nodes.shape[1] != 4 or len(values) != len(nodes) or not len(roots):
            raise ValueError("nodes needs four columns and one value a row, and roots must not be empty")

    def __reduce__(self):
        return Trees, (self.nodes.base, self.values.base, self.roots.base, self.n_features)

    cdef double mean_leaf(self, const float* features) noexcept nogil:
        cdef Py_ssize_t first = 0, n_trees = self.roots.shape[0]
        cdef double total = 0
        while first < n_trees:
            total += sum_leaves(<const Node*>&self.nodes[0, 0], &self.values[0], &self.roots[first],
                                min(<Py_ssize_t>LANES, n_trees - first), features)
            first += LANES
        return total / n_trees

    def mean_leaves(self, const float[:, ::1] features):
        """Each pair's mean leaf value."""
        cdef Py_ssize_t row
        if features.shape[1] != self.n_features:
            raise ValueError("each pair needs every feature")
        result = np.empty(features.shape[0])
        cdef double[::1] out = result
        with nogil:
            for row in range(features.shape[0]):
                out[row] = self.mean_leaf(&features[row, 0])
        return result
