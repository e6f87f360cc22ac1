# The nearest people found for a query so far. Every engine ends in `consider`.

from libc.stdint cimport uint32_t

from fastid_ext.compare.comparison cimport ANY_VALUE, BIT_WORDS, NO_LEVEL, TOP_LEVEL, level_by_bits
from fastid_ext.compare.mahalanobis cimport MAX_FIELDS, N_LANES, Form, combine, distance_at, field_distance
from fastid_ext.compare.mahalanobis cimport table_value
from fastid_ext.index.dictionary cimport Dictionary
from fastid_ext.index.segment cimport Rows, is_metric_in, person_of, stored
from fastid_ext.index.sketch cimport sketch_lacking
from fastid_ext.search.query cimport Hit, Offer, Query, Term
from fastid_ext.text.records cimport same_text, text_before


cdef inline bint hit_before(const Hit* a, const Hit* b) noexcept nogil:
    return a.distance < b.distance or (a.distance == b.distance and text_before(a.id, b.id))


cdef inline void keep_nearest(Query* query, Hit hit) noexcept nogil:
    # The one rule for the first k people. The hit lies within the radius.
    cdef Hit* hits = query.hits
    cdef Py_ssize_t i, place = query.n_hits
    if place == query.k and not hit_before(&hit, hits + place - 1):
        return
    if query.hidden_id.size and same_text(hit.id, query.hidden_id):
        return
    if query.hidden_entity.size and same_text(hit.entity, query.hidden_entity):
        return
    if hit.entity.size:
        for i in range(query.n_hits):
            if same_text(hit.entity, hits[i].entity):
                if not hit_before(&hit, hits + i):
                    return
                place = i
                break
    if place == query.n_hits:
        # A row that comes again has the same distance, so it would land just behind itself.
        i = place
        while i > 0 and hit_before(&hit, hits + i - 1):
            i -= 1
        if i > 0 and hits[i - 1].row == hit.row and hits[i - 1].segment == hit.segment:
            return
        if place == query.k:
            place -= 1
        else:
            query.n_hits += 1
    while place > 0 and hit_before(&hit, hits + place - 1):
        hits[place] = hits[place - 1]
        place -= 1
    hits[place] = hit
    query.radius = min(query.radius, hits[0].distance + query.margin)
    if query.n_hits == query.k:
        query.radius = min(query.radius, hits[query.k - 1].distance)
    while hits[query.n_hits - 1].distance > query.radius:
        query.n_hits -= 1


cdef inline void add_hit(Query* query, const Rows* segment, Py_ssize_t row, double distance) noexcept nogil:
    if distance <= query.radius and row < query.stop and not (segment.removed and segment.removed[row]):
        keep_nearest(query, Hit(distance, segment, row, stored(segment, row, segment.width - 2),
                                person_of(segment, row)))


cdef inline double row_distance(Query* query, const Rows* segment, Py_ssize_t row,
                                bint metrics_only) noexcept nogil:
    cdef double parts[MAX_FIELDS]
    cdef int field
    for field in range(query.form.n_fields):
        parts[field] = 0 if metrics_only and not is_metric_in(query.form.comparers, segment, field) else (
            field_distance(query.form, field, query.cells, stored(segment, row, field)))
    return combine(query.form.matrix, parts, query.form.n_fields)


cdef inline void compare(Query* query, const Rows* segment, Py_ssize_t row) noexcept nogil:
    query.n_compared += 1
    add_hit(query, segment, row, row_distance(query, segment, row, False))


cdef inline bint same_codes(const Query* query, const uint32_t* a, const uint32_t* b) noexcept nogil:
    cdef int i
    for i in range(query.n_asked):
        if a[query.asked[i]] != b[query.asked[i]]:
            return False
    return True


cdef inline bint is_asked(const Query* query, int field, uint32_t code) noexcept nogil:
    # Whether a cell is known to be the query's first value, by its code alone.
    if query.codes == NULL or not query.offers[field].n_values or not query.form.comparers[field].depth:
        return False
    return code != 0 and query.codes[query.offers[field].first] == code


cdef inline double least_distance(const Query* query, int field, uint32_t signature,
                                  bint* settled) noexcept nogil:
    # A bound on one field from the record's signature. `settled` says whether it is the distance itself.
    cdef const Form* form = query.form
    cdef const Offer* offer = query.offers + field
    cdef const Term* term
    cdef int i, level = TOP_LEVEL
    settled[0] = False
    if signature == ANY_VALUE or not offer.whole:
        return 0
    if not signature or not query.cells[field].size:
        level = NO_LEVEL
    for i in range(offer.n_values + offer.n_words if signature else 0):
        term = query.terms + offer.first + i
        if (i >= offer.n_values or level == NO_LEVEL) and offer.n_words and term.signature == signature:
            return 0
        if i < offer.n_values and level != NO_LEVEL:
            level = min(level, sketch_lacking(term.signature, signature))
    settled[0] = level >= form.caps[field]
    return table_value(form, field, level)


cdef inline bint has_bits(const Dictionary* column, uint32_t code) noexcept nogil:
    # A cell of several values has none of its own.
    if column.bits == NULL or code >= column.n_values:
        return False
    return column.bits[<size_t>(code + 1) * BIT_WORDS - 1] >> 48 > 0


cdef inline double distance_by_bits(const Query* query, const Dictionary* column,
                                    uint32_t code) noexcept nogil:
    cdef double level = TOP_LEVEL
    cdef int i
    for i in range(query.offers[query.spread_field].n_values):
        level = min(level, level_by_bits(query.bits[i], column.bits + <size_t>code * BIT_WORDS))
    return distance_at(query.form, query.spread_field, level)


cdef inline void consider(Query* query, const Rows* segment, Py_ssize_t row) noexcept nogil:
    # Like `compare`, but starts from the sketch's bounds and stops once they put the row out of reach.
    cdef const Form* form = query.form
    cdef const uint32_t* sketch = segment.sketches + N_LANES * row
    cdef double parts[MAX_FIELDS]
    cdef int unsettled[MAX_FIELDS]
    cdef double exact, bound = 0, radius = query.radius
    cdef int field, i, n_unsettled = 0
    cdef bint settled
    # Thousands of records may agree in all that a query asks, and they are equally far.
    cdef const uint32_t* codes = segment.codes + row * segment.width
    if segment == query.known_segment and same_codes(query, codes, query.known_codes):
        add_hit(query, segment, row, query.known_distance)
        return
    for field in range(form.n_fields):
        parts[field], settled = 0, False
        if field == query.spread_field and has_bits(segment.columns + field, codes[field]):
            parts[field], settled = distance_by_bits(query, segment.columns + field, codes[field]), True
        elif is_asked(query, field, codes[field]):
            settled = True
        elif field < N_LANES:
            parts[field] = least_distance(query, field, sketch[field], &settled)
        bound += form.tangent[field] * parts[field]
        unsettled[n_unsettled] = field
        n_unsettled += not settled
    if bound > radius or combine(form.matrix, parts, form.n_fields) > radius:
        return
    query.n_compared += 1
    for i in range(n_unsettled):
        field = unsettled[i]
        exact = field_distance(form, field, query.cells, stored(segment, row, field))
        bound += form.tangent[field] * (exact - parts[field])
        parts[field] = exact
        if bound > radius + 1e-9:
            return
    exact = combine(form.matrix, parts, form.n_fields)
    if exact <= radius:
        query.known_segment, query.known_codes, query.known_distance = segment, codes, exact
        add_hit(query, segment, row, exact)
