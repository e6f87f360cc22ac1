"""Finds the best candidate of each query, and decides its status."""

from libc.stdint cimport int64_t

import numpy as np


def rank_lists(const double[::1] odds, const int64_t[::1] starts, int64_t[::1] winners, double[:, ::1] table):
    """Write each list's winner, or -1. The table's rows get its odds, the next best, and the others' sum."""
    cdef Py_ssize_t i, best, size, n_lists = starts.shape[0] - 1
    cdef Contest contest
    if winners.shape[0] != n_lists or table.shape[0] != 3 or table.shape[1] != n_lists:
        raise ValueError("the results need one slot a list")
    for i in range(n_lists):
        if not 0 <= starts[i] <= starts[i + 1] <= odds.shape[0]:
            raise ValueError("the lists must lie in order inside the odds")
    with nogil:
        for i in range(n_lists):
            size = starts[i + 1] - starts[i]
            best = rank_list(&odds[starts[i]] if size else NULL, size, &contest)
            winners[i] = starts[i] + best if best >= 0 else -1
            table[0, i], table[1, i], table[2, i] = contest.best, contest.second, contest.others


def statuses_of(const double[:, :] table):
    """The rows are those of `rank_lists`, and then the odds, the probability, the threshold and the lead."""
    cdef Py_ssize_t i
    if table.shape[0] != 7:
        raise ValueError("the table needs seven rows")
    return np.array([
        status_of(Contest(table[0, i], table[1, i], table[2, i]), table[3, i], table[4, i], table[5, i],
                  table[6, i])
        for i in range(table.shape[1])], np.int64)
