# Comparisons of two strings that help the forest but are no metrics, so the search never uses them.

from libc.stdint cimport uint8_t, uint32_t, uint64_t

from fastid_ext.compare.comparison cimport Nicknames
from fastid_ext.compare.edits cimport common_prefix, edit_level, one_slip
from fastid_ext.text.records cimport Text, hash_bytes, same_text, text_before


cdef enum:
    STRANGERS = 0
    SIBLINGS = 1  # two nicknames of one name
    NICKNAMED = 2
    MAX_WORDS = 12


cdef inline uint32_t pair_key(Text a, Text b) noexcept nogil:
    if text_before(b, a):
        a, b = b, a
    return <uint32_t>(hash_bytes(hash_bytes(3, a.data, a.size), b.data, b.size) >> 34) << 2


cdef inline int relation(Nicknames known, Text a, Text b) noexcept nogil:
    cdef uint32_t key = pair_key(a, b)
    cdef Py_ssize_t low = 0, left = known.size
    if not left:
        return STRANGERS
    while left > 1:  # No branch depends on the keys.
        low += (left >> 1) & -<Py_ssize_t>(known.keys[low + (left >> 1)] <= key | 3)
        left -= left >> 1
    return known.keys[low] & 3 if known.keys[low] >> 2 == key >> 2 else STRANGERS


cdef inline double jaro_winkler(Text a, Text b) noexcept nogil:
    # Of the first 64 symbols of each.
    if text_before(b, a):
        a, b = b, a
    cdef Py_ssize_t n = min(a.size, 64), m = min(b.size, 64), reach = max(max(n, m) // 2 - 1, 0)
    cdef Py_ssize_t i, j = 0, n_common = 0, n_moved = 0
    cdef uint64_t places[256]  # in b, of each symbol of a
    cdef uint8_t common[65]
    cdef uint64_t free, taken = 0, window = (2ULL << reach) - 1
    cdef double jaro
    for i in range(n):
        places[a.data[i]] = 0
    for i in range(m):
        places[b.data[i]] = 0
    for i in range(m):
        places[b.data[i]] |= 1ULL << i
    for i in range(n):
        free = places[a.data[i]] & window & ~taken
        taken |= free & (0 - free)
        common[n_common] = a.data[i]
        n_common += free != 0
        window = window << 1 | <uint64_t>(i < reach)
    if n_common == 0:
        return 0
    for i in range(m):
        n_moved += taken >> i & 1 & <uint64_t>(common[min(j, n_common - 1)] != b.data[i])
        j += taken >> i & 1
    jaro = (<double>n_common / n + <double>n_common / m + <double>(n_common - n_moved // 2) / n_common) / 3
    return jaro + 0.1 * min(common_prefix(a, b), 4) * (1 - jaro) if jaro > 0.7 else jaro


cdef inline int split_words(Text text, Text* words) noexcept nogil:
    cdef Py_ssize_t i, start = 0
    cdef int n = 0
    for i in range(text.size + 1):
        if i == text.size or (text.data[i] == c" " and n < MAX_WORDS - 1):
            if i > start:
                words[n] = Text(text.data + start, i - start)
                n += 1
            start = i + 1
    return n


cdef inline bint same_unspaced(Text a, Text b) noexcept nogil:
    cdef Py_ssize_t i = 0, j = 0
    while True:
        while i < a.size and a.data[i] == c" ":
            i += 1
        while j < b.size and b.data[j] == c" ":
            j += 1
        if i == a.size or j == b.size or a.data[i] != b.data[j]:
            return i == a.size and j == b.size
        i, j = i + 1, j + 1


cdef inline double word_credit(Text a, Text b, Nicknames known) noexcept nogil:
    # 1 for one word, less for a slip, a nickname or a short form, and 0 for two words.
    cdef Py_ssize_t least = min(a.size, b.size), most = max(a.size, b.size)
    if same_text(a, b):
        return 1
    if most >= 4 and one_slip(a, b):
        return 0.85
    if common_prefix(a, b) == least and a.data[0] > c"9":
        return 0.7 if least > 2 else 0.5
    if known.size and relation(known, a, b) == NICKNAMED:
        return 0.7
    return 0.5 if least >= 5 and edit_level(a, b, 3) == 2 else 0


cdef struct Overlap:
    double share  # of the letters of the value with fewer words, credited by `word_credit`
    Py_ssize_t longest  # of the words that found a partner
    int n_words  # in the value with more
    bint complete  # every word of the other found a partner
    bint exact  # and an equal one


cdef inline Overlap word_overlap(Text a, Text b, Nicknames known) noexcept nogil:
    cdef Text few[MAX_WORDS]
    cdef Text many[MAX_WORDS]
    cdef int i, j, partner, n_few = split_words(a, few), n_many = split_words(b, many)
    cdef uint32_t taken = 0
    cdef double credit, best, letters = 0
    if n_few > n_many or (n_few == n_many and text_before(b, a)):
        n_few, n_many = split_words(b, few), split_words(a, many)
    cdef Overlap overlap = Overlap(0, 0, n_many, True, True)
    for i in range(n_few):
        best, partner = 0, 0
        for j in range(n_many):
            if best < 1 and not taken >> j & 1:
                credit = word_credit(few[i], many[j], known)
                if credit > best:
                    best, partner = credit, j
        if best:
            taken |= 1u << partner
            overlap.longest = max(overlap.longest, min(few[i].size, many[partner].size))
        overlap.complete &= best > 0
        overlap.exact &= best == 1
        overlap.share += best * few[i].size
        letters += few[i].size
    overlap.share /= max(letters, 1.0)
    return overlap


cdef inline bint has_word(Text text, Text word) noexcept nogil:
    cdef Text words[MAX_WORDS]
    cdef int i
    for i in range(split_words(text, words)):
        if same_text(words[i], word) or (word.size >= 5 and one_slip(words[i], word)):
            return True
    return False
