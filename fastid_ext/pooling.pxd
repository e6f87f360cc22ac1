# Lets a person's other records speak for the one that the search found.

from libc.stdint cimport uint8_t, uint64_t

from fastid_ext.dictionary cimport Dictionary, Span, find_code, rows_of, whole_key
from fastid_ext.mahalanobis cimport MAX_FIELDS, Form, field_level
from fastid_ext.query cimport Hit
from fastid_ext.records cimport Text
from fastid_ext.segment cimport Rows, is_live, stored

cdef enum:
    MOST_FELLOWS = 32  # of a person's records, the latest


cdef inline bint borrow(const Form* form, const Text* query, const Rows* segments, Py_ssize_t n_segments,
                        const Hit* hit, Text* cells, uint8_t* borrowed) noexcept nogil:
    # Where the hit's cells lack the query's value and another record of its person has it, that cell is
    # taken. Returns whether any was.
    cdef uint64_t key = whole_key(hit.entity)
    cdef const Dictionary* entities
    cdef const Rows* segment
    cdef int lacking[MAX_FIELDS]
    cdef int j, field, n_lacking = 0, n_seen = 0
    cdef Py_ssize_t at, i, row
    cdef bint took = False
    cdef Span rows
    for field in range(form.n_fields):
        lacking[n_lacking] = field
        n_lacking += field_level(form, field, query, cells[field], form.caps[field]) != 0
    for at in range(n_segments - 1, -1, -1):
        segment = segments + at
        entities = segment.columns + segment.width - 1
        rows = rows_of(entities, find_code(entities, hit.entity, key))
        for i in range(rows.size - 1, -1, -1):
            row = rows.items[i]
            if not is_live(segment, row):
                continue
            for j in range(n_lacking if segment != hit.segment or row != hit.row else 0):
                field = lacking[j]
                if not (borrowed[field]
                        or field_level(form, field, query, stored(segment, row, field), form.caps[field])):
                    cells[field], borrowed[field], took = stored(segment, row, field), True, True
            n_seen += 1
            if n_seen == MOST_FELLOWS:
                return took
    return took
