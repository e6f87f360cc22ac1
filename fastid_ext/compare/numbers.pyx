"""Numbers as "bin:value": how many bins apart, and at least one unless equal."""

from libc.stdint cimport uint32_t, uint64_t

from fastid_ext.compare.comparison cimport Comparison, Nicknames
from fastid_ext.index.dictionary cimport Dictionary, add_filed_under
from fastid_ext.text.records cimport hash_step


cdef double level(Text a, Text b, int cap) noexcept nogil:
    return min(bins_apart(a, b), TOP_LEVEL)


cdef uint32_t signature(Text text) noexcept nogil:
    # Half of a ring, turned by one place for each bin.
    cdef int turn = leading_integer(text) & 31
    return 0xFFFFu << turn | 0xFFFFu >> ((32 - turn) & 31) if turn else 0xFFFFu


cdef inline uint64_t bin_key(int64_t bin_number) noexcept nogil:
    return hash_step(hash_step(2, <uint64_t>bin_number), 0)


cdef int file_under(Text text, int code_bits, uint64_t* keys, uint32_t* marks) noexcept nogil:
    keys[0] = bin_key(leading_integer(text))
    marks[0] = <uint32_t>keys[0] >> code_bits
    return 1


cdef Py_ssize_t find_near(const Dictionary* column, Text text, uint32_t* codes,
                          Py_ssize_t room) noexcept nogil:
    cdef Py_ssize_t step, n = 0
    for step in range(-1, 2):
        n = add_filed_under(column, bin_key(leading_integer(text) + step), text, codes, n, room)
    return n


cdef Outcome describe(Text a, Text b, Nicknames known, Measures* out) noexcept nogil:
    return compare_quantities(bins_apart(a, b), out)


cdef Comparison numbers = Comparison(depth=2, is_metric=True, graded=True)
NUMBERS = numbers.using(level, signature, describe, file_under, find_near, 1)
