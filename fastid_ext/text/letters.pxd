# How likely one spelling is to stand for another, by the stochastic edits of Ristad and Yianilos.
#
# A script has a table by its symbol, then the Latin one. Symbol 0 is none, and the entry for two of those is
# the end. Each entry is an edit's chance divided by that of its symbols in two unrelated names.

from libc.stdint cimport uint8_t

from fastid_ext.text.records cimport Text


cdef enum:
    N_SYMBOLS = 32
    N_SCRIPTS = 12
    MAX_SYMBOLS = 47


cdef struct Spelling:
    int size
    uint8_t symbols[MAX_SYMBOLS]


cdef void spell(Text text, Spelling* out) noexcept nogil
cdef double spelling_log_odds(const double* table, const Spelling* foreign,
                              const Spelling* latin) noexcept nogil
cdef void count_edits(const double* table, const Spelling* foreign, const Spelling* latin,
                      double* counts) noexcept nogil
