"""Turns a query's cells into what lists and filters look for."""

from cpython.pyport cimport PY_SSIZE_T_MAX

from fastid_ext.compare.comparison cimport ANY_VALUE, TOP_LEVEL, Comparer, spread_bits, values_of
from fastid_ext.compare.mahalanobis cimport N_LANES, load_cells, query_words, table_value
from fastid_ext.cpu cimport cpu_level
from fastid_ext.index.dictionary cimport whole_key
from fastid_ext.text.records cimport cell, same_text
from fastid_ext.text.values cimport MAX_LISTED_WORDS


cdef void start_query(Query* query, const Form* form, Py_ssize_t k, double margin) noexcept nogil:
    query.form, query.cpu, query.k, query.margin = form, cpu_level(), k, margin
    query.before = query.stop = PY_SSIZE_T_MAX
    query.n_visited = query.n_compared = query.n_hits = query.hidden_id.size = query.hidden_entity.size = 0


cdef inline int add_terms(Query* query, int field, int n_terms, const Text* texts, int n) noexcept nogil:
    # Returns the new number of terms. Each field has each text once.
    cdef Offer* offer = query.offers + field
    cdef int i, j
    for i in range(n):
        for j in range(offer.first, n_terms):
            if same_text(query.terms[j].text, texts[i]):
                break
        else:
            if n_terms == MAX_TERMS:
                offer.whole = False
                break
            query.terms[n_terms] = Term(
                texts[i], whole_key(texts[i]), query.form.comparers[field].signature(texts[i]))
            n_terms += 1
    return n_terms


cdef void fill_lane(Query* query, int lane) noexcept nogil:
    cdef SketchProbe* probe = &query.probe
    cdef Offer offer = query.offers[lane] if lane < query.form.n_fields else Offer(0, 0, 0, True)
    cdef const Term* terms = query.terms + offer.first
    cdef uint32_t costs = query.form.lane_costs[lane], missing = query.form.lane_missing[lane]
    cdef int i
    for i in range(2):
        probe.signatures[i][lane] = terms[min(i, offer.n_values - 1)].signature if offer.n_values else 0
        probe.words[i][lane] = terms[offer.n_values + i].signature if i < offer.n_words else ANY_VALUE
    if offer.n_values > 2 or not offer.whole:
        costs = missing = 0
    elif offer.n_words > 2:  # Any record may hold one of those that found no room.
        costs, missing = (costs & 255) * 0x01010101u, min(missing, costs & 255)
    probe.costs[lane], probe.missing[lane] = costs, missing
    if offer.n_words or probe.signatures[0][lane] != probe.signatures[1][lane]:
        probe.n_varied = lane + 1


cdef void load_query(Query* query, const Cells* cells, Py_ssize_t row, bint hide_self) noexcept nogil:
    cdef const Form* form = query.form
    cdef const Comparer* comparer
    cdef Text texts[3 * MAX_LISTED_WORDS]
    cdef Offer* offer
    cdef int field, i, n = 0
    query.n_hits, query.known_segment, query.spread_field = 0, NULL, -1
    query.n_asked, query.has_text, query.codes = 0, False, NULL
    if hide_self:
        query.hidden_id = cell(cells, row, cells.width - 2)
        query.hidden_entity = cell(cells, row, cells.width - 1)
    load_cells(form, cells, row, query.cells)
    for field in range(form.n_fields):
        offer, comparer = query.offers + field, form.comparers + field
        offer[0] = Offer(n, 0, 0, True)
        i = values_of(comparer, query.cells[field], texts)
        query.cells[field].size *= i > 0  # Marks alone are no value.
        n = add_terms(query, field, n, texts, i)
        offer.n_values = n - offer.first
        if comparer.by_words:
            n = add_terms(query, field, n, texts, query_words(form, field, query.cells, texts))
        offer.n_words = n - offer.first - offer.n_values
        query.asked[query.n_asked] = field
        query.n_asked += n > offer.first or not offer.whole
        query.has_text |= comparer.weighed and query.cells[field].size > 0
        if comparer.spread and offer.whole and 0 < offer.n_values <= MAX_VALUES:
            if table_value(form, field, TOP_LEVEL) == 0:
                continue
            query.spread_field = field
            for i in range(offer.n_values):
                spread_bits(comparer, query.terms[offer.first + i].text, query.bits[i])
    query.probe.n_lanes, query.probe.n_varied = min(form.n_fields, N_LANES), 0
    for field in range(N_LANES):
        fill_lane(query, field)
