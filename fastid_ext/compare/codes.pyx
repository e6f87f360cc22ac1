"""Strings of digits and letters, searched by their edits."""

from fastid_ext.compare.comparison cimport DIFFERENT, FAINT, SAME_START, SHORTENED, TOP_LEVEL, TWO_SLIPS
from fastid_ext.compare.comparison cimport Measures, Nicknames, Outcome
from fastid_ext.compare.edits cimport by_edits, common_prefix, common_suffix, edits_between, slip_kind
from fastid_ext.text.records cimport Text


cdef Outcome describe(Text a, Text b, Nicknames known, Measures* out) noexcept nogil:
    cdef Py_ssize_t least = min(a.size, b.size), most = max(a.size, b.size), start = common_prefix(a, b)
    cdef int edits = edits_between(a, b)
    out.likeness = <float>(1 - <double>edits / most if edits < TOP_LEVEL else 0)
    out.overlap, out.gap = <float>start / most, edits
    if edits == 1 and most >= 2:
        return slip_kind(a, b)
    if least >= 3 and (start == least or common_suffix(a, b, least) == least):
        return SHORTENED
    if edits == 2 and most >= 5:
        return TWO_SLIPS
    if start >= 3:
        return SAME_START
    return FAINT if start == 2 else DIFFERENT


CODES = by_edits(describe)
