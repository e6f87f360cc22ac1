from fastid_ext.compare.comparison cimport Nicknames
from fastid_ext.compare.weighed cimport MOST_WORDS, Word
from fastid_ext.text.records cimport Text


cdef struct Credited:
    # A text's words, and how surely the other text has each, from 0 to 1.
    int size
    int acronym  # the length of its word that the other's initials spell, if any
    Word words[MOST_WORDS]
    float credits[MOST_WORDS]
    int partners[MOST_WORDS]  # or -1


cdef bint holds(Text text, Text part) noexcept nogil
cdef void credit_words(Text a, Text b, Nicknames known, Credited* ours, Credited* theirs) noexcept nogil
