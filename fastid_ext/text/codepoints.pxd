from libc.stdint cimport int64_t, uint8_t, uint32_t

from fastid_ext.text.levenshtein cimport levenshtein_bytes, levenshtein_wide


cdef class CodePoints:
    cdef readonly Py_ssize_t size
    cdef readonly object lengths
    cdef str text
    cdef object arrays  # Owns the memory behind the next three.
    cdef const int64_t* starts
    cdef const uint8_t* narrow  # A byte a character; right only for the NARROW strings.
    cdef uint8_t* forms
    cdef uint32_t* wide  # NULL until widen() is called, as most names never need it.
    cdef uint32_t highest  # No code point is above it.

    cdef widen(self)
    cdef bytes mark_wide_strings(self)


cdef enum:
    NARROW = 0  # Every code point is below 256.
    MISSING = 1
    WIDE = 2


cdef inline Py_ssize_t edits_between(
    CodePoints a, Py_ssize_t i, CodePoints b, Py_ssize_t j, Py_ssize_t max_edits
) except -1 nogil:
    """min(distance, max_edits + 1). A missing string is beyond any cut-off.

    If either side has a code point above 255, both must have been widened.
    """
    cdef int64_t x = a.starts[i], n = a.starts[i + 1] - x, y = b.starts[j], m = b.starts[j + 1] - y
    cdef uint8_t forms = a.forms[i] | b.forms[j]
    cdef Py_ssize_t edits
    if forms == NARROW:
        edits = levenshtein_bytes(a.narrow + x, n, b.narrow + y, m, max_edits)
    elif forms & MISSING:
        edits = max_edits + 1
    else:
        edits = levenshtein_wide(a.wide + x, n, b.wide + y, m, max_edits)
    if edits < 0:
        with gil:
            raise MemoryError()
    return edits
