from libc.stdint cimport uint8_t, uint32_t

from fastid_ext.compare.comparison cimport NO_LEVEL
from fastid_ext.dictionary cimport Span
from fastid_ext.mahalanobis cimport Form, table_value
from fastid_ext.query cimport Offer, Query
from fastid_ext.segment cimport Rows


cdef enum:
    BLOCK = 1024  # rows filtered between two looks at the radius


cdef struct Pending:
    # Rows gathered from short lists, so that the filter can fetch ahead across them.
    uint32_t rows[BLOCK]
    Py_ssize_t size


cdef inline double floor_at(const Form* form, int field, int depth) noexcept nogil:
    return min(table_value(form, field, depth), table_value(form, field, NO_LEVEL))


cdef inline double floor_of(const Query* query, int variant, int field, int depth) noexcept nogil:
    # The least distance of any unread row in one field.
    cdef Offer offer = query.offers[field]
    if offer.whole and not (offer.n_values + offer.n_words if query.form.rules[field].by_words
                            else query.cells[variant][field].size):
        return table_value(query.form, field, NO_LEVEL)
    return floor_at(query.form, field, depth)


cdef void sift(Query* query, const Rows* segment, const uint32_t* rows, Py_ssize_t first,
               Py_ssize_t n) noexcept nogil
cdef void flush(Query* query, const Rows* segment, Pending* pending) noexcept nogil
cdef void read_rows(Query* query, const Rows* segment, Pending* pending, Span rows) noexcept nogil
cdef double cost_of(const Rows* segment, int field, const uint32_t* codes, Py_ssize_t n) noexcept nogil
cdef void read_lists(Query* query, const Rows* segment, const uint8_t* depths, int field,
                     const uint32_t* codes, Py_ssize_t n_codes, Pending* pending) noexcept nogil
