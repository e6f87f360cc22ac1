# One query and the nearest people found for it so far. Every engine ends in `consider`.

from libc.stdint cimport int64_t, uint32_t, uint64_t

from fastid_ext.compare.comparison cimport NO_LEVEL, TOP_LEVEL
from fastid_ext.mahalanobis cimport MAX_FIELDS, N_LANES, Form, combine, field_distance, table_value
from fastid_ext.records cimport Text, same_text, text_before
from fastid_ext.segment cimport Rows, stored
from fastid_ext.sketch cimport SketchProbe, sketch_lacking


cdef struct Hit:
    double distance
    const Rows* segment
    Py_ssize_t row
    Text id
    Text entity


cdef struct Query:
    const Form* form
    int cpu
    int n_variants
    Text values[2][MAX_FIELDS]  # by variant, then field
    uint64_t keys[2][MAX_FIELDS]
    SketchProbe probe
    Text hidden_id  # a record and a person to leave out; empty for none
    Text hidden_entity
    Py_ssize_t k
    double margin
    double radius  # shrinks as hits come in; a record exactly at the radius still counts
    Hit* hits  # in order of (distance, id), one a person
    Py_ssize_t n_hits
    const Rows* known_segment  # the row that was last found within the radius, and its distance
    const uint32_t* known_codes
    double known_distance
    int64_t n_visited  # rows that a filter looked at
    int64_t n_compared  # distances computed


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


cdef inline void offer(Query* query, const Rows* segment, Py_ssize_t row, double distance) noexcept nogil:
    if distance <= query.radius and not (segment.removed and segment.removed[row]):
        keep_nearest(query, Hit(distance, segment, row, stored(segment, row, segment.width - 2),
                                stored(segment, row, segment.width - 1)))


cdef inline double variant_distance(Query* query, int variant, const Rows* segment, Py_ssize_t row,
                                    bint metrics_only) noexcept nogil:
    cdef double parts[MAX_FIELDS]
    cdef int field
    for field in range(query.form.n_fields):
        parts[field] = 0 if metrics_only and not query.form.rules[field].is_metric else field_distance(
            query.form, field, query.values[variant][field], stored(segment, row, field))
    return combine(query.form.matrix, parts, query.form.n_fields)


cdef inline void compare(Query* query, const Rows* segment, Py_ssize_t row) noexcept nogil:
    cdef double distance = variant_distance(query, 0, segment, row, False)
    if query.n_variants > 1:
        distance = min(distance, variant_distance(query, 1, segment, row, False))
    query.n_compared += 1
    offer(query, segment, row, distance)


cdef inline bint same_codes(const uint32_t* a, const uint32_t* b, int n_fields) noexcept nogil:
    cdef int field
    for field in range(n_fields):
        if a[field] != b[field]:
            return False
    return True


cdef inline void consider(Query* query, const Rows* segment, Py_ssize_t row) noexcept nogil:
    # Like `compare`, but starts from the sketch's bounds and stops once they put the row out of reach.
    cdef const Form* form = query.form
    cdef const uint32_t* sketch = segment.sketches + N_LANES * row
    cdef double parts[MAX_FIELDS]
    cdef int unsettled[MAX_FIELDS]
    cdef double bound, exact, distance = query.radius
    cdef bint within = False
    cdef int variant, field, level, i, n_unsettled
    cdef uint32_t own
    # A registry may hold one record thousands of times over, and equal values are equally far.
    cdef const uint32_t* codes = segment.codes + row * segment.width
    if segment == query.known_segment and same_codes(codes, query.known_codes, form.n_fields):
        offer(query, segment, row, query.known_distance)
        return
    for variant in range(query.n_variants):
        n_unsettled, bound = 0, 0
        for field in range(form.n_fields):
            level = 0
            if field < N_LANES:
                own = query.probe.signatures[variant][field]
                level = (min(sketch_lacking(own, sketch[field]), TOP_LEVEL) if own and sketch[field]
                         else NO_LEVEL)
            parts[field] = table_value(form, field, level)
            bound += form.tangent[field] * parts[field]
            unsettled[n_unsettled] = field
            n_unsettled += level < form.caps[field]
        if bound > distance or combine(form.matrix, parts, form.n_fields) > distance:
            continue
        query.n_compared += 1
        for i in range(n_unsettled):
            field = unsettled[i]
            exact = field_distance(form, field, query.values[variant][field], stored(segment, row, field))
            bound += form.tangent[field] * (exact - parts[field])
            parts[field] = exact
            if bound > distance + 1e-9:
                break
        else:
            exact = combine(form.matrix, parts, form.n_fields)
            if exact <= distance:
                distance, within = exact, True
    if within:
        query.known_segment, query.known_codes, query.known_distance = segment, codes, distance
        offer(query, segment, row, distance)
