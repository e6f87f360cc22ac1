"""Searches texts through the lists of their grams, in the manner of Turtle and Flood's MaxScore.

The radius sets a bar: a row whose cosine is below it lies outside. A row that shares the mass S with a
query of mass Q has a cosine of at most sqrt(S / Q). So the longest lists stay unread, as long as their grams
together could not lift a row to the bar. The others are summed by row, and a row that may reach the bar is
compared.
"""

from libc.math cimport sqrt
from libc.stdint cimport uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memset

from fastid_ext.compare.bags cimport MOST_GRAMS, Bag, fill_bag
from fastid_ext.compare.comparison cimport NO_LEVEL, TOP_LEVEL
from fastid_ext.compare.mahalanobis cimport MAX_FIELDS, Form, combine, distance_at, table_value
from fastid_ext.compare.weighed cimport MOST_WEIGHED
from fastid_ext.index.dictionary cimport Span, checked_span
from fastid_ext.index.shortcuts cimport Shortcuts
from fastid_ext.index.sketch cimport prefetch
from fastid_ext.search.lists cimport Pending, floor_of, flush, read_rows, sift
from fastid_ext.text.records cimport Text
from fastid_ext.text.values cimport MAX_VALUES, split_values

cdef enum:
    WINDOW = 8192  # rows whose sums fit the fastest cache
    MOST_HOPEFUL = 2048
    N_SEEN = 2048
    COMPARED_TOGETHER = 16
    # Lists beyond those that the proof needs spare comparisons. So many more rows are read: tuned on a
    # million firms.
    SPARE_ROWS = 3000
    SPARE_FACTOR = 2
    N_HOPES = 4
    DENSE = 1500  # With more listed, running through a window's sums is quicker than reading the lists again.

# A search first hopes for a high bar, which is cheap, as what it finds shrinks the radius.
cdef double HOPES[N_HOPES]
HOPES[:] = [0.9, 0.75, 0.35, 0]


cdef struct Listed:
    Span rows
    uint32_t mass


cdef struct Sought:
    # One value, and what a row must share with it.
    const uint16_t* masses  # of the rows
    uint32_t total, unread
    double bar


cdef struct Hunt:
    # The search of one segment.
    Query* query
    const Rows* segment
    double floors[MAX_FIELDS]
    int fields[MOST_WEIGHED]
    int n_fields  # of those, the ones that the proof rests on
    double level  # A row that is at least so far in each of them lies outside `radius`, if `is_proof`.
    double radius
    bint is_proof
    double hope
    int bounded  # the field whose cosine the `bounds` bound, or -1 if they are for just one of its values
    uint32_t seen[N_SEEN]  # some of the rows that were compared
    uint32_t rows[MOST_HOPEFUL]
    float bounds[MOST_HOPEFUL]  # on their cosines
    int n_hopeful


cdef bint is_outside(const Hunt* hunt, double level) noexcept nogil:
    cdef const Form* form = hunt.query.form
    cdef double parts[MAX_FIELDS]
    cdef int i
    for i in range(form.n_fields):
        parts[i] = hunt.floors[i]
    for i in range(hunt.n_fields):
        parts[hunt.fields[i]] = distance_at(form, hunt.fields[i], level)
    return combine(form.matrix, parts, form.n_fields) > hunt.query.radius


cdef double bar_of(Hunt* hunt) noexcept nogil:
    cdef double low = 0, middle
    cdef int _
    if hunt.radius != hunt.query.radius:
        hunt.radius, hunt.level, hunt.is_proof = hunt.query.radius, TOP_LEVEL, is_outside(hunt, TOP_LEVEL)
        for _ in range(8 * hunt.is_proof):
            middle = (low + hunt.level) / 2
            if is_outside(hunt, middle):
                hunt.level = middle
            else:
                low = middle
    return max(1 - hunt.level / TOP_LEVEL, hunt.hope) - 1e-6


cdef void compare_rows(Hunt* hunt, const uint32_t* rows, int n, double cosine) noexcept nogil:
    # Of rows with at most this cosine. Most differ in some other field too, which their sketches show.
    cdef const Form* form = hunt.query.form
    cdef double beside = 0, level = TOP_LEVEL * max(1 - cosine - 1e-6, 0.0)
    if hunt.bounded >= 0:
        beside = form.tangent[hunt.bounded] * distance_at(form, hunt.bounded, level)
    sift(hunt.query, hunt.segment, rows, 0, n, beside)


cdef void compare_hopeful(Hunt* hunt) noexcept nogil:
    # The most hopeful first, which shrink the radius soonest.
    cdef uint32_t batch[COMPARED_TOGETHER]
    cdef double bar = bar_of(hunt), cut = 2, best, most = 0
    cdef int i, n_kept, n_batch = 0
    while hunt.n_hopeful:
        best, n_kept = 0, 0
        for i in range(hunt.n_hopeful):
            if hunt.bounds[i] < bar:
                continue
            if hunt.bounds[i] < cut:
                hunt.rows[n_kept], hunt.bounds[n_kept] = hunt.rows[i], hunt.bounds[i]
                best, n_kept = max(best, hunt.bounds[i]), n_kept + 1
                continue
            batch[n_batch] = hunt.seen[hunt.rows[i] % N_SEEN] = hunt.rows[i]
            n_batch, most = n_batch + 1, max(most, hunt.bounds[i])
            if n_batch == COMPARED_TOGETHER:
                compare_rows(hunt, batch, n_batch, most)
                bar, n_batch, most = bar_of(hunt), 0, 0
        if n_batch:
            compare_rows(hunt, batch, n_batch, most)
        hunt.n_hopeful, bar, cut, n_batch, most = n_kept, bar_of(hunt), best - 0.05, 0, 0


cdef int choose_lists(const Shortcuts* shortcuts, const Bag* bag, double bar, Listed* lists,
                      uint32_t* unread) noexcept nogil:
    # Those with the fewest rows for their mass. Returns how many.
    cdef Py_ssize_t n_rows = 0, most_rows = 0
    cdef Listed each
    cdef int i, place
    for i in range(bag.size):
        prefetch(shortcuts.gram_starts + (<uint64_t>bag.keys[i] * shortcuts.n_grams >> 32))
    for i in range(bag.size):
        each.mass, place = bag.masses[i], i
        each.rows = checked_span(shortcuts.gram_starts + (<uint64_t>bag.keys[i] * shortcuts.n_grams >> 32),
                                 shortcuts.gram_rows, shortcuts.n_gram_rows)
        while place and lists[place - 1].rows.size * each.mass > each.rows.size * lists[place - 1].mass:
            lists[place], place = lists[place - 1], place - 1
        lists[place] = each
    unread[0] = bag.total
    for i in range(bag.size):
        n_rows += lists[i].rows.size
        if bar <= 0 or unread[0] >= bar * bar * bag.total:
            most_rows = SPARE_FACTOR * n_rows + SPARE_ROWS
        elif n_rows > most_rows:
            return i
        unread[0] -= lists[i].mass
        prefetch(lists[i].rows.items)
    return bag.size


cdef inline void note(Hunt* hunt, Sought* sought, uint32_t row, uint32_t shared) noexcept nogil:
    # Of several values the lightest is known. A heavier one may share more, up to its own mass.
    cdef double most = shared + sought.unread, bar = max(sought.bar, 0.0)
    cdef double whole = sought.total * max(most, <double>sought.masses[row])
    if most * most >= bar * bar * whole and hunt.seen[row % N_SEEN] != row:
        hunt.rows[hunt.n_hopeful], hunt.bounds[hunt.n_hopeful] = row, <float>(most / sqrt(whole))
        hunt.n_hopeful += 1
        if hunt.n_hopeful == MOST_HOPEFUL:
            compare_hopeful(hunt)
            sought.bar = bar_of(hunt)


cdef inline void note_window(Hunt* hunt, Sought* sought, const uint16_t* sums, uint32_t first,
                             int size) noexcept nogil:
    # The test of `note`, a little eased, in a loop with no branch, which the compiler turns into SIMD.
    cdef uint64_t flags[WINDOW >> 3]
    cdef uint8_t* flag = <uint8_t*>flags
    cdef const uint16_t* masses = sought.masses + first
    cdef float most, unread = sought.unread, bar = max(sought.bar, 0.0)
    cdef float factor = 0.9999 * bar * bar * sought.total
    cdef int word, row
    flags[(size - 1) // 8] = 0
    for row in range(size):
        most = sums[row] + unread
        flag[row] = (most * most >= factor * masses[row]) & (most >= factor) & (sums[row] > 0)
    for word in range((size + 7) // 8):
        if flags[word]:
            for row in range(8 * word, 8 * word + 8):
                if flag[row]:
                    note(hunt, sought, first + row, sums[row])


cdef void read_value(Hunt* hunt, const Shortcuts* shortcuts, Text value) noexcept nogil:
    # Compares every row whose cosine with the value reaches the bar.
    cdef Listed lists[MOST_GRAMS]
    cdef Py_ssize_t n_inside[MOST_GRAMS]
    cdef uint16_t sums[WINDOW]
    cdef const uint32_t* rows
    cdef uint32_t mass, shared, least, first = 0, size
    cdef Py_ssize_t j, n, n_listed
    cdef int i, n_lists
    cdef Bag bag
    fill_bag(value, &bag)
    cdef Sought sought = Sought(shortcuts.masses, bag.total, 0, bar_of(hunt))
    n_lists = choose_lists(shortcuts, &bag, sought.bar, lists, &sought.unread)
    memset(sums, 0, min(hunt.segment.n_rows, <Py_ssize_t>WINDOW) * sizeof(uint16_t))
    while first < hunt.segment.n_rows:
        size, n_listed = <uint32_t>min(hunt.segment.n_rows - first, <Py_ssize_t>WINDOW), 0
        for i in range(n_lists):
            rows, n, mass, j = lists[i].rows.items, lists[i].rows.size, lists[i].mass, 0
            while j < n and rows[j] - first < size:
                sums[rows[j] - first] += mass
                j += 1
            n_inside[i], lists[i].rows, n_listed = j, Span(rows + j, n - j), n_listed + j
            prefetch(rows + j + 16)
        hunt.query.n_visited += n_listed
        least = <uint32_t>max(max(sought.bar, 0.0) * sought.bar * bag.total - sought.unread, 1.0)
        if n_listed > DENSE:
            note_window(hunt, &sought, sums, first, size)
            memset(sums, 0, size * sizeof(uint16_t))
        for i in range(n_lists if n_listed <= DENSE else 0):
            rows = lists[i].rows.items - n_inside[i]
            for j in range(n_inside[i]):
                shared, sums[rows[j] - first] = sums[rows[j] - first], 0
                if shared >= least:
                    note(hunt, &sought, rows[j], shared)
        first += size
    compare_hopeful(hunt)


cdef inline double worth_of(const Form* form, int field) noexcept nogil:
    return form.tangent[field] * table_value(form, field, TOP_LEVEL)


cdef int texts_to_read(const Query* query, const Rows* segment, int* fields) noexcept nogil:
    # Writes up to MOST_WEIGHED fields, those that the metric heeds most first. Returns how many.
    cdef int field, place, n = 0
    for field in range(query.form.n_fields):
        if (query.form.comparers[field].weighed and segment.shortcuts[field].masses != NULL
                and n < MOST_WEIGHED and query.cells[field].size and worth_of(query.form, field) > 0):
            place, n = n, n + 1
            while place and worth_of(query.form, fields[place - 1]) < worth_of(query.form, field):
                fields[place], place = fields[place - 1], place - 1
            fields[place] = field
    return n


cdef void read_lacking(Hunt* hunt) noexcept nogil:
    # A missing value may be nearer than the bar.
    cdef const Form* form = hunt.query.form
    cdef Pending pending
    cdef int i, field
    pending.size = 0
    for i in range(hunt.n_fields):
        field = hunt.fields[i]
        if table_value(form, field, NO_LEVEL) < distance_at(form, field, hunt.level):
            read_rows(hunt.query, hunt.segment, &pending, hunt.segment.shortcuts[field].lacking)
    flush(hunt.query, hunt.segment, &pending)


cdef bint prove_by_grams(Query* query, const Rows* segment, const uint8_t* depths) noexcept nogil:
    # Returns whether that settles it. The proof rests on one text if it can, and at last on all.
    cdef Text values[MAX_VALUES]
    cdef Hunt hunt
    cdef int turn, i, value, n_values, n_texts = texts_to_read(query, segment, hunt.fields)
    if not n_texts:
        return False
    hunt.query, hunt.segment, hunt.n_hopeful = query, segment, 0
    memset(hunt.seen, 255, sizeof(hunt.seen))
    for i in range(query.form.n_fields):
        hunt.floors[i] = floor_of(query, i, depths[i])
    for turn in range(N_HOPES):
        hunt.hope, hunt.radius, hunt.n_fields = HOPES[turn], -1, 1 if HOPES[turn] else n_texts
        for i in range(hunt.n_fields):
            n_values = split_values(query.cells[hunt.fields[i]], values)
            hunt.bounded = hunt.fields[i] if n_values == 1 else -1
            for value in range(n_values):
                read_value(&hunt, segment.shortcuts + hunt.fields[i], values[value])
        bar_of(&hunt)
        if hunt.is_proof and 1 - hunt.level / TOP_LEVEL >= hunt.hope:
            read_lacking(&hunt)
            return True
    return False
