"""Names and other words, searched by their edits."""

from libc.string cimport memchr

from fastid_ext.compare.comparison cimport DIFFERENT, FAINT, INITIAL, NICKNAME, OTHER_INITIAL, SHARED_WORD
from fastid_ext.compare.comparison cimport SHORTENED, SIBLING_NICKNAMES, SIMILAR, TOP_LEVEL, TWO_SLIPS
from fastid_ext.compare.comparison cimport WORDS_ALIKE, WORDS_WITHIN, Measures, Nicknames, Outcome
from fastid_ext.compare.edits cimport by_edits, common_prefix, common_suffix, edits_between, slip_kind
from fastid_ext.compare.likeness cimport NICKNAMED, SIBLINGS, Overlap, jaro_winkler, relation, same_unspaced
from fastid_ext.compare.likeness cimport word_overlap
from fastid_ext.text.records cimport Text


cdef Outcome compare_words(Text a, Text b, bint is_name, Nicknames known, Measures* out) noexcept nogil:
    cdef Py_ssize_t least = min(a.size, b.size), most = max(a.size, b.size), start = common_prefix(a, b)
    cdef int edits = edits_between(a, b), related = relation(known, a, b) if known.size else 0
    cdef Overlap overlap = Overlap(0, 0, 1, False, False)
    if memchr(a.data, c" ", a.size) or memchr(b.data, c" ", b.size):
        overlap = word_overlap(a, b, known)
    cdef double unedited = 1 - <double>edits / most if edits < TOP_LEVEL else 0
    cdef double likeness = jaro_winkler(a, b)
    out.likeness, out.gap = <float>likeness, edits
    out.overlap = <float>(overlap.share if overlap.n_words > 1 else unedited)
    if least == 1 and (is_name or most == 1):
        return INITIAL if start else OTHER_INITIAL if most > 1 else DIFFERENT
    if related == NICKNAMED:
        return NICKNAME
    if (edits == 1 and most >= 3) or same_unspaced(a, b):
        return slip_kind(a, b)
    if overlap.n_words > 1 and overlap.exact:
        return WORDS_WITHIN
    if start == least or (least >= 4 and common_suffix(a, b, least) == least):
        return SHORTENED
    if edits == 2 and most >= 5:
        return TWO_SLIPS
    if overlap.n_words > 1 and overlap.complete and overlap.longest >= 3:
        return WORDS_ALIKE
    if related == SIBLINGS:
        return SIBLING_NICKNAMES
    if overlap.n_words > 1 and overlap.longest >= 4 and overlap.share >= 0.3:
        return SHARED_WORD
    if likeness >= 0.86 or unedited >= 0.7:
        return SIMILAR
    return FAINT if likeness >= 0.72 or unedited >= 0.5 else DIFFERENT


cdef Outcome describe_names(Text a, Text b, Nicknames known, Measures* out) noexcept nogil:
    return compare_words(a, b, True, known, out)


cdef Outcome describe_texts(Text a, Text b, Nicknames known, Measures* out) noexcept nogil:
    return compare_words(a, b, False, Nicknames(NULL, 0), out)


NAME_PARTS, TEXTS = by_edits(describe_names, True), by_edits(describe_texts)
