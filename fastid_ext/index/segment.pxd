from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t

from fastid_ext.compare.comparison cimport Comparer
from fastid_ext.compare.weighed cimport MOST_WEIGHED
from fastid_ext.index.dictionary cimport Dictionary, Span, find_code, rows_of, value_of, whole_key
from fastid_ext.index.shortcuts cimport Shortcuts
from fastid_ext.text.records cimport Cells, Text, cell


cdef struct Rows:
    # A segment as the kernels see it.
    Py_ssize_t n_rows
    Py_ssize_t width  # the fields, the id and the entity
    const Dictionary* columns
    const Shortcuts* shortcuts  # by column
    const uint32_t* codes  # by row, then column
    const uint32_t* sketches
    const uint8_t* removed  # a flag a row, or NULL
    const uint32_t** removed_counts  # by column, then code; NULL likewise
    Py_ssize_t n_prototypes
    const uint32_t* prototypes  # their rows
    const uint8_t* prototype_table  # in whole steps, by slab, row and prototype: see prototypes.pyx
    double prototype_step
    const Rows* roster  # the segments of the registry's roster: see `person_of`
    Py_ssize_t n_roster


cdef inline Text stored(const Rows* segment, Py_ssize_t row, Py_ssize_t column) noexcept nogil:
    return value_of(segment.columns + column, segment.codes[row * segment.width + column])


cdef inline void load_record(const Cells* records, Py_ssize_t row, Py_ssize_t n_fields,
                             Text* cells) noexcept nogil:
    cdef Py_ssize_t field
    for field in range(n_fields):
        cells[field] = cell(records, row, field)


cdef inline bint is_live(const Rows* segment, Py_ssize_t row) noexcept nogil:
    return row < segment.n_rows and not (segment.removed and segment.removed[row])


cdef inline Span rows_with(const Rows* segment, Py_ssize_t column, Text value, uint64_t key) noexcept nogil:
    return rows_of(segment.columns + column, find_code(segment.columns + column, value, key))


cdef inline const Rows* find_id(const Rows* segments, Py_ssize_t n_segments, Text record_id,
                                Py_ssize_t* row) noexcept nogil:
    # The segment in which the id is live, or NULL.
    cdef uint64_t key = whole_key(record_id)
    cdef Py_ssize_t at
    cdef Span rows
    for at in range(n_segments):
        rows = rows_with(segments + at, segments[at].width - 2, record_id, key)
        if rows.size and is_live(segments + at, rows.items[0]):
            row[0] = rows.items[0]
            return segments + at
    return NULL


cdef inline const Rows* in_roster(const Rows* segment, Py_ssize_t row, Py_ssize_t* entry) noexcept nogil:
    if not segment.n_roster:
        return NULL
    return find_id(segment.roster, segment.n_roster, stored(segment, row, segment.width - 2), entry)


cdef inline Text person_of(const Rows* segment, Py_ssize_t row) noexcept nogil:
    # A segment holds only the entity that a record was given. The roster has the last word.
    cdef Py_ssize_t entry = 0
    cdef const Rows* roster = in_roster(segment, row, &entry)
    return stored(roster, entry, 1) if roster else stored(segment, row, segment.width - 1)


cdef inline bint is_metric_in(const Comparer* comparers, const Rows* segment,
                              Py_ssize_t field) noexcept nogil:
    return comparers[field].is_metric and not segment.columns[field].has_several


cdef class SegmentView:
    cdef Rows rows
    cdef list kept_alive

    cdef const void* pin(self, array, dtype, Py_ssize_t size) except? NULL
    cdef int pin_shortcuts(self, arrays, const Dictionary* column, Shortcuts* shortcuts) except -1


cdef class Segments:
    cdef tuple views
    cdef Segments roster
    cdef bytearray packed_comparers
    cdef const Comparer* comparers
    cdef Rows* each
    cdef Py_ssize_t n_segments, n_rows, width, whole
    cdef int weighed[MOST_WEIGHED]
    cdef int n_weighed

    cdef int64_t count_value(self, Py_ssize_t field, Text value, uint64_t key) noexcept nogil
    cdef int64_t count_cell(self, Py_ssize_t field, Text text) noexcept nogil
    cdef void count_words(self, Text text, int64_t* counts) noexcept nogil
    cdef void count_weighed(self, int field, Text text, int64_t* counts) noexcept nogil
    cdef void count_record(self, const Text* cells, int64_t* counts, const Text* known=*,
                           const int64_t* known_counts=*, const uint32_t* codes=*) noexcept nogil
