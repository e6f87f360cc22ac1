"""Values that are equal or not."""

from libc.stdint cimport uint32_t

from fastid_ext.compare.comparison cimport CLOSE, DIFFERENT, Comparison, Measures, Nicknames, Outcome
from fastid_ext.compare.edits cimport one_slip, slip_kind
from fastid_ext.compare.numbers cimport bins_apart, compare_quantities
from fastid_ext.text.records cimport Text, hash_bytes, same_text


cdef double level(Text a, Text b, int cap) noexcept nogil:
    return not same_text(a, b)


cdef uint32_t signature(Text text) noexcept nogil:
    # It may overstate the level, which is harmless: the distance is flat from level 1.
    return <uint32_t>(hash_bytes(0, text.data, text.size) >> 32) | 1


cdef Outcome describe(Text a, Text b, Nicknames known, Measures* out) noexcept nogil:
    # Numbered categories are often in order, and spelled ones are mistyped.
    if a.data[a.size - 1] <= c"9" and b.data[b.size - 1] <= c"9" and a.data[0] <= c"9" and b.data[0] <= c"9":
        return CLOSE if compare_quantities(bins_apart(a, b), out) == CLOSE else DIFFERENT
    out.gap = 1
    return slip_kind(a, b) if max(a.size, b.size) >= 3 and one_slip(a, b) else DIFFERENT


cdef Comparison categories = Comparison(depth=1, is_metric=True, top_level=1)
CATEGORIES = categories.using(level, signature, describe)
