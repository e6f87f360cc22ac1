"""Describes pairs of records for the score: how each field compares, and how common its values are."""

from libc.math cimport log
from libc.string cimport memset

from fastid_ext.compare.comparison cimport DIFFERENT, ELSEWHERE, FAINT, MISSING, MOVED, SAME, describe_cells
from fastid_ext.compare.comparison cimport OTHER_CODE, OTHER_NUMBER, pack_comparers, values_of
from fastid_ext.compare.likeness cimport NICKNAMED, SIBLINGS, has_word, pair_key
from fastid_ext.compare.mahalanobis cimport MAX_FIELDS
from fastid_ext.compare.nameparts cimport NameParts, describe_parts
from fastid_ext.compare.names cimport NAME_WORDS, Name, add_words
from fastid_ext.compare.weighed cimport COUNTED_WORDS, SEARCHED_WORDS, Word, find_weighed, read_words
from fastid_ext.compare.wholenames cimport Extras, describe_whole
from fastid_ext.compare.wording cimport Context, Wording, describe_wording
from fastid_ext.text.letters cimport N_SCRIPTS, N_SYMBOLS
from fastid_ext.text.records cimport Records, cell, check_pairs, same_text
from fastid_ext.text.values cimport MAX_VALUES, is_among, marks_of, split_values

import numpy as np

TEXT_LIMIT = MOST_WEIGHED


cdef inline float log_holders(int64_t count, double count_scale) noexcept nogil:
    return <float>log(1 + count * count_scale) if count > 0 else 0


cdef inline bint marked_apart(Text a, Text b) noexcept nogil:
    # As the telephone numbers of two countries are.
    cdef Text ours = marks_of(a), theirs
    if not ours.size:
        return False
    theirs = marks_of(b)
    return theirs.size and not same_text(ours, theirs)


cdef void discount_words(Text holder, Text record, int64_t* counts) noexcept nogil:
    cdef Text values[2][MAX_VALUES]
    cdef Word held[SEARCHED_WORDS]
    cdef Word words[COUNTED_WORDS]
    cdef int i, j, n_held
    if split_values(holder, values[0]) and split_values(record, values[1]):
        n_held = read_words(values[0][0], held, SEARCHED_WORDS)
        for i in range(read_words(values[1][0], words, COUNTED_WORDS)):
            for j in range(n_held):
                if same_text(words[i].text, held[j].text):
                    counts[i] -= 1
                    break


cdef class PairDescriber:
    """`is_name` flags the fields that hold names, and `nicknames` comes from `nickname_keys`.

    `parts` holds the given, middle and family name, or -1 for each that is lacking. `letters` holds the
    tables of letters.pxd.
    """

    def __init__(self, comparisons, is_name, nicknames, parts=(-1, -1, -1), letters=None):
        self.packed_comparers, self.n_fields = pack_comparers(comparisons), len(comparisons)
        self.comparers = <const Comparer*><char*>self.packed_comparers
        self.is_name, self.keys = np.array(is_name, np.uint8), np.append(nicknames, 0).astype(np.uint32)
        self.known = Nicknames(&self.keys[0], len(nicknames))
        self.parts, self.whole = parts, -1
        for field in range(self.n_fields):
            self.whole = field if self.comparers[field].spread else self.whole
        self.n_weighed = find_weighed(self.comparers, self.n_fields, self.weighed)
        self.first_count = self.n_fields + NAME_WORDS * (self.whole >= 0)
        self.first_extra = sizeof(Extras) // sizeof(float) * (self.whole >= 0)
        self.n_counts = self.first_count + COUNTED_WORDS * self.n_weighed
        self.n_extras = self.first_extra + sizeof(Wording) // sizeof(float) * self.n_weighed
        if not max(parts) < len(is_name) == self.n_fields <= MAX_FIELDS:
            raise ValueError("the names must be fields")
        if max(tuple(parts) + (self.whole,)) >= 0:
            if np.shape(letters) != (N_SCRIPTS, N_SYMBOLS, N_SYMBOLS):
                raise ValueError("each script needs a table of letters")
            self.letters = letters

    cdef bint elsewhere(self, Text name, int field, const Text* other) noexcept nogil:
        cdef int j
        for j in range(self.n_fields if name.size >= 3 and field != self.whole else 0):
            if j != field and j != self.whole and self.is_name[j] and has_word(other[j], name):
                return True
        return False

    cdef double fit_of_names(self, const int64_t* counts, int n_own) noexcept nogil:
        # How usual a record's given and family names are in their columns. Swapped, they are less so.
        cdef double fit = 1
        cdef int part
        for part in range(0, 3, 2):
            if self.parts[part] >= 0:
                fit *= 1 + max(counts[self.parts[part]] - n_own, 0)
        return fit

    cdef Outcome describe_text(self, Pair pair, int text, double count_scale, Measures* measures,
                               float* extras) noexcept nogil:
        # `text` counts the weighed fields.
        cdef Text others[2][MOST_WEIGHED]
        cdef Context contexts[2]
        cdef int i, n = 0, field = self.weighed[text], first = self.first_count + text * COUNTED_WORDS
        for i in range(self.n_weighed):
            others[0][n], others[1][n] = pair.ours[self.weighed[i]], pair.theirs[self.weighed[i]]
            n += i != text
        contexts[0] = Context(pair.our_counts + first, count_scale, &others[0][0], n)
        contexts[1] = Context(pair.their_counts + first, count_scale, &others[1][0], n)
        return describe_wording(pair.ours[field], pair.theirs[field], self.known, contexts, measures + field,
                                <Wording*>(extras + self.first_extra) + text)

    cdef bint describe_pair(self, Pair pair, double count_scale, uint8_t* outcomes, Measures* measures,
                            float* extras) noexcept nogil:
        # Returns whether the given and the family name changed places.
        cdef bint moved, swapped = False, turned = False
        cdef Text cells[2][3]
        cdef double word_counts[2][NAME_WORDS]
        cdef NameParts parts
        cdef Text a, b
        cdef int i, field, part, outcome, text = 0
        cdef int64_t theirs, ours
        memset(measures, 0, self.n_fields * sizeof(Measures))
        memset(extras, 0, self.n_extras * sizeof(float))
        for part in range(3):
            field = self.parts[part]
            cells[0][part] = pair.ours[field] if field >= 0 else Text(NULL, 0)
            cells[1][part] = pair.theirs[field] if field >= 0 else Text(NULL, 0)
        field = max(self.parts[0], self.parts[1], self.parts[2])
        if field >= 0:
            describe_parts(self.comparers + field, self.known, &self.letters[0, 0, 0], cells[0], cells[1],
                           &parts)
            if parts.swapped:
                turned = self.fit_of_names(pair.our_counts, 0) > self.fit_of_names(pair.their_counts, 1)
            if turned:  # Else a twin would seem to have the same given name, and another family name.
                describe_parts(self.comparers + field, self.known, &self.letters[0, 0, 0], cells[1], cells[0],
                               &parts)
            swapped = parts.swapped
        for field in range(self.n_fields):
            part = 0 if field == self.parts[0] else 1 if field == self.parts[1] else 2
            a, b, moved = pair.ours[field], pair.theirs[field], False
            if field == self.parts[part]:
                outcome, moved = parts.outcomes[part], parts.moved[part]
                measures[field] = parts.measures[part]
            elif field == self.whole:
                for i in range(NAME_WORDS):
                    word_counts[0][i] = max(pair.our_counts[self.n_fields + i] - 1, 0) * count_scale
                    word_counts[1][i] = max(pair.their_counts[self.n_fields + i] - 1, 0) * count_scale
                outcome = describe_whole(self.comparers + field, self.known, &self.letters[0, 0, 0], a, b,
                                         word_counts[0], word_counts[1], measures + field, <Extras*>extras)
            elif text < self.n_weighed and field == self.weighed[text]:
                outcome, text = self.describe_text(pair, text, count_scale, measures, extras), text + 1
            else:
                outcome = describe_cells(self.comparers + field, a, b, self.known, measures + field)
                if outcome != DIFFERENT and not (self.is_name[field] or self.comparers[field].has_axes):
                    if marked_apart(a, b):
                        outcome, measures[field] = DIFFERENT, Measures(0, 0, 8, 0, 0)
            if outcome == OTHER_NUMBER and not self.is_name[field]:  # Only in a name does it tell two apart.
                outcome = OTHER_CODE
            if (outcome == DIFFERENT or outcome == FAINT) and self.is_name[field] and not (swapped or moved):
                if self.elsewhere(a, field, pair.theirs) or self.elsewhere(b, field, pair.ours):
                    outcome = ELSEWHERE
            outcomes[field] = outcome
            if outcome != MISSING and outcome != MOVED:
                theirs = max(pair.their_counts[field] - 1, 0)  # The candidate itself proves nothing.
                ours = max(pair.our_counts[field], 0)
                if moved and turned:
                    theirs = ours
                elif moved or outcome == SAME:
                    ours = theirs
                measures[field].common = log_holders(max(ours, theirs), count_scale)
                measures[field].rare = measures[field].common if ours == theirs else (
                    log_holders(min(ours, theirs), count_scale))
        return swapped

    def describe(self, Records queries not None, const int64_t[::1] query_rows, Records records not None,
                 const int64_t[::1] rows, const int64_t[:, ::1] query_counts, const int64_t[:, ::1] counts,
                 double count_scale, bint is_counted=False):
        """Each pair's outcomes and measures by field, whether its names are swapped, and its extras.

        The counts are those of Segments.count, with one row a pair. With `is_counted` the query is among a
        value's holders, and proves no more than the record does.
        """
        cdef Py_ssize_t pair, n_pairs = rows.shape[0]
        cdef int field
        check_pairs(queries, query_rows, records, rows, self.n_fields)
        if not (query_counts.shape[0] == counts.shape[0] == n_pairs
                and query_counts.shape[1] == counts.shape[1] == self.n_counts):
            raise ValueError("the counts need one row a pair and one column a field")
        outcomes, swaps = np.empty((n_pairs, self.n_fields), np.uint8), np.empty(n_pairs, np.uint8)
        measures = np.zeros((n_pairs, self.n_fields, sizeof(Measures) // sizeof(float)), np.float32)
        extras = np.zeros(n_pairs * self.n_extras + 1, np.float32)
        cdef uint8_t[:, ::1] outcome_of = outcomes
        cdef uint8_t[::1] swapped = swaps
        cdef float[:, :, ::1] measure_of = measures
        cdef float[::1] extra_of = extras
        cdef Text ours[MAX_FIELDS]
        cdef Text theirs[MAX_FIELDS]
        cdef Measures* measures_at
        with nogil:
            for pair in range(n_pairs):
                for field in range(self.n_fields):
                    ours[field] = cell(&queries.cells, query_rows[pair], field)
                    theirs[field] = cell(&records.cells, rows[pair], field)
                swapped[pair] = self.describe_pair(
                    Pair(&ours[0], &theirs[0], &query_counts[pair, 0], &counts[pair, 0]), count_scale,
                    &outcome_of[pair, 0], <Measures*>&measure_of[pair, 0, 0], &extra_of[pair * self.n_extras])
                for field in range(self.n_fields if is_counted else 0):
                    if outcome_of[pair, field] == SAME:
                        measures_at = <Measures*>&measure_of[pair, field, 0]
                        measures_at.common = log_holders(counts[pair, field] - 2, count_scale)
                        measures_at.rare = measures_at.common
        return outcomes, measures, swaps, extras[:n_pairs * self.n_extras].reshape(n_pairs, self.n_extras)

    cdef void discount(self, const Text* holder, const Text* record, int64_t* counts) noexcept nogil:
        # Takes from the counts of a record what the holder adds to them.
        cdef Text values[2][MAX_VALUES]
        cdef Name held, name
        cdef int i, field, n
        for field in range(self.n_fields):
            n = values_of(self.comparers + field, holder[field], values[0])
            if n and values_of(self.comparers + field, record[field], values[1]):
                counts[field] -= is_among(values[1][0], values[0], n)
                if field == self.whole:
                    held.n_words = name.n_words = 0
                    add_words(values[0][0], 0, &held)
                    add_words(values[1][0], 0, &name)
                    for i in range(name.n_words):
                        counts[self.n_fields + i] -= is_among(name.words[i], held.words, held.n_words)
        for i in range(self.n_weighed):
            field = self.weighed[i]
            discount_words(holder[field], record[field], counts + self.first_count + i * COUNTED_WORDS)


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
