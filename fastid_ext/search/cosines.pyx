"""Searches a field whose level is a cosine: reads the lists of the values that share enough bits."""

from libc.math cimport ceil, sqrt
from libc.stdint cimport uint32_t, uint64_t

from fastid_ext.compare.comparison cimport BIT_WORDS, N_BITS, NO_LEVEL, TOP_LEVEL, level_by_bits
from fastid_ext.compare.mahalanobis cimport distance_at, table_value
from fastid_ext.index.dictionary cimport Dictionary, rows_of
from fastid_ext.index.shortcuts cimport PLANE_SETS, Shortcuts, plane_filter
from fastid_ext.index.sketch cimport prefetch
from fastid_ext.search.lists cimport Pending, flush, read_rows, unread_bound

cdef enum:
    MOST_BLOCKS = 8  # filtered between two looks at the radius


cdef struct Bar:
    # A value whose cosine with the query's is less than `cosine` puts every unread row beyond `radius`.
    double cosine
    double radius


cdef void raise_bar(const Query* query, const uint8_t* depths, Bar* bar) noexcept nogil:
    cdef double low = 0, high = TOP_LEVEL, middle
    cdef int _
    if bar.radius == query.radius:
        return
    for _ in range(8):
        middle = (low + high) / 2
        if unread_bound(query, depths, distance_at(query.form, query.spread_field, middle)) > query.radius:
            high = middle
        else:
            low = middle
    bar[0] = Bar(max(1 - high / TOP_LEVEL - 1e-9, 0.0), query.radius)


cdef void read_codes(Query* query, const Rows* segment, const uint32_t* codes, Py_ssize_t n) noexcept nogil:
    cdef const Dictionary* column = segment.columns + query.spread_field
    cdef Pending pending
    cdef Py_ssize_t i
    pending.size = 0
    for i in range(n):
        prefetch(rows_of(column, codes[i]).items)
    for i in range(n):
        read_rows(query, segment, &pending, rows_of(column, codes[i]))
    flush(query, segment, &pending)


cdef void read_by_planes(Query* query, const Rows* segment, const uint8_t* depths, const uint64_t* bits,
                         Bar* bar) noexcept nogil:
    # Outwards from the values with as many bits as the query's, which shrink the radius soonest.
    cdef const Shortcuts* shortcuts = segment.shortcuts + query.spread_field
    cdef const uint64_t* planes[N_BITS]
    cdef uint32_t kept[MOST_BLOCKS * PLANE_SETS]
    cdef Py_ssize_t i, first, n, n_kept, low = 0, high, step = 1
    cdef int bit, least, size = 0
    cdef bint upwards = True
    for bit in range(N_BITS):
        planes[size] = shortcuts.planes + bit * shortcuts.n_blocks * (PLANE_SETS // 64)
        size += bits[bit // 64] >> bit % 64 & 1
    while low + 1 < shortcuts.n_blocks and shortcuts.plane_sizes[low + 1] < size:
        low += 1
    high = low
    while low > 0 or high < shortcuts.n_blocks:
        n = min(step, shortcuts.n_blocks - high if upwards else low)
        first = high if upwards else low - n
        low, high, upwards = min(low, first), max(high, first + n), not upwards
        step = min(step + 1, <Py_ssize_t>MOST_BLOCKS)
        if not n:
            continue
        raise_bar(query, depths, bar)
        least = <int>ceil(bar.cosine * sqrt(<double>size * shortcuts.plane_sizes[first]))
        if least <= size:
            n_kept = plane_filter(query.cpu, planes, size, least, first, n, kept)
            for i in range(n_kept):
                kept[i] = shortcuts.plane_codes[kept[i]]
            read_codes(query, segment, kept, n_kept)
            query.n_visited += n * size


cdef void read_one_by_one(Query* query, const Rows* segment, const uint8_t* depths, const uint64_t* bits,
                          Bar* bar) noexcept nogil:
    cdef const Dictionary* column = segment.columns + query.spread_field
    cdef uint32_t code
    for code in range(1, column.n_values):
        raise_bar(query, depths, bar)
        if level_by_bits(bits, column.bits + <size_t>code * BIT_WORDS) <= TOP_LEVEL * (1 - bar.cosine):
            read_codes(query, segment, &code, 1)
    query.n_visited += column.n_values


cdef bint prove_by_bits(Query* query, const Rows* segment, const uint8_t* depths) noexcept nogil:
    # Returns whether that settles it: only beside the planes are the rows that lack the field listed.
    cdef const Shortcuts* shortcuts = segment.shortcuts + query.spread_field
    cdef Bar bar = Bar(0, -1)
    cdef Pending pending
    cdef int value
    for value in range(query.offers[query.spread_field].n_values):
        if shortcuts.planes:
            read_by_planes(query, segment, depths, query.bits[value], &bar)
        else:
            read_one_by_one(query, segment, depths, query.bits[value], &bar)
    if unread_bound(query, depths, table_value(query.form, query.spread_field, NO_LEVEL)) > query.radius:
        return True
    pending.size = 0
    read_rows(query, segment, &pending, shortcuts.lacking)
    flush(query, segment, &pending)
    return shortcuts.planes != NULL
