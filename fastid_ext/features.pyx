"""Describes pairs of records for the forest: how each field compares, and how common its values are.

Every feature is symmetric in the two records.
"""

from libc.math cimport log1p
from libc.stdint cimport int64_t, uint8_t, uint32_t

from fastid_ext.compare.comparison cimport DIFFERENT, ELSEWHERE, FAINT, MISSING, SAME, Measures, Nicknames
from fastid_ext.compare.comparison cimport Outcome, Rules, pack_rules, values_of
from fastid_ext.compare.likeness cimport NICKNAMED, SIBLINGS, has_word, jaro_winkler, pair_key, relation
from fastid_ext.records cimport Cells, Records, Text, cell, check_pairs, same_text
from fastid_ext.values cimport MAX_VALUES

import numpy as np


cdef inline double name_fit(Text a, Text b, Nicknames known) noexcept nogil:
    if a.size == 0 or b.size == 0:
        return 0.6
    if same_text(a, b):
        return 1
    if relation(known, a, b) == NICKNAMED:
        return 0.9
    return max(jaro_winkler(a, b), 0.6)


cdef class PairDescriber:
    """`is_name` flags the parts of a person's name, and `names` holds the two that may be swapped, if any."""

    cdef bytearray packed_rules
    cdef const Rules* rules
    cdef const uint8_t[::1] is_name
    cdef const uint32_t[::1] keys
    cdef Nicknames known
    cdef int first_name, last_name

    def __init__(self, comparisons, is_name, names, nicknames):
        self.packed_rules = pack_rules(comparisons)
        self.rules = <const Rules*><char*>self.packed_rules
        self.is_name, self.keys = np.array(is_name, np.uint8), np.append(nicknames, 0).astype(np.uint32)
        self.known = Nicknames(&self.keys[0], len(nicknames))
        self.first_name, self.last_name = names or (-1, -1)
        if len(is_name) != len(comparisons) or (names and not 0 <= min(names) <= max(names) < len(is_name)):
            raise ValueError("the names must be fields")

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
        for j in range(self.is_name.shape[0]):
            if j != field and self.is_name[j] and name.size >= 3:
                if has_word(cell(other, row, j), name):
                    return True
        return False

    cdef Outcome compare(self, int field, Text a, Text b, Measures* out) noexcept nogil:
        # Of several values, the two most alike count.
        cdef Text ours[MAX_VALUES]
        cdef Text theirs[MAX_VALUES]
        cdef int i, j, n_theirs = values_of(self.rules + field, b, theirs)
        cdef Outcome outcome, best = MISSING
        cdef Measures measures
        out.gap = -1
        for i in range(values_of(self.rules + field, a, ours)):
            for j in range(n_theirs):
                measures = Measures(0, 0, 0, 0, 0)
                if same_text(ours[i], theirs[j]):
                    out[0] = Measures(1, 1, 0, 0, 0)
                    return SAME
                outcome = self.rules[field].describe(ours[i], theirs[j], self.known, &measures)
                if best == MISSING or measures.likeness > out.likeness:
                    out[0], best = measures, outcome
        return best

    def describe(self, Records queries not None, const int64_t[::1] query_rows, Records records not None,
                 const int64_t[::1] rows, const int64_t[:, ::1] query_counts, const int64_t[:, ::1] counts,
                 double count_scale):
        """Each pair's outcomes by field, its measures by field, and whether its names are swapped.

        The counts say, for each pair and field, how many of the registry's records hold the value.
        """
        cdef Py_ssize_t pair, i, j, n_pairs = rows.shape[0]
        cdef int field, source, n_fields = <int>self.is_name.shape[0]
        check_pairs(queries, query_rows, records, rows, n_fields)
        if not (query_counts.shape[0] == counts.shape[0] == n_pairs
                and query_counts.shape[1] == counts.shape[1] == n_fields):
            raise ValueError("the counts need one row a pair and one column a field")
        outcomes, swaps = np.empty((n_pairs, n_fields), np.uint8), np.empty(n_pairs, np.uint8)
        measures = np.zeros((n_pairs, n_fields, sizeof(Measures) // sizeof(float)), np.float32)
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
                    if (outcome == DIFFERENT or outcome == FAINT) and self.is_name[field]:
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
    """What a PairDescriber needs to know of each formal name and its nicknames, all as cleaned bytes."""
    keys = set()
    cdef bytes a, b
    for name, nicknames in families.items():
        for a in [name, *nicknames]:
            for b in nicknames:
                if a != b:
                    keys.add(
                        pair_key(Text(a, len(a)), Text(b, len(b))) | (NICKNAMED if a == name else SIBLINGS))
    return np.array(sorted(keys), np.uint32)
