"""Sums over all the ways to edit one spelling into another."""

from libc.math cimport log
from libc.string cimport strchr

SYMBOLS = ["", *"abcdefghijklmnopqrstuvwxyz", "sh", "ch", "zh", "kh", "th"]
SCRIPT_LIMIT = N_SCRIPTS

cdef const char* BEFORE_H = b"sczkt"

ctypedef double[MAX_SYMBOLS + 1][MAX_SYMBOLS + 1] Grid


cdef void spell(Text text, Spelling* out) noexcept nogil:
    # Appends to `out`. A doubled symbol counts once, and what is no letter not at all.
    cdef Py_ssize_t at = 0
    cdef uint8_t symbol
    while at < text.size and out.size < MAX_SYMBOLS:
        symbol, at = text.data[at], at + 1
        if c"a" <= symbol <= c"z":
            if at < text.size and text.data[at] == c"h" and strchr(BEFORE_H, symbol):
                symbol, at = c"z" + 1 + (strchr(BEFORE_H, symbol) - BEFORE_H), at + 1
            out.symbols[out.size] = symbol - c"a" + 1
            out.size += out.size == 0 or out.symbols[out.size] != out.symbols[out.size - 1]


cdef inline double forward(const double* table, const Spelling* a, const Spelling* b,
                           Grid ways) noexcept nogil:
    cdef const double* row
    cdef int i, j
    ways[0][0] = 1
    for j in range(b.size):
        ways[0][j + 1] = ways[0][j] * table[b.symbols[j]]
    for i in range(a.size):
        row = table + N_SYMBOLS * a.symbols[i]
        ways[i + 1][0] = ways[i][0] * row[0]
        for j in range(b.size):
            ways[i + 1][j + 1] = (ways[i][j] * row[b.symbols[j]] + ways[i][j + 1] * row[0]
                                  + ways[i + 1][j] * table[b.symbols[j]])
    return ways[a.size][b.size]


cdef double spelling_log_odds(const double* table, const Spelling* foreign,
                              const Spelling* latin) noexcept nogil:
    cdef Grid ways
    return log(forward(table, foreign, latin, ways) * table[0] + 1e-300)


cdef void count_edits(const double* table, const Spelling* foreign, const Spelling* latin,
                      double* counts) noexcept nogil:
    # Adds how often each edit is expected to have been made.
    cdef Grid ways, onward
    cdef double share, total = forward(table, foreign, latin, ways)
    cdef int i, j, step, cell, down, across
    counts[0] += 1
    for i in range(foreign.size, -1, -1):
        for j in range(latin.size, -1, -1):
            onward[i][j] = i == foreign.size and j == latin.size
            for step in range(1, 4):
                down, across = step & 1, step >> 1
                if i + down <= foreign.size and j + across <= latin.size:
                    cell = N_SYMBOLS * foreign.symbols[i] if down else 0
                    cell += latin.symbols[j] if across else 0
                    share = table[cell] * onward[i + down][j + across]
                    onward[i][j] += share
                    counts[cell] += ways[i][j] * share / (total + 1e-300)
