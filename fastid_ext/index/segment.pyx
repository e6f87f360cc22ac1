"""Presents the arrays of a segment to the kernels."""

from libc.stdint cimport uint16_t
from libc.stdlib cimport calloc, free

from fastid_ext.compare.comparison cimport BIT_WORDS, N_BITS, pack_comparers, signature_of, values_of
from fastid_ext.compare.mahalanobis cimport MAX_FIELDS, N_LANES
from fastid_ext.compare.names cimport NAME_WORDS, Name, add_words
from fastid_ext.compare.weighed cimport COUNTED_WORDS, Word, find_weighed, read_words
from fastid_ext.index.dictionary cimport bucket_bounds, bucket_of, likely_code
from fastid_ext.index.shortcuts cimport PLANE_SETS, PRINT_LANES, PRINT_ROWS
from fastid_ext.index.sketch cimport prefetch
from fastid_ext.text.records cimport Records, cell, check_rows, records_of, same_text
from fastid_ext.text.values cimport MAX_VALUES, is_plain, split_values

import numpy as np


cdef class SegmentView:
    """Checks the types and sizes of the arrays. The kernels check the positions inside as they go.

    `removed` is None, or a flag for each row with, for each column, how many removed rows hold each value.
    `prototypes` is None, or their rows, the table of distances to them and its step.
    """

    def __init__(self, codes, sketches, dictionaries, removed=None, prototypes=None):
        cdef Py_ssize_t j, n_rows = len(codes), width = len(dictionaries)
        self.kept_alive = []
        self.rows.n_rows, self.rows.width = n_rows, width
        self.rows.codes = <const uint32_t*>self.pin(codes, np.uint32, n_rows * width)
        self.rows.sketches = <const uint32_t*>self.pin(sketches, np.uint32, n_rows * N_LANES * (width > 2))
        cdef Dictionary* columns = <Dictionary*>self.pin(
            np.zeros(width * sizeof(Dictionary), np.uint8), np.uint8, -1)
        cdef Shortcuts* shortcuts = <Shortcuts*>self.pin(
            np.zeros(width * sizeof(Shortcuts), np.uint8), np.uint8, -1)
        cdef Dictionary* column
        for j, arrays in enumerate(dictionaries):
            offsets, data, starts, rows, buckets, entries = [
                arrays[name] for name in ("offsets", "data", "starts", "rows", "buckets", "entries")]
            if offsets.size < 2 or buckets.size < 2:
                raise ValueError("a dictionary is cut short")
            column = columns + j
            column.n_values, column.n_bytes, column.n_rows = offsets.size - 1, data.size, rows.size
            column.n_buckets, column.n_entries = buckets.size - 1, entries.size
            if column.n_values >= 1 << 29:
                raise ValueError("a dictionary has too many values")
            column.code_bits = int(column.n_values).bit_length()
            column.code_mask = (1u << column.code_bits) - 1
            column.offsets = <const uint32_t*>self.pin(offsets, np.uint32, -1)
            column.data = <const uint8_t*>self.pin(data, np.uint8, -1)
            column.starts = <const uint32_t*>self.pin(starts, np.uint32, offsets.size)
            column.rows = <const uint32_t*>self.pin(rows, np.uint32, -1)
            column.buckets = <const uint32_t*>self.pin(buckets, np.uint32, -1)
            column.entries = <const uint32_t*>self.pin(entries, np.uint32, -1)
            column.has_several = "several" in arrays
            if "bits" in arrays:
                column.bits = <const uint64_t*>self.pin(
                    arrays["bits"], np.uint64, <Py_ssize_t>column.n_values * BIT_WORDS)
            if rows.size > n_rows and not column.has_several:
                raise ValueError("a dictionary lists more rows than the segment has")
            self.pin_shortcuts(arrays, column, shortcuts + j)
        self.rows.columns, self.rows.shortcuts = columns, shortcuts

        if removed is not None:
            flags, counts = removed
            self.rows.removed = <const uint8_t*>self.pin(flags, np.uint8, n_rows)
            self.rows.removed_counts = <const uint32_t**>self.pin(np.zeros(width, np.uintp), np.uintp, -1)
            for j in range(width):
                self.rows.removed_counts[j] = <const uint32_t*>self.pin(
                    counts[j], np.uint32, columns[j].n_values)
        if prototypes is not None:
            chosen, table, step = prototypes
            if not step > 0 or (chosen >= n_rows).any():
                raise ValueError("the prototypes do not belong to this segment")
            self.rows.n_prototypes, self.rows.prototype_step = chosen.size, step
            self.rows.prototypes = <const uint32_t*>self.pin(chosen.copy(), np.uint32, -1)
            self.rows.prototype_table = <const uint8_t*>self.pin(table, np.uint8, n_rows * chosen.size)

    cdef const void* pin(self, array, dtype, Py_ssize_t size) except? NULL:
        if array.dtype != dtype or not array.flags.c_contiguous or not array.flags.aligned:
            raise ValueError("an array has the wrong type")
        if size >= 0 and array.size != size:
            raise ValueError("an array has the wrong size")
        self.kept_alive.append(array)
        return <const void*><size_t>array.__array_interface__["data"][0]

    cdef int pin_shortcuts(self, arrays, const Dictionary* column, Shortcuts* shortcuts) except -1:
        cdef Py_ssize_t n_blocks = (<Py_ssize_t>column.n_rows + PRINT_ROWS - 1) // PRINT_ROWS
        if "prints" in arrays and "printed" in arrays:
            printed = arrays["printed"].copy()
            if not 0 < printed.size <= PRINT_LANES or printed.max() >= min(self.rows.width - 2, N_LANES):
                raise ValueError("the prints are of no fields")
            shortcuts.printed = <const uint8_t*>self.pin(printed, np.uint8, -1)
            shortcuts.n_printed = printed.size
            shortcuts.prints = <const uint16_t*>self.pin(
                arrays["prints"], np.uint16, n_blocks * printed.size * PRINT_ROWS)
        if "near" in arrays and "near_starts" in arrays:
            shortcuts.near_starts = <const uint32_t*>self.pin(
                arrays["near_starts"], np.uint32, column.n_values + 1)
            shortcuts.near = <const uint32_t*>self.pin(arrays["near"], np.uint32, -1)
            shortcuts.n_near = arrays["near"].size
        if "lacking" not in arrays:
            return 0
        shortcuts.lacking = Span(
            <const uint32_t*>self.pin(arrays["lacking"], np.uint32, -1), arrays["lacking"].size)
        if arrays.keys() >= {"gram_starts", "gram_rows", "masses"}:
            if arrays["gram_starts"].size < 2:
                raise ValueError("the lists of grams are cut short")
            shortcuts.gram_starts = <const uint32_t*>self.pin(arrays["gram_starts"], np.uint32, -1)
            shortcuts.gram_rows = <const uint32_t*>self.pin(arrays["gram_rows"], np.uint32, -1)
            shortcuts.masses = <const uint16_t*>self.pin(arrays["masses"], np.uint16, self.rows.n_rows)
            shortcuts.n_grams = arrays["gram_starts"].size - 1
            shortcuts.n_gram_rows = arrays["gram_rows"].size
        if arrays.keys() >= {"planes", "plane_codes", "plane_sizes"}:
            shortcuts.n_blocks = n_blocks = arrays["plane_sizes"].size
            shortcuts.plane_sizes = <const uint16_t*>self.pin(arrays["plane_sizes"], np.uint16, -1)
            shortcuts.plane_codes = <const uint32_t*>self.pin(
                arrays["plane_codes"], np.uint32, n_blocks * PLANE_SETS)
            shortcuts.planes = <const uint64_t*>self.pin(
                arrays["planes"], np.uint64, N_BITS * n_blocks * PLANE_SETS // 64)
        return 0

    def take(self, const int64_t[::1] rows):
        """The records in the given rows."""
        check_rows(rows, self.rows.n_rows)
        cdef Py_ssize_t i, j, width = self.rows.width
        cdef uint8_t[::1] space = np.empty(rows.shape[0] * width * sizeof(Text) + 1, np.uint8)
        cdef Text* texts = <Text*>&space[0]
        with nogil:
            for i in range(rows.shape[0]):
                for j in range(width):
                    texts[i * width + j] = stored(&self.rows, rows[i], j)
        return records_of(texts, rows.shape[0], width)

    def counting(self, const int64_t[::1] clusters, Py_ssize_t n_clusters):
        """A view in which the rows of one cluster count once for each value that they hold."""
        check_rows(clusters, n_clusters)
        if clusters.shape[0] != self.rows.n_rows:
            raise ValueError("each row needs a cluster")
        cdef SegmentView view = SegmentView.__new__(SegmentView)
        view.rows, view.kept_alive = self.rows, [self]
        view.rows.removed_counts = <const uint32_t**>view.pin(
            np.zeros(self.rows.width, np.uintp), np.uintp, -1)
        cdef uint32_t[::1] last_seen = np.empty(n_clusters + 1, np.uint32)
        cdef uint32_t* repeats
        cdef uint32_t code
        cdef Py_ssize_t i, field
        cdef Span rows
        for field in range(self.rows.width - 2):
            repeats = <uint32_t*>view.pin(
                np.zeros(self.rows.columns[field].n_values, np.uint32), np.uint32, -1)
            view.rows.removed_counts[field], last_seen[:] = repeats, 0
            with nogil:
                for code in range(1, self.rows.columns[field].n_values):
                    rows = rows_of(self.rows.columns + field, code)
                    for i in range(rows.size if rows.size > 1 else 0):
                        if rows.items[i] < self.rows.n_rows:
                            repeats[code] += last_seen[clusters[rows.items[i]]] == code
                            last_seen[clusters[rows.items[i]]] = code
        return view


cdef inline int64_t count_code(const Rows* segment, Py_ssize_t field, uint32_t code) noexcept nogil:
    cdef int64_t count = rows_of(segment.columns + field, code).size
    return count - segment.removed_counts[field][code] if count and segment.removed_counts else count


cdef class Segments:
    """The segments of a registry. Immutable, so any number of threads may share it.

    `roster` has no fields. It gives some of the records, by id, a person in place of their entity.
    """

    def __cinit__(self, views, comparisons, Segments roster=None):
        cdef Py_ssize_t n_fields = len(comparisons)
        self.packed_comparers = pack_comparers(comparisons)
        self.comparers = <const Comparer*><char*>self.packed_comparers
        cdef SegmentView view
        self.whole = max([-1] + [field for field in range(n_fields) if self.comparers[field].spread])
        self.n_weighed = find_weighed(self.comparers, n_fields, self.weighed)
        self.views, self.width = tuple(views), n_fields + 2
        self.each = <Rows*>calloc(len(self.views) + 1, sizeof(Rows))
        if not self.each:
            raise MemoryError
        if roster is not None and roster.width != 2:
            raise ValueError("a roster has only ids and people")
        self.roster = roster
        for view in self.views:
            if view is None or view.rows.width != self.width or n_fields > MAX_FIELDS:
                raise ValueError("a segment does not hold these fields")
            self.each[self.n_segments] = view.rows
            if roster is not None:
                self.each[self.n_segments].roster = roster.each
                self.each[self.n_segments].n_roster = roster.n_segments
            self.n_segments += 1
            self.n_rows += view.rows.n_rows

    def __dealloc__(self):
        free(self.each)

    def take(self, const int64_t[:, :] places, bint as_given=False):
        """The records at each (segment, row), with their person as their entity unless `as_given`."""
        cdef Py_ssize_t i, j, n = places.shape[0], width = self.width
        cdef const Rows* segment
        for i in range(n):
            if not (places.shape[1] == 2 and 0 <= places[i, 0] < self.n_segments
                    and 0 <= places[i, 1] < self.each[places[i, 0]].n_rows):
                raise IndexError("a place lies outside the registry")
        cdef uint8_t[::1] space = np.empty(n * width * sizeof(Text) + 1, np.uint8)
        cdef Text* texts = <Text*>&space[0]
        with nogil:
            for i in range(n):
                segment = self.each + places[i, 0]
                for j in range(width):
                    texts[i * width + j] = stored(segment, places[i, 1], j)
                if not as_given:
                    texts[i * width + width - 1] = person_of(segment, places[i, 1])
        return records_of(texts, n, width)

    def find(self, Py_ssize_t column, Records values not None):
        """The live rows whose `column` holds one of `values`: which value, and the (segment, row)."""
        if not 0 <= column < self.width:
            raise IndexError("no such column")
        cdef Py_ssize_t at, i, j, n = 0
        cdef Span* found
        cdef Text text
        cdef uint8_t[::1] space = np.empty(self.n_segments * len(values) * sizeof(Span) + 1, np.uint8)
        with nogil:
            found = <Span*>&space[0]
            for at in range(self.n_segments):
                for i in range(values.cells.n_rows):
                    text = cell(&values.cells, i, 0)
                    found[0] = rows_with(self.each + at, column, text, whole_key(text))
                    n, found = n + found.size, found + 1
        result = np.empty((n, 3), np.int64)
        cdef int64_t[:, ::1] out = result
        n, found = 0, <Span*>&space[0]
        for at in range(self.n_segments):
            for i in range(values.cells.n_rows):
                for j in range(found.size):
                    if is_live(self.each + at, found.items[j]):
                        out[n, 0], out[n, 1], out[n, 2] = i, at, found.items[j]
                        n += 1
                found += 1
        return result[:n, 0].copy(), result[:n, 1:].copy()

    cdef int64_t count_value(self, Py_ssize_t field, Text value, uint64_t key) noexcept nogil:
        cdef int64_t count = 0
        cdef Py_ssize_t i
        for i in range(self.n_segments):
            count += count_code(self.each + i, field, find_code(self.each[i].columns + field, value, key))
        return count

    cdef int64_t count_cell(self, Py_ssize_t field, Text text) noexcept nogil:
        # Of its commonest value.
        cdef Text values[MAX_VALUES]
        cdef int64_t most = 0
        cdef int i
        for i in range(values_of(self.comparers + field, text, values)):
            most = max(most, self.count_value(field, values[i], whole_key(values[i])))
        return most

    cdef void count_words(self, Text text, int64_t* counts) noexcept nogil:
        # The holders of each word of a whole name's first value, in the fields that list words.
        cdef Text values[MAX_VALUES]
        cdef Name name
        cdef int i, field
        name.n_words = 0
        if split_values(text, values):
            add_words(values[0], 0, &name)
        for i in range(NAME_WORDS):
            counts[i] = 0
            for field in range(self.width - 2 if i < name.n_words else 0):
                if self.comparers[field].by_words:
                    counts[i] += self.count_value(field, name.words[i], whole_key(name.words[i]))

    cdef void count_weighed(self, int field, Text text, int64_t* counts) noexcept nogil:
        # The holders of each of the first words of a text's first value.
        cdef Text values[MAX_VALUES]
        cdef Word words[COUNTED_WORDS]
        cdef int i, n = read_words(values[0], words, COUNTED_WORDS) if split_values(text, values) else 0
        for i in range(COUNTED_WORDS):
            counts[i] = self.count_value(field, words[i].text, whole_key(words[i].text)) if i < n else 0

    cdef void count_record(self, const Text* cells, int64_t* counts, const Text* known=NULL,
                           const int64_t* known_counts=NULL, const uint32_t* codes=NULL) noexcept nogil:
        # A cell that equals that of the `known` record has its count, if `known_counts` are given.
        # The `codes` of a stored record spare the look-ups, if there is just one segment.
        # Each step of a look-up is a cache miss, so all the cells take it together.
        cdef uint64_t keys[MAX_FIELDS]
        cdef int fields[MAX_FIELDS]
        cdef const Dictionary* column
        cdef uint32_t code
        cdef Py_ssize_t i
        cdef int j, field, n = 0
        for field in range(self.width - 2):
            if known_counts and same_text(cells[field], known[field]):
                counts[field] = known_counts[field]
            elif codes and self.n_segments == 1 and is_plain(cells[field]):
                counts[field] = count_code(self.each, field, codes[field])
            else:
                fields[n], keys[n] = field, whole_key(cells[field])
                for i in range(self.n_segments):
                    prefetch(bucket_bounds(self.each[i].columns + field, keys[n]))
                n += 1
        for i in range(self.n_segments):
            for j in range(n):
                prefetch(bucket_of(self.each[i].columns + fields[j], keys[j]).items)
        for i in range(self.n_segments):
            for j in range(n):
                column = self.each[i].columns + fields[j]
                code = likely_code(column, keys[j])
                prefetch(column.offsets + code)
                prefetch(column.starts + code)
        for i in range(self.n_segments):
            for j in range(n):
                column = self.each[i].columns + fields[j]
                prefetch(value_of(column, likely_code(column, keys[j])).data)
        for j in range(n):
            counts[fields[j]] = self.count_cell(fields[j], cells[fields[j]])
        if self.whole >= 0:
            self.count_words(cells[self.whole], counts + self.width - 2)
        counts += self.width - 2 + NAME_WORDS * (self.whole >= 0)
        for j in range(self.n_weighed):
            self.count_weighed(self.weighed[j], cells[self.weighed[j]], counts + j * COUNTED_WORDS)

    def count(self, Records records not None, bint words=False, const uint32_t[:, ::1] codes=None):
        """How many of the registry's records hold each value of each record's fields.

        With `words` there follow the counts of the words of a whole name, and then of each weighed text.
        The `codes` of the registry's own records spare the look-ups.
        """
        cdef Py_ssize_t row, n_fields = self.width - 2
        if records.width < n_fields:
            raise ValueError("the records lack fields")
        if codes is not None and (codes.shape[0], codes.shape[1]) != (len(records), self.width):
            raise ValueError("each cell needs a code")
        n_words = NAME_WORDS * (self.whole >= 0) + COUNTED_WORDS * self.n_weighed
        result = np.empty((len(records), n_fields + n_words), np.int64)
        cdef int64_t[:, ::1] counts = result
        cdef Text cells[MAX_FIELDS]
        with nogil:
            for row in range(records.cells.n_rows):
                load_record(&records.cells, row, n_fields, cells)
                self.count_record(cells, &counts[row, 0], NULL, NULL,
                                  NULL if codes is None else &codes[row, 0])
        return result if words else np.ascontiguousarray(result[:, :n_fields])


def make_sketches(comparisons, Records records not None):
    """Each record's signatures, one cache line a record."""
    cdef Py_ssize_t row, lane, n_rows = len(records), n_lanes = min(len(comparisons), N_LANES)
    cdef bytearray packed = pack_comparers(comparisons)
    cdef const Comparer* comparers = <const Comparer*><char*>packed
    if records.width < n_lanes:
        raise ValueError("the records lack fields")
    space = np.zeros((n_rows + 1) * N_LANES, np.uint32)
    start = -space.__array_interface__["data"][0] % 64 // 4
    sketches = space[start:start + n_rows * N_LANES].reshape(n_rows, N_LANES)
    cdef uint32_t[:, ::1] out = sketches
    with nogil:
        for row in range(n_rows):
            for lane in range(n_lanes):
                out[row, lane] = signature_of(comparers + lane, cell(&records.cells, row, lane))
    return sketches
