"""Reads lists of rows through ever dearer filters: their prints, their sketches, then their values."""

from libc.stdint cimport uint16_t, uint64_t
from libc.string cimport memcpy

from fastid_ext.compare.comparison cimport BIT_WORDS
from fastid_ext.compare.mahalanobis cimport N_LANES
from fastid_ext.index.dictionary cimport Dictionary, rows_of, value_of
from fastid_ext.index.shortcuts cimport PRINT_ROWS, PrintBlock, PrintLane, PrintProbe, Shortcuts, print_filter
from fastid_ext.index.shortcuts cimport print_of_signature
from fastid_ext.index.sketch cimport prefetch, sketch_filter, sketch_lacking
from fastid_ext.search.nearest cimport consider, distance_by_bits, has_bits, is_asked

cdef enum:
    # A cost is in rows read through their sketches. These two were tuned on one and ten million patients.
    PRINT_SPEEDUP = 3  # the prints of this many rows cost one, with the rows that pass them
    PRINT_START_ROWS = 3  # and to start on a list's costs this many
    MOST_BLOCKS = 128
    FETCHED_TOGETHER = 4  # More would often be wasted, as a hit shrinks the radius.


cdef inline bint is_ruled_out(const Query* query, const Rows* segment, Py_ssize_t row,
                              uint32_t sketched) noexcept nogil:
    # The sketch knows nothing of a field that is spread over bits, so that is added to its sum.
    cdef const Dictionary* column = segment.columns + query.spread_field
    cdef uint32_t code = segment.codes[row * segment.width + query.spread_field]
    return has_bits(column, code) and query.radius * (1 + 1e-6) < (
        sketched * query.form.lane_unit
        + query.form.tangent[query.spread_field] * distance_by_bits(query, column, code))


cdef inline void fetch_values(const Query* query, const Rows* segment, const uint32_t* rows,
                              Py_ssize_t n) noexcept nogil:
    # Those that are asked for and that no code or signature settles, and the id.
    cdef const Dictionary* columns[FETCHED_TOGETHER * (MAX_FIELDS + 1)]
    cdef uint32_t codes[FETCHED_TOGETHER * (MAX_FIELDS + 1)]
    cdef Py_ssize_t i, j, n_wanted = 0
    cdef int column
    for i in range(n):
        for j in range(query.n_asked + 1):
            column = query.asked[j] if j < query.n_asked else segment.width - 2
            columns[n_wanted] = segment.columns + column
            codes[n_wanted] = segment.codes[rows[i] * segment.width + column]
            n_wanted += j == query.n_asked or not (is_asked(query, column, codes[n_wanted]) or (
                column < N_LANES and query.form.caps[column] <= sketch_lacking(
                    query.probe.signatures[0][column], segment.sketches[rows[i] * N_LANES + column])))
    for i in range(n_wanted):
        prefetch(columns[i].offsets + codes[i])
    for i in range(n_wanted):
        prefetch(value_of(columns[i], codes[i]).data)


cdef void sift(Query* query, const Rows* segment, const uint32_t* rows, Py_ssize_t first,
               Py_ssize_t n, double beside=0) noexcept nogil:
    # `beside` bounds the tangent's term for a field of which the sketch knows nothing.
    cdef uint32_t kept[BLOCK]
    cdef uint32_t sums[BLOCK]
    cdef double left = max(query.radius - beside, 0.0)
    cdef uint32_t limit = <uint32_t>min(left / query.form.lane_unit + 1e-6, 65535.0)
    cdef Py_ssize_t i, n_kept = sketch_filter(
        query.cpu, &query.probe, segment.sketches, <uint32_t>segment.n_rows, rows, <uint32_t>first,
        n, limit, kept, sums)
    query.n_visited += n
    for i in range(n_kept):
        prefetch(segment.codes + kept[i] * segment.width)
    if query.spread_field >= 0 and segment.columns[query.spread_field].bits:
        for i in range(n_kept):
            prefetch(segment.columns[query.spread_field].bits
                     + <size_t>segment.codes[kept[i] * segment.width + query.spread_field] * BIT_WORDS)
    for i in range(n_kept):
        if i % FETCHED_TOGETHER == 0 and query.spread_field < 0:
            fetch_values(query, segment, kept + i, min(n_kept - i, <Py_ssize_t>FETCHED_TOGETHER))
        if query.spread_field < 0 or not is_ruled_out(query, segment, kept[i], sums[i]):
            consider(query, segment, kept[i])


cdef void flush(Query* query, const Rows* segment, Pending* pending) noexcept nogil:
    if pending.size:
        sift(query, segment, pending.rows, 0, pending.size)
    pending.size = 0


cdef inline Py_ssize_t n_open(const Query* query, const Rows* segment, Span rows) noexcept nogil:
    # How many rows of a list the query may find. A list is in order.
    cdef Py_ssize_t middle, low = 0, high = rows.size
    if query.stop >= segment.n_rows:
        return high
    while low < high:
        middle = (low + high) // 2
        if rows.items[middle] < query.stop:
            low = middle + 1
        else:
            high = middle
    return low


cdef void read_rows(Query* query, const Rows* segment, Pending* pending, Span rows) noexcept nogil:
    cdef Py_ssize_t n
    rows.size = n_open(query, segment, rows)
    while rows.size:
        n = min(rows.size, BLOCK - pending.size)
        memcpy(pending.rows + pending.size, rows.items, n * sizeof(uint32_t))
        pending.size += n
        rows = Span(rows.items + n, rows.size - n)
        if pending.size == BLOCK:
            flush(query, segment, pending)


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
        floors[field] = form.tangent[field] * floor_of(query, field, depths[field])
        left -= floors[field]
    for lane.at in range(shortcuts.n_printed):
        field = shortcuts.printed[lane.at]
        floor = <uint32_t>min(floors[field] / form.lane_unit + 0.999999, 255.0)
        lane.near = beyond(query.probe.costs[field], floor)
        lane.far = beyond(query.probe.costs[field] >> 8, floor)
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


cdef double cost_of(const Query* query, const Rows* segment, int field, const uint32_t* codes,
                    Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t i, size
    cdef double cost = 0, share = <double>query.stop / segment.n_rows
    for i in range(n):
        size = rows_of(segment.columns + field, codes[i]).size
        if is_printed(segment, field, size):
            cost += PRINT_START_ROWS + share * (size // PRINT_SPEEDUP)
        else:
            cost += share * size
    return cost


cdef void read_lists(Query* query, const Rows* segment, const uint8_t* depths, int field,
                     const uint32_t* codes, Py_ssize_t n_codes, Pending* pending) noexcept nogil:
    cdef const Dictionary* column = segment.columns + field
    cdef PrintBlock blocks[MOST_BLOCKS]
    cdef PrintProbe probe
    cdef Py_ssize_t i, at, stop, n = 0
    cdef Span rows
    cdef bint aimed = False
    for i in range(n_codes):
        aimed |= is_printed(segment, field, rows_of(column, codes[i]).size)
    aimed = aimed and aim_prints(query, segment.shortcuts + field, depths, &probe)
    for i in range(n_codes):
        rows = rows_of(column, codes[i])
        if not (aimed and is_printed(segment, field, rows.size)):
            prefetch(rows.items)
            continue
        at = rows.items - column.rows
        stop = at + n_open(query, segment, rows)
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
