from libc.stdint cimport uint32_t, uint64_t

from fastid_ext.dictionary cimport Dictionary
from fastid_ext.records cimport Text


cdef enum:
    TOP_LEVEL = 14
    TRANSPOSED = 15
    NO_LEVEL = 16  # A value is missing.
    N_LEVELS = 17
    MAX_KEYS = 4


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


cdef struct Rules:
    Leveller level
    Signer signature
    Describer describe
    Filer file_under  # This and the next are needed from depth 2.
    Finder find_near
    int n_keys  # the most that file_under gives
    int depth
    bint is_metric
    bint has_axes


cdef class Comparison:
    cdef Rules rules
    cdef readonly int depth, top_level
    cdef readonly bint is_metric, graded, transposes, has_axes

    cdef Comparison using(self, Leveller level, Signer signature, Describer describe, Filer file_under=*,
                          Finder find_near=*, int n_keys=*)


cdef inline double level_of(const Rules* rules, Text a, Text b, int cap) noexcept nogil:
    return rules.level(a, b, cap) if a.size and b.size else NO_LEVEL


cdef inline uint32_t signature_of(const Rules* rules, Text text) noexcept nogil:
    return rules.signature(text) if text.size else 0


cdef object pack_rules(comparisons)
