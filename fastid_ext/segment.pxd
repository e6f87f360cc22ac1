from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t

from fastid_ext.compare.comparison cimport Rules
from fastid_ext.dictionary cimport Dictionary, value_of
from fastid_ext.records cimport Cells, Text, cell
from fastid_ext.shortcuts cimport Shortcuts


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


cdef inline Text stored(const Rows* segment, Py_ssize_t row, Py_ssize_t column) noexcept nogil:
    return value_of(segment.columns + column, segment.codes[row * segment.width + column])


cdef inline void load_record(const Cells* records, Py_ssize_t row, Py_ssize_t n_fields,
                             Text* cells) noexcept nogil:
    cdef Py_ssize_t field
    for field in range(n_fields):
        cells[field] = cell(records, row, field)


cdef inline bint is_live(const Rows* segment, Py_ssize_t row) noexcept nogil:
    return row < segment.n_rows and not (segment.removed and segment.removed[row])


cdef inline bint is_metric_in(const Rules* rules, const Rows* segment, Py_ssize_t field) noexcept nogil:
    return rules[field].is_metric and not segment.columns[field].has_several


cdef class SegmentView:
    cdef Rows rows
    cdef list kept_alive

    cdef const void* pin(self, array, dtype, Py_ssize_t size) except? NULL
    cdef int pin_shortcuts(self, arrays, const Dictionary* column, Shortcuts* shortcuts) except -1


cdef class Segments:
    cdef tuple views
    cdef bytearray packed_rules
    cdef const Rules* rules
    cdef Rows* each
    cdef Py_ssize_t n_segments, n_rows, width, whole

    cdef int64_t count_value(self, Py_ssize_t field, Text value, uint64_t key) noexcept nogil
    cdef int64_t count_cell(self, Py_ssize_t field, Text text) noexcept nogil
    cdef void count_words(self, Text text, int64_t* counts) noexcept nogil
    cdef void count_record(self, const Text* cells, int64_t* counts, const Text* known=*,
                           const int64_t* known_counts=*, const uint32_t* codes=*) noexcept nogil
