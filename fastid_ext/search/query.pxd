# One query, as the engines see it.

from libc.stdint cimport int64_t, uint32_t, uint64_t

from fastid_ext.compare.comparison cimport BIT_WORDS
from fastid_ext.compare.mahalanobis cimport MAX_FIELDS, Form
from fastid_ext.index.dictionary cimport value_of
from fastid_ext.index.segment cimport Rows
from fastid_ext.index.sketch cimport SketchProbe, prefetch
from fastid_ext.text.records cimport Cells, Text
from fastid_ext.text.values cimport MAX_VALUES


cdef enum:
    MAX_TERMS = 2 * MAX_FIELDS


cdef struct Hit:
    double distance
    const Rows* segment
    Py_ssize_t row
    Text id
    Text entity


cdef struct Term:
    # A value or a word that the query offers for a field.
    Text text
    uint64_t key
    uint32_t signature


cdef struct Offer:
    # A field's terms: its values, and then its words.
    int first
    int n_values
    int n_words
    bint whole  # Else they did not fit, and neither lists nor signatures bound the field.


cdef struct Query:
    const Form* form
    int cpu
    Text cells[MAX_FIELDS]
    Offer offers[MAX_FIELDS]
    Term terms[MAX_TERMS]
    int asked[MAX_FIELDS]  # the fields with terms; in any other, every record is equally far
    int n_asked
    SketchProbe probe
    int spread_field  # the one whose values are spread over bits, or -1
    uint64_t bits[MAX_VALUES][BIT_WORDS]  # of its values
    bint has_text  # in a field that is weighed
    Text hidden_id  # a record and a person to leave out; empty for none
    Text hidden_entity
    Py_ssize_t before  # Only so many rows may be found, counted through all the segments,
    Py_ssize_t stop  # and so many of the segment in hand.
    Py_ssize_t k
    double margin
    double radius  # shrinks as hits come in; a record exactly at the radius still counts
    Hit* hits  # in order of (distance, id), one a person
    Py_ssize_t n_hits
    const uint32_t* codes  # of the terms, in the segment in hand; NULL if they were not looked up
    const Rows* known_segment  # the row that was last found within the radius, and its distance
    const uint32_t* known_codes
    double known_distance
    int64_t n_visited  # rows that a filter looked at
    int64_t n_compared  # distances computed


cdef inline void fetch_hits(const Hit* hits, Py_ssize_t n_hits) noexcept nogil:
    # Each step to a stored value is a cache miss, so all the cells take it together.
    cdef const Rows* segment
    cdef const uint32_t* codes
    cdef Py_ssize_t i, column
    cdef int step
    for step in range(2):
        for i in range(n_hits):
            segment = hits[i].segment
            codes = segment.codes + hits[i].row * segment.width
            for column in range(segment.width - 2):
                if step:
                    prefetch(value_of(segment.columns + column, codes[column]).data)
                else:
                    prefetch(segment.columns[column].offsets + codes[column])
                    prefetch(segment.columns[column].starts + codes[column])


cdef void start_query(Query* query, const Form* form, Py_ssize_t k, double margin) noexcept nogil
cdef void load_query(Query* query, const Cells* cells, Py_ssize_t row, bint hide_self) noexcept nogil
