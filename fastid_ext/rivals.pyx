"""Finds the best candidate of each query, and sums its rivals in a fixed order."""

from libc.stdint cimport int64_t


def rank_lists(const double[::1] odds, const int64_t[::1] starts, int64_t[::1] winners, double[:, ::1] table):
    """Write each list's winner, or -1. The table's rows get its odds, the next best, and the others' sum."""
    cdef Py_ssize_t i, j, best, n_lists = starts.shape[0] - 1
    if winners.shape[0] != n_lists or table.shape[0] != 3 or table.shape[1] != n_lists:
        raise ValueError("the results need one slot a list")
    for i in range(n_lists):
        if not 0 <= starts[i] <= starts[i + 1] <= odds.shape[0]:
            raise ValueError("the lists must lie in order inside the odds")
    with nogil:
        for i in range(n_lists):
            best = -1
            for j in range(starts[i], starts[i + 1]):
                if best < 0 or odds[j] > odds[best]:
                    best = j
            winners[i], table[0, i], table[1, i], table[2, i] = best, odds[best] if best >= 0 else 0, 0, 0
            for j in range(starts[i], starts[i + 1]):
                if j != best:
                    table[1, i] = max(table[1, i], odds[j])
                    table[2, i] += odds[j]
