# A text whose words carry their weights, so that comparing two needs nothing else.
#
# Words are parted by spaces. Each ends in a capital from A to P for its weight, from 1 to 16. One that starts
# with "!" is a legal form, and each symbol after that up to "/" starts the words of one set of opposites.

from fastid_ext.compare.comparison cimport Comparer
from fastid_ext.text.records cimport Text


cdef enum:
    MOST_WORDS = 128  # The rest of a text is not compared.
    SEARCHED_WORDS = 32  # the first, which the distance reads
    COUNTED_WORDS = 12  # the first, whose holders the score counts
    MOST_WEIGHED = 8  # the fields of a model that have counts and extras of their words
    HEAVIEST = 16


cdef enum Sort:
    PLAIN
    CODE  # It has a digit, as a model's number does.
    NUMERAL  # up to three digits
    LETTER
    FORM  # The sets of opposites follow.


cdef struct Word:
    Text text
    int weight
    int sort


cdef inline Word word_of(Text text) noexcept nogil:
    cdef Word word = Word(text, HEAVIEST, PLAIN)
    cdef Py_ssize_t at, n_digits = 0
    if text.size > 1 and c"A" <= text.data[text.size - 1] < c"A" + HEAVIEST:
        word.text.size, word.weight = text.size - 1, text.data[text.size - 1] - c"A" + 1
    if word.text.size > 1 and c"!" <= text.data[0] <= c"/":
        return Word(Text(text.data + 1, word.text.size - 1), word.weight, FORM + text.data[0] - c"!")
    for at in range(word.text.size):
        n_digits += text.data[at] <= c"9"
    if n_digits:
        word.sort = NUMERAL if n_digits == word.text.size <= 3 else CODE
    elif word.text.size == 1:
        word.sort = LETTER
    return word


cdef inline int read_words(Text value, Word* words, int most) noexcept nogil:
    cdef Py_ssize_t at = 0, start
    cdef int n = 0
    while at < value.size and n < most:
        start = at
        while at < value.size and value.data[at] != c" ":
            at += 1
        if at > start:
            words[n] = word_of(Text(value.data + start, at - start))
            n += 1
        at += 1
    return n


cdef inline int find_weighed(const Comparer* comparers, int n_fields, int* fields) noexcept nogil:
    # Writes up to MOST_WEIGHED fields, and returns how many.
    cdef int field, n = 0
    for field in range(n_fields):
        if comparers[field].weighed and n < MOST_WEIGHED:
            fields[n] = field
            n += 1
    return n
