"""The `auto` engine: reads lists of rows until it can prove that every other row is outside the radius.

Once the rows that equal the query in a field have been read, any unread row is at least one level away in
that field, or lacks it. Once the rows one slip away have been read too, it is at least two. D rises with
every field, so these floors bound the distance of every unread row. The cheapest lists are read first, and
each hit shrinks the radius that has to be proved. When lists would cost more than a scan, all the rows are
filtered instead.
"""

from libc.math cimport INFINITY
from libc.string cimport memcpy

from fastid_ext.compare.mahalanobis cimport Form
from fastid_ext.compare.weighed cimport MOST_WEIGHED
from fastid_ext.index.dictionary cimport Dictionary, Span, bucket_bounds, bucket_of, checked_span, find_code
from fastid_ext.index.dictionary cimport likely_code, rows_of, value_of
from fastid_ext.index.shortcuts cimport Shortcuts
from fastid_ext.index.sketch cimport prefetch
from fastid_ext.search.cosines cimport prove_by_bits
from fastid_ext.search.grams cimport prove_by_grams, texts_to_read
from fastid_ext.search.lists cimport BLOCK, Pending, cost_of, floor_at, flush, read_lists, sift, unread_bound
from fastid_ext.search.prototypes cimport filter_by_prototypes
from fastid_ext.search.query cimport Offer

cdef enum:
    # Costs, as `cost_of` gives them, tuned on one and ten million patients
    SEED_ROWS = 16  # lists this cheap are read in every segment before any proof starts
    LOOKUP_ROWS = 80  # of finding a value's neighbours
    STORED_LOOKUP_ROWS = 10  # or of fetching them
    SCAN_SPEEDUP = 3  # a scan reads this many rows for the cost of one
    PLANE_SPEEDUP = 1000  # the planes this many, as tuned on a million full names
    PLANE_START_ROWS = 800  # and the rows that pass them cost this
    GRAM_SPEEDUP = 200  # A text's grams search this many rows for the cost of one.


cdef void go_deeper(Query* query, const Rows* segment, Progress* progress, int field, const uint32_t* codes,
                    Py_ssize_t n_codes, Pending* pending) noexcept nogil:
    read_lists(query, segment, progress.depths, field, codes, n_codes, pending)
    progress.spent += progress.costs[field]
    progress.depths[field] += 1
    progress.costs[field] = INFINITY


cdef void read_equal(Query* query, const Rows* segment, Progress* progress, int field,
                     Pending* pending) noexcept nogil:
    cdef const uint32_t* codes = progress.codes + query.offers[field].first
    cdef const Shortcuts* shortcuts = segment.shortcuts + field
    cdef bint is_known = shortcuts.near and query.offers[field].n_values and codes[0]
    if is_known:
        prefetch(shortcuts.near + shortcuts.near_starts[codes[0]])
    go_deeper(query, segment, progress, field, codes, query.offers[field].n_values, pending)
    if query.form.comparers[field].depth > 1:
        progress.costs[field] = STORED_LOOKUP_ROWS if is_known else LOOKUP_ROWS


cdef void fetch_entries(const Query* query, const Rows* segments, Py_ssize_t n_segments) noexcept nogil:
    # Each step of looking a value up is a cache miss, so all the values take it together, in every segment.
    cdef const Dictionary* column
    cdef Py_ssize_t at
    cdef uint32_t code
    cdef Offer offer
    cdef int step, field, i
    for step in range(4):
        for at in range(n_segments):
            for field in range(query.form.n_fields):
                column, offer = segments[at].columns + field, query.offers[field]
                for i in range(offer.first, offer.first + offer.n_values):
                    if step == 0:
                        prefetch(bucket_bounds(column, query.terms[i].key))
                    elif step == 1:
                        prefetch(bucket_of(column, query.terms[i].key).items)
                    elif step == 2:
                        code = likely_code(column, query.terms[i].key)
                        prefetch(column.offsets + code)
                        prefetch(column.starts + code)
                    else:
                        prefetch(value_of(column, likely_code(column, query.terms[i].key)).data)


cdef void seed(Query* query, const Rows* segment, Progress* progress) noexcept nogil:
    cdef const Form* form = query.form
    cdef Pending pending
    cdef Offer offer
    cdef int field, i
    pending.size, progress.spent, query.codes = 0, 0, progress.codes
    for field in range(form.n_fields):
        progress.depths[field], offer = 0, query.offers[field]
        for i in range(offer.first, offer.first + offer.n_values):
            progress.codes[i] = find_code(segment.columns + field, query.terms[i].text, query.terms[i].key)
            prefetch(rows_of(segment.columns + field, progress.codes[i]).items)
            if segment.shortcuts[field].near:
                prefetch(segment.shortcuts[field].near_starts + progress.codes[i])
        progress.costs[field] = cost_of(query, segment, field, progress.codes + offer.first, offer.n_values)
        if not (offer.whole and offer.n_values + offer.n_words and form.comparers[field].depth):
            progress.costs[field] = INFINITY
    for field in range(form.n_fields):
        if progress.costs[field] <= SEED_ROWS:
            read_equal(query, segment, progress, field, &pending)
    flush(query, segment, &pending)


cdef Py_ssize_t find_near(const Query* query, const Rows* segment, const Progress* progress, int field,
                          uint32_t* codes, Py_ssize_t room) noexcept nogil:
    # The codes whose lists hold every row at level 1 or TRANSPOSED. -1 if they exceed `room`.
    cdef const Dictionary* column = segment.columns + field
    cdef const Shortcuts* shortcuts = segment.shortcuts + field
    cdef Offer offer = query.offers[field]
    cdef Py_ssize_t n_found, n = 0
    cdef Span known
    cdef int i
    for i in range(offer.first, offer.first + offer.n_values + offer.n_words):
        if n == room:
            return -1
        if i >= offer.first + offer.n_values:
            codes[n], n_found = find_code(column, query.terms[i].text, query.terms[i].key), 1
        elif shortcuts.near and progress.codes[i]:
            known = checked_span(shortcuts.near_starts + progress.codes[i], shortcuts.near, shortcuts.n_near)
            n_found = known.size if known.size <= room - n else -1
            memcpy(codes + n, known.items, max(n_found, 0) * sizeof(uint32_t))
        else:
            n_found = query.form.comparers[field].find_near(column, query.terms[i].text, codes + n, room - n)
        if n_found < 0:
            return -1
        n += n_found
    return n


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


cdef double most_for_lists(const Query* query, const Rows* segment, double reach) noexcept nogil:
    # What the other way to a proof would cost.
    cdef double scan = <double>query.stop / SCAN_SPEEDUP
    cdef int fields[MOST_WEIGHED]
    if query.has_text and texts_to_read(query, segment, fields):
        return min(scan, <double>segment.n_rows / GRAM_SPEEDUP + LOOKUP_ROWS)
    if query.spread_field < 0:
        # Lists that cannot complete the proof may still shrink the radius, but they get less time.
        return scan if reach > query.radius else scan / 8
    if segment.shortcuts[query.spread_field].planes:
        return min(scan, <double>segment.n_rows / PLANE_SPEEDUP + PLANE_START_ROWS)
    return scan


cdef bint prove_by_lists(Query* query, const Rows* segment, Progress* progress) noexcept nogil:
    cdef const Form* form = query.form
    cdef uint32_t near[NEAR_ROOM]
    cdef Py_ssize_t near_start[MAX_FIELDS]
    cdef Py_ssize_t near_size[MAX_FIELDS]
    cdef uint8_t deepest[MAX_FIELDS]
    cdef Py_ssize_t n_found, n_near = 0
    cdef Pending pending
    cdef int field
    cdef double bound = unread_bound(query, progress.depths), reach
    if bound > query.radius:
        return True
    pending.size = 0
    for field in range(form.n_fields):
        near_start[field] = -1
        deepest[field] = form.comparers[field].depth
    reach = unread_bound(query, deepest)

    while bound <= query.radius:
        field = best_step(query, progress, query.radius - bound + 1e-9)
        if field < 0 or progress.spent + progress.costs[field] > most_for_lists(query, segment, reach):
            return False
        if progress.depths[field] == 0:
            read_equal(query, segment, progress, field, &pending)
        elif near_start[field] < 0:
            n_found = find_near(query, segment, progress, field, near + n_near, NEAR_ROOM - n_near)
            progress.spent += progress.costs[field]
            progress.costs[field] = INFINITY if n_found < 0 else cost_of(
                query, segment, field, near + n_near, n_found)
            near_start[field], near_size[field] = n_near, n_found
            n_near += max(n_found, 0)
            continue
        else:
            go_deeper(query, segment, progress, field, near + near_start[field], near_size[field], &pending)
        flush(query, segment, &pending)
        bound = unread_bound(query, progress.depths)
    return True


cdef void prove(Query* query, const Rows* segment, Progress* progress) noexcept nogil:
    cdef Py_ssize_t first = 0, n = 32
    query.codes = progress.codes
    if prove_by_lists(query, segment, progress):
        return
    if query.has_text and prove_by_grams(query, segment, progress.depths):
        return
    if query.spread_field >= 0 and segment.columns[query.spread_field].bits:
        if prove_by_bits(query, segment, progress.depths):
            return
    if segment.n_prototypes and filter_by_prototypes(query, segment):
        return
    while first < query.stop:
        sift(query, segment, NULL, first, min(n, query.stop - first))
        first, n = first + n, min(2 * n, BLOCK)
