from libc.stdint cimport uint16_t, uint32_t

from fastid_ext.compare.weighed cimport SEARCHED_WORDS
from fastid_ext.text.records cimport Text


cdef enum:
    MOST_TRIGRAMS = 20  # of one word
    MOST_GRAMS = SEARCHED_WORDS * (MOST_TRIGRAMS + 1) + 1


cdef struct Bag:
    # A text's grams: the hash and the mass of each. One may come twice. The total is less than 2 ** 16.
    int size
    uint32_t total
    uint32_t keys[MOST_GRAMS]
    uint16_t masses[MOST_GRAMS]


cdef void fill_bag(Text value, Bag* bag) noexcept nogil
cdef double cosine_of(const Bag* a, const Bag* b) noexcept nogil
