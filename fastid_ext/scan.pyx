"""The `auto` engine: reads lists of rows until it can prove that every other row is outside the radius.

Once the rows that equal the query in a field have been read, any unread row is at least one level away in
that field, or lacks it. Once the rows one slip away have been read too, it is at least two. D rises with
every field, so these floors bound the distance of every unread row. The cheapest lists are read first, and
each hit shrinks the radius that has to be proved. When lists would cost more than a scan, all the rows are
filtered instead.
"""

from libc.math cimport INFINITY
from libc.string cimport memcpy

from fastid_ext.compare.comparison cimport NO_LEVEL
from fastid_ext.dictionary cimport Span, bucket_bounds, bucket_of, find_code, rows_of
from fastid_ext.mahalanobis cimport Form, combine, table_value
from fastid_ext.nearest cimport consider
from fastid_ext.prototypes cimport filter_by_prototypes
from fastid_ext.sketch cimport prefetch, sketch_filter

cdef enum:
    BLOCK = 1024  # rows filtered between two looks at the radius
    SEED_ROWS = 64  # lists this short are read in every segment before any proof starts
    LOOKUP_ROWS = 100  # finding a value's neighbours takes about as long as reading this many rows
    SCAN_SPEEDUP = 3  # a scan reads this many rows in the time that a list reads one


cdef struct Pending:
    # Rows gathered from short lists, so that the filter can fetch ahead across them.
    uint32_t rows[BLOCK]
    Py_ssize_t size


cdef void sift(Query* query, const Rows* segment, const uint32_t* rows, Py_ssize_t first,
               Py_ssize_t n) noexcept nogil:
    cdef uint32_t kept[BLOCK]
    cdef uint32_t limit = <uint32_t>min(query.radius / query.form.lane_unit + 1e-6, 65535.0)
    cdef Py_ssize_t i, n_kept = sketch_filter(
        query.cpu, &query.probe, segment.sketches, <uint32_t>segment.n_rows, rows, <uint32_t>first,
        n, limit, kept)
    query.n_visited += n
    for i in range(n_kept):
        prefetch(segment.codes + kept[i] * segment.width)
    for i in range(n_kept):
        consider(query, segment, kept[i])


cdef void flush(Query* query, const Rows* segment, Pending* pending) noexcept nogil:
    if pending.size:
        sift(query, segment, pending.rows, 0, pending.size)
    pending.size = 0


cdef void read_rows(Query* query, const Rows* segment, Pending* pending, Span rows) noexcept nogil:
    cdef Py_ssize_t n
    while rows.size:
        n = min(rows.size, BLOCK - pending.size)
        memcpy(pending.rows + pending.size, rows.items, n * sizeof(uint32_t))
        pending.size += n
        rows = Span(rows.items + n, rows.size - n)
        if pending.size == BLOCK:
            flush(query, segment, pending)


cdef inline int n_values(const Query* query, int field) noexcept nogil:
    return query.n_variants if field == query.form.first_name or field == query.form.last_name else 1


cdef void read_equal(Query* query, const Rows* segment, Progress* progress, int field,
                     Pending* pending) noexcept nogil:
    cdef int variant
    for variant in range(n_values(query, field)):
        read_rows(query, segment, pending, rows_of(segment.columns + field, progress.codes[variant][field]))
    progress.spent += progress.costs[field]
    progress.depths[field] = 1
    progress.costs[field] = INFINITY if query.form.rules[field].depth < 2 else LOOKUP_ROWS


cdef void seed(Query* query, const Rows* segment, Progress* progress) noexcept nogil:
    cdef const Form* form = query.form
    cdef Pending pending
    cdef int field, variant
    cdef uint32_t code
    cdef bint present
    pending.size, progress.spent = 0, 0
    for field in range(form.n_fields):
        for variant in range(n_values(query, field)):
            prefetch(bucket_bounds(segment.columns + field, query.keys[variant][field]))
    for field in range(form.n_fields):
        for variant in range(n_values(query, field)):
            prefetch(bucket_of(segment.columns + field, query.keys[variant][field]).items)
    for field in range(form.n_fields):
        progress.depths[field], progress.costs[field], present = 0, 0, False
        for variant in range(n_values(query, field)):
            code = 0
            if query.values[variant][field].size:
                code = find_code(
                    segment.columns + field, query.values[variant][field], query.keys[variant][field])
                present = True
            progress.codes[variant][field] = code
            progress.costs[field] += rows_of(segment.columns + field, code).size
        if not present or not form.rules[field].depth:
            progress.costs[field] = INFINITY
    for field in range(form.n_fields):
        if progress.costs[field] <= SEED_ROWS:
            read_equal(query, segment, progress, field, &pending)
    flush(query, segment, &pending)


cdef inline double floor_at(const Form* form, int field, int depth) noexcept nogil:
    return min(table_value(form, field, depth), table_value(form, field, NO_LEVEL))


cdef double unread_bound(const Query* query, const uint8_t* depths) noexcept nogil:
    cdef const Form* form = query.form
    cdef double parts[MAX_FIELDS]
    cdef double bound = INFINITY
    cdef int variant, field
    for variant in range(query.n_variants):
        for field in range(form.n_fields):
            if query.values[variant][field].size:
                parts[field] = floor_at(form, field, depths[field])
            else:
                parts[field] = table_value(form, field, NO_LEVEL)
        bound = min(bound, combine(form.matrix, parts, form.n_fields))
    return bound


cdef int best_step(const Query* query, const Progress* progress, double shortfall) noexcept nogil:
    # The field whose next lists close the most of the shortfall for each row read; -1 if none helps.
    cdef const Form* form = query.form
    cdef double gain, worth, best_worth = 0
    cdef int field, depth, best = -1
    for field in range(form.n_fields):
        if progress.costs[field] < INFINITY:
            depth = progress.depths[field]
            gain = form.tangent[field] * (floor_at(form, field, depth + 1) - floor_at(form, field, depth))
            worth = min(gain, shortfall) / (progress.costs[field] + 1)
            if worth > best_worth:
                best, best_worth = field, worth
    return best


cdef bint prove_by_lists(Query* query, const Rows* segment, Progress* progress) noexcept nogil:
    cdef const Form* form = query.form
    cdef uint32_t near[NEAR_ROOM]
    cdef Py_ssize_t near_start[MAX_FIELDS]
    cdef Py_ssize_t near_stop[MAX_FIELDS]
    cdef uint8_t deepest[MAX_FIELDS]
    cdef Py_ssize_t i, n_found, n_near = 0
    cdef Pending pending
    cdef int field, variant
    cdef double bound = unread_bound(query, progress.depths), reach
    if bound > query.radius:
        return True
    pending.size = 0
    for field in range(form.n_fields):
        near_start[field] = -1
        deepest[field] = form.rules[field].depth
    reach = unread_bound(query, deepest)

    while bound <= query.radius:
        field = best_step(query, progress, query.radius - bound + 1e-9)
        # Lists that cannot complete the proof may still shrink the radius, but they get less time.
        if field < 0 or (progress.spent + progress.costs[field]) * SCAN_SPEEDUP * (
                1 if reach > query.radius else 8) > segment.n_rows:
            return False
        if progress.depths[field] == 0:
            read_equal(query, segment, progress, field, &pending)
        elif near_start[field] < 0:
            near_start[field], progress.costs[field] = n_near, 0
            progress.spent += LOOKUP_ROWS
            for variant in range(n_values(query, field)):
                if query.values[variant][field].size:
                    n_found = form.rules[field].find_near(
                        segment.columns + field, query.values[variant][field], near + n_near,
                        NEAR_ROOM - n_near)
                    if n_found < 0:
                        progress.costs[field] = INFINITY
                        break
                    n_near += n_found
            near_stop[field] = n_near
            for i in range(near_start[field], n_near):
                progress.costs[field] += rows_of(segment.columns + field, near[i]).size
            continue
        else:
            for i in range(near_start[field], near_stop[field]):
                prefetch(rows_of(segment.columns + field, near[i]).items)
            for i in range(near_start[field], near_stop[field]):
                read_rows(query, segment, &pending, rows_of(segment.columns + field, near[i]))
            progress.spent += progress.costs[field]
            progress.depths[field], progress.costs[field] = 2, INFINITY
        flush(query, segment, &pending)
        bound = unread_bound(query, progress.depths)
    return True


cdef void prove(Query* query, const Rows* segment, Progress* progress) noexcept nogil:
    cdef Py_ssize_t first = 0, n = 32
    if prove_by_lists(query, segment, progress):
        return
    if segment.n_prototypes:
        filter_by_prototypes(query, segment)
        return
    while first < segment.n_rows:
        sift(query, segment, NULL, first, min(n, segment.n_rows - first))
        first, n = first + n, min(2 * n, BLOCK)
