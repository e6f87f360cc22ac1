from libc.stdint cimport uint8_t, uint32_t

from fastid_ext.compare.comparison cimport NO_LEVEL
from fastid_ext.compare.mahalanobis cimport MAX_FIELDS, Form, combine, table_value
from fastid_ext.index.dictionary cimport Span
from fastid_ext.index.segment cimport Rows
from fastid_ext.search.query cimport Offer, Query


cdef enum:
    BLOCK = 1024  # rows filtered between two looks at the radius


cdef struct Pending:
    # Rows gathered from short lists, so that the filter can fetch ahead across them.
    uint32_t rows[BLOCK]
    Py_ssize_t size


cdef inline double floor_at(const Form* form, int field, int depth) noexcept nogil:
    return min(table_value(form, field, depth), table_value(form, field, NO_LEVEL))


cdef inline double floor_of(const Query* query, int field, int depth) noexcept nogil:
    # The least distance of any unread row in one field.
    cdef Offer offer = query.offers[field]
    if offer.whole and not offer.n_values + offer.n_words:
        return table_value(query.form, field, NO_LEVEL)
    return floor_at(query.form, field, depth)


cdef inline double unread_bound(const Query* query, const uint8_t* depths, double spread=0) noexcept nogil:
    # `spread` bounds the distance of the field that is spread over bits.
    cdef const Form* form = query.form
    cdef double parts[MAX_FIELDS]
    cdef int field
    for field in range(form.n_fields):
        parts[field] = floor_of(query, field, depths[field])
    if query.spread_field >= 0:
        parts[query.spread_field] = max(parts[query.spread_field], spread)
    return combine(form.matrix, parts, form.n_fields)


cdef void sift(Query* query, const Rows* segment, const uint32_t* rows, Py_ssize_t first,
               Py_ssize_t n, double beside=*) noexcept nogil
cdef void flush(Query* query, const Rows* segment, Pending* pending) noexcept nogil
cdef void read_rows(Query* query, const Rows* segment, Pending* pending, Span rows) noexcept nogil
cdef double cost_of(const Query* query, const Rows* segment, int field, const uint32_t* codes,
                    Py_ssize_t n) noexcept nogil
cdef void read_lists(Query* query, const Rows* segment, const uint8_t* depths, int field,
                     const uint32_t* codes, Py_ssize_t n_codes, Pending* pending) noexcept nogil
