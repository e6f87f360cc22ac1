"""Street addresses, as the house's number, the street and the flat's number, of which any may be lacking."""

from fastid_ext.compare.comparison cimport CLOSE, NEAR, PARTS_AGREE, SAME_START, Comparison, Describer
from fastid_ext.compare.comparison cimport Measures, Nicknames, Outcome
from fastid_ext.compare.edits cimport by_edits, one_slip
from fastid_ext.compare.likeness cimport MAX_WORDS, same_unspaced, split_words
from fastid_ext.text.records cimport Text, same_text

from fastid_ext.compare.words import TEXTS

cdef Describer describe_words = (<Comparison>TEXTS).comparer.describe


cdef struct Address:
    Text house
    Text street
    Text building  # those two
    Text flat


cdef inline bint has_digit(Text word) noexcept nogil:
    cdef Py_ssize_t at
    for at in range(word.size):
        if c"0" <= word.data[at] <= c"9":
            return True
    return False


cdef inline bint names_a_flat(Text word) noexcept nogil:
    return has_digit(word) or (word.size == 1 and c"a" <= word.data[0] <= c"d")


cdef Address parts_of(Text text) noexcept nogil:
    cdef Text words[MAX_WORDS]
    cdef int n = split_words(text, words), first = n > 1 and has_digit(words[0])
    if n == 0:
        return Address(Text(text.data, 0), text, text, Text(text.data, 0))
    while first and n > 2 and names_a_flat(words[n - 1]):
        n -= 1
    cdef Py_ssize_t start = words[first].data - text.data
    cdef Py_ssize_t end = words[n - 1].data + words[n - 1].size - text.data
    return Address(Text(text.data, start), Text(text.data + start, end - start), Text(text.data, end),
                   Text(text.data + end, text.size - end))


cdef Outcome describe(Text a, Text b, Nicknames known, Measures* out) noexcept nogil:
    cdef Address ours = parts_of(a), theirs = parts_of(b)
    cdef bint one_flat = (ours.flat.size == 0) != (theirs.flat.size == 0)
    cdef Outcome outcome
    if same_text(ours.building, theirs.building):
        outcome = describe_words(a, b, known, out)
        return outcome if same_unspaced(a, b) else PARTS_AGREE if one_flat else SAME_START
    if one_flat and not one_slip(a, b):
        a, b = ours.building, theirs.building
    outcome = describe_words(a, b, known, out)
    if ours.house.size and theirs.house.size and same_text(ours.street, theirs.street):
        return CLOSE if one_slip(ours.house, theirs.house) else NEAR
    return outcome


ADDRESSES = by_edits(describe)
