"""E-mail addresses, as a mailbox, a space and a domain. Millions share a domain, so it is no likeness."""

from libc.stdint cimport uint8_t

from fastid_ext.compare.comparison cimport DIFFERENT, SAME_START, SIMILAR, TOP_LEVEL, TWO_SLIPS, WORDS_ALIKE
from fastid_ext.compare.comparison cimport Measures, Nicknames, Outcome
from fastid_ext.compare.edits cimport by_edits, edits_between, one_slip, slip_kind
from fastid_ext.compare.likeness cimport jaro_winkler
from fastid_ext.text.records cimport Text, same_text


cdef enum:
    LABEL_SIZE = 3  # of what stands for a common domain, with the space before it
    LONG_ADDRESS = 16


cdef inline Text before(Text text, uint8_t mark) noexcept nogil:
    cdef Py_ssize_t size = 0
    while size < text.size and text.data[size] != mark:
        size += 1
    return Text(text.data, size)


cdef inline bint same_but_for_marks(Text a, Text b) noexcept nogil:
    cdef Py_ssize_t i = 0, j = 0
    while True:
        while i < a.size and a.data[i] in b".-_":
            i += 1
        while j < b.size and b.data[j] in b".-_":
            j += 1
        if i == a.size or j == b.size or a.data[i] != b.data[j]:
            return i == a.size and j == b.size
        i, j = i + 1, j + 1


cdef Outcome describe(Text a, Text b, Nicknames known, Measures* out) noexcept nogil:
    cdef Text box = before(a, c" "), other_box = before(b, c" ")
    cdef Text domain = Text(a.data + box.size, a.size - box.size)
    cdef Text other_domain = Text(b.data + other_box.size, b.size - other_box.size)
    cdef Py_ssize_t most = max(box.size, other_box.size, 1)
    cdef int edits = edits_between(box, other_box)
    cdef double likeness = jaro_winkler(box, other_box)
    out.likeness, out.gap = <float>likeness, edits
    out.overlap = <float>(1 - <double>edits / most if edits < TOP_LEVEL else 0)
    # Two domains that are nearly the same are one, mistyped. A slip may also have moved the @.
    if not same_text(domain, other_domain) and min(domain.size, other_domain.size) > LABEL_SIZE:
        if one_slip(a, b):
            return slip_kind(a, b)
        # Three would also turn .com into .org, so then some must be in the mailbox.
        if edits_between(a, b) <= 2 + (edits > 0 and min(a.size, b.size) >= LONG_ADDRESS):
            return TWO_SLIPS
    if same_but_for_marks(before(box, c"+"), before(other_box, c"+")):
        return WORDS_ALIKE if same_text(domain, other_domain) else SAME_START
    if same_text(domain, other_domain):
        if edits == 1 and most >= 4:
            return slip_kind(box, other_box)
        if edits == 2 and most >= 7:
            return TWO_SLIPS
    return SIMILAR if likeness >= 0.88 else DIFFERENT


EMAILS = by_edits(describe)
