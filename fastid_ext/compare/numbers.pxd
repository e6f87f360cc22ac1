from libc.stdint cimport int64_t

from fastid_ext.compare.comparison cimport CLOSE, DIFFERENT, FAINT, NEAR, TOP_LEVEL, Measures, Outcome
from fastid_ext.text.records cimport Text, same_text


cdef inline int64_t leading_integer(Text text) noexcept nogil:
    cdef bint negative = text.size > 0 and text.data[0] == c"-"
    cdef int64_t value = 0
    cdef Py_ssize_t i
    for i in range(negative, min(text.size, 18 + negative)):
        if not c"0" <= text.data[i] <= c"9":
            break
        value = value * 10 + (text.data[i] - c"0")
    return -value if negative else value


cdef inline int64_t bins_apart(Text a, Text b) noexcept nogil:
    cdef int64_t gap = leading_integer(a) - leading_integer(b)
    return max(gap, -gap) if gap else <int64_t>(not same_text(a, b))


cdef inline Outcome compare_quantities(double gap, Measures* out) noexcept nogil:
    gap = gap if gap < 1e9 else 1e9
    out.likeness, out.overlap = <float>(1 / (1 + gap)), <float>max(1 - gap / TOP_LEVEL, 0.0)
    out.gap = <float>gap
    return CLOSE if gap <= 1 else NEAR if gap <= 4 else FAINT if gap <= 10 else DIFFERENT
