"""The learned distance between two records."""

from libc.stdint cimport int64_t

from fastid_ext.compare.comparison cimport NO_LEVEL, TOP_LEVEL, TRANSPOSED, pack_comparers
from fastid_ext.text.records cimport Records, cell, check_pairs

import numpy as np

FIELD_LIMIT = MAX_FIELDS
SKETCHED_FIELDS = N_LANES


cdef class Mahalanobis:
    """A metric ready for the kernels.

    `lenders` holds the given, middle and family name, whose words may stand in the wrong one, or -1 for each
    that is lacking.
    """

    def __init__(self, comparisons, tables, matrix, lenders=(-1, -1, -1)):
        cdef bytearray comparers = pack_comparers(comparisons)
        tables, matrix = np.array(tables, np.float64, order="C"), np.array(matrix, np.float64, order="C")
        _check(comparisons, tables, matrix)
        if not -1 <= min(lenders) <= max(lenders) < len(comparisons):
            raise ValueError("the lenders must be fields")
        far = tables[:, TOP_LEVEL]
        caps = np.maximum((tables[:, :TRANSPOSED] < far[:, None]).sum(axis=1), 1).astype(np.int32)
        # D is a norm, so it lies above its tangent at any point. Most records that the search meets
        # differ from the query in nearly every field, so that is where the tangent should touch.
        pull = (matrix * far).sum(axis=1)
        tangent = pull / max(np.sqrt((pull * far).sum()), 1e-300) * (1 - 1e-6)
        costs = (tangent[:, None] * tables)[:N_LANES]
        unit = max(costs.max(), 1e-300) / 255
        steps = np.floor(costs / unit).astype(np.int64).clip(0, 255)
        for lane in range(N_LANES):
            row = steps[lane].tolist() if lane < len(steps) else [0] * N_LEVELS
            self.form.lane_costs[lane] = row[1] | row[2] << 8 | row[3] << 16 | row[4] << 24
            self.form.lane_missing[lane] = row[NO_LEVEL]

        cdef const int32_t[::1] cap_view = caps
        cdef const double[::1] table_view = tables.ravel(), matrix_view = matrix.ravel()
        cdef const double[::1] tangent_view = tangent
        self.arrays = comparers, caps, tables, matrix, tangent
        self.form.n_fields, self.form.lane_unit = len(comparisons), unit
        self.form.lenders = lenders
        self.form.comparers, self.form.caps = <const Comparer*><char*>comparers, &cap_view[0]
        self.form.tables, self.form.matrix = &table_view[0], &matrix_view[0]
        self.form.tangent = &tangent_view[0]

    def distances(self, Records a not None, const int64_t[::1] a_rows, Records b not None,
                  const int64_t[::1] b_rows):
        """D for each pair of rows."""
        cdef const Form* form = &self.form
        check_pairs(a, a_rows, b, b_rows, form.n_fields)
        result = np.empty(a_rows.shape[0])
        cdef double[::1] out = result
        cdef double parts[MAX_FIELDS]
        cdef Text query[MAX_FIELDS]
        cdef Py_ssize_t pair
        cdef int field
        with nogil:
            for pair in range(a_rows.shape[0]):
                load_cells(form, &a.cells, a_rows[pair], query)
                for field in range(form.n_fields):
                    parts[field] = field_distance(form, field, query, cell(&b.cells, b_rows[pair], field))
                out[pair] = combine(form.matrix, parts, form.n_fields)
        return result

    def levels(self, Records a not None, const int64_t[::1] a_rows, Records b not None,
               const int64_t[::1] b_rows):
        """Each field's level for each pair of rows, whatever the tables."""
        cdef const Form* form = &self.form
        check_pairs(a, a_rows, b, b_rows, form.n_fields)
        result = np.empty((a_rows.shape[0], form.n_fields))
        cdef double[:, ::1] out = result
        cdef Text query[MAX_FIELDS]
        cdef Py_ssize_t pair
        cdef int field
        with nogil:
            for pair in range(a_rows.shape[0]):
                load_cells(form, &a.cells, a_rows[pair], query)
                for field in range(form.n_fields):
                    out[pair, field] = field_level(
                        form, field, query, cell(&b.cells, b_rows[pair], field), TOP_LEVEL)
        return result


def _check(comparisons, tables, matrix):
    n = len(comparisons)
    if not 0 < n <= MAX_FIELDS or tables.shape != (n, N_LEVELS) or matrix.shape != (n, n):
        raise ValueError("the tables and the matrix must have one row a field")
    if not (np.isfinite(tables).all() and np.isfinite(matrix).all() and min(tables.min(), matrix.min()) >= 0):
        raise ValueError("the tables and the matrix must be finite and not negative")
    rising = (np.diff(tables[:, :TRANSPOSED]) >= 0).all() and (tables[:, TRANSPOSED] >= tables[:, 1]).all()
    if not rising or tables[:, 0].any():
        raise ValueError("each table must rise from zero")
    if any(table[each.top_level] != table[TOP_LEVEL] for table, each in zip(tables, comparisons)):
        raise ValueError("each table must be flat from its comparison's top level")
