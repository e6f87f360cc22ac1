from libc.math cimport sqrt
from libc.stdint cimport uint32_t, uint64_t
from libc.string cimport memchr, memset

from fastid_ext.index.dictionary cimport Dictionary
from fastid_ext.index.sketch cimport shared_bits
from fastid_ext.text.records cimport Text, same_text
from fastid_ext.text.values cimport MAX_VALUES, is_plain, split_values


cdef enum:
    TOP_LEVEL = 14
    TRANSPOSED = 15
    NO_LEVEL = 16  # A value is missing.
    N_LEVELS = 17
    MAX_KEYS = 4
    BIT_WORDS = 8
    N_BITS = 64 * BIT_WORDS - 16  # The last sixteen count those that are set.


cdef extern from "index/sketch.h":
    const uint32_t ANY_VALUE "SKETCH_ANY_VALUE"  # the signature of a cell that no one signature bounds


# Saved models hold these numbers: add to the end, and change nothing.
cpdef enum Outcome:
    MISSING
    SAME
    SLIP
    NEIGHBOURS_SWAPPED
    TWO_SLIPS
    NICKNAME
    SIBLING_NICKNAMES
    INITIAL
    OTHER_INITIAL
    SHORTENED
    WORDS_WITHIN
    WORDS_ALIKE
    SHARED_WORD
    SIMILAR
    FAINT
    ELSEWHERE
    SAME_START
    DAY_MONTH_SWAPPED
    PARTS_AGREE
    START_OF_YEAR
    YEAR_SLIP
    SAME_MONTH
    SAME_YEAR
    SAME_BIRTHDAY
    CLOSE
    NEAR
    DIFFERENT
    SOUNDS_SAME
    SOUNDS_ALIKE
    MOVED
    OTHER_GENERATION
    OTHER_BIRTH_ORDER
    SAME_WORDS
    SAME_CODE
    OTHER_CODE
    OTHER_NUMBER


cdef struct Measures:
    float likeness  # from 0 to 1
    float overlap  # from 0 to 1
    float gap  # edits, bins or years; -1 if a value is missing
    float common  # log(1 + how many other records hold the commoner value)
    float rare  # and the rarer


cdef struct Nicknames:
    # Sorted. Each is a pair's key with its relation in the two lowest bits.
    const uint32_t* keys
    Py_ssize_t size


# None of these is ever given a missing value.

# How far apart two values are, up to TOP_LEVEL. Anything beyond `cap` may be reported as `cap`.
ctypedef double (*Leveller)(Text a, Text b, int cap) noexcept nogil
# A set of up to 32 features, never empty. Of two values, neither has more that the other lacks than
# their level.
ctypedef uint32_t (*Signer)(Text text) noexcept nogil
# The outcome and the measures of two unequal values, whichever comes first.
ctypedef Outcome (*Describer)(Text a, Text b, Nicknames known, Measures* out) noexcept nogil
# The keys to file a value under, each with a mark of 32 - code_bits bits. Returns how many.
ctypedef int (*Filer)(Text text, int code_bits, uint64_t* keys, uint32_t* marks) noexcept nogil
# Writes the code of every other value below level 2, or TRANSPOSED. -1 if they exceed `room`.
ctypedef Py_ssize_t (*Finder)(const Dictionary* column, Text text, uint32_t* codes,
                              Py_ssize_t room) noexcept nogil
# Sets some of N_BITS bits, at least one. The level must then be `level_by_bits`.
ctypedef void (*Spreader)(Text text, uint64_t* bits) noexcept nogil


cdef struct Comparer:
    # A Comparison, as code without the GIL sees it.
    Leveller level
    Signer signature
    Describer describe
    Filer file_under  # This and the next are needed from depth 2.
    Finder find_near
    Spreader spread  # or NULL
    int n_keys  # the most that file_under gives
    int depth
    bint is_metric
    bint has_axes
    bint by_words
    bint weighed


cdef class Comparison:
    cdef Comparer comparer
    cdef readonly int depth, top_level
    cdef readonly bint is_metric, graded, transposes, has_axes, by_words, weighed

    cdef Comparison using(self, Leveller level, Signer signature, Describer describe, Filer file_under=*,
                          Finder find_near=*, int n_keys=*)


cdef inline int values_of(const Comparer* comparer, Text cell, Text* values) noexcept nogil:
    if comparer.has_axes:  # Packed numbers may hold any byte.
        values[0] = cell
        return cell.size > 0
    return split_values(cell, values)


cdef inline double rank_of(double level) noexcept nogil:
    return 1.5 if level == TRANSPOSED else level


cdef inline double level_of(const Comparer* comparer, Text a, Text b, int cap) noexcept nogil:
    # The least between a value of one cell and a value of the other.
    if a.size == 0 or b.size == 0:
        return NO_LEVEL
    if comparer.has_axes or (is_plain(a) and is_plain(b)):
        return comparer.level(a, b, cap)
    cdef Text ours[MAX_VALUES]
    cdef Text theirs[MAX_VALUES]
    cdef int i, j, n_theirs = split_values(b, theirs)
    cdef double level, least = NO_LEVEL
    for i in range(split_values(a, ours)):
        for j in range(n_theirs):
            level = comparer.level(ours[i], theirs[j], cap)
            if rank_of(level) < rank_of(least):
                least = level
    return least


cdef inline uint32_t signature_of(const Comparer* comparer, Text cell) noexcept nogil:
    cdef Text values[MAX_VALUES]
    cdef int n = values_of(comparer, cell, values)
    if n > 1 or (n and comparer.by_words and memchr(values[0].data, c" ", values[0].size)):
        return ANY_VALUE
    return comparer.signature(values[0]) if n else 0


cdef inline Outcome describe_cells(const Comparer* comparer, Text a, Text b, Nicknames known,
                                   Measures* out) noexcept nogil:
    # Of several values, the two most alike count.
    cdef Text ours[MAX_VALUES]
    cdef Text theirs[MAX_VALUES]
    cdef int i, j, n_theirs = values_of(comparer, b, theirs)
    cdef Outcome outcome, best = MISSING
    cdef Measures measures
    out[0] = Measures(0, 0, -1, 0, 0)
    for i in range(values_of(comparer, a, ours)):
        for j in range(n_theirs):
            measures = Measures(0, 0, 0, 0, 0)
            if same_text(ours[i], theirs[j]):
                out[0] = Measures(1, 1, 0, 0, 0)
                return SAME
            outcome = comparer.describe(ours[i], theirs[j], known, &measures)
            if best == MISSING or measures.likeness > out.likeness:
                out[0], best = measures, outcome
    return best


cdef inline void spread_bits(const Comparer* comparer, Text value, uint64_t* bits) noexcept nogil:
    memset(bits, 0, BIT_WORDS * 8)
    comparer.spread(value, bits)
    bits[BIT_WORDS - 1] |= <uint64_t>shared_bits(bits, bits) << 48


cdef inline double level_by_bits(const uint64_t* a, const uint64_t* b) noexcept nogil:
    # From the cosine of two sets.
    cdef double sizes = (a[BIT_WORDS - 1] >> 48) * (b[BIT_WORDS - 1] >> 48)
    return TOP_LEVEL * max(1 - shared_bits(a, b) / sqrt(max(sizes, 1.0)), 0.0)


cdef object pack_comparers(comparisons)
