from libc.math cimport sqrt
from libc.stdint cimport int32_t, uint32_t

from fastid_ext.compare.comparison cimport N_LEVELS, Comparer, level_of, rank_of
from fastid_ext.text.records cimport Cells, Text, cell
from fastid_ext.text.values cimport MAX_LISTED_WORDS, is_among, listed_words


cdef enum:
    MAX_FIELDS = 128
    N_LANES = 16


cdef struct Form:
    # D = sqrt(d'Md), where d holds each field's level looked up in its table.
    int n_fields
    int lenders[3]  # the given, middle and family name, or -1. The outer two take the others' words.
    const Comparer* comparers
    const int32_t* caps  # the level from which a field's table is flat
    const double* tables
    const double* matrix
    const double* tangent  # tangent'd <= D for every d
    double lane_unit  # the tangent's terms for the first fields, in whole units, rounded down:
    uint32_t lane_costs[N_LANES]  # one byte for each of the levels 1 to 4
    uint32_t lane_missing[N_LANES]


cdef inline double table_value(const Form* form, int field, int level) noexcept nogil:
    return form.tables[field * N_LEVELS + level]


cdef inline int query_words(const Form* form, int field, const Text* query, Text* words) noexcept nogil:
    # The words that the query offers for a field. `words` has room for three cells'.
    cdef int i, n = 0
    if field != form.lenders[0] and field != form.lenders[2]:
        return listed_words(query[field], words)
    for i in range(3):
        if form.lenders[i] >= 0:
            n += listed_words(query[form.lenders[i]], words + n)
    return n


cdef inline double field_level(const Form* form, int field, const Text* query, Text other,
                               int cap) noexcept nogil:
    # Between the cells of a query and one cell of a record.
    cdef double level = level_of(form.comparers + field, query[field], other, cap)
    cdef Text ours[3 * MAX_LISTED_WORDS]
    cdef Text theirs[MAX_LISTED_WORDS]
    cdef int i, n_theirs
    if form.comparers[field].by_words and rank_of(level) > 1:
        n_theirs = listed_words(other, theirs)
        for i in range(query_words(form, field, query, ours)):
            if is_among(ours[i], theirs, n_theirs):
                return 1
    return level


cdef inline double field_distance(const Form* form, int field, const Text* query, Text other) noexcept nogil:
    return distance_at(form, field, field_level(form, field, query, other, form.caps[field]))


cdef inline double distance_at(const Form* form, int field, double level) noexcept nogil:
    cdef int whole = <int>level
    cdef double low = table_value(form, field, whole)
    return low if level == whole else low + (level - whole) * (table_value(form, field, whole + 1) - low)


cdef inline double combine(const double* matrix, const double* distances, int n_fields) noexcept nogil:
    # With no negative entry, and one order of operations, the result rises with every distance even
    # after rounding. So lower bounds on the fields give a lower bound on D.
    cdef double pulls[MAX_FIELDS]  # summed side by side, so that no addition waits for the last
    cdef double total = 0
    cdef Py_ssize_t i, j, n, first = 0
    while first < n_fields:  # Only a caller's own matrix is so wide that it takes several turns.
        n = min(n_fields - first, <Py_ssize_t>MAX_FIELDS)
        for j in range(n):
            pulls[j] = matrix[first + j] * distances[0]
        for i in range(1, n_fields):
            if distances[i] != 0:
                for j in range(n):
                    pulls[j] += matrix[i * n_fields + first + j] * distances[i]
        for j in range(n):
            total += distances[first + j] * pulls[j]
        first += n
    return sqrt(total) if not total < 0 else 0


cdef inline void load_cells(const Form* form, const Cells* cells, Py_ssize_t row, Text* out) noexcept nogil:
    cdef int field
    for field in range(form.n_fields):
        out[field] = cell(cells, row, field)


cdef class Mahalanobis:
    cdef Form form
    cdef object arrays
