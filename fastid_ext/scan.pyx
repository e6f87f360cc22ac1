"""The `auto` engine: reads lists of rows until it can prove that every other row is outside the radius.

Once the rows that equal the query in a field have been read, any unread row is at least one level away in
that field, or lacks it. Once the rows one slip away have been read too, it is at least two. D rises with
every field, so these floors bound the distance of every unread row. The cheapest lists are read first, and
each hit shrinks the radius that has to be proved. When lists would cost more than a scan, all the rows are
filtered instead.
"""

from libc.math cimport INFINITY
from libc.stdint cimport uint16_t, uint64_t
from libc.string cimport memcpy

from fastid_ext.compare.comparison cimport NO_LEVEL, TOP_LEVEL
from fastid_ext.dictionary cimport Dictionary, Span, bucket_bounds, bucket_of, checked_span, find_code
from fastid_ext.dictionary cimport rows_of
from fastid_ext.mahalanobis cimport Form, combine, distance_at, table_value
from fastid_ext.nearest cimport consider, distance_by_bits, has_bits
from fastid_ext.prototypes cimport filter_by_prototypes
from fastid_ext.query cimport Offer, Term
from fastid_ext.segment cimport stored
from fastid_ext.shortcuts cimport PRINT_ROWS, PrintBlock, PrintLane, PrintProbe, Shortcuts, print_filter
from fastid_ext.shortcuts cimport print_of_signature
from fastid_ext.sketch cimport bits_pass, prefetch, sketch_filter

cdef enum:
    BLOCK = 1024  # rows filtered between two looks at the radius
    SEED_ROWS = 16  # lists this short are read in every segment before any proof starts
    LOOKUP_ROWS = 80  # finding a value's neighbours takes about as long as reading this many rows
    STORED_LOOKUP_ROWS = 10  # or this many, where they are stored
    PRINT_SPEEDUP = 3  # the prints of this many rows are read in the time of one row
    PRINT_START_ROWS = 3  # and to start on a list's takes as long as this many rows
    MOST_BLOCKS = 128
    FETCHED_TOGETHER = 4
    SCAN_SPEEDUP = 3  # a scan reads this many rows in the time that a list reads one


cdef struct Pending:
    # Rows gathered from short lists, so that the filter can fetch ahead across them.
    uint32_t rows[BLOCK]
    Py_ssize_t size


cdef inline bint is_ruled_out(const Query* query, const Rows* segment, Py_ssize_t row,
                              uint32_t sketched) noexcept nogil:
    # The sketch knows nothing of a field that is spread over bits, so that is added to its sum.
    cdef const Dictionary* column = segment.columns + query.spread_field
    cdef uint32_t code = segment.codes[row * segment.width + query.spread_field]
    return has_bits(column, code) and query.radius * (1 + 1e-6) < (
        sketched * query.form.lane_unit
        + query.form.tangent[query.spread_field] * distance_by_bits(query, column, code))


cdef inline void fetch_values(const Rows* segment, const uint32_t* rows, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t i, column
    for i in range(n):
        for column in range(segment.width):
            prefetch(segment.columns[column].offsets + segment.codes[rows[i] * segment.width + column])
    for i in range(n):
        for column in range(segment.width):
            prefetch(stored(segment, rows[i], column).data)


cdef void sift(Query* query, const Rows* segment, const uint32_t* rows, Py_ssize_t first,
               Py_ssize_t n) noexcept nogil:
    cdef uint32_t kept[BLOCK]
    cdef uint32_t sums[BLOCK]
    cdef uint32_t limit = <uint32_t>min(query.radius / query.form.lane_unit + 1e-6, 65535.0)
    cdef Py_ssize_t i, n_kept = sketch_filter(
        query.cpu, &query.probe, segment.sketches, <uint32_t>segment.n_rows, rows, <uint32_t>first,
        n, limit, kept, sums)
    query.n_visited += n
    for i in range(n_kept):
        prefetch(segment.codes + kept[i] * segment.width)
    for i in range(n_kept):
        if i % FETCHED_TOGETHER == 0 and query.spread_field < 0:
            fetch_values(segment, kept + i, min(n_kept - i, <Py_ssize_t>FETCHED_TOGETHER))
        if query.spread_field < 0 or not is_ruled_out(query, segment, kept[i], sums[i]):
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


cdef inline double floor_at(const Form* form, int field, int depth) noexcept nogil:
    return min(table_value(form, field, depth), table_value(form, field, NO_LEVEL))


cdef inline double floor_of(const Query* query, int variant, int field, int depth) noexcept nogil:
    # The least distance of any unread row in one field.
    cdef Offer offer = query.offers[field]
    if offer.whole and not (offer.n_values + offer.n_words if query.form.rules[field].by_words
                            else query.cells[variant][field].size):
        return table_value(query.form, field, NO_LEVEL)
    return floor_at(query.form, field, depth)


cdef inline uint16_t beyond(uint32_t cost, uint32_t floor) noexcept nogil:
    return (cost & 255) - min(cost & 255, floor)


cdef bint aim_prints(const Query* query, const Shortcuts* shortcuts, const uint8_t* depths,
                     PrintProbe* probe) noexcept nogil:
    # Returns whether the prints can rule out any row. They may count on the floors: a row below one has
    # been read already.
    cdef const Form* form = query.form
    cdef double floors[MAX_FIELDS]
    cdef double left = query.radius
    cdef PrintLane lane
    cdef uint32_t floor, most = 0
    cdef int field, i, place, n = 0
    for field in range(form.n_fields):
        floors[field] = form.tangent[field] * min(
            floor_of(query, 0, field, depths[field]), floor_of(query, query.n_variants - 1, field, depths[field]))
        left -= floors[field]
    for lane.at in range(shortcuts.n_printed):
        field = shortcuts.printed[lane.at]
        floor = <uint32_t>min(floors[field] / form.lane_unit + 0.999999, 255.0)
        lane.near, lane.far = beyond(query.probe.costs[field], floor), beyond(query.probe.costs[field] >> 8, floor)
        lane.missing = beyond(query.probe.missing[field], floor)
        for i in range(2):
            lane.values[i] = print_of_signature(query.probe.signatures[i][field])
            lane.words[i] = print_of_signature(query.probe.words[i][field])
        lane.is_varied = query.offers[field].n_words or lane.values[0] != lane.values[1]
        if lane.far and lane.values[0] and lane.values[1]:
            place, n = n, n + 1
            while place and probe.lanes[place - 1].far < lane.far:
                probe.lanes[place], place = probe.lanes[place - 1], place - 1
            probe.lanes[place] = lane
    probe.n_lanes, probe.block_lanes = n, shortcuts.n_printed
    probe.limit = <uint16_t>min(max(left / form.lane_unit + 1e-4, 0.0), 65535.0)
    for i in range(probe.n_lanes):
        most += probe.lanes[i].far
    return most > probe.limit


cdef void read_blocks(Query* query, const Rows* segment, int field, const PrintProbe* probe,
                      const PrintBlock* blocks, Py_ssize_t n, Pending* pending) noexcept nogil:
    cdef const uint32_t* rows = segment.columns[field].rows
    cdef uint32_t kept[MOST_BLOCKS * PRINT_ROWS]
    cdef Py_ssize_t i
    for i in range(print_filter(query.cpu, probe, segment.shortcuts[field].prints, rows, blocks, n, kept)):
        pending.rows[pending.size] = rows[kept[i]]
        pending.size += 1
        if pending.size == BLOCK:
            flush(query, segment, pending)
    query.n_visited += n


cdef inline bint is_printed(const Rows* segment, int field, Py_ssize_t size) noexcept nogil:
    return size > PRINT_START_ROWS + 1 and segment.shortcuts[field].prints != NULL


cdef double cost_of(const Rows* segment, int field, const uint32_t* codes, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t i, size, cost = 0
    for i in range(n):
        size = rows_of(segment.columns + field, codes[i]).size
        cost += PRINT_START_ROWS + size // PRINT_SPEEDUP if is_printed(segment, field, size) else size
    return cost


cdef void read_lists(Query* query, const Rows* segment, Progress* progress, int field, const uint32_t* codes,
                     Py_ssize_t n_codes, Pending* pending) noexcept nogil:
    # Goes one deeper in a field.
    cdef const Dictionary* column = segment.columns + field
    cdef PrintBlock blocks[MOST_BLOCKS]
    cdef PrintProbe probe
    cdef Py_ssize_t i, at, stop, n = 0
    cdef Span rows
    cdef bint aimed = progress.costs[field] > PRINT_START_ROWS and segment.shortcuts[field].prints != NULL and (
        aim_prints(query, segment.shortcuts + field, progress.depths, &probe))
    for i in range(n_codes):
        rows = rows_of(column, codes[i])
        if not (aimed and is_printed(segment, field, rows.size)):
            prefetch(rows.items)
            continue
        at = rows.items - column.rows
        stop = at + rows.size
        while at < stop:
            blocks[n] = PrintBlock(
                at // PRINT_ROWS, ((<uint64_t>1 << min(stop - at, PRINT_ROWS)) - 1) << at % PRINT_ROWS)
            at, n = (at // PRINT_ROWS + 1) * PRINT_ROWS, n + 1
            if n == MOST_BLOCKS:
                read_blocks(query, segment, field, &probe, blocks, n, pending)
                n = 0
    if n:
        read_blocks(query, segment, field, &probe, blocks, n, pending)
    for i in range(n_codes):
        rows = rows_of(column, codes[i])
        if not (aimed and is_printed(segment, field, rows.size)):
            read_rows(query, segment, pending, rows)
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
    read_lists(query, segment, progress, field, codes, query.offers[field].n_values, pending)
    if query.form.rules[field].depth > 1:
        progress.costs[field] = STORED_LOOKUP_ROWS if is_known else LOOKUP_ROWS


cdef void seed(Query* query, const Rows* segment, Progress* progress) noexcept nogil:
    cdef const Form* form = query.form
    cdef Pending pending
    cdef Offer offer
    cdef int field, i
    pending.size, progress.spent = 0, 0
    for field in range(form.n_fields):
        for i in range(query.offers[field].n_values):
            prefetch(bucket_bounds(segment.columns + field, query.terms[query.offers[field].first + i].key))
    for field in range(form.n_fields):
        for i in range(query.offers[field].n_values):
            prefetch(bucket_of(segment.columns + field, query.terms[query.offers[field].first + i].key).items)
    for field in range(form.n_fields):
        progress.depths[field], offer = 0, query.offers[field]
        for i in range(offer.first, offer.first + offer.n_values):
            progress.codes[i] = find_code(segment.columns + field, query.terms[i].text, query.terms[i].key)
            prefetch(rows_of(segment.columns + field, progress.codes[i]).items)
            if segment.shortcuts[field].near:
                prefetch(segment.shortcuts[field].near_starts + progress.codes[i])
        progress.costs[field] = cost_of(segment, field, progress.codes + offer.first, offer.n_values)
        if not (offer.whole and offer.n_values + offer.n_words and form.rules[field].depth):
            progress.costs[field] = INFINITY
    for field in range(form.n_fields):
        if progress.costs[field] <= SEED_ROWS:
            read_equal(query, segment, progress, field, &pending)
    flush(query, segment, &pending)


cdef double unread_bound(const Query* query, const uint8_t* depths, double spread=0) noexcept nogil:
    # `spread` bounds the distance of the field that is spread over bits.
    cdef const Form* form = query.form
    cdef double parts[MAX_FIELDS]
    cdef double bound = INFINITY
    cdef int variant, field
    for variant in range(query.n_variants):
        for field in range(form.n_fields):
            parts[field] = floor_of(query, variant, field, depths[field])
        if query.spread_field >= 0:
            parts[query.spread_field] = max(parts[query.spread_field], spread)
        bound = min(bound, combine(form.matrix, parts, form.n_fields))
    return bound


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
            n_found = query.form.rules[field].find_near(column, query.terms[i].text, codes + n, room - n)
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
        deepest[field] = form.rules[field].depth
    reach = unread_bound(query, deepest)

    while bound <= query.radius:
        field = best_step(query, progress, query.radius - bound + 1e-9)
        # Lists that cannot complete the proof may still shrink the radius, but they get less time.
        if field < 0 or (progress.spent + progress.costs[field]) * SCAN_SPEEDUP * (
                1 if reach > query.radius or query.spread_field >= 0 else 8) > segment.n_rows:
            return False
        if progress.depths[field] == 0:
            read_equal(query, segment, progress, field, &pending)
        elif near_start[field] < 0:
            n_found = find_near(query, segment, progress, field, near + n_near, NEAR_ROOM - n_near)
            progress.spent += progress.costs[field]
            progress.costs[field] = INFINITY if n_found < 0 else cost_of(segment, field, near + n_near, n_found)
            near_start[field], near_size[field] = n_near, n_found
            n_near += max(n_found, 0)
            continue
        else:
            read_lists(query, segment, progress, field, near + near_start[field], near_size[field], &pending)
        flush(query, segment, &pending)
        bound = unread_bound(query, progress.depths)
    return True


cdef double least_cosine(const Query* query, const uint8_t* depths) noexcept nogil:
    # A value whose cosine with the query's is less puts every unread row beyond the radius.
    cdef double low = 0, high = TOP_LEVEL, middle
    cdef int _
    for _ in range(8):
        middle = (low + high) / 2
        if unread_bound(query, depths, distance_at(query.form, query.spread_field, middle)) > query.radius:
            high = middle
        else:
            low = middle
    return max(1 - high / TOP_LEVEL - 1e-9, 0.0)


cdef bint prove_by_bits(Query* query, const Rows* segment, const uint8_t* depths) noexcept nogil:
    # Reads the lists of all the values that share enough bits with the query's.
    cdef const Dictionary* column = segment.columns + query.spread_field
    cdef uint32_t codes[BLOCK]
    cdef Py_ssize_t i, first = 1, n = 32
    cdef double least = 0, radius = -1
    cdef int value
    cdef Pending pending
    pending.size = 0
    while first < column.n_values:
        if radius != query.radius:
            least, radius = least_cosine(query, depths), query.radius
        n = min(2 * n, BLOCK, column.n_values - first)
        for value in range(query.offers[query.spread_field].n_values):
            for i in range(bits_pass(query.cpu, query.bits[value], column.bits, first, n, least, codes)):
                read_rows(query, segment, &pending, rows_of(column, codes[i]))
        flush(query, segment, &pending)
        first += n
    query.n_visited += column.n_values
    return unread_bound(query, depths, table_value(query.form, query.spread_field, NO_LEVEL)) > query.radius


cdef void prove(Query* query, const Rows* segment, Progress* progress) noexcept nogil:
    cdef Py_ssize_t first = 0, n = 32
    if prove_by_lists(query, segment, progress):
        return
    if query.spread_field >= 0 and segment.columns[query.spread_field].bits:
        if prove_by_bits(query, segment, progress.depths):
            return
    if segment.n_prototypes and filter_by_prototypes(query, segment):
        return
    while first < segment.n_rows:
        sift(query, segment, NULL, first, min(n, segment.n_rows - first))
        first, n = first + n, min(2 * n, BLOCK)
