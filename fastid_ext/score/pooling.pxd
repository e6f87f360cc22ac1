# Lets a person's other records speak for the one that the search found.

from libc.stdint cimport uint8_t, uint64_t

from fastid_ext.compare.mahalanobis cimport Form, field_level
from fastid_ext.index.dictionary cimport Span, whole_key
from fastid_ext.index.segment cimport Rows, find_id, in_roster, is_live, rows_with, stored
from fastid_ext.search.query cimport Hit
from fastid_ext.text.records cimport Text

cdef enum:
    MOST_FELLOWS = 32  # of a person's records, the latest


cdef inline int find_fellows(const Rows* segments, Py_ssize_t n_segments, Text person, const Rows** homes,
                             Py_ssize_t* rows) noexcept nogil:
    # Those that the roster gives to the person, and then those whose own entity it is. Returns how many.
    cdef uint64_t key = whole_key(person)
    cdef Py_ssize_t at, i, entry, n_roster = segments.n_roster
    cdef const Rows* part
    cdef int n = 0
    cdef Span found
    for at in range(n_segments + n_roster - 1, -1, -1):
        part = segments + at if at < n_segments else segments.roster + (at - n_segments)
        found = rows_with(part, part.width - 1, person, key)
        for i in range(found.size - 1, -1, -1):
            homes[n], rows[n] = part, found.items[i]
            if not is_live(part, rows[n]) or in_roster(part, rows[n], &entry):
                continue
            if at >= n_segments:
                homes[n] = find_id(segments, n_segments, stored(part, rows[n], 0), rows + n)
            n += homes[n] != NULL
            if n == MOST_FELLOWS:
                return n
    return n


cdef inline bint borrow(const Form* form, const Text* query, const Rows* segments, Py_ssize_t n_segments,
                        const Hit* hit, Text* cells, uint8_t* borrowed) noexcept nogil:
    # Where the hit's cells lack the query's value and another record of its person has it, that cell is
    # taken. Returns whether any was.
    cdef const Rows* homes[MOST_FELLOWS]
    cdef Py_ssize_t rows[MOST_FELLOWS]
    cdef int i, field, n = find_fellows(segments, n_segments, hit.entity, homes, rows)
    cdef bint took = False
    cdef Text theirs
    for field in range(form.n_fields if n > 1 else 0):
        for i in range(n if field_level(form, field, query, cells[field], form.caps[field]) else 0):
            theirs = stored(homes[i], rows[i], field)
            if not field_level(form, field, query, theirs, form.caps[field]):
                cells[field], borrowed[field], took = theirs, True, True
                break
    return took
