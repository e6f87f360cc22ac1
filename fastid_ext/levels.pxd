# How far apart two values of one field are, as a level that the learned table turns into a distance.
# Every comparison here obeys the triangle inequality.

from libc.math cimport sqrt
from libc.stdint cimport int64_t, uint32_t, uint64_t
from libc.string cimport memcpy

from fastid_ext.levenshtein cimport levenshtein_bytes
from fastid_ext.records cimport Text, hash_bytes, same_text


cdef enum:
    EDITS = 0  # Levenshtein, with two neighbours swapped as a level of its own
    DATE = 1  # YYYYMMDD: the digits that differ; swapping day and month costs one
    EQUALITY = 2
    GAP = 3  # "bin:value": how many bins apart, and at least one unless equal
    EUCLID = 4  # packed float32

cdef enum:
    TOP_LEVEL = 14
    TRANSPOSED = 15
    MISSING = 16
    N_LEVELS = 17


cdef inline Py_ssize_t common_prefix(Text a, Text b) noexcept nogil:
    cdef Py_ssize_t n = 0, most = min(a.size, b.size)
    while n < most and a.data[n] == b.data[n]:
        n += 1
    return n


cdef inline Py_ssize_t common_suffix(Text a, Text b, Py_ssize_t most) noexcept nogil:
    cdef Py_ssize_t n = 0
    while n < most and a.data[a.size - 1 - n] == b.data[b.size - 1 - n]:
        n += 1
    return n


cdef inline int edit_level(Text a, Text b, int cap) noexcept nogil:
    cdef Py_ssize_t start = common_prefix(a, b)
    cdef Py_ssize_t end = common_suffix(a, b, min(a.size, b.size) - start)
    cdef Py_ssize_t n = a.size - start - end, m = b.size - start - end
    if n <= 1 and m <= 1:
        return <int>max(n, m)
    if n == 2 and m == 2 and a.data[start] == b.data[start + 1] and a.data[start + 1] == b.data[start]:
        return TRANSPOSED
    if cap <= 2:
        return 2
    return <int>levenshtein_bytes(a.data + start, n, b.data + start, m, cap - 1)


cdef inline int date_level(Text a, Text b) noexcept nogil:
    cdef int i, year = 0, straight = 0, crossed = 1
    if a.size != 8 or b.size != 8:
        return 8
    for i in range(4):
        year += a.data[i] != b.data[i]
        straight += a.data[4 + i] != b.data[4 + i]
        crossed += a.data[4 + i] != b.data[4 + (i ^ 2)]
    return year + min(straight, crossed)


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


cdef inline double euclid(Text a, Text b) noexcept nogil:
    # Eight running sums in a fixed order: the compiler vectorises them, and every processor agrees.
    cdef float x[8]
    cdef float y[8]
    cdef double sums[8]
    cdef double gap, total = 0
    cdef Py_ssize_t i, j, n = min(a.size, b.size) // 4
    for j in range(8):
        sums[j] = 0
    for i in range(n // 8):
        memcpy(x, a.data + 32 * i, 32)
        memcpy(y, b.data + 32 * i, 32)
        for j in range(8):
            gap = <double>x[j] - y[j]
            sums[j] += gap * gap
    for i in range(n - n % 8, n):
        memcpy(x, a.data + 4 * i, 4)
        memcpy(y, b.data + 4 * i, 4)
        gap = <double>x[0] - y[0]
        total += gap * gap
    for j in range(8):
        total += sums[j]
    return sqrt(total)


cdef inline double level_of(int comparison, Text a, Text b, int cap) noexcept nogil:
    # Only EUCLID gives fractions. Edits beyond `cap` may be reported as `cap`.
    cdef double length
    if a.size == 0 or b.size == 0:
        return MISSING
    if comparison == EDITS:
        return edit_level(a, b, cap)
    if comparison == DATE:
        return date_level(a, b)
    if comparison == GAP:
        return min(bins_apart(a, b), TOP_LEVEL)
    if comparison == EUCLID:
        length = euclid(a, b)
        return length if length < TOP_LEVEL else TOP_LEVEL
    return not same_text(a, b)


cdef inline uint32_t signature(int comparison, Text text) noexcept nogil:
    # A set of 32 features, empty only for a missing value. Whichever of two signatures is taken first,
    # the number of its features that the other lacks is at most their level.
    cdef uint32_t bits = 0, bit
    cdef uint32_t seen[3]
    cdef uint64_t mixed
    cdef int symbol, turn
    cdef Py_ssize_t i
    if text.size == 0:
        return 0
    if comparison == EDITS:
        # The first three occurrences of each symbol: one edit removes at most one and adds at most one.
        seen[0] = seen[1] = seen[2] = 0
        for i in range(text.size):
            symbol = text.data[i]
            bit = 1u << ((symbol - c"0" if symbol <= c"9" else symbol + 9) & 31)
            seen[2] |= seen[1] & bit
            seen[1] |= seen[0] & bit
            seen[0] |= bit
        return seen[0] | (seen[1] << 10 | seen[1] >> 22) | (seen[2] << 20 | seen[2] >> 12)
    if comparison == DATE and text.size == 8:
        # One feature a digit. Day and month share theirs, so swapping them changes nothing.
        bits = 1u << (text.data[1] & 1) | 4u << (text.data[2] & 7) | 1024u << (text.data[3] & 7)
        for i in range(4, 8, 2):
            bits |= 1u << (18 + (text.data[i] & 3)) | 1u << (22 + text.data[i + 1] % 10)
        return bits
    if comparison == GAP:
        # Half of a ring, turned by one place for each bin.
        turn = leading_integer(text) & 31
        return 0xFFFFu << turn | 0xFFFFu >> ((32 - turn) & 31) if turn else 0xFFFFu
    if comparison == EQUALITY:
        mixed = hash_bytes(0, text.data, text.size)
        return <uint32_t>(mixed >> 32) | 1
    return 1
