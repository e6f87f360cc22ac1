"""Levenshtein distance of one pair. Header only: a module that cimports it links to nothing.

Both functions return min(distance, max_edits + 1), for max_edits >= 0; PY_SSIZE_T_MAX means no
cut-off. They read only the characters given. They use the heap only when both strings are longer
than 8,192 characters, and return -1 if that one allocation is refused.
"""

from libc.stdint cimport uint8_t, uint32_t


cdef extern from "text/levenshtein.h":
    Py_ssize_t levenshtein_bytes "fastid_levenshtein_bytes" (
        const uint8_t* a, Py_ssize_t n, const uint8_t* b, Py_ssize_t m, Py_ssize_t max_edits
    ) noexcept nogil
    Py_ssize_t levenshtein_wide "fastid_levenshtein_wide" (
        const uint32_t* a, Py_ssize_t n, const uint32_t* b, Py_ssize_t m, Py_ssize_t max_edits
    ) noexcept nogil
