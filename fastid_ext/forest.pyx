"""Scores pairs with a forest stored as one flat graph of threshold tests."""

from libc.stdint cimport int32_t

cdef enum:
    LANES = 64  # trees walked side by side, so that their loads overlap


cdef struct Node:
    int32_t feature
    float threshold
    int32_t child[2]  # at most the threshold, above it; a leaf names itself twice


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


def mean_leaves(
    const int32_t[:, ::1] nodes,
    const double[::1] values,
    const int32_t[::1] roots,
    const float[:, ::1] features,
    double[::1] out,
):
    """Write each pair's mean leaf value to `out`.

    The caller has checked that features and roots are in range and that no child precedes its parent.
    """
    cdef Py_ssize_t row, first, n_trees = roots.shape[0]
    cdef double total
    if nodes.shape[1] != 4 or values.shape[0] != nodes.shape[0] or n_trees == 0:
        raise ValueError("nodes needs four columns and one value a row, and roots must not be empty")
    if out.shape[0] != features.shape[0]:
        raise ValueError("out needs one slot per pair")
    with nogil:
        for row in range(features.shape[0]):
            total = 0
            first = 0
            while first < n_trees:
                total += sum_leaves(
                    <const Node*>&nodes[0, 0], &values[0], &roots[first],
                    min(<Py_ssize_t>LANES, n_trees - first), &features[row, 0],
                )
                first += LANES
            out[row] = total / n_trees
