"""Makes the arrays that speed the search of a large column. No answer depends on them."""

from fastid_ext.compare.comparison cimport BIT_WORDS, N_BITS, Comparison
from fastid_ext.compare.mahalanobis cimport N_LANES
from fastid_ext.index.dictionary cimport Dictionary, value_of
from fastid_ext.index.segment cimport SegmentView
from fastid_ext.index.sketch cimport popcount64, prefetch
from fastid_ext.search.scan cimport NEAR_ROOM

import numpy as np

cdef enum:
    AHEAD = 16
    LONG_LIST = 8  # A shorter one is read as quickly through the sketches.
    MOST_COLUMNS = 8  # This and PRINT_LANES hold the prints to 80 bytes a row.
    ROWS_A_VALUE = 8  # With fewer, neighbours would take longer to find than the rest of a build.
    NEAR_A_ROW = 3  # the most neighbours kept, for each row of the segment


def columns_to_print(SegmentView view not None):
    """The fields whose lists are long, yet worth reading. The most selective comes first."""
    cdef const Dictionary* column
    typical = {}
    for field in range(min(view.rows.width - 2, N_LANES) if view.rows.n_rows >= 4 * LONG_LIST else 0):
        if view.rows.shortcuts[<int>field].masses:  # A text is found by its grams.
            continue
        column = view.rows.columns + <int>field
        sizes = np.diff(<const uint32_t[:column.n_values + 1]>column.starts).astype(float)
        typical[field] = np.square(sizes).sum() / max(column.n_rows, 1)
    chosen = [field for field, size in typical.items() if LONG_LIST <= size <= view.rows.n_rows / 4]
    return sorted(chosen, key=typical.get)[:MOST_COLUMNS]


def make_shortcuts(SegmentView view not None, int field, list printed, Comparison comparison not None):
    """The arrays by name. `printed` comes from `columns_to_print`, and the view's arrays must be sound."""
    cdef const Dictionary* column = view.rows.columns + field
    arrays = {}
    if others := [other for other in printed if other != field][:PRINT_LANES]:
        arrays["printed"] = np.array(others, np.uint8)
        arrays["prints"] = _prints(column, view.rows.sketches, arrays["printed"])
    if comparison.comparer.depth > 1 and column.n_values <= view.rows.n_rows // ROWS_A_VALUE:
        arrays |= _neighbours(column, comparison, NEAR_A_ROW * view.rows.n_rows)
    return arrays


def make_planes(dictionary, Py_ssize_t n_rows):
    """The arrays by name, for a column whose dictionary has `bits`. Few values are as soon read whole."""
    bits = dictionary["bits"]
    sizes = (bits[:, BIT_WORDS - 1] >> 48).astype(np.uint16)
    order = np.argsort(sizes, kind="stable")[np.count_nonzero(sizes == 0):].astype(np.uint32)
    if len(order) < PLANE_SETS // 2:
        return {}
    codes = np.pad(order, (0, PLANE_SETS - 1 - (len(order) - 1) % PLANE_SETS))
    cdef const uint64_t[:, ::1] sets = bits
    cdef const uint32_t[::1] code_at = order
    cdef uint64_t[:, ::1] planes = np.zeros((N_BITS, len(codes) // 64), np.uint64)
    cdef Py_ssize_t at, word, bit
    cdef uint64_t left
    with nogil:
        for at in range(code_at.shape[0]):
            for word in range(BIT_WORDS):
                left = sets[code_at[at], word]
                while left:
                    bit, left = 64 * word + popcount64(~left & (left - 1)), left & (left - 1)
                    if bit < N_BITS:
                        planes[bit, at // 64] |= <uint64_t>1 << at % 64
    lacking = np.ones(n_rows, bool)
    lacking[dictionary["rows"][np.repeat(sizes > 0, np.diff(dictionary["starts"]))]] = False
    return {"planes": planes.base, "plane_codes": codes, "plane_sizes": sizes[order[::PLANE_SETS]],
            "lacking": np.flatnonzero(lacking).astype(np.uint32)}


cdef _prints(const Dictionary* column, const uint32_t* sketches, const uint8_t[::1] printed):
    cdef Py_ssize_t i, lane, n_lanes = printed.shape[0]
    shape = (column.n_rows + PRINT_ROWS - 1) // PRINT_ROWS, n_lanes, PRINT_ROWS
    space = np.zeros(np.prod(shape) + 32, np.uint16)
    start = -space.__array_interface__["data"][0] % 64 // 2
    cdef uint16_t[:, :, ::1] prints = space[start:start + np.prod(shape)].reshape(shape)
    with nogil:
        for i in range(column.n_rows):
            if i + AHEAD < column.n_rows:
                prefetch(sketches + <size_t>column.rows[i + AHEAD] * N_LANES)
            for lane in range(n_lanes):
                prints[i // PRINT_ROWS, lane, i % PRINT_ROWS] = print_of_signature(
                    sketches[<size_t>column.rows[i] * N_LANES + printed[lane]])
    return prints.base


cdef dict _neighbours(const Dictionary* column, Comparison comparison, Py_ssize_t most):
    cdef uint32_t[::1] starts = np.zeros(column.n_values + 1, np.uint32)
    cdef uint32_t[::1] near = np.empty(most + NEAR_ROOM, np.uint32)
    cdef Py_ssize_t code, n = 0
    with nogil:
        for code in range(1, column.n_values):
            n = comparison.comparer.find_near(column, value_of(column, code), &near[starts[code]], NEAR_ROOM)
            if n < 0 or starts[code] + n > most:
                n = -1
                break
            starts[code + 1] = starts[code] + n
    return {} if n < 0 else {"near_starts": starts.base, "near": near.base[:starts[column.n_values]].copy()}
