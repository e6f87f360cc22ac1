"""Describes pairs of records for the forest: how each field compares, and how common its values are.

Every feature is symmetric in the two records.
"""

from libc.math cimport log1p
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t

from fastid_ext.levels cimport TOP_LEVEL, TRANSPOSED, bins_apart, common_prefix, common_suffix, edit_level
from fastid_ext.levels cimport euclid, leading_integer
from fastid_ext.likeness cimport NICKNAMED, SIBLINGS, Nicknames, Overlap, has_word, jaro_winkler, one_slip
from fastid_ext.likeness cimport pair_key, relation, same_unspaced, word_overlap
from fastid_ext.records cimport Cells, Records, Text, cell, check_pairs, same_text

import numpy as np


# Saved models hold these numbers: add to the ends, and change nothing.
cpdef enum Style:
    NAME
    TEXT
    CODE
    DATE
    CATEGORY
    NUMBER
    VECTOR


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


N_MEASURES = sizeof(Measures) // sizeof(float)


cdef inline int edits_between(Text a, Text b) noexcept nogil:
    cdef int level = edit_level(a, b, TOP_LEVEL)
    return 1 if level == TRANSPOSED else level


cdef inline Outcome slip_kind(Text a, Text b) noexcept nogil:
    return NEIGHBOURS_SWAPPED if edit_level(a, b, 2) == TRANSPOSED else SLIP


cdef Outcome compare_words(Text a, Text b, bint is_name, Nicknames known, Measures* out) noexcept nogil:
    cdef Py_ssize_t least = min(a.size, b.size), most = max(a.size, b.size), start = common_prefix(a, b)
    cdef int edits = edits_between(a, b), related = relation(known, a, b) if known.size else 0
    cdef Overlap overlap = word_overlap(a, b, known)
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


cdef Outcome compare_codes(Text a, Text b, Measures* out) noexcept nogil:
    cdef Py_ssize_t least = min(a.size, b.size), most = max(a.size, b.size), start = common_prefix(a, b)
    cdef int edits = edits_between(a, b)
    out.likeness = <float>(1 - <double>edits / most if edits < TOP_LEVEL else 0)
    out.overlap, out.gap = <float>start / most, edits
    if edits == 1 and most >= 2:
        return slip_kind(a, b)
    if least >= 3 and (start == least or common_suffix(a, b, least) == least):
        return SHORTENED
    if edits == 2 and most >= 5:
        return TWO_SLIPS
    if start >= 3:
        return SAME_START
    return FAINT if start == 2 else DIFFERENT


cdef Outcome compare_dates(Text a, Text b, Measures* out) noexcept nogil:
    if a.size != 8 or b.size != 8:
        return DIFFERENT
    cdef int i, n_unknown = 0, n_crossed = 0
    cdef int wrong[3]  # digits of the year, the month and the day
    wrong[0] = wrong[1] = wrong[2] = 0
    for i in range(8):
        if a.data[i] == c"?" or b.data[i] == c"?":
            n_unknown += 1
        else:
            wrong[max(i // 2 - 1, 0)] += a.data[i] != b.data[i]
        n_crossed += i >= 4 and a.data[i] != b.data[i ^ 2]
    cdef int n_wrong = wrong[0] + wrong[1] + wrong[2]
    cdef int64_t years = leading_integer(Text(a.data, 4)) - leading_integer(Text(b.data, 4))
    years = 0 if a.data[0] == c"?" or b.data[0] == c"?" else max(years, -years)
    out.likeness, out.gap = <float>(8 - n_wrong - n_unknown) / 8, years
    out.overlap = <float>((wrong[1] == 0) + 2 * (wrong[2] == 0)) / 3
    if n_wrong == 0:
        return PARTS_AGREE
    if wrong[0] == 0:
        if n_crossed == 0:
            return DAY_MONTH_SWAPPED
        if n_wrong == 1 and not n_unknown:
            return SLIP
        if same_text(Text(a.data + 4, 4), Text(<const uint8_t*>"0101", 4)) or same_text(
                Text(b.data + 4, 4), Text(<const uint8_t*>"0101", 4)):
            return START_OF_YEAR
    if one_slip(a, b) and n_wrong == 2:
        return NEIGHBOURS_SWAPPED
    if wrong[0] == 0:
        return SAME_MONTH if wrong[1] == 0 else SAME_YEAR
    if n_wrong == wrong[0] and not n_unknown:
        return YEAR_SLIP if n_wrong == 1 or years == 1 else SAME_BIRTHDAY
    if n_wrong == 2 and not n_unknown:
        return TWO_SLIPS
    return CLOSE if years <= 2 else NEAR if years <= 10 else DIFFERENT


cdef Outcome compare_quantities(double gap, Measures* out) noexcept nogil:
    gap = gap if gap < 1e9 else 1e9
    out.likeness, out.overlap = <float>(1 / (1 + gap)), <float>max(1 - gap / TOP_LEVEL, 0.0)
    out.gap = <float>gap
    return CLOSE if gap <= 1 else NEAR if gap <= 4 else FAINT if gap <= 10 else DIFFERENT


cdef Outcome compare_categories(Text a, Text b, Measures* out) noexcept nogil:
    # Numbered categories are often in order, and spelled ones are mistyped.
    if a.data[a.size - 1] <= c"9" and b.data[b.size - 1] <= c"9" and a.data[0] <= c"9" and b.data[0] <= c"9":
        return CLOSE if compare_quantities(bins_apart(a, b), out) == CLOSE else DIFFERENT
    out.gap = 1
    return slip_kind(a, b) if max(a.size, b.size) >= 3 and one_slip(a, b) else DIFFERENT


cdef inline double name_fit(Text a, Text b, Nicknames known) noexcept nogil:
    if a.size == 0 or b.size == 0:
        return 0.6
    if same_text(a, b):
        return 1
    if relation(known, a, b) == NICKNAMED:
        return 0.9
    return max(jaro_winkler(a, b), 0.6)


cdef class Describer:
    """`names` holds the two fields that may be swapped, if any; `nicknames` comes from `nickname_keys`."""

    cdef const int32_t[::1] styles
    cdef const uint32_t[::1] keys
    cdef Nicknames known
    cdef int first_name, last_name

    def __init__(self, styles, names, nicknames):
        self.styles, self.keys = np.array(styles, np.int32), np.append(nicknames, 0).astype(np.uint32)
        self.known = Nicknames(&self.keys[0], len(nicknames))
        self.first_name, self.last_name = names or (-1, -1)
        if names and not (0 <= min(names) and max(names) < len(styles)):
            raise ValueError("the swapped names must be fields")

    cdef bint names_swapped(self, const Cells* a, Py_ssize_t i, const Cells* b, Py_ssize_t j) noexcept nogil:
        if self.first_name < 0:
            return False
        cdef Text a1 = cell(a, i, self.first_name), a2 = cell(a, i, self.last_name)
        cdef Text b1 = cell(b, j, self.first_name), b2 = cell(b, j, self.last_name)
        cdef double straight = name_fit(a1, b1, self.known) + name_fit(a2, b2, self.known)
        return (straight < 1.75
                and name_fit(a1, b2, self.known) + name_fit(a2, b1, self.known) > straight + 0.25)

    cdef bint elsewhere(self, Text name, int field, const Cells* other, Py_ssize_t row) noexcept nogil:
        cdef int j
        for j in range(self.styles.shape[0]):
            if j != field and self.styles[j] == NAME and name.size >= 3:
                if has_word(cell(other, row, j), name):
                    return True
        return False

    cdef Outcome compare(self, int field, Text a, Text b, Measures* out) noexcept nogil:
        cdef Style style = <Style>self.styles[field]
        if a.size == 0 or b.size == 0:
            out.gap = -1
            return MISSING
        if same_text(a, b):
            out.likeness = out.overlap = 1
            return SAME
        if style == NAME:
            return compare_words(a, b, True, self.known, out)
        if style == TEXT:
            return compare_words(a, b, False, Nicknames(NULL, 0), out)
        if style == CODE:
            return compare_codes(a, b, out)
        if style == DATE:
            return compare_dates(a, b, out)
        if style == CATEGORY:
            return compare_categories(a, b, out)
        return compare_quantities(euclid(a, b) if style == VECTOR else bins_apart(a, b), out)

    def describe(self, Records queries not None, const int64_t[::1] query_rows, Records records not None,
                 const int64_t[::1] rows, const int64_t[:, ::1] query_counts, const int64_t[:, ::1] counts,
                 double count_scale):
        """Each pair's outcomes by field, its measures by field, and whether its names are swapped.

        The counts say, for each pair and field, how many of the registry's records hold the value.
        """
        cdef Py_ssize_t pair, i, j, n_pairs = rows.shape[0]
        cdef int field, source, n_fields = <int>self.styles.shape[0]
        check_pairs(queries, query_rows, records, rows, n_fields)
        if not (query_counts.shape[0] == counts.shape[0] == n_pairs
                and query_counts.shape[1] == counts.shape[1] == n_fields):
            raise ValueError("the counts need one row a pair and one column a field")
        outcomes, swaps = np.empty((n_pairs, n_fields), np.uint8), np.empty(n_pairs, np.uint8)
        measures = np.zeros((n_pairs, n_fields, N_MEASURES), np.float32)
        cdef uint8_t[:, ::1] outcome_of = outcomes
        cdef uint8_t[::1] swapped = swaps
        cdef float[:, :, ::1] measure_of = measures
        cdef Measures* out
        cdef Outcome outcome
        cdef Text a, b
        cdef int64_t theirs, ours
        with nogil:
            for pair in range(n_pairs):
                i, j = query_rows[pair], rows[pair]
                swapped[pair] = self.names_swapped(&queries.cells, i, &records.cells, j)
                for field in range(n_fields):
                    source = field
                    if swapped[pair] and (field == self.first_name or field == self.last_name):
                        source = self.first_name + self.last_name - field
                    a, b = cell(&queries.cells, i, source), cell(&records.cells, j, field)
                    out = <Measures*>&measure_of[pair, field, 0]
                    outcome = self.compare(field, a, b, out)
                    if (outcome == DIFFERENT or outcome == FAINT) and self.styles[field] == NAME:
                        if not swapped[pair] and (self.elsewhere(a, field, &records.cells, j)
                                                  or self.elsewhere(b, field, &queries.cells, i)):
                            outcome = ELSEWHERE
                    outcome_of[pair, field] = outcome
                    if outcome != MISSING:
                        theirs = max(counts[pair, field] - 1, 0)  # The candidate itself proves nothing.
                        ours = (theirs if outcome == SAME or source != field
                                else max(query_counts[pair, field], 0))
                        out.common = <float>log1p(max(ours, theirs) * count_scale)
                        out.rare = <float>log1p(min(ours, theirs) * count_scale)
        return outcomes, measures, swaps


def nickname_keys(dict families):
    """What a Describer needs to know of each formal name and its nicknames, all as cleaned bytes."""
    keys = set()
    cdef bytes a, b
    for name, nicknames in families.items():
        for a in [name, *nicknames]:
            for b in nicknames:
                if a != b:
                    keys.add(
                        pair_key(Text(a, len(a)), Text(b, len(b))) | (NICKNAMED if a == name else SIBLINGS))
    return np.array(sorted(keys), np.uint32)
