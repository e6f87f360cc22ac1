"""The filter of Hamer & Dupont's equation 3, on a table of one byte a record and prototype.

A record p is skipped when |D(q, b) - D(b, p)| exceeds the radius for some prototype b. A field whose
comparison is no metric, or whose cells hold several values, counts as zero here: that still bounds D.

Among embeddings all distances are much alike, and no single prototype rules a record out. So under a metric
with a vector field the prototypes lie infinitely far along that field's axes, where a distance is a
coordinate. The gaps then add in squares, and their sum is nearly the vectors' own distance.

The table is cut into slabs of prototypes, each stored row after row. Most rows need only the first.
"""

from libc.math cimport INFINITY, floor, sqrt
from libc.stdint cimport uint8_t, uint32_t
from libc.string cimport memcpy, memset

from fastid_ext.compare.comparison cimport TOP_LEVEL
from fastid_ext.compare.mahalanobis cimport MAX_FIELDS, Form, Mahalanobis, combine, field_distance
from fastid_ext.compare.mahalanobis cimport distance_at, table_value
from fastid_ext.index.dictionary cimport value_of
from fastid_ext.index.segment cimport SegmentView, is_metric_in, stored
from fastid_ext.index.sketch cimport sketch_filter
from fastid_ext.search.nearest cimport compare, consider, row_distance
from fastid_ext.text.records cimport Text
from fastid_ext.text.values cimport is_plain

import numpy as np


cdef extern from *:
    """
    #include <stdint.h>
    #include "cpu.h"

    /* Coordinates are kept modulo 256, and the shorter way round is never longer than the true gap. */
    FASTID_INLINE uint32_t slab_gap(int squares, const uint8_t* a, const uint8_t* b, int width) {
        int32_t sum = 0;
        uint8_t widest = 0;
        if (squares) {
            for (int i = 0; i < width; i++) {
                int16_t gap = (int8_t)(a[i] - b[i]);
                sum += gap * gap;
            }
            return (uint32_t)sum;
        }
        for (int i = 0; i < width; i++) {
            uint8_t high = a[i] > b[i] ? a[i] : b[i], low = a[i] > b[i] ? b[i] : a[i], gap = high - low;
            widest = gap > widest ? gap : widest;
        }
        return widest;
    }

    #define squares_portable(a, b) slab_gap(1, a, b, 64)
    #if FASTID_X86
    FASTID_AVX2 FASTID_INLINE uint32_t squares_avx2(const uint8_t* a, const uint8_t* b) {
        __m256i sums = _mm256_setzero_si256();
        for (int i = 0; i < 64; i += 16) {
            __m256i gaps = _mm256_cvtepi8_epi16(_mm_sub_epi8(
                _mm_loadu_si128((const __m128i*)(a + i)), _mm_loadu_si128((const __m128i*)(b + i))));
            sums = _mm256_add_epi32(sums, _mm256_madd_epi16(gaps, gaps));
        }
        __m128i half = _mm_add_epi32(_mm256_castsi256_si128(sums), _mm256_extracti128_si256(sums, 1));
        half = _mm_add_epi32(half, _mm_shuffle_epi32(half, 0x4E));
        return (uint32_t)_mm_cvtsi128_si32(_mm_add_epi32(half, _mm_shuffle_epi32(half, 0xB1)));
    }
    #else
    #define squares_avx2 squares_portable
    #endif

    /* Keeps the rows whose gap is at most `limit`. With `squares`, `sums` carries it from slab to slab. */
    #define SLAB_PASS(name, target, full_squares) \\
        target static int name(int squares, const uint8_t* query, const uint8_t* slab, int width, \\
                               uint32_t limit, uint32_t* rows, uint32_t* sums, int n) { \\
            int kept = 0; \\
            for (int i = 0; i < n; i++) { \\
                uint32_t row = rows[i], gap = squares ? sums[i] : 0; \\
                const uint8_t* own = slab + (size_t)row * width; \\
                if (width < 64) gap += slab_gap(squares, query, own, width); \\
                else gap += squares ? full_squares(query, own) : slab_gap(0, query, own, 64); \\
                rows[kept] = row; \\
                sums[kept] = gap; \\
                kept += gap <= limit; \\
            } \\
            return kept; \\
        }
    SLAB_PASS(slab_pass_portable, , squares_portable)
    SLAB_PASS(slab_pass_avx2, FASTID_AVX2, squares_avx2)
    #define slab_pass(cpu, ...) ((cpu) ? slab_pass_avx2 : slab_pass_portable)(__VA_ARGS__)
    """
    int slab_pass(int cpu, bint squares, const uint8_t* query, const uint8_t* slab, int width, uint32_t limit,
                  uint32_t* rows, uint32_t* sums, int n) nogil


cdef enum:
    SLAB = 64
    BLOCK = 1024  # rows filtered between two looks at the radius
    UNLIKE = 7  # the level that most strangers' vectors exceed

PROTOTYPE_LIMIT = MAX_PROTOTYPES
SLAB_PROTOTYPES = SLAB


cdef bint filter_by_prototypes(Query* query, const Rows* segment) noexcept nogil:
    # False, with nothing done, if the query has several values where the table counts on one.
    cdef uint8_t steps[MAX_PROTOTYPES]
    cdef Py_ssize_t i, first = 0, n_prototypes = min(segment.n_prototypes, MAX_PROTOTYPES)
    cdef int n = 16, field = vector_field(query.form)
    cdef double distance, slack = 0
    if field >= 0:
        slack = place_on_axes(query.cells[field], segment.prototype_step, steps, n_prototypes)
        slack += 0.5 * sqrt(n_prototypes)  # A record's coordinates were rounded too.
    else:
        for i in range(query.form.n_fields):
            if is_metric_in(query.form.comparers, segment, i) and not is_plain(query.cells[i]):
                return False
        for i in range(n_prototypes):
            distance = row_distance(query, segment, segment.prototypes[i], True)
            steps[i] = <uint8_t>min(distance / segment.prototype_step, 255.0)
        query.n_compared += n_prototypes
    query.n_visited += segment.n_rows
    while first < segment.n_rows:
        n = <int>min(2 * n, BLOCK, segment.n_rows - first)
        if field >= 0:
            filter_on_axes(query, segment, field, steps, slack, first, n)
        else:
            filter_on_records(query, segment, steps, first, n)
        first += n
    return True


cdef int vector_field(const Form* form) noexcept nogil:
    cdef int field
    for field in range(form.n_fields):
        if form.comparers[field].has_axes:
            return field
    return -1


cdef int keep_within(int cpu, const Rows* segment, bint squares, const uint8_t* steps, double limit,
                     uint32_t* rows, int n) noexcept nogil:
    cdef uint32_t sums[BLOCK]
    cdef Py_ssize_t slab, start, n_prototypes = min(segment.n_prototypes, MAX_PROTOTYPES)
    memset(sums, 0, n * sizeof(uint32_t))
    for slab in range((n_prototypes + SLAB - 1) // SLAB):
        start = slab * SLAB
        n = slab_pass(cpu, squares, steps + start, segment.prototype_table + start * segment.n_rows,
                      <int>min(SLAB, n_prototypes - start), <uint32_t>min(limit, 4e9), rows, sums, n)
    return n


cdef void filter_on_records(Query* query, const Rows* segment, const uint8_t* steps,
                            Py_ssize_t first, int n) noexcept nogil:
    cdef uint32_t rows[BLOCK]
    cdef int i
    # Both distances were rounded down, so a gap of g steps proves more than g - 1 of them.
    cdef double limit = query.radius / segment.prototype_step + 1 + 1e-6
    for i in range(n):
        rows[i] = <uint32_t>(first + i)
    for i in range(keep_within(query.cpu, segment, False, steps, limit, rows, n)):
        compare(query, segment, rows[i])


cdef void filter_on_axes(Query* query, const Rows* segment, int field, const uint8_t* steps, double slack,
                         Py_ssize_t first, int n) noexcept nogil:
    # Rows whose vectors may be near are compared. The others owe so much of the radius to their vectors
    # that their remaining fields must agree closely, which the sketches can tell.
    cdef const Form* form = query.form
    cdef uint32_t rows[BLOCK]
    cdef uint32_t near[BLOCK]
    cdef uint32_t far[BLOCK]
    cdef int i, n_near, n_far = 0, at = 0
    cdef double level = level_beyond(form, field, query.radius), reach, left
    if form.n_fields > 1:
        level = min(level, UNLIKE)
        n = sketched(query, segment, NULL, first, n, query.radius, rows)
    else:
        for i in range(n):
            rows[i] = <uint32_t>(first + i)
    if level == INFINITY or not query.cells[field].size:
        for i in range(n):
            consider(query, segment, rows[i])
        return

    memcpy(near, rows, n * sizeof(uint32_t))
    reach = level / segment.prototype_step + slack + 1e-3
    n_near = keep_within(query.cpu, segment, True, steps, reach * reach, near, n)
    for i in range(n_near):
        consider(query, segment, near[i])
    left = query.radius - form.tangent[field] * distance_at(form, field, level)
    if left < 0 and segment.columns[field].n_rows == segment.n_rows:  # No vector is missing.
        return
    for i in range(n):
        if at < n_near and near[at] == rows[i]:
            at += 1
        elif segment.codes[rows[i] * segment.width + field]:
            far[n_far] = rows[i]
            n_far += 1
        else:
            consider(query, segment, rows[i])
    if left >= 0 and n_far:
        for i in range(sketched(query, segment, far, 0, n_far, left, near)):
            consider(query, segment, near[i])


cdef inline int sketched(Query* query, const Rows* segment, const uint32_t* rows, Py_ssize_t first, int n,
                         double radius, uint32_t* kept) noexcept nogil:
    cdef uint32_t limit = <uint32_t>min(radius / query.form.lane_unit + 1e-6, 65535.0)
    cdef uint32_t sums[BLOCK]
    return <int>sketch_filter(query.cpu, &query.probe, segment.sketches, <uint32_t>segment.n_rows, rows,
                              <uint32_t>first, n, limit, kept, sums)


cdef double level_beyond(const Form* form, int field, double radius) noexcept nogil:
    # A level from which the field alone puts a record outside the radius, if there is one.
    cdef double low, high, wanted = radius * (1 + 1e-9) + 1e-12
    cdef int level
    for level in range(TOP_LEVEL):
        low = form.tangent[field] * table_value(form, field, level)
        high = form.tangent[field] * table_value(form, field, level + 1)
        if high > wanted:
            return level + (wanted - low) / (high - low)
    return INFINITY


cdef double place_on_axes(Text vector, double step, uint8_t* steps, Py_ssize_t n) noexcept nogil:
    # Writes the coordinates in whole steps, modulo 256, and returns how far rounding moved the vector.
    cdef Py_ssize_t i
    cdef float coordinate
    cdef double exact, rounded, moved = 0
    memset(steps, 0, n)
    for i in range(min(n, vector.size // 4)):
        memcpy(&coordinate, vector.data + 4 * i, 4)
        exact = coordinate / step
        exact = min(exact, 1e9) if exact > -1e9 else -1e9  # Clamping brings no two vectors further apart.
        rounded = floor(exact + 0.5)
        steps[i] = <uint8_t>(<int>rounded & 255)
        moved += (exact - rounded) * (exact - rounded)
    return sqrt(moved)


def tabulate_axes(SegmentView view not None, Py_ssize_t field, Py_ssize_t n_axes, double step):
    """The first coordinates of each row's vector, by row, then axis."""
    cdef const Rows* segment = &view.rows
    cdef Py_ssize_t row
    if not (0 <= field < segment.width and n_axes > 0 and step > 0):
        raise ValueError("no such field, or no axes, or the step is not positive")
    table = np.empty((segment.n_rows, n_axes), np.uint8)
    cdef uint8_t[:, ::1] out = table
    with nogil:
        for row in range(segment.n_rows):
            place_on_axes(stored(segment, row, field), step, &out[row, 0], n_axes)
    return table


def distances_to(Mahalanobis metric not None, SegmentView view not None, Py_ssize_t prototype):
    """The distance from one row to every row. Each distinct value of a field is compared once."""
    cdef const Form* form = &metric.form
    cdef const Rows* segment = &view.rows
    if segment.width != form.n_fields + 2 or not 0 <= prototype < segment.n_rows:
        raise ValueError("the segment lacks this metric's fields, or the row")
    cdef Py_ssize_t starts[MAX_FIELDS + 1]
    cdef double parts[MAX_FIELDS]
    cdef Py_ssize_t row, code
    cdef int field
    cdef Text own[MAX_FIELDS]
    starts[0] = 0
    for field in range(form.n_fields):
        starts[field + 1] = starts[field] + segment.columns[field].n_values
    result = np.empty(segment.n_rows)
    cdef double[::1] out = result, by_value = np.empty(starts[form.n_fields])
    with nogil:
        for field in range(form.n_fields):
            own[field] = stored(segment, prototype, field)
        for field in range(form.n_fields):
            for code in range(starts[field + 1] - starts[field]):
                by_value[starts[field] + code] = 0 if not is_metric_in(form.comparers, segment, field) else (
                    field_distance(form, field, own, value_of(segment.columns + field, <uint32_t>code)))
        for row in range(segment.n_rows):
            for field in range(form.n_fields):
                code = starts[field] + segment.codes[row * segment.width + field]
                parts[field] = by_value[code if code < starts[field + 1] else starts[field]]
            out[row] = combine(form.matrix, parts, form.n_fields)
    return result
