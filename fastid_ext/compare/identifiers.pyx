"""A person's own numbers. A star stands for the hidden part of a masked one."""

from libc.stdint cimport int64_t

from fastid_ext.compare.comparison cimport DIFFERENT, NEAR, NEIGHBOURS_SWAPPED, PARTS_AGREE, TOP_LEVEL
from fastid_ext.compare.comparison cimport TWO_SLIPS, Measures, Nicknames, Outcome
from fastid_ext.compare.edits cimport by_edits, common_prefix, common_suffix, edits_between, slip_kind
from fastid_ext.text.records cimport Text

cdef enum:
    LEAST_SHOWN = 3
    MOST_IN_A_ROW = 3  # how far apart the numbers of a family that registered together are


cdef struct Shown:
    Py_ssize_t head  # the symbols before the star, or all of them
    Py_ssize_t tail  # and after it
    bint masked


cdef inline Shown shown_of(Text text) noexcept nogil:
    cdef Py_ssize_t at
    for at in range(text.size):
        if text.data[at] == c"*":
            return Shown(at, text.size - at - 1, True)
    return Shown(text.size, text.size, False)


cdef inline bint consecutive(Text a, Text b, Py_ssize_t start, Py_ssize_t end) noexcept nogil:
    # Whether the digits from `start` to `end` are numbers close together.
    cdef int64_t gap = 0
    cdef Py_ssize_t at
    for at in range(start, end):
        if not (c"0" <= a.data[at] <= c"9" and c"0" <= b.data[at] <= c"9"):
            return False
        gap = 10 * gap + a.data[at] - b.data[at]
        if not -MOST_IN_A_ROW <= gap <= MOST_IN_A_ROW:
            return False
    return gap != 0


cdef Outcome describe(Text a, Text b, Nicknames known, Measures* out) noexcept nogil:
    cdef Py_ssize_t least = min(a.size, b.size), most = max(a.size, b.size)
    cdef Py_ssize_t start = common_prefix(a, b), end = common_suffix(a, b, least)
    cdef Shown ours = shown_of(a), theirs = shown_of(b)
    cdef Py_ssize_t head = min(ours.head, theirs.head), tail = min(ours.tail, theirs.tail)
    cdef int edits = edits_between(a, b)
    if ours.masked or theirs.masked:
        if start >= head and end >= tail and head + tail >= LEAST_SHOWN:
            # The measures of one slip, as which this weighs when training never saw a mask.
            out.likeness, out.overlap, out.gap = <float>(1 - 1.0 / most), 0.5, 1
            return PARTS_AGREE
        out.likeness, out.overlap, out.gap = 0, 0, edits
        return DIFFERENT
    out.likeness = <float>(1 - <double>edits / most if edits < TOP_LEVEL else 0)
    out.overlap, out.gap = <float>start / most, edits
    if least == most >= 4 and consecutive(a, b, start, most):
        return NEAR
    if edits == 1 and slip_kind(a, b) == NEIGHBOURS_SWAPPED:
        return NEIGHBOURS_SWAPPED
    # The last symbol may be a check digit, which then differs too.
    if least == most >= 5 and end == 0 and consecutive(a, b, start, most - 1):
        return NEAR
    if edits == 1 and most >= 2:
        return slip_kind(a, b)
    if least > LEAST_SHOWN and (start == least or end == least):
        return PARTS_AGREE
    return TWO_SLIPS if edits == 2 and most >= 5 else DIFFERENT


IDENTIFIERS = by_edits(describe)
